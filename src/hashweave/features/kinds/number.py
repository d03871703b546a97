"""A number, as overlapping bins over its percentile."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hashweave.features import tokens
from hashweave.features.base import CROWD, Block, Featuriser, TextColumn, by_gap
from hashweave.features.profile import Evidence, Guess, Profile
from hashweave.features.text.words import folded_column
from hashweave.tables.cells.placeholders import Placeholders
from hashweave.views import Array

_STEPS = 16
_KNOTS = 512
_GAPS = (0, 0.001, 0.005, 0.02, 0.06, 0.2, 0.5, 1)
"""As shares of the larger number."""


@dataclass(frozen=True, eq=False)
class Number(Featuriser, kind="number"):
    """Triangular bins, four to a value, so that similarity fades with the distance in rank."""

    inferred_for = "columns in which nine values in ten are numbers, such as `$1,299.00`"
    alike_by = "their distance in rank"

    saved = ("knots", "ranks")
    cells = "number"
    as_typed = False
    stands_alone = False

    knots: np.ndarray = field(default_factory=lambda: np.zeros(1))
    ranks: np.ndarray = field(default_factory=lambda: np.full(1, 0.5))

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        return Guess(cls.kind, Evidence.PARSED) if column.numeric else None

    def fit(self, values: Sequence[Any]) -> Self:
        numbers = _as_numbers(values)
        numbers = np.sort(numbers[np.isfinite(numbers)])
        if not len(numbers):
            return self
        return self._with_knots(
            numbers[np.linspace(0, len(numbers) - 1, _KNOTS).astype(int)], numbers
        )

    def blurred(self, values: Sequence[Any]) -> Self:
        """Each knot gives way to the round numbers beside it: the rounder, the fewer are near."""
        numbers = _as_numbers(values)
        numbers = np.sort(numbers[np.isfinite(numbers)])
        if not len(numbers):
            return self
        first = numbers.searchsorted(self.knots) - CROWD // 2
        first = first.clip(0, max(len(numbers) - CROWD, 0))
        spreads = numbers[(first + CROWD - 1).clip(max=len(numbers) - 1)] / 2 - numbers[first] / 2
        counts = numbers.searchsorted(self.knots, "right") - numbers.searchsorted(self.knots)
        spreads = np.where(spreads > 0, spreads, np.abs(self.knots) / 2).clip(1e-300)
        steps = 10 ** np.floor(np.log10(spreads) + np.log10(2))
        rounded = [way(self.knots / steps) * steps for way in (np.floor, np.ceil)]
        return self._with_knots(np.where(counts >= CROWD, self.knots, rounded), numbers)

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        numbers = _as_numbers(values)
        present = np.isfinite(numbers)
        places = np.interp(numbers[present], self.knots, self.ranks)[:, None] * _STEPS + 1
        bins = places.astype(np.int32) + np.arange(-1, 3, dtype=np.int32)
        heights = (2 - np.abs(places - bins)).astype(np.float32)
        columns = bins + salt % (tokens.N_BUCKETS - 2 * _STEPS)
        offsets = 4 * np.concatenate([[0], present.cumsum()]).astype(np.int32)
        shape = (len(values), tokens.N_BUCKETS)
        return {"": csr_array((heights.ravel(), columns.ravel(), offsets), shape=shape)}

    def spelling(self, values: Sequence[Any]) -> TextColumn:
        return TextColumn(folded_column(Placeholders().texts(values)))

    def comparable(self, values: Sequence[Any]) -> Array:
        numbers = _as_numbers(values)
        return np.where(np.isfinite(numbers), numbers, np.nan)[:, None]

    def _with_knots(self, knots: Array, numbers: Array) -> Self:
        knots = np.unique(knots[np.isfinite(knots)])
        middles = numbers.searchsorted(knots, "left") + numbers.searchsorted(knots, "right")
        return replace(self, knots=knots, ranks=middles / (2 * len(numbers)))

    def levels(self, first: Array, second: Array) -> Array:
        larger = np.maximum(np.maximum(np.abs(first), np.abs(second)), 1e-300)
        return by_gap(np.abs(first / larger - second / larger)[:, 0], _GAPS)


def _as_numbers(values: Sequence[Any]) -> NDArray[np.float64]:
    if set(map(type, values)) <= {int, float, type(None)}:
        return np.array(values, np.float64)
    return np.array([v if isinstance(v, int | float) else None for v in values], np.float64)
