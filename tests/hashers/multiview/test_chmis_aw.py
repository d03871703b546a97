from itertools import combinations

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.spatial.distance import cdist

import hashweave as hw
from hashweave.evaluation import compare
from tests.planted import clusters, precision, rows_of


def scaled(view):
    if sparse.issparse(view):
        counts = view.toarray().astype(float)
        view = counts * (1 + np.log((1 + len(counts)) / (1 + (counts != 0).sum(axis=0))))
    else:
        view = (view - view.mean(axis=0)) / view.std(axis=0)
    return view / np.linalg.norm(view, axis=1, keepdims=True)


def laplacian(view, k=7):
    """Equations 2 to 4."""
    distances = cdist(view, view)
    sigma = np.sort(distances, axis=1)[:, k]
    near = distances <= sigma[:, None]
    S = np.exp(-(distances**2) / np.outer(sigma, sigma)) * (near | near.T)
    np.fill_diagonal(S, 0)
    root = np.diag(S.sum(axis=1) ** -0.5)
    return root @ (np.diag(S.sum(axis=1)) - S) @ root


def simplex_least_squares(outputs, target):
    """Equation 13, by trying every face of the simplex."""
    count, points = outputs.shape[1], []
    for size in range(1, count + 1):
        for face in map(list, combinations(range(count), size)):
            part, ones = outputs[:, face], np.ones((size, 1))
            system = np.block([[part.T @ part, ones], [ones.T, 0]])
            points.append(np.zeros(count))
            points[-1][face] = np.linalg.lstsq(system, np.r_[part.T @ target, 1])[0][:size]
    feasible = [point for point in points if point.min() >= 0]
    return min(feasible, key=lambda point: np.sum((outputs @ point - target) ** 2))


def in_kernel_space(view):
    """Rows whose products are exp(−d² / mean d²)."""
    squares = cdist(view, view, "sqeuclidean")
    return linalg.sqrtm(np.exp(-squares / squares.mean())).real


def table_1(views, K, C1, C2, rounds, features=lambda view: view):
    """The paper's training, literally and with dense n × n matrices. Columns are records."""
    views = [scaled(views[name]) for name in sorted(views)]
    n, L = len(views[0]), sum(map(laplacian, views))
    centred = [view - view.mean(axis=0) for view in map(features, views)]
    X = [np.hstack([x * (x is own) for x in centred]).T for own in centred]
    balanced = linalg.null_space(np.ones((1, n)))
    alpha, objective = np.full(len(X), 1 / len(X)), []
    for _ in range(rounds):
        Xa = np.tensordot(alpha, X, axes=1)
        Q = C2 * np.linalg.inv(C2 * Xa @ Xa.T + np.eye(len(Xa))) @ Xa
        H = C1 * L + C2 * (np.eye(n) - Q.T @ Xa - Xa.T @ Q + Q.T @ Xa @ Xa.T @ Q) + Q.T @ Q
        Y = (balanced @ np.linalg.eigh(balanced.T @ H @ balanced)[1][:, :K]).T
        W = Q @ Y.T
        alpha = simplex_least_squares(np.column_stack([(W.T @ x).ravel() for x in X]), Y.ravel())
        f = W.T @ np.tensordot(alpha, X, axes=1)
        objective.append(C1 * np.trace(Y @ L @ Y.T) + C2 * np.sum((Y - f) ** 2) + np.sum(W**2))
    return alpha, objective, Y.T, f.T


@pytest.fixture(scope="module")
def data():
    views, labels = clusters(160)
    views["words"].data *= np.random.default_rng(0).uniform(0.5, 1, views["words"].nnz)  # no ties
    return views, labels


