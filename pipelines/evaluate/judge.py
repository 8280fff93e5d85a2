"""Checks on a judge that need no model to be loaded."""

from collections.abc import Container, Iterable

from genes_core.errors import GenesError
from genes_core.hub import find_classifier
from genes_core.labels import target_classes
from genes_core.settings import Settings
from pipelines.cluster.model_cache import local_model


def check_judge(judge: str, settings: Settings, labels: Iterable[str]) -> None:
    """Refuses a judge that is no classifier, or has no output for one of the labels."""
    classes = find_classifier(local_model(judge)).classes
    try:
        target_classes(labels, classes, settings.label_map)
    except GenesError:
        raise GenesError(
            f"The judge's labels ({', '.join(classes)}) are not those of the data. "
            "Map them with label_map in a config, or make a judge with `genes train`."
        ) from None


def is_one_of(judge: str, guides: Iterable[str], revisions: Container[str] = ()) -> bool:
    """By revision, so that another name for the same model, or a copy of its folder, is found out too."""
    revision = find_classifier(local_model(judge)).revision
    for guide in guides:
        try:
            if find_classifier(local_model(guide)).revision == revision:
                return True
        except GenesError:  # a run's discriminator may be gone, with another given in its place
            continue
    return revision in revisions
