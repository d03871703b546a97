"""Predicting a target from one view: from its embedding, a kernel on that, and its columns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import linalg

from hashweave._system.batches import CACHE_ROWS
from hashweave.encoder.steps.base import Step
from hashweave.encoder.steps.common import Linear, Parallel
from hashweave.encoder.steps.lattice import LEAST_GAMMA, LatticeKernel
from hashweave.hashers.multiview.weave.embedded_view import EmbeddedView
from hashweave.hashers.numerics.moments import Block
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.threads import product
from hashweave.views import Array, Mask, spread_rows, squared_norms

_KERNEL_AXES = 64
_ANCHORS_IN_REACH = 10
_RIDGE = 1e-5
_RIDGES_TRIED = _RIDGE * np.logspace(0, 5, 11)
_ENOUGH_WITHOUT_KERNEL = 0.97
_MOST_ROWS = 30_000


class Regression:
    """A ridge regression of `target` on a view, learned on the rows `among`.

    With `uses_columns`, a sparse view also gives the mean target of the rows that share a row's
    columns. With `validates`, cross-validation sets the ridge. Without it the ridge is slight,
    which suits a target that was made from the views and holds no noise of its own.
    """

    def __init__(
        self,
        view: EmbeddedView,
        target: Array,
        among: Mask | None = None,
        *,
        uses_columns: bool = False,
        validates: bool = False,
    ) -> None:
        self._view, self._target, self._kernel = view, target, _kernel(view)
        uses_columns &= view.branch.is_sparse
        self._told = view.columns.from_others(target) if uses_columns else target[:, :0]
        rows = np.flatnonzero(view.present if among is None else view.present & among)
        self._rows = rows[sample_rows(len(rows), _MOST_ROWS, view.rng)]
        width = view.embedded.shape[1]
        self._span = slice(width, width + len(self._kernel.anchors))
        self._whitening: Array | None = None
        self._solve(validates)

    def steps(self) -> tuple[Step, ...]:
        """The steps from the view's scaled rows to the prediction."""
        straight, curved, told = np.split(self._weights, [self._span.start, self._span.stop])
        kernel = replace(self._kernel, weights=curved)
        used = np.vstack([straight, kernel.rounded_weights, told])
        plane = Linear.of(straight, offset=self._target_mean - self._mean @ used)
        last = Parallel(((plane,), (kernel,))) if curved.any() else plane
        chain = (*self._view.embedder, last)
        if not len(told):
            return chain
        by_columns = self._view.columns.step(self._target @ told.astype(np.float32))
        return (Parallel((chain, (by_columns,))),)

    def predict(self, rows: Array) -> Block:
        """The predictions for training rows: if it validates, as though each had been left out."""
        present = self._view.present[rows]
        parts = [np.zeros((0, self._target.shape[1]))]
        for chunk, features in self._features(rows[present]):
            features -= self._mean
            values = product(features, self._weights) + self._target_mean
            if self._whitening is not None:
                seen = np.isin(chunk, self._rows)
                sway = (1 + squared_norms(product(features[seen], self._whitening))) / len(
                    self._rows
                )
                errors = self._target[chunk[seen]] - values[seen]
                values[seen] -= errors * (sway / np.maximum(1 - sway, 1e-6))[:, None]
            parts.append(values)
        return Block(spread_rows(np.concatenate(parts), present), present)

    def _features(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        for start in range(0, len(rows), CACHE_ROWS):
            chunk = rows[start : start + CACHE_ROWS]
            points = self._view.embedded[self._view.places(chunk)]
            parts = [points, self._kernel.features(points), self._told[chunk]]
            yield chunk, np.hstack(parts, dtype=np.float64)

    def _solve(self, validates: bool) -> None:
        size, count = self._span.stop + self._told.shape[1], max(len(self._rows), 1)
        target = self._target[self._rows].astype(np.float64)
        self._target_mean = target.sum(axis=0) / count
        self._mean, gram = np.zeros(size), np.zeros((size, size))
        cross = np.zeros((size, target.shape[1]))
        for chunk, features in self._features(self._rows):
            self._mean += features.sum(axis=0) / count
            gram += product(features.T, features)
            cross += product(features.T, self._target[chunk] - self._target_mean) / count
        covariance = gram / count - np.outer(self._mean, self._mean)
        # The penalty is relative to each block's total variance, about 1 for the embedding.
        units = np.ones(size)
        units[self._span] = max(covariance.diagonal()[self._span].sum(), 1e-6)
        if validates:
            variance = squared_norms(target - self._target_mean).sum() / count
            self._whitening = _validated(covariance, units, cross, variance, count)
            self._weights = self._whitening @ (self._whitening.T @ cross)
            return
        covariance += np.diag(_RIDGE * units)
        self._weights = np.linalg.solve(covariance, cross)
        if count <= size:  # so few rows are fitted by anything, and cannot show what is needless
            return
        # The kernel is most of the cost of encoding, and adds nothing to a large graph's columns.
        rest = np.delete(np.arange(size), self._span)
        plain = np.linalg.solve(covariance[np.ix_(rest, rest)], cross[rest])
        if np.vdot(plain, cross[rest]) > _ENOUGH_WITHOUT_KERNEL * np.vdot(self._weights, cross):
            self._weights[rest], self._weights[self._span] = plain, 0


def _validated(covariance: Array, units: Array, cross: Array, variance: float, count: int) -> Array:
    """The W for which W·Wᵀ inverts the covariance, under the ridge of least GCV error."""
    scale = units**-0.5
    values, vectors = linalg.eigh(covariance * np.outer(scale, scale), driver="evd")
    values, vectors = np.maximum(values, 0), scale[:, None] * vectors
    penalised = values + _RIDGES_TRIED[:, None]
    explained = ((2 * penalised - values) / penalised**2) @ squared_norms(vectors.T @ cross)
    # Counting each degree of freedom 1.4 times keeps few rows from being interpolated.
    freedom = 1 - (1 + 1.4 * (values / penalised).sum(axis=1)) / count
    errors = np.where(freedom > 0, (variance - explained) / np.maximum(freedom, 1e-9) ** 2, np.inf)
    return vectors / np.sqrt(penalised[-1 - errors[::-1].argmin()])


def _kernel(view: EmbeddedView) -> LatticeKernel:
    """A kernel as wide as the distance within which an anchor has ten others, with no weights."""
    anchors = np.ascontiguousarray(view.anchors[:, :_KERNEL_AXES])
    norms = squared_norms(anchors)
    squares = norms + norms[:, None] - 2 * anchors @ anchors.T
    rank = min(_ANCHORS_IN_REACH, len(anchors)) - 1
    reach = float(np.partition(squares, rank, axis=1)[:, rank].mean())
    gamma = max(1 / max(reach, 2e-3), LEAST_GAMMA)
    return LatticeKernel(anchors, gamma, np.zeros((len(anchors), 0)))
