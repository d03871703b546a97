import gc
import pickle
import stat
import sys
import tempfile

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from hashweave._system.workspace import Workspace
from hashweave.errors import FileError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def on_disk():
    work = Workspace()
    work.expect(10**9)
    return work


def files(folder):
    return [*folder.glob("*/*")]


def test_small_work_writes_nothing(folder):
    work = Workspace()
    work.expect(1000)
    assert work.put([1, 2]).get() == [1, 2]
    assert not [*folder.iterdir()]


def test_values_come_back_from_disk_as_they_were(folder):
    frame = pl.DataFrame({"*": ["a", None], "day": pl.Series([1, 2]).cast(pl.Date)})
    matrix = sparse.csr_array(np.eye(3))
    stored = on_disk().put((frame, frame["day"], matrix, np.arange(5, dtype="i1"), np.empty(0)))
    assert len(files(folder)) == 1
    for found in (stored.get(), pickle.loads(pickle.dumps(stored)).get()):
        assert found[0].equals(frame)
        assert found[1].equals(frame["day"], check_dtypes=True, check_names=True)
        assert (found[2] != matrix).nnz == 0
        assert [own.tolist() for own in found[3:]] == [[0, 1, 2, 3, 4], []]


def test_the_folder_is_private_and_goes_with_the_last_value(folder):
    work = on_disk()
    kept, dropped = work.put("a"), work.put("b")
    dropped.drop()
    (path,) = files(folder)
    assert sys.platform == "win32" or stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    del work, dropped
    gc.collect()
    assert kept.get() == "a"
    copy = pickle.loads(pickle.dumps(kept))
    del kept
    gc.collect()
    assert not [*folder.iterdir()]
    assert copy.get() == "a"


def test_a_file_that_was_changed_or_lost_is_never_loaded(folder):
    stored = on_disk().put("good")
    (path,) = files(folder)
    path.write_bytes(path.read_bytes().replace(b"good", b"evil"))
    with pytest.raises(FileError, match="was changed"):
        stored.get()
    path.unlink()
    with pytest.raises(FileError, match="Cannot read the work"):
        stored.get()


def test_results_keep_the_order_of_the_parts_and_progress_is_by_their_sizes():
    told = []
    work = Workspace(lambda *given: told.append(given))
    parts = [(work.put(number),) for number in range(3)]
    found = work.each(lambda _, a, b: a + b, (work.share(10),), parts, "Adding", [5, 1, 2])
    assert found == [10, 11, 12]
    assert told == [("Adding", done, 8) for done in (0, 5, 6, 8)]
