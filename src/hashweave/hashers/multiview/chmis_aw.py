"""Composite hashing with multiple information sources and adjusted weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import optimize

from hashweave.encoder.parts import Branch, Embedding, HashFunction
from hashweave.encoder.steps.base import Combiner
from hashweave.encoder.steps.combine import Join
from hashweave.encoder.steps.common import run_in_chunks
from hashweave.errors import check_integer
from hashweave.hashers.base import (
    Hasher,
    check_choice,
    check_number,
    check_view_weights,
    codes_of_given_rows,
    with_parameters,
)
from hashweave.hashers.numerics import graphs, kernels
from hashweave.hashers.numerics.moments import Block, fit_imputation, reduce_view, spans
from hashweave.hashers.numerics.neighbors import nearest_neighbors
from hashweave.hashers.numerics.pca import fix_signs
from hashweave.hashers.numerics.rotation import fit_rotation
from hashweave.hashers.numerics.scaling import scaled_branch
from hashweave.hashers.numerics.threads import product
from hashweave.views import Array, Matrix, Views

_EXACT_ROWS = 20_000
_CONVERGED = 1e-5


@with_parameters
class CHMISAW(Hasher):
    """Composite hashing with adjusted weights (Zhang, Wang and Si, 2011).

    With Lₜ the normalised Laplacian of view t's neighbor graph, it minimises

        c1·Σₜ tr(YᵀLₜY) + c2·‖Y − Σₜ αₜXₜWₜ‖² + Σₜ‖Wₜ‖²

    over orthonormal Y, hash functions W and view weights α on the simplex, by turns, and cuts each
    column of Y at its median. The defaults are the paper's Tables 1 and 2, with three departures:
    views are scaled and centred, Y sums to zero throughout, and a view wider than `n_components`
    enters the hash function through its principal components.

    Args:
        c1, c2: The weights of smoothness on the graphs, and of agreement with the hash function.
        n_neighbors: Neighbors of a row in each graph.
        max_iter: The most rounds.
        view_weights: Fixed α by view, in place of the paper's update. That update tends to put all
            weight on one view, because the ridge term rewards it.
        graph_power: Weighs Lₜ by (M·αₜ) to this power, for M views (the paper's section 6).
        missing: "impute" predicts a row's missing views from its others; "mean" leaves them out.
        rotate: Turn Y as ITQ does before cutting it, which helps long codes most.
        kernel: "gaussian" gives the kernel form of the paper's footnote 1: Xₜ holds coordinates in
            a Gaussian kernel's space, so ‖Wₜ‖ is that space's norm. They are taken at `n_anchors`
            random rows, and are exact if that and `n_components` cover all rows.
        solver: "exact" finds Y among all matrices. "linear" finds it among the linear functions of
            the views, which is far faster on many rows. "auto" is exact up to 20,000 rows.

    Attributes:
        alpha_: The weight of each view, by name.
        n_iter_: The rounds that were run.
        objective_: The objective after each round.
        training_codes_: The paper's codes of the training rows, which come from Y. `encode` uses
            the hash function for every row, and differs from them in a few bits.
    """

    c1: float = 4.0
    c2: float = 4.0
    n_neighbors: int = 7
    max_iter: int = 10
    n_components: int = 256
    view_weights: Mapping[str, float] | None = None
    graph_power: float = 0.0
    missing: str = "impute"
    rotate: bool = False
    kernel: str = "linear"
    n_anchors: int = 1000
    solver: str = "auto"

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        self._check(views)
        fixed = check_view_weights(self.view_weights, views.names)
        prepared = [self._prepare(views, name, rng) for name in views.names]
        branches, blocks, laplacians = zip(*prepared, strict=True)
        combiner: Combiner = fit_imputation(blocks, 0.1) if self.missing == "impute" else Join()
        data = combiner([block.values for block in blocks], views.presence)
        problem = _CompositeObjective(
            data, spans(blocks), laplacians, self.c1, self.c2, self.graph_power
        )
        del prepared, blocks

        alpha, codes, weights = self._alternate(problem, fixed, rng)
        weights = weights * problem.by_column(alpha)
        if self.rotate:
            rotation = fit_rotation(codes, self.n_bits, 50, rng)
            codes, weights = codes @ rotation, weights @ rotation
        medians = np.median(codes, axis=0)

        self.alpha_ = dict(zip(views.names, alpha.tolist(), strict=True))
        self.n_iter_ = len(self.objective_)
        # Rows with no evidence sit at the mean.
        self.training_codes_ = codes_of_given_rows(codes > medians, views, medians < 0)
        return Embedding(branches, combiner), HashFunction.linear(weights, thresholds=medians)

    def _check(self, views: Views) -> None:
        check_number("c1", self.c1, positive=False)
        check_number("c2", self.c2)
        check_number("graph_power", self.graph_power, positive=False)
        for name in ("n_neighbors", "max_iter", "n_components", "n_anchors"):
            check_integer(name, getattr(self, name), 1)
        check_choice("missing", self.missing, ("impute", "mean"))
        check_choice("kernel", self.kernel, ("linear", "gaussian"))
        check_choice("solver", self.solver, ("auto", "exact", "linear"))
        self._need_rows(len(views), self.n_bits + 1)

    def _prepare(self, views: Views, name: str, rng: Generator) -> tuple[Branch, Block, Matrix]:
        branch = scaled_branch(views, name)
        data, present = branch(views)
        graph = graphs.locally_scaled_graph(nearest_neighbors(data, self.n_neighbors, rng))
        laplacian = graphs.normalised_laplacian(graphs.among_all_rows(graph, present))
        if self.kernel == "gaussian":
            steps = kernels.kernel_coordinates(data, self.n_anchors, self.n_components, rng)
            branch, data = branch.then(*steps), run_in_chunks(steps, data)
        return *reduce_view(branch, data, present, self.n_components, rng), laplacian

    def _alternate(
        self, problem: "_CompositeObjective", fixed: Array | None, rng: Generator
    ) -> tuple[Array, Array, Array]:
        """Steps 4 to 9 of Table 1, until the objective settles. Returns α, Y and W."""
        n_rows, n_views = len(problem.data), len(problem.views)
        linear = self.solver == "linear" or (
            self.solver == "auto" and n_rows > _EXACT_ROWS and problem.rank >= self.n_bits
        )
        if linear:
            self._need_columns(problem.rank)
        alpha = np.full(n_views, 1 / n_views) if fixed is None else fixed
        vectors = rng.standard_normal((n_rows, self.n_bits + graphs.SPARE_VECTORS))
        self.objective_: list[float] = []
        for _ in range(self.max_iter if fixed is None else 1):
            vectors = (problem.linear_codes if linear else problem.exact_codes)(alpha, vectors)
            codes = vectors[:, : self.n_bits]
            weights = problem.hash_weights(alpha, codes)
            alpha, value = problem.view_weights(alpha, codes, weights, learn=fixed is None)
            self.objective_.append(value)
            if len(self.objective_) > 1 and self.objective_[-2] - value < _CONVERGED * value:
                break
        return alpha, codes, weights


@dataclass
class _CompositeObjective:
    """The objective for the centred, joined views X, and its minimum in each of Y, W and α."""

    data: Array
    views: list[slice]
    laplacians: tuple[Matrix, ...]
    c1: float
    c2: float
    graph_power: float

    def by_column(self, alpha: Array) -> Array:
        return np.repeat(alpha, [span.stop - span.start for span in self.views])[:, None]

    def graph_weights(self, alpha: Array) -> Array:
        return self.c1 * (len(alpha) * np.maximum(alpha, 0)) ** self.graph_power

    @cached_property
    def gram(self) -> Array:
        return product(self.data.T, self.data)

    def solve_ridge(self, alpha: Array, moments: Array) -> Array:
        """(XₐᵀXₐ + I/c2)⁻¹·A·moments, where A scales each view by its α and Xₐ = X·A."""
        scale = self.by_column(alpha)
        penalised = scale * self.gram * scale.T + np.eye(len(scale)) / self.c2
        return np.linalg.solve(penalised, scale * moments)

    def hash_weights(self, alpha: Array, codes: Array) -> Array:
        """W = Q·Y of equation 10."""
        return self.solve_ridge(alpha, self.data.T @ codes)

    def fitting(self, alpha: Array) -> Array:
        """The P for which X·P·Xᵀ·Y is the hash function's best fit to any Y."""
        return self.by_column(alpha) * self.solve_ridge(alpha, np.eye(len(self.gram)))

    def exact_codes(self, alpha: Array, start: Array) -> Array:
        """The lowest eigenvectors of equation 12's H(α) = c1·ΣL + c2·(I − X·P·Xᵀ), never formed."""
        weights, fitting = self.graph_weights(alpha), self.fitting(alpha)
        laplacian = sum(
            weight * part for weight, part in zip(weights, self.laplacians, strict=True)
        )

        def times_h(vectors: Array) -> Array:
            fitted = product(self.data, fitting @ product(self.data.T, vectors))
            return laplacian @ vectors + self.c2 * (vectors - fitted)

        bound = 2 * weights.sum() + self.c2
        return graphs.smallest_eigenvectors(times_h, start, np.ones(len(start)), bound)

    @cached_property
    def whitening(self) -> Array:
        """The B for which X·B is an orthonormal basis of the linear functions of the views."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = values > 1e-10 * values[-1]
        return vectors[:, kept] / np.sqrt(values[kept])

    @property
    def rank(self) -> int:
        return self.whitening.shape[1]

    @cached_property
    def linear_laplacians(self) -> Array:
        return np.array([product(self.data.T, part @ self.data) for part in self.laplacians])

    def linear_codes(self, alpha: Array, start: Array) -> Array:
        """`exact_codes` within the span of X, where H(α) is a small dense matrix."""
        smoothness = np.tensordot(self.graph_weights(alpha), self.linear_laplacians, axes=1)
        reduced = smoothness - self.c2 * self.gram @ self.fitting(alpha) @ self.gram
        _, vectors = np.linalg.eigh(self.whitening.T @ reduced @ self.whitening)
        return fix_signs(self.data @ (self.whitening @ vectors[:, : start.shape[1]]))

    def view_weights(
        self, alpha: Array, codes: Array, weights: Array, *, learn: bool
    ) -> tuple[Array, float]:
        """The best α on the simplex (equation 13) unless it is fixed, and the objective there."""
        outputs = np.array([(self.data[:, span] @ weights[span]).ravel() for span in self.views])
        overlaps, agreements = outputs @ outputs.T, outputs @ codes.ravel()
        roughness = np.array([np.vdot(codes, laplacian @ codes) for laplacian in self.laplacians])
        constant = self.c2 * codes.shape[1] + np.vdot(weights, weights)

        def objective(point: Array) -> float:
            misfit = point @ overlaps @ point - 2 * agreements @ point
            return float(self.graph_weights(point) @ roughness + self.c2 * misfit + constant)

        if learn:
            alpha = min(alpha, _minimise_on_simplex(objective, alpha), key=objective)
        return alpha, objective(alpha)


def _minimise_on_simplex(objective: Any, start: Array) -> Array:
    scale = objective(start)
    found = optimize.minimize(
        lambda point: objective(point) / scale,
        start,
        method="SLSQP",
        jac="3-point",
        bounds=optimize.Bounds(0, 1),
        constraints=optimize.LinearConstraint(np.ones(len(start)), 1, 1),
        options={"ftol": 1e-14},
    )
    point = np.where(found.x > 1e-9, found.x, 0)
    return point / point.sum()
