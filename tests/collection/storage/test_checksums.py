"""`verify` notices any damage that could change an answer."""

import gzip
import sqlite3
import struct
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hashweave.collection import Collection
from hashweave.errors import FileError

pytestmark = pytest.mark.filterwarnings("ignore:The collection has grown")

FIRST_RELEASE = Path(__file__).parents[1] / "frozen" / "neighbors-1.hw.gz"


def edit(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


def content(path):
    """All that answers are made from."""
    queries = [
        "SELECT n_rows, n_hidden, n_records FROM state",
        "SELECT name, type FROM pragma_table_info('records')",
        "SELECT first_row, content FROM codes",
        "SELECT id, row FROM records INDEXED BY records_by_id ORDER BY id",
        *(f"SELECT * FROM {table}" for table in ("records", "hidden", "extracts", "model")),
    ]
    with closing(sqlite3.connect(path)) as file:
        return repr([file.execute(query).fetchall() for query in queries])


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "old.hw").write_bytes(gzip.decompress(FIRST_RELEASE.read_bytes()))
    return Collection.open(path)


def test_no_flipped_byte_changes_the_content_unnoticed(build, products):
    rows = [row | {"note": f"Box {n}!"} for n, row in enumerate(products[:12])]
    shop = build([{key: row[key] for key in row if key != "id"} for row in rows], ignore=["note"])
    shop.delete("3")
    whole, before, rng = shop.path.read_bytes(), content(shop.path), np.random.default_rng(0)
    with closing(sqlite3.connect(shop.path)) as file:
        roots = "SELECT rootpage FROM sqlite_master WHERE tbl_name != 'model' UNION SELECT 1"
        pages = [page - 1 for (page,) in file.execute(roots)]
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    places, noticed = used[np.isin(used // 4096, pages)], 0
    for place in rng.choice(places, 600, replace=False):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        shop.path.write_bytes(damaged)
        try:
            Collection.open(shop.path).verify()
        except FileError:
            noticed += 1
        else:
            assert content(shop.path) == before, place
    assert noticed > 500


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE records SET c0 = upper(c0) WHERE id = 'p6'",
        "UPDATE records SET n2 = n2 + 1e-9 WHERE id = 'p6'",
        "UPDATE records SET id = 'p6 ' WHERE id = 'p6'",
        "INSERT INTO extracts VALUES (6, 'name', x'00')",
    ],
)
def test_a_change_that_leaves_the_code_alone_is_found_and_never_vouched_for(shop, products, change):
    edit(shop.path, change)
    many = products[100:400]
    for call in (shop.verify, shop.refit, lambda: shop.upsert(many) and shop.upsert(many)):
        with pytest.raises(FileError, match=r"record 'p6 ?' does not match its checksum"):
            call()


def test_a_checksum_is_the_one_that_the_manual_spells_out(build):
    shop = build([{"id": "é", "name": "lamp", "price": 2.5, "stock": 7, "place": [1.0, 2.0]}])

    def spelled(value):
        if value is None:
            return b"N"
        if isinstance(value, int | float):
            return (
                b"i" + struct.pack("<i", value)
                if type(value) is int
                else b"g" + struct.pack("<d", value)
            )
        tag, data = (b"u", value.encode()) if isinstance(value, str) else (b"s", value)
        return tag + struct.pack("<i", len(data)) + data

    with closing(sqlite3.connect(shop.path)) as file:
        row = file.execute("SELECT * FROM records").fetchone()
        (sums,) = file.execute("SELECT sums FROM codes").fetchone()
    assert {type(cell) for cell in row} == {int, float, str, bytes, type(None)}
    text = b"(" + struct.pack("<i", len(row)) + b"".join(map(spelled, row))
    assert sums == struct.pack("<I", zlib.crc32(text))


def test_a_file_of_the_first_release_keeps_its_version_until_it_is_refitted(old):
    for _ in range(2):
        old.upsert([{"id": f"n{n}", "name": f"lamp {n}"} for n in range(300)])
    old.verify()
    assert old.info()["format_version"] == 1
    old.refit()
    assert old.info()["format_version"] == 2
    edit(old.path, "UPDATE records SET c0 = upper(c0) WHERE id = 'n7'")
    with pytest.raises(FileError, match="record 'n7' does not match its checksum"):
        old.verify()


def test_without_checksums_a_record_is_still_held_against_its_code(old):
    edit(old.path, "UPDATE records SET c0 = 'something else' WHERE id = '07'")
    with pytest.raises(FileError, match="record '07' does not match its code"):
        old.verify()


@pytest.mark.filterwarnings("ignore::hashweave.collection.CollectionWarning")
@pytest.mark.parametrize("flags", [[True, False, None], ["yes", "2", "2.0", "perhaps"]])
def test_checksums_foresee_what_sqlite_makes_of_a_cell(build, flags):
    """They are computed from the cells on their way in, and `verify` reads them back."""
    numbers = [1.0, -0.0, 2.5, 2.0**53, 2.0**62, 2.0**63, -(2.0**63), 1e300, np.inf, np.nan, None]
    shop = build([{"name": "lamp", "price": 1.5, "stock": 1, "flag": True, "note": "red"}] * 2)
    shop.upsert({"name": ["007"] * len(numbers), "price": numbers})
    shop.upsert({"name": ["1e3", "é"], "stock": [2**63 - 1, -(2**31) - 1]})
    shop.upsert({"name": ["a", "b", "c"], "price": ["$3.00", "n/a", "9" * 30]})
    shop.upsert({"name": ["a"] * len(flags), "flag": flags})
    shop.verify()
    shop.refit()
    shop.verify()
