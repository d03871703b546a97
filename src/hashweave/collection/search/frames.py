"""Results as users get them."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from hashweave.collection.model.model import Model, Queries
from hashweave.collection.search.ranking import RankedHits
from hashweave.collection.search.request import Request
from hashweave.collection.search.scoring import shares
from hashweave.collection.search.searchable import Searchable
from hashweave.tables.records import Records
from hashweave.tables.schema import Column


def hits_frame(
    target: Searchable,
    queries: Queries,
    hits: RankedHits,
    request: Request,
    query_ids: Sequence[str] | None = None,
) -> pl.DataFrame:
    records, ours, shown = _contents(target, queries, hits, request)
    leading = [
        pl.Series(name, own, pl.String if name == "id" else None) for name, own in ours.items()
    ]
    if query_ids is not None:
        leading.insert(0, pl.Series("query_id", query_ids, pl.String).gather(hits.queries))
    return with_records(leading, target.model, records, shown)


def hits_dicts(
    target: Searchable, queries: Queries, hits: RankedHits, request: Request
) -> list[dict[str, Any]]:
    """The rows of `hits_frame`, for those who would only take it apart again."""
    records, ours, shown = _contents(target, queries, hits, request)
    columns = {name: own if name == "id" else own.tolist() for name, own in ours.items()}
    names = _free_names(ours, target.model)
    columns |= {names[column.name]: column.returned(records.cells) for column in shown}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def no_hits(*leading: str) -> pl.DataFrame:
    """From a collection that has no column yet."""
    types = {"rank": pl.Int64, "id": pl.String, "distance": pl.Int64, "score": pl.Float64}
    return pl.DataFrame(schema=dict.fromkeys(leading, pl.String) | types)


def with_records(
    leading: list[pl.Series], model: Model, records: Records, shown: Sequence[Column] | None = None
) -> pl.DataFrame:
    """A frame of `leading` and then the records' columns, renamed where their names are taken."""
    names = _free_names({series.name for series in leading}, model)
    shown = model.schema.shown if shown is None else shown
    own = [column.series(names[column.name], records.cells) for column in shown]
    # Several times faster than the constructor, which a lone search would notice.
    return leading[0].to_frame().hstack([*leading[1:], *own], in_place=True)


def _free_names(ours: Collection[str], model: Model) -> dict[str, str]:
    names = {column.name: column.name for column in model.schema.shown}
    for clashing in [name for name in names if name in ours]:
        name = clashing
        while name in ours or name in names or name in names.values():
            name = f"record.{name}"
        names[clashing] = name
    return names


def _contents(
    target: Searchable, queries: Queries, hits: RankedHits, request: Request
) -> tuple[Records, dict[str, Any], list[Column]]:
    """The hits' records, the columns that go before theirs, and those of theirs to show."""
    shown, fetched, places = (
        request.shown(target.model.schema),
        hits.scored.fetched,
        hits.scored.places,
    )
    if fetched is None or places is None:
        records = target.records_at(hits.rows, shown)
    else:
        # Only the columns that scoring did not need are fetched.
        records = fetched.take(places.tolist())
        if lacking := [column for column in shown if column.given not in records.cells]:
            records.cells |= target.records_at(hits.rows, lacking).cells
    ours = {
        "rank": hits.ranks,
        "id": records.ids,
        "distance": hits.distances,
        "score": hits.scored.scores,
    }
    if request.explain:
        explained = shares(target, queries, hits.queries, hits.rows, hits.scored)
        ours |= {f"share.{name}": part.round(6) for name, part in explained.items()}
    return records, ours, shown
