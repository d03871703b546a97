"""Several tables as one, with the columns that hold the same thing under one name."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.workspace import Workspace
from hashweave.entities import aligning
from hashweave.entities.inputs import TypedTable, Typing, compared_sample, typed_table
from hashweave.entities.listing import TABLE, Listing, Part, StackedTable
from hashweave.entities.missing import Missing
from hashweave.entities.parts import PartedTable
from hashweave.entities.record_set import warn_of_remarks
from hashweave.errors import InputError, option, unknown_name
from hashweave.features.settings import Settings
from hashweave.tables.alignment import align, aligned_frame
from hashweave.tables.cells.text import id_texts
from hashweave.tables.names import Alignment, find_column
from hashweave.tables.readers import Batch, Table
from hashweave.tables.readers.arrow import is_frame
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings
from hashweave.views import Array


def are_tables(given: Any) -> bool:
    """Whether it is a list of tables, and not one of records."""
    first = given[0] if isinstance(given, list | tuple) and given else None
    is_table = is_frame(first) and getattr(first, "ndim", 2) == 2
    return is_table or isinstance(first, str | os.PathLike | list)


def table_names(given: Sequence[Any]) -> list[str] | list[int]:
    """A file's stem, or more of its path where that is needed. Any other table has its number."""
    paths = [Path(one) if isinstance(one, str | os.PathLike) else None for one in given]
    if not any(paths):
        return list(range(1, len(given) + 1))
    for name_of in (lambda path: path.stem, lambda path: path.name, Path.as_posix):
        names = [name_of(path) if path else str(number) for number, path in enumerate(paths, 1)]
        if len(set(names)) == len(names):
            return names
    raise InputError(f"The table {max(names, key=names.count)} is given twice. Give each once.")


class CommonColumns:
    """Pairs each table's columns with those of the tables before it.

    Where one table has a whole and another its parts, the whole is compared. The parts are joined
    to fill it, and are listed beside it.
    """

    def __init__(self, id_column: str) -> None:
        self.filling: list[Alignment] = []
        """For each table, by common column, those of its own that fill it."""
        self.parts: list[str] = []
        self.day_numbers: list[dict[str, Any]] = []
        self._reserved, self._samples = [TABLE, id_column], list[pl.DataFrame]()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for own in self.filling for name in own))

    def sample(self) -> pl.DataFrame:
        """Some rows of each table, in the columns that are compared."""
        frames = [aligned_frame(own, self.alignment(n)) for n, own in enumerate(self._samples)]
        types = _common_types(frames)
        return pl.concat([_cast(frame, types) for frame in frames], how="diagonal")

    def alignment(self, number: int) -> Alignment:
        """For each column of a table, the one in which it is compared."""
        filling = self.filling[number].items()
        return {own: [name] for name, owns in filling if name not in self.parts for own in owns}

    def filled_by(self, own: str) -> list[str]:
        """The common columns that a table's column of this name fills alone."""
        return [name for one in self.filling for name, owns in one.items() if owns == [own]]

    def add(self, table: object, sample: pl.DataFrame, asked: Mapping[str, Any]) -> None:
        days, found = {}, {name: list[str]() for name in sample.columns}
        if self.filling:
            theirs = aligning.sampled(self.sample())
            days = aligning.day_numbers(aligning.sampled(sample), theirs)
            sample = aligning.respelt(sample, days)
            found = align(aligning.sampled(sample), theirs, asked)
            if not any(found.values()) and sample.height:
                raise InputError(
                    f"No column of table {table} seems to hold what one of those before it does. "
                    f"Name a pair with {option('align', {'COL': 'OTHER'})}. They have: "
                    + ", ".join(map(repr, theirs.columns))
                )
        self.filling.append(filling := {})
        self._samples.append(sample)
        self.day_numbers.append(days)
        for name, targets in found.items():
            ours = [other for other in found if targets and found[other] == targets] or [name]
            if len(ours) > 1:
                is_known = name in self.parts and name not in filling
                self.parts.append(part := name if is_known else self._free(name, table))
                filling[part] = [name]
            if name != ours[0]:
                continue
            whole = targets[0] if len(targets) == 1 else self._free(" ".join(ours), table)
            filling[whole] = [*filling.get(whole, ()), *ours]
            if len(targets) > 1:
                self.parts += targets
                for earlier in self.filling[:-1]:
                    if joined := [own for one in targets for own in earlier.get(one, ())]:
                        earlier[whole] = joined

    def _free(self, name: str, table: object) -> str:
        while name in (*self._reserved, *self.names):
            name = f"{'record' if name in self._reserved else table}.{name}"
        return name


