"""Comparison vectors: how each source of two rows agrees, in terms that suit any table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np
from scipy import sparse

from hashweave import _native
from hashweave._system.batches import CACHE_BYTES, batch_size, spans
from hashweave._system.workspace import Stored
from hashweave.entities.encoding import EncodedPart, Wording, text_first
from hashweave.entities.pairs import rows_of, unordered
from hashweave.entities.statistics import TableStatistics, profile_of
from hashweave.features.base import UNLIKE, Featuriser, by_gap
from hashweave.features.featurised import Featurised
from hashweave.views import Array, Matrix

_COSINE_GAPS = (1e-4, 0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1)
_RANDOM_PAIRS = 10_000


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
    likeness: Array
    """From 0 to 1. A missing value counts a little against it."""

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, which: Array | slice) -> "Comparisons":
        parts = vars(self).values()
        if isinstance(which, slice):
            return Comparisons(*(part[which] for part in parts))
        return Comparisons(*(part.take(which, axis=0) for part in parts))


@dataclass(frozen=True)
class Comparer:
    """A dataset's rows, ready to be compared. native/likeness/comparison.cpp does that."""

    kinds: Sequence[Featuriser]
    wording: Wording
    order: Array
    """By column of the wording, its source."""
    keys: Array
    measured: dict[int, Matrix]
    """These two are as in an `EncodedPart`."""
    profile: TableStatistics
    surprise: Array
    """Sources by likenesses: how seldom random pairs are as alike."""

    @classmethod
    def of(
        cls, head: Featurised, parts: Sequence[Stored[EncodedPart]], places: Array, n_right: int
    ) -> tuple["Comparer", Array | None]:
        """Join and count the parts, whose rows get the numbers in `places`. Also gives any codes.

        `head` are some first rows of the result.
        """
        features = head.features
        words, keys, measured, codes = _joined(parts, places)
        profile = profile_of(head, keys, n_right)
        wording = Wording.of(features, words, places, profile.is_original, n_right)
        kinds = [source.featuriser for source in features.sources]
        blank = np.zeros((len(kinds), 256), np.uint8)
        comparer = cls(kinds, wording, text_first(features), keys, measured, profile, blank)
        return replace(comparer, surprise=comparer._surprise()), codes

    def compare(self, first: Array, second: Array) -> Comparisons:
        first, second, profile = first.astype(np.int32), second.astype(np.int32), self.profile
        nearness = [self._nearness(number, first, second) for number in range(len(self.kinds))]
        found = _native.compare_pairs(
            self.wording, self.order, self.keys, profile.counts, self.surprise,
            profile.implications**8, profile.weights, profile.n_right, first, second, nearness,
        )  # fmt: skip
        return Comparisons(first, second, *found)

    def _surprise(self) -> Array:
        (rows,), n_right = self.profile.is_original.nonzero(), self.profile.n_right
        sides = np.split(rows, [rows.searchsorted(n_right)]) if n_right else [rows] * 2
        size = min(_RANDOM_PAIRS, 5 * len(rows)) * all(map(len, sides))
        rng, found = np.random.default_rng(0), np.empty_like(self.surprise)
        random = self.compare(*rows_of(unordered(*(rng.choice(side, size) for side in sides))))
        for number, own in enumerate(np.moveaxis(random.terms, 1, 0)):
            counts = np.bincount(own[:, Term.LIKENESS], own[:, Term.PRESENT] > 0, 256)
            as_alike = counts[::-1].cumsum()[::-1] + 1
            found[number] = 25 * np.log(as_alike[0] / as_alike)
        return found

    def _nearness(self, number: int, first: Array, second: Array) -> Array | None:
        """By a source's own measure, from 0 to 255, and -1 where a value is missing."""
        if (rows := self.measured.get(number)) is None:
            return None
        found = np.empty(len(first), np.int16)
        row_bytes = rows.data.nbytes / rows.shape[0]
        for span in spans(len(first), batch_size(4 * row_bytes, CACHE_BYTES)):
            levels = self._levels(number, first[span], second[span])
            found[span] = np.where(np.isnan(levels), -1, 255 - 255 / UNLIKE * levels)
        return found

    def _levels(self, number: int, first: Array, second: Array) -> Array:
        kind, rows, keys = self.kinds[number], self.measured[number], self.keys
        if type(kind).levels is not Featuriser.levels:
            return kind.levels(rows.take(first, axis=0), rows.take(second, axis=0))
        cosines = (rows[first] * rows[second]).sum(axis=1)
        has_both = (keys[first, number] > 0) & (keys[second, number] > 0)
        return by_gap(np.where(has_both, 1 - cosines, np.nan), _COSINE_GAPS)


def _joined(
    parts: Sequence[Stored[EncodedPart]], places: Array
) -> tuple[list[bytes], Array, dict[int, Matrix], Array | None]:
    """The parts' words, and all else with each row in its place. One part is loaded at a time."""
    words, dense, pieces, start = [], dict[Any, Array](), dict[int, list[Matrix]](), 0
    for part in (stored.get() for stored in parts):
        own, start = places[start : start + len(part.keys)], start + len(part.keys)
        words.append(part.words)
        arrays: dict[Any, Any] = {"keys": part.keys, "codes": part.codes}
        for name, rows in (arrays | part.measured).items():
            if sparse.issparse(rows):
                pieces.setdefault(name, []).append(rows.copy())
            elif rows is not None:
                if name not in dense:
                    dense[name] = np.empty((len(places), rows.shape[1]), rows.dtype)
                dense[name][own] = rows
    keys, codes = dense.pop("keys"), dense.pop("codes", None)
    stacked = {n: sparse.vstack(own, "csr")[places.argsort()] for n, own in pieces.items()}
    return words, keys, dense | stacked, codes
