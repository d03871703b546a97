"""From queries to hits: the generators propose, the scorer judges, and the best stay."""

from typing import NamedTuple

import numpy as np

from hashweave.collection.candidates import generators_for
from hashweave.collection.candidates.ragged import Candidates, united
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
    scores: Array


def find(target: Searchable, queries: Queries, request: Request, skip: int | None = None) -> Hits:
    """Each usable query's best rows. `skip` is a row to leave out."""
    pairs = shortlisted(target, queries, request, skip)
    scores = scoring.scores(target, queries.vectors, pairs, request.reranks(target.model))
    order = np.lexsort((-scores, pairs.queries))
    ranks = np.arange(1, len(order) + 1) - np.searchsorted(pairs.queries, pairs.queries)
    is_best = ranks <= min(request.k, len(order))
    best = pairs[order := order[is_best]]
    return Hits(best.queries, ranks[is_best], best.rows, best.costs, scores[order])


def shortlisted(
    target: Searchable, queries: Queries, request: Request, skip: int | None = None
) -> Candidates:
    """The pairs to score, from every generator, with their Hamming distances as costs."""
    depths = np.where(queries.partial, request.depth(target, True), request.depth(target))
    depths, parts = depths * queries.usable, []
    for kind in generators_for(target.model):
        generator, reach = kind(queries), depths * request.widening(kind, target.model)
        found = target.candidates(generator, reach + (skip is not None), request.where)
        if skip is not None:
            found = found[found.rows != skip].best(reach)
        parts.append(generator.shortlist(found, depths, queries, target.codes_at))
    return united(parts)
