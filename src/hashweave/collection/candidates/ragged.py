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

    def edges(self, n_queries: int) -> Array:
        """Where each query's pairs start, and where the last one's end."""
        return self.queries.searchsorted(np.arange(n_queries + 1, dtype=self.queries.dtype))

    def moved(self, start: int) -> "Candidates":
        """With the rows numbered from `start`."""
        return replace(self, rows=self.rows + start) if start else self

    def best(self, depths: Array) -> "Candidates":
        """At most so many rows for each query."""
        edges = self.edges(len(depths))
        counts = np.diff(edges)
        if (counts <= depths).all():
            return self
        return self[np.arange(len(self)) < np.repeat(edges[:-1] + depths, counts)]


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


def united(parts: Sequence[Candidates]) -> Candidates:
    """Every pair once, out of several generators' lists that give a pair the same cost."""
    if len(parts) == 1:
        return parts[0]
    pairs = _joined(parts)
    pairs = pairs[np.lexsort((pairs.rows, pairs.costs, pairs.queries))]
    return pairs[(np.diff(pairs.queries, prepend=-1) != 0) | (np.diff(pairs.rows, prepend=-1) != 0)]


def _joined(parts: Sequence[Candidates]) -> Candidates:
    return Candidates(
        np.concatenate([part.queries for part in parts]),
        np.concatenate([part.rows for part in parts]),
        np.concatenate([part.costs for part in parts]),
    )
