"""Collections of embeddings, against NumPy's cosine."""

import zlib
from copy import deepcopy

import numpy as np
import polars as pl
import pytest

from hashweave import Collection
from hashweave.collection.candidates import plan
from hashweave.errors import InputError
from hashweave.features.embed import supplied

RNG = np.random.default_rng(0)
# Far from zero, where centring would change every neighbor.
ALL = (
    RNG.normal(size=(40, 96))[RNG.integers(40, size=6050)] + RNG.normal(size=(6050, 96)) + 1
).astype("f4")
VECTORS, QUERIES = ALL[:6000], ALL[6000:]
COSINES = (QUERIES / np.linalg.norm(QUERIES, axis=1)[:, None]) @ (
    VECTORS.T / np.linalg.norm(VECTORS, axis=1)
)
FRAME = pl.DataFrame({"id": range(6000), "vector": VECTORS, "shelf": np.arange(6000) % 3})


@pytest.fixture(scope="module")
def shop():
    return Collection.build(":memory:", FRAME, sources=["vector"])


def test_hits_are_the_nearest_by_the_plain_cosine(shop):
    hits = shop.match(QUERIES, 10)
    rows = hits["id"].cast(int).to_numpy().reshape(-1, 10)
    true = np.take_along_axis(COSINES, rows, 1)
    assert np.allclose(hits["score"].to_numpy(), true.ravel(), atol=1e-5)
    assert (true >= np.sort(COSINES)[:, -10:-9]).mean() >= 0.95
    for query in (QUERIES[0], QUERIES[0].tolist(), {"vector": QUERIES[0]}):
        assert shop.search(query).equals(hits.head(10).drop("query_id"))
    assert set(shop.search(QUERIES[0], where="shelf = 1")["shelf"]) == {1}


def test_a_quick_round_and_partitions_keep_the_recall_for_unlike_queries(shop, monkeypatch):
    monkeypatch.setattr(plan, "_FEW_RECORDS", 0)
    shop, unlike = deepcopy(shop), np.random.default_rng(1).normal(size=(50, 96)).astype("f4")
    for queries in (QUERIES, unlike):
        cosines = queries @ (VECTORS.T / np.linalg.norm(VECTORS, axis=1))
        rows = shop.match(queries, 10)["id"].cast(int).to_numpy().reshape(-1, 10)
        assert (np.take_along_axis(cosines, rows, 1) >= np.sort(cosines)[:, -10:-9]).mean() >= 0.95


def test_centring_is_an_option():
    centred = Collection.build(":memory:", FRAME[:500, :2], kinds={"vector": "centred-vector"})
    assert centred.search(QUERIES[0], 500)["score"].mean() == pytest.approx(0, abs=0.05)


def test_shards_and_added_rows_change_nothing(shop, tmp_path):
    FRAME.write_parquet(tmp_path / "all.parquet")
    many = Collection.build(
        tmp_path / "many", tmp_path / "all.parquet", sources=["vector"], shard_rows=2500
    )
    assert many.match(QUERIES, 10).equals(shop.match(QUERIES, 10))
    many.upsert([{"id": "new", "vector": QUERIES[0]}])
    assert many.search(QUERIES[0], 1)["id"][0] == "new"
    many.verify()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda shop: shop.search(np.ones(5)), "5 numbers.*'vector' .96."),
        (lambda shop: shop.search(np.full(96, np.inf)), "infinity"),
        (lambda shop: shop.search(np.zeros(96)), "nothing to search by"),
        (lambda shop: shop.match(np.ones(96)), "a row of numbers for each"),
    ],
)
def test_wrong_arrays_are_named(shop, call, message):
    with pytest.raises(InputError, match=message):
        call(shop)


@pytest.mark.filterwarnings("ignore:Stored, but not")
def test_a_collection_can_start_empty_and_take_columns(tmp_path):
    shop = Collection.build(tmp_path / "shop.hw", [], id="key")
    assert (len(shop), len(shop.search("lamp")), len(shop.match([{"a": 1}]))) == (0, 0, 0)
    shop.verify()
    for row in range(40):
        shop.upsert([{"key": row, "vector": VECTORS[row]}])
    assert shop.info()["fitted_on"] == 32
    assert shop.search(QUERIES[0], 1)["id"][0] == str(COSINES[0, :40].argmax())
    shop.upsert([{"key": "x", "name": "brass lamp", "price": 12.5}])
    assert Collection.open(shop.path).search("lamps", 1)["id"][0] == "x"
    assert shop.get(3) == {"key": "3", "vector": VECTORS[3].tolist(), "name": None, "price": None}
    shop.verify()


def test_any_collection_takes_new_columns_on_request(shop):
    small = Collection.build(
        ":memory:", [{"id": n, "name": name} for n, name in enumerate(["oak desk", "tin cup"])]
    )
    with pytest.raises(InputError, match="colour"):
        small.upsert([{"id": 5, "colour": "teal"}])
    assert small.upsert([{"id": 5, "colour": "teal"}], new_columns=True) == {
        "added": 1,
        "replaced": 0,
    }
    assert [small.search(text, 1)["id"][0] for text in ("teal", "desk")] == ["5", "0"]
    small.verify()


def by_meaning(texts):
    """Cat and kitten share a vector."""
    seeds = [zlib.crc32(text.replace("kitten", "cat").encode()) for text in texts]
    return [np.random.default_rng(seed).normal(size=48) for seed in seeds]


def test_the_caller_can_supply_the_embedding(tmp_path, monkeypatch):
    rows = {"text": ["dog", "cat", "kitchen", "mitten", "owl"]}
    shop = Collection.build(
        tmp_path / "pets.hw", rows, embed={"text": by_meaning}, weights={"text:embedding": 5}
    )
    assert shop.search({"text": "kitten"}, 1)["text"][0] == "cat"
    monkeypatch.setattr(supplied, "_functions", {})  # As in another process.
    with pytest.raises(InputError, match="embed="):
        Collection.open(shop.path).search("kitten")
    with pytest.raises(InputError, match="stored ones have 48"):
        Collection.open(shop.path, embed={"text": lambda texts: np.ones((len(texts), 3))}).search(
            "cat"
        )
    again = Collection.open(shop.path, embed={"text": by_meaning})
    again.refit()
    assert again.search({"text": "kitten"}, 1)["text"][0] == "cat"
    with pytest.raises(InputError, match="one vector"):
        Collection.build(":memory:", rows, embed={"text": lambda texts: [1, 2]})
