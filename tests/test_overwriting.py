"""No file is replaced by surprise, and one that is rewritten stays as private as it was."""

import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hashweave as hw
from hashweave.evaluation import Dataset, compare, linkage_report
from hashweave.interop import QueryEncoder, export
from tests.duplicated import duplicated
from tests.products import products, write_parts

ROWS = np.random.default_rng(0).standard_normal((200, 16))
TABLE = duplicated(40, 20)[0]


def comparison():
    pytest.importorskip("matplotlib")
    return compare(Dataset(ROWS, ROWS[:, 0] > 0), methods="lsh", bits=8, seeds=[0])


def report(path, **options):
    linkage_report(hw.dedupe(TABLE), path, **options)


SAVERS = {
    "a.model": lambda: hw.ITQ(8).fit(ROWS).save,
    "a.hwi": lambda: hw.HammingIndex(hw.pack(ROWS)).save,
    "a.hwv": lambda: hw.VectorIndex(ROWS).save,
    "a.htm": lambda: report,
    **dict.fromkeys(["a.html", "a.csv", "a.json"], lambda: comparison().save),
}


def modes(paths):
    return {path.stat().st_mode & 0o777 for path in paths}


@pytest.mark.parametrize("name", SAVERS)
def test_only_an_earlier_output_is_replaced_and_it_keeps_its_mode(tmp_path, name):
    save, path = SAVERS[name](), tmp_path / name
    path.write_text("my own")
    with pytest.raises(hw.HashweaveError, match="force=True"):
        save(path)
    assert path.read_text() == "my own"
    path.chmod(0o640)
    save(path, force=True)
    save(path)
    assert modes([path]) == {0o640}
    assert path.read_bytes() != b"my own"


def test_a_report_leaves_the_files_beside_it_that_are_not_its_own(tmp_path):
    result = comparison()
    result.save(tmp_path / "a.csv")
    with pytest.raises(hw.HashweaveError, match=r"a\.csv already exists"):
        result.save(tmp_path / "a.html")
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_the_commands_refuse_before_they_work(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nq\n"))
    TABLE.write_csv("t.csv")
    for name in ("index.html", "mine.csv"):
        (tmp_path / name).write_text("my,own\n")
    for command in (["dedupe", "t.csv"], ["link", "t.csv", "t.csv"]):
        refused = cli(*command, "-o", "index.html")
        assert (refused.status, refused.out, "--force" in refused.err) == (1, "", True)
        assert "no file of answers" in cli(*command, "--review", "--answers", "mine.csv").err
    assert cli("dedupe", "t.csv", "-o", "index.html", "--force").status == 0


def test_exports_and_shards_keep_their_modes(tmp_path):
    shop = hw.Collection.build(
        tmp_path / "c.hw", write_parts(tmp_path / "p", products(40), [20, 20])
    )
    files = export(shop, tmp_path / "out.npy", to="npy")["files"]
    for path in (*files, *shop.path.iterdir()):
        path.chmod(0o600)
    export(shop, tmp_path / "out.npy", to="npy", force=True)
    shop.dedupe()
    shop.delete("p1")
    assert modes([*files, *shop.path.iterdir()]) == {0o600}


@pytest.mark.parametrize("force", [True, False])
def test_two_exports_to_one_name_never_mix(tmp_path, monkeypatch, force):
    shops = [hw.Collection.build(":memory:", products(n), bits=n) for n in (64, 128)]
    target, rename, has_begun = tmp_path / "out.npy", os.replace, threading.Event()

    def slowly(*paths):
        rename(*paths)
        if not has_begun.is_set():
            has_begun.set()
            threading.Event().wait(0.5)

    monkeypatch.setattr("os.replace", slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(export, shops[0], target, to="npy", force=force)
        assert has_begun.wait(30)
        second = pool.submit(export, shops[1], target, to="npy", force=force)
    assert (first.exception() is None, second.exception() is None) == (True, force)
    n_ids = len((tmp_path / "out.npy.ids.csv").read_text().split()) - 1
    assert (
        len(np.load(target)) == n_ids == QueryEncoder(f"{target}.model").n_bits == 64 + 64 * force
    )


def test_a_symbolic_link_is_written_through(tmp_path):
    report(real := tmp_path / "real.html")
    (link := tmp_path / "link.html").symlink_to(real)
    linkage_report(hw.link(TABLE, TABLE), link)
    assert link.is_symlink()
    assert "<title>Links" in real.read_text()
