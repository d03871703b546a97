"""From a table to typed rows, and from those to a `RecordSet`."""

import marshal
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.reports import Progress
from hashweave.entities.listing import Listing, Side, of_table
from hashweave.entities.record_set import RecordSet
from hashweave.errors import InputError
from hashweave.features.choosing import settle_sources, tell_unused
from hashweave.features.kinds.date import by_name
from hashweave.features.settings import Settings
from hashweave.features.sources import Source
from hashweave.features.values import extract, source_values, warning_in, with_none_for_empty
from hashweave.tables.alignment import scrambled
from hashweave.tables.column_types import check_table, infer_reader
from hashweave.tables.readers import Table
from hashweave.tables.record_reader import RecordReader
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings, reported_batches
from hashweave.tables.schema import Column, Schema
from hashweave.views import Array

SAMPLED_ROWS = 10_000


@dataclass(frozen=True)
class TypedTable:
    """A table's rows that are not empty, as a collection would store them."""

    listing: Listing
    schema: Schema
    records: Records
    settings: Settings
    remarks: RowWarnings


def typed_table(
    table: Table,
    given: Any,
    id_column: str | None,
    settings: Settings,
    decimal: str | None,
    progress: Progress,
) -> TypedTable:
    """Infer the columns' types and read all rows. `given` is what the table was opened from."""
    check_table(table)
    settings.check_columns(table.columns)
    listing = of_table(table, id_column, given)
    if not len(listing.filled):
        raise table.error("there are no rows to compare.")
    sample = scrambled(listing.as_read, SAMPLED_ROWS)
    reader = infer_reader(table, sample, id_column, settings, (), decimal)
    records = read(reader, progress)
    records.ids = listing.texts.gather(listing.filled).to_list()
    return TypedTable(listing, reader.schema, records, settings, reader.remarks)


def read(reader: RecordReader, progress: Progress) -> Records:
    """All the rows of the reader's table."""
    parts = [reader.records(batch) for batch in reported_batches(reader.table, "Reading", progress)]
    records = Records.joined(parts) if parts else Records(0, None, {})
    records.positions = np.concatenate([np.empty(0, int), *(part.positions for part in parts)])
    records.folder = reader.table.path and reader.table.path.parent
    return records


def dataset_of(
    tables: Sequence[TypedTable], progress: Progress
) -> tuple[RecordSet, list[Side], Array]:
    """The rows in the order of their checksums, where each is in its table, and the checksums.

    To link two tables the right one comes first, and its columns and settings serve for both.
    """
    main, extracted = tables[0], dict[Any, Any]()
    if not main.records.size:
        raise InputError("There are no records to compare with.")
    settings = replace(main.settings, goal="neighbors", infers_goal=False, for_entities=True)
    schema = replace(main.schema, columns=_in_order(main.schema.columns, settings))
    used = [column for column in schema.columns if not settings.ignores(column.name)]
    checksums = [_checksums(table.records, used) for table in tables]
    orders = [
        pl.DataFrame({"sum": own, "id": pl.Series(table.records.ids, dtype=pl.String)})
        .select(pl.arg_sort_by("sum", "id"))
        .to_series()
        .to_numpy()
        for table, own in zip(tables, checksums, strict=True)
    ]
    sample = main.records.take(orders[0][:: main.records.size // SAMPLED_ROWS + 1].tolist())
    sources, unused, _ = settle_sources(
        schema, sample, settings, main.records.size, extracted, progress
    )
    tell_unused(unused, settings, "Not compared")
    sources.sort(key=lambda source: source.name)
    values: dict[str, list[Any]] = {source.name: [] for source in sources}
    for table, order in zip(tables, orders, strict=True):
        own, places = _values(sources, table, extracted, progress), order.tolist()
        for name, column in values.items():
            column += map(own[name].__getitem__, places) if name in own else [None] * len(places)
    size, n_right = sum(map(len, orders)), main.records.size * (len(tables) > 1)
    sides = [
        Side(table.listing, table.listing.filled[order], start)
        for table, order, start in zip(tables, orders, (0, n_right), strict=False)
    ]
    dataset = RecordSet(sources, values, size, n_right, settings.seed)
    return dataset, sides, checksums[0][orders[0]]


def _in_order(columns: Sequence[Column], settings: Settings) -> tuple[Column, ...]:
    """By name. Those whose kind the user gave keep their order, as a date or a place needs."""
    inferred = [column for column in columns if column.name not in settings.kinds]
    inferred.sort(key=lambda column: by_name(column.name))
    return (*(column for column in columns if column.name in settings.kinds), *inferred)


def _checksums(records: Records, columns: Sequence[Column]) -> Array:
    cells = [
        # Whether 7 is an integer hangs on the numbers that were read with it.
        [float(value) if type(value) is int else value for value in own] if column.style else own
        for column in columns
        if (own := column.values(records.cells, as_typed=False)) is not None
    ]
    rows = zip(*cells, strict=True) if cells else [()] * records.size
    return np.array([zlib.crc32(marshal.dumps(row, 2)) for row in rows], np.uint32)


def _values(
    sources: Sequence[Source], table: TypedTable, extracted: dict[Any, Any], progress: Progress
) -> Any:
    report = warning_in(table.remarks, table.records)
    extract(sources, table.schema, table.records, report, extracted, progress)
    table.remarks.warn()
    return with_none_for_empty(source_values(sources, table.schema, table.records))
