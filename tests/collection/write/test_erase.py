"""Once a record is deleted or replaced, nothing that only it held can be read."""

import pickle
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hashweave import Collection, HashweaveError
from hashweave.collection import CollectionWarning
from hashweave.interop import QueryEncoder, export
from tests.duplicated import persons
from tests.faults import disk_full_at
from tests.traces import readable

OTHERS = persons(200).with_columns(
    id=pl.format("p{}", pl.int_range(pl.len())),
    salary=pl.Series(np.random.default_rng(0).uniform(2e4, 9e4, 200).round(2)),
    tags=pl.Series([["choir"], ["chess", "choir"]] * 100),
    face=pl.Series(np.random.default_rng(0).standard_normal((200, 6)).tolist()),
)
RARE = {
    "id": "zq@example.org", "first": "Zebulon", "last": "Quixwright", "phone": "0907555142",
    "salary": 123_456.78, "tags": ["xylography"], "face": [0.123, 4.56, -7.89, 1.5, 2.5, -3.5],
}  # fmt: skip
TABLE = pl.concat([OTHERS[:90], pl.DataFrame([RARE]), OTHERS[90:]], how="diagonal")
VALUES = [b"ebulon", b"uixwright", b"7555142", b"ylography", np.float32(RARE["face"]).tobytes()]
VALUES += [np.array(RARE["salary"], order).tobytes() for order in ("<f8", ">f8")]


def found_in(path, traces=VALUES):
    content = readable(path)
    return [trace for trace in traces if trace in content]


@pytest.fixture(params=[None, 70], ids=["file", "shards"])
def build(request, tmp_path, monkeypatch):
    monkeypatch.setattr("hashweave.collection.shards.update.SMALL_SHARD_BYTES", 0)
    # As in a large file, which is not written anew.
    monkeypatch.setattr("hashweave.collection.storage.store._QUICKLY_REWRITTEN_BYTES", 0)

    def build(table, name="c", **options):
        table.write_parquet(source := tmp_path / f"{name}.parquet")
        return Collection.build(
            tmp_path / f"{name}.hw", source, shard_rows=request.param, **options
        )

    return build


def test_a_deleted_record_leaves_no_value_id_or_answer(build):
    shop = build(TABLE)
    shop.dedupe(answers=[{"left_id": "p1", "right_id": RARE["id"], "same": False}])
    with shop.codes() as coded:
        (code,) = [
            codes[ids.index(RARE["id"])].tobytes() for ids, codes in coded if RARE["id"] in ids
        ]
    traces = [*VALUES[:5], RARE["id"].encode(), code]
    assert found_in(shop.path, traces) == traces
    shop.delete(RARE["id"])
    assert not found_in(shop.path, VALUES + traces)
    shop.verify()
    assert shop.dedupe().summary | {"compared": 0, "answers": 0} == shop.dedupe().summary


def test_a_replaced_record_leaves_only_what_the_new_one_has(build):
    shop = build(TABLE)
    shop.upsert([OTHERS.row(0, named=True) | {"id": RARE["id"], "first": "Zebulon"}])
    assert found_in(shop.path) == [b"ebulon"]
    assert shop.search("zebulon", 1)["id"][0] == RARE["id"]
    shop.verify()


def test_a_word_goes_with_the_last_record_that_has_it(build):
    shop = build(pl.concat([TABLE, TABLE[90].with_columns(id=pl.lit("copy"))]))
    reader = Collection.open(shop.path)
    shop.delete("copy")
    assert reader.search("quixwright", 1)["id"][0] == RARE["id"]
    shop.delete(RARE["id"])
    assert not found_in(shop.path)
    query = f"{OTHERS['last'][7]} quixwright"
    assert_frame_equal(reader.search(query), Collection.open(shop.path).search(query))
    assert reader.search(query)["id"][0] == "p7"


def test_the_other_records_keep_their_words(build):
    shop, left = build(OTHERS), OTHERS[1::4]
    shop.delete(OTHERS["id"][::4])
    for id, street in left["id", "street"].rows():
        assert id in shop.search(street, 3)["id"]


def test_a_collection_in_memory_is_erased_too():
    shop = Collection.build(":memory:", TABLE)
    assert b"uixwright" in pickle.dumps(shop)
    shop.delete(RARE["id"])
    assert not [trace for trace in VALUES if trace in pickle.dumps(shop)]


