"""Rates and scores each subject's rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

from genes_core.hosted.client import Client
from genes_core.hosted.rater import rate
from genes_core.hub import find_classifier, find_model
from genes_core.intervals import Estimate
from genes_core.labels import target_classes
from genes_core.measures.scores import PairScore, summarize
from genes_core.records import Pair, Rating
from genes_core.settings import Settings
from pipelines import console
from pipelines.cluster.shipping import discriminators, local_model
from pipelines.evaluation.judge import check_judge, is_one_of
from pipelines.evaluation.subjects import NO_TEXT, Subject

if TYPE_CHECKING:
    from genes_core.measures.evaluation import Evaluator

ROWS_A_STEP = 64
MEANS = ("bertscore", "bleu2")  # a row with no text is a miss in every share, and has no part in these


@dataclass(frozen=True)
class Evaluation:
    name: str
    rows: int
    skipped: int
    statuses: Counter[str]
    rater: Counter[str]
    measures: dict[str, Estimate]
    signature: str


def evaluate_all(
    subjects: Sequence[Subject], judge: str, language_model: str, rater: Client | None
) -> list[Evaluation]:
    find_model(local_model(language_model))
    judges = [_checked_judge(subject, judge) for subject in subjects]
    needs = [(_for_measuring(one.settings), its) for one, its in zip(subjects, judges, strict=True)]
    evaluations = []
    for (settings, its_judge), alike in groupby(zip(needs, subjects, strict=True), key=lambda pair: pair[0]):
        evaluator = _load(settings, its_judge, language_model)
        evaluations += [_evaluate(subject, evaluator, rater) for _, subject in alike]
    return evaluations


def _checked_judge(subject: Subject, judge: str) -> str:
    """Checks all of the subject's models and labels, and gives the judge if it may judge these pairs."""
    settings, labels = subject.settings, {attempt.label for attempt in subject.attempts}
    classifiers = [find_classifier(local_model(name)) for name in discriminators(settings)]
    if settings.discriminator:
        target_classes(labels, classifiers[0].classes, settings.label_map)
    elif not judge:
        console.note(
            f"{subject.name} has no discriminator of its own: flip rates need --discriminator or --judge."
        )
    if judge and is_one_of(judge, subject.guides, subject.revisions):
        console.note(
            f"Warning: the judge is the guiding discriminator of {subject.name}, so it says nothing new. "
            "Usable needs a judge that took no part, and is left out."
        )
        return ""
    if judge:
        check_judge(judge, settings, labels)
    return judge


def _for_measuring(settings: Settings) -> Settings:
    """Only what the measures read, so that runs which differ in the rest share their models."""
    return Settings(
        discriminator=local_model(settings.discriminator),
        attributes=tuple(
            replace(one, discriminator=local_model(one.discriminator)) for one in settings.attributes
        ),
        to=settings.to if settings.attributes else "",
        label_map=settings.label_map,
        preset=settings.preset,
        models=replace(settings.models, encoder=local_model(settings.models.encoder)),
    )


def _load(settings: Settings, judge: str, language_model: str) -> "Evaluator":
    from genes_core.measures.evaluation import Evaluator

    return Evaluator(settings, local_model(judge), local_model(language_model))


def _evaluate(subject: Subject, evaluator: "Evaluator", rater: Client | None) -> Evaluation:
    attempts = subject.attempts
    ratings, outcomes = _rate(attempts, rater) if rater else ([None] * len(attempts), Counter())
    scores: list[PairScore] = []
    with console.progress("Scoring", len(attempts)) as bar:
        for first in range(0, len(attempts), ROWS_A_STEP):
            step = slice(first, first + ROWS_A_STEP)
            scores += evaluator.score(attempts[step], ratings[step])
            bar.update(len(scores) - bar.n)

    written = summarize(
        [score for score, attempt in zip(scores, attempts, strict=True) if attempt.status not in NO_TEXT]
    )
    measures = {name: value for name, value in summarize(scores).items() if name not in MEANS}
    measures |= {name: written[name] for name in MEANS if name in written}
    signature = evaluator.signature + (f"|rater:{rater.model}" if rater else "")
    statuses = Counter[str](attempt.status for attempt in attempts)
    return Evaluation(subject.name, len(attempts), subject.skipped, statuses, outcomes, measures, signature)


def _rate(attempts: Sequence[Pair], rater: Client) -> tuple[list[Rating | None], Counter[str]]:
    written = [position for position, attempt in enumerate(attempts) if attempt.status not in NO_TEXT]
    replies = rate(rater, [(attempts[position].source_text, attempts[position].text) for position in written])
    ratings: list[Rating | None] = [None] * len(attempts)
    outcomes: Counter[str] = Counter()
    with console.progress("Rating", len(written)) as bar:
        for position, (outcome, rating) in zip(written, replies, strict=True):
            ratings[position] = rating
            outcomes[outcome] += 1
            bar.update()
    return ratings, outcomes
