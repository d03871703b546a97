import os
import subprocess
import sys
from pathlib import Path

import pytest

from hashweave import HashweaveError
from hashweave._system.files import replacing, replacing_together
from tests.products import contents

WRITER = """
import sys
from hashweave._system.files import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("theirs")
    print(scratch, flush=True)
    input()
"""


def start_writer(target):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", WRITER, target], text=True, **pipes)
    return process, Path(process.stdout.readline().strip())


def write(target, text):
    with replacing(target) as scratch:
        assert not scratch.exists()
        scratch.write_text(text)


def test_a_write_clears_what_dead_writers_left_and_nothing_else(tmp_path):
    target = tmp_path / "out [1].npy"
    (live, kept), (dead, left) = start_writer(target), start_writer(target)
    with live, dead:
        dead.kill()
        dead.wait()
        Path(f"{left}-parts").mkdir()
        Path(f"{left}-parts", "0").touch()
        (tmp_path / f".{target.name}.0123abcd.part").touch()
        others = {".other.0123abcd.part": b"", f".{target.name}.notes.part": b""}
        for name in others:
            (tmp_path / name).touch()
        write(target, "ours")
        assert (left.exists(), kept.read_text(), target.read_text()) == (False, "theirs", "ours")
        live.communicate("\n")
    assert live.returncode == 0
    assert contents(tmp_path) == {target.name: b"theirs"} | others
    assert len(list(tmp_path.iterdir())) == 3


def test_a_writer_in_the_same_process_is_alive(tmp_path):
    with replacing(tmp_path / "out") as scratch:
        scratch.write_text("outer")
        write(tmp_path / "out", "inner")
    assert contents(tmp_path) == {"out": b"outer"}


@pytest.mark.parametrize("failing", range(5))
def test_a_failed_rename_brings_the_old_set_back(tmp_path, monkeypatch, failing):
    targets, calls, rename = [tmp_path / name for name in "abc"], iter(range(99)), os.replace
    for target in targets[1:]:
        target.write_text("old")

    def replace(*paths):
        if next(calls) == failing:
            raise OSError(5, "Input/output error")
        rename(*paths)

    def write_all():
        with replacing_together(targets) as paths:
            for path in paths:
                path.write_text("new")

    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(HashweaveError, match=r"Cannot write .*: Input/output error"):
        write_all()
    assert contents(tmp_path) == {"b": b"old", "c": b"old"}
