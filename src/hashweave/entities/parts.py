"""Reading a table once, into parts that wait in a workspace."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hashweave._system.workspace import Stored, Workspace
from hashweave.entities.listing import Listing, Part
from hashweave.errors import InputError, option, shown
from hashweave.tables.cells.text import id_texts
from hashweave.tables.files import InputFile, common_names, find_files, id_of_files, names_several
from hashweave.tables.ids import choose_id
from hashweave.tables.names import find_column, is_named_id
from hashweave.tables.opening import ReadOptions
from hashweave.tables.readers import Batch, Table
from hashweave.tables.readers.arrow import collected
from hashweave.tables.records import Records
from hashweave.views import Array

SAMPLED_ROWS = 10_000


@dataclass(frozen=True)
class PartedTable:
    """A table that has been read."""

    listing: Listing
    parts: Sequence[Part]
    """Its rows that are not empty."""
    sample: Part
    """Some of those, which are the same for any order of the rows and the columns."""
    digest: str
    """Of the ids, and of the values that are not ignored."""
    notes: list[str]

    @classmethod
    def of(cls, listing: Listing) -> "PartedTable":
        """A short table, which is its own sample."""
        return cls(listing, listing.parts, listing.parts[0], "", [])

    @property
    def size(self) -> int:
        return len(self.listing.filled)


class RowKeys(NamedTuple):
    """What it takes to number, check and sample a part's rows."""

    ids: pl.Series | None
    numbers: Array
    hashes: Array


class ReadFile(NamedTuple):
    """The parts of one file."""

    parts: list[Part]
    keys: list[Stored[RowKeys]]
    n_rows: int
    """The empty ones included."""
    notes: list[str]


class Input:
    """What the user gave as a table: one that is open, or the files of a folder or a glob."""

    def __init__(self, given: Any, reading: ReadOptions) -> None:
        self._given, self._reading = (given := collected(given)), reading
        is_several = not isinstance(given, list | tuple) and names_several(given)
        self._files = find_files(given, None) if is_several else []
        self.table = reading.open(given) if not is_several else Table(str(given), Path(given))
        for file in self._files:
            own = common_names(file.open(reading).columns if file.size else [], self.table.columns)
            self.table.columns = list(dict.fromkeys([*self.table.columns, *own]))

    @property
    def folder(self) -> Path | None:
        """The one in which it lies, if it is in files."""
        path = Path(self._files[0].path) if self._files else self.table.path
        return path and path.absolute().parent

    def choose_id(self, wanted: str | None, ignore: Sequence[str] = ()) -> str | None:
        if self._files:
            return id_of_files(self._files, self._reading, wanted, ignore)
        return choose_id(self.table, wanted, ignore)

    def if_short(self, most: int, id_column: str | None) -> PartedTable | None:
        """`read` with little ado, if there are no more rows than that and none is empty."""
        table = self.table
        if self._files or (table.estimated_rows or 0) > 2 * most:
            return None
        batches = list(islice(table.batches(), 2))
        if len(batches) != 1 or not len(batches[0]) == table.n_rows <= most:
            return None
        frame, origin = batches[0].frame, _origin(table)
        part = Part(Stored(batches[0]), frame.height, frame.clear(), origin)
        listing = replace(Listing.of(frame, id_column), parts=[part])
        if id_column is not None:
            _check_ids(id_texts(listing.ids.alias("")), [part], id_column)
        if isinstance(self._given, pl.DataFrame) and self._given.columns == frame.columns:
            listing = Listing.of(self._given, id_column, origin)
        return PartedTable(listing, [part], part, "", table.notes)

    def read(self, work: Workspace, id_column: str | None, ignored: Collection[str]) -> PartedTable:
        columns, table = self.table.columns, self.table
        unhashed = {*ignored, id_column} if len(columns) > 1 else set()
        if self._files:
            shared = self._reading, columns, id_column, unhashed
            sizes = [file.size for file in self._files]
            tasks = [(file,) for file in self._files if file.size]
            files = work.each(_read_file, shared, tasks, "Reading", [n for n in sizes if n])
            origin = Table(table.name, Path(self._files[0].path))
        else:
            files, origin = [_read(work, table, columns, id_column, unhashed)], _origin(table)
        found = work.one(surveyed, files, origin, columns, id_column)
        return found if table.path else _with_empty_rows(work, found, table.n_rows, self._given)


def stored_part(
    work: Workspace,
    batch: Batch,
    origin: Table,
    id_column: str | None,
    unhashed: Collection[str | None],
    typed: Records | None = None,
) -> tuple[Part, Stored[RowKeys]]:
    """Put some rows away. `typed` are their cells, if a collection has typed them already."""
    work.expect(batch.frame.height * batch.frame.width)
    hashes = np.zeros(len(batch), np.uint64)
    for name, column in batch.columns():
        if name not in unhashed:
            is_opaque = column.dtype.is_nested() or column.dtype == pl.Binary
            hashed = (column.to_physical() if is_opaque else id_texts(column)).hash()
            hashes += hashed.to_numpy() * column.is_not_null().to_numpy()
    ids = None if id_column is None else batch.frame[id_column]
    cells = None if typed is None else work.put(typed)
    part = Part(work.put(batch), len(batch), batch.frame.clear(), origin, cells)
    return part, work.put(RowKeys(ids, batch.numbers, hashes))


