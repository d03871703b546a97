"""The passes over all files before any is encoded: count, check the ids, and draw one sample."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from hashweave._system.files import replacing
from hashweave._system.reports import Progress
from hashweave._system.runner import Runner, in_order
from hashweave.errors import FileError, InputError, option, shown
from hashweave.tables.files import InputFile, rows_between
from hashweave.tables.opening import ReadOptions
from hashweave.tables.readers import Batch, Table
from hashweave.tables.record_reader import RecordReader
from hashweave.tables.sample import SAMPLE_BYTES, Sample, draw_sample, pooled
from hashweave.tables.schema import Schema
from hashweave.views import Array

_HASHES_AT_ONCE = 20_000_000
_SUSPECTS = 1000


@dataclass(frozen=True)
class FileCounts:
    """What the first pass learned of one input file."""

    file: InputFile
    columns: list[str]
    rows: int
    numbered: int
    """How many rows it has if the empty ones count."""
    size: int
    """The bytes that its rows take in memory."""
    notes: list[str]


def count_files(
    files: Sequence[InputFile],
    reading: ReadOptions,
    id_column: str | None,
    work: Path,
    runner: Runner,
    progress: Progress,
) -> list[FileCounts]:
    """Read every file once, and refuse an id that two rows have, in one file or in two."""
    hashes = [work / f"ids-{number}.npy" for number in range(len(files))]
    tasks = [(file, reading, id_column, path) for file, path in zip(files, hashes, strict=True)]
    found: dict[int, FileCounts] = {}
    done = 0
    progress("Reading", 0, None)
    for place, counted in runner.run(_count, tasks):
        found[place], done = counted, done + counted.rows
        progress("Reading", done, None)
    if id_column is not None:
        progress("Checking ids", 0, None)
        held = [place for place in sorted(found) if found[place].rows]
        for places, suspects in _repeated_hashes([hashes[p] for p in held], done, runner):
            _refuse_repeats([files[held[p]] for p in places], reading, id_column, suspects, runner)
        for place in held:
            hashes[place].unlink()
    return in_order(iter(found.items()))


def _count(
    file: InputFile, reading: ReadOptions, id_column: str | None, hashes_path: Path
) -> FileCounts:
    if not file.size:
        return FileCounts(file, [], 0, 0, 0, [])
    table, rows, size, hashes = file.open(reading), 0, 0, []
    for batch in table.batches():
        rows, size = rows + len(batch), size + int(batch.frame.estimated_size())
        if id_column is not None:
            hashes.append(_hashed(_ids(table, batch, id_column)))
    if hashes:
        with replacing(hashes_path) as scratch, scratch.open("wb") as stream:
            np.save(stream, np.sort(np.concatenate(hashes)))
    return FileCounts(file, table.columns, rows, table.n_rows, size, table.notes)


def _ids(table: Table, batch: Batch, id_column: str) -> list[str]:
    ids = RecordReader(Schema(id_column, ()), table).ids(batch)
    if ids is None:
        raise table.error(
            f"there is no column {id_column!r}, which gives the other files' ids. "
            "Add it, or leave this file out by naming the others with a glob."
        )
    return ids


def _hashed(ids: Sequence[str]) -> Array:
    """Not Polars' own hash, which may differ between workers that have different releases."""
    digests = [hashlib.blake2b(id.encode(), digest_size=8).digest() for id in ids]
    return np.frombuffer(b"".join(digests), "<u8")


def _repeated_hashes(
    paths: Sequence[Path], n_rows: int, runner: Runner
) -> Iterator[tuple[list[int], Array]]:
    """Hashes that occur twice, and the files that have them. No task holds more than a range."""
    n_ranges = n_rows // _HASHES_AT_ONCE + 1
    edges = [(number << 64) // n_ranges for number in range(n_ranges + 1)]
    tasks = [(paths, edges[number], edges[number + 1] - 1) for number in range(n_ranges)]
    return (found for found in in_order(runner.run(_repeats_in_range, tasks)) if found[0])


def _repeats_in_range(paths: Sequence[Path], low: int, high: int) -> tuple[list[int], Array]:
    parts = []
    for path in paths:
        own = np.load(path, mmap_mode="r")
        span = slice(own.searchsorted(np.uint64(low)), own.searchsorted(np.uint64(high), "right"))
        parts.append(np.array(own[span]))
    hashes = np.concatenate(parts)
    hashes.sort()
    suspects = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])[:_SUSPECTS]
    return [place for place, part in enumerate(parts) if np.isin(part, suspects).any()], suspects


def _refuse_repeats(
    files: Sequence[InputFile],
    reading: ReadOptions,
    id_column: str,
    suspects: Array,
    runner: Runner,
) -> None:
    """Among a billion ids two may share a hash by chance, so the ids themselves decide."""
    tasks = [(file, reading, id_column, suspects) for file in files]
    seen: dict[str, str] = {}
    for found in in_order(runner.run(_locate, tasks)):
        for id, place in found:
            if id in seen:
                raise FileError(
                    f"{place}: the id {shown(id)} is a duplicate of that in {seen[id]}. "
                    "Make the ids unique across all files, or name another column with "
                    f"{option('id')}."
                )
            seen[id] = place


def _locate(
    file: InputFile, reading: ReadOptions, id_column: str, suspects: Array
) -> list[tuple[str, str]]:
    table, found = file.open(reading), []
    for batch in table.batches():
        ids = _ids(table, batch, id_column)
        for place in np.flatnonzero(np.isin(_hashed(ids), suspects)):
            found.append((ids[place], table.locate(batch.positions[place])))
        if len({id for id, _ in found}) < len(found):
            break
    return found


def sample_of_files(
    files: Sequence[FileCounts],
    reading: ReadOptions,
    names: Sequence[str],
    size: int,
    seed: int,
    runner: Runner,
) -> Sample:
    """The rows that `draw_sample` would draw from the files joined into one.

    Each file takes its own stretch of the one stream of random keys, and sends only the rows whose
    keys are small enough to stand a chance.
    """
    starts = np.cumsum([0, *(file.rows for file in files)]).tolist()
    n_rows = starts[-1]
    fitting = min(size, n_rows * SAMPLE_BYTES / max(sum(file.size for file in files), 1))
    bar = (1.1 * fitting + 100) / n_rows
    tasks = [
        (file.file, reading, names, size, seed, start, bar)
        for file, start in zip(files, starts, strict=False)
    ]
    parts = in_order(runner.run(_likely_rows, tasks))
    try:
        sample = pooled(parts, size)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"A column has types in different files that do not mix ({str(error).splitlines()[0]})."
            " Store it in the same way in all of them."
        ) from error
    frame = pl.DataFrame([sample.batch.frame[name] for name in names])
    # Lines repeat from file to file, and the sample needs a different position for each row.
    return replace(sample, batch=Batch(frame, np.arange(1, len(frame) + 1)))


def _likely_rows(
    file: InputFile,
    reading: ReadOptions,
    names: Sequence[str],
    size: int,
    seed: int,
    start: int,
    bar: float,
) -> Sample:
    batches = rows_between(file.open(reading), 0, None, names).batches()
    return draw_sample(batches, size, seed, start=start, bar=bar)
