"""Every score of a pair: a query with a record, or two records."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hashweave import _native
from hashweave._system.reports import Progress
from hashweave.collection.candidates.ragged import Candidates
from hashweave.collection.model.learned import Learned
from hashweave.collection.model.model import Model, Queries
from hashweave.collection.search.request import Request
from hashweave.collection.search.searchable import Searchable
from hashweave.features.featurised import Featurised
from hashweave.tables.records import Records
from hashweave.views import Array

_PAIRS_AT_ONCE = 20_000
_BYTES_AT_ONCE, _FEW_ROWS = 4_000_000, 100
_STAND_IN_POWER, _STAND_IN_POWER_FOR_TEXT = 4, 2.5
"""With these, pictures without captions get about their share of the hits. In free text they
compete with BM25 as well."""
_BESIDE_WORDS = 0.3
"""How much the cosine or learned codes count beside BM25, where they saw only the same words."""


class PairScores(NamedTuple):
    scores: Array
    cosines: Array | None = None
    """Of the pairs' features, if they were compared."""
    words: Array | None = None
    """BM25 from 0 to 1, for free text."""
    beside: Array | None = None
    """What the other score is then multiplied by."""
    fetched: Records | None = None
    """The sources of the rows, if they were few enough to keep."""
    places: Array | None = None
    """Where each pair's row is among those."""

    def take(self, pairs: Array) -> "PairScores":
        parts: list[Any] = [own[pairs] if isinstance(own, np.ndarray) else own for own in self]
        return PairScores(*parts)


class _Piece(NamedTuple):
    """Some of the pairs, with their rows' sources."""

    pairs: Array | slice
    records: Records
    places: Array


def score(
    target: Searchable,
    queries: Queries,
    request: Request,
    pairs: Candidates,
    distances: Array,
    bm25: Array | None,
) -> PairScores:
    """Each pair's score, by its features, its words or else the distance of its codes.

    A pair with a cost is scored by its `bm25` alone.
    """
    model, owners, rows = target.model, pairs.queries, pairs.rows
    cosines = np.empty(len(rows)) if request.reranks(model) else None
    words = None if bm25 is None else _stretched(bm25 / _native.WHOLE_WEIGHT)
    beside = fetched = places = whole = None
    if cosines is not None:
        for piece in _pieces(target, rows, queries):
            records, own = model.featurised(piece.records), owners[piece.pairs]
            products, lengths = queries.features.compare(records, own, piece.places)
            cosines[piece.pairs] = products / lengths
            if len(piece.places) == len(rows):
                whole, fetched, places = piece, piece.records, piece.places
    if cosines is None or model.bridges:
        found = np.cos(np.pi / model.n_bits * distances) * queries.usable[owners]
        if cosines is not None:
            pieces = [whole] if whole else _pieces(target, rows, queries)
            found = _with_learned_link(model, queries, owners, pieces, cosines.clip(0, 1), found)
    else:
        found = np.minimum(np.maximum(cosines, -1), 1)
    if words is not None:
        beside = (1 - words) * _beside_words(model, queries)[owners] * (pairs.costs == 0)
        found = words + beside * found
    # Rounded, so that the last bits of a float never outweigh the order of distance and row.
    return PairScores(found.round(6), cosines, words, beside, fetched, places)


def _by_words(model: Model, queries: Queries, records: Featurised, source: str) -> Array:
    assert model.lexicon is not None
    assert queries.terms is not None
    return _stretched(model.lexicon.scores(queries.terms, records, source))


def _stretched(bm25: Array) -> Array:
    """So that a record with each of the query's words once has 0.7 to 0.9."""
    return 1 - (1 - bm25) ** 3


def _beside_words(model: Model, queries: Queries) -> Array:
    """How much of what words leave to 1 the other score can fill."""
    return np.where(queries.worded == 1, 1 if model.bridges else _BESIDE_WORDS, 1.0)


