import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from hashweave.hashers.numerics.pca import principal_components


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(300, 40), (40, 300), (2100, 2100)], ids=str)
def test_every_route_agrees_with_scikit_learn(shape, form):
    rng = np.random.default_rng(0)
    factors = [rng.random((size, 6)) * (rng.random((size, 6)) < 0.2) for size in shape]
    data = factors[0] * 0.7 ** np.arange(6) @ factors[1].T + 0.01 * (rng.random(shape) < 0.02)
    found = principal_components(form(data), 4, rng)
    expected = PCA(4, svd_solver="arpack").fit(data)
    assert np.allclose(np.abs(expected.components_ @ found.axes), np.eye(4), atol=1e-5)
    assert np.allclose(found.variances, expected.explained_variance_ * (1 - 1 / len(data)))
    assert np.allclose(
        np.abs(found.scores(form(data))), np.abs(expected.transform(data)), atol=1e-5
    )


def test_directions_of_no_variance_are_left_out():
    rng = np.random.default_rng(0)
    data = 1e6 + rng.standard_normal((100, 3)) @ rng.standard_normal((3, 10))
    assert principal_components(data, 8, rng).axes.shape == (10, 3)
