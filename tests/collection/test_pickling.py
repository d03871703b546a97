"""A collection goes to another process, and is copied, like any other object."""

import copy
import pickle
import subprocess
import sys
import threading

import joblib
import pytest
from polars.testing import assert_frame_equal

from hashweave import Collection
from hashweave.errors import FileError, InputError
from tests.products import products

FRAME = products(300)
NAME = FRAME["name"][7]


def letters():
    """A closure, which `pickle` alone refuses."""
    alphabet = "abcdefghijklmnopqrstuvwxyz"
    return lambda texts: [[1 + text.count(letter) for letter in alphabet] for text in texts]


def sent(collection):
    return pickle.loads(pickle.dumps(collection))


def test_a_file_goes_as_its_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop = Collection.build("shop.hw", FRAME)
    monkeypatch.chdir(tmp_path.parent)
    assert len(pickle.dumps(shop)) < 300 + len(str(tmp_path))
    twin = sent(shop)
    assert twin.path == tmp_path / "shop.hw"
    assert_frame_equal(twin.search(NAME), shop.search(NAME))
    twin.delete("p7")
    assert "p7" not in shop


def test_the_limit_on_filters_goes_along(tmp_path):
    shop = Collection.build(tmp_path / "shop.hw", products(3000))
    where = "length(name || name) + abs(price) > 5"
    assert sent(shop).search(NAME, where=where).height
    with pytest.raises(InputError, match="1e-09"):
        sent(Collection.open(shop.path, filter_seconds=1e-9)).search(NAME, where=where)


def test_a_missing_file_is_an_error_of_the_first_call_and_not_of_unpickling(tmp_path):
    with Collection.build(tmp_path / "shop.hw", FRAME) as shop:
        content = pickle.dumps(shop)
    shop.path.unlink()
    twin = pickle.loads(content)
    with pytest.raises(FileError, match=r"Cannot open .*shop\.hw"):
        twin.search(NAME)


def test_joblibs_processes_search_each_sort_of_collection(tmp_path):
    FRAME.write_csv(tmp_path / "table.csv")
    shops = [
        Collection.build(tmp_path / "one.hw", FRAME),
        Collection.build(tmp_path / "many.hw", tmp_path / "table.csv", shard_rows=100),
        Collection.build(":memory:", FRAME),
    ]
    found = joblib.Parallel(2)(joblib.delayed(shop.search)(NAME) for shop in shops)
    for shop, hits in zip(shops, found, strict=True):
        assert_frame_equal(hits, shop.search(NAME))


def test_a_fresh_process_gets_the_embedding_function(tmp_path):
    shop = Collection.build(tmp_path / "shop.hw", FRAME, embed={"name": letters()})
    code = f"import pickle, sys; print(*pickle.load(sys.stdin.buffer).search({NAME!r})['id'])"
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(shop), capture_output=True, check=True
    )
    assert done.stdout.decode().split() == shop.search(NAME)["id"].to_list()


def test_a_function_that_cannot_go_is_named_and_does_not_hinder_a_copy():
    lock, embed = threading.Lock(), letters()
    shop = Collection.build(":memory:", FRAME, embed={"name": lambda t: lock and embed(t)})
    with pytest.raises(InputError, match="the function that embeds 'name'"):
        pickle.dumps(shop)
    assert_frame_equal(copy.deepcopy(shop).search(NAME), shop.search(NAME))


@pytest.mark.parametrize(
    ("twin_of", "shares_memory"), [(copy.copy, True), (copy.deepcopy, False), (sent, False)]
)
def test_what_a_copy_shares(twin_of, shares_memory, tmp_path):
    for path, shares in ((tmp_path / "shop.hw", True), (":memory:", shares_memory)):
        shop = Collection.build(path, FRAME)
        twin = twin_of(shop)
        assert twin is not shop
        twin.upsert([{"id": "new", "name": "zebra crossing"}])
        twin.verify()
        assert (len(twin), "new" in shop) == (301, shares)
