"""One view as Weave sees it, and the regression from it onto a target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Branch
from hashweave.encoder.steps.base import Step
from hashweave.encoder.steps.common import GaussianKernel, Linear, Normalise, Parallel, run
from hashweave.hashers.numerics.moments import Block
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.scaling import is_narrow
from hashweave.hashers.numerics.threads import product
from hashweave.views import Array, Mask, Matrix, Views, select_rows, spread_rows, squared_norms

_DIMENSIONS = 128
_ANCHORS_IN_REACH = 10
_RIDGE = 1e-5
_CHUNK_ROWS = 4096


@dataclass
class Strand:
    """A view's scaled rows and their short dense embedding, for the rows that have the view."""

    branch: Branch
    present: Mask
    scaled: Matrix
    embedder: tuple[Step, ...]
    embedded: Array
    anchors: Array
    rng: Generator
    is_discrete: bool
    """Whether rows mostly repeat, as a category's do, so that nearest neighbors are just ties."""

    @classmethod
    def of(cls, views: Views, branch: Branch, n_anchors: int, rng: Generator) -> "Strand":
        scaled, present = branch(views)
        mean, axes, variances = principal_components(scaled, _DIMENSIONS, rng)
        embedder: tuple[Step, ...] = (Linear.of(axes / np.sqrt(variances.sum()), centre=mean),)
        scores = run(embedder, scaled)
        to_sphere = (*lift(scores), Normalise())
        embedder, embedded = embedder + to_sphere, run(to_sphere, scores).astype(np.float32)
        drawn = embedded[sample_rows(len(embedded), n_anchors, rng)]
        anchors = np.unique(drawn, axis=0)
        is_discrete = len(anchors) <= len(drawn) / 10
        return cls(branch, present, scaled, embedder, embedded, anchors, rng, is_discrete)

    def places(self, rows: Array) -> Array:
        """Where those of `rows` that have this view lie in `scaled` and `embedded`."""
        return self._places[rows[self.present[rows]]]

    def block(self, rows: Array, steps: tuple[Step, ...] = ()) -> Block:
        """The embedding of `rows`, sent through `steps`."""
        values = run(steps, self.embedded[self.places(rows)].astype(np.float64))
        return Block(spread_rows(values, self.present[rows]), self.present[rows])

    def regress(self, target: Array, among: Mask | None = None) -> Step:
        """Predict `target` from the embedding and its kernel, learning on the rows `among`."""
        taught = self.present if among is None else self.present & among
        embedded, target = select_rows(self.embedded, taught[self.present]), target[taught]
        kernel, (n_rows, width) = self._kernel(), embedded.shape
        if n_rows == 0:
            return Linear.of(np.zeros((width, target.shape[1])))
        size = width + len(self.anchors)
        total, gram, cross = (
            np.zeros(size),
            np.zeros((size, size)),
            np.zeros((size, target.shape[1])),
        )
        for start in range(0, n_rows, _CHUNK_ROWS):
            points = embedded[start : start + _CHUNK_ROWS].astype(np.float64)
            features = np.hstack([points, kernel(points)])
            total += features.sum(axis=0)
            gram += product(features.T, features)
            cross += product(features.T, target[start : start + _CHUNK_ROWS])
        mean, target_mean = total / n_rows, target.mean(axis=0, dtype=np.float64)
        covariance = gram / n_rows - np.outer(mean, mean)
        # The penalty is relative to each block's total variance, about 1 for the embedding.
        kernel_variance = max(covariance.diagonal()[width:].sum(), 1e-6)
        penalty = _RIDGE * np.where(np.arange(size) < width, 1, kernel_variance)
        weights = np.linalg.solve(
            covariance + np.diag(penalty), cross / n_rows - np.outer(mean, target_mean)
        )
        straight = Linear.of(weights[:width], centre=mean[:width], offset=target_mean)
        return Parallel(((straight,), (kernel, Linear.of(weights[width:], centre=mean[width:]))))

    @cached_property
    def _places(self) -> Array:
        return np.cumsum(self.present) - 1

    def _kernel(self) -> GaussianKernel:
        """A kernel as wide as the distance within which an anchor has ten others."""
        anchors = self.anchors.astype(np.float64)
        norms = squared_norms(anchors)
        squares = np.sort(norms + norms[:, None] - 2 * anchors @ anchors.T, axis=1)
        reach = squares[:, min(_ANCHORS_IN_REACH, len(anchors)) - 1].mean()
        return GaussianKernel(self.anchors, 1 / max(float(reach), 2e-3))


def lift(points: Array) -> tuple[Step, ...]:
    """The steps, if any are needed, after which a centred point's direction tells where it lies.

    Narrow points are moved off the origin, along a dimension of their own.
    """
    if not is_narrow(points):
        return ()
    width, size = points.shape[1], np.sqrt(squared_norms(points).mean())
    return (Linear.of(np.eye(width, width + 1), offset=size * np.eye(width + 1)[width]),)


def representative_rows(presence: Mask, most: int, rng: Generator) -> Array:
    """At most `most` random rows, favouring those with many views and those with rare ones."""
    if len(presence) <= most:
        return np.arange(len(presence))
    appeal = (presence @ (1 / presence.sum(axis=0))) ** 2
    return np.sort(np.argpartition(rng.exponential(size=len(appeal)) / appeal, most)[:most])
