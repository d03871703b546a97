"""Matrices that would crash SciPy, or be misread by it, from files and from Python."""

import zipfile

import numpy as np
import pytest
import scipy.io
from scipy import sparse

import hashweave as hw
from hashweave.evaluation import Dataset, score_codes
from hashweave.tables.matrices import read_matrices
from tests.products import products

DENSE = np.arange(36.0).reshape(6, 6) % 4
FORMATS = ["csr", "csc", "bsr", "coo", "dia"]


def sound(format):
    matrix = sparse.csr_array(DENSE)
    return matrix.tobsr((2, 2)) if format == "bsr" else matrix.asformat(format)


@pytest.fixture
def refuses(cli, tmp_path):
    """Check that a file is refused as a view, and as a data set."""
    products(6).write_csv(tmp_path / "table.csv")

    def check(path, message):
        view = ("--view", f"v={path}")
        for outcome in (
            cli("build", tmp_path / "table.csv", "-o", tmp_path / "shop.hw", *view),
            cli("compare", path),
        ):
            assert outcome.status == 1
            assert f"Cannot read {path}" in outcome.err
            assert message in outcome.err

    return check


@pytest.mark.parametrize("format", FORMATS)
def test_a_sound_file_of_each_format_is_read(tmp_path, format):
    sparse.save_npz(tmp_path / "v.npz", sound(format))
    assert (read_matrices(tmp_path / "v.npz").views["v"].toarray() == DENSE).all()


@pytest.mark.parametrize(
    ("format", "part", "value", "message"),
    [
        *((f, "indices", v, "must be") for f in FORMATS[:3] for v in (6, -1, 10**8)),
        *((f, "indptr", 10**8, "non-decreasing") for f in FORMATS[:3]),
        ("csr", "indices", 1.5, "whole number"),
        ("coo", "row", 6, "exceeds"),
        ("coo", "col", 2**32 + 1, "out of range"),
        ("dia", "offsets", 2**32 + 100, "out of range"),
        ("bsr", "shape", 7, "do not fill"),
    ],
)
def test_a_bad_index_in_a_file(refuses, tmp_path, format, part, value, message):
    sparse.save_npz(tmp_path / "v.npz", sound(format))
    parts = dict(np.load(tmp_path / "v.npz"))
    parts[part] = parts[part].astype(type(value))
    parts[part][1] = value
    np.savez(tmp_path / "v.npz", **parts)
    refuses(tmp_path / "v.npz", message)


def test_rows_that_point_outside_an_empty_matrix(refuses, tmp_path):
    parts = {"data": np.ones(0), "indices": np.zeros(0, int), "indptr": [0, 10**8, 0, 0, 0, 0, 0]}
    np.savez(tmp_path / "v.npz", format="csc", shape=(6, 6), **parts)
    refuses(tmp_path / "v.npz", "non-decreasing")


@pytest.mark.parametrize(("old", "new"), [(b"}", b"("), (b"<f8", b"<?8"), (b"(6, 6)", b"(9, 9)")])
def test_a_bad_npy_header(refuses, tmp_path, old, new):
    np.save(path := tmp_path / "v.npy", DENSE)
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    refuses(path, "NumPy file")


def test_a_zip_archive_of_other_files(refuses, tmp_path):
    with zipfile.ZipFile(tmp_path / "v.npz", "w") as archive:
        archive.writestr("notes.txt", "1")
    refuses(tmp_path / "v.npz", "not an array")


def test_a_matlab_element_of_an_unknown_type(tmp_path):
    scipy.io.savemat(path := tmp_path / "v.mat", {"X": DENSE})
    doubles = np.array([9, DENSE.nbytes], "<u4").tobytes()
    path.write_bytes(path.read_bytes().replace(doubles, b"\0" + doubles[1:]))
    with pytest.raises(hw.HashweaveError, match=r"v\.mat as a MATLAB file"):
        read_matrices(path)


def test_a_bad_index_in_a_matlab_file(tmp_path):
    scipy.io.savemat(tmp_path / "v.mat", {"X": damaged("csc")})
    with pytest.raises(hw.HashweaveError, match=r"v\.mat .* damaged sparse matrix"):
        read_matrices(tmp_path / "v.mat")


def test_hdf5_that_holds_no_matrices(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "v.h5", "w") as file:
        file["train"], file["test"] = 1.0, 2.0
    with pytest.raises(hw.HashweaveError, match=r"Cannot read .*v\.h5"):
        read_matrices(tmp_path / "v.h5")


def damaged(format):
    matrix = sound(format)
    if format == "coo":
        matrix.row[1] = 10**8
    elif format == "dia":
        matrix.offsets = matrix.offsets[:2]
    elif format == "lil":
        matrix.rows[0][0] = 10**8
    else:
        matrix.indices[1] = 10**8
    return matrix


@pytest.mark.parametrize("format", [*FORMATS, "lil"])
def test_a_bad_index_from_python(tmp_path, format):
    codes = hw.pack(DENSE)
    for call in (
        hw.LSH(8).fit,
        hw.LSH(8).fit(DENSE).encode,
        lambda bad: hw.Collection.build(tmp_path / "shop.hw", products(6), views={"v": bad}),
        lambda bad: Dataset(DENSE, labels=bad),
        lambda bad: Dataset(DENSE, pairs=bad),
        lambda bad: Dataset(DENSE, groups=bad),
        lambda bad: score_codes(codes, codes, relevant=bad),
        lambda bad: score_codes(codes, codes, query_labels=bad, database_labels=bad),
    ):
        with pytest.raises(hw.HashweaveError, match="damaged sparse matrix"):
            call(damaged(format))
