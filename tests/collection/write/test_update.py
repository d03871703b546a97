import numpy as np
import pytest
from polars.testing import assert_frame_equal

from hashweave.collection import Collection, CollectionWarning
from hashweave.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:The collection has grown")


def test_007_and_7_are_two_rows_after_reopening(build):
    path = build([{"id": "007", "name": "agent"}, {"id": "7", "name": "seven"}]).path
    shop = Collection.open(path)
    assert (len(shop), shop.get("007")["name"], shop.get(7)["name"]) == (2, "agent", "seven")
    assert shop.search("agent")["id"].to_list() == ["007", "7"]


def test_adding_an_id_again_replaces_its_record(build):
    shop = build([{"id": "a", "name": "apple pie"}])
    names = {"b": "banana bread", "c": "cherry cake", "a": "apricot jam"}
    counts = [shop.upsert([{"id": id, "name": name}]) for id, name in names.items()]
    assert [count["replaced"] for count in counts] == [0, 0, 1]
    assert len(shop) == len(shop.search("apple pie")) == 3
    assert [shop.search(name, k=1)["id"][0] for name in names.values()] == list(names)


def test_of_two_rows_with_one_id_the_later_wins_with_a_warning(shop):
    with pytest.warns(CollectionWarning, match=r"duplicate id.*row 3 \('a'\)"):
        counts = shop.upsert({"id": ["a", "b", "a"], "name": ["old", "other", "new"]})
    assert counts == {"added": 2, "replaced": 0}
    assert shop.get("a") == {"id": "a", "name": "new", "brand": None, "price": None}


def test_deleting_changes_no_other_id_and_numbers_are_not_reused(build):
    shop = build({"name": ["one", "two", "three"]})
    assert shop.delete([2, 3]) == 2
    shop.refit()
    shop.upsert({"name": ["four"]})
    hits = Collection.open(shop.path).search("two")
    assert sorted(hits["id", "name"].rows()) == [("1", "one"), ("4", "four")]
    with pytest.warns(CollectionWarning, match="No record has the id '2'"):
        assert shop.delete("2") == 0


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"id": "", "name": "x"}, "row 2: the id in column 'id' is empty"),
        ({"id": "b", "prize": 3}, "Did you mean 'price'"),
    ],
)
def test_a_bad_row_adds_nothing(shop, bad, message):
    with pytest.raises(InputError, match=message):
        shop.upsert([{"id": "good", "name": "fine"}, bad])
    assert "good" not in shop
    assert len(shop) == 60


def test_whole_numbers_widen_to_what_is_added(build):
    shop = build([{"id": "a", "name": "lamp", "size": 3}])
    other = Collection.open(shop.path)
    assert other.search("lamp")["size"].dtype.is_integer()
    shop.upsert([{"id": "b", "name": "lamp", "size": "2,5"}])
    assert other.search("lamp")["size"].to_list() == [3, 2.5]


def test_refit_keeps_earlier_choices_and_equals_a_fresh_build(build, products):
    shop = build(products[:3], weights={"name": 3}, bits=100)
    reader = Collection.open(shop.path)
    reader.search("bada")
    with pytest.warns(CollectionWarning, match="refit"):
        shop.upsert(products[3:200])
    shop.delete(["p0", "p1"])
    shop.refit(ignore=["price"])
    fresh = build(products[2:200], weights={"name": 3}, bits=100, ignore=["price"])
    assert reader.info() == fresh.info()
    assert_frame_equal(reader.similar("p9"), fresh.similar("p9"))
    shop.refit(weights={"price": 1})
    assert {column["kind"] for column in shop.info()["columns"]} == {
        "short text",
        "category",
        "number",
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore::hashweave.collection.CollectionWarning")
def test_random_operations_agree_with_a_dict(shop, products, seed):
    rng = np.random.default_rng(seed)
    expected = {product["id"]: product for product in products[:60]}
    watcher, unused = Collection.open(shop.path), iter(products[100:])
    for _ in range(30):
        ids = [f"p{row}" for row in rng.choice(90, rng.integers(1, 8), replace=False)]
        match rng.choice(
            ["upsert", "blank", "delete", "refit", "close"], p=[0.5, 0.1, 0.25, 0.05, 0.1]
        ):
            case "upsert":
                expected |= {id: next(unused) | {"id": id} for id in ids}
                shop.upsert([expected[id] for id in ids])
            case "blank":
                expected[ids[0]] = dict.fromkeys(products[0]) | {"id": ids[0]}
                shop.upsert([expected[ids[0]]])
            case "delete":
                assert shop.delete(ids) == sum(expected.pop(id, None) is not None for id in ids)
            case "refit":
                shop.refit(seed=int(rng.integers(9)))
            case "close":
                shop.close()
        findable = {id: record for id, record in expected.items() if record["name"]}
        wanted = findable[rng.choice(list(findable))]
        hits = watcher.search(wanted, k=200)
        assert hits["id", "distance"].row(0) == (wanted["id"], 0)
        assert {hit["id"]: hit for hit in hits[list(wanted)].to_dicts()} == findable
        assert len(watcher) == len(expected)
    watcher.verify()
    assert {id: watcher.get(id) for id in expected} == expected
