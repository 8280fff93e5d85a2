"""A folder that one job at a time fills, and that only the same job may go on with."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from genes_core.errors import GenesError
from genes_core.settings.parsing import parse_stored
from pipelines.store.location import Location
from pipelines.store.lock import hold
from pipelines.store.manifest import Manifest, as_json, differences

DISCRIMINATOR = "discriminator"  # trained before there is a manifest


@dataclass(frozen=True)
class ResumableFolder[M: Manifest]:
    location: Location

    kind: ClassVar[str]  # as errors call it: "a run"
    manifest_file: ClassVar[str]
    manifest_type: ClassVar[type[Manifest]] = Manifest
    format_version: ClassVar[int] = 1
    for_other_input: ClassVar[str] = "Restore that input, or start anew."

    @classmethod
    def at(cls, path: str | Path | Location) -> Self:
        return cls(Location.of(path))

    def __str__(self) -> str:
        return str(self.location)

    def check_usable(self) -> None:
        """Refuses a folder that has files but no manifest: a job would write over them."""
        if self.location.is_local and Path(self.location.path).is_file():
            raise GenesError(f"{self} is a file. --out names a folder.")
        names = {entry.base_name for entry in self.location.entries() if entry.base_name[0] != "."}
        if self.manifest_file not in names and names - {DISCRIMINATOR}:
            raise GenesError(f"{self} has files in it and is not {self.kind}. Choose a new or empty folder.")

    @contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        """Keeps other jobs out, and clears away what a killed one left.

        What it yields raises if the hold has been lost: call it before a write.
        """
        self.check_usable()
        with hold(self.location) as check_hold:
            self.location.remove_partial_files()
            yield check_hold

    def has_manifest(self) -> bool:
        return (self.location / self.manifest_file).exists()

    def manifest(self) -> M:
        if not self.has_manifest():
            raise GenesError(f"{self} is not {self.kind} folder: it has no {self.manifest_file}.")
        file = self.location / self.manifest_file
        values = file.read_json()
        version = values.get("format_version") if isinstance(values, dict) else None
        if version not in range(1, self.format_version + 1):
            raise GenesError(f"{self} is {self.kind} of format {version}, which this version cannot read.")
        return cast(M, parse_stored(self.manifest_type, values, file))

    def save(self, manifest: M) -> None:
        values = {"format_version": self.format_version} | asdict(manifest)
        (self.location / self.manifest_file).write_json(values)

    def earlier(self) -> M | None:
        """The manifest of the job whose work is here, if there is any."""
        manifest = self.manifest() if self.has_manifest() else None
        return manifest if manifest and self.has_work(manifest) else None

    def has_work(self, manifest: M) -> bool:
        """False while there is nothing that other settings could spoil."""
        return True

    def check_same_request(self, before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
        if found := list(differences(before, as_json(now))):
            more = f", and {len(found) - 3} more" if len(found) > 3 else ""
            raise GenesError(
                f"{self} was made with other settings: {'; '.join(found[:3])}{more}. "
                "Use the same ones, or another --out."
            )

    def check_same_input(self, earlier: M, fingerprint: str, rows: int) -> None:
        if earlier.input.fingerprint != fingerprint:
            how = "the number of rows is the same, but their content is not"
            if earlier.input.rows != rows:
                how = f"it had {earlier.input.rows:,} rows, and this has {rows:,}"
            raise GenesError(f"{self} was made from other input: {how}. {self.for_other_input}")

    def check_same_models(self, earlier: M, revisions: Mapping[str, str]) -> None:
        for name, before in earlier.models.items():
            # The name of a discriminator trained into the folder changes when the folder is moved.
            if before not in revisions.values() and (name in revisions or DISCRIMINATOR in name.split("/")):
                raise GenesError(
                    f"{self} was made with another revision of the model {name} ({before}). "
                    "Restore that one, or use another --out."
                )
