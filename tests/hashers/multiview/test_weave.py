import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

import hashweave as hw
from hashweave.evaluation import Dataset, compare
from hashweave.hashers.multiview.weave.neighbors import _ranking_gradient
from tests.planted import clusters, hamming, precision, rows_of

VIEWS, LABELS = clusters(400)
GOALS = pytest.mark.parametrize("goal", ["topics", "neighbors", "both"])
RNG = np.random.default_rng(1)
NOISES = {
    "wide": RNG.standard_normal((400, 100)),
    "two columns": RNG.random((400, 2)),
    "one column": RNG.random((400, 1)),
    "sparse": sparse.random_array((400, 300), density=0.02, rng=RNG, format="csr"),
    "a category": sparse.eye_array(5, format="csr")[RNG.integers(5, size=400)],
    "constant": np.ones((400, 6)),
}


def weave(goal="topics", n_bits=32, **options):
    return hw.Weave(n_bits, goal=goal, n_anchors=100, random_state=0, **options)


def scores(data, methods, metric, **protocol):
    result = compare(data, methods, metrics=[metric], seeds=[0], references=False, **protocol)
    return result.summary()[metric].to_list()


@GOALS
def test_one_view_finds_unseen_rows_stored_with_another(goal):
    present = {name: np.arange(300) % 3 != turn for turn, name in enumerate(VIEWS)}
    hasher = weave(goal).fit(rows_of(VIEWS, slice(300)), present=present)
    queries, database = (hasher.encode({name: VIEWS[name][300:]}) for name in ("words", "shape"))
    assert precision(queries, database, LABELS[300:], LABELS[300:]) > 0.9


@GOALS
def test_learns_a_relation_that_no_line_captures(goal):
    angles = np.random.default_rng(0).uniform(0, np.pi, 600)[:, None]
    views = {"slow": np.cos(angles * [1, 1, 1] + [0, 1, 2]), "fast": np.cos(angles * [5, 7, 9])}
    hasher = weave(goal).fit(rows_of(views, slice(500)))
    queries, database = (hasher.encode({name: views[name][500:]}) for name in views)
    nearest = hw.HammingIndex(database).search(queries, k=1).rows[:, 0]
    assert np.median(np.abs(angles[500:] - angles[500:][nearest])) < 0.15  # 0.9 by chance


@GOALS
@pytest.mark.parametrize("noise", NOISES)
def test_noise_gets_no_weight_and_no_say(goal, noise):
    views = {"colour": VIEWS["colour"], "noise": NOISES[noise]}
    hasher = weave(goal).fit(views)
    assert hasher.view_weights_ == {"colour": 1, "noise": 0}
    codes = hasher.encode(views)
    assert np.array_equal(codes, hasher.encode({"colour": views["colour"]}))
    assert precision(codes, codes, LABELS, LABELS) > 0.95


@GOALS
def test_a_view_of_noise_changes_no_code(goal):
    noisy = weave(goal).fit_transform({**VIEWS, "noise": NOISES["wide"]})
    assert np.array_equal(noisy, weave(goal).fit_transform(VIEWS))


