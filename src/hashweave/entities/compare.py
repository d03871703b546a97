"""Comparison vectors: how each source of two rows agrees, in terms that suit any table."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from scipy import sparse

from hashweave import _native
from hashweave._system.batches import (
    spans,
)
from hashweave.entities.pairs import rows_of, unordered
from hashweave.entities.record_set import RecordSet
from hashweave.entities.statistics import TableStatistics, logged, profile_of
from hashweave.features.base import UNLIKE, by_gap
from hashweave.features.featurised import Featurised
from hashweave.views import Array, Matrix

_COSINE_GAPS = (1e-4, 0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1)
_RANDOM_PAIRS, _CELLS_AT_ONCE = 10_000, 200_000


class Term(IntEnum):
    """The bytes of a comparison. native/likeness/agreement.h defines those before `EQUAL`."""

    PRESENT, INNER_SHARE, OUTER_SHARE, SHARED_MASS, SHARED_NUMBERS_MASS = range(5)
    INNER_UNMET_MASS, OUTER_UNMET_MASS, INNER_KNOWN_MASS, OUTER_KNOWN_MASS = range(5, 9)
    INNER_RAREST, OUTER_RAREST, FEWEST_NUMBERS, MOST_NUMBERS, RESPELLED_KNOWN = range(9, 14)
    SHORTENED_SHARE, MOVED_SHARE, EDITS, UNEDITED_SHARE, IS_ANAGRAM = range(14, 19)
    LENGTH_GAP, PREFIX_SHARE, GRAM_COSINE, INNER_IS_FIRST = range(19, 23)
    EQUAL = 23
    NEARNESS = 24
    """By the kind's own measure, or else by cosine."""
    LIKENESS = 25
    SURPRISE = 26
    """How seldom random pairs are as alike."""
    RARER_COUNT, COMMONER_COUNT = 27, 28
    """The term frequencies of the two values."""
    IMPLIED = 29
    """How surely another source that agrees would make this one agree, as a city its country."""


class Level(IntEnum):
    """A comparison in brief, for counting."""

    EQUAL, NEAR, CONTAINED, ALIKE, FAINT, DIFFERENT = range(6)
    CONTRAST = 6
    """Alike, but each has a number or an established word that the other lacks."""
    MISSING = 7


