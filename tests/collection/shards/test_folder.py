"""A sharded collection answers exactly as one file of the same records does."""

import shutil
import subprocess
import sys
import threading
import warnings
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hashweave import Collection, HashweaveError
from hashweave._system.runner import InProcess
from hashweave.collection import CollectionWarning
from hashweave.collection.shards import manifest, update, warm
from tests.products import contents, products, write_parts

FRAME = products(2400)
OPTIONS = {"bits": 44, "ignore": ["stock"]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    parts = write_parts(folder / "parts", FRAME, [1500, 1, 600, 299])
    Collection.build(folder / "one.hw", FRAME, **OPTIONS).close()
    Collection.build(folder / "many.hw", parts, shard_rows=800, **OPTIONS).close()
    return folder


@pytest.fixture
def pair(built, tmp_path):
    shutil.copy(built / "one.hw", tmp_path)
    shutil.copytree(built / "many.hw", tmp_path / "many.hw")
    with Collection.open(tmp_path / "one.hw") as one, Collection.open(tmp_path / "many.hw") as many:
        yield one, many


def assert_same(pair, ask):
    expected, found = map(ask, pair)
    assert_frame_equal(found, expected, check_exact=True)
    return expected


@pytest.mark.parametrize("where", [None, "stock = 3 and price < 60", "id = 'p1500'", "stock > 99"])
@pytest.mark.parametrize("options", [{}, {"rerank": False}, {"candidates": 7, "explain": True}])
def test_hits_are_those_of_one_file(pair, where, options):
    options = options | {"where": where}
    assert_same(pair, lambda c: c.search(FRAME["name"][0], 25, **options))
    assert_same(pair, lambda c: c.search({"brand": "brand2"}, 5, **options))
    assert_same(pair, lambda c: c.similar("p2200", 5, **options))
    assert_same(pair, lambda c: c.match(FRAME[::40], 6, **options))


def test_ties_across_shards_fall_in_the_order_of_the_files(pair):
    query = FRAME.row(0, named=True)
    copies = FRAME.filter(pl.col("name") == query["name"])["id"].to_list()
    assert int(copies[0][1:]) < 750 < 2101 < int(copies[-1][1:])
    hits = pair[1].match(FRAME[:1], len(copies) - 1, rerank=False)
    assert hits["id"].to_list() == copies[:-1]


def test_the_other_questions(pair):
    one, many = pair
    assert len(assert_same(pair, lambda c: c.search("bara", 10**9, rerank=False))) == 2400
    assert len(assert_same(pair, lambda c: c.duplicates(where="stock < 5"))) > 100
    assert assert_same(pair, lambda c: c.match([])).is_empty()
    assert many.get("p1500") == FRAME.row(1500, named=True)
    assert ("p2399" in many, "p2400" in many, len(many)) == (True, False, 2400)
    info = many.info()
    assert [shard["records"] for shard in info.pop("shards")] == [750, 750, 1, 600, 299]
    assert info == one.info()
    many.verify()
    with pytest.raises(HashweaveError, match="Did you mean 'price'"):
        many.search("bara", where="prise < 3")


def test_each_shard_is_an_ordinary_collection(pair):
    many = pair[1]
    with Collection.open(many.path / many.info()["shards"][3]["file"]) as shard:
        shard.verify()
        assert len(shard) == 600
        assert shard.get("p1501") == many.get("p1501")
    assert not list(many.path.glob("*-wal"))


@pytest.mark.parametrize("small", [0, 10**9], ids=["new shards", "last shard"])
def test_random_changes_keep_it_equal_to_one_file(pair, monkeypatch, small):
    monkeypatch.setattr(update, "SMALL_SHARD_BYTES", small)
    rng = np.random.default_rng(1)
    for step in range(8):
        ids = [f"p{n}" for n in rng.choice([*range(0, 2440, 20), 1500], 9)]
        with warnings.catch_warnings(action="ignore", category=CollectionWarning):
            if step % 3 == 2:
                results = [c.delete([*ids, "p1500"]) for c in pair]
            else:
                records = FRAME[rng.integers(12, size=9)].with_columns(id=pl.Series(ids))
                results = [c.upsert(records) for c in pair]
        assert results[0] == results[1]
        assert len(pair[0]) == len(pair[1])
        assert_same(pair, lambda c: c.match(FRAME[:12], 90, rerank=False))
    assert_same(pair, lambda c: c.match(FRAME[:12], 5, where="stock < 8"))
    pair[1].verify()
    listed = {shard["file"] for shard in pair[1].info()["shards"]}
    assert {path.name for path in pair[1].path.glob("*.hw")} == listed
    assert (len(listed) > 5) == (small == 0)


def test_a_delete_rewrites_only_the_shard_that_holds_the_record(pair):
    many = pair[1]
    before = many.info()["shards"]
    assert many.delete("p800") == 1
    assert [a != b for a, b in zip(before, many.info()["shards"], strict=True)] == [0, 1, 0, 0, 0]


def test_a_column_that_widens_in_one_shard_widens_in_all(pair):
    for collection in pair:
        collection.upsert([{"id": "new", "name": "bara", "stock": 2.5}])
    assert assert_same(pair, lambda c: c.similar("p3"))["stock"].dtype == pl.Float64


def test_a_change_that_fails_leaves_the_old_state(pair, monkeypatch):
    many = pair[1]
    before = contents(many.path)
    with pytest.raises(HashweaveError, match="is empty"):
        many.upsert([{"id": "p1", "name": "x"}, {"id": None, "name": "y"}])
    assert contents(many.path) == before

    def full_disk(*arguments):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(manifest.Manifest, "write", full_disk)
        with pytest.raises(OSError, match="No space"):
            many.upsert([{"id": "p1", "name": "x"}, {"id": "p900", "name": "y"}])
    with Collection.open(many.path) as again:
        assert again.get("p1") == FRAME.row(1, named=True)
        again.verify()
        again.delete("p2")
    assert len(contents(many.path)) == len(before)


def test_a_match_under_way_keeps_its_state_while_shards_are_replaced(pair):
    one, many = pair
    queries = pl.concat([FRAME[::100]] * 100)

    def delete_meanwhile(stage, done, total):
        if done < total and "p2300" in many:
            many.delete(FRAME["id"][::100])

    found = many.match(queries, 3, rerank=False, progress=delete_meanwhile)
    assert len(many) == 2400 - 24
    assert_frame_equal(found, one.match(queries, 3, rerank=False))


def test_writers_take_turns_and_readers_always_see_a_whole_state(pair):
    path, seen = pair[1].path, []

    def write(name):
        with Collection.open(path) as own:
            for step in range(4):
                own.upsert([{"id": f"{name}{step}", "name": "x"}, {"id": "p5", "name": "y"}])

    writers = [threading.Thread(target=write, args=(name,)) for name in "ab"]
    for writer in writers:
        writer.start()
    while not seen or any(writer.is_alive() for writer in writers):
        with Collection.open(path) as reader:
            seen.append(len(reader.search("bara", 5, where="id = 'p5'")))
    assert set(seen) == {1}
    assert len(pair[1]) == 2408


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda shard, listing: shard.unlink(), "is missing"),
        (lambda shard, listing: shard.write_bytes(shard.read_bytes()[:-4096]), "damaged"),
        (lambda shard, listing: Collection.open(shard).delete("p800"), "damaged"),
        (lambda shard, listing: listing.unlink(), "not a sharded collection"),
        (lambda shard, listing: listing.write_text("[]"), "not a sharded collection"),
        (lambda shard, listing: listing.write_text(listing.read_text()[:99]), "damaged"),
        (lambda shard, listing: edit(listing, '"records": 600', '"records": 601'), "checksum"),
        (lambda shard, listing: edit(listing, '"format": 1', '"format": 9'), "newer hashweave"),
    ],
)
def test_damage_is_an_error_and_never_fewer_hits(built, tmp_path, harm, message):
    folder = shutil.copytree(built / "many.hw", tmp_path / "many.hw")
    harm(next(folder.glob("00001-*.hw")), folder / "manifest.json")
    with pytest.raises(HashweaveError, match=message):
        Collection.open(folder).search("bara")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_changed_byte_is_found_by_verify_and_not_copied_by_a_change(pair):
    many = pair[1]
    shard = next(many.path.glob("00001-*.hw"))
    shard.write_bytes(shard.read_bytes().replace(b"brand3", b"brand4", 1))
    for call in (many.verify, lambda: many.delete("p800")):
        with pytest.raises(HashweaveError, match=f"{shard.name} is damaged"):
            call()


def test_searching_shards_does_not_import_dask(built):
    script = (
        "import sys, hashweave; hashweave.Collection.open(sys.argv[1]).search('bara');"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, built / "many.hw"], check=True)


def test_a_worker_lets_go_of_replaced_shards_and_keeps_the_others(pair, monkeypatch):
    monkeypatch.setattr(warm, "_kept", {})
    monkeypatch.setattr(warm, "_REPLACED_SECONDS", 0)
    as_on_a_worker = SimpleNamespace(_runner=InProcess())
    with Collection.open(pair[1].path, cluster=as_on_a_worker) as shop:
        shop.delete("p800")
        shop.search("bara")
    assert sorted(warm._kept) == sorted(shop.path.resolve().glob("*.hw"))
