"""Tables that come as Arrow streams, and lazy frames."""

import os

import polars as pl
import pytest

import hashweave as hw
from hashweave.errors import InputError
from tests.duplicated import duplicated

duckdb, dataset = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow.dataset")

TABLE = duplicated(40, 20)[0].with_columns(pl.col("born").str.to_date(strict=False))
WAYS = {
    "relation": lambda path: duckdb.read_parquet(str(path)),
    "dataset": dataset.dataset,
    "reader": lambda path: dataset.dataset(path).scanner(batch_size=7).to_reader(),
    "table": lambda path: dataset.dataset(path).to_table(),
    "lazy": pl.scan_parquet,
}


@pytest.mark.parametrize("way", WAYS)
def test_a_stream_is_a_table_wherever_a_frame_is(tmp_path, way):
    TABLE.write_parquet(path := tmp_path / "t.parquet")
    source = WAYS[way]
    assert hw.dedupe(source(path)).records.equals(hw.dedupe(TABLE).records)
    assert hw.dedupe([source(path), source(path)]).summary["tables"] == {1: 60, 2: 60}
    shop = hw.Collection.build(":memory:", source(path))
    assert shop.get(100)["born"] == str(TABLE["born"][0])
    assert (
        shop.link(source(path)).records["right_id"].count() == shop.match(source(path)).height == 60
    )


def test_a_query_that_fails_is_named():
    for source in (TABLE.lazy().select("nothing"), duckdb.sql("SELECT error('no luck') AS a")):
        with pytest.raises(InputError, match=r"not a readable query or stream.*(nothing|no luck)"):
            hw.dedupe(source)


def test_a_cursor_of_postgresql_is_a_table():
    if not (server := os.environ.get("HASHWEAVE_POSTGRES")):
        pytest.skip("HASHWEAVE_POSTGRES names no PostgreSQL server; .ci/postgres.sh starts one")
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(server) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("people", TABLE.to_arrow(), temporary=True)
        cursor.execute("SELECT *, (id / 8.0)::numeric(6, 2) AS paid, now() AS at FROM people")
        records = hw.dedupe(cursor, ignore=["paid", "at"]).records
    assert records.drop("paid", "at").equals(hw.dedupe(TABLE).records)
    assert records["paid"][0] == "12.50"
