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
    grouping = request.grouping(model.schema)
    is_sieved = bool(grouping or (queries.free_texts and queries.free_texts.phrases))
    leads: list[plan.Lead | None] = [plan.Lead()] * len(sorts)
    ranked = None
    for round in request.rounds(len(target)):
        limits = plan.limits_of(model, sorts, round, leads)
        if round.stage != plan.QUICK:
            found = _proposed(target, queries, request, round, limits, skip)
            pairs = scored(target, queries, request, _shortlisted(found, round, limits))
        else:
            settled, leads = _quickly(target, queries, request, round, limits, skip)
            if settled is None:
                continue
            pairs = settled
        ranked = _extended(ranked, pairs, round.sought if is_sieved else min(round.sought, wanted))
        hits = _sieved(target, queries, ranked, grouping) if is_sieved else ranked
        is_done = np.bincount(hits.queries, minlength=len(sorts)) >= wanted
        if not all(is_done.tolist()):
            is_done |= _is_spent(ranked, request, round, limits)
        if all(done := is_done.tolist()):
            break
        leads = [None if is_over else lead for lead, is_over in zip(leads, done, strict=True)]
    if not (is_sieved or request.offset or request.min_score is not None):
        return hits
    ranks, least = hits.ranks(), -np.inf if request.min_score is None else request.min_score
    return hits.take((ranks >= request.offset) & (ranks < wanted) & (hits.scores >= least))


def _proposed(
    target: Searchable,
    queries: Queries,
    request: Request,
    round: plan.Round,
    limits: list[plan.Limits],
    skip: int | None,
) -> bytes:
    found = target.propose(plan.planned(target.model, queries, round, limits, request.where))
    return found if skip is None else _native.without_row(found, skip)


def _shortlisted(found: bytes, round: plan.Round, limits: list[plan.Limits]) -> Pairs:
    return Pairs(*_native.shortlist(plan.packed(limits), found, round.sought))


def _quickly(
    target: Searchable,
    queries: Queries,
    request: Request,
    round: plan.Round,
    limits: list[plan.Limits],
    skip: int | None,
) -> tuple[Pairs | None, list[plan.Lead | None]]:
    """The scored pairs of the queries that a quick round settles, if any, and the leads."""
    if limits.count(plan.NOTHING) == len(limits):
        return None, [plan.Lead()] * len(limits)
    found = _proposed(target, queries, request, round, limits, skip)
    limits, leads = plan.settled_by_words(target.model, queries, round, limits, found)
    if limits.count(plan.NOTHING) == len(limits):
        return None, leads
    estimated = _shortlisted(found, round, limits)
    pairs = scored(target, queries, request, estimated)
    if any(own.vectors.keep for own in limits):
        measured = pairs.queries, estimated.scores, pairs.scores
        if unsettled := plan.unsettled_by_vectors(round, limits, found, *measured):
            leads = [unsettled.get(query, lead) for query, lead in enumerate(leads)]
            pairs = pairs.take(~np.isin(pairs.queries, [*unsettled]))
    return pairs if len(pairs.rows) else None, leads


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
    return both.take(both.ranks() < most)


def _is_spent(
    ranked: Pairs, request: Request, round: plan.Round, limits: list[plan.Limits]
) -> Mask:
    """Which queries can have no more hits. Codes reach every row, so a round of theirs shows it."""
    counts = np.bincount(ranked.queries, minlength=len(limits))
    is_spent = counts == round.n_records
    if request.min_score is not None:
        is_spent[ranked.queries[ranked.scores < request.min_score]] = True
    if round.stage == plan.QUICK:
        return is_spent
    is_whole = [round.stage == plan.FULL or own.codes.keep >= round.sought for own in limits]
    return is_spent | (counts < round.sought) & is_whole | [own is plan.NOTHING for own in limits]


def _sieved(target: Searchable, queries: Queries, hits: Pairs, grouping: Column | None) -> Pairs:
    """The hits that have the right phrases, and of those the first with each value of a column."""
    if queries.free_texts and queries.free_texts.phrases:
        hits = hits.take(_with_phrases(target, queries.free_texts.phrases, hits.rows))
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
