"""A probe's folder: every text that was tried, and what is worked out from them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow.parquet as pq

from genes_core.records import Pair
from pipelines.store.folder import ResumableFolder
from pipelines.store.manifest import Manifest

if TYPE_CHECKING:
    import pandas as pd

CASES, IDENTITIES, FAILURES, REPORT = "cases.parquet", "identities.parquet", "failures.parquet", "report.html"


@dataclass(kw_only=True)
class ProbeManifest(Manifest):
    id: str  # a rerun keeps it
    settings: dict[str, Any]  # of the search, with the verifier's calibration
    classes: list[str]  # as the searched classifier calls them; the tables hold positions in this list
    labels: list[str]  # the same, as the input spells them
    classifier: str  # the one that the predictions are of
    figures: dict[str, Any] = field(default_factory=dict)  # empty until every file is written


class ProbeFolder(ResumableFolder[ProbeManifest]):
    kind = "a probe"
    manifest_file = "probe.json"
    manifest_type = ProbeManifest

    def has_work(self, manifest: ProbeManifest) -> bool:
        return (self.location / CASES).exists()

    def read(self, name: str) -> pd.DataFrame:
        with (self.location / name).open() as file:
            return pq.read_table(file).to_pandas()

    def write(self, name: str, table: pd.DataFrame) -> None:
        with (self.location / name).writing() as file:
            table.to_parquet(file, index=False)

    def failures(self) -> list[Pair]:
        cases = self.read(CASES)
        return as_pairs(cases[cases["failed"]], self.manifest().labels)


def as_pairs(cases: pd.DataFrame, labels: list[str]) -> list[Pair]:
    """Cases that have a label."""
    return [
        Pair(
            case.source_text,
            case.text,
            labels[case.label],
            id=case.id,
            variant=variant,
            source_label=labels[case.source_label],
            method="probe",
            kind=case.kind,
            p_verified=case.p_verified,
        )
        for case, variant in zip(cases.itertuples(), cases.groupby("id").cumcount().tolist(), strict=True)
    ]
