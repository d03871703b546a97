"""A sharded collection, and an exported model, of each format version must work in every release.

`python -m tests.collection.shards.test_format` writes a new version's. Old ones never change.
"""

import json
import tempfile
import zipfile
from pathlib import Path

import polars as pl
import pytest

from hashweave import Collection
from hashweave.collection.shards.manifest import FORMAT_VERSION
from hashweave.interop import QueryEncoder, export
from tests.products import products, write_parts

FROZEN = Path(__file__).parent / "frozen"
QUERIES = ["bara kilo", {"brand": "brand2", "price": "$12.50"}]


def answers(folder):
    encoder = QueryEncoder(folder / "codes.model")
    with Collection.open(folder / "shop.hw") as shop:
        found = [shop.search(query, 6, rerank=False) for query in QUERIES]
        found.append(shop.similar("p2", 6, where="stock > 2"))
    return {
        "hits": [hits["id", "distance"].to_dict(as_series=False) for hits in found],
        "codes": [encoder.encode(query).tolist() for query in QUERIES],
    }


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_old_folder_opens_and_answers_alike(tmp_path, version):
    with zipfile.ZipFile(FROZEN / f"version-{version}.zip") as archive:
        archive.extractall(tmp_path)
    assert answers(tmp_path) == json.loads((FROZEN / f"version-{version}.json").read_text())
    with Collection.open(tmp_path / "shop.hw") as shop:
        assert (len(shop), "p3" in shop, shop.get("p5")["name"]) == (29, False, "bara kilo")
        assert shop.upsert([{"id": "p1", "name": "kettle"}]) == {"added": 0, "replaced": 1}
        shop.verify()


def freeze(folder):
    """Two shards, with a deleted record and one that moved from the first to the second."""
    frame = products(30).with_columns(made=pl.Series([f"{n + 1}/1/2020" for n in range(30)]))
    frame = frame.with_columns(sizes=pl.Series([f"[{n % 4}, {n % 5}]" for n in range(30)]))
    parts = write_parts(folder / "parts", frame, [18, 12])
    with Collection.build(folder / "shop.hw", parts, bits=40) as shop:
        shop.delete("p3")
        shop.upsert([{"id": "p5", "name": "bara kilo"}])
        export(shop, folder / "codes", to="npy")
    FROZEN.mkdir(exist_ok=True)
    stem = FROZEN / f"version-{FORMAT_VERSION}"
    with zipfile.ZipFile(f"{stem}.zip", "x", zipfile.ZIP_DEFLATED) as archive:
        for path in [folder / "codes.model", *sorted((folder / "shop.hw").iterdir())]:
            archive.write(path, path.relative_to(folder))
    stem.with_suffix(".json").write_text(json.dumps(answers(folder)) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze(Path(scratch))
