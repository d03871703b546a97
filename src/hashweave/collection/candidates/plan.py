"""Which generators a query asks, and for how many rows.

Hits are chosen in rounds, and each round only adds to the hits of those before it. So a short page
is cheap, and is still the start of every longer one.
"""

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hashweave import _native
from hashweave.collection.model.model import Model
from hashweave.collection.model.queries import Queries, Sort
from hashweave.tables.schema import Column
from hashweave.views import Array

QUICK, DEEP, FULL = range(3)
"""The stages of rounds. A quick one asks words or vectors alone, and counts only for the queries
that they settle. A deep one asks the generators that pay. A full one fills any page."""

_WINDOW, _FEW, _MANY_VECTORS, _FEWEST_CODES = 16, 24, 128, 200
_FOR_EACH_HIT, _PARTIAL_FACTOR, SIFTED = 24, 3, 8
_MOST_VECTORS, _ERRORS = 4096, 0.9
"""A vector is scored if its estimate is within so many errors of the best true scores."""
_MOSTLY, _ALL = 0.75, 0.999
"""Shares of a query's weight."""
_COVERED, _COVERED_DAMAGED = 0.6, 0.45
"""A row with this share of the full score has most of a query's words, or most of those of a record
that may have typos."""
_RIVAL, _RIVAL_VALUE = 0.5, 0.8
"""With less than this share of another's BM25, a row hardly ever has the higher cosine, or has a
value that is the very text."""
_CODE_MARGIN, _VECTOR_MARGIN = 4.0 * 1024, 1.2 * _native.WHOLE_WEIGHT
"""Over the root of the bits, how far behind the k-th best estimate a better row may be."""
_FEW_RECORDS = 10_000
"""With no more, only free text is settled in a quick round, so that every score is the cosine."""
_ROWS_A_HIT = 1000
"""With fewer rows for each hit that is sought, the scan of codes costs too little to leave out."""


class Round(NamedTuple):
    stage: int
    sought: int
    """The hits that it chooses rows for, those of earlier rounds included."""
    n_records: int
    chosen: bool = False
    """Whether the user chose the depth, so that each generator gives just so many rows."""
    by_codes: bool = False
    """Whether the distance of codes alone decides."""


class Limit(NamedTuple):
    """What one generator does for a query. `native/search/candidates.h` says more."""

    reach: int = 0
    keep: int = 0
    margin: float = math.inf
    bar: float = -math.inf


class Limits(NamedTuple):
    words: Limit = Limit()
    codes: Limit = Limit()
    vectors: Limit = Limit()


NOTHING = Limits()


class Lead(NamedTuple):
    """What a quick round has learned of a query that it did not settle."""

    is_covered: bool = False
    """Whether one row has most of its words, and enough rows have some."""
    bar: float | None = None
    """The cost up to which a vector may be among the best, if the list fell short of that."""


class RoundPlan(NamedTuple):
    """What a segment needs, to propose rows for a batch of queries. It is sent to workers."""

    asked: tuple[bytes, bytes, Array, Array | None, bool]
    """The queries' limits, terms, codes and projections, and whether words are scored."""
    code_scans: dict[int, list[int]]
    """By depth, the queries that want so many of the nearest codes."""
    vector_scans: dict[str, tuple[int, list[int], Array]]
    """By source, a depth, the queries and their vectors."""
    phrases: list[tuple[set[str], bool]]
    """The spellings of each phrase that a hit must have, or word that it must lack."""
    where: str | None
    probes_all: bool
    shown_groups: tuple[Column, list[str | float]] | None = None
    """A column, and those of its values that need no more rows."""


def limits_of(
    model: Model, sorts: list[Sort], round: Round, leads: list[Lead | None]
) -> list[Limits]:
    """The limits of each query. One that has all its hits has None for a lead."""
    found = []
    for sort, lead in zip(sorts, leads, strict=True):
        own = NOTHING if lead is None else model.remembered(_limits, sort, round, lead.is_covered)
        if lead and lead.bar is not None:
            most = max(own.vectors.keep, _MOST_VECTORS)
            own = own._replace(vectors=Limit(most + 1, most, 0, lead.bar))
        found.append(own)
    return found


def _limits(model: Model, sort: Sort, round: Round, is_covered: bool) -> Limits:
    k, has_words = round.sought, bool(model.lexicon and (sort.worded or sort.is_free_text))
    if not (sort.is_usable or (sort.is_free_text and has_words and not round.by_codes)):
        return NOTHING
    every = Limit(k + 1, k)
    if round.by_codes:
        return Limits(codes=every)
    sifted = SIFTED if model.coder.keeps_angles else 1
    if round.chosen:
        return Limits(every, Limit(sifted * k + 1, k) if sort.is_usable else Limit(), every)

    vectors = Limit()
    if sort.embeddings:
        depth = _MANY_VECTORS if round.stage == QUICK else k if has_words else 2 * k
        width = model.quantisers.by_source[sort.embeddings[0]].width if model.quantisers else 1
        is_alone = sort.embedded > _ALL and len(sort.embeddings) == 1 and not model.learned_topics
        vectors = Limit(depth + 1, depth, _VECTOR_MARGIN / width**0.5 if is_alone else math.inf)
    if round.stage == QUICK:
        if vectors.margin < math.inf and not has_words:
            return Limits(vectors=vectors)
        if not model.coder.keeps_angles or sort.worded < (_ALL if sort.is_free_text else _MOSTLY):
            return NOTHING
        window = _WINDOW if sort.is_free_text else _FEW
        return Limits(Limit(window + 1, window, math.inf if sort.is_free_text else 1 - _RIVAL))

    few = max(k, _FEW)
    words = Limit(few + 1, few, math.inf if sort.is_free_text else 1 - _RIVAL)
    depth = _depth_of_codes(model, sort, round, is_covered) * sort.is_usable
    is_sharp = model.coder.keeps_angles and not sort.is_partial
    margin = _CODE_MARGIN / model.n_bits**0.5 if is_sharp else math.inf
    codes = Limit(sifted * depth + 1, depth, margin) if depth else Limit()
    return Limits(words if has_words else Limit(), codes, vectors)


