"""From Hamming candidates to hits: how many to take, their exact scores, and the frame of results.

Nothing here knows where records are kept. A `Searchable` may be one file or several.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from scipy import sparse

from hashweave.codes import Codes, pack
from hashweave.collection.model import RANDOM_SIGNS, WHOLE, Model, encoder_input
from hashweave.collection.schema import Records
from hashweave.collection.snapshot import Candidates
from hashweave.errors import InputError, check_integer
from hashweave.features.sources import Vectors
from hashweave.views import Array, Mask, Matrix

MAX_CANDIDATES = 1_000_000

_FEWEST_CANDIDATES = 200
_SIFTED = 8
_RECORDS_AT_ONCE, _CODES_AT_ONCE = 40_000, 2_000_000
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)
_PARTIAL_SHARE, _PARTIAL_FACTOR = 0.6, 3
_scratch = threading.local()


class Searchable(Protocol):
    """What ranking needs of a state of a collection. `Snapshot` is the one for a single file."""

    model: Model

    def __len__(self) -> int: ...
    def candidates(self, codes: Codes, depth: int, where: str | None = None) -> Candidates: ...
    def eligible(self, where: str | None = None) -> Array: ...
    def codes_at(self, rows: Array) -> Codes: ...
    def sources_at(self, rows: Array) -> Records: ...
    def records_at(self, rows: Array) -> Records: ...
    def row_of(self, id: str) -> int | None: ...


@dataclass(frozen=True)
class Request:
    k: int
    where: str | None = None
    rerank: bool | None = None
    candidates: int | None = None
    explain: bool = False
    with_records: bool = True

    def __post_init__(self) -> None:
        check_integer("k", self.k, 1)
        if self.rerank not in (None, True, False):
            raise InputError(f"rerank must be True, False or None, not {self.rerank!r}.")
        if self.candidates is not None:
            check_integer("candidates", self.candidates, 1, MAX_CANDIDATES)

    def reranks(self, model: Model) -> bool:
        if self.rerank is None:
            return model.reranks or self.candidates is not None
        return bool(self.rerank)

    def depth(self, target: Searchable, partial: bool = False) -> int:
        """How many candidates to score. Chance neighbors grow in number with the collection."""
        k = min(self.k, len(target) + 1)
        if not self.reranks(target.model):
            return k
        usual = max(_FEWEST_CANDIDATES, int(len(target) ** 0.5 / 4))
        return max(k, self.candidates or max(usual * (_PARTIAL_FACTOR if partial else 1), 3 * k))

    def widening(self, model: Model) -> int:
        """How many of the nearest codes are sifted for each candidate."""
        return _SIFTED if self.reranks(model) and model.method == RANDOM_SIGNS else 1

    def batch_size(self, target: Searchable) -> int:
        """How many queries to answer at once."""
        sizes = [2048, _CODES_AT_ONCE // (self.depth(target, True) * self.widening(target.model))]
        if len(target) > _RECORDS_AT_ONCE:
            sizes.append(_RECORDS_AT_ONCE // self.depth(target))
        return max(1, min(sizes))


@dataclass(frozen=True)
class Queries:
    vectors: Vectors
    codes: Codes
    usable: Mask
    partial: Mask
    """Queries that say much less than a record does, whose codes are a weaker guide."""
    projections: Array | None
    """The values whose signs the codes are, where those are random signs."""

    @classmethod
    def of(cls, model: Model, records: Records, *, free_text: bool = False) -> "Queries":
        vectors, weights = model.vectors(records), model.features.weights
        partial = (vectors.present @ weights < _PARTIAL_SHARE * weights.sum()) | free_text
        if model.method != RANDOM_SIGNS:
            return cls(vectors, *model.codes(vectors), partial, None)
        views, present = encoder_input(model.features, vectors, model.method, model.layout)
        projections = model.encoder.project(views)
        return cls(vectors, pack(projections), present[WHOLE], partial, projections)


class Hits(NamedTuple):
    """The hits of a batch of queries, one after the other."""

    queries: Array
    ranks: Array
    rows: Array
    distances: Array
    scores: Array


def find(target: Searchable, queries: Queries, request: Request, skip: int | None = None) -> Hits:
    """Each usable query's best rows. `skip` is a row to leave out."""
    owners, rows, distances = _candidates(target, queries, request, skip)
    scores = np.cos(np.pi * distances / target.model.n_bits)
    if request.reranks(target.model):
        exact = exact_scores(target, queries.vectors, owners, rows)
        scores = _with_learned_link(exact, scores) if target.model.bridges else exact
    # Rounded, so that the last bits of a float never outweigh the order of distance and row.
    scores = scores.round(6)
    order = np.lexsort((-scores, owners))
    ranks = np.arange(1, len(order) + 1) - np.searchsorted(owners, owners)
    best = ranks <= min(request.k, len(order))
    order = order[best]
    return Hits(owners[order], ranks[best], rows[order], distances[order], scores[order])


def _with_learned_link(exact: Array, by_code: Array) -> Array:
    """Words share no feature with a picture, so the codes fill up to half of what is left to 1."""
    direct = exact.clip(0)
    return direct + (1 - direct) * by_code / 2


