"""The files of a sweep."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from genes_core.errors import GenesError
from pipelines.run.folder import check_free
from pipelines.store.location import Location
from tuning.records import Trial

FORMAT_VERSION = 1
MANIFEST = "tune.json"

_TRIAL = TypeAdapter(Trial)


@dataclass(frozen=True)
class SweepFolder:
    location: Location

    def check_usable(self) -> None:
        check_free(self.location, MANIFEST, "a sweep")

    def earlier_manifest(self) -> dict[str, Any] | None:
        """None until a trial has finished: before that, there is nothing that other settings could spoil."""
        if not self._trial_files():
            return None
        manifest = (self.location / MANIFEST).read_json()
        if not isinstance(manifest, dict) or manifest.get("format_version") != FORMAT_VERSION:
            raise GenesError(f"{self.location} holds a sweep in another format. Choose another folder.")
        return manifest

    def save_manifest(self, manifest: dict[str, Any]) -> None:
        (self.location / MANIFEST).write_json({"format_version": FORMAT_VERSION} | manifest)

    def save_trial(self, trial: Trial) -> None:
        file = self.location / "trials" / f"{trial.stage}-{trial.number:04d}.json"
        file.write_bytes(_TRIAL.dump_json(trial))

    def trials(self) -> list[Trial]:
        trials = []
        for file in self._trial_files():
            try:
                trials.append(_TRIAL.validate_json(file.read_bytes()))
            except ValidationError:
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
