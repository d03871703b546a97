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


def radius_for(min_score: float, n_bits: int) -> int:
    """Three standard deviations past the distance expected of a pair at the threshold."""
    share = np.arccos(min_score) / np.pi
    return min(n_bits, int(np.ceil(n_bits * share + 3 * np.sqrt(n_bits * share * (1 - share)))))


def close_pairs(codes: Codes, n_bits: int, radius: int) -> Iterator[Array]:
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
    distinct = codes[leaders]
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
