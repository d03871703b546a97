"""Files of each format version must open, and encode as they did, in every later release.

`python tests/collection/test_format.py` writes the files of a new version. Old ones never change.
"""

import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from hashweave.collection import Collection
from hashweave.collection.model.model import FORMAT_VERSION

FROZEN = Path(__file__).parent / "frozen"
NAMES = [
    "Café lamp LX-350",
    "Oak table &amp; bench",
    "東京の椅子",
    "Стол 🔥",
    "wool rug",
    "desk lamp",
]
QUERIES = [
    "cafe lamp red",
    {"name": "椅子", "price": "$12.50"},
    {"tags": "new", "place": [1, 2, 0]},
]


def answers(collection):
    found = [collection.search(query, k=5) for query in QUERIES] + [collection.similar("02", k=5)]
    return [hits["id", "distance", "score"].to_dict(as_series=False) for hits in found]


@pytest.mark.parametrize("goal", ["neighbors", "topics"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_old_file_opens_and_encodes_alike(tmp_path, version, goal):
    path = tmp_path / "old.hw"
    path.write_bytes(gzip.decompress((FROZEN / f"{goal}-{version}.hw.gz").read_bytes()))
    collection = Collection.open(path)
    collection.verify()
    expected = json.loads((FROZEN / f"{goal}-{version}.json").read_text())
    for found, then in zip(answers(collection), expected, strict=True):
        assert found == then | {"score": pytest.approx(then["score"], abs=1e-5)}
    assert collection.get("02")["price"] == 8.5
    collection.upsert([{"id": "new", "name": "brass kettle"}])
    collection.refit()
    assert len(collection) == 24


def freeze(goal, method, folder):
    """A collection with a source of every kind, a replaced record and a deleted one."""
    rows = [
        {
            "id": f"{row:02}",
            "name": f"{NAMES[row % 6]} {row}",
            "about": f"{NAMES[row % 5]}, made of {NAMES[row % 4]}",
            "tags": ["new", "sale", "rare"][row % 2 : row % 3 + 1],
            "colour": ["red", "Blue", "A+"][row % 3],
            "price": f"${row * 4}.50",
            "place": [row % 3, row % 5 / 2, row / 7],
            "made": f"{row + 1}/{row % 12 + 1}/19{row + 50}",
            "phone": f"+44 20 7946 0{row * 37 + 100}",
            "lat": 50 + row / 9,
            "lon": row % 7 / 3 - 1,
            "sizes": [row % 4, row % 5, 7],
            "shots": [[row / 3, 1.5, row % 5 - 2.0, -1.0 * part] for part in range(row % 3 + 1)],
        }
        for row in range(24)
    ]
    with Collection.build(
        folder / f"{goal}.hw",
        rows,
        goal=goal,
        method=method,
        bits=None if method is None else 12,
        kinds={"about": "long text"},
        links=[(f"{row:02}", f"{row // 2:02}") for row in range(1, 24)],
        views={"counts": sparse.csr_array(np.eye(4)[np.arange(24) % 4])},
    ) as collection:
        collection.upsert([{"id": "05", "name": "tin lamp"}])
        collection.delete("06")
        with (FROZEN / f"{goal}-{FORMAT_VERSION}.json").open("x") as file:
            print(json.dumps(answers(collection)), file=file)
    packed = gzip.compress(collection.path.read_bytes(), mtime=0)
    (FROZEN / f"{goal}-{FORMAT_VERSION}.hw.gz").write_bytes(packed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        freeze("neighbors", None, Path(scratch))
        freeze("topics", "cca", Path(scratch))
