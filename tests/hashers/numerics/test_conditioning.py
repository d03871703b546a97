import numpy as np
import pytest

import hashweave as hw
from hashweave.hashers.numerics.conditioning import conditioned_branch
from hashweave.views import as_views
from tests.planted import clusters

VIEWS, _ = clusters(100)


def conditioned(data):
    views = as_views({"a": data})
    return conditioned_branch(views, "a")(views)[0]


@pytest.mark.parametrize("name", VIEWS)
def test_ordinary_data_gets_no_step(name):
    assert conditioned_branch(as_views(VIEWS), name).steps == ()


def test_rounding_is_that_of_the_type_given():
    data = np.array([[1, 0], [1 + 2**-23, 1]])
    assert np.ptp(conditioned(data), axis=0).tolist() == [2**-23, 1]
    assert np.ptp(conditioned(data.astype(np.float32)), axis=0).tolist() == [0, 1]


def test_a_far_column_keeps_its_differences_exactly():
    seconds = np.array([[0, 5], [1, 6], [60, 7]]) + np.array([1_700_000_000, 0])
    assert conditioned(seconds).tolist() == [[0, 5], [1, 6], [60, 7]]


@pytest.mark.parametrize("unit", [1e-200, 1e-50])
def test_a_model_of_an_extreme_unit_is_saved_whole(unit, tmp_path):
    data = VIEWS["colour"] * unit
    hasher = hw.SH(16).fit(data)
    hasher.save(tmp_path / "model")
    assert len(np.unique(hasher.encode(data), axis=0)) > 50
    assert np.array_equal(hw.load(tmp_path / "model").encode(data), hasher.encode(data))
