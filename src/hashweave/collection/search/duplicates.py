"""Groups of near-identical records: close codes propose pairs, and exact scores decide."""

from numbers import Real

import numpy as np
import polars as pl
from scipy import sparse

from hashweave._system.reports import Progress
from hashweave.collection.candidates.close_pairs import close_pairs
from hashweave.collection.search.frames import with_records
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError
from hashweave.views import Array

MIN_SCORE = 0.9

_PAIRS_AT_ONCE = 20_000


def duplicates(
    target: Searchable, min_score: float, where: str | None, progress: Progress
) -> pl.DataFrame:
    from scipy.sparse.csgraph import connected_components

    if not isinstance(min_score, Real) or not 0 < min_score <= 1:
        raise InputError(f"min_score must be above 0 and at most 1, not {min_score!r}.")
    rows, n_bits = target.eligible(where), target.model.n_bits
    codes = target.codes_at(rows)
    progress("Finding close codes", 0, None)
    pairs = rows[np.hstack(list(close_pairs(codes, n_bits, min_score)))]
    scores = _cosines(target, pairs, progress)
    pairs, scores = pairs[:, scores >= min_score], scores[scores >= min_score]

    members, ends = np.unique(pairs.ravel(), return_inverse=True)
    first, second = ends.reshape(2, -1)
    graph = sparse.csr_array((scores, (first, second)), shape=(len(members), len(members)))
    groups = connected_components(graph, directed=False)[1].astype(np.int64)
    best = np.zeros(len(members))
    np.maximum.at(best, ends, np.tile(scores, 2))
    order = np.argsort(groups, kind="stable")
    records = target.records_at(members[order])
    leading = [
        pl.Series("group", groups[order] + 1),
        pl.Series("id", records.ids, pl.String),
        pl.Series("score", best[order]),
    ]
    return with_records(leading, target.model, records)


def _cosines(target: Searchable, pairs: Array, progress: Progress) -> Array:
    """The cosine of each pair of stored rows, over all the sources of both."""
    found = np.empty(pairs.shape[1])
    order = np.argsort(pairs.min(axis=0), kind="stable")
    for start in range(0, len(order), _PAIRS_AT_ONCE):
        some = order[start : start + _PAIRS_AT_ONCE]
        distinct, places = np.unique(pairs[:, some].ravel(), return_inverse=True)
        records = target.model.featurised(target.sources_at(distinct))
        first, second = places.reshape(2, -1)
        own = np.arange(len(distinct))
        (products,), (lengths,) = records.compare(records, np.r_[first, own], np.r_[second, own])
        squares = lengths[len(some) :]
        found[some] = products[: len(some)] / np.sqrt(squares[first] * squares[second])
        progress("Scoring pairs", start + len(some), len(order))
    return found.round(5).clip(-1, 1)