@dataclass(frozen=True)
class Comparisons:
    """Some pairs of rows. `first` is the lower row, which in a link is the right table's."""

    first: Array
    second: Array
    terms: Array
    """Pairs by sources by `Term`, and all 0 where either row lacks the value."""
    levels: Array
    overlaps: Array
    """Pairs by the bytes of native/likeness/agreement.h's `Overlap`."""

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, which: Array | slice) -> "Comparisons":
        return Comparisons(*(part[which] for part in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Comparisons"]) -> "Comparisons":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


class Comparer:
    """A dataset's rows, ready to be compared once all have been added and counted."""

    keys: Array
    """Rows by sources: a hash of the value, and 0 for none."""
    profile: TableStatistics

    def __init__(self, dataset: RecordSet) -> None:
        self._features, self._n_right = dataset.features, dataset.n_right
        self._kinds = kinds = [source.featuriser for source in self._features.sources]
        self._is_text = np.array([kind.tokenised for kind in kinds])
        self._order = np.argsort(~self._is_text, kind="stable")
        self._wording = _native.Wording(len(kinds), int(self._is_text.sum()))
        self._texts: list[tuple[list[Any], int]] = []
        self._keys: list[Array] = []
        self._measured: dict[int, list[Matrix]] = {}
        self._spelt: list[list[str]] = []
        self._surprise = np.zeros((len(kinds), 256), np.uint8)

    def add(self, part: Featurised) -> None:
        values = [part.values[source.name] for source in self._features.sources]
        texts = [kind.spelling(own) for kind, own in zip(self._kinds, values, strict=True)]
        keys = np.empty((part.size, len(texts)), np.uint64)
        self._texts.append(([texts[n] for n in self._order], part.size))
        keys[:, self._order] = self._wording.add(*self._texts[-1])
        for number, source in enumerate(self._features.sources):
            rows = source.featuriser.comparable(values[number])
            if rows is None and texts[number] is None:
                rows = self._features.unit_rows(source.name, values[number])
            if rows is not None:
                self._measured.setdefault(number, []).append(rows)
                keys[:, number] += _keys(rows)
        self._keys.append(keys)
        if not self._spelt:
            self._spelt = [text.folded.split("\0") if text else [] for text in texts]

    def count(self) -> None:
        """Find the identical rows, and count how common each value and word is among the rest."""
        self.keys, self._keys = (keys := np.concatenate(self._keys)), []
        self._measured = {n: [_stacked(parts)] for n, parts in self._measured.items()}
        self.profile = profile = profile_of(self._features, keys, self._spelt, self._n_right)
        (rows,) = profile.is_original.nonzero()
        self._wording.count(rows.astype(np.int32), self._n_right)
        sides = np.split(rows, [rows.searchsorted(self._n_right)]) if self._n_right else [rows] * 2
        size, rng = (
            min(_RANDOM_PAIRS, 5 * len(rows)) * all(map(len, sides)),
            np.random.default_rng(0),
        )
        random = self.compare(*rows_of(unordered(*(rng.choice(side, size) for side in sides))))
        for number, own in enumerate(np.moveaxis(random.terms, 1, 0)):
            counts = np.bincount(own[:, Term.LIKENESS], own[:, Term.PRESENT] > 0, 256)
            as_alike = counts[::-1].cumsum()[::-1] + 1
            self._surprise[number] = 25 * np.log(as_alike[0] / as_alike)

    def compare(self, first: Array, second: Array) -> Comparisons:
        first, second = first.astype(np.int32), second.astype(np.int32)
        size = _CELLS_AT_ONCE // len(self._kinds) + 1
        parts = [self._compare(first[span], second[span]) for span in spans(len(first), size)]
        return Comparisons.joined(parts)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_wording": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The native core's part is made again from the texts."""
        vars(self).update(state)
        self._wording = _native.Wording(len(self._kinds), int(self._is_text.sum()))
        for texts, size in self._texts:
            self._wording.add(texts, size)
        self._wording.count(self.profile.is_original.nonzero()[0].astype(np.int32), self._n_right)

    def _compare(self, first: Array, second: Array) -> Comparisons:
        keys, counts = self.keys, self.profile.counts
        terms = np.zeros((len(first), len(self._kinds), len(Term)), np.uint8)
        terms[:, self._order, : Term.EQUAL], overlaps = self._wording.compare(first, second)
        term = np.moveaxis(terms, 2, 0)
        is_present = term[Term.PRESENT] > 0
        for number in self._measured:
            levels = self._levels(number, first, second)
            is_present[:, number] |= ~np.isnan(levels)
            term[Term.NEARNESS, :, number] = np.nan_to_num(255 - 255 / UNLIKE * levels)
        is_respaced = (term[Term.UNEDITED_SHARE] == 255) & (term[Term.FEWEST_NUMBERS] == 0)
        is_equal = is_present & ((keys[first] == keys[second]) | (self._is_text & is_respaced))
        by_words = term[Term.INNER_SHARE] // 2 + term[Term.OUTER_SHARE] // 2
        is_slip = term[Term.EDITS] <= logged(1 + self._is_text)
        likeness = np.maximum(by_words, term[Term.UNEDITED_SHARE] * is_slip)
        likeness = np.maximum(likeness, term[Term.NEARNESS]).clip(max=245)
        term[Term.PRESENT], term[Term.EQUAL] = 255 * is_present, 255 * is_equal
        term[Term.LIKENESS] = likeness = np.where(is_equal, 255, likeness)
        term[Term.SURPRISE] = self._surprise[np.arange(len(self._kinds)), likeness]
        term[Term.RARER_COUNT] = np.minimum(counts[first], counts[second]) * is_present
        term[Term.COMMONER_COUNT] = np.maximum(counts[first], counts[second]) * is_present
        # The eighth norm stands in for the greatest, and takes one product.
        implied = (is_equal.astype(np.float32) @ self.profile.implications**8) ** (1 / 8)
        term[Term.IMPLIED] = 255 * implied.clip(max=1) * is_present
        is_within = (first < self._n_right) == (second < self._n_right)
        term[Term.INNER_IS_FIRST, is_within] = 128 * is_present[is_within]  # Neither comes first.
        return Comparisons(first, second, terms, _levels_of(term), overlaps)

    def _levels(self, number: int, first: Array, second: Array) -> Array:
        kind, (rows,), keys = self._kinds[number], self._measured[number], self.keys
        if kind.comparable([]) is not None:
            return kind.levels(rows[first], rows[second])
        cosines = (rows[first] * rows[second]).sum(axis=1)
        has_both = (keys[first, number] > 0) & (keys[second, number] > 0)
        return by_gap(np.where(has_both, 1 - cosines, np.nan), _COSINE_GAPS)


def _levels_of(term: Array) -> Array:
    likeness = term[Term.LIKENESS]
    by_likeness = [Level.DIFFERENT, Level.FAINT, Level.ALIKE, Level.NEAR]
    levels = np.repeat(np.array(by_likeness, np.uint8), [64, 76, 50, 66])[likeness]
    are_known = np.minimum(term[Term.INNER_KNOWN_MASS], term[Term.OUTER_KNOWN_MASS]) > 0
    differs = (are_known | (term[Term.FEWEST_NUMBERS] > 0)) & (term[Term.SHARED_MASS] > 0)
    levels[(term[Term.INNER_SHARE] > 215) & (term[Term.OUTER_SHARE] <= 215)] = Level.CONTAINED
    levels[differs & (likeness > 100)] = Level.CONTRAST
    levels[term[Term.EQUAL] > 0] = Level.EQUAL
    levels[term[Term.PRESENT] == 0] = Level.MISSING
    return levels


def _stacked(parts: Sequence[Matrix]) -> Matrix:
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def _keys(rows: Matrix) -> Array:
    """A hash of each row's numbers, and 0 for a row of NaN or a sparse one that is empty."""
    if not sparse.issparse(rows):
        is_zero = rows.dtype == np.float32 and ~rows.any(axis=1, keepdims=True)
        rows = np.nan_to_num(np.where(is_zero, np.nan, rows.astype(np.float64) + 1e-300), nan=0)
    rows = sparse.csr_array(rows)
    bits = rows.data.astype(np.float64).view(np.uint64)
    mixed = (bits ^ bits >> 29) * (2 * rows.indices.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
    sums = np.concatenate([np.zeros(1, np.uint64), (mixed ^ mixed >> 32).cumsum()])
    return np.diff(sums[rows.indptr])
