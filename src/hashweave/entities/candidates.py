"""From encoded rows to their plausible pairs: propose, compare and screen, part by part."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hashweave import _native
from hashweave._system.batches import BATCH_BYTES, batch_size, spans
from hashweave._system.workspace import Stored, Workspace, drop
from hashweave.entities.compare import Comparer, Term
from hashweave.entities.judge.inputs import Inputs
from hashweave.entities.judge.rounds import Judge
from hashweave.entities.pairs import (
    are_among,
    distinct,
    highest,
    keys_of,
    ranks_within,
    rows_of,
    unordered,
)
from hashweave.entities.propose import Blocker, onward
from hashweave.entities.record_set import EncodedRows
from hashweave.entities.repeated import differ_by_slips, repeated_records
from hashweave.entities.scored import CandidatePairs, StoredPairs
from hashweave.views import Array, Mask

Known = tuple[Mask, Array, Array]
"""Which rows are new since an earlier run, and the pairs of rows that it kept."""

_HOPELESS, _LIKELY = -8.5, -3.5
"""Log odds by the screen: below which a pair is dropped, and above which it suggests others."""
_RIVALS = 3
"""A row keeps so many of its best pairs however poor they are, for they show what chance gives."""
_TRIED_AS_COPIES, _SURELY_A_COPY = 6, 3


def proposed(work: Workspace, rows: EncodedRows, known: Stored[Known | None]) -> Stored[Array]:
    """The keys of the pairs of the new rows with their neighbors, and of those that are known."""
    queries = work.one(_queries, rows.comparer, known)
    parts = list(spans(len(queries.get())))
    shared, sizes = (rows.comparer, rows.blocker, queries), [p.stop - p.start for p in parts]
    found = work.each(_neighbors, shared, list(zip(parts)), "Finding neighbors", sizes)
    keys = work.one(_all_keys, rows.comparer, found, known)
    drop(*found, queries)
    return keys


class Plausible(NamedTuple):
    """The proposed pairs that are worth judging in full, with those that they suggest."""

    found: StoredPairs
    repeated: StoredPairs
    """Those of records that were entered very many times, which need no judging."""
    kept: Stored[Array]
    """The keys of the proposed ones, from which a later run can start."""


def plausible(
    work: Workspace, comparer: Stored[Comparer], keys: Stored[Array], judge: Judge
) -> Plausible:
    inputs = work.one(_first_inputs, comparer)

    def compared(function: Callable[..., Any], keys: Stored[Array]) -> list[Any]:
        size = batch_size(len(Term) * len(inputs.get().weights), 2 * BATCH_BYTES)
        parts = list(spans(len(keys.get()), size))
        shared, sizes = (comparer, inputs, judge, keys), [part.stop - part.start for part in parts]
        found = work.each(function, shared, list(zip(parts)), "Comparing", sizes)
        keys.drop()
        return found

    parts, slips = zip(*compared(_compared_first, keys), strict=True)
    found = StoredPairs.joined(parts)
    is_kept, kept, more, repeated = work.one(_chosen, comparer, inputs, judge, found, slips)
    drop(*slips)
    found = StoredPairs.joined([found.filtered(work, is_kept), *compared(_compared, more)])
    return Plausible(found, StoredPairs.joined(compared(_compared, repeated)), kept)


def screened(comparer: Comparer, inputs: Inputs, judge: Judge, keys: Array) -> CandidatePairs:
    pairs = comparer.compare(*rows_of(keys))
    return CandidatePairs(pairs, judge.screen(inputs, pairs))


def _queries(work: Workspace, comparer: Comparer, known: Known | None) -> Stored[Array]:
    profile = comparer.profile
    is_query = profile.is_original.copy()
    if known:
        is_query &= np.isin(np.arange(len(is_query)), profile.originals[known[0]])
    is_query[: profile.n_right] = False
    return work.share(is_query.nonzero()[0].astype(np.int32))


def _neighbors(
    work: Workspace, comparer: Comparer, blocker: Blocker, queries: Array, span: slice
) -> Stored[Array]:
    return work.put(blocker.neighbors(comparer.wording, queries[span]))


def _all_keys(
    work: Workspace, comparer: Comparer, parts: Sequence[Stored[Array]], known: Known | None
) -> Stored[Array]:
    keys = [part.get().copy() for part in parts]
    if known:
        one, other = (comparer.profile.originals[rows] for rows in known[1:])
        is_usable = (one >= 0) & (other >= 0)
        keys.append(unordered(one[is_usable], other[is_usable]))
    return work.share(distinct(np.concatenate(keys)))


def _first_inputs(work: Workspace, comparer: Comparer) -> Stored[Inputs]:
    return work.share(Inputs.of(comparer.profile))


def _compared(
    work: Workspace, comparer: Comparer, inputs: Inputs, judge: Judge, keys: Array, span: slice
) -> StoredPairs:
    return StoredPairs.of(screened(comparer, inputs, judge, keys[span]), work)


def _compared_first(
    work: Workspace, comparer: Comparer, inputs: Inputs, judge: Judge, keys: Array, span: slice
) -> tuple[StoredPairs, Stored[Array]]:
    """The pairs that may stay, and the keys of those that differ only by slips."""
    keys = keys[span]
    found = screened(comparer, inputs, judge, keys)
    slips = keys[:0] if inputs.is_link else keys[differ_by_slips(found.pairs, inputs.weights)]
    # A pair that is no rival within its part is none in the whole.
    ends = np.r_[found.pairs.first, found.pairs.second]
    first, second = np.split(_native.first_equal(ends.astype(np.uint64)), 2)
    is_kept = _are_kept(first, second, found.verdicts.log_odds, len(ends), inputs.is_link)
    return StoredPairs.of(found[is_kept.nonzero()[0]], work), work.put(slips)


def _chosen(
    work: Workspace,
    comparer: Comparer,
    inputs: Inputs,
    judge: Judge,
    found: StoredPairs,
    stored_slips: Sequence[Stored[Array]],
) -> tuple[Stored[Mask], Stored[Array], Stored[Array], Stored[Array]]:
    """Which pairs stay, and three lists of keys: to keep, to try next, and of repeated records."""
    (first, second), log_odds, n_rows = found.ends(), found.log_odds(), comparer.wording.n_rows
    is_kept, keys = (
        _are_kept(first, second, log_odds, n_rows, inputs.is_link),
        keys_of(first, second),
    )
    kept = more = repeated = keys[:0]
    (likely,) = (log_odds > _LIKELY).nonzero()
    if inputs.is_link:
        pairs = first[likely], second[likely], log_odds[likely]
        is_kept[likely[_are_with_copies(comparer, judge, *pairs)]] = False
    else:
        slips, kept = np.concatenate([part.get().copy() for part in stored_slips]), keys[is_kept]
        centres, repeated = repeated_records(comparer, *rows_of(slips))
        if len(repeated):
            kept = distinct(np.r_[kept, slips])
            is_kept &= centres[first] != centres[second]
            likely = likely[is_kept[likely]]
        more = onward(first[likely], second[likely], log_odds[likely], n_rows)
        more = more[~are_among(more, kept) & np.not_equal(*(centres[own] for own in rows_of(more)))]
        (copied,) = (comparer.profile.n_copies > 1).nonzero()
        more = np.r_[more, keys_of(copied, copied)]
    return work.share(is_kept), work.put(kept), work.share(more), work.share(repeated)


def _are_kept(first: Array, second: Array, log_odds: Array, n_rows: int, is_link: bool) -> Mask:
    least = highest(first, second, log_odds, n_rows, _RIVALS, -np.inf)[:, -1]
    is_kept = (log_odds > _HOPELESS) | (log_odds >= least[second])
    return is_kept if is_link else is_kept | (log_odds >= least[first])


def _are_with_copies(
    comparer: Comparer, judge: Judge, right: Array, left: Array, log_odds: Array
) -> Mask:
    """In a link, the pairs whose right row is a copy of the left row's best, and so no rival."""
    ranks, inputs = ranks_within(left, log_odds), Inputs.of(comparer.profile, within_a_table=True)
    best = np.zeros(len(comparer.profile.originals), np.int32)
    best[left[ranks == 0]] = right[ranks == 0]
    (tried,) = ((ranks > 0) & (ranks <= _TRIED_AS_COPIES)).nonzero()
    are_copies = np.zeros(len(left), np.bool_)
    for some in (tried[span] for span in spans(len(tried))):
        rivals = comparer.compare(right[some], best[left[some]])
        are_identical = (comparer.keys[rivals.first] == comparer.keys[rivals.second]).all(axis=1)
        least = np.where(are_identical, 0, _SURELY_A_COPY)
        are_copies[some] = judge.screen(inputs, rivals).log_odds > least
    return are_copies
