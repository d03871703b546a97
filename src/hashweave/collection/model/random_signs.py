"""Codes that need no learning: the signs of a random projection of the record's vector."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from hashweave.codes import Codes
from hashweave.collection.model.coder import WHOLE, Coder, Inputs, Training
from hashweave.encoder.encoder import Encoder
from hashweave.encoder.parts import Branch, Embedding, HashFunction
from hashweave.encoder.steps.hashed import HashedSigns
from hashweave.features.base import CROWD
from hashweave.features.featurised import Featurised
from hashweave.features.sources import Vectors
from hashweave.views import Array, Mask, Matrix

RANDOM_SIGNS = "random signs"

_CENTRING_ROWS = 4000


class RandomSigns(Coder):
    keeps_angles = True

    @classmethod
    def fit(cls, method: str, training: Training) -> Self:
        """Centre each source on its own, so that lacking one says nothing about a row."""
        features, settings, n_rows = training.features, training.settings, training.n_rows
        vectors = training.vectors(range(0, n_rows, n_rows // _CENTRING_ROWS + 1))
        plain = HashedSigns(settings.seed, np.empty((0, settings.n_bits)))
        means = []
        for index, view in enumerate(features.views):
            block, count = (
                features.place(index, vectors.blocks[view.name]),
                vectors.present[:, index],
            )
            # Shrunk towards zero, or the rows of a tiny table would be centred away to nothing.
            shares = sparse.csr_array(count[None] * (count.sum() >= CROWD) / (count.sum() + 10))
            means.append(plain(shares @ block)[0])
        signs = HashedSigns(
            settings.seed, -np.array(means, np.float32).reshape(-1, settings.n_bits)
        )
        branch = Branch(WHOLE, features.width + len(features.views), is_sparse=True)
        function = HashFunction((signs,))
        return cls(method, features, Encoder(Embedding((branch,)), function, settings.n_bits, 1e-9))

    def inputs(self, vectors: Vectors) -> Inputs:
        return {WHOLE: _with_flags(vectors)}, {WHOLE: vectors.present.any(axis=1)}

    def encode(self, rows: Featurised) -> tuple[Codes, Mask]:
        if step := self._step:
            return rows.codes(step.seed, step.tail, self.encoder.n_bits, self.encoder.tolerance)
        return super().encode(rows)

    def encode_queries(self, rows: Featurised) -> tuple[Codes, Mask, Array]:
        if step := self._step:
            projections = rows.compiled.projections(step.seed, step.tail, self.encoder.n_bits)
        else:
            projections = self.encoder.project(self.inputs(self.vectors(rows))[0])
        codes = np.packbits(projections > self.encoder.tolerance, axis=1)
        return codes, np.logical_or.reduce(rows.present, axis=1), projections

    def knows(self, rows: Featurised) -> Mask:
        return np.ones(rows.size, np.bool_)

    @cached_property
    def _step(self) -> HashedSigns | None:
        """For the native core. It rounds in its own way, so a model of version 1 keeps NumPy."""
        (step,) = self.encoder.function.steps
        is_later = any(source.featuriser.format_version > 1 for source in self.features.sources)
        return step if is_later and isinstance(step, HashedSigns) else None


def _with_flags(vectors: Vectors) -> Matrix:
    """The vectors, and then a 1 for each view that a row has."""
    matrix, (rows, views) = vectors.matrix, np.nonzero(vectors.present)
    places = matrix.indptr[1:][rows]
    offsets: Array = matrix.indptr + np.concatenate([[0], vectors.present.sum(axis=1).cumsum()])
    buffers = (
        np.insert(matrix.data, places, 1),
        np.insert(matrix.indices, places, matrix.shape[1] + views),
        offsets.astype(matrix.indptr.dtype),
    )
    width = matrix.shape[1] + vectors.present.shape[1]
    return sparse.csr_array(buffers, shape=(matrix.shape[0], width))