def stacked(
    work: Workspace,
    tables: Mapping[Any, PartedTable],
    settings: Settings,
    asked: Mapping[str, Any],
    decimal: str | None,
    missing: Missing,
) -> TypedTable:
    """The tables, by their names, one below the other. Each is typed in its own way."""
    id_column = next(filter(None, (one.listing.id_column for one in tables.values())), "id")
    common, origin = _paired(tables, id_column, settings, asked), Table("the tables")
    ignored = [name for own in settings.ignore for name in common.filled_by(own) or [own]]
    settings = replace(settings, ignore=[*ignored, *common.parts])
    settings.check_columns(common.names)
    pooled = PartedTable.of(Listing.of(common.sample(), None, origin))
    schema = typed_table(pooled, settings, decimal, missing).typing.schema
    parts, samples = list[Part](), list[Records]()
    for number, table in enumerate(tables.values()):
        pairing = common.alignment(number), common.day_numbers[number]
        typing = Typing(schema, table.listing.id_column, decimal, {}, *pairing, missing=missing)
        own = TypedTable.of(table, typing, settings)
        done = work.each(_typed_part, (own.typing,), list(zip(table.parts)))
        warn_of_remarks(own.remarks, [remarks for _, remarks in done])
        parts += [part for part, _ in done]
        samples.append(own.sample)
    listing, records = _listed(work, tables, common, id_column), Records.joined(samples)
    (sample,) = Listing.of(listing.blank.clear(records.size), None, origin, records).parts
    whole = PartedTable(listing, parts, sample, "", [])
    return TypedTable.of(whole, Typing(schema, id_column, decimal), settings)


def _paired(
    tables: Mapping[Any, PartedTable], id_column: str, settings: Settings, asked: Mapping[str, Any]
) -> CommonColumns:
    if not isinstance(asked, Mapping):
        raise InputError(f"align must be a dict by column name, not {asked!r}.")
    samples, common = [compared_sample(one) for one in tables.values()], CommonColumns(id_column)
    later = [name for sample in samples[1:] for name in sample.columns]
    for name in asked:
        if not find_column(str(name), list(dict.fromkeys(later))):
            raise unknown_name("column to align", name, later)
    for table, sample in zip(tables, samples, strict=True):
        idle = (name for name in sample.columns if settings.ignores(name))
        own: dict[str, Any] = {name: None for name in idle if name not in common.names}
        own |= {key: one for key, one in asked.items() if find_column(str(key), sample.columns)}
        common.add(table, sample, own)
    return common


def _typed_part(work: Workspace, typing: Typing, part: Part) -> tuple[Part, RowWarnings]:
    records, reader = typing.read(part)
    reader.remarks.table = reader.table.derived([], tuple)
    return replace(part, typed=work.put(records)), reader.remarks


def _listed(
    work: Workspace, tables: Mapping[Any, PartedTable], common: CommonColumns, id_column: str
) -> Listing:
    """Every row with its values as they came, under the common columns."""
    listings, none = [one.listing for one in tables.values()], np.empty(0, np.int64)
    ways = [
        partial(_in_common, name, listing.id_column, id_column, filling)
        for name, listing, filling in zip(tables, listings, common.filling, strict=True)
    ]
    blanks = [way(listing.blank, none) for way, listing in zip(ways, listings, strict=True)]
    blank, parts, filled, members = pl.DataFrame(schema=_common_types(blanks)), list[Part](), [], []
    for number, (name, listing) in enumerate(zip(tables, listings, strict=True)):
        filled.append(listing.filled + sum(part.size for part in parts))
        parts += work.each(_listed_part, (ways[number], blank), list(zip(listing.parts)))
        members.append(StackedTable(name, listing.height, common.alignment(number)))
    ids = pl.concat([blank[id_column], *(part.load().frame[id_column] for part in parts)])
    is_numbered = any(listing.is_numbered for listing in listings)
    return Listing(
        blank, parts, work.share(ids), id_column, np.concatenate(filled), is_numbered, members
    )


def _listed_part(
    work: Workspace,
    way: Callable[[pl.DataFrame, Array], pl.DataFrame],
    blank: pl.DataFrame,
    part: Part,
) -> Part:
    batch = part.load()
    frame = _cast(way(batch.frame, batch.numbers + part.before), blank.schema)
    return Part(
        work.put(Batch(frame, batch.positions, batch.numbers)), part.size, blank, part.origin
    )


def _in_common(
    name: object,
    own_id: str | None,
    id_column: str,
    filling: Alignment,
    frame: pl.DataFrame,
    numbers: Array,
) -> pl.DataFrame:
    """Some rows of a table under the common columns, after its name and their ids."""
    ids = pl.Series(numbers) if own_id is None else frame[own_id]
    columns = (
        aligned_frame(frame, {own: [common] for own in owns}).to_series()
        for common, owns in filling.items()
    )
    names = pl.Series(TABLE, [name]).new_from_index(0, frame.height)
    return pl.DataFrame([names, ids.alias(id_column), *columns])


def _common_types(frames: Sequence[pl.DataFrame]) -> dict[str, Any]:
    """For each column the type that it has in all the frames, or else a number or text."""
    found: dict[str, list[pl.DataType]] = {}
    for column in (column for frame in frames for column in frame):
        found.setdefault(column.name, []).append(column.dtype)

    def common(types: list[pl.DataType]) -> Any:
        if len(set(types)) == 1:
            return types[0]
        if all(one.is_integer() and one != pl.UInt64 for one in types):
            return pl.Int64
        return pl.Float64 if all(one.is_float() for one in types) else pl.String

    return {name: common(types) for name, types in found.items()}


def _cast(frame: pl.DataFrame, types: Mapping[str, Any]) -> pl.DataFrame:
    def cast(column: pl.Series, dtype: Any) -> pl.Series:
        return id_texts(column) if dtype == pl.String else column.cast(dtype)

    return pl.DataFrame([cast(own.alias(""), types[own.name]).alias(own.name) for own in frame])
