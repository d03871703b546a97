"""An image, as the vector that a pretrained model gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hashweave.features.base import Unreadable
from hashweave.features.embed.embedding import PretrainedEmbedding
from hashweave.features.images.files import Given, on_all_cores, read_picture
from hashweave.tables.cells.placeholders import FreeText

_PICTURES_AT_ONCE = 16
_PICTURE_SIDE = 256
_MOST_ELONGATED = 8


@dataclass(frozen=True, eq=False)
class ImageEmbedding(PretrainedEmbedding, kind="image embedding"):
    inferred_for = "only on request"
    alike_by = "the cosine of a pretrained model's vectors"

    medium = "image"
    default_model = "facebook/dinov2-small"

    def extract(self, values: Sequence[Given]) -> list[bytes | Unreadable]:
        if values and all(isinstance(value, FreeText) for value in values):
            return [*self._embed(values)]
        results: list[bytes | Unreadable] = []
        for start in range(0, len(values), _PICTURES_AT_ONCE):
            pictures = on_all_cores(_read, values[start : start + _PICTURES_AT_ONCE])
            vectors = iter(self._embed([p for p in pictures if not isinstance(p, Unreadable)]))
            results += [p if isinstance(p, Unreadable) else next(vectors) for p in pictures]
        return results

    def read_free_text(self, text: str) -> str | None:
        return FreeText(text) if self.pin.has_two_towers else None


def _read(given: Given) -> Any:
    picture = read_picture(given, _PICTURE_SIDE)
    if isinstance(picture, Unreadable):
        return picture
    # Models enlarge the shorter side, which would turn a thin strip into gigabytes.
    longest = _MOST_ELONGATED * min(picture.size)
    return picture.resize((min(picture.width, longest), min(picture.height, longest)))
