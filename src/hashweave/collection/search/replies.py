"""Several users' queries at once: each gets what it would alone, at a batch's cost."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hashweave._system.reports import gathered
from hashweave.collection.search.frames import hits_dicts
from hashweave.collection.search.queries import as_record, free_text_of, nothing_to_search_by
from hashweave.collection.search.questions import like_stored
from hashweave.collection.search.ranking import find
from hashweave.collection.search.request import Request
from hashweave.collection.search.searchable import Searchable
from hashweave.collection.search.weak_matches import weak_match_warnings
from hashweave.errors import InputError
from hashweave.tables.records import Records

_TEXTS_AT_ONCE = 32
"""To explain free text, it is scored against the hits of its whole batch, so that is small."""


@dataclass
class Reply:
    hits: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: InputError | None = None
    """What was wrong with this query. A fault that all share, as in the filter, is raised."""


_Asked = tuple[str | None, Records, Reply]


def replies(target: Searchable, queries: Sequence[Any], request: Request) -> list[Reply]:
    found = [Reply() for _ in queries]
    if not target.model.features.sources:
        return found
    texts, records = list[_Asked](), list[_Asked]()
    for query, reply in zip(queries, found, strict=True):
        with gathered() as reply.notes:
            try:
                record, text = as_record(target.model, query), free_text_of(query)
                (records if text is None else texts).append((text, record, reply))
            except InputError as error:
                reply.error = error
    most = request.batch_size(target)
    for asked, size in [(texts, min(most, _TEXTS_AT_ONCE)), (records, most)]:
        for start in range(0, len(asked), size):
            _answer(target, asked[start : start + size], request)
    return found


def reply_like(target: Searchable, id: object, request: Request) -> Reply:
    return Reply(hits_dicts(target, *like_stored(target, id, request), request))


def _answer(target: Searchable, asked: Sequence[_Asked], request: Request) -> None:
    model, (given, records, found) = target.model, zip(*asked, strict=True)
    queries = model.queries(Records.joined(records), None if given[0] is None else given)
    hits = find(target, queries, request)
    rows = hits_dicts(target, queries, hits, request)
    for query, hit in zip(hits.queries.tolist(), rows, strict=True):
        found[query].hits.append(hit)
    for query, doubt in weak_match_warnings(model, queries, hits).items():
        found[query].notes.append(doubt)
    for reply, is_usable in zip(found, queries.usable, strict=True):
        if not (is_usable or reply.hits):
            reply.error = nothing_to_search_by(model)
