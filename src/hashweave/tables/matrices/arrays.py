"""NumPy's .npy and .npz files, and folders with one such file a view. Nothing is unpickled."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hashweave.errors import FileError, unknown_name
from hashweave.tables.matrices.dataset import Dataset
from hashweave.tables.matrices.opening import files_in, reading
from hashweave.tables.matrices.variables import ROW_FACTS, assemble
from hashweave.views import checked_csr

SUFFIXES = (".npy", ".npz")
_INDICES = {"indices", "indptr", "offsets", "coords", "row", "col"}


def read_arrays(path: Path, *, mapped: bool = False) -> dict[str, Any]:
    """Read the arrays in a file by name. A lone one, dense or sparse, takes the file's name.

    With `mapped`, the content of a .npy file stays on the disk until it is used.
    """
    with reading(path, "a NumPy file of numbers or text"), path.open("rb") as file:
        # NumPy takes any other content for a pickle, and would advise loading it unsafely.
        if not (start := file.read(6)).startswith((b"\x93NUMPY", b"PK")):
            raise ValueError("it was not written by numpy.save, numpy.savez or SciPy's save_npz")
        if not start.startswith(b"PK"):
            return {path.stem: np.load(path, "r" if mapped else None, allow_pickle=False)}
        file.seek(0)
        loaded = np.load(file, allow_pickle=False)
        if {"format", "shape", "data"} <= set(loaded.files):
            return {path.stem: _read_sparse(path, loaded)}
        arrays = {name: _member(loaded, name) for name in loaded.files}
        return {path.stem: arrays.popitem()[1]} if len(arrays) == 1 else arrays


def _member(archive: Any, name: str) -> np.ndarray:
    if not isinstance(array := archive[name], np.ndarray):
        raise ValueError(f"{name!r} in it is not an array")
    return array


def _read_sparse(path: Path, archive: Any) -> sparse.csr_array:
    # SciPy casts indices unseen, so that 1.5 and 2**32 + 1 may both become 1.
    largest = max(int(_member(archive, "shape").max()), 2**31 - 1)
    for name in sorted(_INDICES.intersection(archive.files)):
        indices = _member(archive, name)
        if indices.dtype.kind not in "iu" and (indices % 1 != 0).any():
            raise ValueError(f"its {name!r} holds an index that is not a whole number")
        if name != "indptr" and ((indices < -largest) | (indices > largest)).any():
            raise ValueError(f"its {name!r} holds an index that is out of range")
    return checked_csr("it", sparse.load_npz(path))


def read_array(path: Path, *, mapped: bool = False) -> Any:
    arrays = read_arrays(path, mapped=mapped)
    if len(arrays) != 1:
        raise FileError(f"{path} holds {len(arrays)} arrays, and one is needed here.")
    return next(iter(arrays.values()))


def read_numpy(path: Path, labels: str | None) -> Dataset:
    arrays = read_arrays(path)
    if len(arrays) == 1:
        return Dataset(arrays)
    return assemble(arrays, labels, transposable=False)


def read_folder(folder: Path, labels: str | None) -> Dataset:
    """Read one view a file, beside the optional labels, split, pairs and groups."""
    arrays: dict[str, Any] = {}
    for path in files_in(folder):
        if path.suffix.lower() in SUFFIXES:
            if path.stem in arrays:
                raise FileError(f"{folder} has two files for {path.stem!r}. Remove one of them.")
            arrays[path.stem] = read_array(path)
    if labels is not None and labels not in arrays:
        raise unknown_name("file of labels", labels, arrays)
    if labels is None and "labels" not in arrays:
        return assemble(arrays, None, transposable=False)
    facts = {name: arrays.pop(name) for name in ROW_FACTS if name in arrays}
    facts["labels"] = arrays.pop(labels or "labels")
    arrays.pop("labels", None)
    if not arrays:
        raise FileError(
            f"{folder} holds no view. Put one .npy or .npz file a view there, or name a table."
        )
    return Dataset(arrays, **facts)