def test_nothing_is_left_after_many_deletions_of_long_records(tmp_path):
    rng = np.random.default_rng(2)
    notes = [f"secret{n:04}x " + "filler " * rng.integers(40, 90) for n in range(1500)]
    shop = Collection.build(tmp_path / "c.hw", {"note": notes})
    gone = [n for n in rng.permutation(1500).tolist() if n < 450 and n % 9]
    for start in range(0, len(gone), 40):
        shop.delete([n + 1 for n in gone[start : start + 40]])
    assert not found_in(shop.path, [f"secret{n:04}x".encode() for n in gone])


def test_a_read_that_keeps_a_deleted_record_is_told_of(tmp_path):
    shop = Collection.build(tmp_path / "c.hw", TABLE)
    with shop.codes(), pytest.warns(CollectionWarning, match="erased when it ends"):
        shop.delete(RARE["id"])
    assert not found_in(shop.path)


def test_the_model_is_the_same_whatever_rare_words_one_record_has(tmp_path):
    """So it cannot tell even by a hash whether somebody with some number or name was there."""

    def features(name, **values):
        table = pl.concat([OTHERS, pl.DataFrame([RARE | values])], how="diagonal")
        shop = Collection.build(tmp_path / f"{name}.hw", table)
        return shop._backend.ask(lambda state: state.model.features)

    one = features("a", last="Qqqqqq", tags=["xxxx"], salary=123_456.78)
    other = features("b", last="Wwwwww", tags=["yyyy"], salary=123_987.65)
    assert (one.rarity == other.rarity).all()
    for ours, theirs in zip(one.sources, other.sources, strict=True):
        for name in ours.featuriser.saved:
            assert np.array_equal(getattr(ours.featuriser, name), getattr(theirs.featuriser, name))


def test_an_exported_model_has_no_values_and_gives_the_stored_codes(build, tmp_path):
    shop = build(TABLE)
    export(shop, tmp_path / "out.npy", to="npy")
    words = [name[1:].encode() for name in OTHERS["last"]]
    assert not found_in(tmp_path / "out.npy.model", VALUES + words)
    encoder = QueryEncoder(tmp_path / "out.npy.model")
    assert (encoder.encode(TABLE) == np.load(tmp_path / "out.npy")).all()


def test_an_export_tells_of_what_a_learned_method_keeps(tmp_path):
    shop = Collection.build(tmp_path / "c.hw", TABLE, goal="topics")
    with pytest.warns(CollectionWarning, match="anchors"):
        export(shop, tmp_path / "out.npy", to="npy")


def test_refit_gives_shards_the_model_and_the_hits_of_one_file(build, tmp_path):
    shop, one = build(TABLE), Collection.build(tmp_path / "one.hw", TABLE)
    shop.dedupe(answers=[{"left_id": "p1", "right_id": "p2", "same": True}])
    for each in (shop, one):
        each.delete(RARE["id"])
        each.refit(bits=64, ignore=["city"])
        each.verify()
    assert shop.info()["bits"] == 64
    assert_frame_equal(shop.match(OTHERS[:20], 3), one.match(OTHERS[:20], 3))
    assert shop.dedupe().summary["answers"] == 1


@pytest.mark.parametrize("cure", ["relearn", "refit", "delete"])
def test_damaged_clusters_can_be_cleared(build, cure):
    shop = build(OTHERS[:80])
    shop.dedupe()
    if shop.path.is_dir():
        (shop.path / "linkage.bin").write_bytes(b"garbage")
    else:
        with closing(sqlite3.connect(shop.path)) as connection, connection:
            connection.execute("UPDATE linkage SET content = substr(content, 2)")
    with pytest.raises(HashweaveError, match="clear them with relearn=True"):
        shop.dedupe()
    cures = {"relearn": lambda: shop.dedupe(relearn=True), "delete": lambda: shop.delete("p0")}
    with pytest.warns(CollectionWarning, match="damaged, and are cleared"):
        cures.get(cure, shop.refit)()
    assert shop.dedupe().summary["records"] == len(shop)


def test_a_log_that_a_full_disk_leaves_unmerged_is_told_of(tmp_path):
    shop = Collection.build(tmp_path / "c.hw", persons(2000))
    with (
        disk_full_at(shop.path.stat().st_size + 8192),
        pytest.warns(CollectionWarning, match="a copy of the file alone is corrupt"),
    ):
        shop.upsert(persons(500, seed=1))
    assert len(shop) == 2500
    shop.verify()
