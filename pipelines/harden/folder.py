"""The folder that `genes harden` fills, and `harden.json`."""

from dataclasses import dataclass
from typing import Any

from pipelines.harden.figures import Comparison
from pipelines.harden.verdict import Verdict
from pipelines.store.folder import ResumableFolder
from pipelines.store.manifest import Manifest


@dataclass(frozen=True, kw_only=True)
class Result:
    verdict: Verdict
    classes: list[str]
    positive: str
    present: str  # the user's classifier
    false_positive_rate: float  # the most allowed on the validation rows
    verifier_share: float  # its head's, in the hardened model
    thresholds: dict[str, float]  # by model, in log-odds
    training_rows: int
    neighbours: dict[str, int]  # trained on, by kind
    verifier: dict[str, Any]  # its name and calibration
    sets: dict[str, dict[str, Comparison]]  # by set and metric
    identities: dict[str, dict[str, Comparison]]  # false positives, by set and identity
    kinds: dict[str, Comparison]  # accuracy on neighbours of the validation rows


@dataclass(kw_only=True)
class HardenManifest(Manifest):
    result: Result | None = None


class HardenFolder(ResumableFolder[HardenManifest]):
    kind, manifest_file, manifest_type = "a hardening", "harden.json", HardenManifest

    def has_work(self, manifest: HardenManifest) -> bool:
        return (self.location / "baseline" / "config.json").exists()
