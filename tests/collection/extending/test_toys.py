"""A new kind and a new generator each take one file, which has only to be imported."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hashweave import Collection
from hashweave.interop import QueryEncoder, export
from tests.collection.extending import toy_generator, toy_kind  # noqa: F401
from tests.products import products, write_parts

SHOPS = {"id": list("abcd"), "closes": [12, 18, 24, 11], "opens": [8, 10, 20, None]}
TICKETS = products(600).with_columns(ticket=1000 + pl.int_range(600) // 2)
"""Numbers, which have no words to be found by."""
BLIND = {"bits": 1, "kinds": {"ticket": "category"}, "sources": ["name"]}
"""Codes of one bit, which propose little better than chance."""


@pytest.mark.filterwarnings("ignore:.*no usable source")
def test_a_kind_of_two_columns_is_recognised_stored_and_compared(build, tmp_path):
    shops = Collection.open(build(SHOPS).path)
    assert [(c["name"], c["kind"]) for c in shops.info()["sources"]] == [("opens+closes", "hours")]
    query = {"opens": 9, "closes": 13}
    overlaps = [3 / np.sqrt(4 * 4), 3 / np.sqrt(4 * 8), 0]
    assert shops.search(query)["id"].to_list() == ["a", "b", "c"]
    assert shops.match([query], 3)["score"].to_list() == pytest.approx(overlaps, abs=1e-5)
    shops.upsert([{"id": "e"} | query])
    shops.refit(weights={"closes": 2})
    shops.verify()
    assert shops.info()["columns"][0]["weight"] == 2
    assert shops.similar("e", 1)["id", "opens", "closes"].row(0) == ("a", 8, 12)
    export(shops, tmp_path / "codes", to="npy")
    code = QueryEncoder(tmp_path / "codes.model").encode(query)
    assert (code == np.load(tmp_path / "codes")[-1]).all()


def test_a_kind_does_not_count_on_a_column_that_is_ignored(build):
    assert build(SHOPS, ignore=["opens"]).info()["columns"][0]["kind"] == "number"


def test_a_generator_finds_what_the_codes_cannot(build):
    def found(column):
        table = TICKETS.rename({"ticket": column})
        shop = build(table, **BLIND | {"kinds": {column: "category"}})
        hits = shop.match(table["id", column][::2], 2, candidates=2)
        return (hits[column] == table[column]).mean()

    assert found("stub") < 0.1
    assert found("ticket") == 1


def test_its_rows_are_scored_filtered_and_updated_like_any_others(build, tmp_path):
    one = build(TICKETS, **BLIND)
    parts = write_parts(tmp_path / "parts", TICKETS, [301, 299])
    many = Collection.build(tmp_path / "many.hw", parts, **BLIND)
    for shop in (one, many):
        assert set(shop.search({"ticket": 1150}, 2, candidates=2)["id"]) == {"p300", "p301"}
        shop.delete("p300")
        shop.upsert([{"id": "new", "ticket": 1150}])
        assert shop.similar("new", 1, candidates=1)["id"].to_list() == ["p301"]
        hits = shop.search({"ticket": 1150}, 3, candidates=3, where="id != 'p301'")
        assert hits["id"][0] == "new"
        assert not {"p300", "p301"} & set(hits["id"])
    asked = TICKETS[::7]
    assert_frame_equal(one.match(asked, 4, candidates=4), many.match(asked, 4, candidates=4))
    # With every row a candidate of the codes too, each is still a hit once, at its own distance.
    everything = one.match(asked[:3], 600, candidates=600)
    by_codes = one.match(asked[:3], 600, rerank=False)
    assert len(everything) == 1800
    few = one.match(asked[:3], 2, candidates=2)["query_id", "id", "distance"].rows()
    assert set(few) <= set(by_codes["query_id", "id", "distance"].rows())
