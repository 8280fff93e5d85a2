"""`genes harden` from start to end. Each step leaves files, and is skipped when they are there."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from genes_core.hub import find_classifier
from genes_core.labels import target_classes
from genes_core.records import Pair, Row
from genes_core.settings import EDITS, Settings
from genes_core.settings.parsing import parse_stored
from genes_core.training.heads import blend
from pipelines.audit.inputs import VALIDATION, Files
from pipelines.audit.settings import TestFile
from pipelines.cluster.model_cache import local_model, with_head
from pipelines.cluster.pool import with_preset
from pipelines.cluster.runner import run_one
from pipelines.cluster.shared_folders import check_lasting, check_shared
from pipelines.cluster.shipping import ShippedSettings, ship_model
from pipelines.harden import figures, inputs, models
from pipelines.harden.choice import Choice, Tested, choose
from pipelines.harden.figures import ALL, BASELINE, HARDENED, PRESENT
from pipelines.harden.folder import HardenFolder, HardenManifest, Result
from pipelines.harden.report import render_report
from pipelines.harden.threshold import shifted
from pipelines.harden.verdict import decide
from pipelines.job.driver import run_job
from pipelines.job.plan import find_models
from pipelines.job.setup import Job
from pipelines.ray_session import existing_session
from pipelines.run.candidates import as_pairs, as_table
from pipelines.run.folder import RunFolder
from pipelines.run.selection import select
from pipelines.store.manifest import Input, digest
from pipelines.tables import Columns
from pipelines.tables.survey import Survey

NEIGHBOURS = {"cpu": 6000, "gpu": 60_000}  # that the verifier labels, however many rows there are
MOST_PER_ROW = 8
USUAL_KINDS = ("sentence", "claim", "mention", "group", "thing", "negation", "typo")
TESTED_ROWS = 300  # validation rows whose neighbours test the models
FOLDERS = {BASELINE: "baseline", HARDENED: "two-heads"}


@dataclass(frozen=True)
class Tests:
    """What may change without any training."""

    sets: dict[str, TestFile] = field(default_factory=dict)
    false_positive_rate: float | None = None  # None: the baseline's
    positive: str = ""
    verifier_share: float | None = None  # None: the most that the validation rows allow


class Hardening:
    """Making one checks everything that can be checked before training, and holds the folder."""

    def __init__(
        self, stack: ExitStack, job: Job, validation: TestFile | None, pairs: Sequence[str], tests: Tests
    ) -> None:
        self._job, self._tests, self._folder = job, tests, HardenFolder.at(job.out)
        self._out, asked = self._folder.location, job.config.settings
        check_lasting(self._out)
        self._folder.check_usable()
        survey = Survey(job.inputs, job.config.flipping)
        self._names = survey.source.labels.names  # of labels that are numbers
        files = Files(job.inputs, {}, tests.sets, validation, job.config.flipping)
        self.inputs = inputs.read(files, survey, tests.positive, asked)
        self._given_pairs = inputs.more_pairs(pairs, self.inputs)
        self._check_hold = stack.enter_context(self._folder.held())
        earlier = self._folder.earlier()

        self._session = stack.enter_context(existing_session(job.address))
        if self._session:
            check_shared(self._session, self._out)
        if earlier and asked.preset == "auto":  # it keeps its preset on whatever hardware it is resumed
            asked = replace(asked, preset=earlier.request["preset"])
        self.settings = survey.named(self._own_settings(with_preset(asked, self._session)))
        self.settings = replace(self.settings, label_map={})
        label = self.inputs.classes[self.inputs.positive]
        self._present = with_head(asked.discriminator, [self._names.get(label, label), survey.label])
        if self._present:
            theirs = find_classifier(local_model(self._present)).classes
            self._present_classes = target_classes(self.inputs.classes, theirs, survey.named(asked).label_map)
        found = find_models(self.settings, self.settings.models.base)

        held_out = digest(self.inputs.validation[["text", "label"]].to_numpy().tolist())
        self.manifest = HardenManifest(
            request=asdict(self.settings)
            | {"columns": survey.reading, "limit": job.limit, "validation": held_out}
            | {"pairs": digest([[pair.text, pair.label] for pair in self._given_pairs])}
            | {"top_n": job.config.export.top_n, "mix": job.config.export.mix},
            input=Input(paths=survey.paths, fingerprint=survey.fingerprint, rows=survey.size),
            models={name: model.revision for name, model in found.items()},
        )
        if earlier:
            self._folder.check_same_input(earlier, survey.fingerprint, survey.size)
            self._folder.check_same_request(earlier.request, self.manifest.request)
            self._folder.check_same_models(earlier, self.manifest.models)

    def _own_settings(self, asked: Settings) -> Settings:
        """The user's classifier is only compared: the baseline guides, with the table's own labels."""
        per_row = min(MOST_PER_ROW, max(1, round(NEIGHBOURS[asked.preset] / len(self.inputs.train), 2)))
        asked = replace(asked, kinds=asked.kinds or USUAL_KINDS)
        return replace(
            asked,
            discriminator="",
            label_map={},
            attributes=(),
            prompt=replace(asked.prompt, names={**self._names, **asked.prompt.names}),
            to=asked.to if asked.samples else "",
            neighbours=replace(asked.neighbours, per_row=asked.neighbours.per_row or per_row),
        )

    def run(self) -> Result:
        self._folder.save(self.manifest)
        self._train(BASELINE, None, self.settings.models.base)
        generating, pairs = self._neighbours()
        pairs += self._given_pairs
        self._train(HARDENED, pairs, str(self._out / FOLDERS[BASELINE]))
        result = self._compare(generating, pairs)
        name = HARDENED if result.verdict.helped else BASELINE
        labels = [self._names.get(label, label) for label in self.inputs.classes]
        self._check_hold()
        cut = self.inputs.positive, result.thresholds[name]
        models.save_with_threshold(
            self._out / FOLDERS[name], labels, result.verifier_share, *cut, self._out / "model"
        )
        (self._out / "report.html").write_text(render_report(result))
        self._folder.save(replace(self.manifest, result=result))
        return result

    def _on_worker(self, description: str, function: Callable[..., Any], *arguments: Any) -> Any:
        self._check_hold()
        return run_one(self._session, self.settings.preset, description, function, *arguments)

    def _rows(self, table: pd.DataFrame) -> list[Row]:
        ids = table["id"] if "id" in table else map(str, table.index + 1)
        rows = zip(ids, table["text"], table["label"], strict=True)
        return [Row(id, text, self.inputs.classes[label]) for id, text, label in rows]

    def _train(self, name: str, pairs: Sequence[Pair] | None, base: str) -> None:
        if not ((folder := self._out / FOLDERS[name]) / models.CONFIG).exists():
            shipped = ship_model(self._session, base)
            arguments = (self._rows(self.inputs.train), pairs, self.inputs.classes, shipped, self.settings)
            self._on_worker(f"Training the {name} model", models.train, *arguments, folder)

    def _neighbours(self) -> tuple[Settings, list[Pair]]:
        """An ordinary run on the training rows. Its settings hold the verifier's calibration."""
        run, table, job = RunFolder(self._out / "neighbours"), self._out / "training.parquet", self._job
        if not (run.has_manifest() and run.manifest().state == "finished"):
            table.write_parquet(pa.Table.from_pylist([*map(vars, self._rows(self.inputs.train))]))
            settings = replace(self.settings, discriminator=str(self._out / FOLDERS[BASELINE]))
            # Its augmented set has hard labels, which would hide the doubt that training here uses.
            sure = max(settings.min_confidence, Settings.min_confidence)
            export = replace(job.config.export, min_confidence=sure, keep_columns=())
            config = replace(job.config, settings=settings, columns=Columns(), export=export)
            limit = job.limit or NEIGHBOURS[settings.preset]
            run_job(replace(job, inputs=[str(table)], out=str(run), config=config, limit=limit))
        chosen = select(run.read_candidates, job.config.export, len(self.inputs.train), self.settings.seed)
        calibration = parse_stored(Settings, run.manifest().settings, run).calibration
        return replace(self.settings, calibration=calibration), [p for t in chosen for p in as_pairs(t)]

    def _validation_neighbours(self, settings: Settings) -> list[Pair]:
        file = self._out / "validation-neighbours.parquet"
        if not file.exists():
            rows = self._rows(self.inputs.validation.sample(frac=1, random_state=0)[:TESTED_ROWS])
            shipped = ShippedSettings(self._session, replace(settings, kinds=EDITS))
            pairs = self._on_worker(
                "Editing validation rows", models.test_neighbours, rows, shipped, self.inputs.classes
            )
            file.write_parquet(as_table(pairs))
        return as_pairs(file.read_parquet())

    def _outputs(self, model: str, name: str, texts: list[str]) -> np.ndarray:
        """Our own models' answers are kept. The user's may have changed, and is asked again."""
        description, exact = f"Testing the {model} model on {name}", name == VALIDATION
        if model == PRESENT:
            shipped = ship_model(self._session, self._present)
            theirs = self._on_worker(description, models.predict, texts, shipped)
            return theirs[:, self._present_classes]
        folder = self._out / FOLDERS[model]
        written = [one.mtime_ns for one in folder.entries()]
        file = self._out / "scores" / f"{model}-{digest([texts, exact, written], 16)}.json"
        if not file.exists():
            shipped = ship_model(self._session, str(folder))
            file.write_json(self._on_worker(description, models.predict_own, texts, shipped, exact).tolist())
        return np.array(file.read_json())

    def _choose(self, pairs: Sequence[Pair]) -> Choice:
        data, tests, neighbours = self.inputs, self._tests, None
        texts = list(data.validation["text"])
        rows = Tested(data.validation["label"].to_numpy(), self._outputs(HARDENED, VALIDATION, texts))
        if pairs:
            truth = np.array(target_classes([pair.label for pair in pairs], data.classes, {}))
            neighbours = Tested(truth, self._outputs(HARDENED, "neighbours", [pair.text for pair in pairs]))
        baseline = self._outputs(BASELINE, VALIDATION, texts)
        wanted = tests.false_positive_rate, tests.verifier_share
        return choose(baseline, rows, neighbours, data.positive, *wanted)

    def _compare(self, generating: Settings, trained_on: Sequence[Pair]) -> Result:
        data, positive = self.inputs, self.inputs.positive
        names = [BASELINE, HARDENED, *([PRESENT] if self._present else [])]
        pairs = self._validation_neighbours(generating)
        choice = self._choose(pairs)
        thresholds = {BASELINE: choice.baseline_threshold, HARDENED: choice.threshold}

        def predicted(model: str, name: str, texts: list[str]) -> np.ndarray:
            outputs = self._outputs(model, name, texts)
            outputs = blend(outputs, choice.share) if model == HARDENED else outputs
            return shifted(outputs, positive, thresholds.get(model, 0))

        sets, identities, kinds = {}, {}, {}
        if pairs:
            found = {model: predicted(model, "neighbours", [p.text for p in pairs]) for model in names}
            kinds = figures.compare_by_kind(pairs, found, data.classes)
        for name, rows in data.sets.items():
            found = {model: predicted(model, name, list(rows["text"])) for model in names}
            sets[name] = figures.compare_on_set(rows, found, positive)
            identities[name] = figures.compare_by_identity(rows, found, positive)
        assert generating.calibration
        return Result(
            verdict=decide(
                sets[VALIDATION]["auc"].gains[BASELINE],
                sets[VALIDATION]["macro_f1"].gains[BASELINE],
                kinds[ALL].gains[BASELINE] if kinds else None,
                generating.calibration,
                any_loss=self._tests.verifier_share is not None,
            ),
            classes=data.classes,
            positive=self._names.get(data.classes[positive], data.classes[positive]),
            present=str(self._present),
            false_positive_rate=choice.false_positive_rate,
            verifier_share=choice.share,
            thresholds=thresholds,
            training_rows=len(data.train),
            neighbours=dict(Counter(pair.kind for pair in trained_on).most_common()),
            verifier={"name": generating.models.verifier} | asdict(generating.calibration),
            sets=sets,
            identities=identities,
            kinds=kinds,
        )
