import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from hashweave.hashers.numerics import graphs, neighbors
from hashweave.hashers.numerics.neighbors import nearest_neighbors


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_agrees_with_scikit_learn(form):
    rng = np.random.default_rng(0)
    data = 100 + rng.random((200, 12))
    found = nearest_neighbors(form(data), 5, rng)
    distances, rows = NearestNeighbors(n_neighbors=5).fit(data).kneighbors()
    assert np.array_equal(found.rows, rows)
    assert np.allclose(found.distances, distances**2, atol=1e-5)


def test_sparse_rows_that_share_no_column_are_not_neighbors():
    data = sparse.csr_array([[1.0, 0, 0], [2, 1, 0], [0, 0, 1], [0, 0, 0]])
    found = nearest_neighbors(data, 2, np.random.default_rng(0))
    assert found.rows.tolist() == [[1, -1], [0, -1], [-1, -1], [-1, -1]]
    laplacian = graphs.normalised_laplacian(graphs.locally_scaled_graph(found)).toarray()
    assert np.allclose(laplacian, [[1, -1, 0, 0], [-1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def test_cells_find_most_neighbors_and_survive_a_mass_of_copies(monkeypatch):
    monkeypatch.setattr(neighbors, "EXACT_ROWS", 100)
    rng = np.random.default_rng(0)
    spread = rng.standard_normal((2000, 4))
    found = nearest_neighbors(np.vstack([spread, np.full((3000, 4), 9.0)]), 5, rng)
    exact = NearestNeighbors(n_neighbors=5).fit(spread).kneighbors(return_distance=False)
    assert (found.rows[:2000, :, None] == exact[:, None]).any(axis=2).mean() > 0.9
    assert (found.distances[2000:] == 0).all()
    assert (found.rows != np.arange(5000)[:, None]).all()


def test_duplicates_get_finite_weights():
    rng = np.random.default_rng(0)
    data = np.vstack([rng.standard_normal((30, 3)), np.zeros((20, 3))])
    graph = graphs.locally_scaled_graph(nearest_neighbors(data, 4, rng))
    assert np.isfinite(graph.data).all()
    assert (graph[30:].max(axis=1).toarray() == 1).all()


@pytest.mark.parametrize(("width", "count"), [(1, 3), (7, 7), (50, 1), (503, 4), (1000, 25)])
def test_the_smallest_in_rows_are_those_of_a_full_sort(width, count):
    values = np.random.default_rng(0).integers(200, size=(40, width)).astype(float)
    columns = neighbors.smallest_in_rows(values, count)
    assert np.array_equal(np.take_along_axis(values, columns, 1), np.sort(values)[:, :count])
    assert all(len(set(row)) == len(row) for row in columns)
