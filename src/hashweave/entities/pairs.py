"""Arithmetic on pairs of rows, which are two arrays of row numbers or one of keys."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hashweave.views import Array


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
    order = np.lexsort((-scores, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return ranks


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


def highest(groups: Array, scores: Array, n_groups: int, depth: int, floor: float) -> Array:
    """`depth` by groups: each group's highest scores in order, and `floor` where it has no more."""
    found, scores = np.full((depth, n_groups), floor, scores.dtype), scores.copy()
    for best in found:
        np.maximum.at(best, groups, scores)
        (places,), holders = (scores == best[groups]).nonzero(), np.full(n_groups, -1)
        holders[groups[places]] = places
        scores[holders[holders >= 0]] = floor
    return found


def components(first: Array, second: Array, n_rows: int) -> Array:
    """For each row, the lowest row that these pairs connect it with."""
    graph = sparse.csr_array((np.ones(len(first), np.bool_), (first, second)), (n_rows, n_rows))
    numbers = connected_components(graph, directed=False)[1]
    lowest = np.full(n_rows, n_rows)
    np.minimum.at(lowest, numbers, np.arange(n_rows))
    return lowest[numbers]


def places_among(keys: Array, others: Array) -> Array:
    """Where each key is among the others, or -1."""
    if not (len(keys) and len(others)):
        return np.full(len(keys), -1)
    order = others.argsort()
    places = order[others[order].searchsorted(keys).clip(max=len(others) - 1)]
    return np.where(others[places] == keys, places, -1)
