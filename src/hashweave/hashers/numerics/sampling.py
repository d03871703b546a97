"""Drawing rows."""

import numpy as np
from numpy.random import Generator

from hashweave.views import Array


def sample_rows(n_rows: int, most: int, rng: Generator) -> Array:
    """The numbers of all rows, or of `most` random ones if there are more, in order."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, most, replace=False))
