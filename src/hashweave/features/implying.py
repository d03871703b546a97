"""Sources whose agreement follows from another's, as the country's does from the city's."""

import numpy as np

from hashweave.levels import EQUAL, MISSING
from hashweave.views import Array

_FEWEST_PAIRS, _LOOKED_AT = 30, 50_000
_FOLLOWS, _STRANGERS = 0.9, 0.3


def implications(keys: Array, weights: Array) -> Array:
    """Pairs of sources, as rows: the one that implies, and the one that follows.

    Copies of a record agree in everything, so only those count that agree in little else.
    `keys` has a number for each row's value of each source, and 0 for none.
    """
    keys, found = keys[np.random.default_rng(0).permutation(len(keys))[:_LOOKED_AT]], []
    for source in np.argsort(-weights, kind="stable").tolist():
        rows = keys[keys[:, source].argsort(kind="stable")]
        are_equal, are_held = rows[1:] == rows[:-1], (rows[1:] > 0) & (rows[:-1] > 0)
        shares_it = are_equal[:, source] & are_held[:, source]
        counts = are_held[shares_it].sum(axis=0)
        rates = (are_equal & are_held)[shares_it].sum(axis=0) / np.maximum(counts, 1)
        follows = (rates >= _FOLLOWS) & (counts >= _FEWEST_PAIRS)
        rest = weights * counts * ~follows
        if rates @ rest < _STRANGERS * rest.sum() and rest.sum() > _STRANGERS * weights @ counts:
            others = follows.nonzero()[0].tolist()
            found += [
                (source, one) for one in others if one != source and (one, source) not in found
            ]
    return np.array(found, np.int32).reshape(-1, 2)


def count_once(levels: Array, likeness: Array, implied: Array) -> None:
    """Make each agreement that another implies a missing value, in place."""
    is_equal = levels == EQUAL
    for source, follower in implied.tolist():
        follows = is_equal[:, source] & is_equal[:, follower]
        levels[follows, follower], likeness[follows, follower] = MISSING, 0
