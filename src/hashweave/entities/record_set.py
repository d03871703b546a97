"""The records that `dedupe` or `link` works on, however they were stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hashweave._system.batches import (
    CACHE_ROWS,
)
from hashweave.features.featurised import Featurised
from hashweave.features.sources import Features, Source, Values, fit_features
from hashweave.views import Array, Mask

_FITTED_ROWS = 20_000


@dataclass(frozen=True)
class RecordSet:
    """Each source's value for each row. The order of both follows from their content alone.

    So a sample can be taken by position, and a tie broken by row number.
    """

    sources: Sequence[Source]
    values: Values
    size: int
    n_right: int = 0
    """To link two tables: how many of the rows, from the first on, are the right table's."""
    seed: int = 0

    @cached_property
    def features(self) -> Features:
        """The sources, fitted on a sample and weighed by how well each tells rows apart."""
        sample = slice(0, self.size, self.size // _FITTED_ROWS + 1)
        sources = [replace(source, weight=None) for source in self.sources]
        return fit_features(sources, self._at(sample), len(range(self.size)[sample]), "neighbors")

    @property
    def emphasis(self) -> Array:
        """By source, the weight that the user gave it, or 1."""
        return np.array([source.weight or 1 for source in self.sources], np.float32)

    def without(self, is_dropped: Mask) -> "RecordSet":
        sources = [
            one for one, dropped in zip(self.sources, is_dropped, strict=True) if not dropped
        ]
        return replace(self, sources=sources, values={s.name: self.values[s.name] for s in sources})

    def featurised(self, rows: slice) -> Featurised:
        return Featurised(self.features, self._at(rows), len(range(self.size)[rows]))

    def parts(self) -> Iterator[tuple[int, Featurised]]:
        """Runs of rows of one table, each with the number of its first."""
        for first, last in ((0, self.n_right), (self.n_right, self.size)):
            for start in range(first, last, CACHE_ROWS):
                yield start, self.featurised(slice(start, min(start + CACHE_ROWS, last)))

    def _at(self, rows: slice) -> Values:
        return {name: column[rows] for name, column in self.values.items()}
