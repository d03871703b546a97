"""Pairs of rows that were compared."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hashweave.levels import Compared
from hashweave.views import Array

_AT_ONCE = 50_000


@dataclass(frozen=True)
class Pairs:
    first: Array
    second: Array
    compared: Compared

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, which: Array | slice) -> "Pairs":
        return Pairs(self.first[which], self.second[which], self.compared.take(which))

    @property
    def keys(self) -> Array:
        return keys_of(self.first, self.second)

    def places_of(self, first: Array, second: Array) -> Array:
        """Where these pairs are, which must all be there."""
        order = (keys := self.keys).argsort()
        return order[keys.searchsorted(keys_of(first, second), sorter=order)]

    def each(self, function: Callable[[Compared], Array]) -> Array:
        """The function's results for all, worked out in pieces that take little memory."""
        return np.concatenate([function(self.compared.take(span)) for span in spans(len(self))])

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(
            np.concatenate([part.first for part in parts]),
            np.concatenate([part.second for part in parts]),
            Compared.joined([part.compared for part in parts]),
        )


def spans(count: int, size: int = _AT_ONCE) -> Iterator[slice]:
    """At least one."""
    return (slice(start, start + size) for start in range(0, max(count, 1), size))


def keys_of(first: Array, second: Array) -> Array:
    return first.astype(np.int64) << 32 | second


def rows_of(keys: Array) -> tuple[Array, Array]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def unordered(first: Array, second: Array) -> Array:
    """The keys of the different pairs of two rows among these, with the lower row first."""
    keys = np.sort(keys_of(np.minimum(first, second), np.maximum(first, second))[first != second])
    return keys[np.diff(keys, prepend=-1) != 0]


def ranks_within(groups: Array, scores: Array) -> Array:
    """Each item's place in its group, from 0 for the highest score."""
    order = np.lexsort((-scores, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks


def mutually_best(first: Array, second: Array, scores: Array) -> Array:
    """The places of the pairs that are the best of both their rows, which share one numbering."""
    # Ties fall by a hash, or a run of equal pairs would yield only one at a time.
    order = np.lexsort((keys_of(first, second).view(np.uint64) * 0x9E3779B97F4A7C15, -scores))
    first, second, ranks = first[order], second[order], np.arange(len(order))
    best = np.full(max(first.max(initial=0), second.max(initial=0)) + 1, len(order))
    np.minimum.at(best, first, ranks)
    np.minimum.at(best, second, ranks)
    return order[(best[first] == ranks) & (best[second] == ranks)]
