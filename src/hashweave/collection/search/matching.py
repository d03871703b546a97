"""A table of queries: its hits, or its codes for another system to search."""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np
import polars as pl

from hashweave.codes import Codes
from hashweave.collection.model.model import Model, Queries
from hashweave.collection.records.ids import id_texts
from hashweave.collection.records.intake import Intake
from hashweave.collection.records.rows import Records
from hashweave.collection.records.schema import find_column, named_column
from hashweave.collection.reports import Progress, no_progress
from hashweave.collection.search.doubts import remark_on_doubts
from hashweave.collection.search.frames import hits_frame
from hashweave.collection.search.ranking import Hits, find
from hashweave.collection.search.request import Request
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError, unknown_name
from hashweave.readers.tables import Batch, Table
from hashweave.threads import overlapped


def match(
    target: Searchable,
    table: Table,
    request: Request,
    id_column: str | None = None,
    decimal: str | None = None,
    progress: Progress = no_progress,
) -> Iterator[pl.DataFrame]:
    """Each query's hits, a batch at a time. Even no rows give one frame."""
    model = target.model
    intake = model.intake(table, decimal)
    id_column = _query_id_column(intake, id_column)
    _keep_sources(intake, model, id_column)

    def read(batch: Batch) -> tuple[Batch, Records, list[str]]:
        records = model.extract(intake.records(batch), intake.remarks, None, progress)
        return batch, records, _query_ids(intake, batch, id_column)

    def answer(given: tuple[Batch, Records, list[str]]) -> tuple[Queries, Hits, pl.DataFrame]:
        hits = find(target, queries := model.queries(given[1]), request)
        return queries, hits, hits_frame(target, queries, hits, request, given[2])

    done, batches = 0, map(read, table.batches(request.batch_size(target)))
    for (batch, *_), (queries, hits, frame) in overlapped(answer, batches, target.overlap):
        remark_on_doubts(model, queries, hits, intake.remarks, batch.positions)
        yield frame
        done += len(batch)
        progress("Matching", done, table.estimated_rows)
    if not done:
        queries = model.queries(Records(0, None, {}))
        yield hits_frame(target, queries, find(target, queries, request), request, [])
    intake.remarks.warn()


def encode_table(model: Model, table: Table) -> Codes:
    """The code of every row."""
    intake = model.intake(table)
    _keep_sources(intake, model, intake.headings.get(model.schema.id_name or ""))
    parts = [np.empty((0, model.code_bytes), np.uint8)]
    done, last, expected = 0, 0, table.estimated_rows
    for batch in table.batches(2048):
        found = model.queries(model.extract(intake.records(batch), intake.remarks))
        if not found.usable.all():
            position = batch.positions[found.usable.argmin()]
            raise table.error("the query has nothing to search by.", position)
        parts.append(found.codes)
        done, last = done + len(batch), int(batch.numbers[-1])
    # An empty row has no code, which would shift every later one onto the wrong query.
    given = last if table.path else expected or last
    if done != given:
        raise InputError(f"{given - done:,} of the queries are empty. Leave them out.")
    intake.remarks.warn()
    return np.concatenate(parts)


def _query_id_column(intake: Intake, wanted: str | None) -> str | None:
    columns = intake.table.columns
    if wanted is not None:
        return named_column(wanted, intake.table, "column of query ids")
    found = intake.headings.get(intake.schema.id_name or "") or find_column("id", intake.unknown)
    if found is None and intake.table.path and intake.table.path.is_dir():
        return columns[0]
    if found is None and intake.table.path:
        intake.table.note("the queries are numbered from 1. --id names a column of query ids.")
    return found


def _keep_sources(intake: Intake, model: Model, id_column: str | None) -> None:
    sources = list(
        dict.fromkeys(name for source in model.features.sources for name in source.columns)
    )
    unknown = [name for name in intake.unknown if name != id_column]
    lacking = [name for name in sources if name not in intake.headings]
    intake.keep(sources)
    if intake.table.columns and not intake.headings:
        error = unknown_name("column", (unknown or intake.table.columns)[0], sources)
        raise intake.table.error(f"none of its columns is a source of the collection. {error}")
    for name in unknown[:20]:
        close = get_close_matches(name, lacking, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        intake.table.note(f"the collection has no column {name!r}, so it is not used.{hint}")


def _query_ids(intake: Intake, batch: Batch, id_column: str | None) -> list[str]:
    if id_column is None:
        return list(map(str, batch.numbers.tolist()))
    ids = id_texts(batch.frame[id_column].alias("")).fill_null("")
    intake.remarks.add_all("queries have an empty id", batch.positions[(ids == "").to_numpy()])
    return ids.to_list()
