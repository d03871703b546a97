"""Values that have a vector for each of their passages."""

from typing import NamedTuple

import numpy as np

from hashweave.views import Array


class Passages(NamedTuple):
    vectors: Array
    """Of float32."""
    owners: Array
    """For each vector the place of its value, as int32 and in ascending order."""

    def means(self, n_values: int) -> Array:
        """Each value's mean passage, or zeros if it has none."""
        means = np.zeros((n_values, self.vectors.shape[1]), np.float32)
        counts = np.bincount(self.owners, minlength=n_values)
        ends = counts.cumsum()
        means[counts == 1] = self.vectors[ends[counts == 1] - 1]
        for place in np.flatnonzero(counts > 1):
            means[place] = self.vectors[ends[place] - counts[place] : ends[place]].mean(axis=0)
        return means

    def of_long_values(self) -> "Passages | None":
        """The passages of the values that have more than one, or None if no value has."""
        is_kept = np.bincount(self.owners)[self.owners] > 1
        return Passages(self.vectors[is_kept], self.owners[is_kept]) if is_kept.any() else None
