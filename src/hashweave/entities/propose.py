"""Blocking: the pairs of rows that are worth comparing.

Words propose the rows that share something rare, and codes those that are alike as a whole.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hashweave import _native
from hashweave.entities.pairs import ranks_within, unordered
from hashweave.entities.record_set import RecordSet
from hashweave.features.featurised import Featurised
from hashweave.features.lexicon import Lexicon
from hashweave.index import HammingIndex
from hashweave.views import Array, Mask

_BY_WORDS, _BY_CODES = 12, 16
"""How many rows they propose for each."""
_N_BITS = 512
_LEXICON_ROWS = 50_000
_MOST_SCANNED = 200_000
"""To scan the codes for every row takes quadratic time, so past this size words must do."""
_MOST_FOLLOWED, _CLOSEST = 24, 6


class Blocker:
    """An index of a dataset's rows, which are added part by part."""

    def __init__(self, dataset: RecordSet) -> None:
        self._n_right, self._seed = dataset.n_right, dataset.seed
        self._n_indexed = n_indexed = dataset.n_right or dataset.size
        sample = dataset.featurised(slice(0, n_indexed, n_indexed // _LEXICON_ROWS + 1))
        self._lexicon = Lexicon.fit(sample, n_indexed)
        features, worded = dataset.features, self._lexicon.fields if self._lexicon else ()
        by_words = sum(map(features.weight_of, worded)) / features.weights.sum()
        self._scans = n_indexed <= _MOST_SCANNED or by_words < 0.5
        self._offsets = np.zeros((len(features.views), _N_BITS), np.float32)
        self._postings: list[bytes] = []
        self._codes: list[Array] = []
        self._queries: list[tuple[slice, bytes]] = []

    def add(self, start: int, part: Featurised) -> None:
        if self._scans:
            self._codes.append(part.codes(self._seed, self._offsets, _N_BITS, 0)[0])
        if self._lexicon and start < self._n_indexed:
            self._postings.append(self._lexicon.postings(part))
        if start >= self._n_right:
            terms = self._lexicon.terms(part).content if self._lexicon else b""
            self._queries.append((slice(start, start + part.size), terms))

    def neighbors(self, is_query: Mask, is_target: Mask) -> Iterator[tuple[int, Array]]:
        """For each part, how many rows are done, and the keys of its queries' pairs."""
        is_target = is_target[: self._n_indexed]
        words = _native.Postings(self._postings, 0) if self._lexicon else None
        if self._scans:
            codes, (targets,) = np.concatenate(self._codes), is_target.nonzero()
            index = HammingIndex(codes[targets], _N_BITS)
        for span, terms in self._queries:
            found, rows = [], np.arange(span.start, span.stop)
            if words:
                depths = _BY_WORDS * is_query[span].astype(np.int32)
                owners, others, _ = words.search(terms, depths, is_target)
                found.append((rows[owners], others))
            if self._scans and len(targets):
                rows = rows[is_query[span]]
                near = index.search(codes[rows], k=min(_BY_CODES, len(targets))).rows
                found.append((rows.repeat(near.shape[1]), targets[near.ravel()]))
            if found:
                yield span.stop, unordered(*map(np.concatenate, zip(*found, strict=True)))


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
