"""Several users' queries at once: each gets what it would alone, at a batch's cost."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from hashweave._system.reports import gathered
from hashweave.collection.model.queries import Queries
from hashweave.collection.search.frames import hits_dicts
from hashweave.collection.search.queries import (
    ReadQuery,
    in_batches,
    nothing_to_search_by,
    read_query,
)
from hashweave.collection.search.questions import like_stored
from hashweave.collection.search.ranking import find
from hashweave.collection.search.request import Request
from hashweave.collection.search.searchable import Searchable
from hashweave.collection.search.weak_matches import weak_match_warnings
from hashweave.errors import InputError


@dataclass
class Reply:
    hits: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: InputError | None = None
    """What was wrong with this query. A fault that all share, as in the filter, is raised."""


def replies(target: Searchable, queries: Sequence[Any], request: Request) -> list[Reply]:
    model, found = target.model, [Reply() for _ in queries]
    if not model.features.sources:
        return found
    asked: list[tuple[ReadQuery, Reply]] = []
    for query, reply in zip(queries, found, strict=True):
        with gathered() as reply.notes:
            try:
                asked.append((read_query(model, query), reply))
            except InputError as error:
                reply.error = error
    asked.sort(key=lambda one: hash(one[0].free_texts and one[0].free_texts[1:]))
    waiting = (reply for _, reply in asked)
    for batch in in_batches(model, (read for read, _ in asked), request.batch_size(target)):
        _answer(target, batch, request, list(islice(waiting, len(batch.sorts))))
    return found


def reply_like(target: Searchable, id: object, request: Request) -> Reply:
    return Reply(hits_dicts(target, *like_stored(target, id, request), request))


def _answer(target: Searchable, queries: Queries, request: Request, found: list[Reply]) -> None:
    model, hits = target.model, find(target, queries, request)
    rows = hits_dicts(target, queries, hits, request)
    for query, hit in zip(hits.queries.tolist(), rows, strict=True):
        found[query].hits.append(hit)
    for query, doubt in weak_match_warnings(model, queries, hits, request.offset).items():
        found[query].notes.append(doubt)
    for reply, sort in zip(found, queries.sorts, strict=True):
        if not (sort.is_usable or reply.hits):
            reply.error = nothing_to_search_by(model)
