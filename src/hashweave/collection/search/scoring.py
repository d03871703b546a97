"""The score of a query with a record. docs/internals.md gives the formulas."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hashweave.collection.model.learned import Learned
from hashweave.collection.model.model import Model
from hashweave.collection.model.queries import BESIDE, MEANING, Queries
from hashweave.collection.search.request import Request
from hashweave.collection.search.searchable import Searchable
from hashweave.features.featurised import Featurised
from hashweave.tables.records import Records
from hashweave.views import Array

_BYTES_AT_ONCE, _FEW_ROWS = 4_000_000, 100
_BY_TOPIC, _BY_LABEL = 0.4, 0.9
"""How much of what the cosine leaves to 1 is filled by learned codes."""
_STAND_IN_RANK = 5
_STAND_IN_POWER, _STAND_IN_POWER_FOR_TEXT = 4, 2.5
"""With these, pictures without captions get about their share of the hits. In free text they
compete with BM25 as well."""
_FEEDBACK, _FEEDBACK_HITS, _FEEDBACK_SPREAD = 0.3, 10, 0.05


class ScoredRows(NamedTuple):
    """Pairs of a query and a row, in order of query."""

    queries: Array
    rows: Array
    distances: Array
    scores: Array
    """Until the pairs are scored, their BM25 as a share of its limit, or their estimated cosine."""
    words: Array | None = None
    """For free text, the part of the score that BM25 gives."""
    cosines: Array | None = None
    """The highest of any part of their features, if those were compared."""
    places: Array | None = None
    fetched: Records | None = None
    """The rows' sources, at those places, if they were few enough to keep."""

    def take(self, pairs: Array) -> "ScoredRows":
        taken: list[Any] = [own if own is None else own[pairs] for own in self[:-1]]
        return ScoredRows._make([*taken, self.fetched])

    def joined(self, other: "ScoredRows") -> "ScoredRows":
        both: Any = zip(self[:-2], other[:-2], strict=True)
        parts: list[Any] = [own if own is None else np.r_[own, more] for own, more in both]
        return ScoredRows(*parts)

    def ranks(self) -> Array:
        """Each pair's place among those of its query, from 0."""
        return np.arange(len(self.rows)) - self.queries.searchsorted(self.queries)

    def keys(self) -> Array:
        return self.queries.astype(np.int64) << 44 | self.rows


class _Piece(NamedTuple):
    """Some of the pairs, and their rows' features."""

    pairs: Array | slice
    records: Records
    features: Featurised
    places: Array


def scored(target: Searchable, queries: Queries, request: Request, pairs: ScoredRows) -> ScoredRows:
    model, owners = target.model, pairs.queries
    if request.rerank is False:
        return pairs._replace(scores=_by_codes(model, queries, pairs).round(6))
    texts = queries.free_texts if queries.terms else None
    words = _stretched(pairs.scores) if texts else None
    learns = model.learned_topics and (request.rerank is None or model.bridges)
    meaning = _meaning(queries) if texts and not model.bridges else None
    found: dict[str, Any] = {}
    for piece in _pieces(target, pairs.rows, is_lone=len(queries.sorts) == 1):
        own = owners[piece.pairs]
        products, lengths = queries.features.compare(
            piece.features, own, piece.places, queries.parts
        )
        measured: dict[str, Array] = {"cosines": (products / lengths).T}
        equal = queries.features.equal_values(piece.features, own, piece.places) if texts else None
        if equal is not None:
            measured["equal"] = equal
        if learns:
            measured |= {"blank": lengths.max(axis=0) < 1e-12} | _links(model, queries, own, piece)
        if meaning:
            measured["vectors"] = piece.features.dense(meaning)[piece.places]
        if is_whole := len(own) == len(owners):
            found = measured
            break
        for name, values in measured.items():
            found.setdefault(name, np.zeros((len(owners), *values.shape[1:]), values.dtype))
            found[name][piece.pairs] = values

    factors = _factors(queries, owners)
    parts = found["cosines"] * factors[..., : found["cosines"].shape[1]]
    cosines = parts[:, 0] if parts.shape[1] == 1 else parts.sum(axis=1)
    beside = parts[:, BESIDE] if texts and parts.shape[1] > BESIDE else None
    scores = cosines if beside is None else cosines - beside
    if learns:
        scores = _with_topics(model, queries, pairs, scores.clip(0, 1), found)
    if words is not None:
        scores = words + (1 - words) * scores
    if meaning:
        scores = _with_feedback(scores, owners, found["vectors"], factors[..., MEANING] > 0)
    if words is not None and "equal" in found:
        scores[found["equal"]] = words[found["equal"]] = 1
    if beside is not None:
        scores = (1 - factors[..., BESIDE]) * scores + beside
    # Rounded, so that the last bits of a float never outweigh the order of distance and row.
    scores = np.minimum(scores, 1).round(6)
    strongest = found["cosines"][:, 0] if parts.shape[1] == 1 else found["cosines"].max(axis=1)
    kept = (piece.places, piece.records) if is_whole else (None, None)
    return ScoredRows(owners, pairs.rows, pairs.distances, scores, words, strongest, *kept)


def _stretched(bm25: Array) -> Array:
    """So that a record with each of the query's words once has 0.7 to 0.9."""
    return 1 - (1 - bm25) ** 3


def _factors(queries: Queries, owners: Array) -> Array:
    factors = np.array([sort.factors for sort in queries.sorts]).reshape(-1, 3)
    return factors[0] if len(factors) == 1 else factors[owners]


def _by_codes(model: Model, queries: Queries, pairs: ScoredRows) -> Array:
    is_usable = np.array([sort.is_usable for sort in queries.sorts], np.bool_)
    return np.cos(np.pi / model.n_bits * pairs.distances) * is_usable[pairs.queries]