def _depth_of_codes(model: Model, sort: Sort, round: Round, is_covered: bool) -> int:
    k, blind = round.sought, most_codes(round) // (1 if sort.is_partial else _PARTIAL_FACTOR)
    if model.learned_topics:
        return max(blind, 2 * k) if model.bridges else max(k, _FEW)
    if round.stage == DEEP:
        if sort.embeddings and sort.embedded + sort.worded > _ALL:
            return 0
        if is_covered:
            return _FEW * (round.n_records <= _ROWS_A_HIT * k and not sort.is_free_text)
    if model.coder.keeps_angles and sort.worded >= 0.5:
        if sort.is_free_text and sort.worded > _ALL:
            return k
        blind = min(most_codes(round) // _PARTIAL_FACTOR, _FOR_EACH_HIT * (k + 2))
    return max(blind, 2 * k)


def most_codes(round: Round) -> int:
    """Where no words help. Chance neighbors grow in number with the collection."""
    return _PARTIAL_FACTOR * max(_FEWEST_CODES, int(round.n_records**0.5 / 4))


def settled_by_words(
    model: Model,
    queries: Queries,
    round: Round,
    limits: list[Limits],
    found: bytes,
    is_stored: bool,
) -> tuple[list[Limits], list[Lead | None]]:
    """A quick round's limits, less those of the queries that words fail to settle, and the leads.

    Words settle a query if one row has most of them, and every rival of that row is listed.
    """
    kept = [own if own.vectors.keep else NOTHING for own in limits]
    leads: list[Lead | None] = [Lead()] * len(limits)
    if not (queries.terms and model.lexicon):
        return kept, leads
    if queries.free_texts:
        enough, rival = _COVERED, _RIVAL_VALUE if len(model.lexicon.fields) > 1 else 1
    else:
        enough = _COVERED if is_stored else _COVERED_DAMAGED
        rival = 1 if round.sought == 1 else _RIVAL
    for query, count, first, _, last in _native.outlines(found, round.sought):
        window = limits[query].words.keep
        if window and count >= round.sought and -first > enough * queries.terms.full[query]:
            leads[query] = Lead(is_covered=True)
            is_listed = count < window or last >= rival * first
            if is_listed and (queries.free_texts or round.n_records > _FEW_RECORDS):
                kept[query] = limits[query]
    return kept, leads


def unsettled_by_vectors(
    round: Round, limits: list[Limits], found: bytes, owners: Array, estimates: Array, scores: Array
) -> dict[int, Lead]:
    """The leads of the queries that vectors fail to settle, given their pairs' true scores.

    They settle a query if no row that was left out is estimated near the last hit's score.
    """
    edges, leads = owners.searchsorted(np.arange(len(limits) + 1)).tolist(), {}
    squares, true = np.square(estimates - scores).tolist(), scores.tolist()
    for query, count, _, kth, last in _native.outlines(found, round.sought):
        own, pairs = limits[query].vectors, slice(edges[query], edges[query + 1])
        if not own.keep:
            continue
        error = (sum(squares[pairs]) / (pairs.stop - pairs.start)) ** 0.5
        bar = (_ERRORS * error - sorted(true[pairs])[-round.sought :][0]) * _native.WHOLE_WEIGHT
        if count >= own.keep and min(last, kth + own.margin) < bar:
            leads[query] = Lead(bar=bar)
        elif count < own.keep or round.n_records <= _FEW_RECORDS:
            leads[query] = Lead()
    return leads


def planned(
    model: Model, queries: Queries, round: Round, limits: Sequence[Limits], where: str | None
) -> RoundPlan:
    code_scans: dict[int, list[int]] = {}
    asking: dict[str, list[int]] = {}
    for query, (own, sort) in enumerate(zip(limits, queries.sorts, strict=True)):
        if own.codes.reach:
            code_scans.setdefault(own.codes.reach, []).append(query)
        for name in sort.embeddings if own.vectors.reach else ():
            asking.setdefault(name, []).append(query)
    vector_scans = {
        name: (max(limits[q].vectors.reach for q in own), own, queries.features.dense(name)[own])
        for name, own in asking.items()
    }
    texts, phrases = queries.free_texts, []
    for phrase, is_wanted in texts.phrases if texts and model.lexicon else ():
        if is_wanted or phrase.isalnum():
            phrases.append(({*model.features.spellings(phrase).values()}, is_wanted))
    asked = (
        packed(limits),
        queries.terms.content if queries.terms else b"",
        queries.codes,
        None if round.by_codes else queries.projections,
        texts is not None,
    )
    is_narrowed = where is not None or bool(phrases)
    return RoundPlan(
        asked, code_scans, vector_scans, phrases, where, is_narrowed or round.stage == FULL
    )


def packed(limits: Sequence[Limits]) -> bytes:
    return b"".join(map(_packed, limits))


@lru_cache(maxsize=1024)
def _packed(limits: Limits) -> bytes:
    return b"".join(struct.pack("iiff", *limit) for limit in limits)
