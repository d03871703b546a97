"""CMFH and DLFH."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import hashweave as hw
from hashweave.hashers.multiview.dlfh import _ascend
from tests.planted import clusters, precision, rows_of

VIEWS, LABELS = clusters(240)
PAIR = {name: VIEWS[name] for name in ("colour", "shape")}


def test_cmfh_reaches_the_least_value_of_its_objective():
    views = {name: view[:30, :4] for name, view in PAIR.items()}
    scaled = [(x - x.mean(axis=0)) / x.std(axis=0) / 2 for x in views.values()]

    def objective(point):
        factor, rest = point[:60].reshape(30, 2), point[60:].reshape(2, 2, 4, 2)
        return 0.3 * point @ point + sum(
            np.sum((x - factor @ basis.T) ** 2) / 2 + 2 * np.sum((factor - x @ projection) ** 2)
            for x, (basis, projection) in zip(scaled, rest, strict=True)
        )

    least = minimize(objective, np.random.default_rng(0).standard_normal(92)).fun
    found = hw.CMFH(2, mu=2, gamma=0.3, n_iter=400, random_state=0).fit(views).objective_
    assert found[-1] == pytest.approx(least, rel=1e-4)


def test_cmfh_lowers_its_objective_when_rows_lack_views():
    present = {name: np.arange(240) % 3 != turn for turn, name in enumerate(VIEWS)}
    hasher = hw.CMFH(8, random_state=0).fit(VIEWS, present=present)
    assert (np.diff(hasher.objective_) < 1e-9).all()
    queries = hasher.encode({"words": VIEWS["words"]})
    assert precision(queries, hasher.training_codes_, LABELS, LABELS) > 0.8


def test_dlfh_updates_columns_by_the_papers_rule_and_raises_the_likelihood():
    rng = np.random.default_rng(0)
    codes, others = rng.choice([-1.0, 1.0], (50, 8)), rng.choice([-1.0, 1.0], (12, 8))
    similar, slope = rng.random((50, 12)) < 0.3, 0.5

    def likelihood(U):
        odds = slope * U @ others.T
        return np.sum(similar * odds - np.logaddexp(0, odds))

    expected, before = codes.copy(), likelihood(codes)
    for k in range(8):
        gradient = slope * (similar - expit(slope * expected @ others.T)) @ others[:, k]
        expected[:, k] = np.sign(gradient + 12 * slope**2 / 4 * expected[:, k])
    _ascend(codes, others, similar, slope)
    assert np.array_equal(codes, expected)
    assert likelihood(codes) > before


@pytest.mark.parametrize("form", ["classes", "tags"])
def test_dlfh_finds_unseen_rows_across_three_views_from_half_of_the_labels(form):
    known = np.arange(180) % 2 == 0
    classes, tags = np.where(known, LABELS[:180], -1), np.eye(4)[LABELS[:180]] * known[:, None]
    hasher = hw.DLFH(16, random_state=0)
    hasher.fit(rows_of(VIEWS, slice(180)), classes if form == "classes" else tags)
    queries, database = (hasher.encode({name: VIEWS[name][180:]}) for name in PAIR)
    assert precision(queries, database, LABELS[180:], LABELS[180:]) > 0.9
    stored = hasher.training_codes_["words"]
    assert precision(queries, stored[known], LABELS[180:], LABELS[:180][known]) > 0.9
    assert not stored[~known].any()


def test_dlfh_names_a_view_that_has_no_labels():
    known = np.arange(240) < 100
    with pytest.raises(hw.HashweaveError, match="no row of 'shape'"):
        hw.DLFH(8).fit(PAIR, np.where(known, LABELS, -1), present={"shape": ~known})
