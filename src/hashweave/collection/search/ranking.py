"""From queries to hits: in each round the generators propose, and the best rows are added."""

import numpy as np

from hashweave import _native
from hashweave.collection.candidates import plan
from hashweave.collection.model.queries import Queries
from hashweave.collection.search.request import Request
from hashweave.collection.search.scoring import Pairs, scored
from hashweave.collection.search.searchable import Searchable
from hashweave.tables.schema import Column
from hashweave.views import Array, Mask


def find(target: Searchable, queries: Queries, request: Request, skip: int | None = None) -> Pairs:
    """Each query's page of hits, best first. `skip` is a row to leave out."""
    model, sorts, wanted = target.model, queries.sorts, request.offset + request.k
    grouping, phrases = (
        request.grouping(model.schema),
        queries.free_texts and queries.free_texts.phrases,
    )
    is_sieved = bool(grouping or phrases) or request.min_score is not None
    is_open, is_covered, ranked = [True] * len(sorts), [False] * len(sorts), None
    for round in request.rounds(len(target)):
        limits = plan.limits_of(model, sorts, round, is_open, is_covered)
        if round.stage == plan.QUICK and limits.count(plan.NOTHING) == len(limits):
            continue
        found = target.propose(plan.planned(model, queries, round, limits, request.where))
        if skip is not None:
            found = _native.without_row(found, skip)
        if round.stage == plan.QUICK:
            limits, is_covered = plan.settled(model, queries, round, limits, found)
            if limits.count(plan.NOTHING) == len(limits):
                continue
        pairs = Pairs(*_native.shortlist(plan.packed(limits), found, round.sought))
        pairs = scored(target, queries, request, pairs)
        ranked = _extended(ranked, pairs, round.sought if is_sieved else min(round.sought, wanted))
        hits = _sieved(target, queries, ranked, grouping) if grouping or phrases else ranked
        n_hits = np.bincount(hits.queries, minlength=len(sorts)).tolist()
        is_open = [was and count < wanted for was, count in zip(is_open, n_hits, strict=True)]
        if any(is_open) and round.stage != plan.QUICK:
            is_open = _may_have_more(ranked, request, round, limits, is_open)
        if not any(is_open):
            break
    if request.min_score is not None:
        hits = hits.take((hits.scores >= request.min_score).nonzero()[0])
    if not (is_sieved or request.offset):
        return hits
    ranks = hits.ranks()
    return hits.take(((ranks >= request.offset) & (ranks < wanted)).nonzero()[0])


def _extended(ranked: Pairs | None, pairs: Pairs, most: int) -> Pairs:
    """The earlier rounds' hits, and after each query's the best new pairs, up to `most` in all.

    A row that those rounds missed may score higher than their last hit. It then ties with that.
    """
    order = np.lexsort((pairs.distances, -pairs.scores, pairs.queries))
    if ranked is None:
        return pairs.take(order[pairs.ranks() < most])
    ceilings = np.full(pairs.queries.max(initial=0) + ranked.queries.max(initial=0) + 1, np.inf)
    np.minimum.at(ceilings, ranked.queries, ranked.scores)
    new = pairs.take(order[~np.isin(pairs.keys()[order], ranked.keys())])
    both = ranked.joined(new._replace(scores=np.minimum(new.scores, ceilings[new.queries])))
    both = both.take(both.queries.argsort(kind="stable"))
    return both.take((both.ranks() < most).nonzero()[0])


def _may_have_more(
    ranked: Pairs, request: Request, round: plan.Round, limits: list[plan.Limits], asked: list[bool]
) -> list[bool]:
    """Codes reach every row, so where they leave a round short, there are no more."""
    counts = np.bincount(ranked.queries, minlength=len(limits))
    is_spent = np.zeros(len(limits), np.bool_)
    if request.min_score is not None:
        is_spent[ranked.queries[ranked.scores < request.min_score]] = True
    is_complete = [round.stage == plan.FULL or own.codes.keep >= round.sought for own in limits]
    is_spent |= (counts < round.sought) & is_complete | (counts == round.n_records)
    return (~is_spent & asked & [own != plan.NOTHING for own in limits]).tolist()


def _sieved(target: Searchable, queries: Queries, hits: Pairs, grouping: Column | None) -> Pairs:
    """The hits that have the right phrases, and of those the first with each value of a column."""
    if queries.free_texts and queries.free_texts.phrases and target.model.lexicon:
        hits = hits.take(_with_phrases(target, queries.free_texts.phrases, hits.rows).nonzero()[0])
    if grouping is None:
        return hits
    values = grouping.returned(target.records_at(hits.rows, [grouping]).cells)
    firsts: dict[tuple[int, object], int] = {}
    for place, (query, value) in enumerate(zip(hits.queries.tolist(), values, strict=True)):
        # A record with no value is a group of its own.
        firsts.setdefault((query, place if value in (None, "") else repr(value)), place)
    return hits.take(np.array([*firsts.values()], np.int64))


def _with_phrases(target: Searchable, phrases: tuple[tuple[str, bool], ...], rows: Array) -> Mask:
    texts = target.model.featurised(target.sources_at(rows)).texts
    is_right = np.ones(len(rows), np.bool_)
    for phrase, is_wanted in phrases:
        spellings = target.model.features.spellings(phrase)
        held = [_native.with_phrase(text.folded, spellings[name]) for name, text in texts.items()]
        is_right &= np.any(held, axis=0) == is_wanted
    return is_right
