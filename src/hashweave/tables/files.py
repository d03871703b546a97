"""A table that lies in several files: finding them, and reading parts of them."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from hashweave._system.files import scratch_root
from hashweave._system.reports import warn
from hashweave.errors import FileError, InputError, first_few
from hashweave.tables.ids import choose_id
from hashweave.tables.images import names_an_image
from hashweave.tables.names import find_column
from hashweave.tables.opening import ReadOptions
from hashweave.tables.readers import Batch, Table

_TABLE_NAME = re.compile(r"(?i).*\.(csv|tsv|parquet|pq|jsonl|ndjson)(\.(gz|bz2|xz))?")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class InputFile:
    path: str
    size: int
    modified: int
    partitions: tuple[tuple[str, str | None], ...] = field(default=(), compare=False)
    """The columns and values that folders such as state=OH give its rows."""

    @classmethod
    def at(cls, path: str | Path) -> "InputFile":
        try:
            status = Path(path).stat()
        except OSError as error:
            hint = " Every worker must see it under this path." if scratch_root.get() else ""
            raise FileError(f"Cannot read {path}: {error.strerror}.{hint}") from error
        return cls(os.path.abspath(path), status.st_size, status.st_mtime_ns)  # noqa: PTH100

    def open(self, reading: ReadOptions) -> Table:
        if InputFile.at(self.path) != self:
            raise self.changed()
        return _with_constants(reading.open(self.path), dict(self.partitions))

    def changed(self) -> FileError:
        return FileError(f"{self.path} changed during the build. Run the build again.")


def names_several(source: Any) -> bool:
    """Whether `source` is a list of paths, a glob, or a folder of tables, not of pictures."""
    if isinstance(source, list | tuple):
        return bool(source) and all(isinstance(item, str | os.PathLike) for item in source)
    if not isinstance(source, str | os.PathLike):
        return False
    if not os.path.isdir(source):  # noqa: PTH112
        return _is_glob(source)
    names = [path.name for path in _files_under(Path(source))]
    return sum(map(_is_table, names)) > sum(map(names_an_image, names))


def find_files(source: Any, target: Path | None) -> list[InputFile]:
    """The files in the order of their rows: as listed, and by name within a folder or glob.

    Those in the `target`, which is being written, are left out.
    """
    listed = source if isinstance(source, list | tuple) else [source]
    if not listed or not all(isinstance(item, str | os.PathLike) for item in listed):
        raise InputError(
            "A sharded collection is built from files: give a folder, a glob or a list of paths. "
            "Write a data frame to Parquet first."
        )
    files: dict[Path, InputFile] = {}
    for item in listed:
        if Path(item).resolve() == target:
            raise FileError(f"{item} is the input itself. Give the collection another name.")
        paths = [path for path in _expanded(item, target) if target not in path.resolve().parents]
        if not paths:
            raise FileError(f"{item} holds or matches no Parquet, CSV, TSV or JSON Lines file.")
        for path in paths:
            if path.exists() and not path.is_file():
                raise FileError(f"{path} is not a plain file, so it cannot be read several times.")
            file = replace(InputFile.at(path), partitions=_partitions(path, item))
            files.setdefault(path.resolve(), file)
    return list(files.values())


def _partitions(path: Path, item: str | os.PathLike[str]) -> tuple[tuple[str, str | None], ...]:
    """As Hive and Spark write them. The folder that the user named, and those above, give none."""
    folders = (path.relative_to(item) if Path(item).is_dir() else path).parts[:-1]
    named = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
    return tuple(
        (unquote(name), None if value in ("", _NO_VALUE) else unquote(value))
        for name, value in named
    )


def _with_constants(table: Table, values: dict[str, str | None]) -> Table:
    """A column that the table has already stays as it is."""
    values = {name: one for name, one in values.items() if not find_column(name, table.columns)}
    if not values:
        return table

    def pieces() -> Iterator[Batch]:
        for batch in table.batches():
            more = [pl.Series(name, [one] * len(batch), pl.String) for name, one in values.items()]
            yield replace(batch, frame=batch.frame.hstack(more))

    return table.derived([*table.columns, *values], pieces)


def _expanded(item: str | os.PathLike[str], target: Path | None) -> list[Path]:
    if Path(item).is_dir():
        return _tables_in(Path(item), target)
    if not _is_glob(item):
        return [Path(item)]
    matches = sorted(map(Path, glob.glob(os.fspath(item), recursive=True)))  # noqa: PTH207
    found = (_tables_in(path, target) if path.is_dir() else [path] for path in matches)
    return [path for paths in found for path in paths if not _is_bookkeeping(path.name)]


def _tables_in(folder: Path, target: Path | None) -> list[Path]:
    paths = sorted(path for path in _files_under(folder) if path.resolve().parent != target)
    if others := [path for path in paths if not _is_table(path.name)]:
        listed = first_few(others, 1)
        warn(f"Left out, as not named like a Parquet, CSV or JSON Lines file: {listed}.")
    return [path for path in paths if _is_table(path.name)]


def _files_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise FileError(f"Cannot list {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not _is_bookkeeping(name)]
        yield from (Path(parent, name) for name in names if not _is_bookkeeping(name))


def _is_bookkeeping(name: str) -> bool:
    """Such as Spark's _SUCCESS and .crc files. A partition's folder may start with _ too."""
    return name.startswith(".") or (
        name.startswith("_") and "=" not in name and not _is_table(name)
    )


def _is_table(name: str) -> bool:
    return bool(_TABLE_NAME.fullmatch(name))


def _is_glob(path: str | os.PathLike[str]) -> bool:
    return not os.path.exists(path) and bool(re.search(r"[*?[]", os.fspath(path)))  # noqa: PTH110


def common_names(own: Sequence[str], names: Sequence[str]) -> list[str]:
    """One file's columns under the names that earlier files gave them, if only the case differs."""
    free = [name for name in names if name not in own]
    common = []
    for name in own:
        found = None if name in names else find_column(name, free)
        common.append(found or name)
        free = [other for other in free if other != found]
    return common


def rows_between(table: Table, start: int, stop: int | None, names: Sequence[str]) -> Table:
    """A table of some rows of another, with the same lines, under the collection's `names`."""
    columns = common_names(table.columns, names)

    def pieces() -> Iterator[Batch]:
        done = 0
        for batch in table.batches():
            first, last = max(start - done, 0), len(batch) if stop is None else stop - done
            done += len(batch)
            if first < len(batch):
                yield batch.slice(first, last - first).renamed(columns)
            if stop is not None and done >= stop:
                return

    part = table.derived(columns, pieces)
    part.notes = []  # Those of the whole file are told once, and not for each part.
    return part


def id_of_files(
    files: Sequence[InputFile], reading: ReadOptions, wanted: str | None, ignore: Sequence[str]
) -> str | None:
    """The first file with rows decides."""
    for file in files:
        if not file.size or next(iter((table := file.open(reading)).batches()), None) is None:
            continue
        try:
            return choose_id(table, wanted, ignore)
        except InputError as error:
            raise table.error(str(error)) from None
    raise FileError("The files have no rows.")
