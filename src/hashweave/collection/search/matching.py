"""A table of queries: its hits, or its codes for another system to search."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hashweave._system.reports import Progress, no_progress
from hashweave.codes import Codes
from hashweave.collection.model.model import Model
from hashweave.collection.search.frames import hits_frame, no_hits
from hashweave.collection.search.queries import in_batches, read_query, vector_column
from hashweave.collection.search.ranking import find
from hashweave.collection.search.request import Request
from hashweave.collection.search.searchable import Searchable
from hashweave.collection.search.weak_matches import doubts_of_table
from hashweave.errors import InputError, option, unknown_name
from hashweave.features.embed.sources import lend_pictures
from hashweave.tables.alignment import SAMPLED_ROWS, align, aligned
from hashweave.tables.cells.text import id_texts
from hashweave.tables.names import described, find_column, named_column
from hashweave.tables.readers import Batch, Table, open_table
from hashweave.tables.record_reader import RecordReader
from hashweave.tables.records import Records
from hashweave.tables.schema import Column
from hashweave.views import Array, Mask

_SAMPLED_BYTES = 8_000_000


class _Asked(NamedTuple):
    """A batch of queries."""

    records: Records
    ids: list[str]


def match(
    target: Searchable,
    table: Table,
    request: Request,
    id_column: str | None = None,
    decimal: str | None = None,
    progress: Progress = no_progress,
    asked: Mapping[str, Any] | None = None,
) -> Iterator[pl.DataFrame]:
    """Each query's hits, a batch at a time. Even no rows give one frame."""
    model = target.model
    if not model.features.sources:
        yield no_hits("query_id")
        return
    reader = model.reader(table, decimal)
    id_column = _query_id_column(reader, id_column)
    if asked or (set(reader.unknown) - {id_column} and _lacking(reader, model)):
        reader = model.reader(table := _with_our_names(target, reader, id_column, asked), decimal)
    keep_sources(reader, model, id_column)

    def read(batch: Batch) -> _Asked:
        records = model.extract(reader.records(batch), reader.remarks, None, progress)
        lend_pictures(model.features.sources, records.extracts)
        return _Asked(records, _query_ids(reader, batch, id_column))

    done, batches = 0, map(read, table.batches(request.batch_size(target)))
    for batch, (frame, doubts) in target.answers(partial(_answer, request), batches):
        for doubt, rows in doubts.items():
            reader.remarks.add_all(doubt, np.asarray(batch.records.positions)[rows])
        yield frame
        done += batch.records.size
        progress("Matching", done, table.estimated_rows)
    if not done:
        queries = model.queries(Records(0, None, {}))
        yield hits_frame(target, queries, find(target, queries, request), request, [])
    reader.remarks.warn()


def match_texts(
    target: Searchable,
    table: Table,
    request: Request,
    id_column: str | None,
    text_column: str,
    progress: Progress,
) -> Iterator[pl.DataFrame]:
    """The same for one column of the table, as free texts."""
    model, column = target.model, named_column(text_column, table, "column of free texts")
    reader, done = model.reader(table), 0
    id_column = _query_id_column(reader, id_column)
    for batch in table.batches() if model.features.sources else ():
        ids, start = _query_ids(reader, batch, id_column), 0
        read = (read_query(model, text or "") for text in id_texts(batch.frame[column]))
        for queries in in_batches(model, read, request.batch_size(target)):
            hits, some = find(target, queries, request), slice(start, start + len(queries.sorts))
            for doubt, rows in doubts_of_table(model, queries, hits).items():
                reader.remarks.add_all(doubt, batch.positions[some][rows])
            yield hits_frame(target, queries, hits, request, ids[some])
            start = some.stop
            progress("Matching", done + start, table.estimated_rows)
        done += start
    if not done:
        yield no_hits("query_id")
    reader.remarks.warn()


def _answer(
    request: Request, target: Searchable, batch: _Asked
) -> tuple[pl.DataFrame, dict[str, Mask]]:
    hits = find(target, queries := target.model.queries(batch.records), request)
    frame = hits_frame(target, queries, hits, request, batch.ids)
    return frame, doubts_of_table(target.model, queries, hits)


def vectors_table(model: Model, vectors: Array) -> Table:
    if vectors.ndim != 2 or vectors.dtype.kind not in "iuf":
        raise InputError(
            f"An array of queries has a row of numbers for each, not the shape {vectors.shape}."
        )
    return open_table({vector_column(model, vectors.shape[1]): vectors})


