"""The clusters of one table. Only rows that are new since the last run are compared."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hashweave.collection.linking import answers
from hashweave.collection.linking.bench import Bench
from hashweave.collection.linking.memory import Memory
from hashweave.collection.linking.neighbors import neighbors
from hashweave.collection.model.model import Queries
from hashweave.collection.records.rows import Records
from hashweave.collection.reports import Progress
from hashweave.collection.search.searchable import Searchable
from hashweave.errors import InputError, shown
from hashweave.linkage.clustering import Rules, components, onward
from hashweave.linkage.deciding import in_clusters
from hashweave.linkage.evidence import Evidence
from hashweave.linkage.outcome import Outcome
from hashweave.linkage.pairs import Pairs, keys_of, rows_of, spans, unordered
from hashweave.threads import overlapped
from hashweave.views import Array

_QUERIES_AT_ONCE, _PAIRS_AT_ONCE = 2048, 200_000
_FITTED_PAIRS = 40_000
_FORGOTTEN = -9
"""The log odds below which a pair is not kept, unless other pairs suggest it."""
_OUTGROWN = 2


@dataclass(frozen=True)
class Deduplicated:
    outcome: Outcome
    memory: Memory
    certainty: Array
    """By row, the log odds that it belongs where it is."""
    n_compared: int
    """How many rows were new."""


def dedupe(
    target: Searchable,
    rows: Array,
    identities: tuple[Sequence[str], Array],
    older: Memory | None,
    said: answers.Said,
    rules: Rules,
    cut: float,
    progress: Progress,
    *,
    relearn: bool = False,
) -> Deduplicated:
    """`identities` are the ids and the marks of `rows`."""
    ids, marks = identities
    places = {id: place for place, id in enumerate(ids)}
    model = hashlib.sha256(target.model.features.to_bytes()).hexdigest()
    moved = np.array([places.get(id, -1) for id in older.ids] if older else [], np.int64)
    is_new, kept = np.ones(len(rows), np.bool_), []
    if (
        older
        and not relearn
        and older.model == model
        and len(rows) <= _OUTGROWN * older.fitted_rows
    ):
        same = np.where(np.append(marks, 0)[moved] == older.marks, moved, -1)
        is_new[same[same >= 0]] = False
        bench, fitted_rows = Bench(target, rows, older.census, progress), older.fitted_rows
        evidence, kept = older.evidence, [_renumbered(older.pairs, same)]
        keys = _proposed(bench, is_new, progress)
    else:
        bench, fitted_rows = Bench(target, rows, None, progress), len(rows)
        evidence = _fitted(bench, keys := _proposed(bench, is_new, progress))
    pairs = Pairs.joined([*kept, *_worth_keeping(bench, keys, evidence, progress)])
    pairs = _with_onward_pairs(bench, pairs, evidence, is_new)

    answers.placed(said, places, places)
    said = _in_order(older.said if older else {}, answers.respelt(said, places))
    one, other, is_same = answers.placed(said, places, places, quietly=True)
    first, second = np.minimum(one, other), np.maximum(one, other)
    _check_agreement(ids, first, second, is_same)
    pairs = Pairs.joined([pairs, bench.compare(*answers.unseen(pairs, first, second))])
    census = bench.census
    del bench, places

    progress("Clustering", 0, None)
    given = answers.among(pairs, first, second, is_same)
    outcome, found = in_clusters(pairs, evidence, given, rules, cut, len(rows))
    clusters, next_cluster = _named(found.labels, older, moved)
    memory = Memory(
        model, fitted_rows, census, evidence, ids, marks, pairs, clusters, next_cluster, said
    )
    return Deduplicated(
        outcome, memory, _certainty(outcome, found.labels, found.joined_at), int(is_new.sum())
    )


def _proposed(bench: Bench, is_new: Array, progress: Progress) -> Array:
    """The keys of the pairs that the new rows' neighbors make."""
    target, (new,), found = bench.target, is_new.nonzero(), []
    batches = (
        (new[span], target.sources_at(bench.rows[new[span]]))
        for span in spans(len(new), _QUERIES_AT_ONCE)
    )

    def near(batch: tuple[Array, Records]) -> tuple[Queries, Array, Array]:
        return (queries := target.model.queries(batch[1])), *neighbors(target, queries)

    for (places, _), (queries, owners, rows) in overlapped(near, batches, target.overlap):
        bench.load(places, queries.features)
        found.append(unordered(places[owners], bench.rows.searchsorted(rows)))
        progress("Finding neighbors", min(len(found) * _QUERIES_AT_ONCE, len(new)), len(new))
    keys = np.concatenate(found)
    keys.sort()
    return keys[np.diff(keys, prepend=-1) != 0]


