"""PCA hashing."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.hashers.base import SingleViewHasher
from hashweave.hashers.numerics.pca import principal_components
from hashweave.views import Matrix


class PCAH(SingleViewHasher):
    """PCA hashing (Wang, Zhang, Jing and Ma, 2006): principal components cut at their medians.

    It gives at most one bit a column. Bits beyond the rank of the data are always zero.
    """

    _needs = ("a column a bit",)

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        self._need_columns(data.shape[1])
        self._need_rows(data.shape[0], self.n_bits + 1)
        mean, axes, _ = principal_components(data, self.n_bits, rng)
        axes = np.pad(axes, ((0, 0), (0, self.n_bits - axes.shape[1])))
        scores = HashFunction.linear(axes, centre=mean).project(data)
        return HashFunction.linear(axes, centre=mean, thresholds=np.median(scores, axis=0))
