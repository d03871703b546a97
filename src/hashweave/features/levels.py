"""How far apart two values are, on the one scale that every kind of source uses."""

from collections.abc import Sequence

import numpy as np

from hashweave.views import Array

EQUAL, UNLIKE = 0, 7
"""The levels between are each less alike than the one before, in a way that the kind chooses."""


def by_gap(gaps: Array, bounds: Sequence[float]) -> Array:
    """Each gap's level, given the gap at each of the eight. NaN, for a missing value, stays."""
    return np.interp(gaps, bounds, np.arange(UNLIKE + 1))
