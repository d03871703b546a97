"""Blocking: the pairs of rows that are worth comparing.

Words propose the rows that share something rare, and codes those that are alike as a whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hashweave import _native
from hashweave.entities.compare import Comparer
from hashweave.entities.encoding import N_BITS, Wording, encoded
from hashweave.entities.pairs import ranks_within, unordered
from hashweave.features.featurised import Featurised
from hashweave.index import HammingIndex
from hashweave.views import Array


class BlockingEffort(NamedTuple):
    """How hard a row seeks neighbors by its words. Its cost is then the same in any table."""

    n_postings: int
    """How many entries of their lists it reads."""
    most: int
    fewest: int
    least_share: float
    """How much of the row all but its `fewest` neighbors must share, or they are given up."""


_SMALL = 30_000
"""In a table of no more rows, nothing is worth saving."""
_FULL_EFFORT, _SPARING_EFFORT = BlockingEffort(2000, 12, 12, 0), BlockingEffort(500, 12, 3, 0.3)
_BY_CODES = 16
_MOST_SCANNED = 200_000
"""To scan the codes for every row takes quadratic time."""
_MOSTLY_TEXT, _THIN_SHARE = 2 / 3, 0.25
_MOST_FOLLOWED, _CLOSEST = 24, 6


@dataclass(frozen=True)
class Blocker:
    """An index of the rows that may be proposed: the originals, or those of the right table."""

    fields: Array
    """By column of the wording, the weight of its words and their usual number."""
    lists: tuple
    """As native/entities/blocking.h has them."""
    targets: Array
    codes: Array | None

    @classmethod
    def of(cls, comparer: Comparer, codes: Array | None) -> "Blocker":
        profile = comparer.profile
        is_target = profile.is_original.copy()
        is_target[profile.n_right or len(is_target) :] = False
        weights = np.sqrt(profile.weights / profile.weights.max())[comparer.order]
        fields = np.column_stack([weights, comparer.wording.usual_lengths()]).astype(np.float32)
        lists = _native.list_words(comparer.wording, fields, is_target, len(is_target) > _SMALL)
        return cls(fields, lists, is_target.nonzero()[0].astype(np.int32), codes)

    def neighbors(self, wording: Wording, rows: Array) -> Array:
        """The keys of these rows' pairs."""
        effort = _FULL_EFFORT if wording.n_rows <= _SMALL else _SPARING_EFFORT
        near = _native.find_neighbors(wording, self.fields, self.lists, rows, *effort)
        if self.codes is not None and len(self.targets) and len(rows):
            index = HammingIndex(self.codes[self.targets], N_BITS)
            found = index.search(self.codes[rows], k=min(_BY_CODES, len(self.targets)))
            near = np.hstack([near, self.targets[found.rows]])
        return unordered(rows.repeat((near >= 0).sum(axis=1)), near[near >= 0])


def needs_codes(sample: Featurised, sizes: Sequence[int]) -> bool:
    """Whether codes are likely to find pairs that words would miss, in tables of these sizes.

    Amounts and dates that are near share no word. And a slip may cost a row its rarest word, so the
    rest should still single it out.
    """
    features = sample.features
    by_words = sum(map(features.weight_of, sample.texts)) / features.weights.sum()
    if sum(sizes) <= _SMALL or by_words < 0.5:
        return True
    if sizes[0] > _MOST_SCANNED:
        return False
    texts = (source.name for source in features.sources if source.featuriser.tokenised)
    if sum(map(features.weight_of, texts)) < _MOSTLY_TEXT * features.weights.sum():
        return True
    rows = np.arange(sample.size, dtype=np.int32)
    wording = Wording.of(features, [encoded(sample).words], rows, rows >= 0, 0)
    spare = np.array(
        [own.sum() - own.max(initial=0) for own in map(wording.rarities, rows.tolist())]
    )
    return bool((spare < np.log(sizes[0])).mean() > _THIN_SHARE)


def onward(first: Array, second: Array, log_odds: Array, n_rows: int) -> Array:
    """The keys of the pairs that these likely ones suggest: each row with its partners' partners.

    They complete large clusters, and show up the ends of a chain as unlike.
    """
    rows, others = np.r_[first, second], np.r_[second, first]
    ranks = ranks_within(rows, np.tile(log_odds, 2))

    def graph(depth: int) -> sparse.csr_array:
        kept = ranks < depth
        return sparse.csr_array((kept[kept], (rows[kept], others[kept])), (n_rows, n_rows))

    return unordered(*(graph(_MOST_FOLLOWED) @ graph(_CLOSEST)).nonzero())
