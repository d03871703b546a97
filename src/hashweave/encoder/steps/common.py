"""The steps that most methods share."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from hashweave._system.batches import CACHE_ROWS, spans
from hashweave.encoder.steps.base import Quantiser, Step
from hashweave.views import Array, Mask, Matrix, squared_norms, to_dense


@dataclass(frozen=True, eq=False)
class Scale(Step, name="scale"):
    """`(x − centre) · factors`, column by column. Sparse input takes no centre."""

    factors: Array
    centre: Array | None = None

    def __call__(self, data: Matrix) -> Matrix:
        if sparse.issparse(data):
            return _with_values(data, data.data * self.factors[data.indices])
        return (data if self.centre is None else data - self.centre) * self.factors


@dataclass(frozen=True, eq=False)
class Normalise(Step, name="normalise"):
    """Scale each row to unit length. A row too short to have a direction stays short."""

    def __call__(self, data: Matrix) -> Matrix:
        # The floor keeps rounding noise around zero from being blown up into a direction.
        lengths = np.maximum(np.sqrt(squared_norms(data)), 1e-6)
        if sparse.issparse(data):
            return _with_values(data, data.data / np.repeat(lengths, np.diff(data.indptr)))
        return data / lengths[:, None]


@dataclass(frozen=True, eq=False)
class Linear(Step, name="linear"):
    """`x · weights + offset`. Build it with `Linear.of`."""

    weights: Array
    offset: Array

    @classmethod
    def of(
        cls, weights: Array, *, centre: Array | None = None, offset: Array | float = 0.0
    ) -> "Linear":
        """The map `(x − centre) · weights + offset`, with its weights in float32 if they fit."""
        largest = float(max(weights.max(), -weights.min()))
        fits = largest == 0 or 1e-30 < largest < 1e38
        rounded: Array = np.ascontiguousarray(weights, dtype=np.float32 if fits else np.float64)
        shift = np.zeros(rounded.shape[1]) + offset
        if centre is not None:
            # From the rounded weights, so that the centre maps to `offset` however large it is.
            shift -= np.asarray(centre, dtype=np.float64) @ rounded
        return cls(rounded, shift)

    @cached_property
    def wide_weights(self) -> Array:
        return self.weights.astype(np.float64)

    def __call__(self, data: Matrix) -> Array:
        if sparse.issparse(data) and data.nnz < len(self.weights):
            # A vocabulary's weights are large, so widen only the rows that this batch reads.
            gathered = sparse.csr_array(
                (data.data, np.arange(data.nnz), data.indptr), shape=(data.shape[0], data.nnz)
            )
            values = gathered @ self.weights.take(data.indices, axis=0).astype(np.float64)
        else:
            values = data @ self.wide_weights
        values += self.offset
        return values


@dataclass(frozen=True, eq=False)
class GaussianKernel(Step, name="gaussian_kernel"):
    """`exp(−gamma · ‖x − anchor‖²)` for each row of `anchors`, which may be sparse."""

    anchors: Matrix
    gamma: float

    @cached_property
    def _expansion(self) -> tuple[Matrix, Array]:
        anchors = self.anchors.astype(np.float64)
        return (2 * self.gamma * anchors).T, self.gamma * squared_norms(anchors)

    def __call__(self, data: Matrix) -> Array:
        doubled, anchor_terms = self._expansion
        exponents = to_dense(data @ doubled)
        exponents -= anchor_terms
        exponents -= self.gamma * squared_norms(data)[:, None]
        return np.exp(exponents, out=exponents)


@dataclass(frozen=True, eq=False)
class Sigmoid(Step, name="sigmoid"):
    """The logistic function, which makes a dense layer of a `Linear` before it."""

    def __call__(self, data: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * data)


@dataclass(frozen=True, eq=False)
class Cosine(Step, name="cosine"):
    """`cos(x) + offset`. A `Linear` before it sets the frequencies and phases."""

    offset: Array | float = 0.0

    def __call__(self, data: Array) -> Array:
        return np.cos(data) + self.offset


@dataclass(frozen=True, eq=False)
class Parallel(Step, name="parallel"):
    """Run several chains of steps on the same input, and add up their outputs."""

    chains: tuple[tuple[Step, ...], ...]

    def __call__(self, data: Matrix) -> Array:
        return reduce(np.add, (run(chain, data) for chain in self.chains))


@dataclass(frozen=True, eq=False)
class Beside(Step, name="beside"):
    """Run several chains of steps on the same input, and put their outputs side by side."""

    chains: tuple[tuple[Step, ...], ...]

    def __call__(self, data: Matrix) -> Array:
        return np.hstack([run(chain, data) for chain in self.chains])


@dataclass(frozen=True, eq=False)
class Sign(Quantiser, name="sign"):
    """A 1-bit for each value above zero. Thresholds belong in the offset of the step before."""

    def __call__(self, values: Array) -> Mask:
        return values > 0


def run(steps: tuple[Step, ...], data: Matrix) -> Matrix:
    for step in steps:
        data = step(data)
    return data


def run_in_chunks(steps: tuple[Step, ...], data: Matrix, dtype: type = np.float64) -> Array:
    """`run` on any number of rows, for steps that are wide on the way and end dense."""
    chunks = (data[own].astype(np.float64, copy=False) for own in spans(data.shape[0], CACHE_ROWS))
    return np.concatenate([run(steps, chunk).astype(dtype, copy=False) for chunk in chunks])


def _with_values(matrix: Matrix, values: Array) -> Matrix:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
