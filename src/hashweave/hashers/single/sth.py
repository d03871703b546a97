"""Self-taught hashing."""

import warnings

import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.common import Linear, Normalise, Scale, run
from hashweave.errors import check_integer
from hashweave.hashers.base import SingleViewHasher, check_number, with_parameters
from hashweave.hashers.numerics import graphs
from hashweave.hashers.numerics.neighbors import nearest_neighbors
from hashweave.views import Array, Mask, Matrix


@with_parameters
class STH(SingleViewHasher):
    """Self-taught hashing (Zhang, Wang, Cai and Lu, 2010): spectral bits, then an SVM for each.

    The bits of the training rows are the Laplacian eigenmap of their `n_neighbors`-nearest cosine
    graph, cut at its medians. A linear SVM with penalty `C` learns each bit, and encodes all rows.

    Departures: dense data is centred before cosines are taken, for the paper treats only text; and
    `n_neighbors` is 7, as where Zhang, Wang and Si (2011) compare with it. The authors take 25.
    """

    n_neighbors: int = 7
    C: float = 1.0

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        n_neighbors = check_integer("n_neighbors", self.n_neighbors, 1)
        penalty = check_number("C", self.C)
        self._need_rows(data.shape[0], self.n_bits + 1)
        to_sphere = (_unit_range(data), Normalise())
        data = run(to_sphere, data)
        eigenmap = _eigenmap(_cosine_graph(data, n_neighbors, rng), self.n_bits, rng)
        bits = eigenmap > np.median(eigenmap, axis=0)
        return HashFunction((*to_sphere, _classifiers(data, bits, penalty, rng)))


def _unit_range(data: Matrix) -> Scale:
    centre = None if sparse.issparse(data) else data.mean(axis=0)
    extent = abs(data).max() if centre is None else np.ptp(data, axis=0).max()
    return Scale(np.full(data.shape[1], 1 / (extent or 1)), centre)


def _cosine_graph(data: Matrix, n_neighbors: int, rng: Generator) -> Matrix:
    neighbors = nearest_neighbors(data, n_neighbors, rng)
    graph = graphs.directed_graph(neighbors, np.maximum(1 - neighbors.distances / 2, 0))
    return graph.maximum(graph.T)


def _eigenmap(graph: Matrix, count: int, rng: Generator) -> Array:
    """The lowest solutions of L·y = λ·D·y, but for the constant one."""
    laplacian = graphs.normalised_laplacian(graph)
    start = rng.standard_normal((graph.shape[0], count + graphs.SPARE_VECTORS))
    trivial = graphs.degree_powers(graph, 0.5) + 1e-12
    vectors = graphs.smallest_eigenvectors(laplacian.dot, start, trivial, bound=2)
    return vectors[:, :count] * graphs.degree_powers(graph, -0.5)[:, None]


def _classifiers(data: Matrix, bits: Mask, penalty: float, rng: Generator) -> Linear:
    if sparse.issparse(data):  # liblinear takes 32-bit indices only
        buffers = (data.data, data.indices.astype(np.int32), data.indptr.astype(np.int32))
        data = sparse.csr_array(buffers, shape=data.shape)
    weights, offsets = np.zeros((data.shape[1], bits.shape[1])), np.zeros(bits.shape[1])
    svm = LinearSVC(C=penalty, dual=True, tol=1e-2, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for bit in np.flatnonzero(bits.any(axis=0)):
            svm.fit(data, bits[:, bit])
            weights[:, bit], offsets[bit] = svm.coef_[0], svm.intercept_[0]
    return Linear.of(weights, offset=offsets)
