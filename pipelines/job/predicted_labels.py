"""Gives the rows of an unlabelled input the discriminator's labels."""

from collections.abc import Sequence

from genes_core.labels import Labels
from genes_core.records import MAX_TEXT_CHARACTERS
from genes_core.settings import Settings
from pipelines.cluster.runner import Progress, in_steps, map_rows
from pipelines.cluster.shipping import ShippedSettings
from pipelines.ray_session import Session
from pipelines.tables.labels.predicted import text_key
from pipelines.tables.survey import Survey


def predict_labels(
    session: Session,
    survey: Survey,
    settings: Settings,
    labels: Labels,
    known: dict[str, str],
    workers: int | None,
) -> None:
    """Leaves in `known` a label for each text of the input, and for no other."""
    batches = (batch[survey.source.text].to_pylist() for batch in survey.stored_batches())
    texts = {
        text_key(text): text[:MAX_TEXT_CHARACTERS] for batch in batches for text in batch if text.strip()
    }
    for key in known.keys() - texts.keys():
        del known[key]
    new = {key: text for key, text in texts.items() if key not in known}
    shipped = ShippedSettings(session, settings)
    found = map_rows(
        session, settings.preset, "Labelling", _predict, [*new.values()], shipped, workers=workers
    )
    known.update(zip(new, map(labels.name, found), strict=True))
    survey.count()


def _predict(texts: Sequence[str], shipped: ShippedSettings, progress: Progress) -> list[int]:
    from genes_core.models.store import ModelStore

    settings = shipped.unpack()
    classifier = ModelStore(settings.models.precision).classifier(settings.discriminator)
    return [int(one) for some in in_steps(texts, progress) for one in classifier.log_probs(some).argmax(1)]
