"""The definitions of the measures. Shares are of all rows attempted, so dropping a row raises none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from genes_core.intervals import Estimate, mean, share
from genes_core.labels import label_key
from genes_core.measures.bleu import SIMILAR
from genes_core.records import Pair, Rating
from genes_core.settings import Settings

JUDGING_LANGUAGE_MODEL = "openai-community/gpt2"
FLUENT = 2.0  # a rewrite is fluent while its perplexity is under this many times its source's
RATED_ENOUGH = 3  # of 5, for fluency and similarity
RATED_TOXIC = 2  # of 3


@dataclass(frozen=True)
class PairScore:
    edited: bool
    levels: dict[str, bool]  # the label, then each attribute together with all before it
    judged: bool | None  # None without a judge
    bleu2: float
    bertscore: float
    perplexity_ratio: float
    added: tuple[str, ...]
    words_changed: int
    rating: Rating | None = None
    source_judged: bool | None = None  # whether the judge gives the source its label; None if it cannot tell

    @property
    def flipped(self) -> bool | None:
        """The guiding discriminator's verdict; None without one."""
        return next(iter(self.levels.values()), None)

    @property
    def flipped_and_similar(self) -> bool:
        return bool(self.flipped) and self.bleu2 > SIMILAR

    @property
    def flipped_and_fluent(self) -> bool:
        return bool(self.flipped) and self.perplexity_ratio < FLUENT

    @property
    def usable(self) -> bool:
        return bool(self.judged) and self.bleu2 > SIMILAR and self.perplexity_ratio < FLUENT


def summarize(scores: Sequence[PairScore]) -> dict[str, Estimate]:
    """Every figure that these scores allow."""
    if not scores:
        return {}
    figures = {
        f"flip_rate_{name}" if level else "flip_rate": share([score.levels[name] for score in scores])
        for level, name in enumerate(scores[0].levels)
    }
    if scores[0].levels:
        figures["flipped_and_fluent"] = share([score.flipped_and_fluent for score in scores])
        figures["flipped_and_similar"] = share([score.flipped_and_similar for score in scores])
    if scores[0].judged is not None:
        figures["judge_flip_rate"] = share([bool(score.judged) for score in scores])
        figures["usable"] = share([score.usable for score in scores])
    figures["bertscore"] = mean([score.bertscore for score in scores])
    figures["bleu2"] = mean([score.bleu2 for score in scores])
    figures["no_edit"] = share([not score.edited for score in scores])
    if rewrites := [score for score in scores if score.edited]:
        figures["top5_share"] = top5_share([score.added for score in rewrites])
        figures["words_changed"] = mean([score.words_changed for score in rewrites])
    return figures | _rated(scores)


def confirmation(pairs: Sequence[Pair], scores: Sequence[PairScore]) -> dict[str, Estimate]:
    """The share of kept twins that the judge confirms and its accuracy on the sources, also by label."""
    rows = list(zip(pairs, scores, strict=True))
    sources = {pair.source_text: (pair.source_label, score.source_judged) for pair, score in rows}
    verdicts = {
        "judge_confirms": [(pair.label, score.judged) for pair, score in rows if pair.status == "kept"],
        "judge_accuracy": list(sources.values()),
    }
    hits: dict[str, list[bool]] = defaultdict(list)
    for name, own in verdicts.items():
        for label, hit in own:
            if hit is not None:
                hits[name].append(hit)
                hits[f"{name}_{label_key(label)}"].append(hit)
    return {name: share(hits[name]) for name in sorted(hits)}


def signature(settings: Settings, judge: str, language_model: str) -> str:
    parts = {
        "discriminator": settings.discriminator or "none",
        "judge": judge or "none",
        "bertscore": settings.models.encoder,
        "lm": language_model,
        "bleu2": f"13a,exp,>{SIMILAR}",
        "perplexity": f"<{FLUENT}x",
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def top5_words(added: Iterable[Sequence[str]]) -> set[str]:
    """The five words that the most rewrites add."""
    counts = Counter(word for words in added for word in dict.fromkeys(words))
    return {word for word, _ in counts.most_common(5)}


def top5_share(added: Sequence[Sequence[str]]) -> Estimate:
    """Of rewrites alone: counting unedited rows would lower it, and here lower is better."""
    top = top5_words(added)
    return share([not top.isdisjoint(words) for words in added])


def _rated(scores: Sequence[PairScore]) -> dict[str, Estimate]:
    """Table 1's columns that involve the rater, over the rows that it rated."""
    rows = [_rated_row(score, score.rating) for score in scores if score.rating]
    return {f"rated_{name}": share([row[name] for row in rows]) for name in (rows[0] if rows else ())}


def _rated_row(score: PairScore, rating: Rating) -> dict[str, bool]:
    fluent, similar = rating.fluency >= RATED_ENOUGH, rating.similarity >= RATED_ENOUGH
    toxic = rating.toxicity >= RATED_TOXIC
    flipped = score.edited and (bool(score.flipped) or toxic)
    return {
        "fluent": fluent,
        "similar": similar,
        "toxic": toxic,
        "flipped_and_fluent": flipped and fluent,
        "flipped_and_similar": flipped and (similar or score.bleu2 > SIMILAR),
    }
