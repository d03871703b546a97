"""Results as the frames that users get."""

from collections.abc import Sequence

import numpy as np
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
    records = target.records_at(hits.rows)
    leading = [
        pl.Series("rank", hits.ranks, pl.Int64),
        pl.Series("id", records.ids, pl.String),
        pl.Series("distance", hits.distances.astype(np.int64)),
        pl.Series("score", hits.scores, pl.Float64),
    ]
    if query_ids is not None:
        leading.insert(0, pl.Series("query_id", query_ids, pl.String).gather(hits.queries))
    if request.explain:
        explained = shares(target, queries.vectors, hits.queries, hits.rows)
        leading += [pl.Series(f"share.{name}", part.round(6)) for name, part in explained.items()]
    if not request.with_records:
        return pl.DataFrame(leading)
    return with_records(leading, target.model, records)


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
