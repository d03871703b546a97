"""Exact search among the real vectors: the reference row, and the truth about who is nearest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hashweave._system.batches import CACHE_ROWS
from hashweave.encoder.parts import Branch
from hashweave.encoder.steps.common import Scale
from hashweave.errors import InputError
from hashweave.hashers.numerics.scaling import scaled_branch
from hashweave.views import Matrix, Views, spread_rows, squared_norms, to_dense


def resolve_distance(distance: str, views: Views) -> str:
    """A lone dense view is taken as it stands. Anything else needs scaling to mean much."""
    if distance != "auto":
        return distance
    matrices = list(views.matrices.values())
    return "euclidean" if len(matrices) == 1 and not sparse.issparse(matrices[0]) else "scaled"


def only(views: Views, names: Sequence[str]) -> Views:
    return replace(
        views,
        matrices={name: views.matrices[name] for name in names},
        present={name: views.present[name] for name in names},
    )


class Space:
    """The database as real vectors, with any scaling learned from the training rows.

    Views stay apart, so that a sparse one stays sparse. A missing view counts as zeros.
    """

    def __init__(self, distance: str, train: Views, database: Views) -> None:
        self._by_angle = distance != "euclidean"
        train = train.with_evidence()
        if distance == "scaled":
            self._branches = [scaled_branch(train, name) for name in database.names]
        else:
            self._branches = _plain_branches(database, centred=not self._by_angle)
        parts = self._embed(database)
        self._squares = sum(map(squared_norms, parts))
        self._columns = [part.T.tocsr() if sparse.issparse(part) else part.T for part in parts]

    def _embed(self, views: Views) -> list[Matrix]:
        parts = []
        for branch in self._branches:
            if branch.is_sparse:
                parts.append(spread_rows(*branch(views)).astype(np.float32))
                continue
            part = np.empty((len(views), branch.width), dtype=np.float32)
            for span, chunk in views.chunks(CACHE_ROWS):
                part[span] = spread_rows(*branch(chunk))
            parts.append(part)
        return parts

    def points(self, views: Views) -> NDArray[np.float32]:
        """The rows as one dense matrix, in which Euclidean distance ranks as this space does."""
        if any(branch.is_sparse for branch in self._branches):
            raise InputError("It needs dense views.")
        points = np.hstack(self._embed(views))
        if self._by_angle:
            points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)
        return points

    def distances(self, queries: Views) -> NDArray[np.float32]:
        """For each query and database row, a number that ranks as their distance does."""
        first, *others = zip(self._embed(queries), self._columns, strict=True)
        products = to_dense(first[0] @ first[1])
        for part, columns in others:
            products += to_dense(part @ columns)
        if self._by_angle:
            products /= -np.sqrt(np.where(self._squares > 0, self._squares, 1))
        else:
            products *= -2
            products += self._squares
        return products


def _plain_branches(views: Views, centred: bool) -> list[Branch]:
    """Move and shrink the views into the range where float32 is precise, which keeps every rank.

    Both amounts are coarse binary fractions, so that whole numbers stay exact and their ties hold.
    """
    observed = {name: views.observed(name) for name in views.names}
    filled = [data for data in observed.values() if data.shape[0]]
    unit = _power_of_two(max(max(float(data.max()), -float(data.min())) for data in filled))
    branches = []
    for name, data in observed.items():
        centre = None
        if centred and not sparse.issparse(data) and len(data):
            step = _power_of_two((float(data.max()) - float(data.min())) / 16)
            centre = np.round(data.mean(axis=0, dtype=np.float64) / step) * step
        branch = Branch.over(views, name)
        width = branch.width if branch.columns is None else len(branch.columns)
        branches.append(branch.then(Scale(np.full(width, 1 / unit), centre)))
    return branches


def _power_of_two(value: float) -> float:
    return 2.0 ** np.floor(np.log2(value)) if value else 1.0
