"""Canonical correlation analysis, followed by a single-view method."""

from typing import Any

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import Hasher, check_number, with_parameters
from hashweave.hashers.numerics import cca
from hashweave.hashers.numerics.moments import pairwise_moments
from hashweave.hashers.second_stage import fit_second_stage
from hashweave.views import Views


@with_parameters
class CCA(Hasher):
    """Regularised CCA (Hotelling, 1936) as the shared space g of Zhang's (2013) f = h ∘ g.

    It finds the directions in each view whose projections correlate most, summed over all pairs of
    views (Kettenring, 1971). A row is the mean of its views' projections, and one `second_stage`
    hashes that, so that all views share one Hamming space.

    Args:
        second_stage: The single-view method h, by name or as a hasher.
        ridge: Added to each view's covariance, as a share of its mean eigenvalue.
        correlation_power: A direction is scaled by (ρ/ρ₁) to this power. At 0, which is plain CCA,
            weak directions count as much as strong ones and more bits can hurt.
        n_components: A wider view is first cut to this many principal components.

    Attributes:
        correlations_: The canonical correlations ρ, falling; for more than two views, the mean over
            pairs. A ridge makes them smaller than the correlations of the projections.
    """

    _needs = ("two or more views",)

    second_stage: str | Hasher = "itq"
    ridge: float = 0.1
    correlation_power: float = 2.0
    n_components: int = 256

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        ridge = check_number("ridge", self.ridge, positive=False)
        power = check_number("correlation_power", self.correlation_power, positive=False)
        n_components = check_integer("n_components", self.n_components, 1)
        cca.check_paired("CCA", views)

        branches, blocks = cca.linear_views(views, n_components, rng)
        moments = pairwise_moments(blocks)
        between = moments - cca.own_moments(moments, blocks)
        values, directions = cca.best_directions(between, moments, blocks, ridge)
        count = np.clip(np.count_nonzero(values > 1e-8), 1, self.n_bits)
        self.correlations_ = np.maximum(values[:count] / (len(blocks) - 1), 1e-12)

        strengths = (self.correlations_ / self.correlations_[0]) ** power
        embedding = cca.shared_space(branches, blocks, directions[:, :count] * strengths)
        shared = embedding.in_chunks(views)
        return embedding, fit_second_stage(self.second_stage, shared, self.n_bits, rng)
