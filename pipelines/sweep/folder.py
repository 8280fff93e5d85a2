"""The files of a sweep."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from genes_core.errors import GenesError
from genes_core.settings.parsing import parse_stored
from pipelines.store.folder import ResumableFolder
from pipelines.store.location import Location
from pipelines.store.manifest import Manifest
from pipelines.sweep.settings import TuneSettings
from tuning.records import Trial


@dataclass(kw_only=True)
class SweepManifest(Manifest):
    findings: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self.request["tune"] = TuneSettings().request() | self.request.get("tune", {})  # later settings


class SweepFolder(ResumableFolder[SweepManifest]):
    kind, manifest_file, manifest_type = "a sweep", "tune.json", SweepManifest

    def has_work(self, manifest: SweepManifest) -> bool:
        return bool(self._trial_files())

    def save_trial(self, trial: Trial) -> None:
        file = self.location / "trials" / f"{trial.stage}-{trial.number:04d}.json"
        file.write_text(json.dumps(asdict(trial)))

    def trials(self) -> list[Trial]:
        trials = []
        for file in self._trial_files():
            try:
                trials.append(parse_stored(Trial, file.read_json(), file))
            except GenesError:
                raise GenesError(f"{file} is damaged. Delete it, and that trial will run again.") from None
        return trials

    def save_table(self, trials: Sequence[Trial]) -> None:
        measures = dict.fromkeys(name for trial in trials for name in trial.measures)
        records = [
            {"trial": trial.number, "name": trial.name, "stage": trial.stage, "state": trial.state}
            | {"rows": len(trial.outcomes), "failed_rows": trial.failed_rows, "seconds": trial.seconds}
            | {name: trial.measures.get(name) for name in measures}
            | {"curve": list(trial.curve)}
            | asdict(trial.sampler)
            for trial in trials
        ]
        with (self.location / "trials.parquet").writing() as file:
            pq.write_table(pa.Table.from_pylist(records), file)

    def _trial_files(self) -> list[Location]:
        folder = self.location / "trials"
        return [folder / entry.base_name for entry in folder.entries() if entry.base_name.endswith(".json")]
