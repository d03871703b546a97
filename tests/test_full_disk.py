"""Every writer on a full disk names its file, and leaves what was there."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import hashweave as hw
from hashweave.evaluation import Dataset, compare
from hashweave.interop import export
from tests.faults import disk_full_at
from tests.products import contents, products

ROWS = np.random.default_rng(0).standard_normal((200, 16))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Its codes take more room than its model."""
    path = tmp_path_factory.mktemp("shop") / "shop.hw"
    with hw.Collection.build(path, products(1500), bits=1024) as collection:
        yield collection


def check_failures(write, target):
    write(target)
    before = contents(target.parent)
    largest = max(map(len, before.values()))
    for room in (largest // 50, largest // 2, largest * 19 // 20):
        with disk_full_at(room), pytest.raises(hw.HashweaveError) as caught:
            write(target)
        named = re.fullmatch(r"Cannot write .*/(\S+): File too large.*", str(caught.value))
        assert len(before[named[1]]) > room
        assert contents(target.parent) == before
        assert len(list(target.parent.iterdir())) == len(before)


@pytest.mark.parametrize("to", ["faiss", "npy", "parquet"])
def test_an_export(shop, tmp_path, to):
    if to == "faiss":
        pytest.importorskip("faiss")
    check_failures(lambda target: export(shop, target, to=to, force=True), tmp_path / "out")


def test_an_index(tmp_path):
    check_failures(hw.HammingIndex(hw.pack(ROWS)).save, tmp_path / "out")


def test_a_model(tmp_path):
    check_failures(hw.ITQ(8).fit(ROWS).save, tmp_path / "out")


def test_a_report_stays_with_its_own_numbers(tmp_path):
    pytest.importorskip("matplotlib")
    data = Dataset(ROWS, ROWS[:, 0] > 0)
    results = [compare(data, methods="lsh", bits=bits, seeds=[0]) for bits in (8, 16)]
    check_failures(lambda target: results[target.exists()].save(target), tmp_path / "out.html")


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "words", ["--version", "--help", "info SHOP --format jsonl", "search SHOP bara"]
)
def test_standard_output(shop, tmp_path, words, unbuffered):
    arguments = [shop.path if word == "SHOP" else word for word in words.split()]
    room = 1 << 20  # for SQLite's own files
    with (tmp_path / "out").open("wb") as out, disk_full_at(room):
        out.seek(room - 5)
        done = subprocess.run(
            [sys.executable, "-m", "hashweave", *arguments],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        )
    assert done.returncode == 1
    assert re.fullmatch(r"Error: .*File too large\.?\n", done.stderr)
