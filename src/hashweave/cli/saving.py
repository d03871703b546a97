"""Writing a result's rows to a Parquet or CSV file, a frame at a time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hashweave._system.files import check_replaceable, replacing, scratch_path
from hashweave.errors import FileError

if TYPE_CHECKING:
    import polars as pl

SUFFIXES = (".parquet", ".csv")
_OUR_COLUMNS = r"[^\n]*\b(cluster,(probability|size)\n|right_id,probability\b)"


def check_target(path: Path, inputs: Sequence[Path | None], force: bool) -> None:
    """Refuse an input, and without `force` any file but an earlier output."""
    import polars as pl

    if path.is_dir() or not path.parent.is_dir():
        problem = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise FileError(f"Cannot write {path}: {problem}.")
    for given in filter(None, inputs):
        if path.exists() and given.is_file() and path.samefile(given):
            raise FileError(f"{path} is an input. Give the output another name.")
        if path.resolve().is_relative_to(given.resolve()) or path.match(str(given)):
            raise FileError(f"{path} would be read as a part of {given}. Write it elsewhere.")
    with suppress(OSError, pl.exceptions.PolarsError):
        if path.is_file() and re.match(_OUR_COLUMNS, ",".join(_scan(path).collect_schema()) + "\n"):
            return
    check_replaceable(path, _OUR_COLUMNS.encode(), force)


def write_frames(frames: Iterable[pl.DataFrame], path: Path, *, raw: bool) -> None:
    """CSV is as it would be printed. A column takes a type that suits it in all the frames."""
    import polars as pl

    from hashweave.tables.csv_output import csv_texts

    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            with scratch.open("w", encoding="utf-8", newline="") as file:
                file.writelines(csv_texts(frames, raw))
            return
        with scratch_path(path) as folder:
            folder.mkdir(0o700)
            pieces = []
            for number, frame in enumerate(frames):
                frame.write_parquet(folder / str(number), compression="lz4")
                pieces.append(_scan(folder / str(number)))
            pl.concat(pieces, how="vertical_relaxed", parallel=False).sink_parquet(scratch)


def _scan(path: Path) -> pl.LazyFrame:
    import polars as pl

    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
