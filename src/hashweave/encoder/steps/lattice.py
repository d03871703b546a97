"""A kernel regression that runs in float32, and still gives a row one result in any batch."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hashweave.encoder.steps.base import Step
from hashweave.views import Array

LEAST_GAMMA = 1 / 3
"""With a smaller one, sums of products would pass 2²⁴, where float32 starts to round them."""

_CELLS = 1024
"""Lattice points to a unit."""
_SQUARINGS = 3
_FLOOR = 0.01
_BLOCK_ROWS = 48


@dataclass(frozen=True, eq=False)
class LatticeKernel(Step, name="lattice_kernel"):
    """`k(x) · weights`, where k = max(1 − gamma·‖x − anchor‖²/8, 0.01)⁸ is nearly a Gaussian.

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
        result /= self._peak
        return result

    def features(self, data: Array) -> Array:
        """k(x) itself."""
        return np.divide(self._kernel(self._lifted(data)), self._peak, dtype=np.float64)

    def _kernel(self, points: Array) -> Array:
        """k(x) times `_peak`."""
        anchors, floors, _ = self._expansion
        values = points @ anchors
        np.maximum(values, floors, out=values)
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

    @property
    def _peak(self) -> float:
        return self._expansion[2] ** 2**_SQUARINGS

    @cached_property
    def _expansion(self) -> tuple[Array, Array, float]:
        """Anchors whose product with a lifted row is the base of k, a floor, and the base's unit.

        They are scaled by a power of two, which rounds nothing. The floor is a row, for NumPy
        takes a maximum with that three times faster than with a number.
        """
        one = round(2 ** (_SQUARINGS - 1) * _CELLS**2 / self.gamma)
        unit, exponent = math.frexp(one)
        lifted = self._lifted(self.anchors)
        lifted[:, -2:] = np.column_stack([lifted[:, -1], lifted[:, -2] + one])
        floors = np.full(len(lifted), _FLOOR * unit, np.float32)
        return np.ldexp(lifted.T, -exponent, order="C"), floors, unit