def surveyed(
    work: Workspace,
    files: Sequence[ReadFile],
    origin: Table,
    columns: Sequence[str],
    id_column: str | None,
    are_numbers: bool | None = None,
) -> PartedTable:
    """Join the files into one table. Unless it is known what the ids are, they are checked."""
    blank, parts, keys, before = _blank(files, columns), list[Part](), list[RowKeys](), 0
    for file in files:
        parts += [replace(part, blank=blank, before=before) for part in file.parts]
        for own in (stored.get() for stored in file.keys):
            keys.append(RowKeys(own.ids, own.numbers + before, own.hashes.copy()))
        before += file.n_rows
    numbers = np.concatenate([np.empty(0, np.int64), *(own.numbers for own in keys)])
    hashes = np.concatenate([np.empty(0, np.uint64), *(own.hashes for own in keys)])
    ids = pl.Series(numbers)
    if id_column is not None:
        given = (own.ids.cast(blank[id_column].dtype) for own in keys if own.ids is not None)
        ids = pl.concat([blank[id_column], *given], rechunk=True)
    texts = id_texts(ids.alias(""))
    if are_numbers is None:
        _check_ids(texts, parts, id_column)
        numerals = texts.cast(pl.Int64, strict=False).to_numpy()
        counts = any(np.array_equal(numerals, numbers + shift) for shift in (0, -1))
        are_numbers = counts and not is_named_id(id_column)
    filled = np.arange(len(ids), dtype=np.int32)
    listing = Listing(blank, parts, work.share(ids), id_column, filled, are_numbers)
    sampled = np.sort(hashes.argsort()[:: len(hashes) // SAMPLED_ROWS + 1])
    digest = hashlib.sha256(hashes.tobytes() + texts.hash().to_numpy().tobytes()).hexdigest()
    notes = [note for file in files for note in file.notes]
    return PartedTable(listing, parts, _gathered(listing, sampled, origin), digest, notes)


def _read_file(
    work: Workspace,
    reading: ReadOptions,
    columns: Sequence[str],
    id_column: str | None,
    unhashed: Collection[str | None],
    file: InputFile,
) -> ReadFile:
    return _read(work, file.open(reading), columns, id_column, unhashed)


def _read(
    work: Workspace,
    table: Table,
    columns: Sequence[str],
    id_column: str | None,
    unhashed: Collection[str | None],
) -> ReadFile:
    names, origin, found = common_names(table.columns, columns), _origin(table), []
    for batch in table.batches():
        if id_column is not None and not find_column(id_column, names):
            raise table.error(
                f"there is no column {id_column!r}, which gives the other files' ids."
            )
        found.append(stored_part(work, batch.renamed(names), origin, id_column, unhashed))
        if table.columns is columns:
            work.progress("Reading", int(batch.numbers[-1]), table.estimated_rows)
    return ReadFile([one[0] for one in found], [one[1] for one in found], table.n_rows, table.notes)


def _origin(table: Table) -> Table:
    """Just what a message needs of it."""
    return Table(table.name, table.path, unit=table.unit)


def _blank(files: Sequence[ReadFile], columns: Sequence[str]) -> pl.DataFrame:
    """A frame of no rows, with types that suit every part."""
    blanks = {str(part.blank.schema): part.blank for file in files for part in file.parts}
    if not blanks:
        return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    try:
        return pl.concat(blanks.values(), how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"A column has types in different files that do not mix ({str(error).splitlines()[0]})."
            " Store it in the same way in all of them."
        ) from error


def _check_ids(texts: pl.Series, parts: Sequence[Part], id_column: str | None) -> None:
    ids = texts.fill_null("")
    for place in ((ids.str.strip_chars() == "") | ~ids.is_first_distinct()).arg_true()[:1]:
        id = ids[place]
        problem = f"the id {shown(id)} is a duplicate" if id.strip() else "the id is empty"
        for part in parts:
            if place < part.size:
                raise part.origin.error(
                    f"{problem}. Give each row its own, or number rows with "
                    f"{option('ignore', [id_column])}.",
                    part.load().positions[place],
                )
            place -= part.size


def _gathered(listing: Listing, places: Array, origin: Table) -> Part:
    """These rows, which ascend, as one part."""
    frames, positions, numbers, typed = [listing.blank], [places[:0]], [places[:0]], []
    for part, _, own in listing.by_part(places):
        batch = part.load().take(own.tolist())
        frames.append(batch.frame)
        positions.append(batch.positions)
        numbers.append(batch.numbers + part.before)
        typed += [part.typed.get().take(own.tolist())] if part.typed else []
    whole = Batch(pl.concat(frames), np.concatenate(positions), np.concatenate(numbers)).compact()
    cells = Stored(Records.joined(typed)) if typed else None
    return Part(Stored(whole), len(places), listing.blank, origin, cells)


def _with_empty_rows(work: Workspace, table: PartedTable, n_rows: int, given: Any) -> PartedTable:
    """What came from memory is listed row for row, and a frame just as it was."""
    listing = table.listing
    is_frame = isinstance(given, pl.DataFrame) and given.columns == listing.blank.columns
    if not is_frame and n_rows == table.size:
        return table
    filled = np.concatenate([listing.filled[:0], *(p.load().numbers - 1 for p in table.parts)])
    places = pl.Series(listing.filled).clear(n_rows).scatter(filled, listing.filled)
    frame = given if is_frame else listing.at(places)
    numbers = np.arange(1, n_rows + 1)
    ids = pl.Series(numbers) if listing.id_column is None else frame[listing.id_column]
    whole = Part(
        work.share(Batch(frame, numbers, numbers)), n_rows, frame.clear(), table.sample.origin
    )
    listing = replace(
        listing, blank=whole.blank, parts=[whole], stored_ids=work.share(ids), filled=filled
    )
    return replace(table, listing=listing)
