"""A dense vector, such as an embedding that the user made."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hashweave.errors import InputError
from hashweave.features.base import Block, Featuriser
from hashweave.features.profile import Evidence, Guess, Profile


@dataclass(frozen=True, eq=False)
class Vector(Featuriser, kind="vector", version=2):
    """Values are the bytes of little-endian float32 arrays."""

    inferred_for = "lists of numbers of one length, also written `[0.1, 0.2]`"
    alike_by = "their cosine"

    saved = ("width",)
    format_version = 2
    cells = "vector"
    is_embedding = True

    width: int = 1

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        return Guess(cls.kind, Evidence.STORED) if column.cells == cls.cells else None

    def fit(self, values: Sequence[Any]) -> Self:
        return replace(self, width=len(next(filter(None, values), b"none")) // 4)

    def dense_widths(self) -> dict[str, int]:
        return {"": self.width}

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        zero = bytes(4 * self.width)
        return {"": _stack([value or zero for value in values], self.width)}


@dataclass(frozen=True, eq=False)
class CentredVector(Featuriser, kind="centred vector"):
    """A vector less its column's mean, for measurements that lie in one direction from zero."""

    inferred_for = "only on request, for measurements that all lie on one side of zero"
    alike_by = "their cosine, after centring"

    saved = ("centre", "scale")
    format_version = 2
    cells = "vector"
    is_embedding = True

    centre: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))
    scale: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))

    def fit(self, values: Sequence[Any]) -> Self:
        present = [value for value in values if value is not None][:20_000]
        if not present:
            return self
        rows = _stack(present, len(present[0]) // 4)
        # Shrunk, so that the only row of a tiny table is not centred away to nothing.
        centre = rows.sum(axis=0, dtype=np.float64) / (len(rows) + 1)
        spread = rows.std(axis=0, dtype=np.float64)
        # The vector's own geometry is kept, except that no coordinate may drown the others.
        ceiling = 10 * np.median(spread[spread > 0]) if spread.any() else 1.0
        scale = 1 / np.maximum(spread, ceiling)
        return replace(self, centre=centre.astype(np.float32), scale=scale.astype(np.float32))

    def dense_widths(self) -> dict[str, int]:
        return {"": len(self.centre)}

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        rows = [row for row, value in enumerate(values) if value is not None]
        block = np.zeros((len(values), len(self.centre)), np.float32)
        block[rows] = (_stack([values[r] for r in rows], block.shape[1]) - self.centre) * self.scale
        return {"": block}


def _stack(values: Sequence[bytes], width: int) -> NDArray[np.float32]:
    for value in values:
        if len(value) != 4 * width:
            raise InputError(f"A vector has {len(value) // 4} numbers, where others have {width}.")
    return np.frombuffer(b"".join(values), "<f4").reshape(len(values), width)
