"""Scores one search, a block of queries at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hashweave.codes import Codes, check_codes
from hashweave.errors import InputError
from hashweave.evaluation.metrics import DEFAULT_METRICS, Curve, Metric, Totals, parse_metrics
from hashweave.evaluation.relevance import Judge, by_label
from hashweave.evaluation.tally import Flags, Tally, as_words, tally_codes, tally_distances
from hashweave.tables.matrices.dataset import as_labels
from hashweave.views import Array, checked_csr, checked_dense, to_dense

_BLOCK_PAIRS = 2**24
_BLOCK_QUERIES = 1024
_FLOAT_TALLY_PAIRS = 2**20

Ranker = Callable[[slice], Callable[[Flags], Iterable[Tally]]]
"""Maps a block of queries to a function that tallies its rankings under any relevance."""


@dataclass(frozen=True)
class SearchScores:
    scores: dict[str, float | None]
    curves: dict[str, Curve]
    n_queries: int
    """How many queries had a relevant row to find. Only they count."""


def code_ranker(queries: Codes, database: Codes, n_bits: int) -> Ranker:
    query_words, database_words = as_words(queries), as_words(database)
    return lambda block: (
        lambda relevant: [tally_codes(query_words[:, block], database_words, relevant, n_bits)]
    )


def float_ranker(distances_of: Callable[[slice], Array]) -> Ranker:
    def rank(block: slice) -> Callable[[Flags], Iterable[Tally]]:
        distances = distances_of(block)
        # These tallies grow with the number of relevant rows, so they come in smaller parts.
        parts = list(_blocks(len(distances), _FLOAT_TALLY_PAIRS // distances.shape[1]))
        return lambda relevant: (tally_distances(distances[p], relevant[p]) for p in parts)

    return rank


def _blocks(n_queries: int, size: int) -> Iterator[slice]:
    size = max(1, min(size, _BLOCK_QUERIES))
    return (slice(start, start + size) for start in range(0, n_queries, size))


def score_search(
    ranker: Ranker,
    judges: Mapping[int, Judge],
    metrics: Sequence[Metric],
    shape: tuple[int, int],
    n_bits: int | None,
) -> SearchScores:
    """Score a search. `judges` has the chosen relevance at 0, and that of N-recall@K at N."""
    n_queries, n_rows = shape
    totals = {
        key: Totals([metric for metric in metrics if metric.neighbors == key], n_rows, n_bits)
        for key in judges
    }
    for block in _blocks(n_queries, _BLOCK_PAIRS // n_rows):
        tallies = ranker(block)
        for key, judge in judges.items():
            for tally in tallies(judge(block)):
                totals[key].add(tally)
    if not totals[0].n_queries:
        raise InputError("No query has a relevant row in the database, so there is no score.")
    scores = {name: value for total in totals.values() for name, value in total.scores().items()}
    ordered = {metric.name: scores[metric.name] for metric in metrics}
    return SearchScores(ordered, totals[0].curves(), totals[0].n_queries)


def score_codes(
    queries: ArrayLike,
    database: ArrayLike,
    *,
    query_labels: ArrayLike | None = None,
    database_labels: ArrayLike | None = None,
    relevant: Any = None,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    n_bits: int | None = None,
) -> dict[str, float | None]:
    """Score packed codes from any source, with tied rows counted by their expected value.

    Relevance comes from the labels of both sides, or from `relevant`: a dense or CSR matrix with
    a row a query and a column a database row.
    """
    database, n_bits = check_codes(database, n_bits, "database codes")
    queries, _ = check_codes(queries, n_bits, "query codes")
    shape = len(queries), len(database)
    if 0 in shape:
        raise InputError("Scoring needs at least one query and one database row.")
    parsed = parse_metrics(metrics)
    if any(metric.neighbors for metric in parsed):
        raise InputError(
            "N-recall@K needs the real vectors. Use compare, or mark each query's neighbors in "
            "`relevant` and ask for recall@K."
        )
    given = [value is not None for value in (relevant, query_labels, database_labels)]
    if given not in ([True, False, False], [False, True, True]):
        raise InputError("Give either `relevant`, or both `query_labels` and `database_labels`.")
    if relevant is None:
        judge = _label_judge(query_labels, database_labels, shape)
    else:
        judge = _matrix_judge(relevant, shape)
    ranker = code_ranker(queries, database, n_bits)
    return score_search(ranker, {0: judge}, parsed, shape, n_bits).scores


def _label_judge(queries: Any, database: Any, shape: tuple[int, int]) -> Judge:
    sides = [checked_dense("What holds the labels", side) for side in (queries, database)]
    shapes = [side.shape for side in sides]
    if shapes != [(length, *shapes[0][1:]) for length in shape]:
        raise InputError(
            f"There are {shape[0]:,} queries and {shape[1]:,} database rows, but their labels "
            f"have the shapes {shapes[0]} and {shapes[1]}."
        )
    labels = as_labels(np.concatenate(sides), sum(shape))
    return by_label(labels[: shape[0]], labels[shape[0] :])


def _matrix_judge(relevant: Any, shape: tuple[int, int]) -> Judge:
    is_sparse = hasattr(relevant, "tocsr")
    matrix = checked_csr("`relevant`", relevant) if is_sparse else np.asarray(relevant)
    if matrix.shape != shape or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"`relevant` must hold booleans in the shape {shape}, not {matrix.dtype} values in "
            f"the shape {matrix.shape}."
        )
    return lambda block: to_dense(matrix[block]) > 0
