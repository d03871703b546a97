"""Which database rows each query ought to find."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import sparse

from hashweave.errors import InputError
from hashweave.evaluation.space import Space
from hashweave.evaluation.tally import Flags
from hashweave.tables.matrices.dataset import UNLABELLED, Dataset
from hashweave.views import Array, Views

Judge = Callable[[slice], Flags]
"""Maps a block of queries to a matrix with a row a query and a column a database row."""

_CACHE_BYTES = 256 * 2**20
_NEAREST = re.compile(r"(?:nearest:)?(?:(?P<percent>\d*\.?\d+)%|(?P<count>\d{1,12}))")


@dataclass(frozen=True)
class Relevance:
    """Which rows are relevant: by `label` or tags, by `pairs`, or the `nearest` count or share."""

    kind: str
    count: int = 0
    share: Fraction = Fraction(0)

    def n_nearest(self, n_rows: int) -> int:
        return min(self.count or max(1, round(self.share * n_rows)), n_rows)

    def __str__(self) -> str:
        if self.kind != "nearest":
            return self.kind
        return f"nearest:{self.count}" if self.count else f"nearest:{float(self.share * 100):g}%"


def parse_relevance(text: str, dataset: Dataset) -> Relevance:
    known = {"pairs": dataset.pairs, "label": dataset.labels}
    if text == "auto":
        text = next((kind for kind, fact in known.items() if fact is not None), "nearest:2%")
    kind = {"labels": "label", "tag": "label", "tags": "label"}.get(text, text)
    if kind in known:
        if known[kind] is None or not (known[kind] != UNLABELLED).any():
            raise InputError(
                f"{dataset.name} has no {kind.rstrip('s')}s to judge relevance by. Give some, or "
                "judge by the nearest rows, as in 'nearest:2%'."
            )
        return Relevance(kind)
    if match := _NEAREST.fullmatch(str(text)):
        count, share = int(match["count"] or 0), Fraction(match["percent"] or 0) / 100
        if count or 0 < share < 1:
            return Relevance("nearest", count, share)
    raise InputError(
        f"Unknown relevance {text!r}. Use 'label', 'pairs', a count as in 'nearest:100', or a "
        "share below 100% as in 'nearest:5%'."
    )


def by_label(queries: Array, database: Array) -> Judge:
    """Relevant when the class is the same or, for matrices of tags, when any tag is shared."""
    if queries.ndim == 1:
        return lambda block: (
            (queries[block, None] == database) & (queries[block, None] != UNLABELLED)
        )
    tags = database.T.astype(np.float32)
    return lambda block: queries[block].astype(np.float32) @ tags > 0


def by_pairs(pairs: Array, n_rows: int, queries: Array, database: Array) -> Judge:
    """Relevant when the two rows are a pair, in either order."""
    graph = sparse.csr_array((np.ones(len(pairs), np.bool_), tuple(pairs.T)), (n_rows, n_rows))
    wanted = (graph + graph.T).tocsr()[queries][:, database]
    return lambda block: wanted[block].toarray()


def by_nearness(space: Space, queries: Views, count: int) -> Judge:
    """Relevant when among the `count` nearest.

    A tie for the last place goes to the earlier database row, and the database is shuffled. The
    answers are kept, a bit each, for the next method, as far as a fixed allowance goes.
    """
    cache: dict[int, tuple[Array, int]] = {}

    def judge(block: slice) -> Flags:
        if block.start in cache:
            packed, width = cache[block.start]
            return np.unpackbits(packed, axis=1, count=width).view(np.bool_)
        relevant = _nearest(space.distances(queries.take(block)), count)
        if (len(cache) + 1) * relevant.size / 8 <= _CACHE_BYTES:
            cache[block.start] = np.packbits(relevant, axis=1), relevant.shape[1]
        return relevant

    return judge


def _nearest(distances: Array, count: int) -> Flags:
    relevant = np.empty(distances.shape, dtype=np.bool_)
    for row, chosen in zip(distances, relevant, strict=True):
        limit = np.partition(row, count - 1)[count - 1]
        np.less(row, limit, out=chosen)
        chosen[np.flatnonzero(row == limit)[: count - np.count_nonzero(chosen)]] = True
    return relevant
