"""`add` destroys nothing by surprise."""

import json

import polars as pl
import pytest

from hashweave import Collection, HashweaveError
from tests.duplicated import persons

PEOPLE = persons(60)
NAMED = PEOPLE.with_columns(id=pl.format("p{}", pl.int_range(pl.len())))


@pytest.fixture(params=[None, 25], ids=["file", "shards"])
def build(request, tmp_path, monkeypatch):
    monkeypatch.setattr("hashweave.collection.shards.update.SMALL_SHARD_BYTES", 0)

    def build(table, **options):
        table.write_csv(source := tmp_path / "t.csv")
        return Collection.build(tmp_path / "c.hw", source, shard_rows=request.param, **options)

    return build


def test_a_column_that_is_lacking_stays_and_an_empty_cell_clears(build, tmp_path):
    shop = build(NAMED)
    (tmp_path / "more.csv").write_text("id,phone\np1,0111222333\np40,\nnew,0999888777\n")
    assert shop.upsert(tmp_path / "more.csv") == {"added": 1, "replaced": 2}
    assert shop.get("p1") == NAMED.row(1, named=True) | {"phone": "0111222333"}
    assert shop.get("p40") == NAMED.row(40, named=True) | {"phone": None}
    assert shop.get("new")["last"] is None
    assert shop.search(NAMED["street"][40], 1)["id"][0] == "p40"
    shop.verify()


@pytest.mark.parametrize("form", ["dicts", "jsonl"])
def test_each_record_keeps_what_it_does_not_name(build, tmp_path, form):
    shop = build(NAMED)
    given = [{"id": "p1", "city": "Hull"}, {"id": "p2", "first": None}, {"id": "p3"}]
    (path := tmp_path / "more.jsonl").write_text("\n".join(map(json.dumps, given)))
    shop.upsert(given if form == "dicts" else path)
    for row, change in enumerate(given, 1):
        assert shop.get(change["id"]) == NAMED.row(row, named=True) | change


@pytest.mark.filterwarnings("ignore:.*a duplicate id")
def test_two_changes_of_one_record_both_count(build):
    shop = build(NAMED)
    done = shop.upsert([{"id": "p1", "city": "Hull"}, {"id": "p1", "phone": "0199"}])
    assert done == {"added": 0, "replaced": 1}
    assert shop.get("p1") == NAMED.row(1, named=True) | {"city": "Hull", "phone": "0199"}


def test_a_vector_or_a_view_that_is_lacking_stays(tmp_path):
    vectors = [[n, 1.5, -n] for n in range(60)]
    shop = Collection.build(tmp_path / "c.hw", NAMED, views={"place": vectors})
    before = shop.similar("p5", 3, explain=True)
    shop.upsert([{"id": "p5", "city": NAMED["city"][5]}])
    assert shop.similar("p5", 3, explain=True).equals(before)


@pytest.mark.parametrize("name", ["row_id", "id", None])
@pytest.mark.parametrize("columns", [PEOPLE.columns, ["last"]], ids=["whole", "one column"])
def test_row_numbers_replace_no_stranger(build, name, columns):
    shop, heading = build(PEOPLE.with_row_index(name, 1) if name else PEOPLE), name or "id"
    before, strangers = shop.get(2), persons(5, seed=1)[columns].with_row_index(heading, 1)
    with pytest.raises(HashweaveError, match="row 1: the id '1' is the row number of an unrelated"):
        shop.upsert(strangers)
    assert shop.upsert(strangers, ignore=[heading]) == {"added": 5, "replaced": 0}
    assert (shop.get(2), shop.get(62)["last"]) == (before, strangers["last"][1])
    assert shop.upsert(strangers, force=True) == {"added": 0, "replaced": 5}


def test_row_numbers_take_corrections(build):
    shop = build(PEOPLE.with_row_index("row_id", 1))
    shop.upsert([shop.get(7) | {"last": "Hale", "city": "Hull"}, {"row_id": 30, "phone": "0123"}])
    assert (shop.get(7)["last"], shop.get(30)["phone"]) == ("Hale", "0123")


def test_ids_that_were_named_replace_any_record(build):
    shop = build(PEOPLE.with_row_index("row_id", 1), id="row_id")
    assert shop.upsert(persons(5, seed=1).with_row_index("row_id", 1))["replaced"] == 5
