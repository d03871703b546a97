"""Arithmetic on pairs of rows, which are two arrays of row numbers or one of keys."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hashweave import _native
from hashweave.views import Array, Mask


def keys_of(first: Array, second: Array) -> Array:
    return first.astype(np.int64) << 32 | second


def lower_first(one: Array, other: Array) -> Array:
    """The keys of these pairs, whichever way round they are given."""
    return keys_of(np.minimum(one, other), np.maximum(one, other))


def rows_of(keys: Array) -> tuple[Array, Array]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def unordered(first: Array, second: Array) -> Array:
    """The keys of the different pairs of two rows among these, with the lower row first."""
    return distinct(lower_first(first, second)[first != second])


def distinct(keys: Array) -> Array:
    """The distinct keys in order, several times faster than by `np.unique`."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def ranks_within(groups: Array, scores: Array) -> Array:
    """Each item's place in its group, from 0 for the highest score."""
    groups = (groups - groups.min(initial=0)).astype(np.int32)
    return _native.ranks_within(groups, scores.astype(np.float64), int(groups.max(initial=0)) + 1)


def paired_off(first: Array, second: Array, scores: Array) -> Array:
    """The places of the pairs that win both their rows. `second` has the higher rows."""
    places, is_taken = np.arange(len(scores)), np.zeros(second.max(initial=0) + 1, np.bool_)
    chosen = [places[:0]]
    while len(places):
        chosen.append(best := places[_mutually_best(first[places], second[places], scores[places])])
        is_taken[first[best]] = is_taken[second[best]] = True
        places = places[~(is_taken[first[places]] | is_taken[second[places]])]
    return np.concatenate(chosen)


def _mutually_best(first: Array, second: Array, scores: Array) -> Array:
    """The places of the pairs that are the best of both their rows, which share one numbering."""
    # Ties fall by a hash, or a run of equal pairs would yield only one at a time.
    order = np.lexsort((keys_of(first, second).view(np.uint64) * 0x9E3779B97F4A7C15, -scores))
    first, second, ranks = first[order], second[order], np.arange(len(order))
    best = np.full(max(first.max(initial=0), second.max(initial=0)) + 1, len(order))
    np.minimum.at(best, first, ranks)
    np.minimum.at(best, second, ranks)
    return order[(best[first] == ranks) & (best[second] == ranks)]


def highest(
    first: Array, second: Array, scores: Array, n_rows: int, depth: int, floor: float
) -> Array:
    """Rows by `depth`: the highest scores of their pairs with others in order, and then `floor`."""
    first, second = (rows.astype(np.int32, copy=False) for rows in (first, second))
    return _native.highest(first, second, scores, n_rows, depth, floor)


def components(first: Array, second: Array, n_rows: int) -> Array:
    """For each row, the lowest row that these pairs connect it with."""
    graph = sparse.csr_array((np.ones(len(first), np.bool_), (first, second)), (n_rows, n_rows))
    return lowest_rows(connected_components(graph, directed=False)[1])


def lowest_rows(labels: Array) -> Array:
    """For each row, the lowest row that has its label."""
    lowest, rows = np.full(len(labels), len(labels), np.int32), np.arange(len(labels), dtype="i4")
    np.minimum.at(lowest, labels, rows)
    return lowest[labels]


def by_run(places: Array, sizes: Sequence[int]) -> Iterator[tuple[int, Array, Array]]:
    """For each of some runs that has any of these places: its number, which, and where in it."""
    starts, order = np.cumsum([0, *sizes]), places.argsort(kind="stable")
    bounds = places[order].searchsorted(starts)
    for number in np.diff(bounds).nonzero()[0].tolist():
        chosen = order[bounds[number] : bounds[number + 1]]
        yield number, chosen, places[chosen] - starts[number]


def are_among(keys: Array, ascending: Array) -> Mask:
    if not len(ascending):
        return np.zeros(len(keys), np.bool_)
    return ascending.take(ascending.searchsorted(keys), mode="clip") == keys


def places_among(keys: Array, others: Array) -> Array:
    """Where each key is among the others, or -1."""
    if not (len(keys) and len(others)):
        return np.full(len(keys), -1)
    order = others.argsort()
    places = order[others[order].searchsorted(keys).clip(max=len(others) - 1)]
    return np.where(others[places] == keys, places, -1)
