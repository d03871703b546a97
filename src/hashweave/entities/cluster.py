"""From pairs to clusters, by average linkage.

Two clusters are as likely to be one thing as the pairs between them are on average. So one stray
pair makes no chain, and a row that lacks much can still join through those that it is like.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hashweave.entities.pairs import components, lower_first, rows_of
from hashweave.views import Array, Mask


@dataclass(frozen=True)
class Constraints:
    """The columns that a cluster's rows must share, or must not.

    Each array has a number for each row's value in a column, and -1 where it has none.
    """

    same: Sequence[Array] = ()
    different: Sequence[Array] = ()

    def allow(self, first: Array, second: Array) -> Mask:
        allowed = np.ones(len(first), np.bool_)
        for is_same, columns in ((True, self.same), (False, self.different)):
            for values in columns:
                one, other = values[first], values[second]
                allowed &= ((one == other) == is_same) | (one < 0) | (other < 0)
        return allowed


class Edges(NamedTuple):
    """Pairs of rows, or of clusters."""

    first: Array
    second: Array
    weight: Array
    """How many compared pairs it stands for."""
    chance: Array
    """Their mean probability."""

    def between(self, labels: Array) -> tuple["Edges", Array]:
        """The edges between the clusters of `labels`, and which each of ours is in, or -1."""
        one, other = labels[self.first], labels[self.second]
        (apart,), places = (one != other).nonzero(), np.full(len(one), -1)
        keys = lower_first(one, other)[apart]
        keys, places[apart] = np.unique(keys, return_inverse=True)
        weight = np.bincount(places[apart], self.weight[apart], len(keys))
        total = np.bincount(places[apart], (self.weight * self.chance)[apart], len(keys))
        return Edges(*rows_of(keys), weight, total / weight), places


class Clustering(NamedTuple):
    labels: Array
    """For each row, the lowest row of its cluster."""
    chances: Array
    stakes: Array
    """For each merge, its probability, and the pairs of rows that it joined."""


def cluster(
    edges: Edges,
    cut: float,
    rules: Constraints,
    n_rows: int,
    *,
    joined: Array,
    bound: Array,
    barred: Array,
) -> Clustering:
    """Merge the likeliest two clusters while their probability exceeds `cut`.

    The last three are two rows by pairs. Those that are `joined` share a cluster whatever the rules
    say, and those that are `bound` as far as they allow. No cluster holds a pair that is `barred`.
    """
    forest = _Forest(components(joined[0], joined[1], n_rows), rules, barred)
    for one, other in bound.T.tolist():
        forest.merge(forest.root(one), forest.root(other))
    start = forest.labels()
    edges = edges.between(start)[0]
    # No merge can cross from one region of likely pairs into another.
    regions = components(edges.first[edges.chance > cut], edges.second[edges.chance > cut], n_rows)
    is_inside = regions[edges.first] == regions[edges.second]
    merges = _agglomerate(forest, Edges(*(part[is_inside] for part in edges)), cut)
    sizes = np.bincount(start)
    chances, stakes = np.array([*merges, (1, sizes @ (sizes - 1) // 2)]).T
    return Clustering(forest.labels(), chances, stakes)


def _agglomerate(forest: "_Forest", edges: Edges, cut: float) -> list[tuple[float, int]]:
    """Returns each merge's probability and stake."""
    sums: dict[int, dict[int, list[float]]] = {}
    heap, merges = [], []
    for one, other, weight, chance in zip(*(part.tolist() for part in edges), strict=True):
        one, other, shared = forest.root(one), forest.root(other), [weight * chance, weight]
        sums.setdefault(one, {})[other] = sums.setdefault(other, {})[one] = shared
        if chance > cut:
            heap.append((-shared[0] / shared[1], one, other))
    heapq.heapify(heap)
    n = dict.fromkeys(sums, 1)
    while heap:
        listed, kept, gone = heapq.heappop(heap)
        if gone not in sums.get(kept, ()):
            continue
        shared = sums[kept][gone]
        # A row of the smaller cluster that was compared with none of the other counts as a no.
        chance = shared[0] / max(shared[1], min(n[kept], n[gone]))
        if chance != -listed:
            if cut < chance < -listed:
                heapq.heappush(heap, (-chance, kept, gone))
            continue
        if len(sums[kept]) < len(sums[gone]):
            kept, gone = gone, kept
        stake = forest.sizes[kept] * forest.sizes[gone]
        if not forest.merge(kept, gone):
            continue
        n[kept] += n[gone]
        merges.append((chance, stake))
        del sums[kept][gone], sums[gone][kept]
        for other, (total, weight) in sums.pop(gone).items():
            del sums[other][gone]
            shared = sums[other][kept] = sums[kept].setdefault(other, [0, 0])
            shared[:] = shared[0] + total, shared[1] + weight
            if shared[0] / shared[1] > cut:
                heapq.heappush(heap, (-shared[0] / shared[1], kept, other))
    return merges


class _Forest:
    """Disjoint sets of rows, which merge only where the rules and the barred pairs allow."""

    def __init__(self, labels: Array, rules: Constraints, barred: Array) -> None:
        self._parents: list[int] = labels.tolist()
        self.sizes: list[int] = np.bincount(labels, minlength=len(labels)).tolist()
        numbers = np.tile(np.arange(len(barred[0])), 2)
        # A barred pair is like a value that its two rows share in a column that must differ.
        self._different = [_held(labels, values) for values in rules.different]
        self._different.append(_held(labels[np.concatenate(barred)], numbers))
        self._same = [_held(labels, values) for values in rules.same]

    def root(self, row: int) -> int:
        parents = self._parents
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    def merge(self, kept: int, gone: int) -> bool:
        """Merge two roots, if they may."""
        if kept == gone:
            return False
        for must_meet, columns in ((True, self._same), (False, self._different)):
            for held in columns:
                if kept in held and gone in held and held[kept].isdisjoint(held[gone]) == must_meet:
                    return False
        for held in (*self._same, *self._different):
            if gone in held:
                held.setdefault(kept, set()).update(held.pop(gone))
        self._parents[gone] = kept
        self.sizes[kept] += self.sizes[gone]
        return True

    def labels(self) -> Array:
        rows = np.arange(len(self._parents))
        return components(rows, np.array(self._parents), len(rows))


def _held(labels: Array, values: Array) -> dict[int, set[int]]:
    """By label, the values of its rows."""
    found: dict[int, set[int]] = {}
    for label, value in zip(
        labels[values >= 0].tolist(), values[values >= 0].tolist(), strict=True
    ):
        found.setdefault(label, set()).add(value)
    return found
