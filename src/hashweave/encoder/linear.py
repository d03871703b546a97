"""Encoding by one linear map at the speed of the matrix product, with the exact path's codes."""

import numpy as np

from hashweave._system.batches import CACHE_BYTES, batch_size
from hashweave.codes import Codes
from hashweave.encoder.steps.common import Linear
from hashweave.views import Array


def encode_linear(step: Linear, data: Array, tolerance: float) -> tuple[Codes, Array]:
    """The codes of `data`, and the rows whose codes must be computed again in float64.

    A float32 product rounds differently for each shape of batch. A row is doubtful when one of its
    projections is within that rounding of zero, or is not finite.
    """
    n_rows, width = data.shape
    dtype = np.result_type(data.dtype, np.float32)
    weights = step.weights if dtype == np.float32 else step.wide_weights
    offset = step.offset.astype(dtype)
    # A sum of d products strays by about √d roundings of ‖x‖·‖w‖ at the very most.
    rounding = (np.sqrt(width) + 4) * np.finfo(dtype).eps
    per_length = rounding * np.sqrt(np.vecdot(step.wide_weights.T, step.wide_weights.T).max())
    floor = tolerance + 4 * np.finfo(dtype).eps * np.abs(step.offset).max()

    codes = np.empty((n_rows, (len(offset) + 7) // 8), dtype=np.uint8)
    squares, nearest = np.empty(n_rows, dtype), np.empty(n_rows, dtype)
    size = max(256, batch_size(dtype.itemsize * max(weights.shape), CACHE_BYTES))
    starts = np.arange(min(size, n_rows)) * len(offset)
    for start in range(0, n_rows, size):
        span = slice(start, start + size)
        rows = data[span].astype(dtype, copy=False)
        values = rows @ weights
        np.vecdot(rows, rows, out=squares[span])
        values += offset
        codes[span] = np.packbits(values > 0, axis=1)
        np.minimum.reduceat(
            np.abs(values, out=values).ravel(), starts[: len(rows)], out=nearest[span]
        )
    # The smallest normal number covers rows so short that their squares underflow.
    lengths = np.sqrt(squares + width * np.finfo(dtype).tiny)
    return codes, np.flatnonzero(~(nearest > per_length * lengths + floor))
