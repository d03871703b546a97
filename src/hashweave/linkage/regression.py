"""Logistic regression with offsets and a Gaussian prior, by Newton's method."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from hashweave.views import Array, Mask


class Fit(NamedTuple):
    coefficients: Array
    precision: Array
    merit: float
    """Laplace's approximation to the log marginal likelihood."""


def regression(
    given: Array, offsets: Array, outcomes: Mask, width: float, weights: Array | float = 1
) -> Fit:
    """`width` is the prior deviation of each coefficient."""
    signs, prior = 2.0 * outcomes - 1, np.eye(given.shape[1]) / width**2

    def merit(coefficients: Array) -> float:
        fit = (weights * log_expit(signs * (offsets + given @ coefficients))).sum()
        return float(fit - coefficients @ prior @ coefficients / 2)

    found, precision = np.zeros(given.shape[1]), prior
    for _ in range(40):
        chances = expit(offsets + given @ found)
        precision = prior + given.T * (weights * chances * (1 - chances)) @ given
        step = np.linalg.solve(
            precision, given.T @ (weights * (outcomes - chances)) - prior @ found
        )
        before = merit(found)
        while np.abs(step).max() > 1e-4 and merit(found + step) < before:
            step /= 2
        found = found + step
        if np.abs(step).max() <= 1e-4:
            break
    return Fit(found, precision, merit(found) - np.linalg.slogdet(precision * width**2)[1] / 2)
