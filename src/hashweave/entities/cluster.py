"""From pairs to clusters, by average linkage.

Two clusters are as likely to be one thing as the pairs between them are on average. So one stray
pair makes no chain, and a row that lacks much can still join through those that it is like.
"""

from typing import NamedTuple

import numpy as np

from hashweave import _native
from hashweave.entities.pairs import components, lower_first, rows_of
from hashweave.entities.rules import Constraints
from hashweave.views import Array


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
        return Edges(*rows_of(keys), weight.astype(float), total / weight), places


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
    forest = _forest(components(joined[0], joined[1], n_rows), rules, barred)
    forest.bind(*np.ascontiguousarray(bound, np.int32))
    start = forest.labels()
    edges = edges.between(start)[0]
    # No merge can cross from one component of likely pairs into another, so each is done alone.
    is_likely = edges.chance > cut
    regions = components(edges.first[is_likely], edges.second[is_likely], n_rows)
    (inside,) = (regions[edges.first] == regions[edges.second]).nonzero()
    inside = inside[regions[edges.first[inside]].argsort(kind="stable")]
    first, second, weight, chance = (part[inside] for part in edges)
    merges = forest.agglomerate(first, second, weight, chance, regions[first], cut)
    sizes = np.bincount(start)
    chances, stakes = np.append(merges, [[1, sizes @ (sizes - 1) // 2]], axis=0).T
    return Clustering(forest.labels(), chances, stakes)


def _forest(labels: Array, rules: Constraints, barred: Array) -> _native.Forest:
    """Disjoint sets of rows, which merge only where the rules and the barred pairs allow."""
    held = [((own >= 0).nonzero()[0], own[own >= 0]) for own in (*rules.same, *rules.different)]
    # A barred pair is like a value that its two rows share in a column that must differ.
    held.append((np.concatenate(barred), np.tile(np.arange(len(barred[0])), 2)))
    rows, values = (np.concatenate(own).astype(np.int32) for own in zip(*held, strict=True))
    columns = np.arange(len(held), dtype=np.int32).repeat([len(own) for own, _ in held])
    return _native.Forest(labels, rows, columns, values, len(rules.same))
