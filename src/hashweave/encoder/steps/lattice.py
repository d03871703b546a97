"""A kernel regression that runs in float32, and still gives a row one result in any batch."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hashweave.encoder.steps.base import Step
from hashweave.views import Array

LEAST_GAMMA = 1 / 3
"""With a smaller one, sums of products would pass `_EXACT`."""

_EXACT = 2**24
"""float32 holds every whole number up to this."""
_MOST_CELLS = 1024
"""Lattice points to a unit."""
_SQUARINGS = 3
_ONE = 2.25
"""What stands for 1 before the squarings. It comes out of them as 657, the levels of k."""
_LEVELS = _ONE**2**_SQUARINGS
_BLOCK_ROWS = 64


@dataclass(frozen=True, eq=False)
class LatticeKernel(Step, name="lattice_kernel"):
    """`k(x) · weights`, where k = max(1 − gamma·‖x − anchor‖²/8, 0)⁸ is nearly a Gaussian.

    Rows are at most 1 long, and only as many of their columns count as the anchors have. Rows,
    anchors, k and weights are all rounded to lattices, so that both products are of whole numbers,
    which float32 adds exactly in any order. Unlike `exp`, the squarings round alike everywhere.
    """

    anchors: Array
    gamma: float
    weights: Array

    def __call__(self, data: Array) -> Array:
        (weights, units), points = self._whole_weights, self._lifted(data)
        result = np.empty((len(data), len(units)), np.float32)
        for start in range(0, len(data), _BLOCK_ROWS):  # a block's values stay in the cache
            span = slice(start, start + _BLOCK_ROWS)
            np.matmul(self._levels(points[span]), weights, out=result[span])
        return result * (units / _LEVELS)

    def features(self, data: Array) -> Array:
        """k(x) itself."""
        return np.divide(self._levels(self._lifted(data)), _LEVELS, dtype=np.float64)

    @property
    def rounded_weights(self) -> Array:
        return np.multiply(*self._whole_weights)

    def _levels(self, points: Array) -> Array:
        anchors, zeros = self._expansion
        values = points @ anchors
        np.maximum(values, zeros, out=values)
        for _ in range(_SQUARINGS):
            np.square(values, out=values)
        return np.rint(values, out=values)

    def _lifted(self, data: Array) -> Array:
        """Whole numbers (x, −‖x‖²/2, 1), whose product with (a, 1, −‖a‖²/2) is −‖x − a‖²/2."""
        width = self.anchors.shape[1]
        points = np.ones((len(data), width + 2), np.float32)
        cells = np.rint(data[:, :width] * self._scales[0], out=points[:, :width], casting="unsafe")
        points[:, width] = np.rint(np.vecdot(cells, cells) / -2)
        return points

    @cached_property
    def _scales(self) -> tuple[float, int]:
        """The cells to a unit, such that the base of k is counted in a power of two, and that."""
        ratio = 2 ** (_SQUARINGS - 1) / (self.gamma * _ONE)
        exponent = math.frexp(ratio * _MOST_CELLS**2)[1] - 1
        return math.sqrt(2**exponent / ratio), exponent

    @cached_property
    def _expansion(self) -> tuple[Array, Array]:
        """Anchors whose product with a lifted row is the base of k, and a row of zeros.

        NumPy takes the maximum with a row three times faster than with a number.
        """
        lifted, exponent = self._lifted(self.anchors), self._scales[1]
        lifted[:, -2:] = np.column_stack([lifted[:, -1], lifted[:, -2] + round(_ONE * 2**exponent)])
        return np.ldexp(lifted.T, -exponent, order="C"), np.zeros(len(lifted), np.float32)

    @cached_property
    def _whole_weights(self) -> tuple[Array, Array]:
        """Whole numbers, as large as keeps every sum exact, and each column's unit."""
        sums = np.maximum(self.weights.clip(0).sum(axis=0), -self.weights.clip(None, 0).sum(axis=0))
        room = _EXACT / (1.05 * _LEVELS)
        # Leave room for rounding, which adds at most a half to a weight, and at most doubles it.
        units = np.where(sums > 0, sums, 1) / max(room - len(self.weights) / 2, room / 2)
        return np.rint(self.weights / units).astype(np.float32), units
