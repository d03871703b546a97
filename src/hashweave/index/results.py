"""What searches return."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Nearest(NamedTuple):
    """One line for each query, in order of distance and then row."""

    rows: NDArray[np.int64]
    distances: NDArray[np.int32]


class Scored(NamedTuple):
    """One line for each query, best first. Of rows with one score, the lowest come first."""

    rows: NDArray[np.int64]
    scores: NDArray[np.float32]


class Within(NamedTuple):
    """Query `i` found `rows[offsets[i] : offsets[i + 1]]`, in order of distance and then row."""

    offsets: NDArray[np.int64]
    rows: NDArray[np.int64]
    distances: NDArray[np.int32]


class Pairs(NamedTuple):
    """Pairs of rows with `first < second`, in order of `first` and then `second`."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    distances: NDArray[np.int32]