@pytest.mark.parametrize(("c1", "c2"), [(4, 4), (0.5, 32)])
def test_equals_the_literal_algorithm(data, c1, c2):
    views, _ = data
    hasher = hw.CHMISAW(8, c1=c1, c2=c2, max_iter=5, random_state=0).fit(views)
    alpha, objective, Y, f = table_1(views, 8, c1, c2, len(hasher.objective_))

    assert np.allclose(list(hasher.alpha_.values()), alpha, atol=1e-3)
    assert np.allclose(hasher.objective_, objective, rtol=1e-5)
    projections = hasher.project(views)
    signs = np.sign(np.vecdot(projections.T, f.T))
    medians = np.median(Y * signs, axis=0)
    assert np.allclose(projections, f * signs - medians, atol=2e-3)
    assert (hw.unpack(hasher.training_codes_) == (Y * signs > medians)).mean() > 0.995


def test_the_kernel_form_is_the_literal_algorithm_in_the_kernels_space(data):
    views = rows_of(data[0], slice(80))
    hasher = hw.CHMISAW(4, kernel="gaussian", max_iter=3, random_state=0).fit(views)
    alpha, objective, _, f = table_1(views, 4, 4, 4, len(hasher.objective_), in_kernel_space)
    assert np.allclose(list(hasher.alpha_.values()), alpha, atol=1e-3)
    assert np.allclose(hasher.objective_, objective, rtol=1e-4)
    assert np.allclose(np.ptp(hasher.project(views), axis=0), np.ptp(f, axis=0), atol=2e-3)


@pytest.mark.parametrize(
    "options", [{}, {"solver": "linear"}, {"graph_power": 2}, {"graph_power": 0.5}], ids=str
)
def test_the_objective_falls_and_alpha_stays_on_the_simplex(data, options):
    hasher = hw.CHMISAW(8, random_state=0, **options).fit(data[0])
    assert (np.diff(hasher.objective_) <= 1e-6).all()
    assert hasher.objective_[-1] < hasher.objective_[0]
    assert min(hasher.alpha_.values()) >= 0
    assert sum(hasher.alpha_.values()) == pytest.approx(1)


def test_the_linear_solver_is_exact_where_the_views_span_everything(data):
    views = rows_of(data[0], slice(70))
    exact, linear = (hw.CHMISAW(4, solver=solver).fit(views) for solver in ("exact", "linear"))
    assert np.allclose(exact.objective_, linear.objective_, rtol=1e-5)


def test_a_weighted_graph_of_weight_zero_has_no_say(data):
    views, _ = data
    weights = {"colour": 5, "shape": 0, "words": 0}
    three = hw.CHMISAW(4, view_weights=weights, graph_power=1, random_state=0).fit(views)
    alone = hw.CHMISAW(4, c1=12, random_state=0).fit(views["colour"])
    assert three.alpha_ == {"colour": 1, "shape": 0, "words": 0}
    assert np.allclose(three.project(views), alone.project(views["colour"]), atol=1e-3)


def test_imputing_lets_a_view_of_no_weight_answer(data):
    views, labels = data
    scores = {}
    for missing in ("impute", "mean"):
        weights = {"colour": 1, "shape": 0, "words": 0}
        hasher = hw.CHMISAW(3, view_weights=weights, missing=missing, random_state=0).fit(views)
        queries = hasher.encode({"shape": views["shape"]})
        scores[missing] = precision(queries, hasher.encode(views), labels, labels)
    assert scores["impute"] > 0.9
    assert scores["mean"] < 0.4


def test_rotation_helps_long_codes(data):
    views, labels = data
    codes = [hw.CHMISAW(24, rotate=on, random_state=0).fit_transform(views) for on in (False, True)]
    plain, rotated = (precision(each, each, labels, labels, k=35) for each in codes)
    assert rotated > plain + 0.05


def test_reaches_the_reference_figures_on_cora(public_data):
    floors = {
        "chmis-aw": 0.52,
        "sth": 0.567,
        "sh": 0.318,
        "pcah": 0.419,
        "lsh": 0.161,
        "itq": 0.529,
    }
    summary = compare(public_data / "cora", list(floors), seeds=[0], references=False).summary()
    for method, score in summary.select("method", "precision@100").iter_rows():
        assert score >= floors.pop(method)
    assert not floors
