import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hashweave.collection import Collection, CollectionWarning
from hashweave.errors import FileError, HashweaveError, InputError
from hashweave.evaluation import read_dataset
from hashweave.features.settings import Settings, sample_size
from hashweave.tables import sample as sampling
from hashweave.tables.readers import open_table

CLEAN = pl.DataFrame(
    {
        "id": ["007", "7", "a 1"],
        "name": ["Café grinder", "Pot à crème fraîche", "Große Tasse"],
        "price": [399.0, 1299.5, None],
        "stock": [3, 12, 7],
    }
)
LATIN = """id,name,price,stock
007,Café grinder,$399.00,3
7,Pot à crème fraîche,"$1,299.50",12
a 1,Große Tasse,,7
"""
GERMAN = (
    "Preisliste\r\n\r\nid;name;price;stock\r\n007;Café grinder;399,00 €;3\r\n;;;\r\n"
    "7;Pot à crème fraîche;1.299,50 €;12\r\na 1;Große Tasse;n/a;7\r\n"
)
WRITERS = {
    "latin.csv": lambda path: path.write_bytes(LATIN.encode("latin-1")),
    "german.csv": lambda path: path.write_bytes(GERMAN.encode("utf-16")),
    "t.tsv.gz": lambda path: path.write_bytes(
        gzip.compress(CLEAN.write_csv(separator="\t").encode())
    ),
    "t.parquet": CLEAN.write_parquet,
    "t.jsonl": CLEAN.write_ndjson,
    "t.json": CLEAN.write_json,
    "t.xlsx": CLEAN.write_excel,
}


def kinds(shop):
    return {column["name"]: column["kind"] for column in shop.info()["columns"]}


@pytest.mark.filterwarnings("ignore::hashweave.collection.CollectionWarning")
@pytest.mark.parametrize("form", [*WRITERS, "pandas", "dicts"])
def test_every_form_of_a_table_gives_the_same_collection_and_queries(build, tmp_path, form):
    given = {
        "pandas": pd.DataFrame(CLEAN.to_dict(as_series=False)),
        "dicts": iter(CLEAN.to_dicts()),
    }.get(form, tmp_path / form)
    WRITERS.get(form, str)(tmp_path / form)
    table, clean = open_table(given), build(CLEAN)
    expected = clean.match(CLEAN, k=3)
    assert_frame_equal(expected.filter(rank=1).select(CLEAN.columns), CLEAN)
    assert_frame_equal(build(table).match(CLEAN, k=3), expected)
    assert_frame_equal(clean.match(table, k=3), expected)


@pytest.mark.filterwarnings("ignore:Learning topics")
@pytest.mark.parametrize("goal", ["neighbors", "topics"])
@pytest.mark.parametrize("n_rows", [1, 2, 5])
def test_a_tiny_table_of_one_column_in_any_script(build, goal, n_rows):
    texts = ["東京都の天気予報", "Прогноз погоды", "ร้านอาหารไทย", "كتاب الطبخ", "🍕 🍺"][:n_rows]
    shop = build({"text": texts}, goal=goal)
    for row, part in enumerate(["天気", "ПОГОДЫ", "อาหาร", "الطبخ", "🍺"][:n_rows], 1):
        hit = shop.search(part).row(0, named=True)
        assert (hit["id"], hit["score"] > 0) == (str(row), True)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"name": ["a", "b"], "ID": [5, 6]}, "ID"),
        ({"productId": [5, 6], "name": ["a", "b"]}, "productId"),
        ({"order_id": [5, 5], "name": ["a", "b"]}, None),
        ({"name": ["a", "b"], "author_id": [5, 6]}, None),
    ],
)
def test_an_evident_id_column_is_used(build, columns, expected):
    assert build(columns).info()["id_column"] == expected


def test_ignoring_the_id_column_numbers_the_rows(build):
    hits = build({"id": [5, 5], "name": ["lamp", "desk"]}, ignore=["id"]).search("desk")
    assert hits["id", "record.id"].rows() == [("2", 5), ("1", 5)]


@pytest.mark.parametrize("sampled", [True, False])
@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("3,x", "line 42: the id '3' is a duplicate of that on line 5"),
        (",x", "line 42: the id .* empty"),
    ],
)
def test_bad_ids_are_reported_with_their_line(tmp_path, monkeypatch, sampled, last, message):
    if not sampled:
        monkeypatch.setattr("hashweave.features.settings._SAMPLE_CELLS", 4)
    table = tmp_path / "t.csv"
    table.write_text("id,name\n" + "".join(f"{row},item {row}\n" for row in range(40)) + last)
    with pytest.raises(FileError, match=message):
        Collection.build(tmp_path / "t.hw", table)
    assert list(tmp_path.iterdir()) == [table]


def test_a_row_with_no_usable_source_is_reported_and_kept(build):
    with pytest.warns(CollectionWarning, match="no usable source.*row 2"):
        shop = build({"id": ["a", "b"], "name": ["lamp", "?"], "note": ["", "hi"]}, ignore=["note"])
    assert shop.get("b") == {"id": "b", "name": "?", "note": "hi"}
    assert shop.search("lamp")["id"].to_list() == ["a"]


