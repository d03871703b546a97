"""One split of the data, on which any number of methods are trained and scored alike."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from hashweave.codes import Codes, check_codes, pack, unpack
from hashweave.errors import InputError
from hashweave.evaluation import relevance
from hashweave.evaluation.metrics import Metric
from hashweave.evaluation.product_codes import product_distances
from hashweave.evaluation.protocol import (
    Direction,
    Protocol,
    Split,
    directions,
    draw_folds,
    hide_views,
    pick_views,
)
from hashweave.evaluation.scoring import SearchScores, code_ranker, float_ranker, score_search
from hashweave.evaluation.space import Space, only, resolve_distance
from hashweave.tables.matrices.dataset import Dataset
from hashweave.views import Array, Views


@dataclass(frozen=True)
class TrialScores:
    """A method's scores in each direction, and the time that it took."""

    searches: list[SearchScores]
    fit_seconds: float | None = None
    encode_seconds: float | None = None
    """For one row."""

    def score(self, metric: str) -> float | None:
        values = [search.scores[metric] for search in self.searches]
        return None if None in values else float(np.mean(np.array(values, dtype=float)))


class Trial:
    def __init__(
        self,
        dataset: Dataset,
        protocol: Protocol,
        metrics: Sequence[Metric],
        split: Split,
        seed: int,
    ) -> None:
        self.dataset, self.protocol, self.metrics, self.seed = dataset, protocol, metrics, seed
        views = dataset._views_for(split.train)
        self.whole = only(views, pick_views(protocol.views, views.names))
        self.visible = self.whole
        if protocol.missing:
            shown = hide_views(self.whole.presence, protocol.missing, seed)
            self.visible = replace(
                self.whole, present=dict(zip(self.whole.names, shown.T, strict=True))
            )
        self.train = _take(self.visible, split.train)
        self.searches = [
            _Search(self, direction, split) for direction in directions(protocol, self.whole.names)
        ]

    @cached_property
    def folds(self) -> list["Trial"]:
        """Trials inside the training rows, scored by the first metric alone."""
        return [
            Trial(self.dataset, self.protocol, self.metrics[:1], split, self.seed)
            for split in draw_folds(self.dataset, self.protocol, self.train.rows)
        ]

    def run(self, hasher: Any, *, supervised: bool, real_queries: bool = False) -> TrialScores:
        """Fit a hasher and score its codes."""
        targets = (self._targets(),) if supervised else ()
        start = time.perf_counter()
        hasher.fit(self.train.matrices, *targets, **_presence(self.train))
        fit_seconds = time.perf_counter() - start
        scored, encode_seconds, n_encoded = [], 0.0, 0
        for search in self.searches:
            start = time.perf_counter()
            sides = [_encode(hasher, side) for side in (search.queries, search.database)]
            encode_seconds += time.perf_counter() - start
            n_encoded += sum(search.shape)
            if real_queries:
                scored.append(
                    search.score_real(_project(hasher, search.queries, sides[0]), sides[1])
                )
            else:
                scored.append(search.score_codes(sides[0], sides[1], hasher.n_bits))
        return TrialScores(scored, fit_seconds, encode_seconds / n_encoded)

    def run_random(self, n_bits: int) -> TrialScores:
        rng = np.random.default_rng([self.seed, 2])

        def draw(n_rows: int) -> Codes:
            return pack(rng.integers(2, size=(n_rows, n_bits), dtype=np.uint8))

        return TrialScores(
            [s.score_codes(draw(s.shape[0]), draw(s.shape[1]), n_bits) for s in self.searches]
        )

    @property
    def has_common_space(self) -> bool:
        pairs = (search.direction for search in self.searches)
        return all(set(pair.query_views) & set(pair.target_views) for pair in pairs)

    def run_float(self) -> TrialScores:
        if not self.has_common_space:
            raise InputError("Exact search needs a view that the queries and the database share.")
        return TrialScores([search.score_floats() for search in self.searches])

    def run_pq(self, n_bits: int) -> TrialScores:
        if not self.has_common_space:
            raise InputError("It needs a view that the queries and the database share.")
        return TrialScores([search.score_pq(n_bits, self.seed) for search in self.searches])

    def _targets(self) -> Any:
        """The labels of the training rows, or the pairs that lie wholly among them."""
        labels, pairs = self.dataset.labels, self.dataset.pairs
        if pairs is not None and (labels is None or self.searches[0].relevance.kind == "pairs"):
            places = np.full(self.dataset.n_rows, -1)
            places[self.train.rows] = np.arange(len(self.train))
            return {"similar": places[pairs][(places[pairs] >= 0).all(axis=1)]}
        if labels is None:
            raise InputError(f"It learns from labels or pairs, and {self.dataset.name} has none.")
        return labels[self.train.rows]


