"""Random rotation."""

from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.hashers.base import SingleViewHasher
from hashweave.hashers.numerics.pca import column_means
from hashweave.hashers.numerics.rotation import random_rotation
from hashweave.views import Matrix


class RR(SingleViewHasher):
    """Random rotation: the signs of centred data along random orthogonal axes.

    It is LSH with planes at right angles, which estimates angles with less variance. With more bits
    than columns the planes form a tight frame instead.

    Departure: Zhang (2013) takes the name from Gong and Lazebnik (2011), who rotate only the top
    principal components. That scores far higher, and is `itq` with `n_iter=0`. The thesis's formula
    and its figures fit the form here.
    """

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        rotation = random_rotation(data.shape[1], self.n_bits, rng)
        return HashFunction.linear(rotation, centre=column_means(data))
