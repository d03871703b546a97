import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.metrics import average_precision_score

import hashweave as hw
from hashweave import HashweaveError
from hashweave.codes import pack
from hashweave.evaluation import Dataset, compare, relevance, scoring
from hashweave.evaluation.methods import paper_grid, parse_methods


@pytest.fixture(scope="module")
def clusters():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(4), 50)
    views = {
        name: 4 * rng.normal(size=(4, width))[labels] + rng.normal(size=(200, width))
        for name, width in (("a", 10), ("b", 6))
    }
    return Dataset(views, labels)


@pytest.fixture
def calls():
    return []


@pytest.fixture
def spy(calls):
    """A hasher for views whose first column is the row's number. `right` makes it perfect."""

    class Spy(BaseEstimator):
        supervision = "optional"

        def __init__(self, n_bits=8, right=True, random_state=None):
            self.n_bits, self.right, self.random_state = n_bits, right, random_state

        def _rows(self, X):
            return next(iter(X.values()))[:, 0].astype(int)

        def fit(self, X, y=None, present=None):
            calls.append(("fit", set(X), self._rows(X), y, present))
            if self.right is None:
                raise RuntimeError("diverged")

        def encode(self, X, present=None):
            calls.append(("encode", set(X), self._rows(X), None, present))
            return pack(np.eye(self.n_bits)[self._rows(X) % 4 * self.right])

    return Spy


@pytest.fixture(scope="module")
def numbered():
    column = np.arange(100.0)[:, None]
    return Dataset({"a": column, "b": column, "c": column}, np.arange(100) % 4)


def only_row(result, method):
    return result.summary().filter(method=method).row(0, named=True)


def test_planted_clusters_are_found_and_random_codes_score_chance(clusters):
    result = compare(clusters, "itq", bits=16, metrics="precision@20,map")
    assert result.summary()["method"].to_list() == ["itq", "random", "float"]
    assert only_row(result, "itq")["precision@20"] > 0.98
    assert only_row(result, "float")["map"] > 0.98
    assert only_row(result, "random")["precision@20"] == pytest.approx(0.25, abs=0.04)


def test_the_summary_has_the_mean_and_spread_of_runs_that_repeat(clusters):
    first, second = (compare(clusters, ["lsh"], bits=4, references=False) for _ in range(2))
    scores = [run["scores"]["map"] for run in first.runs]
    assert scores == [run["scores"]["map"] for run in second.runs]
    assert len(set(scores)) == 3
    row = only_row(first, "lsh")
    assert (row["map"], row["map_sd"]) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))


def test_a_hasher_scores_as_its_name_does_and_is_left_untouched(clusters):
    hasher = hw.make_hasher("itq", n_bits=6, n_iter=2)
    by_instance = only_row(compare(clusters, [hasher], seeds=[1]), "itq")
    by_name = only_row(compare(clusters, {"mine": "itq:n_iter=2"}, bits=6, seeds=[1]), "mine")
    assert (by_instance["bits"], by_instance["map"]) == (6, by_name["map"])
    assert not hasattr(hasher, "encoder_")


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_exact_search_agrees_with_scipy(distance, is_sparse, unit):
    rng = np.random.default_rng(0)
    data, labels = rng.normal(size=(120, 5)), rng.integers(3, size=120)
    # Far from the origin, float32 products alone would rank at random.
    data += 1e5 * (distance == "euclidean" and not is_sparse)
    data[:, 0] *= np.arange(120) % 10 == 0 if is_sparse else 1  # a column that training never sees
    views = unit * (sparse.csr_array(data) if is_sparse else data)
    dataset = Dataset(views, labels, split=np.arange(120) < 20)
    expected = [
        average_precision_score(labels[20:] == label, -row)
        for label, row in zip(labels, cdist(data[:20], data[20:], distance), strict=False)
    ]
    result = compare(dataset, "float", distance=distance, seeds=[0], train_rows=2)
    assert only_row(result, "float")["map"] == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("allowance", [0, 2**20])
