import gzip
import pickle
import struct

import h5py
import numpy as np
import pytest
from scipy import sparse

from hashweave import HashweaveError
from hashweave.tables.matrices import Dataset, read_matrices

DATA = np.arange(24, dtype=np.uint8).reshape(6, 4)
LABELS = np.array([0, 1, 2, 0, 1, 2], dtype=np.uint8)
SPLIT = [0, 0, 0, 0, 1, 1]


def test_a_folder_of_views(tmp_path):
    np.save(tmp_path / "dense.npy", DATA)
    sparse.save_npz(tmp_path / "words.npz", sparse.coo_array(DATA))
    np.save(tmp_path / "labels.npy", LABELS)
    np.save(tmp_path / "split.npy", SPLIT)
    (tmp_path / "._dense.npy").write_bytes(b"left by macOS")
    (tmp_path / "classes.txt").write_text("a\nb\nc\n")
    dataset = read_matrices(tmp_path)
    assert list(dataset.views) == ["dense", "words"]
    assert dataset.views["words"].toarray().tolist() == dataset.views["dense"].tolist()
    assert (dataset.labels.tolist(), dataset.split.tolist()) == (LABELS.tolist(), SPLIT)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (DATA[:5], r"'b' has 5|b has shape \(5, 4\)"),
        (np.where(DATA == 9, np.nan, DATA), "'b' holds NaN or infinity in row 2"),
    ],
)
def test_a_bad_view_in_a_folder_is_named(tmp_path, matrix, message, labelled):
    np.save(tmp_path / "a.npy", DATA)
    np.save(tmp_path / "b.npy", matrix)
    if labelled:
        np.save(tmp_path / "labels.npy", LABELS)
    with pytest.raises(HashweaveError, match=message):
        read_matrices(tmp_path)


def test_an_archive_of_train_and_test_images(tmp_path):
    images = DATA.reshape(6, 2, 2)
    parts = {"x_train": images[:4], "x_test": images[4:]}
    np.savez(tmp_path / "set.npz", y_train=LABELS[:4], y_test=LABELS[4:], **parts)
    dataset = read_matrices(tmp_path / "set.npz")
    assert dataset.views["x"].tolist() == DATA.tolist()
    assert (dataset.labels.tolist(), dataset.split.tolist()) == (LABELS.tolist(), SPLIT)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["array.npy", "archive.npz", "plain.npy"])
