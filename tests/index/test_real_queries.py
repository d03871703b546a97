"""The weighted scan of every kernel returns what a product in NumPy does."""

import numpy as np
import pytest

import hashweave as hw
from tests.index.reference import KERNELS, make_codes


@pytest.fixture(params=KERNELS, autouse=True)
def kernel(request, monkeypatch):
    monkeypatch.setenv("HASHWEAVE_SIMD", request.param)


def products(queries, codes):
    signs = 2.0 * np.unpackbits(codes, axis=1, count=queries.shape[1]) - 1
    return queries @ signs.T


@pytest.mark.parametrize(
    ("n_rows", "n_bits", "most"),
    [(1, 1, 1), (700, 13, 2), (70_000, 64, 127), (3000, 300, 3), (600, 4096, 6)],
)
@pytest.mark.parametrize("share", [None, 0.5, 0.002])
def test_whole_values_give_exact_scores_and_ties_go_by_row(n_rows, n_bits, most, share):
    rng = np.random.default_rng(0)
    codes = make_codes(rng, n_rows, n_bits, n_centres=50)
    queries = rng.integers(-most, most + 1, (9, n_bits))
    queries[0], queries[1], queries[2] = 0, most, -most
    mask = None if share is None else rng.random(n_rows) < share
    eligible = np.arange(n_rows) if mask is None else np.flatnonzero(mask)
    expected = products(queries, codes[eligible])
    order = np.argsort(-expected, axis=1, kind="stable")
    index = hw.HammingIndex(codes[: n_rows // 2], n_bits)
    index.add(codes[n_rows // 2 :])
    for k, threads in ((10, 1), (900, 3)):
        found = index.search_real(queries, k, mask, threads)
        assert np.array_equal(found.rows, eligible[order[:, :k]])
        assert np.array_equal(found.scores, np.take_along_axis(expected, order[:, :k], axis=1))


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_real_values_are_rounded_finely_at_any_scale(tmp_path, scale):
    rng = np.random.default_rng(1)
    codes, queries = make_codes(rng, 2500, 96), scale * rng.standard_normal((70, 96))
    hw.HammingIndex(codes).save(tmp_path / "index")
    found = hw.HammingIndex.open(tmp_path / "index").search_real(queries, 5)
    expected = products(queries, codes)
    slack = 0.02 * expected.max()
    assert found.scores == pytest.approx(np.take_along_axis(expected, found.rows, 1), abs=slack)
    assert found.scores == pytest.approx(-np.sort(-expected)[:, :5], abs=slack)


def test_bad_queries_are_named():
    index = hw.HammingIndex(np.zeros((3, 1), np.uint8))
    with pytest.raises(hw.HashweaveError, match="Row 1 of the queries holds NaN"):
        index.search_real([[0] * 8, [np.nan] * 8])
    with pytest.raises(hw.HashweaveError, match="has 1 values, but the index's width is 8"):
        index.search_real(np.zeros((3, 1), np.uint8))
