"""The property that defines each supervised method, and that all of them follow their labels."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

import hashweave as hw
from hashweave.hashers.numerics.labels import SimilarityPairs
from hashweave.hashers.numerics.stumps import Stumps
from hashweave.hashers.supervised import sdh
from tests.planted import precision

RNG = np.random.default_rng(0)
CLASSES = np.arange(400) % 4
# The classes show only in the last two columns, which vary less than the ten before them.
SIGNAL = np.column_stack([CLASSES % 2, CLASSES // 2]) + 0.15 * RNG.standard_normal((400, 2))
DATA = np.hstack([RNG.standard_normal((400, 10)), SIGNAL])
CENTRED = DATA - DATA.mean(axis=0)
SAME = CLASSES[:, None] == CLASSES
QUICK = {"mlh": {"n_iter": 6}, "bre": {"n_iter": 60}}
METHODS = ["ssh", "s3plh", "ksh", "sdh", "cca-itq", "boost-ssc", "spec", "mlh", "bre"]


def fitted(method, n_bits, data=DATA, y=CLASSES, **parameters):
    parameters = QUICK.get(method, {}) | parameters
    return hw.make_hasher(method, n_bits=n_bits, random_state=0, **parameters).fit(data, y)


def signs_of(hasher, data=DATA):
    return 2.0 * hw.unpack(hasher.encode(data), hasher.n_bits) - 1


def normals_of(hasher):
    return hasher.encoder_.function.steps[-1].wide_weights


def on_unseen_rows(hasher):
    return precision(hasher.encode(DATA[300:]), hasher.encode(DATA[:300]), CLASSES[300:], CLASSES)


FORMS = {
    "classes": CLASSES[:300],
    "partial": np.where(np.arange(300) % 3 == 0, -1, CLASSES[:300]),
    "tags": np.eye(4)[CLASSES[:300]],
    "pairs": {"similar": [(row, (row + 4 * k) % 300) for row in range(300) for k in (1, 7, 20)]},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("method", METHODS)
def test_labels_reveal_classes_that_variance_hides(method, form):
    if (method, form) == ("sdh", "pairs"):
        with pytest.raises(hw.HashweaveError, match="classes or tags"):
            fitted(method, 8, DATA[:300], FORMS[form])
        return
    blind = on_unseen_rows(fitted("itq", 8, DATA[:300]))
    assert on_unseen_rows(fitted(method, 8, DATA[:300], FORMS[form])) > blind + 0.1


@pytest.mark.parametrize("method", METHODS)
def test_labels_stay_with_their_rows_when_empty_rows_are_left_out(method):
    padded = sparse.vstack([sparse.csr_array((3, 12)), sparse.csr_array(DATA)])
    shifted = fitted(method, 4, padded, np.r_[0, 0, 0, CLASSES])
    assert np.array_equal(signs_of(shifted), signs_of(fitted(method, 4, sparse.csr_array(DATA))))


def adjusted_covariance(eta):
    alike = SAME & ~np.eye(400, dtype=bool)
    weights = alike / alike.sum() - ~SAME / (~SAME).sum()
    return CENTRED.T @ (weights + eta * np.eye(400) / 400) @ CENTRED


def test_orthogonal_ssh_takes_the_top_eigenvectors():
    expected = np.linalg.eigh(adjusted_covariance(0.3))[1][:, :-5:-1]
    found = normals_of(fitted("ssh", 4, eta=0.3, rho=None))
    assert np.allclose(np.abs(expected.T @ found), np.eye(4), atol=1e-3)


def test_relaxed_ssh_is_stationary_under_its_penalty():
    adjusted, found = adjusted_covariance(0.3), normals_of(fitted("ssh", 4, eta=0.3, rho=0.5))
    rho = 0.5 * np.linalg.eigvalsh(adjusted)[-1]
    assert np.allclose(adjusted @ found, rho * found @ (found.T @ found - np.eye(4)), atol=1e-4)


def test_unrotated_ssh_mixes_the_eigenvectors_by_a_cholesky_factor():
    axes = np.linalg.eigh(CENTRED.T @ CENTRED)[1][:, ::-1]
    adjusted = axes.T @ adjusted_covariance(0.3) @ axes
    values, vectors = np.linalg.eigh(adjusted)
    factor = np.linalg.cholesky(np.eye(12) + adjusted / (0.5 * values[-1]))
    found = normals_of(fitted("ssh", 4, eta=0.3, rho=0.5, rotate=False))
    assert np.allclose(np.abs(found), np.abs(axes @ factor @ vectors[:, :-5:-1]), atol=1e-3)


def test_sdh_leaves_no_bit_whose_flip_would_lower_its_objective():
    rng = np.random.default_rng(0)
    labels, classifier = np.eye(4)[CLASSES[:20]], rng.standard_normal((6, 4)) / 3
    bits, fitted_values = rng.choice([-1.0, 1.0], (20, 6)), rng.standard_normal((20, 6))

    def objective(B):
        return np.sum((labels - B @ classifier) ** 2) + 0.1 * np.sum((B - fitted_values) ** 2)

    sdh._descend(bits, classifier @ classifier.T, labels @ classifier.T + 0.1 * fitted_values)
    flips = 1 - 2 * np.eye(120).reshape(120, 20, 6)
    assert min(objective(bits * flip) for flip in flips) > objective(bits)


def test_s3plh_turns_to_the_pairs_that_its_first_bit_got_wrong():
    data = np.column_stack([SIGNAL * [1, 0.8], 0.1 * DATA[:, :2]])
    axes = [
        np.abs(normals_of(fitted("s3plh", 2, data, eta=0, alpha=alpha))).argmax(axis=0).tolist()
        for alpha in (1e-6, 10)
    ]
    assert axes == [[0, 0], [0, 1]]


def test_ksh_code_products_fit_the_labels_better_once_refined():
    def error(n_iter):
        signs = signs_of(fitted("ksh", 8, n_anchors=20, n_iter=n_iter))
        return np.mean((signs @ signs.T / 8 - (2 * SAME - 1)) ** 2)

    assert error(30) < error(0) - 0.02 < 0.6


def test_ksh_separates_rings():
    radii = np.linalg.norm(DATA[:, :2], axis=1, keepdims=True)
    rings = DATA[:, :2] / radii * (1 + CLASSES[:, None] % 2)
    bit = signs_of(fitted("ksh", 1, rings, CLASSES % 2), rings)[:, 0]
    assert abs(bit @ (2 * (CLASSES % 2) - 1)) == 400


def test_cca_itq_rotates_the_canonical_directions_scaled_by_their_correlations():
    tags = np.column_stack(
        [CLASSES % 2, CLASSES > 0, DATA[:, 0] + DATA[:, 1] ** 2 > 1, CLASSES < 2]
    )
    centred = tags - tags.mean(axis=0)
    explained = CENTRED.T @ centred @ np.linalg.pinv(centred) @ CENTRED
    squares, directions = linalg.eigh(explained / 400, CENTRED.T @ CENTRED / 400)
    expected = CENTRED @ (directions[:, -4:] * np.sqrt(squares[-4:]))
    found = fitted("cca-itq", 16, y=tags, ridge=0).project(DATA)
    ours, theirs = found @ found.T, expected @ expected.T
    assert np.allclose(ours / ours.trace(), theirs / theirs.trace(), atol=1e-6)


def test_stumps_total_the_weight_of_the_pairs_that_they_part():
    rng = np.random.default_rng(0)
    data = np.column_stack([DATA[:, 0], CLASSES, np.ones(400), np.arange(400) == 7])
    pairs, weights = (
        SimilarityPairs(*rng.integers(400, size=(2, 900)), None),
        rng.standard_normal(900),
    )
    stumps = Stumps.over(data, pairs)
    real = np.flatnonzero(stumps.real).tolist()
    assert len(real) == 15 + 3 + 1
    bits = stumps.function(real).project(data) > 0
    parted = bits[pairs.left] != bits[pairs.right]
    assert np.array_equal(np.column_stack([stumps.parts(stump) for stump in real]), parted)
    assert np.allclose(stumps.parted_weight(weights)[real], weights @ parted, atol=1e-4)


@pytest.mark.parametrize("method", ["boost-ssc", "spec"])
def test_stumps_find_each_telling_column_whatever_its_unit(method):
    data = DATA * np.r_[np.ones(10), 1e-9, 1e9]
    hasher = fitted(method, 2, data)
    assert sorted(np.nonzero(normals_of(hasher))[0]) == [10, 11]
    signs = signs_of(hasher, data)
    assert np.mean((signs @ signs.T == 2) == SAME) > 0.98


def test_spec_lowers_the_cross_entropy_over_all_pairs_by_what_it_says():
    hasher, others = fitted("spec", 6, decay=0.5), ~np.eye(400, dtype=bool)
    signs = signs_of(hasher)
    scores = -0.5 * cdist(signs, signs, "cityblock")[others] / 2
    change = np.log(np.exp(scores).mean()) - scores[SAME[others]].mean()
    assert hasher.loss_curve_[-1] == pytest.approx(change, abs=0.03)
    assert change < -0.5
