"""From queries to hits: the generators propose, the scorer judges, and the best stay."""

from typing import NamedTuple

import numpy as np

from hashweave.collection.candidates import generators_for
from hashweave.collection.candidates.generator import ALL_ROWS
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
    pairs, bm25 = shortlisted(target, queries, request, skip)
    owners, rows = pairs.queries, pairs.rows
    differing = np.bitwise_count(target.codes_at(rows) ^ queries.codes[owners])
    distances = differing.sum(axis=1, dtype=np.int64)
    scored = scoring.score(target, queries, request, pairs, distances, bm25)
    order = np.lexsort((rows, distances, pairs.costs, -scored.scores, owners))
    ranks = pairs.ranks() + 1
    is_best = ranks <= min(request.k, len(order))
    best = order[is_best]
    return RankedHits(owners[best], ranks[is_best], rows[best], distances[best], scored.take(best))


def shortlisted(
    target: Searchable, queries: Queries, request: Request, skip: int | None = None
) -> tuple[Candidates, Array | None]:
    """The pairs to score, and their BM25 if that has a part in the score.

    A pair's cost is 0 within a window, and otherwise gives the order in which it fills a page.
    """
    cut, parts, bm25 = request.cut(target, queries), list[Candidates](), None
    by_codes = request.is_by_codes_alone(target.model, queries)
    for kind in [NearestCodes] if by_codes else generators_for(target.model):
        if parts and not cut.depths.any():
            break
        generator, windows = kind(queries), cut.windows
        reach = cut.depths * queries.usable if by_codes else generator.reach(cut, queries)
        found = target.candidates(generator, reach + (skip is not None), request.where)
        if skip is not None:
            found = found[found.rows != skip].best(reach)
        if not by_codes:
            found, cut = generator.shortlist(found, cut, queries, target)
        if windows is None:
            costs = np.zeros(len(found), np.int64)
        else:
            found = found.best(np.maximum(windows, cut.n_hits))
            ranks = found.ranks()
            costs = (ranks >= windows[found.queries]) * (ranks + 1 + len(parts) * ALL_ROWS)
        bm25 = -found.costs if kind is SharedWords else None
        parts.append(Candidates(found.queries, found.rows, costs))
    if queries.terms is None or not request.weighs_words(queries):
        return parts[0] if len(parts) == 1 else united(parts), None
    if len(parts) == 1 and bm25 is not None:
        return parts[0], bm25
    pairs = united(parts)
    return pairs, target.bm25(queries.terms.content, pairs.queries, pairs.rows)
