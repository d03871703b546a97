"""From pairs to clusters, by average linkage within each source.

Two clusters are judged as one pair, whose term for a source is the mean over the pairs between them
that have it. So one stray pair makes no chain, and what one row lacks another can supply.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hashweave.linkage.evidence import Terms
from hashweave.linkage.pairs import keys_of, mutually_best, ranks_within, rows_of, unordered
from hashweave.views import Array, Mask

_FOLLOWED, _CLOSEST = -2, 8
_MOST_FOLLOWED = 40
_FLOCK = 24
_LARGEST_BONUS = np.log(4)


@dataclass(frozen=True)
class Rules:
    """Each array has a number for each row's value in a column, and -1 where it has none."""

    same: Sequence[Array] = ()
    different: Sequence[Array] = ()

    def allow(self, first: Array, second: Array) -> Mask:
        allowed = np.ones(len(first), np.bool_)
        for is_same, columns in ((True, self.same), (False, self.different)):
            for values in columns:
                one, other = values[first], values[second]
                allowed &= ((one == other) == is_same) | (one < 0) | (other < 0)
        return allowed

    def allow_clusters(self, labels: Array, first: Array, second: Array) -> Mask:
        allowed = np.ones(len(first), np.bool_)
        for is_same, columns in ((True, self.same), (False, self.different)):
            for values in columns:
                (rows,) = (values >= 0).nonzero()
                shape = (len(labels), values.max(initial=0) + 1)
                held = sparse.csr_array((np.ones(len(rows)), (labels[rows], values[rows])), shape)
                one, other = held[first], held[second]
                meet = np.diff((one * other).indptr) > 0
                allowed &= (meet == is_same) | (np.diff(one.indptr) * np.diff(other.indptr) == 0)
        return allowed


class Decisions(NamedTuple):
    """For some pairs of clusters, the log odds, and the pairs of rows at stake."""

    log_odds: Array
    sizes: Array


class Clustering(NamedTuple):
    labels: Array
    """For each row, the lowest row of its cluster."""
    joined_at: Array
    """For each row, the log odds at which it left its own cluster of one, or else -inf."""
    made: Decisions
    refused: Decisions


def onward(first: Array, second: Array, log_odds: Array, n_rows: int) -> Array:
    """The keys of the pairs that likely pairs suggest: each row with its partners' partners."""
    is_likely = log_odds > _FOLLOWED
    ends = np.stack([first[is_likely], second[is_likely]])
    rows, others = ends.ravel(), ends[::-1].ravel()
    ranks = ranks_within(rows, np.tile(log_odds[is_likely], 2))

    def graph(depth: int) -> sparse.csr_array:
        kept = ranks < depth
        return sparse.csr_array((kept[kept], (rows[kept], others[kept])), (n_rows, n_rows))

    return unordered(*(graph(_MOST_FOLLOWED) @ graph(_CLOSEST)).nonzero())


def components(first: Array, second: Array, n_rows: int) -> Array:
    """For each row, the lowest row that these pairs connect it with."""
    graph = sparse.csr_array((np.ones(len(first), np.bool_), (first, second)), (n_rows, n_rows))
    numbers = connected_components(graph, directed=False)[1]
    lowest = np.full(n_rows, n_rows)
    np.minimum.at(lowest, numbers, np.arange(n_rows))
    return lowest[numbers]


def cluster(
    first: Array,
    second: Array,
    sums: Array,
    judge: Callable[[Terms], Array],
    cut: float,
    labels: Array,
    rules: Rules,
    is_barred: Mask,
) -> Clustering:
    """Go on from `labels`, and merge the likeliest clusters while their log odds exceed `cut`.

    `sums` are the pairs' `Terms.as_matrix`. No cluster comes to hold a pair that `is_barred`.
    """
    joined_at = np.where(np.bincount(labels)[labels] > 1, np.inf, -np.inf)
    made, refused = [Decisions(np.empty(0), np.empty(0))], []
    is_named = np.isin(np.arange(len(labels)), np.r_[first[is_barred], second[is_barred]])
    sums, merged = np.column_stack([sums, is_barred]), labels
    while True:
        first, second, sums = _between(merged[first], merged[second], sums)
        sizes = np.bincount(labels, minlength=len(labels))
        is_allowed = (sums[:, -1] == 0) & rules.allow_clusters(labels, first, second)
        log_odds = np.where(is_allowed, judge(Terms.mean_of(sums[:, :-1])), -np.inf)
        log_odds = _unrivalled(first, second, log_odds, sizes)
        stakes, (likely,) = sizes[first] * sizes[second], (log_odds > cut).nonzero()
        chosen = likely[mutually_best(first[likely], second[likely], log_odds[likely])]
        if not (rules.same or rules.different):
            is_free = (sizes == 1) & ~is_named
            chosen = np.union1d(
                chosen,
                likely[_flocking(first[likely], second[likely], log_odds[likely], sizes, is_free)],
            )
        made.append(Decisions(log_odds[chosen], stakes[chosen]))
        for rows in (first[chosen], second[chosen]):
            joined_at[rows] = np.where(sizes[rows] == 1, log_odds[chosen], joined_at[rows])
        merged = components(first[chosen], second[chosen], len(labels))
        labels = merged[labels]
        # Where nothing merged, nothing can change any more.
        regions = components(first, second, len(labels))[first]
        is_open = np.isin(regions, regions[chosen], kind="table")
        refused.append(Decisions(log_odds[~is_open], stakes[~is_open]))
        first, second, sums = first[is_open], second[is_open], sums[is_open]
        if not len(chosen):
            return Clustering(labels, joined_at, _together(made), _together(refused))


def _flocking(first: Array, second: Array, log_odds: Array, sizes: Array, is_free: Mask) -> Array:
    """The places of the pairs in which a free row's best partner is a large cluster.

    Such rows join it all at once, or a thousand copies of a record would take a thousand rounds.
    """
    if sizes.max() < _FLOCK:
        return np.empty(0, np.int64)
    rows, others = np.r_[first, second], np.r_[second, first]
    is_best = ranks_within(rows, np.tile(log_odds, 2) + 0.1 * np.log(sizes[others])) == 0
    return (is_best & is_free[rows] & (sizes[others] >= _FLOCK)).nonzero()[0] % max(len(first), 1)


def _between(first: Array, second: Array, sums: Array) -> tuple[Array, Array, Array]:
    """One row of sums for each pair of different clusters."""
    (kept,) = (first != second).nonzero()
    keys = keys_of(np.minimum(first, second), np.maximum(first, second))[kept]
    keys, places = np.unique(keys, return_inverse=True)
    adding = sparse.csr_array((np.ones(len(kept), "f4"), (places, kept)), (len(keys), len(sums)))
    return *rows_of(keys), adding @ sums


def _unrivalled(first: Array, second: Array, log_odds: Array, sizes: Array) -> Array:
    """A record that has turned up several times is likelier to again, if no other fits as well."""
    is_smaller = sizes[first] <= sizes[second]
    bonus = np.minimum(np.log(np.maximum(sizes[first], sizes[second])), _LARGEST_BONUS)
    odds = np.exp(np.minimum(log_odds + bonus, 20))
    totals = np.bincount(np.r_[first, second], np.tile(odds, 2))
    rivals = totals[np.where(is_smaller, first, second)] - odds
    return np.maximum(log_odds, log_odds + bonus - np.log1p(4 * rivals.clip(0)))


def _together(parts: Sequence[Decisions]) -> Decisions:
    return Decisions(*map(np.concatenate, zip(*parts, strict=True)))
