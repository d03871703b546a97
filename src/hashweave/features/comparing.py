"""Records in the form in which pairs of them are compared, source by source."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from hashweave import _native
from hashweave.features.featurised import Featurised
from hashweave.features.sources import Features
from hashweave.levels import CLASH, MISSING, UNLIKE, by_gap
from hashweave.views import Array, Matrix

Repeats = Mapping[str, Sequence[str]]
"""By source, the others whose words it repeats, as a full name repeats the surname."""

_REPEATED = 0.7
_COSINE_GAPS = (1e-4, 0.05, 0.15, 0.3, 0.45, 0.6, 0.8)
_LIKENESS_OF_LEVEL = np.array([1, 0.8, 0.7, 0.55, 0.4, 0.25, 0.1, 0, 0, 0, 0], np.float32)


class Comparable:
    """Rows are numbered from 0 in the order added."""

    def __init__(
        self,
        features: Features,
        lexicon: _native.Lexicon | None,
        repeats: Repeats,
    ) -> None:
        self.features, self.size = features, 0
        self.sources = sources = features.sources
        self._worded = [n for n, source in enumerate(sources) if source.featuriser.tokenised]
        self._parts: dict[int, list[Matrix]] = {
            n: [] for n in range(len(sources)) if n not in self._worded
        }
        self._keys = [np.empty((0, len(sources)), np.uint32)]
        names = [sources[n].name for n in self._worded]
        columns = [
            (sources[n].featuriser.slips, list(map(names.index, repeats.get(sources[n].name, ()))))
            for n in self._worded
        ]
        self._wording = _native.Wording(lexicon, columns) if lexicon and columns else None

    def add(self, rows: Featurised) -> None:
        keys = np.zeros((rows.size, len(self.sources)), np.uint32)
        if self._wording:
            texts = [rows.texts.get(self.sources[n].name) for n in self._worded]
            keys[:, self._worded] = self._wording.add([*texts], rows.size)
        for number, parts in self._parts.items():
            source = self.sources[number]
            values = rows.values.get(source.name) or [None] * rows.size
            if (own := source.featuriser.comparable(values)) is None:
                own = self.features.unit_rows(source.name, values)
            parts.append(own)
            keys[:, number] = _keys(own)
        self._keys.append(keys)
        self.size += rows.size

    @property
    def keys(self) -> Array:
        """Rows by sources: the same number for equal values, and 0 for a missing one."""
        self._keys = [_stacked(self._keys)]
        return self._keys[0]

    def repeats(self) -> Repeats:
        """Of two sources that mostly hold the same words, the one with fewer keeps them."""
        if self._wording is None:
            return {}
        shares, names = self._wording.overlaps(), [self.sources[n].name for n in self._worded]
        is_narrower = (shares > shares.T) | (
            (shares == shares.T) & np.tri(len(names), k=-1, dtype=bool).T
        )
        holds = ((shares >= _REPEATED) & is_narrower).T
        return {
            names[n]: [names[m] for m in row.nonzero()[0]]
            for n, row in enumerate(holds)
            if row.any()
        }

    def compare(self, first: Array, second: Array) -> tuple[Array, Array]:
        """Pairs by sources: the level, and the likeness from 0 to 1."""
        levels = np.empty((len(first), len(self.sources)), np.uint8)
        likeness = np.empty(levels.shape, np.float32)
        if self._wording:
            pairs = (np.ascontiguousarray(rows, np.int32) for rows in (first, second))
            least, most, _, clash = np.moveaxis(self._wording.compare(*pairs), 2, 0)
            mean = (least + most) / 2
            levels[:, self._worded] = _levels_of_words(least, most, mean, clash)
            likeness[:, self._worded] = np.nan_to_num(mean)
        for number, parts in self._parts.items():
            kind, rows = self.sources[number].featuriser, _stacked(parts)
            parts[:] = [rows]
            if kind.comparable([]) is None:
                products = (rows[first] * rows[second]).sum(axis=1)
                has_both = (self.keys[first, number] > 0) & (self.keys[second, number] > 0)
                levels[:, number] = by_gap(np.where(has_both, 1 - products, np.nan), _COSINE_GAPS)
                likeness[:, number] = products.clip(0, 1)
            else:
                levels[:, number] = kind.levels(rows[first], rows[second])
                likeness[:, number] = _LIKENESS_OF_LEVEL[levels[:, number]]
        return levels, likeness


def _levels_of_words(least: Array, most: Array, mean: Array, clash: Array) -> Array:
    """The fourth is a value that the other holds whole, as with Paris and Paris, Texas."""
    conditions = [
        least >= 0.999,
        least >= 0.85,
        least >= 0.7,
        most >= 0.85,
        mean >= 0.6,
        mean >= 0.4,
        mean >= 0.2,
    ]
    plain = np.select(conditions, np.arange(UNLIKE, dtype=np.uint8), np.uint8(UNLIKE))
    clashing = np.where(mean >= 0.3, np.uint8(CLASH) + (mean < 0.6), np.uint8(UNLIKE))
    return np.where(np.isnan(mean), np.uint8(MISSING), np.where(clash > 0, clashing, plain))


def _stacked(parts: Sequence[Matrix]) -> Matrix:
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def _keys(rows: Matrix) -> Array:
    """A sum of the bits of each row's numbers, each times an odd factor of its column."""
    rows = sparse.csr_array(rows if sparse.issparse(rows) else np.nan_to_num(rows + 1e-300, nan=0))
    bits = rows.data.astype(np.float64).view(np.uint64)
    mixed = (
        (bits ^ bits >> 29)
        * (2 * rows.indices.astype(np.uint64) + 1)
        * np.uint64(0x9E3779B97F4A7C15)
    )
    sums = np.diff(np.concatenate([np.zeros(1, np.uint64), mixed.cumsum()])[rows.indptr])
    return np.where(np.diff(rows.indptr) > 0, sums >> 32 | 1, 0)
