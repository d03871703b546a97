"""A vector index against exact search."""

from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import numpy as np
import pytest

import hashweave as hw
from hashweave.index.vectors.depth import N_TRIALS, Depth
from hashweave.index.vectors.quantiser import VectorQuantiser, sample_size
from hashweave.index.vectors.segments import Effort, VectorSegments
from tests.index.reference import KERNELS
from tests.index.vectors.reference import METRICS, assert_same, make_vectors, recall, true_scores

QUERIES, VECTORS = np.split(make_vectors(12_400), [400])
NEARLY = 0.94
"""The recall of 0.95, less the sampling error of 400 queries."""


@cache
def built(metric):
    return hw.VectorIndex(VECTORS, metric)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("k", [1, 10, 40, 100, 300])
def test_the_default_depth_reaches_the_recall_with_true_scores(metric, k):
    found = built(metric).search(QUERIES, k)
    assert recall(found.rows, metric, QUERIES, VECTORS) >= NEARLY
    expected = np.take_along_axis(true_scores(metric, QUERIES, VECTORS), found.rows, 1)
    np.testing.assert_allclose(found.scores, expected, rtol=1e-4)
    assert (np.diff(found.scores) * (1 if metric == "l2" else -1) >= 0).all()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "shape", [{"spread": 2.0}, {"n_clusters": 1}, {"width": 3}, {"width": 200}], ids=str
)
def test_the_depth_follows_the_data(metric, shape):
    queries, vectors = np.split(make_vectors(6400, **shape), [400])
    found = hw.VectorIndex(vectors, metric).search(queries)
    assert recall(found.rows, metric, queries, vectors) >= NEARLY


@pytest.mark.parametrize("metric", METRICS)
def test_queries_need_not_be_like_the_rows(metric):
    queries = make_vectors(400, seed=1)
    assert recall(built(metric).search(queries).rows, metric, queries, VECTORS) >= NEARLY


@cache
def unlike(kind):
    """Rows, and queries of another sort."""
    rng = np.random.default_rng(0)
    spectrum, noise = np.arange(1, 65) ** -0.7, rng.standard_normal((200, 64))
    if kind in ("even", "weak"):  # The rows vary along a few directions, and the queries do not.
        rows = rng.standard_normal((8000, 64)) * spectrum
        return rows, noise * (0.3 if kind == "even" else spectrum[::-1])
    centres = rng.standard_normal((40, 64))
    rows = centres[rng.integers(40, size=8200)] + 0.6 * rng.standard_normal((8200, 64))
    return rows[200:], noise if kind == "between" else rows[:200] + 1.5 * noise[0]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["even", "weak", "between", "shifted"])
def test_a_query_unlike_the_rows_goes_as_deep_as_it_needs(metric, kind):
    rows, queries = unlike(kind)
    index, mask = hw.VectorIndex(rows, metric), np.arange(len(rows)) % 3 == 0
    for k, kept in ((10, None), (50, None), (10, mask)):
        found = index.search(queries, k, kept)
        assert recall(found.rows, metric, queries, rows, kept) >= NEARLY
    assert np.array_equal(index.search(queries[7], mask=mask).rows[0], found.rows[7])


def test_clusters_let_a_query_read_a_small_part():
    core = built("l2")._state.segments.core
    before = core.n_visits
    built("l2").search(QUERIES)
    assert 512 * (core.n_visits - before) / len(QUERIES) < len(VECTORS) / 5


def test_fewer_probes_are_tried_though_the_first_that_suffice_cost_more_than_all(monkeypatch):
    def priced(trial, probes):
        trial.n_visits = min(probes, 100)
        cost = trial.n_visits + 100 / (probes - 15.5) if probes >= 16 else np.inf
        return cost, Effort(trial.most, probes, 1.0)

    monkeypatch.setattr("hashweave.index.vectors.depth._Trial._priced", priced)
    assert 20 < hw.VectorIndex(VECTORS[:500])._state.depth.at_10.probes < 32


@pytest.mark.parametrize("metric", METRICS)
def test_more_candidates_find_more_and_all_are_exact(metric):
    found = [built(metric).search(QUERIES[:50], candidates=n) for n in (1, 40, len(VECTORS))]
    few, more, every = (recall(each.rows, metric, QUERIES[:50], VECTORS) for each in found)
    assert few < more < every == 1


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["half", "rare", "far", "three", "none"])
def test_a_mask_keeps_the_recall_among_its_rows(metric, kind):
    rows = np.arange(len(VECTORS))
    mask = {
        "half": rows % 2 == 0,
        "rare": rows % 50 == 0,
        "far": VECTORS[:, -1] > 2,
        "three": np.isin(rows, [5, 700, 11_999]),
        "none": rows < 0,
    }[kind]
    found, estimated = (built(metric).search(QUERIES, mask=mask, rerank=r) for r in (True, False))
    assert found.rows.shape == estimated.rows.shape == (len(QUERIES), min(10, mask.sum()))
    assert mask[found.rows].all()
    assert mask[estimated.rows].all()
    if mask.any():
        assert recall(found.rows, metric, QUERIES, VECTORS, mask) >= NEARLY


