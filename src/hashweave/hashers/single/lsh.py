"""Locality-sensitive hashing."""

from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.hashers.base import SingleViewHasher
from hashweave.hashers.numerics.pca import column_means
from hashweave.views import Matrix


class LSH(SingleViewHasher):
    """Random hyperplanes (Charikar, 2002): the signs of Gaussian projections.

    Two rows at an angle θ differ in a bit with probability θ/π. Departure: the planes pass through
    the mean rather than the origin, which keeps the bits of non-negative features balanced.
    """

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        planes = rng.standard_normal((data.shape[1], self.n_bits), dtype="float32")
        return HashFunction.linear(planes, centre=column_means(data))
