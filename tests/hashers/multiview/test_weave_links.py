"""Weave on a graph that principal components hold little of."""

import numpy as np
import pytest
from scipy import sparse

import hashweave as hw
from tests.planted import precision, rows_of

N_ROWS, TRAINING, UNSEEN = 1500, slice(1300), slice(1300, None)
LABELS = np.arange(N_ROWS) % 5


def linked(groups):
    """Each row links to three others of its group, and they link back."""
    rng = np.random.default_rng(0)
    ends = np.array([rng.choice(np.flatnonzero(groups == group), 3) for group in groups]).ravel()
    links = sparse.csr_array((np.ones(len(ends)), (np.arange(N_ROWS).repeat(3), ends)))
    links.resize(N_ROWS, N_ROWS)
    return links.maximum(links.T)


FAINT = 1.5 * np.eye(5, 20)[LABELS] + np.random.default_rng(1).standard_normal((N_ROWS, 20))
VIEWS = {"faint": FAINT, "links": linked(LABELS)}


def fitted(views, **options):
    return hw.Weave(32, n_anchors=100, random_state=0, **options).fit(rows_of(views, TRAINING))


def found(hasher, asking, stored):
    queries, database = rows_of(asking, UNSEEN), rows_of(stored, TRAINING)
    codes = hasher.encode(queries), hasher.encode(database)
    return precision(*codes, LABELS[UNSEEN], LABELS[TRAINING], k=50)


@pytest.fixture(scope="module")
def hasher():
    return fitted(VIEWS)


def test_links_carry_a_faint_view_to_new_rows(hasher):
    assert hasher.spreading_["links"] > 0.5
    assert hasher.spreading_["faint"] == 0
    assert found(hasher, VIEWS, VIEWS) > 0.9
    assert found(fitted({"faint": FAINT}), {"faint": FAINT}, {"faint": FAINT}) < 0.55


def test_a_new_row_with_only_links_finds_rows_without_them(hasher):
    assert found(hasher, {"links": VIEWS["links"]}, {"faint": FAINT}) > 0.7  # 0.2 by chance


def test_links_that_say_nothing_of_the_other_view_cost_nothing():
    views = {"clear": FAINT + 2 * np.eye(5, 20)[LABELS], "links": linked(np.zeros(N_ROWS))}
    hasher, alone = fitted(views), {"clear": views["clear"]}
    assert hasher.spreading_["links"] == 0
    assert found(hasher, views, views) > found(fitted(alone), alone, alone) - 0.02


def test_nothing_is_spread_over_links_of_weight_zero():
    assert fitted(VIEWS, view_weights={"faint": 1, "links": 0}).spreading_["links"] == 0
