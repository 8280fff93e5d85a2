"""From paths, folders and globs to files, and from their bytes to text."""

import codecs
import glob
import gzip
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

from pyarrow import fs

from genes_core.errors import GenesError
from pipelines.store.location import Location
from pipelines.tables.columns import TRAIN, usual_split
from pipelines.tables.parts import MAX_CHARACTERS

_SUFFIXES = {"csv": ".csv .tsv .tab", "json": ".json", "jsonl": ".jsonl .ndjson", "auto": ".txt"}
_SUFFIXES |= {"xlsx": ".xlsx .xlsm", "parquet": ".parquet .pq", "arrow": ".arrow"}
FORMAT_OF_SUFFIX = {suffix: format for format, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
UNREAD_SUFFIXES = {".xls", ".ods", ".numbers", ".zip", ".tar", ".bz2", ".xz", ".zst", ".pdf", ".docx"}
MANIFESTS = {"run.json", "tune.json", "audit.json", "harden.json", "probe.json"}
MODEL_FILES = {"model.safetensors", "tokenizer_config.json"}
HUB = "hf://datasets/"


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
    encoding: str | None = None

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
            yield gzip.GzipFile(fileobj=stream) if self.shown.lower().endswith(".gz") else stream

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Unless an encoding is given, a byte that is not UTF-8 is Windows-1252, as Excel writes it."""
        with self.open() as stream:
            buffered = io.BufferedReader(stream, buffer_size=1 << 20)  # each read of S3 is a request
            usual = "utf-16" if buffered.peek(2)[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8-sig"
            codec = re.sub(r"(?i)^utf[-_]?8$", "utf-8-sig", self.encoding or usual)
            yield io.TextIOWrapper(buffered, codec, "strict" if self.encoding else "windows", newline="")

    def lines(self) -> Iterator[str]:
        with self.open_text() as text:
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
            hint = f" For a dataset on the Hugging Face hub, write {HUB}{path}."
            raise GenesError(
                f"There is no table at {path}." + hint * bool(re.fullmatch(r"[\w-]+/[\w-]+", path))
            )
        files |= {file.location.uri: file for file in found}
    if not files:
        raise GenesError("Name at least one input file.")
    return _with_splits(list(files.values()))


def _with_splits(files: list[File]) -> list[File]:
    """`train.csv` beside `test.csv`, or `train/` beside `test/`, gives a split column."""
    paths = [re.split(r"[/\\]", file.shown) for file in files]
    shared = next((i for i, names in enumerate(zip(*paths, strict=False)) if len(set(names)) > 1), 0)
    words = [[w for name in path[shared:] for w in re.findall(r"[A-Za-z]+", name)[::-1]] for path in paths]
    splits = [next(filter(None, map(usual_split, found)), "") for found in words]
    if TRAIN in splits and set(splits) - {TRAIN, ""}:
        for file, split in zip(files, splits, strict=True):
            file.columns.setdefault("split", split)
    return files


def _expand(path: str) -> list[File]:
    if path.startswith(HUB):
        return _from_hub(path)
    location = Location.of(path)
    found = location.filesystem.get_file_info(location.path)
    if found.is_file:
        if not found.size:
            raise GenesError(f"{path} is empty.")
        return [File(location, path)]
    if found.type == fs.FileType.Directory:
        files = _files_under(path.rstrip("/") + "/", recursive=True)
        if saved := _saved_dataset(files):
            return saved
        return [file for file in files if file.suffix in FORMAT_OF_SUFFIX or file.suffix in UNREAD_SUFFIXES]
    if not glob.has_magic(path):
        return []
    folder = re.split(r"[^/]*[*?\[]", path, maxsplit=1)[0]
    names = path.removeprefix(folder).split("/")
    files = _files_under(folder, len(names) > 1 or "**" in names, named=not glob.has_magic(names[-1]))
    return [file for file in files if _matches(file.shown.removeprefix(folder).split("/"), names)]


def _from_hub(path: str) -> list[File]:
    """`hf://datasets/OWNER/NAME#CONFIG`, as the `datasets` package keeps it in its cache."""
    import datasets

    import genes_core.hub  # noqa: F401  # it limits the hub client's time-out

    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    name, _, config = path.removeprefix(HUB).partition("#")
    try:
        splits = datasets.load_dataset(name, config or None)
    except (datasets.exceptions.DatasetsError, RuntimeError) as error:
        raise ValueError(error) from error
    return [
        File(Location.of(file["filename"]), f"{path}/{split}.arrow", {"split": str(split)})
        for split, dataset in splits.items()
        for file in dataset.cache_files
    ]


def _saved_dataset(files: list[File]) -> list[File]:
    """What `save_to_disk` wrote, without its JSON files and the caches of later `map` calls."""
    names = {file.name for file in files}
    data = [file for file in files if fnmatchcase(file.name, "data-*.arrow") and "state.json" in names]
    for file in data if "dataset_dict.json" in names else ():
        file.columns["split"] = PurePosixPath(file.shown).parent.name
    return data


def _matches(path: list[str], pattern: list[str]) -> bool:
    if pattern[:1] == ["**"]:
        return any(_matches(path[start:], pattern[1:]) for start in range(len(path) + 1))
    if not (path and pattern):
        return path == pattern
    return fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])


def _files_under(folder: str, recursive: bool, named: bool = False) -> list[File]:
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
