"""Every score of a pair: a query with a record, or two records."""

import threading

import numpy as np
from scipy import sparse

from hashweave.collection.candidates.ragged import Candidates
from hashweave.collection.reports import Progress
from hashweave.collection.search.searchable import Searchable
from hashweave.features.sources import Vectors
from hashweave.views import Array, Matrix

_PAIRS_AT_ONCE = 20_000
_scratch = threading.local()


def scores(target: Searchable, queries: Vectors, pairs: Candidates, reranks: bool) -> Array:
    """Each pair's score, by its features or else by its cost, which is the Hamming distance."""
    found = np.cos(np.pi * pairs.costs / target.model.n_bits)
    if reranks:
        exact = exact_scores(target, queries, pairs.queries, pairs.rows)
        found = _with_learned_link(exact, found) if target.model.bridges else exact
    # Rounded, so that the last bits of a float never outweigh the order of distance and row.
    return found.round(6)


def _with_learned_link(exact: Array, by_code: Array) -> Array:
    """Words share no feature with a picture, so the codes fill up to half of what is left to 1."""
    direct = exact.clip(0)
    return direct + (1 - direct) * by_code / 2


def exact_scores(target: Searchable, queries: Vectors, owners: Array, rows: Array) -> Array:
    """The cosine of each pair of a query and a row. `owners`, the queries, ascend."""
    distinct, places = np.unique(rows, return_inverse=True)
    records = target.model.vectors(target.sources_at(distinct))
    products = _pair_products(queries.matrix, owners, records.matrix, places)
    return np.clip(products / _lengths(queries, owners, records, places), -1, 1)


def _lengths(queries: Vectors, owners: Array, records: Vectors, places: Array) -> Array:
    """A record's length counts only the sources that its query has.

    Otherwise a query that lacks a price would prefer the records that lack one too.
    """
    squares = np.zeros(len(owners))
    for group in np.flatnonzero(queries.energy.any(axis=0)):
        squares += records.energy[places, group] * (queries.energy[owners, group] > 0)
    return np.sqrt(np.maximum(squares * queries.energy.sum(axis=1, dtype="f8")[owners], 1e-30))


def _pair_products(queries: Matrix, owners: Array, records: Matrix, places: Array) -> Array:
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


def shares(target: Searchable, queries: Vectors, owners: Array, rows: Array) -> dict[str, Array]:
    """What each source adds to a pair's exact score."""
    features = target.model.features
    records, places = target.model.vectors(target.sources_at(rows)), np.arange(len(rows))
    lengths = _lengths(queries, owners, records, places)
    asked = queries.matrix[owners]
    found = {source.name: np.zeros(len(places)) for source in features.sources}
    for index, view in enumerate(features.views):
        part = sparse.csr_array(features.place(index, records.blocks[view.name]).multiply(asked))
        found[view.source] += part.sum(axis=1) / lengths
    return found


def cosines(target: Searchable, pairs: Array, progress: Progress) -> Array:
    """The cosine of each pair of stored rows, over all the sources of both."""
    found = np.empty(pairs.shape[1])
    order = np.argsort(pairs.min(axis=0), kind="stable")
    for start in range(0, len(order), _PAIRS_AT_ONCE):
        some = order[start : start + _PAIRS_AT_ONCE]
        distinct, places = np.unique(pairs[:, some].ravel(), return_inverse=True)
        vectors = target.model.vectors(target.sources_at(distinct))
        first, second = places.reshape(2, -1)
        products = vectors.matrix[first].multiply(vectors.matrix[second]).sum(axis=1, dtype="f8")
        squares = vectors.energy.sum(axis=1, dtype="f8")
        found[some] = products / np.sqrt(squares[first] * squares[second])
        progress("Scoring pairs", start + len(some), len(order))
    return found.round(5).clip(-1, 1)
