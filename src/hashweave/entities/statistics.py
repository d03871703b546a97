"""What a table is like before any pair is compared: its term frequencies and its identical rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hashweave import _native
from hashweave.features.featurised import Featurised
from hashweave.features.sources import Source
from hashweave.views import Array, Mask

_KINDS = ("code", "number", "date", "place", "category", "tags")
_IMPLYING_ROWS = 10_000
_IDENTIFYING = 0.5
"""Identical rows are one thing if they say this share of what the table's usual row says."""


class Extent(NamedTuple):
    """What the judge is told of the rows as a whole."""

    sizes: tuple[int, int]
    """The numbers of originals in the right table and in the left, or twice that in the one."""
    usual_information: np.floating
    copied_share: float
    """Of the originals, those that have copies."""


@dataclass(frozen=True)
class TableStatistics:
    n_right: int
    """As in `RecordSet`."""
    originals: Array
    """By row, the first that is identical to it. Only these are compared. -1 for an empty row."""
    counts: Array
    """Rows by sources: how many other originals have the value, as `logged` gives it."""
    information: Array
    """By row, the sum of ln(1 / frequency) over its values."""
    weights: Array
    """By source, its share in telling rows apart."""
    implications: Array
    """Sources by sources: how often rows that agree in the first agree in a commoner second."""
    traits: Array
    """By source, some numbers that describe it to the judge."""
    whole: Extent | None = None
    """That of the table, if these are only some of its rows."""

    @cached_property
    def extent(self) -> Extent:
        if self.whole:
            return self.whole
        is_original, n_right = self.is_original, self.n_right
        return Extent(
            (is_original[: n_right or None].sum(), is_original[n_right:].sum()),
            np.median(self.information[is_original]),
            (self.n_copies > 1).sum() / is_original.sum(),
        )

    @cached_property
    def is_original(self) -> Mask:
        return self.originals == np.arange(len(self.originals))

    @cached_property
    def n_copies(self) -> Array:
        """By original, how many rows it stands for."""
        return np.bincount(self.originals + 1, minlength=len(self.originals) + 1)[1:].astype("i4")


def logged(amounts: ArrayLike) -> Array:
    """48 ln(1 + x) as a byte, which is how the native core gives counts."""
    return np.minimum(48 * np.log1p(amounts) + 0.5, 255).astype(np.uint8)


_LOGGED = logged(np.arange(256))


def profile_of(head: Featurised, keys: Array, n_right: int) -> TableStatistics:
    """The term frequencies and identical rows of a table, whose first rows are the `head`.

    `keys` are rows by sources, 0 for no value.
    """
    features, rows = head.features, np.arange(len(keys), dtype=np.int32)
    firsts = first_identical(keys, n_right)
    distinct = rows[firsts == rows]
    counts, information = np.empty(keys.shape, np.uint8), np.zeros(len(keys), np.float32)
    weights, totals, traits = np.empty(keys.shape[1]), np.empty(keys.shape[1]), []
    for number, source in enumerate(features.sources):
        column = keys[:, number].copy()
        values, is_held = _native.first_equal(column), column > 0
        own = np.bincount(values[distinct], minlength=len(keys))[values]
        held = own[distinct][is_held[distinct]]
        # In a link, a source that one table lacks tells nothing.
        is_shared = is_held[: n_right or None].any() and is_held[n_right:].any()
        rarities = np.log((len(held) + 1) / own, dtype=np.float32) * (is_held & is_shared)
        information += rarities
        counts[:, number], totals[number] = _LOGGED.take(own - 1, mode="clip"), rarities.sum()
        weights[number] = features.weight_of(source.name) * is_shared + 1e-9
        text = source.featuriser.spelling(head.values[source.name])
        spelt = text.folded.split("\0") if text else []
        traits.append([*_traits_of_values(source, spelt), *_traits_of_counts(held, len(distinct))])
    originals = originals_of(keys, firsts, information, np.median(information[keys.any(axis=1)]))
    weights = (weights / weights.sum()).astype(np.float32)
    described = np.column_stack([traits, weights**0.5, weights / weights.max()]).astype(np.float32)
    implications = _implications(keys[distinct[:_IMPLYING_ROWS]], totals)
    return TableStatistics(
        n_right, originals, counts, information, weights, implications, described
    )


def first_identical(keys: Array, n_right: int) -> Array:
    """For each row, the first of its table that has the same values."""
    whole = (np.arange(len(keys)) < n_right).astype(np.uint64)
    for column in keys.T:
        whole = (whole ^ whole >> 31) * 0x9E3779B97F4A7C15 + column
    return _native.first_equal(whole)


def originals_of(keys: Array, firsts: Array, information: Array, usual: ArrayLike) -> Array:
    rows, identifies = (
        np.arange(len(keys), dtype=np.int32),
        information >= _IDENTIFYING * np.asarray(usual),
    )
    return np.where(keys.any(axis=1), np.where(identifies, firsts, rows), -1)


def _traits_of_values(source: Source, texts: Sequence[str]) -> list[float]:
    """Its kind, how long its values are, and how far they are digits and unheard-of words."""
    kind, values = source.featuriser, [own for text in texts if (own := text[:2000].split())]
    words = Counter(word for value in values for word in value)
    letters, n_values = "".join(words.elements()), max(len(values), 1)
    return [
        *(kind.kind == name for name in _KINDS),
        kind.tokenised,
        not texts,
        np.log1p(words.total() / n_values) / 3,
        np.log1p(len(letters) / n_values) / 4,
        sum(map(letters.count, "0123456789")) / max(len(letters), 1),
        sum(count == 1 for count in words.values()) / max(words.total(), 1),
    ]


def _traits_of_counts(counts: Array, n_rows: int) -> list[float]:
    """How full a source is and how often its values repeat, from the count of each row's value."""
    counts = np.append(counts, 1)
    return [
        len(counts) / (n_rows + 1),
        (1 / counts).mean(),
        (counts == 1).mean(),
        np.log(counts).mean() / 4,
        np.log(len(counts) / counts).mean() / 6,
        np.log1p((counts > 1).sum()) / 8,
    ]


def _implications(keys: Array, rarities: Array) -> Array:
    found = np.zeros((keys.shape[1], keys.shape[1]), np.float32)
    order = np.argsort(-rarities, kind="stable")
    for place, source in enumerate(order):
        rows = keys[:, source].argsort(kind="stable")
        values, commoner = keys[rows, source], order[place + 1 :]
        (agreeing,) = ((values[1:] == values[:-1]) & (values[1:] > 0)).nonzero()
        one, other = keys[rows[agreeing]][:, commoner], keys[rows[agreeing + 1]][:, commoner]
        are_held = (one > 0) & (other > 0)
        found[source, commoner] = (are_held & (one == other)).sum(0) / (are_held.sum(0) + 3)
    return found
