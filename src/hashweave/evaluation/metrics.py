"""The metrics by name, and the running totals that keep memory flat in the number of queries."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hashweave.errors import InputError, unknown_name
from hashweave.evaluation.tally import Floats, Tally

DEFAULT_METRICS = ("precision@100", "map")
_CURVE_POINTS = 60

# A metric maps a tally to a numerator and a denominator, each summed over queries before they
# are divided. That one form covers means over all queries, means over some, and pooled ratios.
Ratio = tuple[Floats, Floats | int]


def _hits_at(tally: Tally, k: int) -> Floats:
    return tally.hits_at(np.array([k]))[:, 0]


def _radius_precision(tally: Tally, radius: int) -> Floats:
    rows, hits = tally.within(radius)
    return hits / np.maximum(rows, 1)


_BY_RANK: dict[str, Callable[[Tally, int], Ratio]] = {
    "precision@K": lambda tally, k: (_hits_at(tally, k) / np.minimum(k, tally.n_rows), 1),
    "recall@K": lambda tally, k: (_hits_at(tally, k) / tally.n_relevant, 1),
    "map": lambda tally, _: (tally.precision_sum() / tally.n_relevant, 1),
    "map@K": lambda tally, k: (tally.precision_sum(k) / np.minimum(k, tally.n_relevant), 1),
    "map-found@K": lambda tally, k: (tally.precision_per_hit(k), 1),
}

_BY_RADIUS: dict[str, Callable[[Tally, int], Ratio]] = {
    "precision@rR": lambda tally, r: (_radius_precision(tally, r), 1),
    "precision-found@rR": lambda tally, r: (
        _radius_precision(tally, r),
        np.sign(tally.within(r)[0]),
    ),
    "precision-pooled@rR": lambda tally, r: (tally.within(r)[1], tally.within(r)[0]),
    "recall@rR": lambda tally, r: (tally.within(r)[1] / tally.n_relevant, 1),
    "empty@rR": lambda tally, r: (1 - np.sign(tally.within(r)[0]), 1),
}


def _radius_map(pooled: Tally) -> float:
    """The "MAP" of Zhang's 2013 thesis. A radius that holds no pair has no precision to average."""
    rows, hits = np.cumsum(pooled.rows)[1:], np.cumsum(pooled.hits)[1:]
    return float(np.mean(hits[rows > 0] / rows[rows > 0]))


def _curve_area(pooled: Tally) -> float:
    """Straight lines between radii would overstate the area, so ties take their expected value."""
    return float(pooled.precision_sum()[0] / pooled.n_relevant[0])


_POOLED = {"radius-map": _radius_map, "pr-area": _curve_area}
_FORMS = (*_BY_RANK, *_BY_RADIUS, *_POOLED, "N-recall@K")
_NAME = re.compile(r"(?:(?P<n>\d{1,9})-)?(?P<stem>[a-z-]+)(?:@(?P<r>r?)(?P<number>\d{1,9}))?")


@dataclass(frozen=True)
class Metric:
    """A parsed name. `neighbors` is the N of N-recall@K, which has a relevance of its own."""

    name: str
    form: str
    number: int = 0
    neighbors: int = 0

    @property
    def higher_is_better(self) -> bool:
        return self.form != "empty@rR"


def _parse(text: str) -> Metric:
    name = str(text).strip().lower()
    match = _NAME.fullmatch(name)
    if not match:
        raise unknown_name("metric", text, _FORMS)
    form = match["stem"] + ("" if not match["number"] else "@rR" if match["r"] else "@K")
    if ("N-" if match["n"] else "") + form not in _FORMS:
        raise unknown_name("metric", text, _FORMS)
    metric = Metric(name, form, int(match["number"] or 0), int(match["n"] or 0))
    if (form.endswith("@K") and not metric.number) or (match["n"] and not metric.neighbors):
        raise InputError(f"The metric {text!r} needs counts of at least 1.")
    return metric


def parse_metrics(names: str | Iterable[str]) -> list[Metric]:
    """Parse names. A precision within a radius brings the share of queries that find nothing."""
    parsed = [_parse(name) for name in (names.split(",") if isinstance(names, str) else names)]
    if not parsed:
        raise InputError("Name at least one metric, such as 'precision@100' or 'map'.")
    radii = [m.number for m in parsed if m.form in _BY_RADIUS and m.form.startswith("precision")]
    return list(dict.fromkeys([*parsed, *(_parse(f"empty@r{radius}") for radius in radii)]))


@dataclass(frozen=True)
class Curve:
    """Precision against recall, at each of `steps`: numbers of rows, or Hamming radii."""

    steps: Floats
    recall: Floats
    precision: Floats


class Totals:
    """Adds up the tallies of one search, a block of queries at a time.

    `n_bits` is None for a search by real distances, where a radius has no meaning.
    """

    def __init__(self, metrics: Sequence[Metric], n_rows: int, n_bits: int | None) -> None:
        self.n_queries = 0
        self._metrics = metrics
        self._n_bits = n_bits
        self._ratios = {metric: np.zeros(2) for metric in metrics}
        self._pooled = np.zeros((2, 1, (n_bits or 0) + 1))
        steps = np.geomspace(1, n_rows, _CURVE_POINTS), np.linspace(1, n_rows, _CURVE_POINTS)
        # Repeats stay, so that the curves of databases of different sizes match point for point.
        self._cutoffs = np.sort(np.concatenate(steps).round().astype(np.int64))
        self._by_rank = np.zeros((2, len(self._cutoffs)))

    def add(self, tally: Tally) -> None:
        tally = tally.answerable()
        self.n_queries += len(tally.rows)
        formulas = _BY_RANK if self._n_bits is None else _BY_RANK | _BY_RADIUS
        for metric in self._metrics:
            if metric.form in formulas:
                above, below = formulas[metric.form](tally, metric.number)
                self._ratios[metric] += above.sum(), np.broadcast_to(below, above.shape).sum()
        if self._n_bits is not None:
            self._pooled[:, 0] += tally.rows.sum(axis=0), tally.hits.sum(axis=0)
        hits = tally.hits_at(self._cutoffs)
        self._by_rank[0] += (hits / tally.n_relevant[:, None]).sum(axis=0)
        self._by_rank[1] += (hits / self._cutoffs).sum(axis=0)

    def scores(self) -> dict[str, float | None]:
        """Each metric's value, or None where it is undefined."""
        return {metric.name: self._score(metric) for metric in self._metrics}

    def _score(self, metric: Metric) -> float | None:
        if metric.form in _POOLED and self._n_bits is not None:
            return _POOLED[metric.form](Tally(*self._pooled))
        above, below = self._ratios[metric]
        return float(above / below) if below else None

    def curves(self) -> dict[str, Curve]:
        """The curve by rank, a mean over queries; and for codes the one by radius, pooled."""
        recall, precision = self._by_rank / self.n_queries
        curves = {"rank": Curve(self._cutoffs.astype(float), recall, precision)}
        if self._n_bits is not None:
            rows, hits = np.cumsum(self._pooled[:, 0], axis=1)
            radii = np.flatnonzero(rows)
            rows, hits = rows[radii], hits[radii]
            curves["radius"] = Curve(radii.astype(float), hits / hits[-1], hits / rows)
        return curves
