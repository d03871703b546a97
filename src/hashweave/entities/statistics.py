"""What a table is like before any pair is compared: its term frequencies and its identical rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hashweave.features.sources import Features, Source
from hashweave.views import Array, Mask

_KINDS = ("code", "number", "date", "place", "category", "tags")
_IMPLYING_ROWS = 10_000
_IDENTIFYING = 0.5
"""Identical rows are one thing if they say this share of what the table's usual row says."""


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

    @property
    def is_original(self) -> Mask:
        return self.originals == np.arange(len(self.originals))

    @property
    def n_copies(self) -> Array:
        """By original, how many rows it stands for."""
        return np.bincount(self.originals[self.originals >= 0], minlength=len(self.originals))


def logged(amounts: ArrayLike) -> Array:
    """48 ln(1 + x) as a byte, which is how the native core gives counts."""
    return np.minimum(48 * np.log1p(amounts) + 0.5, 255).astype(np.uint8)


def profile_of(
    features: Features, keys: Array, spelt: Sequence[Sequence[str]], n_right: int
) -> TableStatistics:
    """The term frequencies and identical rows of a table.

    `keys` are rows by sources, 0 for no value. `spelt` has some values of each source.
    """
    rows, is_held = np.arange(len(keys)), keys > 0
    whole = (rows < n_right).astype(np.uint64)
    for column in keys.T:
        whole = (whole ^ whole >> 31) * 0x9E3779B97F4A7C15 + column
    _, distinct, places = np.unique(whole, return_index=True, return_inverse=True)
    counts = np.column_stack([_counts(column) for column in keys[distinct].T])[places]
    n_held = is_held[distinct].sum(axis=0)
    # In a link, a source that one table lacks tells nothing.
    is_shared = is_held[: n_right or None].any(axis=0) & is_held[n_right:].any(axis=0)
    rarities = np.log((n_held + 1) / counts, dtype=np.float32) * is_held * is_shared
    information = rarities.sum(axis=1)
    identifies = information >= _IDENTIFYING * np.median(information[is_held.any(axis=1)])
    originals = np.where(is_held.any(axis=1), np.where(identifies, distinct[places], rows), -1)
    weights = np.array([features.weight_of(s.name) for s in features.sources]) * is_shared + 1e-9
    weights = (weights / weights.sum()).astype(np.float32)
    traits = [
        [
            *_traits_of_values(source, spelt[n]),
            *_traits_of_counts(counts[distinct, n][is_held[distinct, n]], len(distinct)),
            weights[n] ** 0.5,
            weights[n] / weights.max(),
        ]
        for n, source in enumerate(features.sources)
    ]
    implications = _implications(keys[np.sort(distinct)[:_IMPLYING_ROWS]], rarities.sum(axis=0))
    return TableStatistics(
        n_right, originals, logged(counts - 1), information, weights, implications,
        np.array(traits, np.float32),
    )  # fmt: skip


def _counts(column: Array) -> Array:
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    return counts.astype(np.int32)[places]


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
