"""Active learning: which pairs to ask about."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from hashweave.views import Array

_POOL, _DRAWS = 600, 400
_OWN_SHARE = 0.5
"""How much settling its own decision counts for an answer, beside what it teaches of others."""
_NOISE = 0.05
"""A variance that no answer removes. Without it, pairs that are all but certain seem telling."""


def most_telling(
    log_odds: Array, stakes: Array, ends: Array, shifts: Callable[[Array, int], Array], count: int
) -> Array:
    """The places of the decisions whose answers would teach most, each given those before it.

    A decision joins or parts `stakes` pairs of rows. An answer settles its own, and by way of the
    correction it says something of the others: `shifts(places, n)` draws what it might make of
    them. An answer's worth is the variance that it would take from them all, by their stakes.

    `ends` are two by decisions: what each would join. None is asked that others might imply.
    """
    places, standing_for = _pool(log_odds, stakes, max(_POOL, 2 * count))
    chances = expit(log_odds[places, None] + shifts(places, _DRAWS))
    means = chances.mean(axis=1)
    centred = chances - means[:, None]
    covariance = centred @ centred.T / _DRAWS
    own = means * (1 - means) - covariance.diagonal()
    settled = _OWN_SHARE * own**2 * stakes[places]
    chosen, ends = list[int](), ends[:, places]
    while len(chosen) < count and (ends[0] != ends[1]).any():
        variances = covariance.diagonal() + own + _NOISE
        gains = (np.square(covariance) @ standing_for + settled) / variances
        gains[ends[0] == ends[1]] = -1
        chosen.append(best := int(gains.argmax()))
        ends[ends == ends[0, best]] = ends[1, best]
        covariance -= np.outer(covariance[best], covariance[best]) / variances[best]
    return places[chosen]


def _pool(log_odds: Array, stakes: Array, size: int) -> tuple[Array, Array]:
    """The places of a priority sample of decisions, and the stakes that each stands for."""
    interest = stakes * expit(-np.abs(log_odds) / 2)
    priorities = interest / (1 - np.random.default_rng(0).random(len(stakes)))
    order = np.argsort(-priorities, kind="stable")
    places, threshold = order[:size], priorities[order[size:]].max(initial=0)
    return places, stakes[places] * np.maximum(1, threshold / (interest[places] + 1e-12))
