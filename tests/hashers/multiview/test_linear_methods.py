"""CCA, CVSS and SMMH."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import sparse
from sklearn import cross_decomposition
from sklearn.linear_model import Lasso

import hashweave as hw
from hashweave.encoder.steps.sparse_coding import SparseCode
from hashweave.hashers.multiview.cvss import _disagreement
from hashweave.hashers.numerics.moments import Block
from tests.planted import clusters, precision


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((400, 3)) * [2, 1, 0.4]
    return {
        name: shared @ rng.standard_normal((3, width)) + rng.standard_normal((400, width))
        for name, width in (("a", 7), ("b", 5))
    }


@pytest.fixture(scope="module")
def peer_scores(pair):
    return cross_decomposition.CCA(3, tol=1e-14, max_iter=5000).fit_transform(pair["a"], pair["b"])


def correlations(first, second):
    return np.array([np.corrcoef(x, y)[0, 1] for x, y in zip(first.T, second.T, strict=True)])


def test_cca_finds_scikit_learns_correlations(pair, peer_scores):
    hasher = hw.CCA(3, ridge=0).fit(pair)
    assert np.allclose(hasher.correlations_, correlations(*peer_scores), atol=1e-6)


def test_cvss_with_no_affinity_takes_the_canonical_variates(pair, peer_scores):
    hasher = hw.CVSS(3, ridge=0).fit(pair)
    for name, expected in zip("ab", peer_scores, strict=True):
        found = hasher.project({name: pair[name]})
        assert np.allclose(np.abs(correlations(found, expected)), 1, atol=1e-5)


def test_cvss_minimises_the_papers_sum_of_distances():
    rng = np.random.default_rng(0)
    present = rng.random((3, 12)) < 0.8
    blocks = [Block(rng.standard_normal((12, 2)) * mask[:, None], mask) for mask in present]
    affinity, maps = rng.random((12, 12)), rng.standard_normal((3, 2))
    affinity += affinity.T
    outputs = [block.values @ weights for block, weights in zip(blocks, maps, strict=True)]
    literal = sum(
        affinity[i, j] * (outputs[u][i] - outputs[v][j]) ** 2
        for u, v in combinations_with_replacement(range(3), 2)
        for i in np.flatnonzero(present[u])
        for j in np.flatnonzero(present[v])
    )
    cost = _disagreement(blocks, sparse.csr_array(affinity)) * present.sum(axis=1).mean()
    assert maps.ravel() @ cost @ maps.ravel() == pytest.approx(literal)


@pytest.mark.parametrize(
    "hasher",
    [
        hw.CCA(16),
        hw.CCA(16, second_stage="lsh"),
        hw.CCA(3, second_stage=hw.SH()),
        hw.CVSS(3),
        hw.CVSS(3, n_neighbors=5),
        hw.SMMH(16),
    ],
    ids=repr,
)
def test_a_sparse_view_finds_rows_stored_with_a_dense_one(hasher):
    views, labels = clusters()
    hasher.set_params(random_state=0).fit(views)
    queries, database = (hasher.encode({name: views[name]}) for name in ("words", "shape"))
    assert precision(queries, database, labels, labels) > 0.8


def test_views_that_no_row_pairs_are_refused(pair):
    first_half = np.arange(400) < 200
    with pytest.raises(hw.HashweaveError, match="view 'a' and another one"):
        hw.CCA().fit(pair, present={"a": first_half, "b": ~first_half})


def test_a_second_stage_must_take_one_view(pair):
    with pytest.raises(hw.HashweaveError, match="second_stage"):
        hw.CCA(second_stage="cvss").fit(pair)


def test_sparse_codes_are_scikit_learns_lasso():
    rng = np.random.default_rng(0)
    atoms, rows = rng.standard_normal((12, 8)), rng.standard_normal((5, 8))
    lasso = Lasso(alpha=0.7 / 8, fit_intercept=False, tol=1e-12, max_iter=10**5).fit(
        atoms.T, rows.T
    )
    assert np.allclose(SparseCode(atoms, 0.7, 3000)(rows), lasso.coef_, atol=1e-5)


def test_smmh_lowers_its_objective_and_sets_the_bits_of_its_largest_atoms():
    views, _ = clusters()
    hasher = hw.SMMH(20, n_active=3, random_state=0).fit(views)
    assert (np.diff(hasher.objective_) < 0).all()
    sizes = np.abs(hasher.project(views))
    largest = (sizes >= np.sort(sizes)[:, [-3]]) & (sizes > 0)
    assert np.array_equal(hw.unpack(hasher.encode(views), 20), largest)
