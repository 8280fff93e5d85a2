"""A probe from start to end: a new search, or a saved one tried on another classifier."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from genes_core.errors import GenesError
from genes_core.hub import find_classifier
from genes_core.labels import Labels, class_index
from genes_core.model_names import runs_code
from genes_core.models.languages import is_foreign
from genes_core.models.store import ModelStore
from genes_core.records import MAX_TEXT_CHARACTERS
from genes_core.settings import Settings
from genes_core.settings.parsing import parse_stored
from pipelines import console
from pipelines.cluster.model_cache import local_model, with_head
from pipelines.cluster.pool import with_preset
from pipelines.cluster.runner import run_one
from pipelines.cluster.shared_folders import check_lasting
from pipelines.cluster.shipping import ShippedModel, ship_model
from pipelines.config import Config
from pipelines.probe.folder import CASES, IDENTITIES, ProbeFolder, ProbeManifest
from pipelines.probe.report import publish
from pipelines.probe.search import Found, retry, search
from pipelines.ray_session import Session, existing_session
from pipelines.store.manifest import Input
from pipelines.tables.columns import lacks_labels
from pipelines.tables.survey import Survey, stratified_sample

DEFAULT_ROWS = 1000
RARE_SHARE = 0.05  # of the sample, for a label that is rarer: it needs rows to calibrate on and to edit


def run_probe(
    inputs: Sequence[str], out: str, config: Config, limit: int | None = None, address: str | None = None
) -> ProbeManifest:
    """The classifier is `config.settings.discriminator`. `inputs` are tables, or one probe's folder."""
    folder, given = ProbeFolder.at(out), config.settings
    check_lasting(folder.location)
    folder.check_usable()
    if not given.discriminator:
        raise GenesError("Name the classifier to probe with --classifier.")
    if not given.verifies:
        raise GenesError("A probe needs a verifier to label its texts: models.verifier cannot be none.")
    saved = ProbeFolder.at(inputs[0])
    survey = None if len(inputs) == 1 and saved.has_manifest() else _survey(inputs, config)
    if limit and not survey:
        raise GenesError("A saved probe is rerun whole: leave out --limit.")
    with folder.held() as check_hold, existing_session(address) as session:
        earlier = folder.earlier()
        if survey:
            request = asdict(given) | {"columns": survey.reading, "limit": limit}
            if earlier:
                folder.check_same_request(earlier.request, request)
                folder.check_same_input(earlier, survey.fingerprint, survey.size)
                console.note(f"{folder} holds this probe already, so its texts are tried again.")
            else:
                manifest, found = _search(
                    session, survey, survey.named(given), limit or DEFAULT_ROWS, request
                )
        elif earlier and earlier.id != saved.manifest().id:
            raise GenesError(f"{folder} holds another probe. Choose a new or empty folder.")
        if earlier or not survey:
            manifest, found = _rerun(session, folder if survey else saved, given, folder if earlier else None)
        check_hold()
        folder.save(manifest)
        folder.write(IDENTITIES, found.identities)
        folder.write(CASES, found.cases)
        return publish(folder, manifest)


def _survey(inputs: Sequence[str], config: Config) -> Survey:
    try:
        return Survey(inputs, config.flipping)
    except GenesError as error:
        if not lacks_labels(error):
            raise
    console.note("There is no column 'label', so the classifier's own verdicts stand for the rows' labels.")
    return Survey(inputs, replace(config.columns, label=None), {})


def _search(
    session: Session | None, survey: Survey, given: Settings, most_rows: int, request: dict[str, Any]
) -> tuple[ProbeManifest, Found]:
    name = with_head(given.discriminator, [*given.label_map.values(), survey.label, *survey.labels])
    info = find_classifier(local_model(name))
    labels = Labels(info.classes, "", given.label_map, survey.labels)
    settings = replace(with_preset(given, session), discriminator=name, label_map=labels.full_map())
    rows = _sample(survey, labels, most_rows, settings)
    found = _on_worker(session, settings, search, rows)
    manifest = ProbeManifest(
        id=uuid.uuid4().hex[:8],
        request=request,
        input=Input(paths=survey.paths, fingerprint=survey.fingerprint, rows=survey.size),
        models={name: info.revision},
        settings=asdict(replace(settings, calibration=found.calibration)),
        classes=list(info.classes),
        labels=[labels.name(number) for number in range(len(info.classes))],
        classifier=name,
    )
    return manifest, found


