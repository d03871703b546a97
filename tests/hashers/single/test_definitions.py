"""The property that defines each method, against its paper's formula or a literal reference."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_moons

import hashweave as hw
from hashweave.encoder.steps.anchors import NearestAnchors
from hashweave.encoder.steps.common import run
from hashweave.hashers.single import bre, mdsh, mlh, usplh
from tests.planted import clusters, hamming

SLANTED = np.random.default_rng(0).standard_normal((400, 12)) * 0.8 ** np.arange(12) + 3


def fitted(method, data=SLANTED, n_bits=8, y=None, **parameters):
    return hw.make_hasher(method, n_bits=n_bits, random_state=0, **parameters).fit(data, y)


def bits_of(hasher, data=SLANTED):
    return hw.unpack(hasher.encode(data), hasher.n_bits).astype(int)


def normals_of(hasher):
    return hasher.encoder_.function.steps[-1].wide_weights


@pytest.mark.parametrize("n_bits", [12, 40])
def test_rr_keeps_distances(n_bits):
    projected = fitted("rr", n_bits=n_bits).project(SLANTED)
    assert np.allclose(pdist(projected), pdist(SLANTED), rtol=1e-4)


@pytest.mark.parametrize("n_bits", [8, 20])
def test_isohash_shares_the_top_variance_equally(n_bits):
    top = np.linalg.eigvalsh(np.cov(SLANTED.T, bias=True))[-n_bits:].sum()
    variances = fitted("isohash", n_bits=n_bits).project(SLANTED).var(axis=0)
    assert np.allclose(variances, top / n_bits, rtol=1e-3)


def test_sikh_parts_rows_at_the_rate_that_its_kernel_gives():
    distances, m = np.array([0.2, 1, 2, 4, 20]), np.arange(1, 2000)[:, None]
    kernel = np.exp(-((m * distances) ** 2) / (2 * 2.0**2))
    expected = 8 / np.pi**2 * ((1 - kernel) / (4 * m**2 - 1)).sum(axis=0)
    hasher = fitted("sikh", n_bits=4096, sigma=2.0)
    moved = SLANTED[:1] + np.outer(distances, np.ones(12) / np.sqrt(12))
    rates = hamming(hasher.encode(SLANTED[:1]), hasher.encode(moved))[0] / 4096
    assert np.allclose(rates, expected, atol=0.025)


def test_klsh_parts_anchors_by_their_angle_in_the_kernel_space():
    rows, centring = SLANTED[:200], np.eye(200) - 1 / 200
    gram = centring @ np.exp(-cdist(rows, rows, "sqeuclidean") / (2 * 2.0**2)) @ centring
    lengths = np.sqrt(gram.diagonal())
    angles = np.arccos(np.clip(gram / np.outer(lengths, lengths), -1, 1))
    codes = fitted("klsh", rows, 2048, sigma=2.0).encode(rows)
    assert np.abs(hamming(codes, codes) / 2048 - angles / np.pi).mean() < 0.012


def test_dsh_cuts_between_groups_where_the_halves_are_most_even():
    line = np.repeat([0.0, 1, 3, 7, 12], [10, 10, 30, 40, 10])[:, None]
    hasher = fitted("dsh", line, 1, alpha=5, n_adjacent=2)
    probes = bits_of(hasher, np.array([[0], [3], [7], [12.0]]))[:, 0]
    assert probes[0] == probes[1] != probes[2] == probes[3]


def anchor_graph(hasher):
    ties = run(hasher.encoder_.function.steps[:2], SLANTED)
    assert np.allclose(ties.sum(axis=1), 1)
    assert ((ties > 0).sum(axis=1) == hasher.n_neighbors).all()
    return (ties / ties.sum(axis=0)) @ ties.T


def test_agh_finds_the_top_eigenvectors_of_the_anchor_graph():
    hasher = fitted("agh", n_bits=5, n_layers=1, n_anchors=40, n_neighbors=3)
    graph, vectors = anchor_graph(hasher), hasher.project(SLANTED)
    assert np.allclose(graph @ vectors, vectors * np.linalg.eigvalsh(graph)[-2:-7:-1], atol=1e-5)
    assert np.allclose(vectors.T @ vectors / 400, np.eye(5), atol=1e-5)


def test_agh_second_layer_is_the_smoothest_balanced_one():
    hasher = fitted("agh", n_bits=7, n_anchors=40, n_neighbors=3)
    laplacian, values = np.eye(400) - anchor_graph(hasher), hasher.project(SLANTED)
    for first, second in zip(values.T[:3], values.T[4:], strict=True):
        assert abs(second.mean()) < 1e-5
        assert np.ptp((second - first)[first > 0]) < 1e-5
        nudge = 0.01 * ((first > 0) - (first > 0).mean())
        least, *others = [u @ laplacian @ u for u in (second, second + nudge, second - nudge)]
        assert least < min(others)


def test_agh_follows_a_manifold_that_no_plane_splits():
    points, moon = make_moons(600, noise=0.04, random_state=0)
    bit = bits_of(fitted("agh", points, 1, n_anchors=40, n_neighbors=2), points)[:, 0]
    assert (bit == moon).mean() in (0, 1)


def test_anchors_at_one_distance_all_count():
    step = NearestAnchors(np.array([[0.1, 0], [0.3, 0], [0, 0.3], [5, 5]]), 2, 1.0)
    weights = step(np.array([[0.1, 0.1 + 1e-16]]))[0]
    assert weights[1] == pytest.approx(weights[2])
    assert weights[0] > weights[1] > weights[3] == 0


def test_mdsh_eigenfunctions_of_a_uniform_density_are_cosines():
    values, functions = mdsh._eigenfunctions(np.full(200, 1 / 200), 1 / (200 * 0.03))
    frequencies, places = np.pi * np.arange(1, 5), (np.arange(200) + 0.5) / 200
    assert np.allclose(values[:4], np.exp(-((0.03 * frequencies) ** 2) / 2), atol=0.006)
    assert np.allclose(functions[:, :4], np.cos(np.outer(places, frequencies)), atol=0.15)


def test_mdsh_affinity_adds_up_every_product_of_bits_from_different_components():
    hasher = fitted("mdsh", sigma=0.7)
    assert 1 < len(set(hasher.components_)) < 8
    signs, codes = 2 * bits_of(hasher, SLANTED[:20]) - 1, hasher.encode(SLANTED[:20])
    expected = np.zeros((20, 20))
    for chosen in map(np.flatnonzero, product([0, 1], repeat=8)):
        if len(set(hasher.components_[chosen])) == len(chosen) > 0:
            bit = signs[:, chosen].prod(axis=1)
            expected += hasher.weights_[chosen].prod() * np.outer(bit, bit)
    assert np.allclose(hasher.affinity(codes, codes), expected)


def test_mdsh_spends_spare_bits_on_more_cuts_of_its_strong_eigenfunctions():
    data = np.random.default_rng(0).random((2000, 12)) * np.r_[1, 0.9, np.full(10, 0.02)]
    hasher = fitted("mdsh", data, 30, sigma=1.0)
    assert np.bincount(hasher.components_).tolist() == [15, 15]
    codes = hasher.encode(data[:200])
    levels = hamming(codes, codes)[np.triu_indices(200, 1)]
    assert np.corrcoef(levels, pdist(data[:200]))[0, 1] > 0.95
    assert len(set(fitted("mdsh", data, 30, sigma=1.0, min_weight=0).components_)) > 2


def test_mdsh_rerank_brings_the_true_neighbors_forward():
    hasher = fitted("mdsh", n_bits=32)
    queries, codes = hasher.encode(SLANTED[:50]), hasher.encode(SLANTED[50:])
    rows = np.argsort(hamming(queries, codes), axis=1, kind="stable")[:, :100]
    ranked = hasher.rerank(queries, codes, rows)
    assert np.array_equal(np.sort(ranked), np.sort(rows))
    distances = cdist(SLANTED[:50], SLANTED[50:])
    before, after = (np.take_along_axis(distances, x[:, :10], 1).mean() for x in (rows, ranked))
    assert after < before
    with pytest.raises(hw.HashweaveError, match="from 0 to 349"):
        hasher.rerank(queries, codes, rows + 300)


def test_manhattan_hamming_distance_is_the_distance_between_planted_levels():
    levels = np.arange(400) % 4
    line = (np.array([0, 10, 17, 30])[levels] + SLANTED[:, 3])[:, None]
    codes = fitted("manhattan", line, 3).encode(line)
    assert np.array_equal(hamming(codes, codes), np.abs(levels - levels[:, None]))


def test_manhattan_gives_the_last_projection_the_bits_left_over():
    hasher = fitted("manhattan", n_bits=8)
    levels = np.add.reduceat(bits_of(hasher), [0, 3, 6], axis=1)
    assert [len(set(column)) for column in levels.T] == [4, 4, 3]
    codes = hasher.encode(SLANTED)
    assert np.array_equal(hamming(codes, codes), cdist(levels, levels, "cityblock"))


def test_minhash_agrees_at_the_jaccard_rate_even_in_columns_that_fit_never_saw():
    hasher = fitted("minhash", sparse.eye_array(5, 1000), 4096)
    shifts = np.array([0, 10, 30, 50, 60])
    sets = (np.arange(1000) - 500 - shifts[:, None]) // 60 == 0
    codes = hasher.encode(sets * np.arange(1000.0))
    jaccard = (60 - shifts) / (60 + shifts)
    assert np.allclose(1 - hamming(codes, codes)[0] / 4096, (1 + jaccard) / 2, atol=0.025)


def test_minhash_bits_follow_the_stored_recipe():
    def hashed(column, salt):
        key = (column * 0x9E3779B97F4A7C15 + salt) % 2**64
        key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        key = (key ^ key >> 27) * 0x94D049BB133111EB % 2**64
        return key ^ key >> 31

    sets = np.array([[0, 1, 1, 0, 1], [0, 0, 0, 0, 0], [1, 0, 0, 1, 0]])
    hasher = fitted("minhash", sets, 32)
    salts = hasher.encoder_.function.steps[0].salts.tolist()
    expected = [
        [min((hashed(column, salt) for column in columns), default=0) % 2 for salt in salts]
        for columns in ([1, 2, 4], [], [0, 3])
    ]
    assert bits_of(hasher, sets).tolist() == expected


def test_minhash_refuses_rows_that_are_all_one_set():
    with pytest.raises(hw.HashweaveError, match="no zeros"):
        fitted("minhash")


def test_usplh_pseudo_labels_are_those_of_the_four_regions():
    points = np.random.default_rng(1).standard_normal((40, 3))
    values = np.arange(40) - 19.5
    region = np.select([values < -15, values > 15, np.abs(values) > 5, values < 0], [0, 3, 4, 1], 2)
    labels = np.zeros((5, 5))
    labels[1, 2], labels[0, 1], labels[2, 3] = 1, -1, -1
    expected = points.T @ (labels + labels.T)[np.ix_(region, region)] @ points / 25
    assert np.allclose(usplh._pseudo_labels(points, values, 0.125), expected)


def test_usplh_rejoins_close_rows_that_its_first_bit_parted():
    """On a parabola, the rows near the first cut differ from the far ones only in the last axis."""
    along, noise = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    points = np.column_stack([3 * along, 0.7 * noise, along**2])
    mending, plain = (np.abs(normals_of(fitted(m, points, 2))) for m in ("usplh", "pcah"))
    assert mending.argmax(axis=0).tolist() == [0, 2]
    assert plain.argmax(axis=0).tolist() == [0, 1]


def test_bre_loss_never_rises_and_is_that_of_the_codes():
    hasher = fitted("bre", SLANTED[:200], n_iter=40)
    assert (np.diff(hasher.loss_curve_) <= 1e-12).all()
    assert hasher.loss_curve_[-1] < 0.7 * hasher.loss_curve_[0]
    distances = pdist(SLANTED[:200] - SLANTED[:200].mean(axis=0), "cosine") / 2
    errors = (distances - pdist(bits_of(hasher, SLANTED[:200]), "hamming"))[distances.argsort()]
    assert hasher.loss_curve_[-1] == pytest.approx(np.mean(np.r_[errors[:995], errors[-399:]] ** 2))


@pytest.mark.parametrize("seed", range(10))
def test_bre_step_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    values, slopes = rng.standard_normal((2, 12))
    values[0], slopes[0], slopes[1] = values[2], slopes[2], 0
    (left, right), costs = rng.integers(12, size=(2, 50)), rng.standard_normal(50)

    def price(shift):
        signs = values + shift * slopes > 0
        return costs @ (signs[left] != signs[right])

    flips = -values[2:] / slopes[2:]
    least = min(map(price, np.r_[flips - 1e-7, flips + 1e-7]))
    assert price(bre._best_shift(values, slopes, left, right, costs)) == pytest.approx(least)


def test_mlh_loss_falls():
    losses = fitted("mlh", n_bits=16, n_iter=10).loss_curve_
    assert losses[-1] < 0.8 * losses[0]


def test_mlh_inference_finds_the_best_of_all_pairs_of_codes():
    rng = np.random.default_rng(0)
    (ours, theirs), losses = rng.standard_normal((2, 50, 4)), 3 * rng.random((50, 5))
    codes = np.array(list(product([0, 1], repeat=4)))
    apart = (codes[:, None] != codes).sum(axis=2)
    scores = (ours @ codes.T)[:, :, None] + (theirs @ codes.T)[:, None] + losses[:, apart]
    first, second = mlh._worst_codes(ours, theirs, losses)
    found = (first * ours + second * theirs).sum(axis=1)
    found += losses[np.arange(50), (first != second).sum(axis=1)]
    assert np.allclose(found, scores.max(axis=(1, 2)))


def test_any_of_them_can_be_a_second_stage():
    views, _ = clusters()
    for stage in ("agh", "mdsh", hw.make_hasher("bre", n_iter=2)):
        codes = fitted("cca", views, second_stage=stage).encode(views)
        assert len(np.unique(codes, axis=0)) > 3
