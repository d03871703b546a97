"""The questions about one query or one stored record."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hashweave._system.reports import warn
from hashweave.collection.model.queries import Queries
from hashweave.collection.search.frames import hits_frame, no_hits
from hashweave.collection.search.queries import nothing_to_search_by, read_query
from hashweave.collection.search.ranking import find
from hashweave.collection.search.request import Request
from hashweave.collection.search.scoring import ScoredRows
from hashweave.collection.search.searchable import Searchable
from hashweave.collection.search.weak_matches import weak_match_warnings
from hashweave.errors import InputError, shown
from hashweave.features.embed.sources import lend_pictures
from hashweave.features.images.columns import file_key, stored_or_moved
from hashweave.tables.cells.text import as_text
from hashweave.tables.ids import as_id, no_such_id


def search(target: Searchable, query: Any, request: Request) -> pl.DataFrame:
    if not target.model.features.sources:
        return no_hits()
    queries = target.model.queries(*read_query(target.model, query))
    hits = find(target, queries, request)
    if not queries.sorts[0].is_usable and not len(hits.rows):
        raise nothing_to_search_by(target.model)
    for doubt in weak_match_warnings(target.model, queries, hits, request.offset).values():
        warn(doubt)
    return hits_frame(target, queries, hits, request)


def similar(target: Searchable, id: object, request: Request) -> pl.DataFrame:
    return hits_frame(target, *like_stored(target, id, request), request)


def like_stored(target: Searchable, id: object, request: Request) -> tuple[Queries, ScoredRows]:
    row = _row_of(target, as_id(id))
    stored = target.sources_at(np.array([row]))
    lend_pictures(target.model.features.sources, stored.extracts)
    queries = target.model.queries(stored)
    if not queries.sorts[0].is_usable:
        raise InputError(f"Record {shown(id)} has no value in any source, so nothing is like it.")
    return queries, find(target, queries, request, skip=row)


def record(target: Searchable, id: str) -> dict[str, Any]:
    schema, cells = target.model.schema, target.records_at(np.array([_row_of(target, id)])).cells
    own = {} if schema.id_name is None else {schema.id_name: id}
    return own | {column.name: column.returned(cells)[0] for column in schema.shown}


def ids_passing(target: Searchable, where: str) -> Sequence[str]:
    return target.records_at(target.every_row(where), []).ids or []


def image_file(target: Searchable, id: str, column: str, folder: Path) -> Path | None:
    """The file of a stored picture that was readable. It may have moved with the collection."""
    model, rows = target.model, np.array([_row_of(target, id)])
    extracts = target.sources_at(rows).extracts
    if not any(extracts[s.name][0] for s in model.picture_sources if s.column == column):
        return None
    values = model.schema.by_name[column].values(target.records_at(rows).cells, as_typed=True)
    text = id if values is None else as_text(values[0])
    return Path(stored_or_moved(extracts[file_key(column)][0], text, folder))


def _row_of(target: Searchable, id: str) -> int:
    if (row := target.row_of(id)) is None:
        raise no_such_id(id)
    return row