class _Search:
    """The queries and the database of one direction, and the truth about them."""

    def __init__(self, trial: Trial, direction: Direction, split: Split) -> None:
        self.direction = direction
        self._dataset, self._metrics = trial.dataset, trial.metrics
        self.relevance = relevance.parse_relevance(trial.protocol.relevance, trial.dataset)
        self.queries = _side(trial, direction.query_views, split.queries)
        same_rows = np.array_equal(split.database, split.train)
        if same_rows and list(direction.target_views) == trial.train.names:
            self.database = trial.train
        else:
            self.database = _side(trial, direction.target_views, split.database)
        self.shape = len(self.queries), len(self.database)
        if 0 in self.shape:
            raise InputError("No query, or no database row, has the views that were chosen.")
        # The truth about nearness comes from the target views of both sides, with nothing hidden.
        self._truth = only(trial.whole, direction.target_views)
        self._hides = bool(trial.protocol.missing)
        self._train = only(trial.train, direction.target_views)
        chosen = trial.protocol.distance
        self.distance = resolve_distance(
            trial.dataset.distance if chosen == "auto" else chosen, self._truth
        )

    @cached_property
    def _true_space(self) -> Space:
        if not self._hides:
            return Space(self.distance, self._train, self.database)
        train, database = (self._truth.take(side.rows) for side in (self._train, self.database))
        return Space(self.distance, train, database)

    @cached_property
    def _judges(self) -> dict[int, relevance.Judge]:
        labels, pairs = self._dataset.labels, self._dataset.pairs
        queries, database = self.queries.rows, self.database.rows

        @cache
        def nearest(count: int) -> relevance.Judge:
            return relevance.by_nearness(self._true_space, self._truth.take(queries), count)

        if self.relevance.kind == "label":
            chosen = relevance.by_label(labels[queries], labels[database])
        elif self.relevance.kind == "pairs":
            chosen = relevance.by_pairs(pairs, self._dataset.n_rows, queries, database)
        else:
            chosen = nearest(self.relevance.n_nearest(len(database)))
        counts = {metric.neighbors for metric in self._metrics} - {0}
        return {0: chosen} | {count: nearest(min(count, len(database))) for count in counts}

    def score_codes(self, queries: Codes, database: Codes, n_bits: int) -> SearchScores:
        ranker = code_ranker(queries, database, n_bits)
        return score_search(ranker, self._judges, self._metrics, self.shape, n_bits)

    def score_real(self, queries: Array, database: Codes) -> SearchScores:
        """Rank as `HammingIndex.search_real` does. Equal codes share a product, and so tie."""
        codes, rows = np.unique(database, axis=0, return_inverse=True)
        signs = 1 - 2 * unpack(codes, queries.shape[1]).T.astype(np.float32)
        return self._score_distances(lambda block: (queries[block] @ signs)[:, rows])

    def score_floats(self) -> SearchScores:
        """Score exact search on the same views as the hashers get."""
        space = self._visible_space()
        return self._score_distances(lambda block: space.distances(self.queries.take(block)))

    def score_pq(self, n_bits: int, seed: int) -> SearchScores:
        points = self._visible_space().points
        distances = product_distances(points(self._train), points(self.database), n_bits, seed)
        return self._score_distances(lambda block: distances(points(self.queries.take(block))))

    def _visible_space(self) -> Space:
        return Space(self.distance, self._train, self.database) if self._hides else self._true_space

    def _score_distances(self, distances: Callable[[slice], Array]) -> SearchScores:
        return score_search(float_ranker(distances), self._judges, self._metrics, self.shape, None)


def _take(views: Views, rows: Array) -> Views:
    """Take those of `rows` that have a view."""
    return views.take(rows[views.presence[rows].any(axis=1)])


def _side(trial: Trial, names: Sequence[str], rows: Array) -> Views:
    """Views are hidden only from a side that uses them all, for a chosen one must stay."""
    return _take(
        only(trial.visible if list(names) == trial.whole.names else trial.whole, names), rows
    )


def _presence(views: Views) -> dict[str, Any]:
    """Say which views are missing only if some are, so that simpler estimators work too."""
    return {} if views.presence.all() else {"present": views.present}


def _encode(hasher: Any, views: Views) -> Codes:
    codes, _ = check_codes(hasher.encode(views.matrices, **_presence(views)), hasher.n_bits)
    if len(codes) != len(views):
        raise InputError(f"encode gave {len(codes):,} codes for {len(views):,} rows.")
    return codes


def _project(hasher: Any, views: Views, codes: Codes) -> Array:
    values, bits = hasher.project(views.matrices, **_presence(views)), unpack(codes, hasher.n_bits)
    # A value within rounding of zero may fall on either side.
    if values.shape != bits.shape or ((values > 0) != bits).mean() > 0.01:
        raise InputError("Its bits are not the signs of real values, so leave out query=real.")
    return values
