"""What turns a vector into a code. `native/vectors/quantiser.h` gives the formulas."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hashweave import _native
from hashweave._system.batches import batch_size, spans
from hashweave.index.arguments import Floats
from hashweave.index.kernels import choose_kernel

METRICS = ("cosine", "ip", "l2")
MAX_WIDTH = 16_384

_LEAST_BITS = 64
_ROUNDS = 3
_LEAST_ROWS_TO_PARTITION = 4096
_ROWS_IN_PARTITION = 512
_MAX_PARTITIONS = 2048
_SAMPLE_IN_PARTITION = 96
_ITERATIONS = 8
_SLACK_TRIALS, _SLACK_NEIGHBORS, _SLACK_SHARE = 1024, 10, 0.98
_LEAST_SLACK = 2.5
"""In deviations of a random direction's product with the rows' residuals."""


def n_partitions(n_rows: int) -> int:
    """One for each column, up to where comparing centres would outweigh the scan."""
    if n_rows < _LEAST_ROWS_TO_PARTITION:
        return 1
    count = min(n_rows // _ROWS_IN_PARTITION, _MAX_PARTITIONS)
    return -(-count // 32) * 32  # the core takes centres 32 at a time


def sample_size(n_rows: int) -> int:
    """The rows that `VectorQuantiser.fit` can make use of."""
    return max(_LEAST_ROWS_TO_PARTITION, _SAMPLE_IN_PARTITION * n_partitions(n_rows))


@dataclass(frozen=True, eq=False)
class VectorQuantiser:
    """An origin, a random rotation, and the centres of the partitions after both."""

    metric: str
    origin: Floats
    shuffles: NDArray[np.int32]
    centres: Floats

    @classmethod
    def fit(cls, sample: Floats, metric: str, n_rows: int) -> Self:
        """Learn from rows drawn at random, and in random order, from `n_rows` checked vectors."""
        rng = np.random.default_rng(0)
        n_bits = max(_LEAST_BITS, sample.shape[1])
        places = rng.permuted(np.tile(np.arange(n_bits, dtype=np.int32), (_ROUNDS, 1)), axis=1)
        shuffles = np.where(rng.random(places.shape) < 0.5, places, ~places)
        centres = np.zeros((1, n_bits), np.float32)
        start = cls(metric, _typical_query(sample, metric), shuffles, centres)
        if not len(sample):
            return start
        points = start.core.place(sample)
        count = min(n_partitions(n_rows), len(sample) // 16)
        if count <= 1:
            return replace(start, centres=points.mean(axis=0, dtype="f8")[None].astype("f4"))
        return replace(start, centres=_in_order_of_likeness(start._k_means(points, count)))

    @cached_property
    def core(self) -> _native.Quantiser:
        kernel = choose_kernel()
        return _native.Quantiser(self.metric, self.origin, self.shuffles, self.centres, kernel)

    @property
    def width(self) -> int:
        return len(self.origin)

    @property
    def n_bits(self) -> int:
        return self.centres.shape[1]

    @cached_property
    def code_type(self) -> np.dtype:
        signs = ("signs", "u1", (-(-self.n_bits // 8),))
        return np.dtype([("partition", "<u4"), ("scale", "<f4"), ("shift", "<f4"), signs])

    def encode(self, vectors: Floats) -> np.ndarray:
        """A `code_type` for each checked vector, the same in any batch and on any CPU."""
        return self.core.encode(vectors).view(self.code_type)

    def slack(self, sample: Floats) -> float:
        """The slack of `Searcher.estimates` that holds 98% of each sample row's ten nearest.

        It is for distances and cosines. A partition's lag is half of what its centre's squared
        distance from the query exceeds the least by, over that least distance. So a query that is
        far from all centres, or about as far from many, reads more partitions. Clear clusters
        need no slack themselves, and get what a query in any direction does.
        """
        if len(self.centres) == 1 or len(sample) <= _SLACK_NEIGHBORS:
            return math.inf
        points = self.core.place(sample)
        partitions, squares = self.core.assign(points), np.square(points).sum(axis=1)
        trials = np.arange(0, len(points), -(-len(points) // _SLACK_TRIALS))
        lags, offsets = [], []
        for span in spans(len(trials), batch_size(12 * len(points))):
            rows = trials[span]
            costs = squares - 2 * points[rows] @ points.T
            costs[np.arange(len(rows)), rows] = np.inf
            nearest = np.argpartition(costs, _SLACK_NEIGHBORS - 1)[:, :_SLACK_NEIGHBORS]
            away = np.square(self.centres).sum(axis=1) - 2 * points[rows] @ self.centres.T
            least = away.min(axis=1, keepdims=True)
            offsets.append(np.sqrt(np.maximum(least + squares[rows, None], 1e-12)))
            lags.append(
                (np.take_along_axis(away, partitions[nearest], 1) - least) / 2 / offsets[-1]
            )
        floor = _LEAST_SLACK * np.concatenate(offsets).mean() / math.sqrt(self.width)
        return float(max(np.quantile(np.concatenate(lags), _SLACK_SHARE), floor))

    def _k_means(self, points: Floats, count: int) -> Floats:
        """Lloyd's algorithm. A centre left with one point or none starts again elsewhere."""
        from scipy.sparse import csr_array

        rng = np.random.default_rng(0)
        centres = points[:count].copy()
        for left in reversed(range(_ITERATIONS)):
            nearest = replace(self, centres=centres).core.assign(points)
            sizes = np.bincount(nearest, minlength=count)
            shares = (1 / sizes[nearest]).astype(np.float32)
            means = csr_array((shares, (nearest, np.arange(len(points)))), (count, len(points)))
            centres[sizes > 0] = (means @ points)[sizes > 0]
            if left > 1:
                centres[sizes <= 1] = rng.choice(points, np.count_nonzero(sizes <= 1))
        return centres


def _typical_query(sample: Floats, metric: str) -> Floats:
    """The mean of the sample, taken as queries are: by direction alone, except for distances."""
    weights = np.ones(len(sample))
    if metric != "l2":
        lengths = np.sqrt(np.einsum("ij,ij->i", sample, sample, dtype="f8"))
        weights = 1 / np.where(lengths > 0, lengths, 1)
    return (np.einsum("i,ij->j", weights, sample) / max(1, len(sample))).astype(np.float32)


def _in_order_of_likeness(centres: Floats) -> Floats:
    """Neighbors in this order share columns, so that a query seldom reads rows in vain."""
    from scipy.cluster import hierarchy

    return centres[hierarchy.leaves_list(hierarchy.ward(centres))]