def _sample(survey: Survey, labels: Labels, most: int, settings: Settings) -> pd.DataFrame:
    for line in () if survey.is_predicted else survey.notes:
        console.note(line)
    if survey.training_size > most:
        console.note(
            f"Probing a sample of {most:,} of the {survey.training_size:,} rows. --limit changes that."
        )
    rows = [
        (
            row.id,
            row.text.encode(errors="replace").decode(),
            labels.index(row.label) if row.label.strip() else None,
        )
        for row in stratified_sample(
            survey.rows(), survey.label_counts, most, settings.seed, int(RARE_SHARE * most)
        )
        if row.text.strip() and len(row.text) <= MAX_TEXT_CHARACTERS
    ]
    if not rows:
        raise GenesError(f"Every text is empty, or over {MAX_TEXT_CHARACTERS:,} characters.")
    ours = [row for row in rows if not is_foreign(row[1], settings.languages)]
    if not ours:
        raise GenesError("No text is in English, which the edits are for. `languages` names others to try.")
    if len(ours) < len(rows):
        console.note(f"Left out {len(rows) - len(ours):,} row(s) in another language.")
    return pd.DataFrame(ours, columns=["id", "text", "label"]).astype({"label": float})


def _rerun(
    session: Session | None, saved: ProbeFolder, given: Settings, replaced: ProbeFolder | None
) -> tuple[ProbeManifest, Found]:
    manifest = saved.manifest()
    if not saved.has_work(manifest):
        raise GenesError(f"{saved} is an unfinished probe. Run its command again.")
    own, cases = parse_stored(Settings, manifest.settings, saved), saved.read(CASES)
    if replaced and replaced != saved and not _marks(replaced.read(CASES)) <= _marks(cases):
        raise GenesError(f"{replaced} has review marks that {saved} lacks. Choose another --out.")
    verifier = own.models.verifier
    if (runs_code(verifier) or "://" in verifier) and verifier != given.models.verifier:
        raise GenesError(f"{saved} was verified by {verifier}. To use that, name it in models.verifier.")
    name = with_head(given.discriminator, [*given.label_map.values(), *manifest.classes, *manifest.labels])
    info = find_classifier(local_model(name))
    outputs = [class_index(label, info.classes, own.label_map | given.label_map) for label in manifest.labels]
    if sorted(outputs) != list(range(len(info.classes))):
        raise GenesError(f"{name} must have just the labels of the probe: {', '.join(manifest.labels)}.")
    found = _on_worker(
        session, replace(own, discriminator=name), retry, cases, classes=manifest.classes, outputs=outputs
    )
    return replace(manifest, classifier=name, models={name: info.revision}, figures={}), found


def _marks(cases: pd.DataFrame) -> set[tuple[Any, ...]]:
    return set(cases.loc[cases["mark"] != "", ["text", "label", "mark"]].itertuples(index=False))


def _on_worker(
    session: Session | None, settings: Settings, work: Callable[..., Found], table: pd.DataFrame, **more: Any
) -> Found:
    models = [ship_model(session, name) for name in (settings.discriminator, settings.models.verifier)]
    return run_one(session, settings.preset, "Probing", _work, work, table, settings, *models, more)


def _work(
    work: Callable[..., Found],
    table: pd.DataFrame,
    settings: Settings,
    classifier: ShippedModel,
    verifier: ShippedModel,
    more: dict[str, Any],
    progress: Callable[[int, int], None],
) -> Found:
    models = replace(settings.models, verifier=verifier.unpack())
    settings = replace(settings, discriminator=classifier.unpack(), models=models)
    return work(table, settings, ModelStore(models.precision), progress=progress, **more)