def _candidates(
    target: Searchable, queries: Queries, request: Request, skip: int | None
) -> tuple[Array, Array, Array]:
    """Pairs of a query and a row, in order of query, distance and row, with their distances."""
    asked, widening = np.flatnonzero(queries.usable), request.widening(target.model)
    depths = np.where(queries.partial[asked], request.depth(target, True), request.depth(target))
    deepest = widening * int(depths.max(initial=1)) + (skip is not None)
    rows, distances = target.candidates(queries.codes[asked], deepest, request.where)
    kept = rows != skip if skip is not None else np.ones(rows.shape, np.bool_)
    kept &= kept.cumsum(axis=1) <= widening * depths[:, None]
    if queries.projections is not None and (kept.sum(axis=1) > depths).any():
        codes = target.codes_at(rows)
        for place, depth in enumerate(depths):
            near = np.flatnonzero(kept[place])
            closeness = agreement(queries.projections[asked[place]], codes[place])[near]
            kept[place, near] = _is_among_largest(closeness, depth)
    return asked[np.nonzero(kept)[0]], rows[kept], distances[kept]


def agreement(projection: Array, codes: Codes) -> Array:
    """The sum of the projection over each code's 1-bits.

    Unlike Hamming distance it knows which of the query's bits were close calls, so several times
    fewer records have to be fetched for the same recall.
    """
    width = codes.shape[1]
    padded = np.zeros(8 * width, np.float32)
    # Whole numbers, so that sums are exact in any order.
    padded[: len(projection)] = np.rint(projection * (1024 / (np.abs(projection).max() or 1)))
    tables = padded.reshape(width, 8) @ _BITS_OF_BYTE.T
    return tables.take(codes + np.arange(0, 256 * width, 256)) @ np.ones(width, np.float32)


def _is_among_largest(values: Array, count: int) -> Mask:
    """Mark `count` of the largest values; of equal ones, the first."""
    if len(values) <= count:
        return np.ones(len(values), np.bool_)
    bar = np.partition(values, -count)[-count]
    marked = values > bar
    marked[np.flatnonzero(values == bar)[: count - marked.sum()]] = True
    return marked


def exact_scores(target: Searchable, queries: Vectors, owners: Array, rows: Array) -> Array:
    """The cosine of each pair of a query and a row. `owners`, the queries, ascend."""
    distinct, places = np.unique(rows, return_inverse=True)
    records = target.model.vectors(target.sources_at(distinct))
    products = pair_products(queries.matrix, owners, records.matrix, places)
    return np.clip(products / _lengths(queries, owners, records, places), -1, 1)


def _lengths(queries: Vectors, owners: Array, records: Vectors, places: Array) -> Array:
    """A record's length counts only the sources that its query has.

    Otherwise a query that lacks a price would prefer the records that lack one too.
    """
    squares = np.zeros(len(owners))
    for group in np.flatnonzero(queries.energy.any(axis=0)):
        squares += records.energy[places, group] * (queries.energy[owners, group] > 0)
    return np.sqrt(np.maximum(squares * queries.energy.sum(axis=1, dtype="f8")[owners], 1e-30))


def pair_products(queries: Matrix, owners: Array, records: Matrix, places: Array) -> Array:
    """Spread each query over a dense array, so that a product costs one look-up an entry."""
    dense = getattr(_scratch, "dense", None)
    if dense is None or len(dense) != queries.shape[1]:
        dense = _scratch.dense = np.zeros(queries.shape[1], np.float32)
    products = np.empty(len(owners))
    edges = np.searchsorted(owners, np.arange(queries.shape[0] + 1))
    for query in np.flatnonzero(np.diff(edges)):
        entries = slice(*queries.indptr[query : query + 2])
        pairs = slice(*edges[query : query + 2])
        try:
            dense[queries.indices[entries]] = queries.data[entries]
            if 2 * (pairs.stop - pairs.start) >= records.shape[0]:
                products[pairs] = (records @ dense)[places[pairs]]
            else:
                products[pairs] = records[places[pairs]] @ dense
        finally:
            dense[queries.indices[entries]] = 0
    return products


def shares(target: Searchable, queries: Vectors, hits: Hits) -> dict[str, Array]:
    """What each of a hit's sources adds to its exact score."""
    features = target.model.features
    records, places = target.model.vectors(target.sources_at(hits.rows)), np.arange(len(hits.rows))
    lengths = _lengths(queries, hits.queries, records, places)
    asked = queries.matrix[hits.queries]
    found = {source.name: np.zeros(len(places)) for source in features.sources}
    for index, view in enumerate(features.views):
        part = sparse.csr_array(features.place(index, records.blocks[view.name]).multiply(asked))
        found[view.source] += part.sum(axis=1) / lengths
    return found


def hits_frame(
    target: Searchable,
    queries: Queries,
    hits: Hits,
    request: Request,
    query_ids: Sequence[str] | None = None,
) -> pl.DataFrame:
    records = target.records_at(hits.rows)
    leading = [
        pl.Series("rank", hits.ranks, pl.Int64),
        pl.Series("id", records.ids, pl.String),
        pl.Series("distance", hits.distances.astype(np.int64)),
        pl.Series("score", hits.scores, pl.Float64),
    ]
    if query_ids is not None:
        leading.insert(0, pl.Series("query_id", query_ids, pl.String).gather(hits.queries))
    if request.explain:
        explained = shares(target, queries.vectors, hits)
        leading += [pl.Series(f"share.{name}", part.round(6)) for name, part in explained.items()]
    if not request.with_records:
        return pl.DataFrame(leading)
    return with_records(leading, target.model, records)


def with_records(leading: list[pl.Series], model: Model, records: Records) -> pl.DataFrame:
    """A frame of `leading` and then the records' columns, renamed where their names are taken."""
    ours = {series.name for series in leading}
    taken, columns = ours | {column.name for column in model.schema.shown}, list(leading)
    for column in model.schema.shown:
        name = column.name
        while column.name in ours and name in taken:
            name = f"record.{name}"
        taken.add(name)
        columns.append(column.series(name, records.cells))
    return pl.DataFrame(columns)