@pytest.mark.parametrize("metric", METRICS)
def test_estimates_are_those_of_rabitq(metric):
    """Its error is close to 0.75 |query| |row| / √width, about the mean, with no bias."""
    rng = np.random.default_rng(0)
    queries, vectors = rng.standard_normal((20, 256)), rng.standard_normal((1000, 256))
    index = hw.VectorIndex(vectors, metric, keep_vectors=False)
    found = index.search(queries, len(vectors))
    assert_same(hw.VectorIndex(vectors, metric).search(queries, len(vectors), rerank=False), found)
    expected = np.take_along_axis(true_scores(metric, queries, vectors), found.rows, 1)
    errors = found.scores - expected if metric != "l2" else (found.scores**2 - expected**2) / 2
    errors /= 1 / 16 if metric == "cosine" else 16
    assert abs(errors.mean()) < 0.03
    assert errors.std() == pytest.approx(0.755, abs=0.04)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("rerank", [True, False])
def test_an_answer_depends_on_neither_batch_nor_threads(metric, rerank):
    index = built(metric)
    together = index.search(QUERIES, threads=1, rerank=rerank)
    assert_same(index.search(QUERIES, threads=3, rerank=rerank), together)
    for line in range(20):
        alone = index.search(QUERIES[line], rerank=rerank)
        assert np.array_equal(alone.rows[0], together.rows[line])


@pytest.mark.parametrize("kernel", KERNELS[1:])
def test_every_kernel_builds_the_same_index_and_gives_the_same_answers(monkeypatch, kernel):
    first = built("cosine")
    monkeypatch.setenv("HASHWEAVE_SIMD", kernel)
    index = hw.VectorIndex(VECTORS)
    assert index.__getstate__() == first.__getstate__()
    assert_same(index.search(QUERIES, rerank=False), first.search(QUERIES, rerank=False))


@pytest.mark.parametrize("metric", METRICS)
def test_an_index_that_starts_empty_keeps_its_recall_as_it_grows_and_drifts(metric):
    index = hw.VectorIndex(np.empty((0, 48)), metric)
    assert index.search(QUERIES).rows.shape == (len(QUERIES), 0)
    queries, others = np.split(3 * make_vectors(3400, seed=1), [400])
    vectors = np.concatenate([VECTORS[:7000], others])
    for batch in np.split(vectors, [1, 2, 2, 50, 900, 5000, 5001, 5100, 7000, 9000]):
        index.add(batch)
    assert len(index) == len(vectors)
    for some in (QUERIES, queries):
        assert recall(index.search(some).rows, metric, some, vectors) >= 0.92


def test_rows_added_without_their_vectors_are_found():
    index = hw.VectorIndex(VECTORS[:5000], keep_vectors=False)
    for batch in np.array_split(VECTORS[5000:6000], 23):
        index.add(batch)
    assert (index.search(VECTORS[4000:6000], 1).rows[:, 0] == np.arange(4000, 6000)).mean() > 0.99


@pytest.mark.parametrize("metric", METRICS)
def test_copies_of_one_vector_come_in_order_of_row(metric):
    index = hw.VectorIndex(np.ones((5000, 8)), metric)
    assert index.search(np.ones(8), 3).rows.tolist() == [[0, 1, 2]]


def test_searches_may_overlap_adds():
    index = hw.VectorIndex(VECTORS[:500], "l2")
    with ThreadPoolExecutor(3) as pool:
        adds = [pool.submit(index.add, batch) for batch in np.split(VECTORS[500:2500], 20)]
        while not all(add.done() for add in adds):
            assert index.search(VECTORS[:9], 1).rows[:, 0].tolist() == list(range(9))
            wait(adds, timeout=0.005)
    assert len(index) == 2500
    assert not index.search(VECTORS[:2500], 1).scores.any()


def test_the_parts_serve_a_caller_that_stores_codes_and_vectors_itself():
    fitted = VectorQuantiser.fit(VECTORS[: sample_size(len(VECTORS))], "cosine", len(VECTORS))
    blocks = [fitted.encode(some).tobytes() for some in np.array_split(VECTORS, 7)]
    quantiser = VectorQuantiser("cosine", fitted.origin, fitted.shuffles, fitted.centres)
    segments = VectorSegments(quantiser).extended(
        np.frombuffer(b"".join(blocks), quantiser.code_type)
    )

    def merits(queries, rows):
        return np.take_along_axis(true_scores("cosine", queries, VECTORS), rows, 1)

    trials = np.arange(len(VECTORS))[-N_TRIALS:]
    depth = Depth.measure(segments, VECTORS[trials], trials, merits)
    rows = segments.candidates(QUERIES, 10, depth.effort(10)).rows
    best = np.argsort(np.where(rows < 0, np.inf, -merits(QUERIES, rows)))[:, :10]
    assert recall(np.take_along_axis(rows, best, 1), "cosine", QUERIES, VECTORS) >= NEARLY
    assert (rows >= 0).sum(axis=1).mean() < 100