def encode_table(model: Model, table: Table) -> Codes:
    """The code of every row."""
    reader = model.reader(table)
    keep_sources(reader, model, reader.headings.get(model.schema.id_name or ""))
    parts = [np.empty((0, model.code_bytes), np.uint8)]
    done, last, expected = 0, 0, table.estimated_rows
    for batch in table.batches(2048):
        found = model.queries(model.extract(reader.records(batch), reader.remarks))
        if not all(usable := [sort.is_usable for sort in found.sorts]):
            position = batch.positions[usable.index(False)]
            raise table.error("the query has nothing to search by.", position)
        parts.append(found.codes)
        done, last = done + len(batch), int(batch.numbers[-1])
    # An empty row has no code, which would shift every later one onto the wrong query.
    given = last if table.path else expected or last
    if done != given:
        raise InputError(f"{given - done:,} of the queries are empty. Leave them out.")
    reader.remarks.warn()
    return np.concatenate(parts)


def _query_id_column(reader: RecordReader, wanted: str | None) -> str | None:
    columns = reader.table.columns
    if wanted is not None:
        return named_column(wanted, reader.table, "column of query ids")
    found = reader.headings.get(reader.schema.id_name or "") or find_column("id", reader.unknown)
    if found is None and reader.table.path and reader.table.path.is_dir():
        return columns[0]
    if found is None and reader.table.path:
        reader.table.note(
            f"the queries are numbered from 1. Name a column of query ids with {option('id')}."
        )
    return found


def _lacking(reader: RecordReader, model: Model) -> list[str]:
    return [column.name for column in model.read_columns if column.name not in reader.headings]


def _with_our_names(
    target: Searchable, reader: RecordReader, id_column: str | None, asked: Mapping[str, Any] | None
) -> Table:
    """Columns that the collection knows by name stay as they are, unless `asked` says otherwise."""
    table, model = reader.table, target.model
    if (head := next(table.batches(SAMPLED_ROWS), None)) is None:
        return table
    theirs = sampled(target, [column for column in model.read_columns if column.shown])
    named = {heading: name for name, heading in reader.headings.items() if name in theirs.columns}
    ours = [name for name in (*named, *reader.unknown) if name != id_column or name in named]
    found = align(
        pl.DataFrame([head.frame[name] for name in ours]), theirs, named | dict(asked or {})
    )
    if not any(found.values()):
        return table
    if text := described(found, with_equal=False):
        table.note(
            f"columns are taken to be the collection's: {text}. "
            f"Correct that with {option('align')}."
        )
    taken = {name for names in found.values() for name in names}
    idle = [name for name in table.columns if not found.get(name) and name not in taken]
    return aligned(
        table, found, [name for name in idle if name not in (asked or {}) or name == id_column]
    )


def sampled(target: Searchable, columns: Sequence[Column]) -> pl.DataFrame:
    """Some of the stored records, to align another table with."""
    rows = target.eligible()
    size = int(np.clip(_SAMPLED_BYTES / target.bytes_a_record(), 20, SAMPLED_ROWS))
    cells = target.records_at(rows[:: len(rows) // size + 1], columns).cells
    return pl.DataFrame([column.series(column.name, cells) for column in columns])


def keep_sources(reader: RecordReader, model: Model, id_column: str | None = None) -> None:
    sources, lacking = [column.name for column in model.read_columns], _lacking(reader, model)
    unknown = [name for name in reader.unknown if name != id_column]
    reader.keep(sources)
    if reader.table.columns and not reader.headings:
        error = unknown_name("column", (unknown or reader.table.columns)[0], sources)
        raise reader.table.error(f"none of its columns is a source of the collection. {error}")
    for name in unknown[:20]:
        close = get_close_matches(name, lacking, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        reader.table.note(f"the collection has no column {name!r}, so it is not used.{hint}")


def _query_ids(reader: RecordReader, batch: Batch, id_column: str | None) -> list[str]:
    if id_column is None:
        return list(map(str, batch.numbers.tolist()))
    ids = id_texts(batch.frame[id_column].alias("")).fill_null("")
    reader.remarks.add_all("queries have an empty id", batch.positions[(ids == "").to_numpy()])
    return ids.to_list()
