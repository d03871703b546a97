"""One round of the judge: a network over a pair's sources, in any number and order.

The same two layers read each source, and give its match weight and a short description. A head
then takes the weights' sum, the descriptions' mean and maximum, and the numbers of the whole pair.
tools/judge/ trains it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hashweave._system.batches import (
    spans,
)
from hashweave.entities.compare import Level
from hashweave.entities.judge.inputs import SUREST, Inputs, Verdicts
from hashweave.views import Array

_CELLS_AT_ONCE, _PAIRS_AT_ONCE = 3000, 20_000


@dataclass(frozen=True)
class Network:
    layers: Mapping[str, Array]
    """By name: a matrix of inputs by outputs, whose last row is any bias."""

    def __call__(self, inputs: Inputs) -> Verdicts:
        pairs, n_sources = inputs.pairs, len(inputs.profile.weights)
        by_level = self._layer("levels", np.concatenate(inputs.of_levels()))
        places, (log_odds, evidence) = inputs.unsettled()
        for span in spans(len(places), _PAIRS_AT_ONCE):
            whole = inputs.of_pairs(places[span])
            for part in spans(len(whole), _CELLS_AT_ONCE // n_sources + 1):
                some = places[span][part]
                evidence[some], pooled = self._read(pairs.terms[some], pairs.levels[some], by_level)
                log_odds[some] = self._head(pooled, whole[part])
        log_odds = np.where(pairs.first == pairs.second, SUREST, log_odds.clip(-SUREST, SUREST))
        return Verdicts(log_odds, evidence)

    def _read(self, terms: Array, levels: Array, by_level: Array) -> tuple[Array, Array]:
        """The match weights of some pairs' sources, and what the head is told of them."""
        levels, (n_pairs, n_sources, n_terms) = levels.T, terms.shape
        given = terms.swapaxes(0, 1).astype(np.float32, order="C").reshape(-1, n_terms)
        hidden = given @ self.layers["terms"]
        hidden += by_level.take(
            (len(Level) * np.arange(n_sources)[:, None] + levels).ravel(), axis=0
        )
        described = self._layer("describe", _rectified(hidden))
        described = described.reshape(n_sources, n_pairs, described.shape[1])
        is_present = levels != Level.MISSING
        described *= is_present[:, :, None]
        weights, count = described[:, :, 0].copy(), is_present.sum(axis=0, dtype=np.float32)
        described = _rectified(described)[:, :, 1:]
        totals = [np.arcsinh(weights.sum(axis=0) / 4), np.log1p(count)]
        mean = described.sum(axis=0) / (count[:, None] + 1)
        return weights.T, np.column_stack([*totals, mean, described.max(axis=0)])

    def _head(self, pooled: Array, whole: Array) -> Array:
        hidden = _rectified(pooled @ self.layers["pooled"] + self._layer("pair", whole))
        hidden = _rectified(self._layer("combine", hidden))
        return self._layer("decide", hidden)[:, 0]

    def _layer(self, name: str, given: Array) -> Array:
        found = given @ self.layers[name][:-1]
        found += self.layers[name][-1]
        return found


def _rectified(values: Array) -> Array:
    return np.maximum(values, 0, out=values)
