"""Sparse multi-modal hashing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.encoder.steps.combine import Mean
from hashweave.encoder.steps.common import Normalise
from hashweave.encoder.steps.sparse_coding import SparseCode, TopK, fista
from hashweave.errors import check_integer
from hashweave.hashers.base import Hasher, check_number, with_parameters
from hashweave.hashers.numerics import cca, graphs
from hashweave.hashers.numerics.moments import Block
from hashweave.hashers.numerics.neighbors import nearest_neighbors
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.views import Array, Matrix, Views

_TRAINING_ROWS = 20_000
_CODING_ROUNDS = 40


@with_parameters
class SMMH(Hasher):
    """Sparse multi-modal hashing (Wu, Yu, Yang, Tang, Zhang and Zhuang, 2014).

    Each view v has a dictionary Dᵥ of `n_bits` atoms, learned jointly by minimising

        Σᵥ ½‖Xᵥ − AᵥDᵥ‖² + penalty·‖A‖₁ + ½·smoothness·tr(AᵀLA)

    where L is the Laplacian of a hypergraph over every view of every row. Its hyperedges join a row
    to its `n_neighbors` nearest within a view, and the views of one row to each other. A row is
    encoded by the lasso, and its 1-bits are the `n_active` atoms with the largest coefficients (a
    fifth of the bits by default), so Hamming distance counts the atoms that two rows do not share.

    `n_bits` counts stored bits, which hold less than other methods' do: 6 of 32 atoms are 20 bits
    of information. The authors count information, and so take 10 of 50 atoms for 32 bits.

    This follows the account in Zhang (2013), section 4.2.1, which has no labels. Others describe
    the method as supervised, and this is not that form. Departures: coefficients' signs are not
    stored, views are cut to `n_components` principal axes, and training reads at most 20,000 rows.
    `objective_` holds the objective after each of `n_iter` rounds.
    """

    _needs = ("two or more views",)

    n_active: int | None = None
    penalty: float = 0.05
    smoothness: float = 4.0
    n_neighbors: int = 7
    n_iter: int = 15
    n_components: int = 128

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        active = max(1, round(self.n_bits / 5)) if self.n_active is None else self.n_active
        check_integer("n_active", active, 1, self.n_bits)
        penalty = check_number("penalty", self.penalty)
        smoothness = check_number("smoothness", self.smoothness, positive=False)
        for name in ("n_neighbors", "n_iter", "n_components"):
            check_integer(name, getattr(self, name), 1)
        views = views.take(sample_rows(len(views), _TRAINING_ROWS, rng))
        cca.check_paired("SMMH", views)

        branches, blocks = cca.linear_views(views, self.n_components, rng)
        data = [Normalise()(values[present]) for values, present in blocks]
        laplacian = _hypergraph_laplacian(data, blocks, self.n_neighbors, rng)
        problem = _StackedObjective(data, laplacian, penalty, smoothness)
        dictionaries = _starting_atoms(blocks, self.n_bits, rng)
        codes = np.zeros((laplacian.shape[0], self.n_bits))
        self.objective_: list[float] = []
        for _ in range(self.n_iter):
            codes = problem.improve_codes(codes, dictionaries)
            problem.improve_atoms(codes, dictionaries)
            self.objective_.append(problem.objective(codes, dictionaries))

        coders = [SparseCode(atoms, penalty, _CODING_ROUNDS) for atoms in dictionaries]
        coded = [branch.then(Normalise(), c) for branch, c in zip(branches, coders, strict=True)]
        return Embedding(tuple(coded), Mean()), HashFunction((), TopK(active))


def _hypergraph_laplacian(
    data: list[Array], blocks: list[Block], n_neighbors: int, rng: Generator
) -> Matrix:
    """I − Dᵥ^−½·H·W·Dₑ⁻¹·Hᵀ·Dᵥ^−½ (Zhou, Huang and Schölkopf, 2006), over the stacked views.

    A vertex lies in about `n_neighbors` + 1 hyperedges within its view and in one across views,
    so that one gets their total weight.
    """
    nearby = [graphs.directed_graph(nearest_neighbors(part, n_neighbors, rng)) for part in data]
    within = sparse.block_diag([graph + sparse.eye_array(graph.shape[0]) for graph in nearby])
    rows = sparse.eye_array(len(blocks[0].present), format="csc")
    across = sparse.hstack([rows[:, np.flatnonzero(block.present)] for block in blocks])
    affinity = sum(
        weight * edges.T @ sparse.diags_array(graphs.degree_powers(edges, -1)) @ edges
        for weight, edges in ((1, within), (n_neighbors + 1, across))
    )
    return graphs.normalised_laplacian(affinity)


def _starting_atoms(blocks: list[Block], count: int, rng: Generator) -> list[Array]:
    """The same rows in each view, so that atom k means the same in all of them from the start."""
    n_rows = len(blocks[0].values)
    completeness = np.sum([block.present for block in blocks], axis=0) + rng.random(n_rows)
    rows = np.resize(np.argsort(-completeness), count)
    return [
        Normalise()(values[rows] + 1e-3 * rng.standard_normal((count, values.shape[1])))
        for values, _ in blocks
    ]


@dataclass
class _StackedObjective:
    """The objective, over codes that are stacked view after view."""

    data: list[Array]
    laplacian: Matrix
    penalty: float
    smoothness: float

    def by_view(self, codes: Array) -> list[Array]:
        return np.split(codes, np.cumsum([len(part) for part in self.data])[:-1])

    def improve_codes(self, codes: Array, dictionaries: list[Array]) -> Array:
        grams = [atoms @ atoms.T for atoms in dictionaries]
        pull = np.vstack([x @ atoms.T for x, atoms in zip(self.data, dictionaries, strict=True)])

        def gradient(point: Array) -> Array:
            fit = np.vstack(list(map(np.matmul, self.by_view(point), grams)))
            return fit - pull + self.smoothness * (self.laplacian @ point)

        curvature = max(np.linalg.eigvalsh(gram)[-1] for gram in grams) + self.smoothness
        return fista(gradient, codes, curvature or 1.0, self.penalty, _CODING_ROUNDS // 2)

    def improve_atoms(self, codes: Array, dictionaries: list[Array]) -> None:
        """Move each atom in turn to its best place within the unit ball."""
        for data, part, atoms in zip(self.data, self.by_view(codes), dictionaries, strict=True):
            usage, pull = part.T @ part, part.T @ data
            for atom in np.flatnonzero(usage.diagonal() > 1e-12):
                moved = atoms[atom] + (pull[atom] - usage[atom] @ atoms) / usage[atom, atom]
                atoms[atom] = moved / max(1.0, float(np.linalg.norm(moved)))

    def objective(self, codes: Array, dictionaries: list[Array]) -> float:
        parts = zip(self.data, self.by_view(codes), dictionaries, strict=True)
        misfit = sum(np.sum((data - part @ atoms) ** 2) for data, part, atoms in parts)
        roughness = self.smoothness * np.vdot(codes, self.laplacian @ codes)
        return float((misfit + roughness) / 2 + self.penalty * np.abs(codes).sum())
