"""An image, which is described once and gives five views."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from hashweave.errors import import_extra, shown
from hashweave.features.base import Block, Featuriser, Unreadable
from hashweave.features.images.files import Given, locate, on_all_cores, read_picture
from hashweave.features.kinds.short_text import ShortText
from hashweave.features.profile import IGNORED, Evidence, Guess, Profile
from hashweave.tables.images import name_images, names_an_image
from hashweave.views import Array

WIDTHS = {"color": 81, "gabor": 120, "gist": 512, "lbp": 59, "edges": 37}

_HISTOGRAMS = ("lbp", "edges")
_WIDTH = sum(WIDTHS.values())
_PLACES = {
    name: slice(stop - width, stop)
    for (name, width), stop in zip(WIDTHS.items(), np.cumsum([*WIDTHS.values()]), strict=True)
}
_FITTING_ROWS = 20_000
_LEAST_SPREAD = 1e-3
_PROBED = 200


@dataclass(frozen=True, eq=False)
class Picture(Featuriser, kind="image"):
    """Descriptors as standard scores. An extract holds them all, as little-endian float16."""

    inferred_for = "paths of images"
    alike_by = "colour, texture and layout"

    saved = ("centre", "scale")
    medium = "image"
    costly = True

    centre: np.ndarray = field(default_factory=lambda: np.zeros(_WIDTH, np.float32))
    scale: np.ndarray = field(default_factory=lambda: np.ones(_WIDTH, np.float32))

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        if not name_images(column.texts):
            return None
        probed = filter(names_an_image, column.texts[:: len(column.texts) // _PROBED + 1])
        if column.trusts_paths or any(os.path.exists(locate(t, column.folder)) for t in probed):  # noqa: PTH110
            return Guess(cls.kind, Evidence.EVIDENT)
        warning = (
            f"Column {column.name!r} seems to name images, such as {shown(column.texts[0])}, but "
            "their files are not found. A relative path starts in the table's folder."
        )
        reason = "names images that are not found"
        return Guess(IGNORED, Evidence.EVIDENT, reason, ShortText.kind, warning)

    def extract(self, values: Sequence[Given]) -> list[bytes | Unreadable]:
        import_extra("skimage", "images")
        from hashweave.features.images.descriptors import SIDE, describe

        def described(given: Given) -> bytes | Unreadable:
            picture = read_picture(given, SIDE)
            if isinstance(picture, Unreadable):
                return picture
            parts = describe(picture)
            for name in _HISTOGRAMS:
                # The cosine of the roots is Hellinger's measure, which no single bin dominates.
                parts[name] = np.sqrt(parts[name])
            return np.concatenate([parts[name] for name in WIDTHS]).astype("<f2").tobytes()

        return on_all_cores(described, values)

    def fit(self, values: Sequence[Any]) -> Self:
        held = [value for value in values if value is not None]
        if not held:
            return self
        rows = _stack(held[:: len(held) // _FITTING_ROWS + 1])
        # Shrunk, so that the only picture of a tiny table is not centred away to nothing.
        centre = rows.sum(axis=0, dtype=np.float64) / (len(rows) + 1)
        spread = np.sqrt(np.square(rows - centre).mean(axis=0))
        for place in _PLACES.values():
            # A number that hardly varies is mostly noise, and is not blown up to full size.
            spread[place] += max(0.25 * spread[place].mean(), _LEAST_SPREAD)
        return replace(self, centre=centre.astype("f4"), scale=(1 / spread).astype("f4"))

    def dense_widths(self) -> dict[str, int]:
        return WIDTHS

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        rows = [row for row, value in enumerate(values) if value is not None]
        block = np.zeros((len(values), _WIDTH), np.float32)
        block[rows] = (_stack([values[row] for row in rows]) - self.centre) * self.scale
        return {name: block[:, place] for name, place in _PLACES.items()}


def _stack(extracts: Sequence[bytes]) -> Array:
    return np.frombuffer(b"".join(extracts), "<f2").reshape(len(extracts), _WIDTH).astype("f4")