def _with_learned_link(
    model: Model,
    queries: Queries,
    owners: Array,
    pieces: Iterable[_Piece],
    direct: Array,
    link: Array,
) -> Array:
    """Words share no feature with a picture, so a learned link fills half of what is left to 1.

    It is the cosine of the coder's points if it has any, and else `link`, that of the codes. The
    points also stand in for the part of the query that a record has no source to answer. Otherwise
    any caption with a word of the query would beat every picture that has no caption.
    """
    coder = model.coder
    if isinstance(coder, Learned) and coder.has_points:
        points, asked = coder.points(queries.vectors), queries.vectors.energy
        link, lacking = np.empty((2, len(owners)))
        for piece in pieces:
            records, own = model.vectors(piece.records), owners[piece.pairs]
            link[piece.pairs] = (points[own] * coder.points(records)[piece.places]).sum(axis=1)
            lacking[piece.pairs] = np.vecdot(asked[own], records.energy[piece.places] == 0)
        lacking = np.minimum(lacking / np.maximum(asked.sum(axis=1), 1e-30)[owners], 1)
        power = _STAND_IN_POWER_FOR_TEXT if queries.is_free_text else _STAND_IN_POWER
        direct = np.sqrt(1 - lacking) * direct + lacking * link.clip(0) ** power
    return direct + (1 - direct) * link / 2


def _pieces(target: Searchable, rows: Array, queries: Queries | None = None) -> Iterator[_Piece]:
    """Fetch each distinct row once, and so few at a time that long cells take little memory."""
    if queries is not None and len(queries.codes) == 1:
        distinct, places = rows, np.arange(len(rows))
    else:
        distinct, places = np.unique(rows, return_inverse=True)
    size = _FEW_ROWS
    if len(distinct) > size:
        size = max(int(_BYTES_AT_ONCE / target.bytes_a_record()), size)
    start = 0
    for first in range(0, max(len(distinct), 1), size):
        for records in target.sources_at(distinct[first : first + size]).pieces(_BYTES_AT_ONCE):
            if records.size == len(distinct):
                yield _Piece(slice(None), records, places)
                return
            (pairs,) = ((places >= start) & (places < start + records.size)).nonzero()
            yield _Piece(pairs, records, places[pairs] - start)
            start += records.size


def shares(
    target: Searchable, queries: Queries, owners: Array, rows: Array, scored: PairScores
) -> dict[str, Array]:
    """What each source adds to a pair's cosine, or to its score as free text."""
    model, words = target.model, scored.words
    names = [source.name for source in model.features.sources]
    by_cosine, by_words = np.zeros((2, len(names), len(rows)))
    for piece in _pieces(target, rows):
        records, own = model.featurised(piece.records), owners[piece.pairs]
        _, lengths = queries.features.compare(records, own, piece.places)
        for number, name in enumerate(names):
            products, _ = queries.features.compare(records, own, piece.places, name)
            by_cosine[number, piece.pairs] = products / lengths
            if words is not None and name in records.texts:
                found = _by_words(model, queries, records, name)
                by_words[number, piece.pairs] = found[own, piece.places]
    if words is not None and scored.beside is not None:
        by_words *= words / np.maximum(by_words.sum(axis=0), 1e-30)
        by_cosine = by_words + scored.beside * by_cosine
    return dict(zip(names, by_cosine, strict=True))


def cosines(target: Searchable, pairs: Array, progress: Progress) -> Array:
    """The cosine of each pair of stored rows, over all the sources of both."""
    found = np.empty(pairs.shape[1])
    order = np.argsort(pairs.min(axis=0), kind="stable")
    for start in range(0, len(order), _PAIRS_AT_ONCE):
        some = order[start : start + _PAIRS_AT_ONCE]
        distinct, places = np.unique(pairs[:, some].ravel(), return_inverse=True)
        records = target.model.featurised(target.sources_at(distinct))
        first, second = places.reshape(2, -1)
        own = np.arange(len(distinct))
        products, lengths = records.compare(records, np.r_[first, own], np.r_[second, own])
        squares = lengths[len(some) :]
        found[some] = products[: len(some)] / np.sqrt(squares[first] * squares[second])
        progress("Scoring pairs", start + len(some), len(order))
    return found.round(5).clip(-1, 1)
