"""The one interface between a record's features and its code."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from hashweave.codes import Codes
from hashweave.encoder.encoder import Encoder
from hashweave.features.featurised import Featurised
from hashweave.features.settings import Settings
from hashweave.features.sources import Features, Values, Vectors
from hashweave.views import Array, Mask, Matrix

WHOLE = "record"
"""The encoder's name for its view, where it takes a record's whole vector."""

Layout = dict[str, list[int]]
"""Each of the encoder's views, and the places in `Features.views` of the blocks that make it."""
Inputs = tuple[dict[str, Matrix], dict[str, Any]]
"""The views that an encoder takes, and a mask of the rows that have each."""


@dataclass(frozen=True)
class Training:
    """What a coder may learn from: a sample of records, as their sources' values."""

    features: Features
    values: Values
    n_rows: int
    settings: Settings
    labels: Array | None = None

    def vectors(self, rows: Sequence[int]) -> Vectors:
        picked = {name: [column[row] for row in rows] for name, column in self.values.items()}
        return self.features.transform(picked, len(rows))


@dataclass(frozen=True, eq=False)
class Coder(ABC):
    keeps_angles: ClassVar[bool] = False
    """Whether codes only estimate the features' cosine, so that the cosine itself ranks better."""

    method: str
    features: Features
    encoder: Encoder
    layout: Layout | None = None
    """None where the encoder takes a record's whole vector."""
    has_topics: bool = False
    """Whether it learned kinds of records, and so takes whole words alone."""

    @classmethod
    @abstractmethod
    def fit(cls, method: str, training: Training) -> Self: ...

    @abstractmethod
    def inputs(self, vectors: Vectors) -> Inputs: ...

    def vectors(self, rows: Featurised) -> Vectors:
        return rows.vectors(self.features.by_whole_words if self.has_topics else self.features)

    def encode(self, rows: Featurised) -> tuple[Codes, Mask]:
        """The rows' codes, and which rows have one. The others' bytes are zero."""
        (views, present), usable = self.usable_inputs(self.vectors(rows))
        codes = np.zeros((len(usable), (self.encoder.n_bits + 7) // 8), np.uint8)
        if usable.any():
            codes[usable] = self.encoder.encode(views, present=present)
        return codes, usable

    def usable_inputs(self, vectors: Vectors) -> tuple[Inputs, Mask]:
        """The inputs of the rows that have any view, and which rows those are."""
        views, present = self.inputs(vectors)
        usable = np.any([np.zeros(len(vectors.present), np.bool_), *present.values()], axis=0)
        if not usable.all():
            rows = np.flatnonzero(usable)
            views = {name: view[rows] for name, view in views.items()}
            present = {name: mask[rows] for name, mask in present.items()}
        return (views, present), usable

    def encode_queries(self, rows: Featurised) -> tuple[Codes, Mask, Array | None]:
        """As `encode`, and if the coder keeps angles, the values whose signs the codes are."""
        return *self.encode(rows), None

    def knows(self, rows: Featurised) -> Mask:
        """Which rows the encoder can make anything of. Learned ones drop unseen tokens."""
        (views, present), known = self.inputs(self.vectors(rows)), np.zeros(rows.size, np.bool_)
        for branch in self.encoder.embedding.branches:
            if branch.name not in views:
                continue
            if branch.columns is None:
                known |= present[branch.name]
            else:
                held = views[branch.name].tocoo()
                known[held.row[np.isin(held.col, branch.columns)]] = True
        return known
