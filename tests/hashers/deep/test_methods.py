"""What each network is for, on planted and on public data."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import hashweave as hw
from hashweave.evaluation import compare
from hashweave.hashers.deep import ldrbm, tdrbm
from hashweave.hashers.deep.base import hash_top_layer
from hashweave.hashers.deep.trainer import Trainer, to_numpy
from hashweave.hashers.deep.transfer import divergence
from hashweave.views import as_views
from tests.planted import clusters, precision, rows_of

pytest.importorskip("torch")

ALL_VIEWS, ALL_LABELS = clusters(400)
VIEWS, LABELS = rows_of(ALL_VIEWS, slice(300)), ALL_LABELS[:300]
UNSEEN, UNSEEN_LABELS = rows_of(ALL_VIEWS, slice(300, None)), ALL_LABELS[300:]


def new(method, **parameters):
    return hw.make_hasher(method, n_bits=16, random_state=0, **parameters)


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("tdrbm", {}),
        ("tdrbm", {"hidden": (64, 64, 32), "second_stage": "lsh"}),
        ("ldrbm", {}),
        ("ldrbm", {"variant": "both", "second_stage": hw.ITQ(n_iter=5)}),
    ],
)
def test_any_view_finds_any_other_though_no_row_has_them_all(method, parameters):
    lacking = np.arange(300) % 3
    present = {name: lacking != place for place, name in enumerate(VIEWS)}
    hasher = new(method, **parameters).fit(VIEWS, present=present)
    for query, target in (("words", "shape"), ("shape", "colour"), ("colour", "words")):
        codes = hasher.encode({query: UNSEEN[query]}), hasher.encode({target: VIEWS[target]})
        assert precision(*codes, UNSEEN_LABELS, LABELS) > 0.8


@pytest.mark.parametrize(
    ("module", "parameters"), [(tdrbm, {}), (ldrbm, {}), (ldrbm, {"variant": "both"})]
)
def test_the_frozen_encoder_is_the_trained_network(module, parameters, monkeypatch):
    networks = []

    def spy(network, *arguments):
        networks.append(network)
        return hash_top_layer(network, *arguments)

    monkeypatch.setattr(module, "hash_top_layer", spy)
    method = module.__name__.rpartition(".")[2]
    hasher = new(method, pretrain_epochs=2, finetune_epochs=3, **parameters).fit(VIEWS)

    (network,) = networks
    batch = next(network.examples.batches(60, np.random.default_rng(0)))
    shown = as_views(
        rows_of(VIEWS, batch.rows), dict(zip(sorted(VIEWS), batch.shown.T, strict=True))
    )
    assert np.allclose(hasher.encoder_.embedding(shown), to_numpy(network.top(batch)), atol=1e-5)
    blocks = [len(layer.blocks) for layer in network.encoder + network.decoder]
    assert blocks == ([3, 1, 1, 3] if method == "ldrbm" else [1, 1, 1, 1])
    has_biases = [bool(layer.bias.any()) for layer in network.encoder]
    assert has_biases == [method == "tdrbm" or bool(parameters)] * 2


def test_a_classifier_taught_on_one_view_works_on_the_others():
    names = np.array(["ant", "bee", "cat", "dog"])
    labelled = np.arange(300) < 60
    y = [name if known else -1 for name, known in zip(names[LABELS], labelled, strict=True)]
    # The first row is empty and so is dropped, which must not shift the labels.
    views = {**VIEWS, "words": sparse.diags_array(1.0 * (np.arange(300) > 0)) @ VIEWS["words"]}

    hasher = new("tdrbm").fit(views, y, present={"colour": ~labelled, "shape": ~labelled})

    assert hasher.classes_.tolist() == names.tolist()
    assert len(hasher.losses_["transfer"]) == 10
    for name in UNSEEN:
        assert (hasher.predict({name: UNSEEN[name]}) == names[UNSEEN_LABELS]).mean() > 0.9


def test_the_svm_teaches_the_network_what_reconstruction_would_drop():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=600)
    loud = rng.standard_normal((600, 4))
    views = {name: loud @ rng.standard_normal((4, 30)) for name in "ab"}
    views["a"][:, 0] = classes

    def accuracy(rounds):
        hasher = new("tdrbm", hidden=(32, 3), svm_rounds=rounds, finetune_rate=0.02)
        hasher.fit(rows_of(views, slice(400)), classes[:400])
        return (hasher.predict({"a": views["a"][400:]}) == classes[400:]).mean()

    assert accuracy(0) < 0.7
    assert accuracy(20) > 0.9


@pytest.mark.parametrize("regulariser", ["weights", "kernel"])
def test_the_thesis_regularisers_lower_the_objective_and_keep_the_classes(regulariser):
    hasher = new("tdrbm", regulariser=regulariser, pretrain_epochs=3, finetune_epochs=3)
    losses = hasher.set_params(svm_rounds=4).fit(VIEWS, LABELS).losses_["transfer"]
    assert losses[-1] < losses[0]
    assert (hasher.predict(UNSEEN) == UNSEEN_LABELS).mean() > 0.9


def test_the_kernel_regulariser_is_pytorchs_divergence_of_two_gaussians():
    from torch import distributions

    rng = np.random.default_rng(0)
    trainer = Trainer("cpu", 10, False, rng)
    values, shared = rng.standard_normal((9, 5)), rng.random((9, 3))
    prior, learned = (
        distributions.MultivariateNormal(trainer.tensor(np.zeros(9)), trainer.tensor(moments))
        for moments in np.array([values @ values.T / 5, shared @ shared.T]) + 0.1 * np.eye(9)
    )
    expected = float(distributions.kl_divergence(prior, learned))
    assert float(divergence(values, trainer.tensor(shared), trainer)) == pytest.approx(
        expected, 1e-4
    )


@pytest.mark.parametrize(
    ("method", "shapes"),
    [("tdrbm", [(12, 24), (24, 24)]), ("ldrbm", [(4, 8), (8, 16), (24, 24)]), ("srbm", [(12, 24)])],
)
def test_the_thesis_schedule_has_twice_the_input_in_each_layer(method, shapes):
    hasher = new(method, schedule="thesis", pretrain_epochs=1)
    hasher.set_params(**{} if method == "srbm" else {"finetune_epochs": 0})
    embedding = hasher.fit(
        {"a": VIEWS["colour"][:, :4], "b": VIEWS["shape"][:, :8]}
    ).encoder_.embedding
    steps = [step for part in (*embedding.branches, embedding) for step in part.steps]
    assert [step.weights.shape for step in steps if hasattr(step, "weights")] == shapes


def test_predict_needs_classes_from_the_latest_fit():
    hasher = new("tdrbm", pretrain_epochs=1, finetune_epochs=1, svm_rounds=0).fit(VIEWS, LABELS)
    with pytest.raises(hw.HashweaveError, match="without classes"):
        hasher.fit(VIEWS).predict(VIEWS)
    for y in (np.eye(4)[LABELS], {"similar": [(0, 1), (2, 3)]}):
        with pytest.raises(hw.HashweaveError, match="one class for each row"):
            hasher.fit(VIEWS, y)


@pytest.mark.parametrize("form", ["classes", "tags", "pairs"])
def test_nca_follows_the_labels_rather_than_the_loudest_structure(form):
    rng = np.random.default_rng(1)
    wanted = rng.integers(2, size=400)
    quiet = 2.0 * wanted[:, None] + rng.standard_normal((400, 3)) / 2
    data = np.hstack([rng.standard_normal((400, 6)) @ rng.standard_normal((6, 40)), quiet])
    members = [np.flatnonzero(wanted[:300] == label) for label in (0, 1)]
    y = {
        "classes": np.where(np.arange(300) % 4, wanted[:300], -1),
        "tags": np.eye(2)[wanted[:300]],
        "pairs": {"similar": np.vstack([rng.choice(rows, (2000, 2)) for rows in members])},
    }[form]

    def score(y):
        codes = new("rbm-nca").fit(data[:300], y).encode(data)
        return precision(codes[300:], codes[:300], wanted[300:], wanted[:300], k=50)

    assert score(y) > max(0.9, score(None) + 0.1)


def test_semantic_codes_are_nearly_binary_and_follow_the_topics():
    def fit(noise):
        hasher = new("semantic", noise=noise, finetune_epochs=60).fit(VIEWS["words"])
        medians = hasher.encoder_.function.steps[-1].centre
        activities = expit(hasher.project(UNSEEN["words"]) + medians)
        return hasher, (np.abs(activities - 0.5) > 0.4).mean()

    hasher, saturated = fit(4.0)
    assert saturated > max(0.8, fit(0.0)[1])
    codes = hasher.encode(UNSEEN["words"]), hasher.encode(VIEWS["words"])
    assert precision(*codes, UNSEEN_LABELS, LABELS) > 0.9


def test_semantic_reads_only_its_vocabulary_however_wide_the_matrix():
    words = sparse.hstack([VIEWS["words"], sparse.eye_array(300, 2**20)], format="csr")
    hasher = new("semantic", n_words=60, pretrain_epochs=2, finetune_epochs=2).fit(words)
    bare = sparse.hstack([VIEWS["words"], sparse.csr_array((300, 2**20))], format="csr")
    assert np.array_equal(hasher.encode(words), hasher.encode(bare))
    assert len(np.unique(hasher.encode(bare), axis=0)) > 3


def scores(folder, methods, metric, **protocol):
    result = compare(folder, methods, bits=32, seeds=[0], references=False, **protocol)
    assert not result.failures
    return result.summary()[metric].to_list()


def test_tdrbm_searches_across_views_of_digits(public_data):
    across = {"query_view": "fou", "target_view": "kar", "both_directions": True}
    (tight,) = scores(public_data / "mfeat", ["tdrbm"], "map", views=("fou", "kar"), **across)
    assert tight > 0.52


def test_tdrbm_beats_ldrbm_between_images_and_text(public_data):
    across = {"query_view": "image", "target_view": "text", "both_directions": True}
    tight, loose = scores(public_data / "wiki", ["tdrbm", "ldrbm"], "map", **across)
    assert tight > max(0.19, loose)


def test_semantic_beats_lsh_on_news(public_data):
    folder, protocol = public_data / "reuters21578", {"split": "random", "train_rows": 1000}
    semantic, lsh = scores(folder, ["semantic", "lsh"], "precision@100", **protocol)
    assert semantic > lsh + 0.1
