"""How deep a search must go for a recall of 0.95, found by trying rows as queries."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hashweave.index.arguments import Floats
from hashweave.index.vectors.segments import Effort, VectorSegments

RECALL = 0.95
N_TRIALS = 1024

_ERRORS = 3
"""The standard errors by which the trials must beat the recall."""
_LEAST_MARGIN = 0.5
_ROOM = 4
"""A query may take this many times the rows that the trials needed, if within its margin."""
_HELD_BY_SLACK = 0.94
"""The share of the nearest rows whose partitions the slack alone must reach."""
_MOST_SLACK = 256
_DEEPEST = 1 << 18
_MOST_HITS = 1 << 23

Merits = Callable[[Floats, NDArray[np.int64]], Floats]
"""From queries and a line of rows for each to the rows' true scores, higher for nearer."""


class Depth(NamedTuple):
    """The cheapest efforts that reached the recall at 10 and at 100."""

    at_10: Effort = Effort(10)
    at_100: Effort = Effort(100)

    @classmethod
    def measure(
        cls, segments: VectorSegments, queries: Floats, rows: NDArray[np.int64], merits: Merits
    ) -> Self:
        """The efforts that reach the recall, found by searching for some of the index's own rows.

        `queries` are the vectors of `rows`: up to N_TRIALS, in random order.
        """

        def cheapest(k: int, count: int) -> Effort:
            if segments.n_held <= 9 * k:
                return Effort(9 * k)
            return _Trial(segments, queries[:count], rows, merits, k).cheapest()

        return cls(cheapest(10, N_TRIALS), cheapest(100, N_TRIALS // 4))

    def effort(self, k: int, candidates: int | None = None) -> Effort:
        """The effort for any `k`, by a power law through the two that were measured.

        A number of `candidates` is taken in full, and a greater one reads more partitions too.
        Without one, a query goes deeper by itself where it needs to.
        """
        effort, far = self
        if k > 10:
            power = math.log10(k / 10)
            growth = max(1, far.probes / effort.probes) if effort.probes < math.inf else 1
            count = effort.candidates * min(max(1, far.candidates / effort.candidates), 10) ** power
            effort = Effort(
                max(math.ceil(count), far.candidates * k // 100),
                effort.probes * growth**power,
                far.margin if k >= 100 else max(effort.margin, far.margin),
                effort.slack + min(power, 1) * (far.slack - effort.slack),
            )
        if candidates is None:
            return effort._replace(deepens=True)
        probes = effort.probes * max(1, 4 * _ROOM * candidates / effort.candidates) ** 2
        return Effort(candidates, probes, slack=effort.slack)


class _Trial:
    """Some queries, and the rows among their nearest `k`. A query's own row does not count."""

    def __init__(
        self,
        segments: VectorSegments,
        queries: Floats,
        rows: NDArray[np.int64],
        merits: Merits,
        k: int,
    ) -> None:
        """Deepen a search of all partitions until its last two thirds add next to nothing."""
        self.segments, self.rows, self.k, count = segments, rows, k, 9 * k
        while True:
            self.queries = queries[: max(32, _MOST_HITS // count)]
            found = segments.candidates(self.queries, k + 1, Effort(count)).rows
            scores = merits(self.queries, found)
            scores[found == rows[: len(found), None]] = -np.inf
            is_near = scores >= np.partition(scores, -k)[:, -k, None]  # so ties are forgiven
            places = self._first_hits(is_near, np.arange(1.0, found.shape[1] + 1))
            if (places <= count / 3).mean() >= 0.98 or count >= min(segments.n_held, _DEEPEST):
                break
            count *= 3
        self.near = self._keys(found)[is_near]
        self.most = max(3 * k, int(1.5 * np.quantile(places, 0.99)))

    def cheapest(self) -> Effort:
        """More probes need a smaller margin, until they cost more than the candidates saved."""
        whole = self._priced(math.inf)
        tried: dict[float, tuple[float, Effort]] = {}
        everything, probes = self.n_visits, 1.0
        while probes < 2**32:
            cost, _ = tried[probes] = self._priced(probes)
            if self.n_visits > 0.9 * everything or cost < math.inf:
                break
            probes *= 4
        for factor in (2, 2**0.5, 2**0.25):
            best = min(tried, key=tried.__getitem__)
            for step in (1 / factor, factor):
                probes = best * step
                while 1 <= probes < 2**32 and probes not in tried:
                    tried[probes] = self._priced(probes)
                    if tried[probes] > min(tried.values()):
                        break
                    probes *= step
        cost, effort = min(whole, *tried.values())
        if cost == math.inf:
            return Effort(2 * self.most)
        return effort._replace(candidates=_ROOM * self.most, slack=self._least_slack())

    def _least_slack(self) -> float:
        """Probes are the cheaper way to a mean recall, but slack keeps it for each query."""

        def suffices(slack: float) -> bool:
            effort = Effort(self.most, 1, slack=slack)
            rows = self.segments.candidates(self.queries, self.k + 1, effort).rows
            n_near = np.isin(self._keys(rows), self.near).sum(axis=1)
            return bool(n_near.clip(max=self.k).mean() >= _HELD_BY_SLACK * self.k)

        if suffices(0):
            return 0.0
        enough = 2.0
        while enough < _MOST_SLACK and not suffices(enough):
            enough *= 2
        step = enough / 4
        for _ in range(3):
            enough, step = enough - step * suffices(enough - step), step / 2
        return enough

    def _priced(self, probes: float) -> tuple[float, Effort]:
        """The least margin that surely reaches the recall, and about its nanoseconds a query."""
        before = self.segments.core.n_visits
        rows, lags = self.segments.candidates(self.queries, self.k + 1, Effort(self.most, probes))
        self.n_visits = (self.segments.core.n_visits - before) / len(rows)
        # A real query has no row of its own, and its margin starts at the k-th of the others.
        lags[rows == self.rows[: len(rows), None]] = np.inf
        lags -= np.partition(lags, self.k - 1)[:, self.k - 1, None]
        needed = self._first_hits(np.isin(self._keys(rows), self.near), lags)
        for margin in np.quantile(needed, np.linspace(RECALL, 1, 51), method="higher").tolist():
            recalls = (needed <= margin).mean(axis=1)
            error = recalls.std() / math.sqrt(len(recalls))
            if margin < math.inf and recalls.mean() - _ERRORS * error >= RECALL:
                margin, quantiser = max(margin, _LEAST_MARGIN), self.segments.quantiser
                reranking = (lags <= margin).sum() / len(rows) * (quantiser.width + 100)
                scanning = 1.25 * self.n_visits * (quantiser.n_bits + 200)
                return scanning + reranking, Effort(self.most, probes, margin)
        return math.inf, Effort(self.most, probes)

    def _keys(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return rows + len(self.segments) * np.arange(len(rows))[:, None]

    def _first_hits(self, is_near: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The `k` least values of near rows in each line, with infinity for those that it lacks."""
        return np.partition(np.where(is_near, values, np.inf), self.k - 1)[:, : self.k]
