"""A kernel regression that runs in float32, and still gives a row one result in any batch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hashweave.encoder.steps.base import Step
from hashweave.views import Array

_CELLS = 2048
"""Lattice points to a unit. Sums of products of unit rows then stay below float32's 2²⁴."""
_SQUARINGS = 4
_FLOOR = 0.01
_BLOCK_ROWS = 96


@dataclass(frozen=True, eq=False)
class LatticeKernel(Step, name="lattice_kernel"):
    """`k(x) · weights`, where k = max(1 − gamma·‖x − anchor‖²/16, 0.01)¹⁶ is nearly a Gaussian.

    Rows are at most 1 long, and only as many of their columns count as the anchors have. Both are
    rounded to a lattice, so that their products are whole numbers which float32 adds exactly in
    any order. Unlike `exp`, the squarings also round alike on every processor.
    """

    anchors: Array
    gamma: float
    weights: Array

    def __call__(self, data: Array) -> Array:
        points, result = self._lifted(data), np.empty((len(data), self.weights.shape[1]))
        for start in range(0, len(data), _BLOCK_ROWS):  # a block's values stay in the cache
            span = slice(start, start + _BLOCK_ROWS)
            np.matmul(self._kernel(points[span]).astype(np.float64), self.weights, out=result[span])
        return result

    def features(self, data: Array) -> Array:
        """k(x) itself."""
        return self._kernel(self._lifted(data))

    def _kernel(self, points: Array) -> Array:
        values = points @ self._anchors
        values *= np.float32(2 * self.gamma / (2**_SQUARINGS * _CELLS**2))
        values += 1
        np.maximum(values, _FLOOR, out=values)
        for _ in range(_SQUARINGS):
            np.square(values, out=values)
        return values

    def _lifted(self, data: Array) -> Array:
        """Whole numbers (x, −‖x‖²/2, 1), whose product with (a, 1, −‖a‖²/2) is −‖x − a‖²/2."""
        width = self.anchors.shape[1]
        points = np.ones((len(data), width + 2), np.float32)
        cells = np.rint(data[:, :width] * _CELLS, out=points[:, :width], casting="same_kind")
        points[:, width] = np.rint(np.vecdot(cells, cells) / -2)
        return points

    @cached_property
    def _anchors(self) -> Array:
        lifted = self._lifted(self.anchors)
        lifted[:, -2:] = lifted[:, :-3:-1].copy()
        return np.ascontiguousarray(lifted.T)
