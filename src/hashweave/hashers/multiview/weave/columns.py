"""A sparse view in full: a walk from each row, through its columns, to the rows that share them.

It need not know that the columns of a link matrix are records, and so serves new rows too.
"""

from dataclasses import dataclass

import numpy as np

from hashweave.encoder.steps.sets import ColumnMean
from hashweave.views import Array, Matrix

_PRIOR = 0.3


@dataclass(frozen=True)
class Columns:
    """A 1 where a row has a column, and how many rows each column has."""

    members: Matrix
    sizes: Array

    @classmethod
    def of(cls, data: Matrix) -> "Columns":
        members = (data != 0).astype(np.float32)
        return cls(members, np.maximum(members.sum(axis=0), 1))

    @property
    def breadth(self) -> float:
        """The share of all rows that a step through a typical column can lead to."""
        return float(np.average(self.sizes, weights=self.sizes)) / self.members.shape[0]

    def spread(self, values: Array) -> Array:
        """For each row, the mean over its columns of their rows' mean `values`."""
        counts = np.maximum(self.members.sum(axis=1), 1)
        return self.members @ self._means(values) / counts[:, None]

    def step(self, values: Array) -> ColumnMean:
        """The same for new rows, but drawn toward zero where they have few columns."""
        return ColumnMean(self._means(values).astype(np.float32), _PRIOR)

    def from_others(self, values: Array) -> Array:
        """What `step` would give each training row if that row had been left out."""
        is_shared = (self.sizes > 1).astype(np.float32)
        each = is_shared / np.maximum(self.sizes - 1, 1)
        sums = self.members @ (each[:, None] * (self.members.T @ values))
        sums -= (self.members @ each)[:, None] * values
        return sums / (self.members @ is_shared + _PRIOR)[:, None]

    def _means(self, values: Array) -> Array:
        return self.members.T @ values / self.sizes[:, None]
