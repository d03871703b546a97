"""How deep a search must go for a recall of 0.95, found by trying rows as queries."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hashweave.index.arguments import Floats
from hashweave.index.vectors.segments import Effort, Segments

RECALL = 0.95
N_TRIALS = 1024

_MARGIN = 3  # standard errors
_DEEPEST = 1 << 18
_MOST_HITS = 1 << 23

Merits = Callable[[Floats, NDArray[np.int64]], Floats]
"""From queries and a line of rows for each to the rows' true scores, higher for nearer."""


class Depth(NamedTuple):
    """The cheapest efforts that reached the recall at 10 and at 100."""

    at_10: Effort = Effort(10, 1)
    at_100: Effort = Effort(100, 1)

    @classmethod
    def measure(
        cls, segments: Segments, queries: Floats, rows: NDArray[np.int64], merits: Merits
    ) -> Self:
        """`queries` are the vectors of `rows`: up to N_TRIALS, in random order."""
        fewer = N_TRIALS // 4
        at_10 = _Trial(segments, queries, rows, merits, 10).cheapest()
        at_100 = _Trial(segments, queries[:fewer], rows[:fewer], merits, 100).cheapest()
        return cls(at_10, Effort(*map(max, at_10, at_100)))

    def effort(self, k: int, candidates: int | None = None) -> Effort:
        """For any `k`, by a power law through the two. More `candidates` bring more probes."""
        effort = self.at_10
        if k > 10:
            power = math.log10(k / 10)
            pairs = zip(self.at_10, self.at_100, strict=True)
            count, probes = (math.ceil(low * min(high / low, 10) ** power) for low, high in pairs)
            effort = Effort(max(count, self.at_100.candidates * k // 100), probes)
        if candidates is None:
            return effort
        return Effort(candidates, effort.probes * -(-candidates // effort.candidates))


class _Trial:
    """Some queries, and how near their `k`-th nearest rows are. A query's own row does not count."""

    def __init__(
        self, segments: Segments, queries: Floats, rows: NDArray[np.int64], merits: Merits, k: int
    ) -> None:
        self.segments, self.queries, self.rows, self.merits = segments, queries, rows, merits
        self.k, self.n_partitions = k, len(segments.quantiser.centres)

    def cheapest(self) -> Effort:
        n_rows = len(self.segments)
        if n_rows <= 4 * self.k:
            return Effort(4 * self.k, self.n_partitions)
        limits, merits = self._truth()
        best = Effort(self._needed(merits, limits) or merits.shape[1], self.n_partitions)
        # Fewer probes need more candidates, until those cost more than the probes saved.
        probes = self.n_partitions
        while probes := probes * 4 // 5:
            count = self._needed(self._try(Effort(3 * best.candidates, probes)), limits)
            if not count:
                break
            best = min(best, Effort(count, probes), key=self._cost)
        return best._replace(candidates=max(best.candidates, 2 * self.k))

    def _truth(self) -> tuple[Floats, Floats]:
        """Deepen a search of all partitions until its last three quarters add next to nothing."""
        count = 16 * self.k
        while True:
            some = max(32, _MOST_HITS // count)
            self.queries, self.rows = self.queries[:some], self.rows[:some]
            merits = self._try(Effort(count, self.n_partitions))
            limits = np.partition(merits, -self.k)[:, -self.k, None]
            settled = self._recalls(merits, limits)[:, merits.shape[1] // 4].mean() >= 0.97
            if settled or count >= min(len(self.segments), _DEEPEST):
                return limits, merits
            count *= 3

    def _try(self, effort: Effort) -> Floats:
        rows = self.segments.candidates(self.queries, effort).rows
        return np.where(rows == self.rows[:, None], -np.inf, self.merits(self.queries, rows))

    def _recalls(self, merits: Floats, limits: Floats) -> np.ndarray:
        """Each query's recall after each candidate, with ties forgiven."""
        return np.minimum(np.cumsum(merits >= limits, axis=1, dtype=np.float32) / self.k, 1)

    def _needed(self, merits: Floats, limits: Floats) -> int:
        """The fewest candidates that surely reach the recall, or 0 if these are too few."""
        recalls = self._recalls(merits, limits)
        error = recalls.std(axis=0) / math.sqrt(len(recalls))
        enough = recalls.mean(axis=0) - _MARGIN * error >= RECALL
        return int(enough.argmax()) + 1 if enough.any() else 0

    def _cost(self, effort: Effort) -> float:
        """Nanoseconds on one machine. Only the ratio of the two terms matters."""
        quantiser = self.segments.quantiser
        n_columns = effort.probes * (len(self.segments) / self.n_partitions / 512 + 0.5)
        scanning = n_columns * 0.35 * (quantiser.n_bits + 100)
        return scanning + effort.candidates * 0.3 * (quantiser.width + 200)