def _fitted(bench: Bench, keys: Array) -> Evidence:
    n_rows, step = len(bench.rows), len(keys) // _FITTED_PAIRS + 1
    n_pairs = n_rows * (n_rows - 1) / 2 / step
    evidence = bench.unfitted(bench.counted, bench.counted, n_pairs)
    return evidence.fitted(bench.compare(*rows_of(keys[::step])).compared, n_pairs)


def _worth_keeping(
    bench: Bench, keys: Array, evidence: Evidence, progress: Progress
) -> list[Pairs]:
    parts = []
    for span in spans(len(keys), _PAIRS_AT_ONCE):
        pairs = bench.compare(*rows_of(keys[span]))
        parts.append(pairs[_log_odds(pairs, evidence) > _FORGOTTEN])
        progress("Comparing", min(span.stop, len(keys)), len(keys))
    return parts


def _with_onward_pairs(bench: Bench, pairs: Pairs, evidence: Evidence, is_new: Array) -> Pairs:
    """These complete large clusters, and show up the ends of a chain as unlike."""
    keys = onward(pairs.first, pairs.second, _log_odds(pairs, evidence), len(is_new))
    first, second = rows_of(keys[~np.isin(keys, pairs.keys, assume_unique=True)])
    is_due = is_new[first] | is_new[second]
    return Pairs.joined([pairs, bench.compare(first[is_due], second[is_due])])


def _log_odds(pairs: Pairs, evidence: Evidence) -> Array:
    return pairs.each(lambda some: evidence.log_odds(evidence.terms(some)))


def _renumbered(pairs: Pairs, places: Array) -> Pairs:
    """Less the pairs of rows whose place is -1."""
    pairs = pairs[(places[pairs.first] >= 0) & (places[pairs.second] >= 0)]
    one, other = places[pairs.first].astype(np.int32), places[pairs.second].astype(np.int32)
    return Pairs(np.minimum(one, other), np.maximum(one, other), pairs.compared)


def _in_order(*parts: answers.Said) -> answers.Said:
    """An answer holds whichever way round it names its pair, and the latest wins."""
    pairs = (item for part in parts for item in part.items())
    return {(min(pair), max(pair)): same for pair, same in pairs if pair[0] != pair[1]}


def _check_agreement(ids: Sequence[str], first: Array, second: Array, is_same: Array) -> None:
    groups = components(first[is_same], second[is_same], len(ids))
    for place in (~is_same & (groups[first] == groups[second])).nonzero()[0]:
        members = ", ".join(
            shown(ids[row]) for row in (groups == groups[first[place]]).nonzero()[0][:10]
        )
        raise InputError(
            f"The answers say that {shown(ids[first[place]])} and {shown(ids[second[place]])} "
            f"differ, but others make one cluster of {members}. Change one of them."
        )


def _named(labels: Array, older: Memory | None, moved: Array) -> tuple[Array, int]:
    """Each row's cluster id. An old id goes to the cluster that has most of its rows."""
    names, start = np.zeros(len(labels), np.int64), older.next_cluster if older else 1
    if older:
        keys = keys_of(labels[moved[moved >= 0]], older.clusters[moved >= 0])
        keys, counts = np.unique(keys, return_counts=True)
        new, old = rows_of(keys[np.argsort(-counts, kind="stable")])
        heirs = np.sort(np.unique(old, return_index=True)[1])
        heirs = heirs[np.unique(new[heirs], return_index=True)[1]]
        names[new[heirs]] = old[heirs]
    (unnamed,) = ((names == 0) & (labels == np.arange(len(labels)))).nonzero()
    names[unnamed] = start + np.arange(len(unnamed))
    return names[labels], start + len(unnamed)


def _certainty(outcome: Outcome, labels: Array, joined_at: Array) -> Array:
    """That of a row's best pair in its cluster. For a row alone, that of its best being false."""
    is_alone, best = np.bincount(labels, minlength=1)[labels] == 1, joined_at.copy()
    first, second = outcome.pairs.first, outcome.pairs.second
    for own, other in ((first, second), (second, first)):
        counts = is_alone[own] | (labels[own] == labels[other])
        np.maximum.at(best, own[counts], outcome.log_odds[counts])
    return np.where(is_alone, -best, best)
