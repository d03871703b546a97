"""A record that was entered very many times, with slips.

The judge takes such rows for a series of lookalikes: what they share is common, and they keep
differing. But a series differs in the same place throughout, as the flats of a building do. Here
every word has one usual spelling, from which a few rows stray.
"""

from collections import Counter

import numpy as np

from hashweave.entities.compare import Comparer, Comparisons, Level, Term
from hashweave.entities.pairs import components, distinct, lower_first
from hashweave.entities.statistics import logged
from hashweave.views import Array, Mask

LOG_ODDS = 6
"""Those of each such row with the most typical of them."""

_FEWEST_ROWS, _SAMPLED_ROWS, _TRIED_TOGETHER = 30, 300, 100
_MOST_EDITS, _UNEDITED = logged(3), 150
_LEAST_LIKENESS, _LEAST_WEIGHT = 0.4, 0.5
_PEAK, _MANY = 3, 5
"""How many times as common as any other the usual spelling is, unless there are so many."""
_MISTYPED = 0.2
"""The share of the rows that must have a slip in letters. Numbers alone may be meant to differ."""


def differ_by_slips(pairs: Comparisons, weights: Array) -> Mask:
    """The pairs that have most sources in common, and in none of them more than a slip."""
    found = pairs.likeness > _LEAST_LIKENESS
    (places,) = found.nonzero()
    terms, levels = pairs.terms[places], pairs.levels[places]
    is_slip = (terms[:, :, Term.EDITS] <= _MOST_EDITS) & (
        terms[:, :, Term.UNEDITED_SHARE] >= _UNEDITED
    )
    agree = is_slip | (levels == Level.EQUAL)
    shared = np.einsum("ij,j->i", agree, weights)
    found[places] = (agree | (levels == Level.MISSING)).all(axis=1) & (shared >= _LEAST_WEIGHT)
    return found


def repeated_records(comparer: Comparer, first: Array, second: Array) -> tuple[Array, Array]:
    """Given the pairs that differ by slips: each row's most typical fellow, and their keys.

    Any other row has itself.
    """
    labels = _groups(comparer, first, second)
    centres, (crowded,) = np.arange(len(labels)), (np.bincount(labels) >= _FEWEST_ROWS).nonzero()
    (rows,) = np.isin(labels, crowded).nonzero()
    rows = rows[labels[rows].argsort(kind="stable")]
    for group in np.split(rows, labels[rows].searchsorted(crowded[1:])) if len(rows) else ():
        centre = _most_typical(comparer, group[:: len(group) // _SAMPLED_ROWS + 1])
        if centre is not None:
            centres[_copies_of(comparer, centre, group)] = centre
    (rows,) = (centres != np.arange(len(centres))).nonzero()
    return centres, distinct(lower_first(rows, centres[rows]))


def _groups(comparer: Comparer, first: Array, second: Array) -> Array:
    """A row's neighbors have their slips where it has, so the largest groups are tried together."""
    labels = components(first, second, comparer.wording.n_rows)
    (large,) = ((sizes := np.bincount(labels)) >= _FEWEST_ROWS / 3).nonzero()
    large = large[np.argsort(-sizes[large], kind="stable")[:_TRIED_TOGETHER]]
    pairs = comparer.compare(*large[np.array(np.triu_indices(len(large), 1))])
    pairs = pairs[differ_by_slips(pairs, comparer.profile.weights).nonzero()[0]]
    return components(pairs.first, pairs.second, len(labels))[labels] if len(pairs) else labels


def _most_typical(comparer: Comparer, rows: Array) -> int | None:
    """The row with most of the usual words, or None if some place in a value has no usual one."""
    wording, scores = comparer.wording, np.zeros(len(rows))
    for column in range(wording.n_columns):
        values, counts = [wording.words(row, column) for row in rows.tolist()], Counter[int]()
        if 2 * len(lengths := [len(value) for value in values if value]) < len(values):
            continue
        for value, n_copies in zip(values, comparer.profile.n_copies[rows].tolist(), strict=True):
            counts.update(dict.fromkeys(value, n_copies))
        length = int(np.median(lengths))
        words, tallies = zip(*counts.most_common(), strict=True)
        has_peak = tallies[length - 1] >= _PEAK * (*tallies, 1)[length]
        if not (has_peak or _are_spellings(list(map(wording.text, words[length - 1 :][:_MANY])))):
            return None
        scores += [len(value.intersection(words[:length])) for value in values]
    return int(rows[scores.argmax()])


def _are_spellings(words: list[bytes]) -> bool:
    """Whether they may be slips in a word that no row has right. Numbers and initials are not."""
    return len(words) == _MANY and all(len(word) >= 4 and word.isalpha() for word in words)


def _copies_of(comparer: Comparer, centre: int, rows: Array) -> Array:
    pairs = comparer.compare(np.full(len(rows), centre), rows)
    are_copies = differ_by_slips(pairs, comparer.profile.weights)
    is_text = np.array([kind.tokenised for kind in comparer.kinds])
    is_mistyped = (pairs.terms[:, :, Term.EDITS] > 0) & (pairs.terms[:, :, Term.MOST_NUMBERS] == 0)
    n_mistyped = ((is_mistyped & is_text).any(axis=1) & are_copies).sum()
    is_one = are_copies.sum() >= max(_FEWEST_ROWS, len(rows) / 2) and n_mistyped >= _MISTYPED * len(
        rows
    )
    return rows[are_copies & is_one]
