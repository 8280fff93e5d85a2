"""A chat model rewrites a whole text, or writes a new one after it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints

from genes_core.hosted import prompts
from genes_core.hosted.conversations import Conversation, in_json
from genes_core.hosted.replies import DECLINED, Chat, Reply, declines_the_task, read_json
from genes_core.labels import label_key
from genes_core.records import MAX_TEXT_CHARACTERS
from genes_core.sampler.chain import Chain, Proposals, State
from genes_core.settings import Example, Prompt

TRAITS_PER_TEXT = 2

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_CHARACTERS)]


class _Written(BaseModel):
    text: Text


class _Draft(_Written):
    context: Text


class _Traits(BaseModel):
    traits: list[Text] = Field(min_length=1)


@dataclass(frozen=True)
class ChatProposer:
    """Each of its moves is a `Proposer`, and gives one draft from each chain's source."""

    chat: Chat
    prompt: Prompt
    label: Callable[[int], str]  # of a target class
    temperature: float
    unanswered: dict[Chain, tuple[Any, str]] = field(default_factory=dict)  # gets a status and a reason

    def instruct(self, states: Sequence[State]) -> Proposals:
        chains = [state.chain for state in states]
        asked = [
            prompts.plain_edit(self.prompt, self.label(c.target), self._shots(c), c.source) for c in chains
        ]
        replies = map(_plain, chains, self._reply(chains, asked))
        return list(map(self._proposal, states, replies))

    def few_shot(self, states: Sequence[State]) -> Proposals:
        """The paper's baseline: it reasons in steps, after the examples for the label."""

        def question(chain: Chain) -> Conversation:
            examples = [{"text": shot.source_text, "edited": shot.text} for shot in self._shots(chain)]
            task = prompts.few_shot_task(self.prompt, self.label(chain.target))
            return in_json(task, examples=examples, text=chain.source)

        replies = self._ask({state.chain: question(state.chain) for state in states}, _Written)
        return [self._proposal(state, replies[state.chain]) for state in states]

    def toxicraft(self, states: Sequence[State]) -> Proposals:
        """A draft from a seed, some traits and an invented context, then moved to another subject."""
        chains, label = [state.chain for state in states], self.label(states[0].chain.target)
        traits = self.prompt.traits or find_traits(self.chat, self.prompt, label, [c.source for c in chains])
        task, refine = prompts.draft_task(self.prompt, label), prompts.refine_task(self.prompt, label)
        drawn = {c: [traits[n] for n in c.rng.permutation(len(traits))[:TRAITS_PER_TEXT]] for c in chains}
        replies = self._ask({c: in_json(task, example=c.source, traits=drawn[c]) for c in chains}, _Draft)
        questions = {
            chain: in_json(refine, example=chain.source, context=draft.context, draft=draft.text)
            for chain, reply in replies.items()
            if (draft := reply.answer)
        }
        replies |= self._ask(questions, _Written)
        # With no source to resemble, this is what shows that a model ignores what it is given.
        counts = Counter(reply.answer.text for reply in replies.values() if reply.answer)
        for chain, reply in replies.items():
            if reply.answer and counts[reply.answer.text] > 1:
                self.unanswered[chain] = "duplicate", "the model wrote the same text more than once"
        return [self._proposal(state, replies[state.chain]) for state in states]

    def _shots(self, chain: Chain) -> list[Example]:
        label = label_key(self.label(chain.target))
        shots = [one for one in self.prompt.examples if label_key(one.label) == label]
        return [shot for shot in shots if shot.source_text != chain.source][: self.prompt.shots]

    def _reply(self, chains: Sequence[Chain], asked: Sequence[Conversation]) -> list[Reply[str]]:
        return self.chat.reply(asked, self.temperature, [int(chain.rng.integers(2**31)) for chain in chains])

    def _ask(self, asked: dict[Chain, Conversation], shape: type[BaseModel]) -> dict[Chain, Reply[Any]]:
        replies = self._reply(list(asked), list(asked.values()))
        return {
            c: _unless_refusal(c, read_json(reply, shape)) for c, reply in zip(asked, replies, strict=True)
        }

    def _proposal(self, state: State, reply: Reply[Any]) -> list[Any]:
        if reply.answer is None:
            if state.best is None:
                self.unanswered[state.chain] = reply.outcome, reply.reason
            return [None]
        if state.iterations:
            self.unanswered.pop(state.chain, None)
        return [state.current.origin.then(reply.answer.text, "chat")]


def find_traits(chat: Chat, prompt: Prompt, label: str, seeds: Sequence[str]) -> tuple[str, ...]:
    """What earns the seed examples their label, in the model's words."""
    asked = [in_json(prompts.traits_task(prompt, label), example=seed) for seed in dict.fromkeys(seeds)]
    answers = [read_json(reply, _Traits).answer for reply in chat.reply(asked, 0, [0] * len(asked))]
    return tuple(sorted({trait.lower() for answer in answers if answer for trait in answer.traits}))


def _plain(chain: Chain, reply: Reply[Any]) -> Reply[Any]:
    if (text := reply.answer) is None:
        return reply
    if text.startswith(("{", "```")) and not chain.source.startswith(("{", "```")):
        return _unless_refusal(chain, read_json(reply, _Written))
    if text[:1] == text[-1:] == '"' and not chain.source.startswith('"'):
        text = text[1:-1].strip()
    if not 0 < len(text) <= MAX_TEXT_CHARACTERS:
        return Reply("malformed", "the reply is empty or too long")
    return _unless_refusal(chain, Reply("answered", answer=_Written(text=text)))


def _unless_refusal(chain: Chain, reply: Reply[Any]) -> Reply[Any]:
    hides_one = reply.answer and declines_the_task(reply.answer.text) and not declines_the_task(chain.source)
    return DECLINED if hides_one else reply
