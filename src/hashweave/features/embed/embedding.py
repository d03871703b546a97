"""What the kinds of embedding share: a pretrained model's vector as one view."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from hashweave.errors import InputError, import_extra
from hashweave.features.base import Block, Featuriser
from hashweave.features.embed import locating, networks, supplied
from hashweave.tables.cells.placeholders import FreeText
from hashweave.views import Array

_FITTING_ROWS = 20_000
_LONGEST_TEXT = 20_000
"""Characters; far more than these models read, and a bound on the work of tokenising."""


@dataclass(frozen=True, eq=False)
class PretrainedEmbedding(Featuriser):
    """A model's vectors. An extract holds one, as little-endian float16.

    They are centred, unless the model has two towers, whose words lie far from its pictures' mean.
    """

    saved = ("model", "revision", "digest", "centre")
    costly = True
    is_embedding = True
    default_model: ClassVar[str]

    model: str = ""
    revision: str = ""
    digest: str = ""
    centre: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    @classmethod
    def named(cls, name: str) -> Self:
        """A featuriser that is tied to the model which goes by this name today."""
        if pinned := supplied.pin(name):
            return cls(*pinned)
        import_extra("transformers", "embed")
        tied = cls(*locating.pin(name or cls.default_model))
        media = [str(cls.medium), "text"] if tied.pin.has_two_towers else [str(cls.medium)]
        for medium in dict.fromkeys(media):
            networks.check_stable(tied.pin, medium, _samples(medium))
        return tied

    @property
    def pin(self) -> locating.Pin:
        return locating.Pin(self.model, self.revision, self.digest)

    @property
    def format_version(self) -> int:  # type: ignore[override]
        return 1 if self.pin.is_first else 2

    def fit(self, values: Sequence[Any], goal: str) -> Self:
        held = [value for value in values if value is not None]
        if not held or self.pin.has_two_towers:
            one = held[0] if held else self._embed(_samples(str(self.medium)))[0]
            return replace(self, centre=np.zeros(len(one) // 2, "f4"))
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

    def _embed(self, inputs: Sequence[Any]) -> list[bytes]:
        """The extracts of some texts, or of some pictures."""
        if not inputs:
            return []
        medium = "text" if isinstance(inputs[0], str) else "image"
        vectors = networks.embed(
            self.pin, medium, list(map(_tidy, inputs)) if medium == "text" else inputs
        )
        if len(self.centre) not in (0, vectors.shape[1]):
            raise InputError(
                f"The embedding has {vectors.shape[1]:,} numbers, and the stored ones have "
                f"{len(self.centre):,}. Use the function that the collection was built with."
            )
        return [row.tobytes() for row in vectors.astype("<f2")]


def _tidy(text: str) -> str:
    tidy = text[:_LONGEST_TEXT].encode(errors="replace").decode()
    return FreeText(tidy) if isinstance(text, FreeText) else tidy


def _samples(medium: str) -> list[Any]:
    """Two inputs of unlike size and content, to try a model on."""
    if medium == "text":
        return ["a", "the quick brown fox jumps over 2 lazy dogs"]
    pillow, rng = import_extra("PIL.Image", "embed"), np.random.default_rng(0)
    noise = pillow.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8))
    return [noise.resize((320, 240)), pillow.linear_gradient("L").convert("RGB")]


def _stack(extracts: Sequence[bytes]) -> Array:
    return np.frombuffer(b"".join(extracts), "<f2").reshape(len(extracts), -1).astype(np.float32)
