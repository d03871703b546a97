"""What must hold on every system. Each wheel runs these, so they use nothing of POSIX's alone."""

import gc
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import hashweave as hw
from hashweave._system import system

PRODUCTS = Path(hw.__file__).with_name("_demo") / "products.csv"
HOLDER = """
import os, pathlib, sys
from hashweave._system import system
system.lock(system.open_file(pathlib.Path(sys.argv[1]), os.O_RDONLY), wait=True)
print(flush=True)
input()
"""
WRITER = """
import sys, hashweave
shop = hashweave.Collection.open(sys.argv[1])
for number in range(15):
    shop.upsert([{"id": f"{sys.argv[2]}{number}", "name": "zebra"}])
    assert f"{sys.argv[2]}{number}" in shop
"""
DIES_AFTER_COMMIT = """
import os, sys, hashweave
from hashweave.collection.storage.log import Log
Log.checkpoint = lambda *_: os._exit(9)
hashweave.Collection.open(sys.argv[1]).upsert([{"id": "in the log", "name": "zebra"}])
"""


def python(code, *arguments, **pipes):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **pipes)


def build(path, n_rows=30, **options):
    rows = [{"id": f"p{row}", "name": f"lamp number {row} of {n_rows}"} for row in range(n_rows)]
    return hw.Collection.build(path, rows, id="id", **options)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def opened(tmp_path):
    descriptor = system.open_file(tmp_path / "file", os.O_RDWR | os.O_CREAT)
    yield descriptor
    os.close(descriptor)


def test_a_lock_leaves_the_bytes_free_and_ends_with_its_process(tmp_path, opened):
    with python(HOLDER, tmp_path / "file", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(BlockingIOError):
            system.lock(opened, wait=False)
        os.write(opened, b"a\nb\x1ac")
        holder.kill()
    system.lock(opened, wait=True)
    assert os.fstat(opened).st_size == 5


def test_a_lock_shuts_out_its_own_process_too(tmp_path, opened):
    other = system.open_file(tmp_path / "file", os.O_RDONLY)
    system.lock(opened, wait=False)
    with pytest.raises(BlockingIOError):
        system.lock(other, wait=False)
    system.unlock(opened)
    system.lock(other, wait=False)
    os.close(other)


def test_an_open_file_gives_up_its_name(tmp_path, opened):
    with pytest.raises(FileExistsError):
        system.open_file(tmp_path / "file", os.O_RDWR | os.O_CREAT | os.O_EXCL)
    system.unlink_open(tmp_path / "file")
    with pytest.raises(FileNotFoundError):
        system.open_file(tmp_path / "file", os.O_RDONLY)
    (tmp_path / "file").write_bytes(b"new")
    assert os.read(opened, 9) == b""


def test_an_index_is_saved_over_the_file_that_it_is_read_from(tmp_path):
    codes = np.random.default_rng(0).integers(256, size=(3000, 8), dtype=np.uint8)
    hw.HammingIndex(codes[:2000]).save(tmp_path / "index")
    old, growing = (hw.HammingIndex.open(tmp_path / "index") for _ in range(2))
    growing.add(codes[2000:])
    growing.save(tmp_path / "index")
    for index, n_rows in [(old, 2000), (hw.HammingIndex.open(tmp_path / "index"), 3000)]:
        distances = np.bitwise_count(codes[:n_rows] ^ codes[-1]).sum(axis=1)
        assert index.search(codes[-1:], k=9).distances.tolist() == [sorted(distances)[:9]]
    del old, growing, index
    gc.collect()
    assert names(tmp_path) == ["index"]


def test_a_collection_may_have_any_name(tmp_path):
    (folder := tmp_path / "50% of #1 & Zoë's 店").mkdir()
    with build(folder / "a%20b.hw") as shop:
        assert len(shop) == 30
    assert names(folder) == ["a%20b.hw"]


def test_writers_in_several_processes_lose_nothing_and_leave_nothing(tmp_path):
    with build(tmp_path / "shop.hw") as shop:
        writers = [python(WRITER, shop.path, prefix) for prefix in "abc"]
        sizes = [len(shop)]
        while any(writer.poll() is None for writer in writers):
            sizes.append(len(shop))
        assert [writer.returncode for writer in writers] == [0, 0, 0]
        assert sizes == sorted(sizes)
        assert len(shop) == 75
        shop.verify()
    with closing(sqlite3.connect(tmp_path / "shop.hw")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert names(tmp_path) == ["shop.hw"]


@pytest.mark.parametrize("put", [None, os.replace, shutil.copyfile])
def test_a_dead_writers_log_goes_into_its_own_file_alone(tmp_path, put):
    build(tmp_path / "next.hw", 40).close()
    with build(tmp_path / "shop.hw") as shop:
        shop.search("lamp")
        assert python(DIES_AFTER_COMMIT, shop.path).wait() == 9
        if put:
            put(tmp_path / "next.hw", shop.path)
        assert (len(shop), "in the log" in shop) == ((40, False) if put else (31, True))
        shop.verify()


def test_shards_are_built_and_changed_and_leave_no_drafts(tmp_path, monkeypatch):
    (drafts := tmp_path / "drafts").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(drafts))
    with hw.Collection.build(tmp_path / "shop", PRODUCTS, id="id", shard_rows=20) as shop:
        shop.upsert([{"id": "new", "name": "zebra"}])
        assert shop.search("zebra")["id"][0] == "new"
    assert names(drafts) == []


def test_a_reader_may_close_its_pipe_early(tmp_path):
    code = "from hashweave.cli.output import say\nfor _ in range(9999): say('line' * 99)"
    with python(code, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)
