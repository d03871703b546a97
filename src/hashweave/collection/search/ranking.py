"""From queries to hits: in each round the generators propose, and the best rows are added."""

from typing import Any, NamedTuple

import numpy as np

from hashweave import _native
from hashweave.collection.candidates import plan
from hashweave.collection.model.queries import Queries
from hashweave.collection.search.request import Request
from hashweave.collection.search.scoring import ScoredRows, scored
from hashweave.collection.search.searchable import Searchable
from hashweave.tables.schema import Column
from hashweave.views import Array, Mask

_MOST_IN_VAIN = 2000
"""To score so many rows takes as long as to ask a large table which rows are of other groups."""


def find(
    target: Searchable, queries: Queries, request: Request, skip: int | None = None
) -> ScoredRows:
    """Each query's page of hits, best first. `skip` is a row to leave out."""
    search = _RoundSteps(target, queries, request, skip, request.grouping(target.model.schema))
    sorts, wanted = queries.sorts, request.offset + request.k
    is_sieved = bool(search.grouping or (queries.free_texts and queries.free_texts.phrases))
    leads: list[plan.Lead | None] = [plan.Lead()] * len(sorts)
    ranked = hits = None
    for round in request.rounds(len(target)):
        limits = plan.limits_of(target.model, sorts, round, leads)
        if round.stage == plan.QUICK:
            pairs, leads = search.quickly(round, limits)
        else:
            pairs = search.deeply(round, limits, hits)
        if pairs is None:
            continue
        ranked = _extended(ranked, pairs, round.sought if is_sieved else min(round.sought, wanted))
        hits = search.sieved(ranked) if is_sieved else ranked
        is_done = np.bincount(hits.queries, minlength=len(sorts)) >= wanted
        if not is_done.all():
            is_done |= _is_spent(ranked, request, round, limits)
        if is_done.all():
            break
        leads = [None if is_over else lead for lead, is_over in zip(leads, is_done, strict=True)]
    assert hits is not None
    if not (is_sieved or request.offset or request.min_score is not None):
        return hits
    ranks, least = hits.ranks(), -np.inf if request.min_score is None else request.min_score
    return hits.take((ranks >= request.offset) & (ranks < wanted) & (hits.scores >= least))


class _RoundSteps(NamedTuple):
    """The steps of a round, for one batch of queries."""

    target: Searchable
    queries: Queries
    request: Request
    skip: int | None
    grouping: Column | None

    def quickly(
        self, round: plan.Round, limits: list[plan.Limits]
    ) -> tuple[ScoredRows | None, list[plan.Lead | None]]:
        """The scored pairs of the queries that a quick round settles, if any, and the leads."""
        found = self._proposed(round, limits) if limits.count(plan.NOTHING) < len(limits) else b""
        limits, leads = plan.settled_by_words(
            self.target.model, self.queries, round, limits, found, self.skip is not None
        )
        if limits.count(plan.NOTHING) == len(limits):
            return None, leads
        estimated = ScoredRows(*_native.shortlist(plan.packed(limits), found, round.sought))
        pairs = scored(self.target, self.queries, self.request, estimated)
        if any(own.vectors.keep for own in limits):
            measured = pairs.queries, estimated.scores, pairs.scores
            if unsettled := plan.unsettled_by_vectors(round, limits, found, *measured):
                leads = [unsettled.get(query, lead) for query, lead in enumerate(leads)]
                pairs = pairs.take(~np.isin(pairs.queries, [*unsettled]))
        return pairs if len(pairs.rows) else None, leads

    def deeply(
        self, round: plan.Round, limits: list[plan.Limits], hits: ScoredRows | None
    ) -> ScoredRows:
        """The scored pairs of any other round. At last it passes over the groups of the hits."""
        if self.grouping and hits and round.sought > _MOST_IN_VAIN:
            found = b""
            for query in (query for query, own in enumerate(limits) if own is not plan.NOTHING):
                alone = [own if n == query else plan.NOTHING for n, own in enumerate(limits)]
                shown = self._groups(hits.rows[hits.queries == query])
                groups = [group for group in shown if group is not None]
                found += self._proposed(round, alone, shown_groups=(self.grouping, groups))
        else:
            found = self._proposed(round, limits)
        pairs = ScoredRows(*_native.shortlist(plan.packed(limits), found, round.sought))
        return scored(self.target, self.queries, self.request, pairs)

    def sieved(self, hits: ScoredRows) -> ScoredRows:
        """The hits that have the right phrases, and of those the first of each group."""
        if self.queries.free_texts and (phrases := self.queries.free_texts.phrases):
            hits = hits.take(_with_phrases(self.target, phrases, hits.rows))
        if self.grouping is None:
            return hits
        firsts: dict[object, int] = {}
        groups = zip(hits.queries.tolist(), self._groups(hits.rows), strict=True)
        for place, group in enumerate(groups):
            firsts.setdefault(place if group[1] is None else group, place)
        return hits.take(np.array([*firsts.values()], np.int64))

    def _proposed(self, round: plan.Round, limits: list[plan.Limits], **more: Any) -> bytes:
        asked = plan.planned(self.target.model, self.queries, round, limits, self.request.where)
        found = self.target.propose(asked._replace(**more) if more else asked)
        return found if self.skip is None else _native.without_row(found, self.skip)

    def _groups(self, rows: Array) -> list[Any]:
        """Each row's value. One that has none is a group of its own."""
        assert self.grouping is not None
        cells = self.target.records_at(rows, [self.grouping]).cells
        both = zip(*(cells[name] for name in self.grouping.telling), strict=True)
        return [
            second if first is None else None if first == "" else first for first, second in both
        ]


def _extended(ranked: ScoredRows | None, pairs: ScoredRows, most: int) -> ScoredRows:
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
    ranked: ScoredRows, request: Request, round: plan.Round, limits: list[plan.Limits]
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


def _with_phrases(target: Searchable, phrases: tuple[tuple[str, bool], ...], rows: Array) -> Mask:
    texts = target.model.featurised(target.sources_at(rows)).texts
    is_right = np.ones(len(rows), np.bool_)
    for phrase, is_wanted in phrases:
        spellings = target.model.features.spellings(phrase)
        held = [_native.with_phrase(text.folded, spellings[name]) for name, text in texts.items()]
        is_right &= np.any(held, axis=0) == is_wanted
    return is_right