def test_nothing_is_unpickled(tmp_path, name):
    trap = np.array([Trap(tmp_path / "ran")])
    np.save(tmp_path / "array.npy", trap)
    np.savez(tmp_path / "archive.npz", X=DATA, y=trap)
    (tmp_path / "plain.npy").write_bytes(pickle.dumps(trap))
    with pytest.raises(HashweaveError, match=name):
        read_matrices(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_sparse_indices_out_of_range_are_refused(tmp_path):
    parts = {"data": [1.0], "indices": [10**6], "indptr": [0, 1, 1], "shape": [2, 2]}
    np.savez(tmp_path / "bad.npz", format=b"csr", **parts)
    with pytest.raises(HashweaveError, match=r"bad\.npz"):
        read_matrices(tmp_path / "bad.npz")


def vecs(rows, code):
    return b"".join(struct.pack(f"<i{len(row)}{code}", len(row), *row) for row in rows.tolist())


def idx(array):
    return struct.pack(f">2x2B{array.ndim}I", 8, array.ndim, *array.shape) + array.tobytes()


@pytest.mark.parametrize(("suffix", "code"), [("fvecs", "f"), ("bvecs", "B")])
def test_texmex_vectors(tmp_path, suffix, code):
    (tmp_path / f"sift_base.{suffix}").write_bytes(vecs(DATA[:4], code))
    (tmp_path / f"sift_query.{suffix}.gz").write_bytes(gzip.compress(vecs(DATA[4:], code)))
    alone, both = read_matrices(tmp_path / f"sift_base.{suffix}"), read_matrices(tmp_path)
    assert alone.views["vectors"].tolist() == DATA[:4].tolist()
    assert (both.views["vectors"].tolist(), both.split.tolist()) == (DATA.tolist(), SPLIT)


def test_mnist_files(tmp_path):
    for part, rows in (("train", slice(4)), ("t10k", slice(4, 6))):
        images = gzip.compress(idx(DATA[rows].reshape(-1, 2, 2)))
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(images)
        (tmp_path / f"{part}-labels-idx1-ubyte").write_bytes(idx(LABELS[rows]))
    dataset = read_matrices(tmp_path)
    assert dataset.views["pixels"].tolist() == DATA.tolist()
    assert (dataset.labels.tolist(), dataset.split.tolist()) == (LABELS.tolist(), SPLIT)
    assert read_matrices(tmp_path / "t10k-images-idx3-ubyte.gz").labels.tolist() == [1, 2]


def test_ann_benchmarks_files_bring_their_distance(tmp_path):
    with h5py.File(tmp_path / "glove.hdf5", "w") as file:
        file["train"], file["test"], file["neighbors"] = DATA[:4], DATA[4:], [[3, 2], [3, 2]]
        file.attrs["distance"] = "angular"
    dataset = read_matrices(tmp_path / "glove.hdf5")
    assert (dataset.views["vectors"].tolist(), dataset.split.tolist()) == (DATA.tolist(), SPLIT)
    assert dataset.distance == "cosine"
    with h5py.File(tmp_path / "glove.hdf5", "a") as file:
        file.attrs["distance"] = "jaccard"
    with pytest.raises(HashweaveError, match="jaccard"):
        read_matrices(tmp_path / "glove.hdf5")


CONTENT = "007\t1\t0\tNeural Networks\n7\t0\t1\tTheory\né\t1\t1\tTheory\n"


@pytest.mark.parametrize(
    "content",
    [
        CONTENT.encode(),
        CONTENT.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CONTENT.replace("l N", "l_N").replace("\t", " ").encode("utf-16"),
    ],
)
def test_linqs_files(tmp_path, content):
    (tmp_path / "tiny.content").write_bytes(content)
    (tmp_path / "tiny.cites").write_text("007\té\né\t007\n7\tabsent\n", encoding="utf-8")
    dataset = read_matrices(tmp_path / "tiny.cites")
    assert dataset.views["words"].toarray().tolist() == [[1, 0], [0, 1], [1, 1]]
    assert dataset.views["links"].toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert dataset.labels.tolist() == [0, 1, 1]
    assert "Left out 1 link" in dataset.notes[-1]


def test_an_empty_linqs_class_does_not_shift_the_columns(tmp_path):
    (tmp_path / "a.content").write_text("1\t1\t0\t\n2\t0\t1\tTheory\t\n3\t1\t1\tTheory\n")
    dataset = read_matrices(tmp_path / "a.content")
    assert dataset.views["words"].toarray().tolist() == [[1, 0], [0, 1], [1, 1]]
    assert dataset.labels.tolist() == [-1, 0, 0]


def test_the_original_cora_files_equal_the_folder(public_data):
    original = read_matrices(public_data / "originals" / "cora.content.gz")
    folder = read_matrices(public_data / "cora")
    assert all((original.views[name] != view).nnz == 0 for name, view in folder.views.items())
    assert original.labels.tolist() == folder.labels.tolist()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.fvecs", vecs(DATA, "f")[:-1], "not whole vectors"),
        ("a.fvecs", b"", "not whole vectors"),
        ("a.fvecs", vecs(DATA, "f") + struct.pack("<5i", 3, 0, 0, 0, 0), "vector 6"),
        ("a-idx3-ubyte", idx(DATA)[:-1], "do not match"),
        ("a-idx3-ubyte", struct.pack(">2x2B2I", 8, 2, 2**31, 2**31), "do not match"),
        ("a-idx3-ubyte.gz", gzip.compress(idx(DATA))[:-9], "idx file"),
        ("a.npy", b"", "NumPy file"),
        ("a.npz", b"PK\3\4", "NumPy file"),
        ("a.hdf5", b"<html>", "HDF5 file"),
        ("a.mat", b"version https://git-lfs" * 9, "MATLAB file"),
        ("a.content", b"1\t0\t1\tx\n2\t0\tx\n", "line 2 has 3 values"),
        ("a.content", b"1\t0\tx\n1\t1\tx\n", "line 2 repeats the id"),
        ("a.content", b"1\t0\tx\n2\tno\tx\n", "line 2 has a feature"),
        ("a.cites", b"1\t2\n", r"needs a \.content"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HashweaveError, match=f"{name}.*{message}"):
        read_matrices(tmp_path / name)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([5, -1, 5], [5, -1, 5]),
        ([1, -1, 1], [1, 0, 1]),
        ([2.0, np.nan, 3.0], [2, -1, 3]),
        (["b", "", " a"], [1, -1, 0]),
        (["b", None, "a"], [1, -1, 0]),
        ([True, False, True], [1, 0, 1]),
        ([[0, 1], [0, 0], [1, 0]], [1, -1, 0]),
        ([[1, 1], [-1, -1], [1, -1]], [[1, 1], [0, 0], [1, 0]]),
    ],
)
def test_forms_of_labels(labels, expected):
    assert Dataset(DATA[:3], labels).labels.tolist() == expected


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"labels": [0, 1]}, "each of the 3 rows"),
        ({"labels": [0.5, 1, 2]}, "0.5 is neither"),
        ({"labels": DATA[:3]}, "only 0 and 1"),
        ({"pairs": [[0, 3]]}, "row 3"),
        ({"split": [0, 1, 7]}, "1 for a query"),
    ],
)
def test_bad_facts_about_rows(facts, message):
    with pytest.raises(HashweaveError, match=message):
        Dataset(DATA[:3], **facts)
