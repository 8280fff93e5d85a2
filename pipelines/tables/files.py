"""From paths, folders and globs to files, and from their bytes to text."""

import codecs
import glob
import gzip
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

from pyarrow import fs

from genes_core.errors import GenesError
from pipelines.store.location import Location
from pipelines.tables.columns import TRAIN, usual_split
from pipelines.tables.parts import MAX_CHARACTERS

FORMAT_OF_SUFFIX = {
    ".csv": "csv",
    ".tsv": "csv",
    ".tab": "csv",
    ".txt": "auto",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
}
UNREAD_SUFFIXES = {".xls", ".ods", ".numbers", ".zip", ".tar", ".bz2", ".xz", ".zst", ".pdf", ".docx"}
MANIFESTS = {"run.json", "tune.json", "audit.json", "harden.json", "probe.json"}
MODEL_FILES = {"model.safetensors", "tokenizer_config.json"}

CHUNK_BYTES = 1 << 20


def _as_windows_1252(error: Any) -> tuple[str, int]:
    if re.match(rb"[\xc0-\xff]{4}", error.object[error.start : error.start + 4]):
        raise error  # four accented letters in a row are a word of another alphabet
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("windows", _as_windows_1252)


@dataclass(frozen=True)
class File:
    location: Location
    shown: str  # as the user wrote it: `location` has links resolved, and may have lost the suffix
    columns: dict[str, str] = field(default_factory=dict)  # what its path says of all its rows

    @property
    def name(self) -> str:
        """The file's name, without `.gz`."""
        return re.sub(r"(?i)\.gz$", "", PurePosixPath(self.shown).name)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self.location.open() as stream:
            if self.shown.lower().endswith(".gz"):
                with gzip.GzipFile(fileobj=stream) as unpacked:
                    yield unpacked
            else:
                yield stream

    @contextmanager
    def open_text(self, encoding: str | None) -> Iterator[IO[str]]:
        """Unless an encoding is given, a byte that is not UTF-8 is Windows-1252, as Excel writes it."""
        with self.open() as stream:
            buffered = io.BufferedReader(stream, buffer_size=CHUNK_BYTES)  # each read of S3 is a request
            usual = "utf-16" if buffered.peek(2)[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8-sig"
            codec = re.sub(r"(?i)^utf[-_]?8$", "utf-8-sig", encoding or usual)
            yield io.TextIOWrapper(buffered, codec, "strict" if encoding else "windows", newline="")

    def lines(self, encoding: str | None) -> Iterator[str]:
        with self.open_text(encoding) as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_CHARACTERS + 1), ""), start=1):
                if len(line) > MAX_CHARACTERS:
                    raise GenesError(f"Line {number} is over the limit of {MAX_CHARACTERS:,} characters.")
                yield line


def find_files(paths: Sequence[str]) -> list[File]:
    """The files that the paths stand for, each once: in the order given, and by name inside a folder."""
    files: dict[str, File] = {}
    for path in map(str, paths):
        try:
            found = _expand(path)
        except (OSError, ValueError) as error:
            raise GenesError(f"Cannot read {path}: {' '.join(str(error).split())}") from error
        if not found:
            raise GenesError(f"There is no table at {path}.")
        files |= {file.location.uri: file for file in found}
    if not files:
        raise GenesError("Name at least one input file.")
    return _with_splits(list(files.values()))


def _with_splits(files: list[File]) -> list[File]:
    """`train.csv` beside `test.csv`, or `train/` beside `test/`, gives a split column."""
    paths = [re.split(r"[/\\]", file.shown) for file in files]
    shared = next((i for i, names in enumerate(zip(*paths, strict=False)) if len(set(names)) > 1), 0)
    splits = [next(filter(None, map(_split_of_name, path[shared:])), "") for path in paths]
    if TRAIN not in splits or not set(splits) - {TRAIN, ""}:
        return files
    return [
        replace(file, columns={"split": split} | file.columns)
        for file, split in zip(files, splits, strict=True)
    ]


def _split_of_name(name: str) -> str | None:
    words = [] if "=" in name else re.findall(r"[A-Za-z]+", name)
    return next(filter(None, map(usual_split, reversed(words))), None)


def _expand(path: str) -> list[File]:
    from fsspec.utils import glob_translate

    location = Location.of(path)
    found = location.filesystem.get_file_info(location.path)
    if found.is_file:
        if not found.size:
            raise GenesError(f"{path} is empty.")
        return [File(location, path)]
    if found.type == fs.FileType.Directory:
        files = _files_under(path.rstrip("/") + "/", recursive=True)
        return [file for file in files if file.suffix in FORMAT_OF_SUFFIX or file.suffix in UNREAD_SUFFIXES]
    if not glob.has_magic(path):
        return []
    folder = re.split(r"[^/]*[*?\[]", path, maxsplit=1)[0]
    pattern = path.removeprefix(folder)
    files = _files_under(
        folder,
        recursive="/" in pattern or "**" in pattern,
        named=not glob.has_magic(PurePosixPath(pattern).name),
    )
    return [file for file in files if re.match(glob_translate(pattern), file.shown.removeprefix(folder))]


def _files_under(folder: str, *, recursive: bool, named: bool = False) -> list[File]:
    """Leaves out what tools put beside the data: `.DS_Store`, `_SUCCESS`, Excel's `~$` locks, empty parts.

    The folders of runs and models are left out too, unless the files in them are `named`.
    """
    location = Location.of(folder)
    sizes = {
        entry.path.removeprefix(location.path).lstrip("/"): entry.size
        for entry in location.entries(recursive)
        if entry.is_file
    }
    outputs = () if named else tuple(_output_folders(location, sizes))
    return [
        File(location / name, folder + name, _partitions(name))
        for name, size in sizes.items()
        if size and not re.search(r"(^|/)(\.|_|~\$)", name) and not name.startswith(outputs)
    ]


def _output_folders(location: Location, names: Collection[str]) -> Iterator[str]:
    for name in names:
        folder, _, base = name.rpartition("/")
        if base in MANIFESTS and f"{folder}/report.html" not in names:
            with (location / name).open() as stream:  # a user's table may have that name
                is_output = b'"format_version"' in stream.read(1 << 16)
        else:
            is_output = base in MANIFESTS | MODEL_FILES
        if folder and is_output:
            yield f"{folder}/"


def _partitions(name: str) -> dict[str, str]:
    """Spark, pandas and Arrow write a partition column into folders' names, as `lang=en/`."""
    found = re.findall(r"([^/=]+)=([^/]*)/", name.replace("__HIVE_DEFAULT_PARTITION__", ""))
    return {unquote(column): unquote(value) for column, value in found}
