import sys

import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from hashweave import HashweaveError
from hashweave.tables.matrices import read_matrices
from hashweave.views import to_dense

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(7, 3)), RNG.normal(size=(7, 5))
LABELS = np.array([[1.0, 2, 3, 1, 2, 3, 1]]).T


def save_v5(path, variables):
    def convert(value):
        if isinstance(value, dict):
            return {field: convert(inner) for field, inner in value.items()}
        if not isinstance(value, list):
            return value
        cells = np.empty((1, len(value)), dtype=object)
        for place, item in enumerate(value):
            cells[0, place] = item
        return cells

    savemat(path, convert(variables))


def save_v73(path, variables):
    """Write the layout of MATLAB's -v7.3: reversed axes, references for cells, CSC for sparse."""

    def write(group, name, value):
        if isinstance(value, dict):
            node = group.create_group(name)
            for field, inner in value.items():
                write(node, field, inner)
        elif isinstance(value, list):
            store = group.file.require_group("#refs#")
            cells = [[write(store, str(len(store)), item).ref] for item in value]
            node = group.create_dataset(name, data=cells, dtype=h5py.ref_dtype)
        elif isinstance(value, str):
            node = group.create_dataset(name, data=np.array([[ord(c)] for c in value], "u2"))
            node.attrs["MATLAB_class"] = np.bytes_("char")
        elif sparse.issparse(value):
            node, matrix = group.create_group(name), sparse.csc_array(value)
            node.attrs["MATLAB_sparse"] = np.uint64(matrix.shape[0])
            node["data"] = matrix.data
            node["ir"], node["jc"] = matrix.indices.astype("u8"), matrix.indptr.astype("u8")
        else:
            node = group.create_dataset(name, data=np.atleast_2d(value).T)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            write(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.fixture(params=[save_v5, save_v73])
def read(request, tmp_path):
    def write_and_read(variables, **options):
        request.param(tmp_path / "data.mat", variables)
        return read_matrices(tmp_path / "data.mat", **options)

    return write_and_read


def assert_views(dataset, **expected):
    assert dataset.views.keys() == expected.keys()
    for name, matrix in expected.items():
        np.testing.assert_array_equal(to_dense(dataset.views[name]), matrix)


@pytest.mark.parametrize("shape", [(3, 2), (2, 3)])
def test_a_matrix_keeps_its_shape(read, shape):
    matrix = np.arange(6.0).reshape(shape)
    assert_views(read({"X": matrix}), X=matrix)


@pytest.mark.parametrize(
    "variables",
    [
        {"X": [A, B], "Y": LABELS},
        {"X": [A.T, B.T], "gt": LABELS.T},
        {"X": [A.T, sparse.csc_array(B)], "truelabel": [LABELS, LABELS]},
        {"X": [A.T, B.T], "Y": np.eye(3)[LABELS.astype(int).ravel() - 1].T},
        {"X": [A, B], "labels": list("abcabca")},
        {"data": {"X": [A, B], "y": LABELS}},
    ],
)
def test_cell_arrays_of_views_in_either_orientation(read, variables):
    dataset = read(variables)
    assert_views(dataset, X1=A, X2=B)
    assert (dataset.labels - dataset.labels[0]).tolist() == [0, 1, 2, 0, 1, 2, 0]


def test_without_labels_the_records_lie_along_the_shared_length(read):
    assert_views(read({"X": [A.T, B.T]}), X1=A, X2=B)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize(
    ("view", "names"),
    [
        ("I", "I_tr I_te L_tr L_te"),
        ("X", "Xtrain Xtest Ytrain Ytest"),
        ("data", "traindata testdata traingnd testgnd"),
        ("X", "XDatabase XTest databaseL testL"),
    ],
)
def test_train_and_test_variables_make_the_split(read, view, names, turn):
    # The test part is square, so only the training part shows which way it lies.
    parts = map(turn, (A[:4], A[4:], LABELS[:4], LABELS[4:]))
    dataset = read(dict(zip(names.split(), parts, strict=True)))
    assert_views(dataset, **{view: A})
    assert dataset.split.tolist() == [0, 0, 0, 0, 1, 1, 1]
    assert dataset.labels.tolist() == LABELS.ravel().tolist()


def test_unlabelled_train_and_test_columns(read):
    assert_views(read({"Xtrain": B[:4].T, "Xtest": B[4:].T}), X=B)


def test_a_database_beside_the_training_rows(read):
    dataset = read({"I_tr": B[:2], "I_db": B[2:5], "I_te": B[5:]})
    assert dataset.split.tolist() == [2, 2, 0, 0, 0, 1, 1]


def test_y_is_a_view_when_it_is_no_labels(read):
    dataset = read({"X": A, "Y": B})
    assert_views(dataset, X=A, Y=B)
    assert dataset.labels is None


def test_what_is_left_out_is_reported(read):
    dataset = read({"fea": A, "gnd": LABELS, "k": 3.0, "about": "text", "centres": np.eye(2)})
    assert_views(dataset, fea=A)
    assert all(name in dataset.notes[0] for name in ("k", "about", "centres"))


@pytest.mark.parametrize(
    "other",
    [[1.0, 2.0], ["text", np.eye(2)], {"k": 3.0}, A * 1j, sparse.csc_array(np.eye(2, dtype=bool))],
)
def test_a_variable_of_another_class_is_left_out(read, other):
    dataset = read({"X": A, "gnd": LABELS, "other": other})
    assert_views(dataset, X=A)
    assert "other" in dataset.notes[0]


def test_v73_text_of_three_dimensions_and_a_broken_variable(tmp_path):
    save_v73(path := tmp_path / "data.mat", {"X": A, "S": sparse.csc_array(B)})
    with h5py.File(path, "r+") as file:
        file["pages"] = np.full((2, 5, 3), ord("x"), "u2")
        file["pages"].attrs["MATLAB_class"] = np.bytes_("char")
        del file["S/jc"]
    dataset = read_matrices(path)
    assert_views(dataset, X=A)
    assert "pages" in dataset.notes[0]
    assert "Left out S, which cannot be read" in dataset.notes[1]


def test_a_v5_variable_that_scipy_refuses(tmp_path):
    savemat(path := tmp_path / "data.mat", {"about": "abcdef", "X": A})
    # Six characters are declared, and the bytes now spell three.
    path.write_bytes(path.read_bytes().replace(b"abcdef", "ééé".encode()))
    dataset = read_matrices(path)
    assert_views(dataset, X=A)
    assert "Left out about, which cannot be read" in dataset.notes[0]


def test_labels_can_be_named(read):
    assert read({"X": A, "kind": LABELS}, labels="kind").labels[2] == 3
    with pytest.raises(HashweaveError, match="Did you mean 'kind'"):
        read({"X": A, "kind": LABELS}, labels="knd")


@pytest.mark.parametrize(
    "variables", [{"X": A, "gnd": LABELS[:6]}, {"X": [A, B[:6]], "gnd": LABELS}, {"X": [A, B[:6]]}]
)
def test_lengths_that_differ_are_refused(read, variables):
    with pytest.raises(HashweaveError, match=r"data\.mat.*records"):
        read(variables)


@pytest.mark.parametrize("save", [save_v5, save_v73])
def test_a_file_cut_short_is_named(tmp_path, save):
    path = tmp_path / "cut.mat"
    save(path, {"X": A})
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(HashweaveError, match=r"cut\.mat"):
        read_matrices(path)


def test_v73_names_its_extra(tmp_path, monkeypatch):
    save_v73(tmp_path / "new.mat", {"X": A})
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(HashweaveError, match="'mat' extra"):
        read_matrices(tmp_path / "new.mat")


def test_the_original_wiki_file_equals_the_folder(public_data):
    original = read_matrices(public_data / "originals" / "wikiData.mat")
    folder = read_matrices(public_data / "wiki")
    np.testing.assert_allclose(original.views["I"], folder.views["image"], rtol=1e-6)
    np.testing.assert_allclose(original.views["T"], folder.views["text"], rtol=1e-6)
    assert original.split.tolist() == folder.split.tolist()
    assert (original.labels - 1).tolist() == folder.labels.tolist()
