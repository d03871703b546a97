"""From queries to hits: the generators propose, the scorer judges, and the best stay."""

from typing import NamedTuple

import numpy as np

from hashweave.collection.candidates import generators_for
from hashweave.collection.candidates.generator import Cut, Generator
from hashweave.collection.candidates.hamming import NearestCodes
from hashweave.collection.candidates.ragged import Candidates, united
from hashweave.collection.candidates.words import SharedWords
from hashweave.collection.model.model import Queries
from hashweave.collection.search import scoring
from hashweave.collection.search.request import Request
from hashweave.collection.search.searchable import Searchable
from hashweave.views import Array


class Hits(NamedTuple):
    """The hits of a batch of queries, one after the other."""

    queries: Array
    ranks: Array
    rows: Array
    distances: Array
    scored: scoring.Scored


def find(target: Searchable, queries: Queries, request: Request, skip: int | None = None) -> Hits:
    """Each usable query's best rows. `skip` is a row to leave out."""
    parts = shortlisted(target, queries, request, skip)
    owners, rows = united(list(parts.values()))
    differing = np.bitwise_count(target.codes_at(rows) ^ queries.codes[owners])
    distances = differing.sum(axis=1, dtype=np.int64)
    scored = scoring.score(
        target, queries, request, owners, rows, distances, parts.get(SharedWords)
    )
    order = np.lexsort((distances, -scored.scores, owners))
    ranks = np.arange(1, len(order) + 1) - owners.searchsorted(owners)
    is_best = ranks <= min(request.k, len(order))
    best = order[is_best]
    return Hits(owners[best], ranks[is_best], rows[best], distances[best], scored.take(best))


def shortlisted(
    target: Searchable, queries: Queries, request: Request, skip: int | None = None
) -> dict[type[Generator], Candidates]:
    """The pairs to score, by the generator that proposed them."""
    model, n_records, depths = target.model, len(target), request.depths(target, queries)
    k = min(request.k, n_records + 1)
    by_codes, parts = request.is_by_codes_alone(model, queries), {}
    cut = Cut(depths, None if request.candidates else k)
    for kind in [NearestCodes] if by_codes else generators_for(model):
        generator = kind(queries)
        reach = depths * generator.serves_queries(queries)
        reach *= 1 if by_codes else kind.widening(model)
        found = target.candidates(generator, reach + (skip is not None), request.where)
        if skip is not None:
            found = found[found.rows != skip].best(reach)
        parts[kind] = (
            found if by_codes else generator.shortlist(found, cut, queries, target.codes_at)
        )
        if not request.candidates:
            depths = depths * ~generator.settles(found, queries, k, n_records)
            if not depths.any():
                break
    return parts
