"""Rows as the arrays by which they are proposed and compared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hashweave import _native
from hashweave.features.featurised import Featurised
from hashweave.features.sources import Features
from hashweave.views import Array, Mask, Matrix

N_BITS = 512

_MEASURED_ROWS = 20_000


class EncodedPart(NamedTuple):
    """Some rows, each on its own."""

    words: bytes
    keys: Array
    """Rows by sources: a hash of the value, and 0 for none."""
    measured: dict[int, Matrix]
    """By source, the numbers by which its kind measures how near two values are."""
    codes: Array | None


class Wording(NamedTuple):
    """The words of all the rows, counted. native/likeness/wording.h says what the arrays hold."""

    n_columns: int
    n_texts: int
    letters: Array
    entries: Array
    uses: Array
    starts: Array
    gram_weights: Array

    @classmethod
    def of(
        cls, features: Features, parts: Sequence[bytes], places: Array, is_counted: Mask, split: int
    ) -> "Wording":
        """`places` number the parts' rows. In a link, the left table's start at `split`."""
        shape = len(features.sources), sum(one.featuriser.tokenised for one in features.sources)
        words = [np.frombuffer(part, np.uint8) for part in parts]
        return cls(*shape, *_native.count_words(words, *shape, places, is_counted, split))

    @property
    def n_rows(self) -> int:
        return (len(self.starts) - 1) // self.n_columns

    def usual_lengths(self) -> Array:
        """By column, the mean number of words in the first values that have any."""
        lengths = np.diff(self.starts[: _MEASURED_ROWS * self.n_columns + 1])
        lengths = lengths.reshape(-1, self.n_columns)
        return (lengths.sum(axis=0) + 1) / ((lengths > 0).sum(axis=0) + 1)

    def words(self, row: int, column: int) -> set[int]:
        start, stop = self.starts[row * self.n_columns + column :][:2]
        return set(self.uses[start:stop].astype(np.uint32).tolist())

    def text(self, word: int) -> bytes:
        size, start = divmod(int(self.entries[2 * word]), 2**56)
        return self.letters[start : start + size].tobytes()

    def rarities(self, row: int) -> Array:
        """For each of a row's words, ln(1 / frequency)."""
        start, stop = self.starts[[row * self.n_columns, (row + 1) * self.n_columns]]
        return (self.uses[start:stop] >> 32 & 255) / 16


def text_first(features: Features) -> Array:
    """The sources in the order of a `Wording`'s columns."""
    is_text = np.array([source.featuriser.tokenised for source in features.sources])
    return np.argsort(~is_text, kind="stable").astype(np.int32)


def encoded(rows: Featurised, seed: int | None = None) -> EncodedPart:
    """With a `seed`, they get codes too: the signs of a random projection of their features."""
    features, order = rows.features, text_first(rows.features)
    texts = [own.featuriser.spelling(rows.values[own.name]) for own in features.sources]
    keys, measured = np.empty((rows.size, len(texts)), np.uint64), {}
    words, keys[:, order] = _native.cut_words([texts[number] for number in order], rows.size)
    for number, source in enumerate(features.sources):
        numbers = source.featuriser.comparable(rows.values[source.name])
        if numbers is None and texts[number] is None:
            numbers = features.unit_rows(source.name, rows.values[source.name])
        if numbers is not None:
            measured[number] = numbers
            keys[:, number] += _keys(numbers)
    if seed is None:
        return EncodedPart(words, keys, measured, None)
    offsets = np.zeros((len(features.views), N_BITS), np.float32)
    codes = [piece.codes(seed, offsets, N_BITS, 0)[0] for piece in rows.pieces()]
    return EncodedPart(words, keys, measured, np.concatenate(codes))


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
