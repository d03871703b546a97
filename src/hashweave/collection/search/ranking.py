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


class RankedHits(NamedTuple):
    """The hits of a batch of queries, one after the other."""

    queries: Array
    ranks: Array
    rows: Array
    distances: Array
    scored: scoring.PairScores


def find(
    target: Searchable, queries: Queries, request: Request, skip: int | None = None
) -> RankedHits:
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
    return RankedHits(owners[best], ranks[is_best], rows[best], distances[best], scored.take(best))


def shortlisted(
    target: Searchable, queries: Queries, request: Request, skip: int | None = None
) -> dict[type[Generator], Candidates]:
    """The pairs to score, by the generator that proposed them."""
    n_records, depths = len(target), request.depths(target, queries)
    parts: dict[type[Generator], Candidates] = {}
    by_codes = request.is_by_codes_alone(target.model, queries)
    cut = Cut(depths, None if request.candidates else request.sought(target))
    for kind in [NearestCodes] if by_codes else generators_for(target.model):
        if parts and not cut.depths.any():
            break
        generator = kind(queries)
        reach = depths * queries.usable if by_codes else generator.reach(cut, queries)
        found = target.candidates(generator, reach + (skip is not None), request.where)
        if skip is not None:
            found = found[found.rows != skip].best(reach)
        if not by_codes:
            found = generator.shortlist(found, cut, queries, target.codes_at)
            cut = generator.leaves(found, cut, queries, n_records)
        parts[kind] = found
    return parts
