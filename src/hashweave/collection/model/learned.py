"""Codes that a hasher learns, from the record's vector or from a view for each source."""

from typing import Self

import numpy as np
from scipy import sparse

from hashweave.collection.model.coder import WHOLE, Coder, Inputs, Layout, Training
from hashweave.collection.model.layout import (
    choose_layout,
    grouped_views,
    has_pictures_and_words,
    laid_out,
    with_descriptors_joined,
)
from hashweave.collection.records.sample import some_places
from hashweave.errors import InputError
from hashweave.features.sources import Features, Vectors
from hashweave.views import Array, Matrix

_TRAINING_ENTRIES = 20_000_000
_TRAINING_VIEW_ROWS = 250_000


class Learned(Coder):
    @classmethod
    def fit(cls, method: str, training: Training) -> Self:
        from hashweave.hashers import make_hasher
        from hashweave.hashers.base import SingleViewHasher

        features, settings, labels = training.features, training.settings, training.labels
        hasher = make_hasher(method, n_bits=settings.n_bits, random_state=settings.seed)
        _check_supervision(method, hasher.supervision, labels)
        rows = _training_rows(training)
        vectors = training.vectors(rows.tolist())
        layout = None if isinstance(hasher, SingleViewHasher) else choose_layout(features, vectors)
        if layout and method == "weave" and has_pictures_and_words(features.sources):
            layout = with_descriptors_joined(features, layout)
        views, present = _inputs(features, vectors, layout)
        del vectors
        parameters = hasher.get_params()
        if "goal" in parameters:
            hasher.set_params(goal=settings.goal)
        if layout and settings.weights and "view_weights" in parameters:
            weights = {
                name: float(features.weights[members].sum()) for name, members in layout.items()
            }
            hasher.set_params(view_weights=weights)
        kept = np.flatnonzero(np.any(list(present.values()), axis=0))
        hasher.fit(
            {name: view[kept] for name, view in views.items()},
            None if labels is None else labels[rows[kept]],
            present={name: mask[kept] for name, mask in present.items()},
        )
        return cls(method, features, hasher.encoder_, layout)

    def inputs(self, vectors: Vectors) -> Inputs:
        return _inputs(self.features, vectors, self.layout)


def _inputs(features: Features, vectors: Vectors, layout: Layout | None) -> Inputs:
    if layout is None:
        return {WHOLE: _unit_length(vectors)}, {WHOLE: vectors.present.any(axis=1)}
    return laid_out(features, vectors, layout)


def _unit_length(vectors: Vectors) -> Matrix:
    matrix, lengths = vectors.matrix, np.sqrt(vectors.energy.sum(axis=1))
    values = matrix.data / np.repeat(lengths, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _check_supervision(method: str, supervision: str, labels: Array | None) -> None:
    if supervision == "required" and labels is None:
        raise InputError(f"Method {method!r} learns from labels. Name their column with --labels.")
    if supervision == "none" and labels is not None:
        raise InputError(
            f"Method {method!r} takes no labels. Choose one that does, such as 'cca-itq' or 'ksh', "
            "or leave the column out of the sources with --ignore."
        )


def _training_rows(training: Training) -> Array:
    """As many rows as fit in memory: their features, and a hasher's embedding of each view."""
    n_rows = training.n_rows
    probe = training.vectors(range(0, n_rows, n_rows // 500 + 1)).matrix
    size = int(_TRAINING_ENTRIES * probe.shape[0] / max(probe.nnz, 1))
    size = min(size, _TRAINING_VIEW_ROWS // len(grouped_views(training.features)))
    return some_places(n_rows, size, training.settings.seed)
