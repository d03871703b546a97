"""Saved vector indexes. `python -m tests.index.vectors.test_file` freezes a new version's file."""

import copy
import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

import hashweave as hw
from hashweave.errors import FileError
from hashweave.index.vectors import file, quantiser
from tests.index.vectors.reference import METRICS, assert_same, make_vectors, recall

FROZEN = Path(__file__).parent / "frozen"
QUERIES, VECTORS = np.split(make_vectors(5050, 20), [50])


@pytest.fixture
def path(tmp_path):
    hw.VectorIndex(VECTORS[:200]).save(tmp_path / "small.hwv")
    return tmp_path / "small.hwv"


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("n_rows", "keep"), [(0, True), (5000, True), (5000, False)])
def test_a_saved_or_copied_index_answers_alike(tmp_path, metric, n_rows, keep):
    index = hw.VectorIndex(VECTORS[:n_rows], metric, keep_vectors=keep)
    index.save(tmp_path / "index")
    opened = hw.VectorIndex.open(tmp_path / "index")
    for other in (opened, copy.deepcopy(index), pickle.loads(pickle.dumps(opened))):
        assert repr(other) == repr(index)
        assert_same(other.search(QUERIES), index.search(QUERIES))


@pytest.mark.parametrize("n_rows", [210, 5000])
def test_an_opened_index_takes_rows_and_can_replace_its_own_file(path, n_rows):
    index, before = hw.VectorIndex.open(path), path.read_bytes()
    index.add(VECTORS[200:n_rows])
    assert path.read_bytes() == before
    index.save(path)
    for each in (index, hw.VectorIndex.open(path)):
        found = each.search(QUERIES, candidates=n_rows)
        assert recall(found.rows, "cosine", QUERIES, VECTORS[:n_rows]) == 1


def test_no_damage_goes_unnoticed(path):
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    changed = [whole[:size] for size in (0, 10, 191, 192, 5000, len(whole) - 1)] + [whole + b"0"]
    for at in [*range(0, 192, 3), *rng.integers(len(whole), size=200)]:
        changed.append(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
    for number, content in enumerate(changed):
        (other := path.with_name(f"{number}.hwv")).write_bytes(content)
        with pytest.raises(FileError, match=other.name):
            hw.VectorIndex.open(other).search(QUERIES[0], candidates=200)


def test_a_damaged_vector_is_named_and_a_failed_save_leaves_the_old_file(path):
    whole, broken = path.read_bytes(), path.with_name("broken.hwv")
    broken.write_bytes(whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:])
    with pytest.raises(FileError, match="the vector of row 199"):
        hw.VectorIndex.open(broken).save(path)
    assert path.read_bytes() == whole
    assert set(path.parent.iterdir()) == {path, broken}


def test_other_files_are_explained(path):
    content = bytearray(path.read_bytes())
    content[16] = file._VERSION + 1
    content[188:192] = zlib.crc32(content[:188]).to_bytes(4, "little")
    path.write_bytes(content)
    with pytest.raises(FileError, match="newer"):
        hw.VectorIndex.open(path)
    hw.HammingIndex(np.zeros((1, 1), np.uint8)).save(path, force=True)
    with pytest.raises(FileError, match="not a saved VectorIndex"):
        hw.VectorIndex.open(path)


def answers(index, queries):
    """Those with the added rows hold the encoding still, too."""
    found = [index.search(queries, 3), index.search(queries, 3, rerank=False)]
    index.add(queries)
    found.append(index.search(queries, 3, rerank=False))
    return [[part.tolist() for part in each] for each in found]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("version", range(1, file._VERSION + 1))
def test_an_old_file_gives_its_old_answers(version, metric):
    then = json.loads((FROZEN / f"{metric}-{version}.json").read_text())
    index = hw.VectorIndex.open(FROZEN / f"{metric}-{version}.hwv")
    assert answers(index, then["queries"]) == then["answers"]


if __name__ == "__main__":
    quantiser.n_partitions = lambda _: 4
    FROZEN.mkdir(exist_ok=True)
    for name in METRICS:
        with (FROZEN / f"{name}-{file._VERSION}.json").open("x") as record:
            made, asked = hw.VectorIndex(VECTORS[:100], name), QUERIES[:3].round().tolist()
            made.remove([0, 41])
            made.save(Path(record.name).with_suffix(".hwv"))
            print(json.dumps({"queries": asked, "answers": answers(made, asked)}), file=record)
