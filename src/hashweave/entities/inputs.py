"""How the rows of a table become typed records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from hashweave._system.reports import warn
from hashweave.entities import aligning
from hashweave.entities.listing import Part
from hashweave.entities.missing import Missing, blanked, blanked_frame
from hashweave.entities.parts import SAMPLED_ROWS, PartedTable
from hashweave.features.settings import Settings, embedding_name
from hashweave.tables.alignment import align, aligned_frame, scrambled
from hashweave.tables.cells.dates import DateStyle
from hashweave.tables.cells.text import id_texts
from hashweave.tables.column_types import infer_reader
from hashweave.tables.names import Alignment, described
from hashweave.tables.readers import Batch, Table
from hashweave.tables.record_reader import RecordReader
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings
from hashweave.tables.schema import Schema


@dataclass(frozen=True)
class Typing:
    """What a table's sample has settled, so that each part is read alike."""

    schema: Schema
    id_column: str | None
    decimal: str | None = None
    dates: Mapping[str, DateStyle] = field(default_factory=dict)
    """By column, where the order of day and month was in doubt."""
    alignment: Alignment | None = None
    """For a link's left table, the right one's columns for each of its own."""
    day_numbers: Mapping[str, DateStyle | None] = field(default_factory=dict)
    stacked: Sequence[Alignment] = ()
    """For each export that lies below the largest, the columns that its own are moved into."""
    missing: Missing = field(default_factory=dict)

    def read(self, part: Part) -> tuple[Records, RecordReader]:
        """The part's records, and the reader, which has any remarks."""
        batch = part.load()
        if part.typed:
            records, reader = replace(part.typed.get()), self._reader(part.origin, batch)
            records.extracts, records.positions = dict(records.extracts), records.ids or ()
            if self.missing:
                self._blank(records, batch.frame)
        else:
            frame = blanked_frame(batch.frame, self.missing)
            if self.alignment is not None:
                frame = aligned_frame(aligning.respelt(frame, self.day_numbers), self.alignment)
                frame = blanked_frame(frame, self.missing)
            own = replace(batch, frame=frame)
            records = (reader := self._reader(part.origin, own)).records(own)
            numbers = pl.Series(batch.numbers + part.before)
            ids = numbers if self.id_column is None else batch.frame[self.id_column].alias("")
            records.ids = id_texts(ids).to_list()
        for alignment in self.stacked:
            records.cells = records.cells | self._moved(
                records, blanked_frame(batch.frame, self.missing), alignment
            )
        return records, reader

    def _blank(self, records: Records, frame: pl.DataFrame) -> None:
        """Take the missing values out of cells that were typed with them."""
        records.cells = dict(records.cells)
        for column in (own for own in self.schema.columns if own.name in frame.columns):
            is_kept = blanked(frame[column.name], self.missing).is_not_null().to_list()
            names = column.stored, [column.name, embedding_name(column.name)]
            for held, own in zip((records.cells, records.extracts), names, strict=True):
                for name in held.keys() & own:
                    pairs = zip(held[name], is_kept, strict=True)
                    held[name] = [value if keep else None for value, keep in pairs]

    def _reader(self, origin: Table, batch: Batch) -> RecordReader:
        table = origin.derived(batch.frame.columns, lambda: [batch])
        table.notes = []
        if self.alignment is None:
            reader = RecordReader(self.schema, table, self.decimal, settled=True)
        else:
            texts = [column.name for column in self.schema.columns if column.type == "text"]
            schema = replace(self.schema, id_column=None)
            reader = RecordReader(schema, table, self.decimal, as_typed=texts)
        reader.dates.styles.update(self.dates)
        return reader

    def _moved(self, records: Records, frame: pl.DataFrame, alignment: Alignment) -> dict:
        """The cells that an export's values fill."""
        (rows,) = np.any([aligning.is_filled(frame[name]) for name in alignment], axis=0).nonzero()
        batch = Batch(aligned_frame(frame[rows], alignment), rows + 1, rows + 1)
        table = Table("the records").derived(batch.frame.columns, lambda: [batch])
        moved = RecordReader(replace(self.schema, id_column=None), table).records(batch).cells
        cells = {name: list(records.cells[name]) for name in moved}
        for name, column in cells.items():
            for row, value in zip(rows.tolist(), moved[name], strict=True):
                column[row] = column[row] if value is None else value
        return cells


@dataclass(frozen=True)
class TypedTable:
    """A table, and how it is read and compared."""

    table: PartedTable
    typing: Typing
    settings: Settings
    sample: Records
    remarks: RowWarnings
    """Those on the whole table, to which each part's are added."""

    @property
    def digest(self) -> str:
        """Of all that is compared."""
        return f"{self.table.digest}{sorted(self.typing.missing.items())}"

    @classmethod
    def of(cls, table: PartedTable, typing: Typing, settings: Settings) -> "TypedTable":
        """Read the sample, which settles what `typing` has left open."""
        sample, reader = typing.read(table.sample)
        schema = typing.schema if typing.alignment is not None else reader.schema
        typing = replace(typing, schema=schema, dates=reader.dates.styles)
        origin = table.sample.origin.derived([], tuple)
        origin.notes = [*table.notes, *reader.table.notes]
        return cls(table, typing, settings, sample, RowWarnings(origin))


def typed_table(
    table: PartedTable, settings: Settings, decimal: str | None, missing: Missing | None = None
) -> TypedTable:
    """Infer the columns' types."""
    origin, id_column = table.sample.origin, table.listing.id_column
    if not table.size:
        raise origin.error("there are no rows to compare.")
    sample = scrambled(blanked_frame(table.sample.load().frame, missing or {}), SAMPLED_ROWS)
    schema = infer_reader(origin, sample, id_column, settings, (), decimal).schema
    return TypedTable.of(table, Typing(schema, id_column, decimal, missing=missing or {}), settings)


def typed_left(
    table: PartedTable, right: TypedTable, asked: Mapping[str, object] | None, decimal: str | None
) -> TypedTable:
    """A link's left table in the right one's columns."""
    ours, theirs = (aligning.sampled(compared_sample(one)) for one in (table, right.table))
    days = aligning.day_numbers(ours, theirs)
    alignment = align(aligning.respelt(ours, days), theirs, asked)
    typing = Typing(right.typing.schema, table.listing.id_column, decimal, {}, alignment, days)
    return TypedTable.of(table, replace(typing, missing=right.typing.missing), right.settings)


def unstacked(typed: TypedTable) -> TypedTable:
    """The table with each stacked export's values moved into the largest export's columns."""
    frame, settings, known = (
        compared_sample(typed.table),
        typed.settings,
        typed.typing.schema.by_name,
    )
    names = sorted(name for name in frame.columns if name in known and not settings.ignores(name))
    if typed.table.listing.tables or not (stacked := aligning.stacked_exports(frame, names)):
        return typed
    for alignment in stacked:
        warn(f"Columns that no row has both of are taken for one: {described(alignment)}.")
    moved = [name for alignment in stacked for name, targets in alignment.items() if targets]
    typing = replace(typed.typing, stacked=stacked)
    settings = replace(settings, ignore=[*settings.ignore, *moved])
    return replace(
        typed, typing=typing, settings=settings, sample=typing.read(typed.table.sample)[0]
    )


def compared_sample(table: PartedTable) -> pl.DataFrame:
    """The sampled rows without their ids."""
    frame, id_column = table.sample.load().frame, table.listing.id_column
    return pl.DataFrame([own for own in frame if own.name != id_column or frame.width == 1])
