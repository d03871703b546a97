"""Neighbor graphs, their Laplacians, and the eigenvectors that are smoothest on them."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lobpcg

from hashweave.hashers.numerics.neighbors import Neighbors
from hashweave.hashers.numerics.pca import fix_signs
from hashweave.views import Array, Mask, Matrix

SPARE_VECTORS = 8
"""Iterating on a few more eigenvectors than are wanted speeds up the last wanted ones."""


def directed_graph(neighbors: Neighbors, weights: Array | float = 1.0) -> Matrix:
    """An edge from each row to each of its neighbors."""
    real = neighbors.rows >= 0
    values = np.broadcast_to(weights, real.shape)[real]
    edges = (np.nonzero(real)[0], neighbors.rows[real])
    return sparse.csr_array((values, edges), shape=(len(real), len(real)))


def locally_scaled_graph(neighbors: Neighbors) -> Matrix:
    """Weights exp(−d²/σᵢσⱼ) where either row is a neighbor of the other.

    σᵢ is the distance to the row's last neighbor (Zelnik-Manor and Perona, 2004). It is zero among
    duplicates, so it is floored at a tenth of the median of the other rows' scales.
    """
    squares = np.where(neighbors.rows >= 0, neighbors.distances, 0)
    scales = np.sqrt(squares.max(axis=1))
    scales = np.maximum(scales, np.median(scales[scales > 0]) / 10 if scales.any() else 1)
    weights = np.exp(-squares / (scales[:, None] * scales[neighbors.rows]))
    graph = directed_graph(neighbors, weights)
    return graph.maximum(graph.T)


def among_all_rows(graph: Matrix, present: Mask) -> Matrix:
    """Renumber a graph over the rows that `present` marks. The other rows get no edges."""
    rows, edges = np.flatnonzero(present), graph.tocoo()
    shape = (len(present), len(present))
    return sparse.csr_array((edges.data, (rows[edges.row], rows[edges.col])), shape=shape)


def degree_powers(graph: Matrix, power: float) -> Array:
    """Each row's total edge weight to `power`, or zero for a row with no edges."""
    degrees = graph.sum(axis=1)
    return np.power(degrees, power, out=np.zeros_like(degrees), where=degrees > 1e-30)


def normalised_laplacian(graph: Matrix) -> Matrix:
    """I − D^−½·S·D^−½. A row with no edges gets a 1 on the diagonal, so it is never smooth."""
    scale = sparse.diags_array(degree_powers(graph, -0.5))
    return sparse.csr_array(sparse.eye_array(graph.shape[0]) - scale @ graph @ scale)


def smallest_eigenvectors(
    operator: Callable[[Array], Array], start: Array, excluded: Array, bound: float
) -> Array:
    """The lowest eigenvectors of a symmetric operator among the vectors orthogonal to `excluded`.

    They come lowest first, as many as `start` has columns. No eigenvalue may exceed `bound`.
    """
    unit = excluded / np.linalg.norm(excluded)

    def deflated(vectors: Array) -> Array:
        along = unit @ vectors
        image = operator(vectors - np.outer(unit, along)) / bound
        return image + np.outer(unit, 1.01 * along - unit @ image)

    n_rows, count = start.shape
    if n_rows < 5 * count:  # too few rows for LOBPCG, whose own basis would be as large
        return fix_signs(np.linalg.eigh(deflated(np.eye(n_rows)))[1][:, :count])
    with warnings.catch_warnings():
        # The spare vectors seldom reach the tolerance, and need not.
        warnings.simplefilter("ignore", UserWarning)
        start = start - np.outer(unit, unit @ start)
        values, vectors = lobpcg(deflated, start, tol=1e-5, maxiter=120, largest=False)
    return fix_signs(vectors[:, np.argsort(values)])
