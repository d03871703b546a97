"""One view as Weave sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Branch
from hashweave.encoder.steps.base import Step
from hashweave.encoder.steps.common import Linear, Normalise, Scale, run, run_in_chunks
from hashweave.hashers.multiview.weave.columns import Columns
from hashweave.hashers.numerics.moments import Block
from hashweave.hashers.numerics.pca import principal_components
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.numerics.scaling import is_narrow
from hashweave.views import Array, Mask, Matrix, Views, spread_rows, squared_norms

_DIMENSIONS = 128
_SAMPLE_ROWS = 20_000
_LARGE_VIEW = 10_000
"""Rows and columns beyond which a sparse view's axes are sought in float32, and in fewer rounds."""


@dataclass
class EmbeddedView:
    """A view's scaled rows and their short dense embedding, for the rows that have the view."""

    branch: Branch
    present: Mask
    scaled: Matrix
    embedder: tuple[Step, ...]
    embedded: Array
    held: float
    """The share of a sparse view's variance that the embedding holds."""
    n_anchors: int
    rng: Generator

    def __post_init__(self) -> None:
        drawn = self.embedded[sample_rows(len(self.embedded), self.n_anchors, self.rng)]
        self.anchors = np.unique(drawn, axis=0)
        # Whether rows mostly repeat, as a category's do, so that nearest neighbors are just ties.
        self.is_discrete = len(self.anchors) <= len(drawn) / 10

    @classmethod
    def of(cls, views: Views, branch: Branch, n_anchors: int, rng: Generator) -> "EmbeddedView":
        scaled, present = branch(views)
        if branch.is_sparse and min(scaled.shape) > _LARGE_VIEW:
            axes = principal_components(scaled.astype(np.float32), _DIMENSIONS, rng, rounds=3)
        else:
            axes = principal_components(scaled, _DIMENSIONS, rng)
        weights, held = axes.axes / np.sqrt(axes.variances.sum()), 1.0
        if branch.is_sparse:
            whole = squared_norms(scaled).mean() - axes.mean @ axes.mean
            held = float(axes.variances.sum() / max(whole, axes.variances.sum()))
        some = scaled[:: 1 + scaled.shape[0] // _SAMPLE_ROWS]
        embedder: tuple[Step, ...] = (Linear.of(weights, centre=axes.mean),)
        if branch.is_sparse and _misses_rows(some @ weights, axes.mean @ weights):
            embedder = (Linear.of(weights), Normalise())
            embedder += (Scale(np.ones(weights.shape[1]), run(embedder, some).mean(axis=0)),)
        embedder += (*lift(run(embedder, some)), Normalise())
        embedded = run_in_chunks(embedder, scaled, np.float32)
        return cls(branch, present, scaled, embedder, embedded, held, n_anchors, rng)

    @classmethod
    def of_points(cls, points: Array, n_anchors: int, rng: Generator) -> "EmbeddedView":
        """Points on a sphere, one for each training row, as a view that only training has."""
        branch, present = Branch("", points.shape[1]), np.ones(len(points), np.bool_)
        return cls(branch, present, points, (), points, 1.0, n_anchors, rng)

    @cached_property
    def columns(self) -> Columns:
        """A sparse view's columns, over all training rows."""
        return Columns.of(spread_rows(self.scaled, self.present))

    def places(self, rows: Array) -> Array:
        """Where those of `rows` that have this view lie in `scaled` and `embedded`."""
        return self._places[rows[self.present[rows]]]

    def block(self, rows: Array) -> Block:
        """The embedding of `rows`."""
        values = self.embedded[self.places(rows)].astype(np.float64)
        return Block(spread_rows(values, self.present[rows]), self.present[rows])

    @cached_property
    def _places(self) -> Array:
        return np.cumsum(self.present) - 1


def _misses_rows(scores: Array, mean: Array) -> bool:
    """Whether the axes hold so little of many rows that, once centred, those would point one way.

    They are then brought to unit length first.
    """
    return bool(np.mean(squared_norms(scores) < mean @ mean) > 0.03)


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
