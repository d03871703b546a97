"""A collection that is updated again and again stays small, with the codes that it had."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hashweave.collection import Collection
from hashweave.collection.shards import update
from tests.products import products


def size_of(path):
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


def coded(collection):
    with collection.codes() as batches:
        return {
            id: bytes(code) for ids, codes in batches for id, code in zip(ids, codes, strict=True)
        }


@pytest.fixture(params=["file", "shards", "large shards"])
def stock(request, tmp_path, monkeypatch):
    if request.param == "large shards":
        monkeypatch.setattr(update, "SMALL_SHARD_BYTES", 250_000)
    products(3000).write_parquet(table := tmp_path / "stock.parquet")
    shard_rows = None if request.param == "file" else 1000
    return Collection.build(tmp_path / "stock.hw", table, shard_rows=shard_rows)


@pytest.mark.parametrize("share", [1, 0.4])
def test_nightly_updates_keep_the_size_and_the_codes(stock, share):
    frame, fresh, before = products(3000), size_of(stock.path), coded(stock)
    reader = Collection.open(stock.path)
    for night in range(10):
        stock.upsert(frame.sample(fraction=share, seed=night))
        assert size_of(stock.path) < 2 * fresh
        assert reader.search(frame.row(night, named=True))["distance"][0] == 0
    assert coded(reader) == before
    stock.verify()


def test_deleting_gives_space_back_and_keeps_the_order_of_ties(stock):
    fresh, query = size_of(stock.path), products(1).row(0, named=True)
    gone = [f"p{row}" for row in range(3000) if row % 10]
    columns = pl.exclude("rank")
    before = stock.search(query, k=3000).filter(~pl.col("id").is_in(gone)).select(columns)
    stock.delete(gone)
    assert size_of(stock.path) < 0.6 * fresh
    assert_frame_equal(stock.search(query, k=3000).select(columns), before)


def test_refit_gives_space_back(build):
    shop = build(products(3000))
    shop.delete([f"p{row}" for row in range(0, 3000, 4)])
    before = size_of(shop.path)
    shop.refit()
    assert size_of(shop.path) < 0.9 * before


@pytest.mark.filterwarnings("ignore:.*no usable source")
def test_row_numbers_and_records_that_no_search_finds_survive(build):
    names = [f"lamp {number}" for number in np.arange(400)]
    shop = build({"name": [None, *names], "note": ["bare"] * 401}, ignore=["note"])
    shop.delete(range(3, 402))
    shop.upsert([{"name": "desk"}])
    assert shop.get(1) == {"id": "1", "name": None, "note": "bare"}
    assert shop.search("desk")["id"].to_list() == ["402", "2"]
    shop.verify()
