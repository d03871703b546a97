"""A file that is renamed, copied or restored while it is open, or after its writer was killed."""

import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from hashweave._system import system
from hashweave.collection import Collection
from hashweave.collection.storage import connections, database
from hashweave.collection.storage.log import Log
from hashweave.errors import FileError, HashweaveError

KILLED_AFTER_COMMIT = """
import os, sys
from hashweave.collection import Collection
from hashweave.collection.storage.log import Log

Log.checkpoint = lambda *_: os.kill(os.getpid(), 9)
Collection.open(sys.argv[1]).upsert([{"id": "in the log", "name": "zebra"}])
"""
WAYS = pytest.mark.parametrize("put", [shutil.move, shutil.copyfile])
NOT_ON_WINDOWS = pytest.mark.skipif(not system.OPEN_FILES_CAN_MOVE, reason="it cannot happen here")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def kill_after_commit(path):
    child = subprocess.run([sys.executable, "-c", KILLED_AFTER_COMMIT, path])
    assert abs(child.returncode) == 9
    assert path.with_name(f"{path.name}-wal").stat().st_size


@pytest.fixture
def other(tmp_path, products):
    return Collection.build(tmp_path / "next.hw", products[100:700]).path


def assert_serves(handle, whole):
    assert len(handle) == 600
    assert handle.similar("p100", k=700)["id"].n_unique() == 599
    handle.verify()
    assert handle.path.read_bytes() == whole
    assert {*names(handle.path.parent)} <= {"shop.hw", "next.hw"}


@WAYS
def test_a_rebuilt_file_takes_the_place_of_one_that_is_served(shop, other, put):
    shop.search("bada")
    Collection.open(shop.path).upsert([{"id": "new", "name": "zebra"}])
    assert "new" in shop
    whole = other.read_bytes()
    put(other, shop.path)
    assert_serves(shop, whole)


@WAYS
def test_the_log_of_a_killed_writer_stays_out_of_another_file(shop, other, put):
    kill_after_commit(shop.path)
    whole = other.read_bytes()
    put(other, shop.path)
    assert_serves(shop, whole)


@WAYS
def test_and_out_of_a_copy_that_went_another_way(shop, tmp_path, put):
    twin = Collection.open(shutil.copy(shop.path, tmp_path / "next.hw"))
    twin.upsert([{"id": "twin", "name": "zebra"}])
    kill_after_commit(shop.path)
    put(twin.path, shop.path)
    shop.verify()
    assert ("twin" in shop, "in the log" in shop) == (True, False)


def test_its_own_log_is_applied_also_in_a_copy_of_the_folder(shop, tmp_path_factory):
    kill_after_commit(shop.path)
    copy = shutil.copytree(shop.path.parent, tmp_path_factory.mktemp("copy") / "folder")
    for folder in (copy, shop.path.parent):
        assert "in the log" in Collection.open(folder / "shop.hw")
        assert names(folder) == ["shop.hw"]


def test_another_programs_log_is_applied(shop):
    with closing(sqlite3.connect(shop.path, isolation_level=None)) as editor:
        editor.execute("UPDATE records SET id = 'edited' WHERE id = 'p1'")
        assert "edited" in shop
    assert "edited" in shop


@NOT_ON_WINDOWS
def test_a_long_read_keeps_the_file_that_it_began_on(shop, other):
    whole = other.read_bytes()
    with shop.codes() as coded:
        shop.upsert([{"id": "new", "name": "zebra"}])
        other.replace(shop.path)
        assert len(shop) == 600
        assert [id for ids, _ in coded for id in ids] == [f"p{row}" for row in range(60)]
    assert_serves(shop, whole)


def test_a_long_read_of_a_file_that_is_overwritten_fails_and_harms_nothing(shop, other):
    whole = other.read_bytes()
    with pytest.raises(FileError, match="replaced or changed"), shop.codes() as coded:  # noqa: PT012
        shop.upsert([{"id": "new", "name": "zebra"}])
        shutil.copyfile(other, shop.path)
        list(coded)
    assert_serves(shop, whole)


