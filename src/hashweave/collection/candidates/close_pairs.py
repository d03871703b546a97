"""Pairs of stored rows whose codes are close."""

from collections.abc import Iterator

import numpy as np

from hashweave.codes import Codes
from hashweave.index import HammingIndex
from hashweave.views import Array

_ROWS_AT_ONCE = 20_000
_CROWDED = 30
"""With more close codes than this to a row, only each row's nearest are scored."""
_PROBES = 200
_MISSED = 0.01
"""The share of the pairs right at the threshold that sorting may miss."""
_CODES_A_SORT = 3000
"""To sort a row once takes as long as to compare it with so many others."""


def radius_for(min_score: float, n_bits: int) -> int:
    """Three standard deviations past the distance expected of a pair at the threshold."""
    share = np.arccos(min_score) / np.pi
    return min(n_bits, int(np.ceil(n_bits * share + 3 * np.sqrt(n_bits * share * (1 - share)))))


def close_pairs(codes: Codes, n_bits: int, min_score: float) -> Iterator[Array]:
    """Pairs of places, as arrays of two rows. Their number stays proportional to that of codes."""
    keys = codes.view(f"V{codes.shape[1]}").ravel()
    _, leaders, kinds = np.unique(keys, return_index=True, return_inverse=True)
    copies = np.flatnonzero(leaders[kinds] != np.arange(len(codes)))
    yield np.stack([leaders[kinds[copies]], copies])
    # Equal codes need not be equal records, so each is also tried with the next ones in its run.
    order = np.argsort(kinds, kind="stable")
    for gap in range(1, _CROWDED):
        same = kinds[order[gap:]] == kinds[order[:-gap]]
        if not same.any():
            break
        yield np.stack([order[:-gap][same], order[gap:][same]])
    if len(leaders) < 2:
        return
    distinct, radius = codes[leaders], radius_for(min_score, n_bits)
    n_sampled = min(len(distinct).bit_length() + 1, n_bits)
    chance = (1 - np.arccos(min_score) / np.pi) ** n_sampled
    n_sorts = int(-np.log(_MISSED) / chance) + 1
    if n_sorts * _CODES_A_SORT < len(distinct):
        yield leaders[_by_sorting(distinct, n_bits, radius, n_sampled, n_sorts)]
        return
    index = HammingIndex(distinct, n_bits)
    probes = distinct[:: len(distinct) // _PROBES + 1]
    if len(index.within(probes, radius=radius).rows) <= _CROWDED * len(probes):
        found = index.pairs(radius)
        yield leaders[np.stack([found.first, found.second])]
        return
    for start in range(0, len(distinct), _ROWS_AT_ONCE):
        nearest = index.search(distinct[start : start + _ROWS_AT_ONCE], k=_CROWDED // 2)
        owners, ranks = np.nonzero((nearest.distances <= radius) & (nearest.distances > 0))
        yield leaders[np.stack([start + owners, nearest.rows[owners, ranks]])]


def _by_sorting(codes: Codes, n_bits: int, radius: int, n_sampled: int, n_sorts: int) -> Array:
    """Sort by some of the bits, again and again, and try the rows that fall together."""
    rng, places = np.random.default_rng(0), np.arange(len(codes), dtype=np.uint64)
    words = _as_words(codes)
    found: Array = np.empty(0, np.int64)
    columns = np.ascontiguousarray(words.T)
    for _ in range(n_sorts):
        (masks,) = _as_words(np.packbits(rng.permutation(n_bits) < n_sampled)[None])
        keys: Array = np.zeros(len(codes), np.uint64)
        for column, mask in zip(columns, masks, strict=True):
            keys = (keys ^ keys >> 32 ^ column & mask) * 0x9E3779B97F4A7C15
        keys = np.sort((keys ^ keys >> 32) * 0x9E3779B97F4A7C15 >> 32 << 32 | places)
        order = (keys & 0xFFFFFFFF).astype(np.int64)
        keys >>= 32
        starts: Array = np.arange(len(codes))
        parts = [found]
        for gap in range(1, _CROWDED // 4):
            starts = starts[starts + gap < len(codes)]
            starts = starts[keys[starts] == keys[starts + gap]]
            first, second = order[starts], order[starts + gap]
            is_close = np.bitwise_count(words[first] ^ words[second]).sum(axis=1) <= radius
            parts.append((first << 32 | second)[is_close])
        found = np.unique(np.concatenate(parts))
    return np.stack([found >> 32, found & 0xFFFFFFFF])


def _as_words(codes: Codes) -> Array:
    return np.pad(codes, ((0, 0), (0, -codes.shape[1] % 8))).view(np.uint64)
