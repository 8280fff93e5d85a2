"""A dry run's first estimate, from a few rows and before any training."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import Any

from genes_core.intervals import Estimate, share
from genes_core.labels import Labels
from genes_core.methods import method_named
from genes_core.records import Pair, Row
from pipelines.cluster.runner import Progress, run_one
from pipelines.cluster.shipping import ShippedSettings
from pipelines.job.plan import Sources
from pipelines.job.sample import balanced_sample
from pipelines.job.worker import Generates, load_generator
from pipelines.ray_session import Session
from pipelines.tables.survey import Survey

LEAST_ROWS, MOST_ROWS = 60, 4000  # drawn. A smaller table is soon checked in full
CALIBRATION_ROWS = 96
TRIED_ROWS, TRIED_CHARACTERS = 16, 2000


@dataclass(frozen=True)
class FirstLook:
    settings: dict[str, Any]  # with the calibration
    rows: int
    kept: Estimate  # a share of the candidates
    seconds: float  # of the whole job's generation, on one worker
    stood_in: bool  # for the discriminator, which is yet to be trained
    twins: list[Pair]


def first_look(
    session: Session | None, survey: Survey, sources: Sources, make: Callable[..., Generates] = load_generator
) -> FirstLook | None:
    settings, labels = sources.settings, sources.labels
    drawn = balanced_sample(survey, labels, settings.seed, MOST_ROWS)
    if not drawn or len(drawn.texts) < LEAST_ROWS:
        return None
    named = zip(drawn.texts, map(labels.name, drawn.class_ids), strict=True)
    rows = [Row(str(number), text, label) for number, (text, label) in enumerate(named)]
    random.Random(settings.seed).shuffle(rows)
    takes = method_named(settings.method).takes
    if len(tried := [row for row in rows if takes(labels, row.label)][:TRIED_ROWS]) < TRIED_ROWS:
        return None
    fitting = sum(total <= TRIED_CHARACTERS for total in accumulate(len(row.text) for row in tried))
    tried = tried[: max(4, fitting)]
    trained = tuple(one for one in settings.attributes if one.discriminator)
    shipped = ShippedSettings(session, replace(settings, attributes=trained))
    others = [row for row in rows if row not in tried]
    look = run_one(session, settings.preset, "A first look", _look, shipped, labels, tried, others, make)
    return replace(look, seconds=look.seconds * sources.size)


def _look(
    shipped: ShippedSettings,
    labels: Labels,
    tried: Sequence[Row],
    others: Sequence[Row],
    make: Callable[..., Generates],
    progress: Progress,
) -> FirstLook:
    from genes_core.filters.calibration import calibrate
    from genes_core.models.store import ModelStore

    settings = shipped.unpack()
    if stood_in := not settings.discriminator:
        settings = replace(settings, discriminator=_word_classifier(others, labels))
    store, some = ModelStore(settings.models.precision), others[:CALIBRATION_ROWS]
    progress(1, 3)
    if settings.verifies and not settings.calibration:
        texts, class_ids = [row.text for row in some], [labels.index(row.label) for row in some]
        guide = store.classifier(settings.discriminator)
        found = calibrate(settings, store, texts, class_ids, guide.classes, None if stood_in else guide)
        settings = replace(settings, calibration=found)
    progress(2, 3)
    generator = make(settings, store)
    first = list({row.label: row for row in tried}.values())  # these pay for loading, and are not timed
    pairs, rest = generator.generate(first), [row for row in tried if row not in first]
    started = time.perf_counter()
    pairs += generator.generate(rest)
    seconds = (time.perf_counter() - started) / max(1, len(rest))
    progress(3, 3)
    kept = share([pair.status == "kept" for pair in pairs])
    twins = [pair for pair in pairs if pair.status == "kept"]
    return FirstLook(asdict(replace(settings, discriminator="")), len(tried), kept, seconds, stood_in, twins)


def _word_classifier(rows: Sequence[Row], labels: Labels) -> Any:
    """It learns in a second. A label that is too rare to be drawn has no probability."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    words = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", sublinear_tf=True)
    model = make_pipeline(words, LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=200))
    model.fit([row.text for row in rows], [labels.index(row.label) for row in rows])

    def predict(texts: list[str]) -> list[dict[str, float]]:
        found = [dict(zip(model.classes_, row, strict=True)) for row in model.predict_proba(texts)]
        return [{name: row.get(n, 0.0) for n, name in enumerate(labels.classes)} for row in found]

    return predict
