"""How alike two values are, on the one scale that every kind of source uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hashweave.views import Array

EQUAL, UNLIKE = 0, 7
"""The levels between are each less alike than the one before, in a way that the kind chooses."""
CLASH = 8
"""Alike but for a differing number. The next level is somewhat alike, with a differing number."""
MISSING = 10


class Compared(NamedTuple):
    """Pairs by sources."""

    levels: Array
    likeness: Array
    """From 0 to 1, and 0 where a value is missing."""
    chance: Array
    """The share of other records that have the commoner of the two values."""

    def take(self, pairs: Array | slice) -> "Compared":
        return Compared(*(part[pairs] for part in self))

    @classmethod
    def joined(cls, parts: Sequence["Compared"]) -> "Compared":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def by_gap(gaps: Array, bounds: Sequence[float]) -> Array:
    """The level of the first of seven bounds that a gap does not exceed. NaN is missing."""
    return np.where(np.isnan(gaps), MISSING, np.searchsorted(bounds, gaps))