def _meaning(queries: Queries) -> str | None:
    """The first source that embeds the free text."""
    if MEANING not in queries.parts:
        return None
    views = queries.features.features.views
    return next(view.source for view in views if queries.parts[view.group] == MEANING)


def _with_feedback(scores: Array, owners: Array, vectors: Array, applies: Array) -> Array:
    """Rocchio's feedback: records gain by their likeness to the best hits, the best one's most."""
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30).astype("f8")
    for query in np.unique(owners[np.broadcast_to(applies, owners.shape)]):
        own = slice(*owners.searchsorted([query, query + 1]))
        best = np.argsort(-scores[own], kind="stable")[:_FEEDBACK_HITS]
        weights = np.exp((scores[own][best] - scores[own].max()) / _FEEDBACK_SPREAD)
        likeness = units[own] @ (weights @ units[own][best]) / weights.sum()
        # A record with no embedding is neither like nor unlike them.
        scores[own] += _FEEDBACK * (likeness - scores[own]) * units[own].any(axis=1)
    return scores


def _links(model: Model, queries: Queries, owners: Array, piece: _Piece) -> dict[str, Array]:
    """The share of each query that its record has no source to answer, and their points' cosine."""
    coder = model.coder
    if not (model.bridges and isinstance(coder, Learned) and coder.has_points):
        return {}
    asked, held = coder.vectors(queries.features), coder.vectors(piece.features)
    lacking = np.vecdot(asked.energy[owners], held.energy[piece.places] == 0)
    return {
        "lacking": np.minimum(lacking / np.maximum(asked.energy.sum(axis=1), 1e-30)[owners], 1),
        "link": (coder.points(asked)[owners] * coder.points(held)[piece.places]).sum(axis=1),
    }


def _with_topics(
    model: Model, queries: Queries, pairs: ScoredRows, direct: Array, found: dict[str, Array]
) -> Array:
    """What was learned fills some of what the cosine leaves to 1, so it never hides a copy.

    Something stands in for the cosine of a record that lacks the query's sources. Otherwise any
    caption with a word of the query would beat every picture that has no caption.
    """
    link = found["link"] if "link" in found else _by_codes(model, queries, pairs)
    if "link" in found:
        power = _STAND_IN_POWER_FOR_TEXT if queries.free_texts else _STAND_IN_POWER
        direct = np.sqrt(1 - found["lacking"]) * direct + found["lacking"] * link.clip(0) ** power
    elif (is_blank := found["blank"]).any():
        by_cosine = direct[np.lexsort((-direct, pairs.queries))]
        first, end = (pairs.queries.searchsorted(pairs.queries, side) for side in ("left", "right"))
        direct = np.where(is_blank, by_cosine[np.minimum(first + _STAND_IN_RANK, end) - 1], direct)
    share = 0.5 if model.bridges else _BY_TOPIC if model.settings.labels is None else _BY_LABEL
    return direct + (1 - direct) * share * link


def _pieces(target: Searchable, rows: Array, *, is_lone: bool = False) -> Iterator[_Piece]:
    """Fetch each distinct row once, and so few at a time that long cells take little memory."""
    distinct, places = (rows, np.arange(len(rows))) if is_lone else np.unique(rows, False, True)
    size, start = _FEW_ROWS, 0
    if len(distinct) > size:
        size = max(int(_BYTES_AT_ONCE / target.bytes_a_record()), size)
    for first in range(0, max(len(distinct), 1), size):
        for records in target.sources_at(distinct[first : first + size]).pieces(_BYTES_AT_ONCE):
            features = target.model.featurised(records)
            if records.size == len(distinct):
                yield _Piece(slice(None), records, features, places)
                return
            (pairs,) = ((places >= start) & (places < start + records.size)).nonzero()
            yield _Piece(pairs, records, features, places[pairs] - start)
            start += records.size


def shares(
    target: Searchable, queries: Queries, request: Request, hits: ScoredRows
) -> dict[str, Array]:
    """What each source adds to a hit's score, or to its cosine where the codes add the rest."""
    model, owners, words = target.model, hits.queries, hits.words
    names = [source.name for source in model.features.sources]
    factors = np.broadcast_to(_factors(queries, owners), (len(owners), 3))
    by_cosine, by_words = np.zeros((2, len(names), len(owners)))
    for piece in _pieces(target, hits.rows):
        own, places, records = owners[piece.pairs], piece.places, piece.features
        _, lengths = queries.features.compare(records, own, places, queries.parts)
        weights = factors[piece.pairs, : len(lengths)].T / lengths
        if words is not None:
            weights[:BESIDE] *= (1 - words[piece.pairs]) * (1 - factors[piece.pairs, BESIDE])
        for number, name in enumerate(names):
            products, _ = queries.features.compare(records, own, places, queries.parts, name)
            by_cosine[number, piece.pairs] = (products * weights).sum(axis=0)
            if words is not None and model.lexicon and queries.terms and name in records.texts:
                bm25 = model.lexicon.scores(queries.terms, records, name)[own, places]
                by_words[number, piece.pairs] = _stretched(bm25.clip(0, 1))
    if words is not None:
        by_words *= words * (1 - factors[:, BESIDE]) / np.maximum(by_words.sum(axis=0), 1e-30)
    found = by_cosine + by_words
    if request.rerank is not False and not model.learned_topics:
        totals = found.sum(axis=0)
        found *= np.divide(hits.scores, totals, out=np.ones(len(owners)), where=abs(totals) > 1e-6)
    return dict(zip(names, found, strict=True))
