"""MATLAB files: v5 to v7 through SciPy, and v7.3, which is HDF5, through h5py."""

import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hashweave.errors import FileError, InputError, import_extra
from hashweave.tables.matrices.dataset import Dataset
from hashweave.tables.matrices.opening import reading
from hashweave.tables.matrices.variables import assemble
from hashweave.views import checked_csr

_HDF5_MARK = b"\x89HDF\r\n\x1a\n"

# If the file cannot be read whole, and is not cut short, each variable is tried alone.
_LOADER = """
import pickle, sys, warnings, scipy.io
def load(file):
    try:
        return scipy.io.loadmat(file)
    except OSError:
        raise
    except Exception as error:
        return error
with warnings.catch_warnings(record=True) as caught, open(sys.argv[1], "rb") as file:
    if isinstance(found := load(file), Exception) and scipy.io.matlab.matfile_version(file)[0]:
        parts = {name: load(part) for name, part in scipy.io.matlab.varmats_from_mat(file)}
        found = {name: x.get(name) if type(x) is dict else x for name, x in parts.items()}
pickle.dump((found, [str(warning.message) for warning in caught]), sys.stdout.buffer, 5)
"""


def read_matlab(path: Path, labels: str | None) -> Dataset:
    variables = _read_variables(path)
    faults = {name: x for name, x in variables.items() if isinstance(x, Exception)}
    notes = tuple(f"Left out {name}, which cannot be read: {x}" for name, x in faults.items())
    try:
        sound = {name: x for name, x in variables.items() if name not in faults}
        dataset = assemble(sound, labels, transposable=True)
    except InputError as error:
        if not faults:
            raise
        raise FileError(f"Cannot read {path} as a MATLAB file. {error} {notes[0]}") from error
    dataset.notes += notes
    return dataset


def _read_variables(path: Path) -> dict[str, Any]:
    """Read variables in the shapes that MATLAB shows.

    A cell array becomes a list, or an array of text. A struct gives its fields as variables, and
    anything else, such as an object, is None. What cannot be read is the exception that it raised.
    """
    with reading(path, "a MATLAB file"):
        with path.open("rb") as file:
            head = file.read(520)
        if _HDF5_MARK in (head[:8], head[512:]):
            with import_extra("h5py", "mat").File(path, "r") as file:
                return _open_structs(_each(_from_hdf5, file))
        return _open_structs(_each(_from_v5, _load_apart(path)))


def _each(convert: Callable[[Any], Any], variables: Any) -> dict[str, Any]:
    found = {}
    for name in variables:
        try:
            if not name.startswith(("#", "__")):
                found[name] = convert(variables[name])
        except Exception as error:
            found[name] = error
    return found


def _load_apart(path: Path) -> dict[str, Any]:
    """Run SciPy's reader in a process of its own, for one wrong byte can crash it."""
    done = subprocess.run([sys.executable, "-P", "-c", _LOADER, path], capture_output=True)
    if done.returncode:
        how = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(how or "SciPy's reader crashed, so it is damaged, or memory ran out")
    outcome, remarks = pickle.loads(done.stdout)
    for remark in remarks:
        warnings.warn(f"{path}: {remark}", stacklevel=2)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _open_structs(variables: dict[str, Any]) -> dict[str, Any]:
    """The fields of a lone struct keep their names; train.X and test.X become train_X, test_X."""
    lone = len(variables) == 1
    opened = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            for field, inner in _open_structs(value).items():
                opened[field if lone else f"{name}_{field}"] = inner
        else:
            opened[name] = value
    return opened


def _cell_array(cells: list[Any]) -> Any:
    flat = [item for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
    flat = [None if isinstance(item, dict) else item for item in flat]
    if flat and all(isinstance(item, np.ndarray) and item.shape == (1,) for item in flat):
        return np.concatenate(flat)
    return flat or None


def _from_v5(value: Any) -> Any:
    if isinstance(value, Exception):
        raise value
    if sparse.issparse(value):
        return checked_csr("a variable", value)
    if type(value) is not np.ndarray or not value.size:
        return None
    if value.dtype.names:
        if value.size != 1:
            return None
        return _each(_from_v5, {field: value[field].item() for field in value.dtype.names})
    if value.dtype == object:
        return _cell_array([_from_v5(cell) for cell in value.ravel(order="F")])
    return value


def _from_hdf5(node: Any) -> Any:
    if "MATLAB_sparse" in node.attrs:
        starts = node["jc"][()].astype(np.int64)
        # An all-zero matrix has neither values nor row numbers.
        values, rows = (node[key][()] if key in node else np.zeros(0) for key in ("data", "ir"))
        shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
        matrix = sparse.csc_array((values, rows.astype(np.int64), starts), shape=shape)
        return checked_csr("a variable", matrix)
    if "MATLAB_empty" in node.attrs or "MATLAB_object_decode" in node.attrs:
        return None
    if hasattr(node, "keys"):
        return _each(_from_hdf5, node)
    stored = np.asarray(node[()])
    if stored.dtype == object:
        return _cell_array([_from_hdf5(node.file[reference]) for reference in stored.ravel()])
    # MATLAB stores columns first, so HDF5 shows every array with its axes reversed.
    matrix = stored.T
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array(["".join(map(chr, row)) for row in matrix.reshape(len(matrix), -1)])
    return matrix