def test_nearness_is_euclidean_distance_in_the_target_view(clusters, monkeypatch, allowance):
    monkeypatch.setattr(relevance, "_CACHE_BYTES", allowance)
    monkeypatch.setattr(scoring, "_BLOCK_QUERIES", 8)
    order = np.random.default_rng(0).permutation(200)
    queries, database = (
        {k: v[rows] for k, v in clusters.views.items()} for rows in np.split(order, [20])
    )
    hasher = hw.make_hasher("lsh", n_bits=16, random_state=0).fit(database)
    codes = hasher.encode({"a": queries["a"]}), hasher.encode({"b": database["b"]})
    ranks = cdist(queries["b"], database["b"]).argsort().argsort()
    options = {"query_view": "a", "target_view": "b", "relevance": "nearest:10%", "seeds": [0]}
    result = compare(clusters, "itq,lsh", bits=16, metrics="map,5-recall@30", **options)
    row = only_row(result, "lsh")
    assert row["map"] == pytest.approx(scoring.score_codes(*codes, relevant=ranks < 18)["map"])
    recall = scoring.score_codes(*codes, relevant=ranks < 5, metrics="recall@30")
    assert row["5-recall@30"] == pytest.approx(recall["recall@30"])
    assert "float" not in result.summary()["method"]


def test_ties_for_the_last_place_do_not_swell_the_relevant_rows():
    result = compare(Dataset(np.ones((110, 3))), "float", relevance="nearest:9", queries=20)
    assert only_row(result, "float")["precision@100"] == pytest.approx(0.1)


def test_pairs_are_relevant_in_either_order():
    points = np.repeat(np.arange(30.0) ** 2, 2)[:, None] + np.tile([0, 0.1], 30)[:, None]
    dataset = Dataset(points, pairs=np.arange(60).reshape(30, 2), split=np.arange(60) % 3 == 0)
    result = compare(dataset, "float", metrics="precision@1,precision@2")
    assert result.runs[0]["searches"][0]["queries"] == 20
    assert result.runs[0]["scores"] == {"precision@1": 1, "precision@2": 0.5}


def test_labels_reach_a_method_only_on_request(numbered, spy, calls):
    compare(numbered, spy(), seeds=[0])
    assert calls[0][3] is None
    calls.clear()
    compare(numbered, spy(), seeds=[0], supervised=True)
    _, _, rows, labels, _ = calls[0]
    assert labels.tolist() == (rows % 4).tolist()


def test_pairs_reach_a_method_only_from_among_its_training_rows(numbered, spy, calls):
    pairs = np.arange(100).reshape(50, 2)
    compare(Dataset(numbered.views, pairs=pairs), spy(), seeds=[0], supervised=True)
    _, _, rows, targets, _ = calls[0]
    assert rows[targets["similar"]].tolist() == pairs[np.isin(pairs, rows).all(axis=1)].tolist()


def test_each_side_is_encoded_from_its_own_views_in_both_directions(numbered, spy, calls):
    options = {"views": "a,b", "query_view": "a", "target_view": "b", "both_directions": True}
    compare(numbered, spy(), seeds=[0], **options)
    assert [(step, views, len(rows)) for step, views, rows, _, _ in calls] == [
        ("fit", {"a", "b"}, 90),
        ("encode", {"a"}, 10),
        ("encode", {"b"}, 90),
        ("encode", {"b"}, 10),
        ("encode", {"a"}, 90),
    ]


def test_both_directions_give_the_mean_of_each(clusters):
    def score(query, target, **more):
        result = compare(clusters, "lsh", seeds=[0], query_view=query, target_view=target, **more)
        return result.runs[0]["scores"]["map"]

    there, back = score("a", "b"), score("b", "a")
    assert there != back
    assert score("a", "b", both_directions=True) == pytest.approx((there + back) / 2)


def test_views_are_hidden_in_training_queries_and_database(numbered, spy, calls):
    compare(numbered, spy(), seeds=[0], missing=0.5)
    assert len(calls) == 3
    for *_, present in calls:
        shown = np.array(list(present.values()))
        assert shown.any(axis=0).all()
        assert 0.3 < shown.mean() < 0.8


def test_exact_search_never_reads_a_missing_view(clusters):
    has = np.arange(200) % 3 > 0

    def score(filler):
        views = clusters.views | {"a": np.where(has[:, None], clusters.views["a"], filler)}
        dataset = Dataset(views, clusters.labels, present={"a": has})
        return compare(dataset, "float", seeds=[0], missing=0.2).runs[0]["scores"]

    assert score(np.nan) == score(1e6)


