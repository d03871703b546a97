"""What the kinds of embedding share: a pretrained model's vector as one view."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from hashweave.errors import import_extra
from hashweave.features.base import Block, Featuriser
from hashweave.features.embed import locating, networks
from hashweave.views import Array

_FITTING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Embedding(Featuriser):
    """A model's vectors, centred. An extract holds one, as little-endian float16."""

    saved = ("model", "revision", "digest", "centre")
    costly = True
    default_model: ClassVar[str]

    model: str = ""
    revision: str = ""
    digest: str = ""
    centre: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    @classmethod
    def named(cls, name: str) -> Self:
        """A featuriser that is tied to the model which goes by this name today."""
        import_extra("transformers", "embed")
        return cls(*locating.pin(name or cls.default_model))

    def fit(self, values: Sequence[Any], goal: str) -> Self:
        held = [value for value in values if value is not None]
        if not held:
            return replace(self, centre=np.zeros(len(self._embed([self._blank()])[0]) // 2, "f4"))
        rows = _stack(held[:: len(held) // _FITTING_ROWS + 1])
        # Shrunk, so that the few rows of a tiny table are not centred away to nothing.
        return replace(self, centre=(rows.sum(axis=0, dtype="f8") / (len(rows) + 10)).astype("f4"))

    def dense_widths(self) -> dict[str, int]:
        return {"": len(self.centre)}

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        block = np.zeros((len(values), len(self.centre)), np.float32)
        if rows := [row for row, value in enumerate(values) if value is not None]:
            block[rows] = _stack([values[row] for row in rows]) - self.centre
        return {"": block}

    def _blank(self) -> Any:
        """Any input, to learn the width of the vectors from."""
        raise NotImplementedError

    def _embed(self, inputs: Sequence[Any]) -> list[bytes]:
        if not inputs:
            return []
        pinned = locating.Pin(self.model, self.revision, self.digest)
        return [
            row.tobytes() for row in networks.embed(pinned, str(self.medium), inputs).astype("<f2")
        ]


def _stack(extracts: Sequence[bytes]) -> Array:
    return np.frombuffer(b"".join(extracts), "<f2").reshape(len(extracts), -1).astype(np.float32)
