"""Columns that hold a list of vectors for each record."""

import json

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave.errors import InputError
from hashweave.features.kinds.vector_list import VectorList
from hashweave.tables.cells import vector_lists

RNG = np.random.default_rng(0)
LISTS = [RNG.standard_normal((1 + row % 3, 64)).astype("f4") for row in range(30)]
GIVEN = [*(one.tolist() for one in LISTS), None, []]
ROWS = [{"id": f"r{row}", "parts": value} for row, value in enumerate(GIVEN)]


pytestmark = pytest.mark.filterwarnings("ignore:.*rows with no usable source")


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def kind_of(collection):
    return collection.info()["columns"][0]["kind"]


def written(path, write):
    write(path)
    return path


def as_frame(inner):
    return pl.DataFrame(ROWS, schema={"id": pl.String, "parts": pl.List(inner)})


TABLES = {
    "dicts": lambda _: ROWS,
    "matrices": lambda _: {"id": [row["id"] for row in ROWS], "parts": [*LISTS, None, []]},
    "frame": lambda _: as_frame(pl.List(pl.Float64)),
    "parquet": lambda at: written(
        at / "t.parquet", as_frame(pl.Array(pl.Float32, 64)).write_parquet
    ),
    "jsonl": lambda at: written(at / "t.jsonl", as_frame(pl.List(pl.Float64)).write_ndjson),
    "csv": lambda at: written(
        at / "t.csv",
        pl.DataFrame([row | {"parts": json.dumps(row["parts"])} for row in ROWS]).write_csv,
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_lists_come_back_as_given_and_find_their_records(tmp_path, form):
    hw.Collection.build(tmp_path / "c.hw", TABLES[form](tmp_path)).close()
    with hw.Collection.open(tmp_path / "c.hw") as collection:
        collection.verify()
        assert (kind_of(collection), collection.info()["format_version"]) == ("vector list", 3)
        assert [collection.get(row["id"])["parts"] for row in ROWS] == GIVEN
        for query in (LISTS[5], GIVEN[5], list(LISTS[5]), LISTS[5][2], GIVEN[5][1]):
            assert collection.search({"parts": query}, 1)["id", "parts"].row(0) == ("r5", GIVEN[5])


def test_the_whole_is_the_mean_direction_and_padding_is_no_passage():
    padded = [np.vstack([one, np.zeros((1, 64), "f4")]) for one in LISTS[:3]]
    values = [None, *map(vector_lists.packed, padded)]
    kind = VectorList().fit(values)
    means = [np.zeros(64), *(unit(one).mean(axis=0) for one in LISTS[:3])]
    assert kind.transform(values, 0)[""] == pytest.approx(np.array(means), abs=1e-6)
    vectors, owners = kind.passages(values)
    assert (vectors.dtype, owners.dtype, owners.tolist()) == ("f4", "i4", [2, 2, 3, 3, 3])
    assert vectors == pytest.approx(unit(np.vstack(LISTS[1:3])), abs=1e-6)
    assert kind.passages(values[:2]) is kind.passages([]) is None


def test_integers_stay_integers_until_a_fraction_comes():
    rows = [{"id": "a", "parts": [[1, 0, 0, 2], [0, -3, 0, 1]]}, {"id": "b", "parts": [5, 6, 7, 8]}]
    collection = hw.Collection.build(":memory:", rows)
    assert repr(collection.get("a")["parts"]) == repr(rows[0]["parts"])
    collection.upsert([{"id": "c", "parts": [[0.5, 1, 2, 3]]}])
    assert [collection.get(id)["parts"] for id in "bc"] == [[[5, 6, 7, 8]], [[0.5, 1, 2, 3]]]


@pytest.mark.parametrize(
    "value", [[[0.1, 51.123456789], [0.2, 51.5]], [[1, 2, 3, 4], [5, 6, 7, 8, 9]]]
)
def test_outlines_and_lists_of_ids_stay_text(value):
    rows = [{"id": "a", "parts": value}, {"id": "b", "parts": value[::-1]}]
    assert hw.Collection.build(":memory:", rows).get("a")["parts"] == json.dumps(value)


def test_the_kind_can_be_named():
    rows = [{"id": "a", "parts": [[0.5, 1.0]]}, {"id": "b", "parts": [[1.0, 0.0], [2.0, 1.0]]}]
    named = hw.Collection.build(":memory:", rows, kinds={"parts": "vector-list"})
    assert named.get("b")["parts"] == rows[1]["parts"]
    as_text = hw.Collection.build(":memory:", ROWS, kinds={"parts": "long-text"})
    assert as_text.get("r2")["parts"] == json.dumps(GIVEN[2])
    with pytest.raises(InputError, match="stored as vector list"):
        hw.Collection.build(":memory:", ROWS, kinds={"parts": "vector"})


@pytest.mark.parametrize(
    ("value", "problem"),
    [
        ([[0.5] * 64, [0.5] * 3], "3 numbers, and the others have 64"),
        ([[0.5] * 63 + [float("inf")]], "NaN or infinity"),
        ("words", "could not convert"),
    ],
)
def test_a_bad_list_is_refused_and_nothing_is_added(value, problem):
    collection = hw.Collection.build(":memory:", ROWS)
    with pytest.raises(InputError, match=problem):
        collection.upsert([{"id": "new", "parts": value}])
    assert len(collection) == len(ROWS)


def test_dedupe_compares_lists_and_gives_them_back():
    rows = [row | {"name": f"item {n * 7919}"} for n, row in enumerate(ROWS)]
    found = hw.dedupe([*rows, rows[4] | {"id": "copy"}], id="id").records
    assert found["parts"].to_list() == [*GIVEN, GIVEN[4]]
    assert found["cluster"][4] == found["cluster"][-1] != found["cluster"][5]
