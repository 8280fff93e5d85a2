"""Rates each set's pairs, and scores them on the workers."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import groupby, islice

from genes_core.errors import GenesError
from genes_core.hosted.client import Client
from genes_core.hosted.rater import rate
from genes_core.hub import find_classifier, find_model
from genes_core.intervals import Estimate
from genes_core.labels import target_classes
from genes_core.measures.scores import PairScore, confirmation, signature, summarize
from genes_core.model_names import runs_code
from genes_core.records import Pair, Rating
from genes_core.settings import Models, Settings
from pipelines import console
from pipelines.cluster.model_cache import local_model
from pipelines.cluster.pool import with_preset
from pipelines.cluster.runner import LEAST_ROWS_IN_A_SHARE, Progress, in_steps, map_rows
from pipelines.cluster.shipping import ShippedModel, ShippedSettings, discriminators, ship_model
from pipelines.evaluate.judge import check_judge, is_one_of
from pipelines.evaluate.pair_sets import NO_TEXT, PairSet
from pipelines.ray_session import cluster_address, ray_session

ROWS_A_STEP = 128
MEANS = ("bertscore", "bleu2")  # a row with no text is a miss in every share, and has no part in these

Ratings = list[tuple[str, Rating | None]]  # each attempt's outcome, which is empty if it was not sent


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
    pair_sets: Sequence[PairSet],
    judge: str,
    language_model: str,
    rater: Client | None,
    workers: int | None = None,
    address: str | None = None,
) -> list[Evaluation]:
    find_model(local_model(language_model))
    judges = [_checked_judge(pair_set, judge) for pair_set in pair_sets]
    is_shared = workers != 1 and sum(len(one.attempts) for one in pair_sets) >= 2 * LEAST_ROWS_IN_A_SHARE
    evaluations = []
    with ExitStack() as stack:
        session = stack.enter_context(ray_session(address)) if is_shared or cluster_address(address) else None
        needs = [with_preset(_for_measuring(one.settings), session) for one in pair_sets]
        for (settings, its_judge), group in groupby(
            zip(needs, judges, pair_sets, strict=True), lambda x: x[:2]
        ):
            alike = [pair_set for *_, pair_set in group]
            ratings = [_rate(one.attempts, rater) for one in alike]  # first: a wrong key should not wait
            models = [ship_model(session, name) for name in (its_judge, language_model)]
            rows, shipped = [row for one in alike for row in one.attempts], ShippedSettings(session, settings)
            scores = iter(
                map_rows(session, settings.preset, "Scoring", _score, rows, shipped, models, workers=workers)
            )
            signed = signature(settings, its_judge, language_model) + (
                f"|rater:{rater.model}" if rater else ""
            )
            evaluations += [
                _evaluation(one, list(islice(scores, len(own))), own, signed)
                for one, own in zip(alike, ratings, strict=True)
            ]
    return evaluations


def _checked_judge(pair_set: PairSet, judge: str) -> str:
    """Checks all of the set's models and labels, and gives the judge if it may judge these pairs."""
    settings, labels = pair_set.settings, {attempt.label for attempt in pair_set.attempts}
    classifiers = [find_classifier(local_model(name)) for name in discriminators(settings)]
    if settings.discriminator:
        target_classes(labels, classifiers[0].classes, settings.label_map)
    elif not judge:
        console.note(
            f"{pair_set.name} has no discriminator of its own: flip rates need --discriminator or --judge."
        )
    verifier = pair_set.verifier
    if judge and (
        judge == verifier or is_one_of(judge, [verifier] if verifier and not runs_code(verifier) else [])
    ):
        raise GenesError(
            f"The judge is the verifier that chose the twins of {pair_set.name}. Name another model."
        )
    if judge and is_one_of(judge, pair_set.guides, pair_set.revisions):
        console.note(
            f"Warning: the judge is the guiding discriminator of {pair_set.name}, so it says nothing new. "
            "Usable needs a judge that took no part, and is left out."
        )
        return ""
    if judge:
        check_judge(judge, settings, labels)
    return judge


def _for_measuring(settings: Settings) -> Settings:
    """Only what the measures read, so that runs which differ in the rest share their models."""
    return Settings(
        discriminator=settings.discriminator,
        attributes=settings.attributes,
        to=settings.to if settings.attributes else "",
        label_map=settings.label_map,
        preset=settings.preset,
        models=Models(encoder=settings.models.encoder, precision=settings.models.precision),
    )


def _score(
    pairs: Sequence[Pair], settings: ShippedSettings, models: Sequence[ShippedModel], progress: Progress
) -> list[PairScore]:
    from genes_core.measures.evaluation import Evaluator

    judge, language_model = (model.unpack() for model in models)
    evaluator = Evaluator(settings.unpack(), judge, language_model)
    return [score for some in in_steps(pairs, progress, ROWS_A_STEP) for score in evaluator.score(some)]


def _rate(attempts: Sequence[Pair], rater: Client | None) -> Ratings:
    ratings: Ratings = [("", None)] * len(attempts)
    if rater:
        written = {
            n: (one.source_text, one.text) for n, one in enumerate(attempts) if one.status not in NO_TEXT
        }
        with console.progress("Rating", len(written)) as bar:
            for position, reply in zip(written, rate(rater, list(written.values())), strict=True):
                ratings[position] = reply
                bar.update()
    return ratings


def _evaluation(pair_set: PairSet, scores: list[PairScore], ratings: Ratings, signed: str) -> Evaluation:
    attempts = pair_set.attempts
    scores = [replace(score, rating=rating) for score, (_, rating) in zip(scores, ratings, strict=True)]
    written = summarize([s for s, one in zip(scores, attempts, strict=True) if one.status not in NO_TEXT])
    measures = confirmation(attempts, scores)
    measures |= {name: value for name, value in summarize(scores).items() if name not in MEANS}
    measures |= {name: written[name] for name in MEANS if name in written}
    statuses = Counter[str](attempt.status for attempt in attempts)
    outcomes = Counter(outcome for outcome, _ in ratings if outcome)
    return Evaluation(pair_set.name, len(attempts), pair_set.skipped, statuses, outcomes, measures, signed)
