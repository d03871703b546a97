"""Results as the frames that users get."""

from collections.abc import Sequence

import polars as pl

from hashweave.collection.model.model import Model, Queries
from hashweave.collection.records.rows import Records
from hashweave.collection.search.ranking import Hits
from hashweave.collection.search.request import Request
from hashweave.collection.search.scoring import shares
from hashweave.collection.search.searchable import Searchable


def hits_frame(
    target: Searchable,
    queries: Queries,
    hits: Hits,
    request: Request,
    query_ids: Sequence[str] | None = None,
) -> pl.DataFrame:
    records = _records_of(target, hits, request)
    leading = [
        pl.Series("rank", hits.ranks),
        pl.Series("id", records.ids, pl.String),
        pl.Series("distance", hits.distances),
        pl.Series("score", hits.scored.scores),
    ]
    if query_ids is not None:
        leading.insert(0, pl.Series("query_id", query_ids, pl.String).gather(hits.queries))
    if request.explain:
        explained = shares(target, queries, hits.queries, hits.rows, hits.scored.words)
        leading += [pl.Series(f"share.{name}", part.round(6)) for name, part in explained.items()]
    if not request.with_records:
        return pl.DataFrame(leading)
    return with_records(leading, target.model, records)


def no_hits(*leading: str) -> pl.DataFrame:
    """From a collection that has no column yet."""
    types = {"rank": pl.Int64, "id": pl.String, "distance": pl.Int64, "score": pl.Float64}
    return pl.DataFrame(schema=dict.fromkeys(leading, pl.String) | types)


def _records_of(target: Searchable, hits: Hits, request: Request) -> Records:
    """Only the columns that scoring did not need are fetched."""
    fetched, places = hits.scored.fetched, hits.scored.places
    if fetched is None or places is None:
        return target.records_at(hits.rows)
    records = fetched.take(places.tolist())
    lacking = [column for column in target.model.schema.shown if column.given not in records.cells]
    if lacking and request.with_records:
        records.cells |= target.records_at(hits.rows, lacking).cells
    return records


def with_records(leading: list[pl.Series], model: Model, records: Records) -> pl.DataFrame:
    """A frame of `leading` and then the records' columns, renamed where their names are taken."""
    ours = {series.name for series in leading}
    taken, columns = ours | {column.name for column in model.schema.shown}, list(leading)
    for column in model.schema.shown:
        name = column.name
        while column.name in ours and name in taken:
            name = f"record.{name}"
        taken.add(name)
        columns.append(column.series(name, records.cells))
    return pl.DataFrame(columns)
