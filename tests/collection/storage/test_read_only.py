"""A reader who may not write the file or its folder, such as a service account."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from hashweave.collection import Collection

CHILD = """
import sys
from hashweave import Collection, HashweaveError

def batches():
    with shop.codes() as coded:
        yield len(coded)
        yield from coded

shop = Collection.open(sys.argv[1])
for line in sys.stdin:
    try:
        print(repr(eval(line)), flush=True)
    except HashweaveError as error:
        print(error, flush=True)
"""
# Permissions bind root too, once it has given up the right to override them.
BOUND = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
FIRST = "shop.search('zebra crossing')['id'][0]"


@contextmanager
def read_only(*paths):
    modes = {path: path.stat().st_mode for path in paths}
    for path in paths:
        path.chmod(modes[path] & ~0o222)
    try:
        yield
    finally:
        for path in filter(os.path.exists, paths):
            path.chmod(modes[path])


@pytest.fixture
def ask(shop):
    """Has another process evaluate an expression, while the given paths are read-only."""
    command = [*BOUND, sys.executable, "-c", CHILD, shop.path]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def answer(expression, *paths):
            with read_only(*paths):
                print(expression, file=child.stdin, flush=True)
                return child.stdout.readline().strip()

        assert answer("len(shop)") == "60"
        yield answer


def test_it_follows_the_owners_changes(shop, ask, tmp_path):
    assert "cannot be written" in ask("shop.delete('p1')", tmp_path)
    assert ask(FIRST, tmp_path) != "'new'"
    shop.upsert([{"id": "new", "name": "zebra crossing"}])
    assert ask(FIRST, tmp_path) == "'new'"
    shop.delete("new")
    assert ask("len(shop)", tmp_path) == "60"
    Collection.build(shop.path, [{"id": "rebuilt", "name": "zebra"}], force=True)
    assert ask(FIRST, tmp_path) == "'rebuilt'"
    Collection.build(tmp_path / "next.hw", [{"id": "moved", "name": "zebra"}]).path.replace(
        shop.path
    )
    assert ask(FIRST, tmp_path) == "'moved'"


def test_it_sees_a_change_that_is_still_in_the_log_but_not_another_files(shop, ask, tmp_path):
    backup = shutil.copy(shop.path, tmp_path / "backup.hw")
    with shop.codes():
        shop.upsert([{"id": "new", "name": "zebra crossing"}])
        assert ask(FIRST, tmp_path, *tmp_path.glob("shop.hw-*")) == "'new'"
        backup.replace(shop.path)
        assert ask("len(shop)", tmp_path, *tmp_path.glob("shop.hw-*")) == "60"


def test_its_long_read_never_mixes_two_states(shop, ask, tmp_path):
    assert ask("next(begun := batches())", tmp_path) == "60"
    shop.upsert([{"id": "new", "name": "bada"}])
    assert "changed while it was in use" in ask("next(begun)", tmp_path)


def test_it_leaves_nothing_beside_a_read_only_file(shop, ask, tmp_path):
    assert ask("shop.verify(), len(shop.match({'name': ['bada']}))", shop.path) == "(None, 1)"
    assert "cannot be written" in ask("shop.delete('p1')", shop.path)
    assert [path.name for path in tmp_path.iterdir()] == ["shop.hw"]
    assert ask("shop.delete('p1')") == "1"


def test_read_only_side_files_of_another_program_do_not_block_a_write(shop, ask, tmp_path):
    look = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('SELECT * FROM state')"
    with read_only(shop.path):
        subprocess.run([*BOUND, sys.executable, "-c", look, shop.path], check=True)
    assert (tmp_path / "shop.hw-shm").stat().st_mode & 0o222 == 0
    assert ask("shop.delete('p1')") == "1"
    assert [path.name for path in tmp_path.iterdir()] == ["shop.hw"]
