import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from hashweave.encoder.steps.lattice import LEAST_GAMMA, LatticeKernel

RNG = np.random.default_rng(0)
ANCHORS = normalize(RNG.standard_normal((200, 5))).astype(np.float32)
ROWS = np.vstack([normalize(RNG.standard_normal((300, 5))), ANCHORS, -ANCHORS])

pytestmark = pytest.mark.parametrize("gamma", [LEAST_GAMMA, 1.3, 20.0])


def test_it_is_its_formula(gamma):
    weights = RNG.standard_normal((200, 3)) / 200
    step = LatticeKernel(ANCHORS, gamma, weights)
    expected = np.maximum(1 - gamma * cdist(ROWS, ANCHORS, "sqeuclidean") / 8, 0) ** 8
    assert np.allclose(step.features(ROWS), expected, atol=0.01)
    assert np.allclose(step(ROWS), expected @ weights, rtol=0, atol=1e-3)
    assert np.allclose(step(ROWS), step.features(ROWS) @ step.rounded_weights, rtol=0, atol=1e-12)


def test_the_largest_sum_is_still_exact(gamma):
    step = LatticeKernel(ANCHORS[[0] * 999], gamma, RNG.random((999, 4)))
    assert np.allclose(step(ROWS), step.features(ROWS) @ step.rounded_weights, rtol=1e-13, atol=0)


def test_the_order_of_a_sum_changes_no_value(gamma):
    step, mirrored = (
        LatticeKernel(a, gamma, np.zeros((200, 0))) for a in (ANCHORS, ANCHORS[:, ::-1])
    )
    assert np.array_equal(step.features(ROWS), mirrored.features(ROWS[:, ::-1]))
    assert np.array_equal(step.features(ROWS), np.vstack([step.features(r[None]) for r in ROWS]))