@WAYS
def test_a_write_during_which_the_file_is_replaced_says_so(shop, other, put):
    whole = other.read_bytes()
    with pytest.raises(FileError, match=r"shop\.hw was moved, replaced or changed"):
        shop.upsert([{"id": "new", "name": "zebra"}], progress=lambda *_: put(other, shop.path))
    assert_serves(shop, whole)


def test_a_copy_of_an_open_collection_has_every_change(shop, tmp_path):
    shop.search("bada")
    shop.upsert([{"id": "new", "name": "zebra"}])
    assert names(tmp_path) == ["shop.hw"]
    assert "new" in Collection.open(shutil.copy(shop.path, tmp_path / "copy.hw"))


@pytest.mark.parametrize("shard_rows", [None, 40])
def test_a_link_is_followed_to_where_it_points_now(tmp_path, shard_rows):
    for name in ("lamp", "desk"):
        (table := tmp_path / f"{name}.csv").write_text(f"id,name\n{name},{name}\n")
        Collection.build(tmp_path / name, table, shard_rows=shard_rows)
    (link := tmp_path / "current").symlink_to("lamp")
    served = Collection.open(link)
    link.unlink()
    link.symlink_to("desk")
    assert ("lamp" in served, "desk" in served) == (False, True)


@WAYS
@pytest.mark.parametrize("n_rows", [50, 80])
def test_what_was_loaded_does_not_outlive_a_restored_backup(shop, products, tmp_path, put, n_rows):
    backup, undone = shutil.copy(shop.path, tmp_path / "backup.hw"), products[100:150]
    shop.upsert([row | {"brand": "Undone"} for row in undone])
    assert len(shop.search("bada", k=99, where="brand = 'Undone'")) == 50
    shop.close()
    put(backup, shop.path)
    shop.upsert(added := products[200 : 200 + n_rows])
    hits = shop.match(added, rerank=False)
    assert hits["id"].to_list() == [row["id"] for row in added]
    assert hits["distance"].max() == 0
    assert shop.search("bada", k=99, where="brand = 'Undone'").is_empty()


@NOT_ON_WINDOWS
def test_a_read_without_locks_starts_again_if_the_file_changes_under_it(shop, monkeypatch):
    monkeypatch.setattr(database, "_TICK_SECONDS", 0)
    monkeypatch.setattr(database, "_COARSE_TICK_SECONDS", 0)
    seen = []

    def question(state):
        seen.append((len(state), state.store.connection.locked is None))
        if len(seen) == 1:
            time.sleep(0.02)
            Collection.open(shop.path).upsert([{"name": "zebra " * 2000, "id": "new"}])
        return len(state)

    assert shop._backend.ask(question) == 61
    assert seen == [(60, True), (61, False)]


def test_no_writer_starts_while_another_makes_its_checkpoint(shop, monkeypatch):
    monkeypatch.setattr(connections, "WAIT_SECONDS", 0.01)
    original, refused = Log.checkpoint, []

    def checkpoint(log, state):
        assert log.connection.execute("PRAGMA wal_autocheckpoint").fetchall() == [(0,)]
        monkeypatch.undo()
        monkeypatch.setattr(connections, "WAIT_SECONDS", 0.01)
        with pytest.raises(FileError, match="being written") as error:
            Collection.open(shop.path).delete("p2")
        refused.append(error)
        original(log, state)

    monkeypatch.setattr(Log, "checkpoint", checkpoint)
    assert shop.delete("p1") == 1
    assert (len(refused), "p2" in shop) == (1, True)


def test_an_sqlite_that_is_too_old_is_named(shop, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.31.1")
    connections.check_sqlite.cache_clear()
    for call in (Collection.open, lambda _: Collection.build(":memory:", {"name": ["lamp"]})):
        with pytest.raises(HashweaveError, match=r"need SQLite 3\.32 or later.*has 3\.31\.1"):
            call(shop.path)
