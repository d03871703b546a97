"""The steps that follow a hasher in a scikit-learn pipeline, and take its packed codes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hashweave.codes import check_codes, unpack
from hashweave.errors import InputError, check_integer, unknown_name
from hashweave.index.hamming import HammingIndex

_MODES = ("distance", "connectivity")


class _TakesCodes(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # Not any matrix of numbers: only packed codes.
        tags.transformer_tags.preserves_dtype = []
        return tags


class BitUnpacker(_TakesCodes):
    """Turns packed codes into a column of 0 or 1 for each bit, for any scikit-learn estimator.

    As in `make_pipeline(ITQ(64), BitUnpacker(), LogisticRegression())`. Without `n_bits`, codes
    whose length is no multiple of 8 keep their padding, as columns of zeros.
    """

    def __init__(self, n_bits: int | None = None) -> None:
        self.n_bits = n_bits

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Note the length of the codes `X`."""
        codes, self.n_bits_ = check_codes(X, self.n_bits)
        self.n_features_in_, self._n_features_out = codes.shape[1], self.n_bits_
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        """The bits of the codes `X`, as floats, in which sums and differences do not wrap round."""
        check_is_fitted(self)
        return unpack(X, self.n_bits_).astype(np.float32)


class HammingNeighbors(_TakesCodes):
    """Turns packed codes into a sparse graph of their nearest training codes, by a `HammingIndex`.

    It stands in for scikit-learn's `KNeighborsTransformer`, ahead of an estimator with
    `metric="precomputed"`. Of codes at one distance, the earliest are taken.

    Args:
        n_neighbors: The neighbors of each row. With `mode="distance"` there is one more, as in
            scikit-learn, for a training row finds itself.
        mode: "distance" gives the number of bits that differ, and "connectivity" gives ones.
        threads: The most to search with, by default one for each core.

    Attributes:
        index_: The `HammingIndex` of the training codes.
    """

    def __init__(
        self, n_neighbors: int = 5, *, mode: str = "distance", threads: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.threads = threads

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Index the codes `X`."""
        self._row_length()
        self.index_ = HammingIndex(X)
        self.n_features_in_ = self.index_.n_bits // 8
        self.n_samples_fit_ = self._n_features_out = len(self.index_)
        return self

    def transform(self, X: ArrayLike) -> sparse.csr_matrix:
        """A row for each code of `X` and a column for each training code, nearest first.

        A distance of 0 is stored like any other.
        """
        check_is_fitted(self)
        if (k := self._row_length()) > self.n_samples_fit_:
            raise InputError(
                f"n_neighbors={self.n_neighbors} needs {k:,} training rows, and there were "
                f"{self.n_samples_fit_:,}. Ask for fewer."
            )
        rows, distances = self.index_.search(X, k, threads=self.threads)
        values = distances.astype(np.float64) if self.mode == "distance" else np.ones(rows.shape)
        return sparse.csr_matrix(
            (values.ravel(), rows.ravel(), np.arange(0, rows.size + 1, k)),
            shape=(len(rows), self.n_samples_fit_),
        )

    def _row_length(self) -> int:
        if self.mode not in _MODES:
            raise unknown_name("mode", self.mode, _MODES)
        return check_integer("n_neighbors", self.n_neighbors, 1) + (self.mode == "distance")
