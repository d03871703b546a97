"""Cross-view similarity search."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import Hasher, check_number, with_parameters
from hashweave.hashers.numerics import cca, graphs
from hashweave.hashers.numerics.moments import Block, pairwise_moments, spans
from hashweave.hashers.numerics.neighbors import nearest_neighbors
from hashweave.views import Array, Matrix, Views


@with_parameters
class CVSS(Hasher):
    """Cross-view hashing (Kumar and Udupa, 2011), also known as CVH: spectral hashing over views.

    With yᵢᵘ = Aᵤᵀxᵢᵘ, it minimises Σᵢⱼ Wᵢⱼ Σ_{u ≤ v} ‖yᵢᵘ − yⱼᵛ‖² under unit variance, which is a
    generalised eigenproblem, and takes signs. A row with several views takes their mean's signs.

    The affinity W is the identity, as in the paper when none is given, and that makes the problem
    CCA. `n_neighbors` above 0 adds each view's neighbor graph to it. Departures: `ridge`, a share
    of each covariance's mean eigenvalue, and wide views are cut to `n_components` principal axes.
    It gives at most one bit a column, and bits beyond the narrowest view's width tell little.
    """

    _needs = ("two or more views", "a column a bit")

    n_neighbors: int = 0
    ridge: float = 0.1
    n_components: int = 256

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        ridge = check_number("ridge", self.ridge, positive=False)
        n_neighbors = check_integer("n_neighbors", self.n_neighbors, 0)
        n_components = check_integer("n_components", self.n_components, 1)
        cca.check_paired("CVSS", views)
        self._need_rows(len(views), self.n_bits + 1)

        branches, blocks = cca.linear_views(views, n_components, rng)
        self._need_columns(spans(blocks)[-1].stop)
        cost = _disagreement(blocks, _affinity(blocks, n_neighbors, rng))
        moments = pairwise_moments(blocks)
        # The ridge penalises the cost as it does the variance, or it would reward empty directions.
        gain = (len(blocks) - 1) * cca.own_moments(moments, blocks) - cost
        _, directions = cca.best_directions(gain, moments, blocks, ridge)
        return cca.shared_space(branches, blocks, directions[:, : self.n_bits]), HashFunction(())


def _affinity(blocks: list[Block], n_neighbors: int, rng: Generator) -> Matrix:
    affinity = sparse.eye_array(len(blocks[0].values), format="csr")
    for values, present in blocks if n_neighbors else []:
        graph = graphs.locally_scaled_graph(nearest_neighbors(values[present], n_neighbors, rng))
        affinity += graphs.among_all_rows(graph, present) / len(blocks)
    return affinity / affinity.sum(axis=1).mean()


def _disagreement(blocks: list[Block], affinity: Matrix) -> Array:
    """The matrix C for which the objective is tr(AᵀCA), summed over the views that rows have."""
    where = spans(blocks)
    joined = np.hstack([block.values for block in blocks])
    cost = -joined.T @ (affinity @ joined)
    views_a_row = np.sum([block.present for block in blocks], axis=0)
    for span, (values, present) in zip(where, blocks, strict=True):
        degrees = affinity @ (views_a_row + present)
        cost[span, span] = 2 * cost[span, span] + values.T @ (degrees[:, None] * values)
    return cost / np.mean([block.present.sum() for block in blocks])
