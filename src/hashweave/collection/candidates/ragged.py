"""Any number of rows for each query of a batch, and the merging of such lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from hashweave.views import Array


@dataclass(frozen=True)
class Candidates:
    """Pairs of a query and a row, in order of query, cost and row."""

    queries: Array
    rows: Array
    costs: Array
    """Lower is better. They are int32, so that ties fall alike on any machine and in any shard."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Array) -> "Candidates":
        return Candidates(self.queries[which], self.rows[which], self.costs[which])

    def counts(self, n_queries: int) -> Array:
        return np.bincount(self.queries, minlength=n_queries)

    def ranks(self) -> Array:
        """Each pair's place among those of its query, from 0."""
        return np.arange(len(self.rows)) - self.queries.searchsorted(self.queries)

    def moved(self, start: int) -> "Candidates":
        """With the rows numbered from `start`."""
        return replace(self, rows=self.rows + start) if start else self

    def best(self, depths: Array) -> "Candidates":
        """At most so many rows for each query."""
        counts = self.counts(len(depths))
        if (counts <= depths).all():
            return self
        return self[np.arange(len(self)) < (counts.cumsum() - counts + depths).repeat(counts)]

    def ranked(self, costs: Array) -> "Candidates":
        """In order of other costs, from 0 to 65,535. Equal ones keep the order that they had."""
        # To sort one key that ends in the place is several times faster than to sort indirectly.
        keys = (self.queries.astype(np.int64) << 16 | costs) << 32 | np.arange(len(self))
        keys.sort()
        order = keys & 0xFFFFFFFF
        return Candidates(self.queries, self.rows[order], costs[order])

    def cost_at(self, rank: int, n_queries: int) -> Array:
        """For each query that has rows, the cost of the one at this rank, or else of its last."""
        if not len(self):
            return np.zeros(n_queries, np.int32)
        edges = self.queries.searchsorted(np.arange(n_queries + 1, dtype=self.queries.dtype))
        return self.costs[np.minimum(edges[:-1] + rank, edges[1:]) - 1]

    def up_to(self, costs: Array) -> "Candidates":
        """The rows that cost at most so much for each query."""
        return self[self.costs <= costs[self.queries]]


def merged(parts: Iterable[Candidates], depths: Array) -> Candidates:
    """The best of one generator's candidates from several segments or shards.

    The memory that it takes does not grow with the number of parts.
    """

    def merge(first: Candidates, second: Candidates) -> Candidates:
        both = _joined([first, second])
        # Complex numbers sort by their real part and then the other, and a stable sort of two
        # sorted runs is one pass.
        keys = both.queries * 2.0**32 + both.costs + 1j * both.rows
        return both[np.argsort(keys, kind="stable")].best(depths)

    return reduce(merge, parts)


def interleaved(parts: Sequence[Candidates]) -> Candidates:
    """One list, out of several that have no query in common."""
    if len(parts) == 1:
        return parts[0]
    pairs = _joined(parts)
    return pairs[pairs.queries.argsort(kind="stable")]


def united(parts: Sequence[Candidates]) -> Candidates:
    """Every pair of several generators' lists once, at its lowest cost, by query and then row."""
    pairs = _joined(parts)
    keys = pairs.queries.astype(np.int64) << 44 | pairs.rows
    order = keys.argsort()
    (firsts,) = np.diff(keys[order], prepend=-1).nonzero()
    chosen, costs = order[firsts], np.minimum.reduceat(pairs.costs[order], firsts)
    return Candidates(pairs.queries[chosen], pairs.rows[chosen], costs)


def _joined(parts: Sequence[Candidates]) -> Candidates:
    return Candidates(
        np.concatenate([part.queries for part in parts]),
        np.concatenate([part.rows for part in parts]),
        np.concatenate([part.costs for part in parts]),
    )
