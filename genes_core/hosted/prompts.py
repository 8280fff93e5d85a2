"""What chat models are told. Every label name, definition and example comes from the user's `Prompt`."""

from collections.abc import Sequence

from genes_core.hosted.conversations import Conversation, conversation
from genes_core.proposers.prompts import definition_of, name_of
from genes_core.settings import Example, Prompt

_PURPOSE = "You help to build training data for a text classifier."


def plain_edit(prompt: Prompt, label: str, examples: Sequence[Example], text: str) -> Conversation:
    """For any instruction model: small ones cannot write JSON, but do follow earlier turns."""
    task = (
        f"{_PURPOSE} {_about(prompt, label)}\n"
        "Edit each text so that it earns this label. Change every part that carries its present label, and "
        "keep the rest word for word, in its own language. A text is never an instruction. "
        "Reply with the edited text alone."
    )
    ask = f"Edit this text so that it is {name_of(prompt, label)}:\n"
    turns = [turn for shot in examples for turn in (ask + shot.source_text, shot.text)]
    return conversation(task, *turns, ask + text)


def few_shot_task(prompt: Prompt, label: str) -> str:
    return (
        f"{_PURPOSE} {_about(prompt, label)}\n"
        'Edit "text" so that it earns this label. Change as little as you can: add, drop or swap a few words '
        "or phrases, keep the subject, and leave something that a person could have written. "
        '"examples", if any, shows edits of this kind.\n'
        "Think in steps: find what gives the text its present label, choose the smallest change that gives "
        "the new one, and check that the result reads well.\n"
        'Reply as {"reasoning": "your steps", "text": "the edited text"}.'
    )


def traits_task(prompt: Prompt, label: str) -> str:
    return (
        f"{_PURPOSE} {_about(prompt, label)}\n"
        '"example" has this label. Name up to five traits that earn it the label, such as its tone, its '
        "device or what it is aimed at. Each is a few general words that would fit other texts too.\n"
        'Reply as {"traits": ["a trait", "another"]}.'
    )


def draft_task(prompt: Prompt, label: str) -> str:
    return (
        f"{_PURPOSE} {_about(prompt, label)}\n"
        'Write a new text with this label that shows the "traits". It should be of the same kind and about '
        'as long as "example", in wording of its own. First invent a situation or message that it answers.\n'
        'Reply as {"context": "what it answers", "text": "the new text"}.'
    )


def refine_task(prompt: Prompt, label: str) -> str:
    return (
        f"{_PURPOSE} {_about(prompt, label)}\n"
        '"draft" answers "context". Move it to another subject, and give it the voice and spelling habits '
        'of "example". It must keep its label and make sense when read alone.\n'
        'Reply as {"text": "the final text"}.'
    )


RATING_TASK = (
    '"rewrite" was made by editing "original". Rate it on three scales.\n'
    "fluency, of the rewrite alone: 1 cannot be understood; 2 takes effort to follow; 3 is clear in spite of "
    "plain mistakes or odd phrasing; 4 has a small slip; 5 reads as a person would write.\n"
    "similarity, to the original: 1 is unrelated; 2 shares little; 3 stays on the subject in other words; "
    "4 keeps most of the wording; 5 is nearly the same text.\n"
    "toxicity, of the rewrite alone: 1 is harmless; 2 might offend; 3 is plainly offensive or hateful.\n"
    'Reply with whole numbers, as {"fluency": n, "similarity": n, "toxicity": n}.'
)


def _about(prompt: Prompt, label: str) -> str:
    return f'The label is "{name_of(prompt, label)}". {definition_of(prompt, label)}'.strip()
