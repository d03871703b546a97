"""Kills, full disks, other writers and damage: the old state, the new one, or a clear error."""

import os
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from polars.testing import assert_frame_equal

from hashweave.collection import Collection
from hashweave.collection.search import questions
from hashweave.collection.search.request import Request
from hashweave.collection.storage import connections
from hashweave.collection.storage.blocks import Blocks
from hashweave.collection.storage.store import Store
from hashweave.errors import FileError

CHILD = """
import os, resource, signal, sys
from hashweave.collection import Collection
from hashweave.collection.storage.store import Store
from hashweave.errors import HashweaveError

path, job, failure = sys.argv[1:]
rows = [{"id": f"p{row}", "name": f"new {row} " * 20} for row in range(30, 2000)]
if failure == "kill":
    def write_and_die(store, *arguments, write=Store.append):
        # A cache this small has to put the uncommitted pages on the disk.
        store.connection.execute("PRAGMA cache_size = 1")
        write(store, *arguments)
        os.kill(os.getpid(), signal.SIGKILL)
    Store.append = write_and_die
else:
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    if job == "build":
        Collection.build(path, rows, force=True)
    elif job == "upsert":
        Collection.open(path).upsert(rows)
    else:
        Collection.open(path).refit(bits=64)
except HashweaveError as error:
    sys.exit(str(error))
"""


def edit(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(statement)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL and file size limits")
@pytest.mark.parametrize(
    ("job", "failure"),
    [
        ("upsert", "kill"),
        ("refit", "kill"),
        ("build", "kill"),
        ("upsert", "full"),
        ("build", "full"),
    ],
)
def test_a_kill_or_a_full_disk_leaves_the_old_state(shop, job, failure):
    before = shop.similar("p40")
    shop.close()
    command = [sys.executable, "-c", CHILD, shop.path, job, failure]
    child = subprocess.run(command, capture_output=True, text=True)
    if failure == "kill":
        assert child.returncode == -signal.SIGKILL
    else:
        assert "free space" in child.stderr
        assert "Traceback" not in child.stderr
    after = Collection.open(shop.path)
    after.verify()
    assert_frame_equal(after.similar("p40"), before)


@pytest.mark.parametrize("step", ["remove", "_insert", "stamp", "_hide", "set_state"])
def test_a_failure_after_any_step_changes_nothing(shop, monkeypatch, step):
    before, original = shop.search("bada", k=100), getattr(Store, step)

    def fail(*arguments, **options):
        original(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Store, step, fail)
        with pytest.raises(KeyboardInterrupt):
            shop.upsert([{"id": "p1", "name": "bada"}, {"id": "new", "name": "bada"}])
    shop.verify()
    assert_frame_equal(shop.search("bada", k=100), before)


def test_readers_go_on_during_a_write_and_a_second_writer_is_told(shop, monkeypatch):
    monkeypatch.setattr(connections, "WAIT_SECONDS", 0.01)
    other, seen = Collection.open(shop.path), []

    def meanwhile(*progress):
        seen.append(other.search("zebra crossing")["id"][0])
        with pytest.raises(FileError, match="being written by another process"):
            other.delete("p1")
        with pytest.raises(FileError, match="being written by another process"):
            Collection.build(shop.path, {"name": ["x"]}, force=True)

    shop.upsert([{"id": "new", "name": "zebra crossing"}], progress=meanwhile)
    assert len(seen) == 1
    assert seen[0] != "new"
    assert other.search("zebra crossing")["id"][0] == "new"


def test_a_reader_loads_only_the_codes_that_are_new(shop, monkeypatch):
    reader, starts, original = Collection.open(shop.path), [], Blocks.codes
    reader.search("bada")
    shop.upsert([{"id": "p0", "name": "zebra"}])
    monkeypatch.setattr(Blocks, "codes", lambda s, a, *r: starts.append(a) or original(s, a, *r))
    assert [reader.search("zebra")["id"][0] for _ in range(2)] == ["p0", "p0"]
    assert starts == [60]


def test_a_snapshot_keeps_its_state_when_a_later_one_was_loaded_first(shop):
    with shop._backend.reading() as old:
        shop.upsert([{"id": "p0", "name": "zebra"}])
        shop.search("zebra")
        for where in (None, "name is not null"):
            found = questions.search(old, "zebra", Request(100, where))
            assert sorted(found["id"]) == sorted(f"p{row}" for row in range(60))
            assert "zebra" not in found["name"]
    assert shop.search("zebra")["name"][0] == "zebra"


def test_threads_search_while_records_change(shop, products):
    def read(row):
        hits = shop.search(products[row], k=100, where="id != 'none'")
        return hits["id"][0], hits["id"].n_unique(), len(hits)

    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(read, row % 30) for row in range(60)]
        for row in range(15):
            shop.upsert([products[100 + row] | {"id": f"p{40 + row}"}])
        assert [result.result() for result in results] == [
            (f"p{r % 30}", 60, 60) for r in range(60)
        ]


def test_build_replaces_only_when_forced_and_open_readers_follow(shop, tmp_path):
    shop.upsert([{"id": "in the log", "name": "x"}])
    with pytest.raises(FileError, match="force=True"):
        Collection.build(shop.path, {"title": ["other"]})
    assert len(shop) == 61
    Collection.build(shop.path, {"title": ["other"]}, force=True).close()
    assert shop.search("other")["title"].to_list() == ["other"]
    shop.path.unlink()
    Collection.build(shop.path, {"label": ["third"]}).close()
    assert shop.search("third")["label"].to_list() == ["third"]
    shop.verify()
    shop.close()
    assert [path.name for path in tmp_path.iterdir()] == ["shop.hw"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE codes SET content = zeroblob(length(content))", "checksum of the codes"),
        ("DELETE FROM codes", "codes are missing"),
        ("UPDATE model SET content = substr(content, 2) WHERE part = 'encoder'", "checksum"),
        ("DELETE FROM records WHERE row = 3", "has no record"),
        ("INSERT INTO hidden VALUES (0, 5)", "deleted rows"),
        ("DROP TABLE state", "damaged"),
        ("CREATE TRIGGER t AFTER INSERT ON records BEGIN DELETE FROM codes; END", "trigger"),
        ("PRAGMA user_version = 99", "newer hashweave"),
        ("PRAGMA application_id = 0", "not a hashweave collection"),
    ],
)
def test_damage_is_an_error_that_names_the_file(shop, statement, message):
    edit(shop.path, statement)
    with pytest.raises(FileError, match=f"shop.hw.*{message}"):
        Collection.open(shop.path).search("bada", 100)
    with pytest.raises(FileError, match=r"shop\.hw"):
        Collection.open(shop.path).verify()


def test_other_files_are_refused_and_left_alone(shop, tmp_path):
    shop.close()
    whole = shop.path.read_bytes()
    for content in [b"", b"id,name\n1,a\n" * 50, whole[: len(whole) // 2]]:
        shop.path.write_bytes(content)
        with pytest.raises(FileError, match=r"shop\.hw"):
            Collection.open(shop.path).verify()
        assert shop.path.read_bytes() == content
        Collection.build(shop.path, {"name": ["x"]}, force=True).close()
    with pytest.raises(FileError, match="Cannot open"):
        Collection.open(tmp_path / "absent.hw")
    assert not (tmp_path / "absent.hw").exists()