def test_tuning_picks_the_best_value_and_sees_training_rows_only(numbered, spy, calls, monkeypatch):
    monkeypatch.setattr(
        "hashweave.evaluation.methods.paper_grid", lambda name: {"right": [False, True]}
    )
    result = compare(numbered, spy(right=False), seeds=[0], tune=True, folds=3, metrics="map")
    assert result.runs[0]["chosen"] == {"right": True}
    assert result.runs[0]["scores"]["map"] == pytest.approx(1)
    tuning, queries = calls[:-3], calls[-2][2]
    assert len(tuning) == 2 * 3 * 3
    assert not np.isin(np.concatenate([rows for _, _, rows, _, _ in tuning]), queries).any()


def test_one_failing_method_keeps_the_others_results(numbered, spy):
    result = compare(numbered, {"bad": spy(right=None), "good": spy()}, metrics="map")
    assert result.failures == ["bad at 8 bits failed: RuntimeError: diverged"]
    assert only_row(result, "bad")["map"] is None
    assert only_row(result, "good")["map"] == pytest.approx(1)


def test_the_curves_of_perfect_codes(numbered, spy):
    curves = compare(numbered, spy(), seeds=[0], references=False).curves()
    by_rank, by_radius = (curves.filter(by=by) for by in ("rank", "radius"))
    assert by_rank["step"].is_unique().all()
    assert by_rank.filter(step=10)["precision"].item() == 1
    assert by_rank.row(-1)[-3:] == pytest.approx((90, 1, 0.25), abs=0.02)
    assert by_radius.row(0)[-3:] == (0, 1, 1)


def test_memory_does_not_grow_with_the_pairs(monkeypatch):
    monkeypatch.setattr(scoring, "_BLOCK_QUERIES", 50)
    data = np.random.default_rng(0).normal(size=(5000, 2))
    tracemalloc.start()
    compare(Dataset(data), "lsh", bits=8, seeds=[0], queries=1000, relevance="nearest:10")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 4000 * 4 / 2


def test_parameters_are_parsed_as_values_and_grids():
    fixed, searched = parse_methods("itq:n_iter=7, itq:n_iter=1/2")
    assert (fixed.hasher.n_iter, fixed.grid, searched.grid) == (7, {}, {"n_iter": [1, 2]})
    nested, _ = parse_methods('itq:n_iter={"a": 1, "b": [0.5, null]},lsh')
    assert nested.hasher.n_iter == {"a": 1, "b": [0.5, None]}
    preset, pinned = parse_methods("itq,itq:n_iter=7", use_presets=True)
    assert (preset.grid, pinned.grid) == ({"n_iter": [10, 50, 100]}, {})


def test_the_papers_grids_name_real_parameters():
    for name in filter(paper_grid, hw.list_methods()):
        assert paper_grid(name).keys() <= hw.make_hasher(name).get_params().keys()


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ("itqq", {}, "Did you mean 'itq'"),
        ("itq:n_itr=3", {}, "Did you mean 'n_iter'"),
        ("itq:n_iter", {}, "key=value"),
        ("itq:n_bits=8", {}, "comes from the bits"),
        ("itq:labels=true", {}, "cannot use labels"),
        ("", {}, "at least one method"),
        ([3], {}, "must be a name"),
        (["itq", "itq"], {}, "Two methods"),
        ("itq", {"bits": [0]}, "bits must be"),
        ("itq", {"views": "a,z"}, "Unknown view 'z'"),
        ("itq", {"relevance": "pairs"}, "has no pairs"),
        ("itq", {"relevance": "nearest:100%"}, "Unknown relevance"),
    ],
)
def test_mistakes_stop_it_before_any_training(clusters, methods, options, message):
    with pytest.raises(HashweaveError, match=message):
        compare(clusters, methods, **options)


def test_data_whose_labels_are_all_blank_is_refused_at_once():
    with pytest.raises(HashweaveError, match="has no labels"):
        compare(Dataset(np.eye(20), [""] * 20), "itq")


def test_exact_search_on_cora_matches_scikit_learns_tf_idf(public_data):
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import normalize

    folder = public_data / "cora"
    labels = np.load(folder / "labels.npy")
    queries, train = np.split(np.random.default_rng(0).permutation(2708), [270])
    views = [sparse.load_npz(folder / f"{name}.npz") for name in ("words", "links")]
    joined = sparse.hstack([TfidfTransformer().fit(view[train]).transform(view) for view in views])
    joined = normalize(joined.tocsr())
    best = np.argsort(-(joined[queries] @ joined[train].T).toarray())[:, :100]
    expected = np.mean(labels[train][best] == labels[queries, None])
    row = only_row(compare(folder, "float", seeds=[0]), "float")
    assert row["precision@100"] == pytest.approx(expected, abs=0.002)
