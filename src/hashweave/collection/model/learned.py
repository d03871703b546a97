"""Codes that a hasher learns, from the record's vector or from a view for each source."""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy import sparse

from hashweave.collection.model.coder import WHOLE, Coder, Inputs, Layout, Training
from hashweave.collection.model.layout import (
    choose_layout,
    grouped_views,
    laid_out,
    with_descriptors_joined,
)
from hashweave.encoder.steps.combine import Abreast
from hashweave.encoder.steps.common import Normalise
from hashweave.errors import InputError, option
from hashweave.features.choosing import has_pictures_and_words
from hashweave.features.sources import Features, Vectors
from hashweave.tables.sample import some_places
from hashweave.views import Array, Matrix, as_views, spread_rows

_TRAINING_ENTRIES = 20_000_000
_TRAINING_VIEW_ROWS = 250_000


class Learned(Coder):
    @classmethod
    def fit(cls, method: str, training: Training) -> Self:
        from hashweave.hashers import make_hasher
        from hashweave.hashers.base import SingleViewHasher

        features, settings, labels = training.features, training.settings, training.labels
        if has_topics := settings.goal == "topics":
            training = replace(training, features=features.by_whole_words)
        hasher = make_hasher(method, n_bits=settings.n_bits, random_state=settings.seed)
        parameters = hasher.get_params()
        if "supervised" in parameters:
            hasher.set_params(supervised=labels is not None)
        _check_supervision(method, hasher.supervision, labels)
        rows = _training_rows(training)
        vectors = training.vectors(rows.tolist())
        layout = None if isinstance(hasher, SingleViewHasher) else choose_layout(features, vectors)
        if layout and method == "weave" and has_pictures_and_words(features.sources):
            layout = with_descriptors_joined(features, layout)
        views, present = _inputs(features, vectors, layout)
        del vectors
        if "goal" in parameters:
            hasher.set_params(goal=_hashers_goal(training))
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
        return cls(method, features, hasher.encoder_, layout, has_topics)

    def inputs(self, vectors: Vectors) -> Inputs:
        return _inputs(self.features, vectors, self.layout)

    @property
    def has_points(self) -> bool:
        """Whether the codes are cut from points that tell both a row's kind and the very row."""
        return isinstance(self.encoder.embedding.combiner, Abreast)

    def points(self, vectors: Vectors) -> Array:
        """The rows' embeddings at unit length. A row with none of the views gets zeros."""
        (views, present), usable = self.usable_inputs(vectors)
        if not usable.any():
            return np.zeros((len(usable), 1))
        held = as_views(views, present, self.encoder.views)
        return spread_rows(Normalise()(self.encoder.embedding.in_chunks(held)), usable)


def _hashers_goal(training: Training) -> str:
    """Labels can teach only topics, and words should find the very picture besides its kind."""
    if training.settings.goal == "neighbors":
        return "neighbors" if training.labels is None else "both"
    return "both" if has_pictures_and_words(training.features.sources) else "topics"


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
        raise InputError(
            f"Method {method!r} learns from labels. Name their column with {option('labels')}."
        )
    if supervision == "none" and labels is not None:
        raise InputError(
            f"Method {method!r} takes no labels. Choose one that does, such as 'weave' or 'ksh', "
            f"or leave the column out of the sources with {option('ignore')}."
        )


def _training_rows(training: Training) -> Array:
    """As many rows as fit in memory: their features, and a hasher's embedding of each view."""
    n_rows = training.n_rows
    probe = training.vectors(range(0, n_rows, n_rows // 500 + 1)).matrix
    size = int(_TRAINING_ENTRIES * probe.shape[0] / max(probe.nnz, 1))
    size = min(size, _TRAINING_VIEW_ROWS // len(grouped_views(training.features)))
    return some_places(n_rows, size, training.settings.seed)