@GOALS
def test_given_weights_decide_whose_classes_are_found(goal):
    other_views, other_labels = clusters(400, seed=1)
    views = {"ours": VIEWS["colour"], "theirs": other_views["colour"]}
    hasher = weave(goal, view_weights={"ours": 1, "theirs": 9})
    codes = hasher.fit_transform(views)
    assert hasher.view_weights_ == {"ours": 0.1, "theirs": 0.9}
    ours, theirs = (precision(codes, codes, truth, truth, k=80) for truth in (LABELS, other_labels))
    assert theirs > 0.9 > 0.6 > ours


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "neighbours"}, "Did you mean 'neighbors'"),
        ({"supervised": True}, "needs labels"),
        ({"supervised": "yes"}, "True or False"),
        ({"supervised": True, "goal": "neighbors"}, "Labels teach topics"),
        ({"view_weights": {"color": 1}}, "Did you mean 'colour'"),
        ({"view_weights": {"colour": 1, "shape": -1, "words": 1}}, "'shape'"),
        ({"view_weights": dict.fromkeys(VIEWS, 0)}, "above 0"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(hw.HashweaveError, match=message):
        hw.Weave(**options).fit(VIEWS)


@GOALS
def test_a_sample_keeps_a_rare_view(goal):
    rare = np.arange(400) < 40
    hasher = weave(goal, max_rows=100).fit(VIEWS, present={"shape": rare})
    queries = hasher.encode({"shape": VIEWS["shape"][~rare]})
    assert precision(queries, hasher.encode(VIEWS), LABELS[~rare], LABELS) > 0.9


@GOALS
def test_a_lone_number_keeps_its_order(goal):
    values = np.linspace(0, 1, 300)[:, None]
    bits = hw.unpack(weave(goal, n_bits=64).fit_transform(values))
    distances = (bits != bits[20]).sum(axis=1)
    assert distances[25] < distances[100] < distances[220]


@pytest.mark.parametrize("columns", [[1], [1, -2, 3, 0.5, 0]])
def test_neighbors_cuts_a_line_evenly(columns):
    codes = weave("neighbors", n_bits=59).fit_transform(np.arange(300)[:, None] * columns + 7)
    assert np.unique(codes, axis=0, return_counts=True)[1].max() <= 6  # 300 rows in 60 stretches
    assert (np.diff(hamming(codes[:1], codes)[0].astype(int)) >= 0).all()


def test_neighbors_parts_rare_values_from_each_other():
    values = np.r_[np.zeros(295), 1, 2, 3, 4, 5][:, None]
    assert len(np.unique(weave("neighbors").fit_transform(values), axis=0)) == 6


@pytest.mark.parametrize("width", [2, 3])
def test_neighbors_spends_no_bits_on_repeats_in_few_dimensions(width):
    codes = weave("neighbors", 64).fit_transform(np.random.default_rng(0).random((300, width)))
    assert len(np.unique(codes, axis=0)) > 170


@GOALS
def test_a_number_in_several_columns_keeps_more_than_its_sign(goal):
    codes = weave(goal, n_bits=64).fit_transform(np.linspace(0, 1, 300)[:, None] * [1, -2, 3, 4])
    distances = hamming(codes[20:21], codes)[0]
    assert distances[25] < distances[100] < distances[220]


def test_the_ranking_gradient_is_that_of_the_contrastive_loss():
    def loss(planes):
        values = pairs @ planes
        first, second = np.split(np.tanh(2 * values / np.sqrt(np.mean(values**2))), 2)
        logits = first @ second.T / (4 * 0.08)
        return np.sum(np.log(np.exp(logits).sum(axis=1)) - logits.diagonal())

    rng = np.random.default_rng(0)
    pairs, planes = rng.standard_normal((20, 5)), rng.standard_normal((5, 4))
    pairs -= pairs.mean(axis=0)
    numeric = np.array([loss(planes + 1e-6 * e.reshape(5, 4)) - loss(planes) for e in np.eye(20)])
    gradient = _ranking_gradient(pairs, planes).ravel()
    assert np.allclose(
        gradient / np.linalg.norm(gradient), numeric / np.linalg.norm(numeric), atol=1e-4
    )


def test_each_goal_beats_itq_at_its_own_job_on_one_view():
    digits = Dataset(*load_digits(return_X_y=True))
    topics, itq = scores(digits, ["weave", "itq"], "precision@100")
    assert topics > itq + 0.1
    neighbors, itq = scores(digits, ["weave:goal=neighbors", "itq"], "10-recall@20")
    assert neighbors > itq


def test_reaches_its_figures_on_cora(public_data):
    cross = {"query_view": "words", "target_view": "links", "both_directions": True}
    assert scores(public_data / "cora", ["weave"], "precision@100")[0] > 0.68
    assert scores(public_data / "cora", ["weave"], "map", **cross)[0] > 0.52


def test_the_more_reliable_of_two_wide_views_counts_for_more():
    rng = np.random.default_rng(0)
    hidden = rng.standard_normal((400, 5)) @ rng.standard_normal((5, 40))
    views = {
        "clear": hidden + rng.normal(0, 1, (400, 40)),
        "faint": hidden + rng.normal(0, 5, (400, 40)),
    }
    weights = weave().fit(views).view_weights_
    assert weights["clear"] > 1.5 * weights["faint"] > 0


def test_a_view_too_sparse_to_agree_with_itself_keeps_its_weight():
    """Twin rows share a link that no other row has, so only the other view can confirm it."""
    twins = np.arange(400) // 2
    views = {"links": sparse.eye_array(200, format="csr")[twins], "words": VIEWS["words"][twins]}
    assert weave().fit(views).view_weights_["links"] == 0.5
