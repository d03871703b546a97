"""Several vectors to a record, such as the embeddings of its passages that the user made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hashweave.features.base import Block
from hashweave.features.kinds.vector import Vector
from hashweave.features.passages import Passages
from hashweave.tables.cells import vector_lists


@dataclass(frozen=True, eq=False)
class VectorList(Vector, kind="vector list"):
    """Values are as `vector_lists.packed` gives them. A vector of zeros is padding."""

    inferred_for = "lists of vectors of four numbers or more, also written `[[0.1, …], [0.2, …]]`"
    alike_by = "the cosine of their mean directions; a search goes by the best vector"

    format_version = 3
    cells = "vector list"

    def fit(self, values: Sequence[Any]) -> Self:
        return replace(self, width=next(map(vector_lists.width_of, filter(None, values)), 1))

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        return {"": self._directions(values).means(len(values))}

    def passages(self, values: Sequence[Any]) -> Passages | None:
        return self._directions(values).of_long_values()

    def _directions(self, values: Sequence[Any]) -> Passages:
        vectors, owners = vector_lists.unpacked(values, self.width)
        lengths = np.sqrt(np.square(vectors, dtype="f8").sum(axis=1))
        held = lengths > 0
        return Passages((vectors[held] / lengths[held, None]).astype(np.float32), owners[held])
