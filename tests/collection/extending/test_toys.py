"""A new kind takes one file, which has only to be imported."""

import numpy as np
import pytest

from hashweave import Collection
from hashweave.interop import QueryEncoder, export
from tests.collection.extending import toy_kind  # noqa: F401

SHOPS = {"id": list("abcd"), "closes": [12, 18, 24, 11], "opens": [8, 10, 20, None]}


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
