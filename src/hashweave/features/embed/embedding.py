"""What the kinds of embedding share: a pretrained model's vector as one view."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from hashweave.errors import InputError, import_extra
from hashweave.features.base import Block, Featuriser
from hashweave.features.embed import locating, networks, supplied
from hashweave.features.passages import Passages
from hashweave.tables.cells import vector_lists
from hashweave.tables.cells.placeholders import FreeText

_FITTING_ROWS = 20_000
_LONGEST_TEXT = 20_000
"""Characters; far more than a model reads at once, and a bound on the work of tokenising."""


@dataclass(frozen=True, eq=False)
class PretrainedEmbedding(Featuriser):
    """A model's vectors. An extract holds one as little-endian float16, or a list of them.

    The lists are those of a pin that `has_passages`, with a vector for each passage of a text.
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
        pinned = locating.pin(name or cls.default_model)
        tied = cls(*pinned.with_passages() if cls.medium == "text" else pinned)
        media = [str(cls.medium), "text"] if tied.pin.has_two_towers else [str(cls.medium)]
        for medium in dict.fromkeys(media):
            networks.check_stable(tied.pin, medium, _samples(medium))
        return tied

    @property
    def pin(self) -> locating.Pin:
        return locating.Pin(self.model, self.revision, self.digest)

    @property
    def format_version(self) -> int:  # type: ignore[override]
        return 1 if self.pin.is_first else 3 if self.pin.has_passages else 2

    def fit(self, values: Sequence[Any]) -> Self:
        held = [value for value in values if value is not None]
        one = held[0] if held else self._embed(_samples(str(self.medium)))[0]
        width = vector_lists.width_of(one) if self.pin.has_passages else len(one) // 2
        uncentred = replace(self, centre=np.zeros(width, "f4"))
        if not held or self.pin.has_two_towers:
            return uncentred
        rows = uncentred.transform(held[:: len(held) // _FITTING_ROWS + 1], 0)[""]
        # Shrunk, so that the few rows of a tiny table are not centred away to nothing.
        return replace(self, centre=(rows.sum(axis=0, dtype="f8") / (len(rows) + 10)).astype("f4"))

    def dense_widths(self) -> dict[str, int]:
        return {"": len(self.centre)}

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        return {"": self._centred(values).means(len(values))}

    def passages(self, values: Sequence[Any]) -> Passages | None:
        return self._centred(values).of_long_values() if self.pin.has_passages else None

    def _centred(self, extracts: Sequence[bytes | None]) -> Passages:
        if self.pin.has_passages:
            vectors, owners = vector_lists.unpacked(extracts, len(self.centre), "<f2")
        else:
            owners = np.flatnonzero([extract is not None for extract in extracts])
            vectors = np.frombuffer(b"".join(filter(None, extracts)), "<f2")
        return Passages(vectors.reshape(len(owners), len(self.centre)) - self.centre, owners)

    def _embed(self, inputs: Sequence[Any]) -> list[bytes]:
        """The extracts of some texts, or of some pictures."""
        if not inputs:
            return []
        medium = "text" if isinstance(inputs[0], str) else "image"
        parts = [self._cut(one) if medium == "text" else [one] for one in inputs]
        vectors = networks.embed(self.pin, medium, [part for own in parts for part in own])
        if len(self.centre) not in (0, vectors.shape[1]):
            raise InputError(
                f"The embedding has {vectors.shape[1]:,} numbers, and the stored ones have "
                f"{len(self.centre):,}. Use the function that the collection was built with."
            )
        lists = np.split(vectors.astype("<f2"), np.cumsum(list(map(len, parts)))[:-1])
        return list(map(self.extract_of, lists))

    def extract_of(self, vectors: np.ndarray) -> bytes:
        return vector_lists.packed(vectors) if self.pin.has_passages else vectors.tobytes()

    def _cut(self, text: str) -> list[str]:
        """What is embedded of a text. A function gets all of it, and free text is never split."""
        valid = text.encode(errors="replace").decode()
        if supplied.is_function(self.pin):
            return [valid]
        if isinstance(text, FreeText):
            return [FreeText(valid[:_LONGEST_TEXT])]
        return (
            networks.passages(self.pin, valid) if self.pin.has_passages else [valid[:_LONGEST_TEXT]]
        )


def _samples(medium: str) -> list[Any]:
    """Two inputs of unlike size and content, to try a model on."""
    if medium == "text":
        return ["a", "the quick brown fox jumps over 2 lazy dogs"]
    pillow, rng = import_extra("PIL.Image", "embed"), np.random.default_rng(0)
    noise = pillow.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8))
    return [noise.resize((320, 240)), pillow.linear_gradient("L").convert("RGB")]