def test_overrides(build, products):
    shop = build(
        products[:50], sources=["name"], kinds={"price": "category"}, weights={"name": 4}, bits=20
    )
    assert kinds(shop) == {"name": "short text", "price": "category", "brand": "ignored"}
    assert (shop.info()["bits"], shop.info()["columns"][0]["weight"]) == (20, 4)
    assert set(shop.search("bada", where="brand = 'BrandA'")["brand"]) == {"BrandA"}
    with pytest.warns(CollectionWarning, match="'brand' is not a source"):
        shop.search({"name": "bada", "brand": "BrandA"})


def test_a_weight_decides_which_source_wins(build):
    rows = {"id": ["a", "b"], "first": ["red", "green"], "second": ["round", "square"]}
    for heavy, winner in [("first", "a"), ("second", "b")]:
        shop = build(rows, weights={heavy: 5})
        assert shop.search({"first": "red", "second": "square"})["id"][0] == winner


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": "idd"}, "Did you mean 'id'"),
        ({"ignore": ["prise"]}, "Did you mean 'price'"),
        ({"kinds": {"name": "short txt"}}, "Did you mean 'short text'"),
        ({"kinds": {"name": "vector"}}, "does not hold vectors"),
        ({"weights": {"name": float("nan")}}, "weight of 'name'"),
        ({"goal": "topic"}, "Did you mean 'topics'"),
        ({"method": "itqq"}, "Did you mean 'itq'"),
        ({"bits": 0}, "bits must be"),
        ({"sources": ["name"], "ignore": ["name"]}, "Choose one"),
        ({"ignore": ["name", "price", "stock"]}, "No column can be a source"),
        ({"method": "ksh"}, "labels="),
        ({"method": "itq", "labels": "stock"}, "takes no labels"),
        ({"views": {"v": np.ones((2, 4))}}, "has 2 rows, but the records has 3"),
        ({"views": {"v": [[1, 2], [3, np.inf], [5, 6]]}}, "row 2.*infinity"),
        ({"views": {"v": "absent.npy"}}, "Cannot read view 'v'"),
        ({"views": {"name": np.ones((3, 4))}}, "two sources named"),
        ({"links": [("x", "y")]}, "no link names a record"),
    ],
)
def test_a_bad_option_is_explained(build, tmp_path, options, message):
    with pytest.raises(HashweaveError, match=message):
        build(CLEAN, **options)
    assert not list(tmp_path.iterdir())


def test_empty_and_overwide_tables_are_refused(build):
    with pytest.raises(InputError, match="no rows"):
        build({"id": [], "name": []})
    with pytest.raises(InputError, match="at most 990"):
        build({f"c{number}": [1] for number in range(991)})


def test_values_of_every_type_come_back(build):
    rows = [
        {
            "id": "a",
            "on": True,
            "tags": ["x", "é"],
            "at": [0.5, 1.0],
            "big": 2**62 + 1,
            "zip": "02134",
        },
        {"id": "b", "on": False, "tags": [], "at": [2.0, -1.5], "big": 5, "zip": "10001"},
        {"id": "c", "on": None, "tags": None, "at": None, "big": None, "zip": "NA"},
    ]
    shop = build(rows)
    assert [shop.get(row["id"]) for row in rows] == rows
    assert shop.search(rows[0], where='"on" = true').select(*rows[0]).to_dicts() == rows[:1]
    shop.upsert(
        [{"id": "d", "on": "no", "tags": "p, q", "at": "[1, 2]", "big": "9007199254740993"}]
    )
    assert list(shop.get("d").values()) == ["d", False, ["p", "q"], [1, 2], 2**53 + 1, None]


def test_vectors_may_be_written_as_text(build):
    vectors = np.random.default_rng(0).normal(size=(30, 6))
    shop = build({"embedding": [json.dumps(row) for row in vectors.tolist()]})
    assert kinds(shop) == {"embedding": "vector"}
    assert shop.search({"embedding": vectors[4] + 0.01})["id"][0] == "5"
    with pytest.raises(InputError, match="it has 2 numbers, and the others have 6"):
        shop.search({"embedding": [1, 2]})


def test_an_ambiguous_decimal_mark_is_reported_and_can_be_chosen(build):
    rows = {"name": ["a", "b"], "size": ["1,250", "2,500"]}
    with pytest.warns(CollectionWarning, match="decimal="):
        build(rows)
    assert [build(rows, decimal=mark).get(1)["size"] for mark in ".,"] == [1250, 1.25]


def test_the_sample_is_bounded_and_drawn_from_the_whole_table():
    table = open_table({"row": np.arange(20_000)})
    sample = sampling.draw_sample(table.batches(500), 1000, seed=0)
    rows = sample.batch.frame["row"].to_numpy()
    assert (sample.n_rows, len(rows)) == (20_000, 1000)
    assert np.array_equal(rows + 1, sample.batch.positions)
    assert np.histogram(rows, 4, (0, 20_000))[0] == pytest.approx([250] * 4, abs=50)


@pytest.mark.parametrize(
    "options", [{"labels": "brand"}, {"method": "cca-itq"}, {"goal": "topics"}]
)
def test_every_way_to_ask_for_learned_codes_takes_the_larger_sample(options):
    assert sample_size(Settings().changed(**options), 4) == 150_000
    assert sample_size(Settings(), 4) == 50_000


def test_the_id_column_is_found_in_any_case_by_every_call(build, products):
    shop = build(products[:30], id="ID")
    assert shop.info()["id_column"] == "id"
    assert shop.match(products[:2], id="ID")["query_id"].to_list() == ["p0", "p1"]
    dataset = read_dataset(products[:30], id="ID", pairs=[("p3", "p1")])
    assert dataset.pairs.tolist() == [[3, 1]]
