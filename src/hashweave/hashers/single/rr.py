"""Random rotation."""

from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.hashers.base import SingleViewHasher
from hashweave.hashers.numerics.pca import column_means
from hashweave.hashers.numerics.rotation import random_rotation
from hashweave.views import Matrix


class RR(SingleViewHasher):
    """Random rotation (Zhang, 2013): the signs of centred data along random orthogonal axes.

    It is LSH with planes at right angles, which estimates angles with less variance. With more bits
    than columns the planes form a tight frame instead. Gong and Lazebnik's PCA-RR, which rotates
    the principal components, is `itq` with `n_iter=0`.
    """

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        rotation = random_rotation(data.shape[1], self.n_bits, rng)
        return HashFunction.linear(rotation, centre=column_means(data))
