"""Frozen collections of the costly kinds, whose features are stored: images and embeddings.

`python -m tests.collection.test_format_of_extracts` writes a new version's. Old ones never change.
"""

import gzip
import json
import shutil
import sqlite3
import struct
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from hashweave.collection import Collection
from hashweave.collection.storage.blocks import Blocks
from hashweave.errors import FileError
from tests.optional import missing
from tests.shapes import write_shapes

FROZEN = Path(__file__).parent / "frozen"
PICTURE = FROZEN / "query.png"
OPTIONS = {
    "images": {"bits": 8},
    "embeddings": {"goal": "neighbors", "embed": ["caption"], "kinds": {"file": "image embedding"}},
}
KINDS = {
    "images": {"image", "short text"},
    "embeddings": {"image embedding", "short text", "text embedding"},
}
FILES = sorted(
    path.name.removesuffix(".hw.gz") for n in OPTIONS for path in FROZEN.glob(f"{n}*.gz")
)

pytestmark = pytest.mark.filterwarnings("ignore:Words will find only")


def stored_answers(collection):
    return [
        collection.similar(id, 4)["id", "score"].to_dict(as_series=False) for id in ("0-1", "0-9")
    ]


def new_answers(collection):
    found = [collection.search(query, 1) for query in ("green triangle", {"file": PICTURE})]
    return [hits["id", "score"].to_dict(as_series=False) for hits in found]


def assert_alike(found, expected, tolerance):
    assert found == [
        one | {"score": pytest.approx(one["score"], abs=tolerance)} for one in expected
    ]


@pytest.fixture(params=FILES)
def frozen(request, tmp_path):
    path = tmp_path / "old.hw"
    path.write_bytes(gzip.decompress((FROZEN / f"{request.param}.hw.gz").read_bytes()))
    expected = json.loads((FROZEN / f"{request.param}.json").read_text())
    with Collection.open(path) as collection:
        yield collection, expected | {"kinds": KINDS[request.param.partition("-")[0]]}


def test_the_first_release_has_its_files():
    assert {"images-1", "embeddings-1"} <= set(FILES)


def test_stored_features_serve_without_the_pictures_or_the_models(frozen):
    collection, expected = frozen
    assert {column["kind"] for column in collection.info()["columns"]} == expected["kinds"]
    collection.verify()
    assert_alike(stored_answers(collection), expected["stored"], 1e-5)
    collection.delete("0-0")
    collection.refit()
    collection.verify()
    assert collection.similar("0-1", 1)["id"][0] == expected["stored"][0]["id"][0]


def test_new_queries_get_the_features_that_they_got_then(frozen):
    collection, expected = frozen
    try:
        found = new_answers(collection)
    except FileError as error:
        missing(str(error))
    assert_alike(found, expected["new"], 5e-3)


def freeze(name, folder):
    write_shapes(folder, 5, n_colours=2, n_shapes=2, side=32)
    if not PICTURE.exists():
        shutil.copy(folder / "images" / "0-6.png", PICTURE)
    options = OPTIONS[name]
    options["kinds"] = options.get("kinds", {}) | {"caption": "short text"}
    with Collection.build(folder / "c.hw", folder / "shapes.csv", **options) as collection:
        answers = {"stored": stored_answers(collection), "new": new_answers(collection)}
        stem = f"{name}-{collection.info()['format_version']}"
    with closing(sqlite3.connect(collection.path, isolation_level=None)) as file:
        moved = "content = CAST(replace(content, ?, '/shapes') AS BLOB)"
        file.execute(f"UPDATE extracts SET {moved} WHERE source LIKE '_file%'", [str(folder)])
        sums = Blocks(file, collection.path)._sums(0, 1000).values()
        file.execute("UPDATE codes SET sums = ?", [struct.pack(f"<{len(sums)}I", *sums)])
        file.execute("VACUUM")
    with (FROZEN / f"{stem}.json").open("x") as file:
        print(json.dumps(answers), file=file)
    (FROZEN / f"{stem}.hw.gz").write_bytes(gzip.compress(collection.path.read_bytes(), mtime=0))


if __name__ == "__main__":
    for name in OPTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            freeze(name, Path(scratch))
