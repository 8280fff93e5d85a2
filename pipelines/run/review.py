"""People's decisions on a run's twins. They are stored in the run, and every later command honours them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field

import pyarrow as pa

from genes_core.errors import GenesError
from genes_core.intervals import Estimate, share
from genes_core.settings.parsing import parse_stored
from pipelines.run.candidates import SCHEMA
from pipelines.run.folder import RunFolder
from pipelines.run.manifest import RunManifest
from pipelines.tables import Columns, open_table

FILE = "review.json"
PERSON = "person"  # the method of a corrected twin

_SCORES = [column.name for column in SCHEMA if pa.types.is_floating(column.type)]


@dataclass(frozen=True)
class Decision:
    approved: bool
    text: str | None = None  # corrections
    label: str | None = None

    @property
    def corrections(self) -> dict[str, str]:
        return {name: value for name in ("text", "label") if (value := getattr(self, name))}


@dataclass
class Review:
    only_approved: bool = False  # leaves out the twins that nobody has marked
    decisions: dict[str, Decision] = field(default_factory=dict)  # by the twin's `check`
    sample: set[str] = field(default_factory=set)  # the checks of a random sample of the kept twins
    sample_size: int = 0  # as drawn: a reviewer may have deleted rows

    @classmethod
    def of(cls, run: RunFolder, manifest: RunManifest) -> Review:
        file = run.location / FILE
        if file.exists():
            return parse_stored(cls, file.read_json(), file)
        return _from_export(run, manifest) if manifest.export and manifest.export.reviewed else cls()

    def __bool__(self) -> bool:
        return self.only_approved or bool(self.decisions)

    def save(self, run: RunFolder) -> None:
        (run.location / FILE).write_json(asdict(self) | {"sample": sorted(self.sample)})

    def __or__(self, later: Review) -> Review:
        return Review(
            self.only_approved or later.only_approved,
            self.decisions | later.decisions,
            self.sample | later.sample,
            max(self.sample_size, later.sample_size),
        )

    def among(self, candidates: Iterable[pa.Table]) -> Review:
        """For a run that has changed: the decisions on twins that it still has, and no sample."""
        checks = {check for table in with_checks(candidates) for check in table["check"].to_pylist()}
        return Review(self.only_approved, {key: one for key, one in self.decisions.items() if key in checks})

    @property
    def verdicts(self) -> list[bool]:
        """For each marked twin of the sample, whether it was right as it was written."""
        return [
            self.decisions[key] == Decision(approved=True) for key in self.sample if key in self.decisions
        ]

    def estimate(self) -> Estimate | None:
        """The share of kept twins that are right. The interval allows the unmarked ones to be all either."""
        verdicts = self.verdicts
        if not verdicts:
            return None
        unmarked = self.sample_size - len(verdicts)
        worst, best = share(verdicts + [False] * unmarked), share(verdicts + [True] * unmarked)
        return Estimate(share(verdicts).value, worst.low, best.high)

    def apply(self, candidates: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """A run's candidates with their corrections, and with the status `rejected` where that was said."""
        if not self:
            yield from candidates
            return
        for table in with_checks(candidates):
            rows = []
            for row in table.to_pylist():
                decision = self.decisions.get(row["check"])
                if decision and not decision.approved:
                    row["status"] = "rejected"
                elif decision and decision.corrections:  # the scores were of something else
                    row |= decision.corrections | dict.fromkeys(_SCORES) | {"method": PERSON}
                    row |= {"relabelled": None} if decision.label else {}
                if not self.only_approved or (decision and decision.approved):
                    rows.append(row)
            yield pa.Table.from_pylist(rows, SCHEMA)


def with_checks(candidates: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Gives each of a run's kept twins a `check`: a digest of what a reviewer sees of it.

    The id has no part in it, since row numbers change with an update. Equal twins are counted apart.
    """
    seen: Counter[str] = Counter()

    def check(*shown: str) -> str:
        digest = hashlib.blake2b(ascii(shown).encode(), digest_size=8).hexdigest()
        seen[digest] += 1
        return f"{digest}-{seen[digest]}"

    for table in candidates:
        columns = table.select(["status", "source_text", "text", "label"]).to_pydict().values()
        checks = [check(*shown) if status == "kept" else "" for status, *shown in zip(*columns, strict=True)]
        yield table.append_column("check", pa.array(checks, pa.string()))


def _from_export(run: RunFolder, manifest: RunManifest) -> Review:
    """Format 1 stored no decisions, but the twins in a reviewed export are the approved ones."""
    assert manifest.export
    file = run.location / manifest.export.file
    if not file.exists():
        raise GenesError(
            f"{run} was reviewed, but {manifest.export.file} is gone, and with it the decisions. "
            "Run genes export with --drop-review, and with --approved if you have the workbook."
        )
    ids = manifest.request["columns"]["id"] or "id"
    exported = {row.id for row in open_table([str(file)], Columns(text=ids, label=None, id=ids)).rows()}
    decisions = {
        row["check"]: Decision(approved=True)
        for table in with_checks(run.read_candidates())
        for row in table.select(["id", "variant", "check"]).to_pylist()
        if f"{row['id']}-cf{row['variant']}-{manifest.id}" in exported
    }
    return Review(only_approved=True, decisions=decisions)
