"""Results as users get them."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from hashweave import _native
from hashweave.collection.model.model import Model
from hashweave.collection.model.queries import Queries
from hashweave.collection.search.request import Request
from hashweave.collection.search.scoring import ScoredRows, shares
from hashweave.collection.search.searchable import Searchable
from hashweave.tables.records import Records
from hashweave.tables.schema import Column

_FORMATS = {"query_id": "U", "rank": "l", "id": "U", "distance": "l"}
"""Arrow's names for the types of our columns. The others hold floats."""
_PLAIN = {"text": "U", "integer": "l", "number": "g"}


def hits_frame(
    target: Searchable,
    queries: Queries,
    hits: ScoredRows,
    request: Request,
    query_ids: Sequence[str] | None = None,
) -> pl.DataFrame:
    records, ours, shown = _contents(target, queries, hits, request)
    if query_ids is not None:
        ours = {"query_id": [query_ids[query] for query in hits.queries.tolist()], **ours}
    columns = [(name, _FORMATS.get(name, "g"), values) for name, values in ours.items()]
    names, others = _free_names(ours, target.model), []
    for place, column in enumerate(shown, len(ours)):
        if column.type in _PLAIN:
            columns.append(
                (names[column.name], _PLAIN[column.type], column.returned(records.cells))
            )
        elif column.cells == "vector" and not column.whole:
            columns.append((names[column.name], "+L", records.cells[column.given]))
        else:
            others.append((place, column.series(names[column.name], records.cells)))
    frame = pl.Series(_native.ArrowColumns(columns)).struct.unnest()
    for place, series in others:
        frame.insert_column(place, series)
    return frame


def hits_dicts(
    target: Searchable, queries: Queries, hits: ScoredRows, request: Request
) -> list[dict[str, Any]]:
    """The rows of `hits_frame`, for those who would only take it apart again."""
    records, columns, shown = _contents(target, queries, hits, request)
    names = _free_names(columns, target.model)
    columns |= {names[column.name]: column.returned(records.cells) for column in shown}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def no_hits(*leading: str) -> pl.DataFrame:
    """From a collection that has no column yet."""
    types = {"rank": pl.Int64, "id": pl.String, "distance": pl.Int64, "score": pl.Float64}
    return pl.DataFrame(schema=dict.fromkeys(leading, pl.String) | types)


def with_records(leading: list[pl.Series], model: Model, records: Records) -> pl.DataFrame:
    """A frame of `leading` and then the records' columns, renamed where their names are taken."""
    names = _free_names({series.name for series in leading}, model)
    own = [column.series(names[column.name], records.cells) for column in model.schema.shown]
    return pl.DataFrame([*leading, *own])


def _free_names(ours: Collection[str], model: Model) -> dict[str, str]:
    names = {column.name: column.name for column in model.schema.shown}
    for clashing in [name for name in names if name in ours]:
        name = clashing
        while name in ours or name in names or name in names.values():
            name = f"record.{name}"
        names[clashing] = name
    return names


def _contents(
    target: Searchable, queries: Queries, hits: ScoredRows, request: Request
) -> tuple[Records, dict[str, Any], list[Column]]:
    """The hits' records, the columns that go before theirs, and those of theirs to show."""
    shown = request.shown(target.model.schema)
    if hits.fetched is None or hits.places is None:
        records = target.records_at(hits.rows, shown)
    else:
        # Only the columns that scoring did not need are fetched.
        records = hits.fetched.take(hits.places.tolist())
        if lacking := [column for column in shown if column.given not in records.cells]:
            records.cells |= target.records_at(hits.rows, lacking).cells
    first, is_lone = request.offset + 1, len(queries.sorts) == 1
    ours = {
        "rank": range(first, first + records.size) if is_lone else (first + hits.ranks()).tolist(),
        "id": records.ids,
        "distance": hits.distances.tolist(),
        "score": hits.scores.tolist(),
    }
    if request.explain:
        explained = shares(target, queries, request, hits).items()
        ours |= {f"share.{name}": part.round(6).tolist() for name, part in explained}
    return records, ours, shown
