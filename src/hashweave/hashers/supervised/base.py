"""What the methods that need labels share."""

from abc import abstractmethod
from typing import Any

from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.hashers.base import Hasher, joined
from hashweave.hashers.numerics.labels import Labels, read_labels
from hashweave.views import Matrix, Views


class SupervisedHasher(Hasher):
    """A method for one matrix and its labels. Several views are scaled and joined.

    `y` is a class for each row (−1, None or NaN where unknown), a 0/1 matrix with a column for each
    tag, or `{"similar": pairs}` with pairs of row numbers.
    """

    supervision = "required"

    @abstractmethod
    def _learn(self, data: Matrix, labels: Labels, rng: Generator) -> HashFunction:
        """Learn from a float64 array or CSR array that is not centred, and must not be changed."""

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        labels, embedding = read_labels(y, views), joined(views)
        return embedding, self._learn(embedding(views), labels, rng)
