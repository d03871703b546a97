"""Data sets that are already numbers, in the forms that hashing research passes them around."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hashweave._system.files import PathLike
from hashweave.errors import FileError, InputError
from hashweave.tables.matrices import arrays, linqs, matlab, vectors
from hashweave.tables.matrices.dataset import Dataset
from hashweave.tables.matrices.opening import files_in, plain_name, reading

__all__ = ["Dataset", "holds_matrices", "read_matrices"]

Reader = Callable[[Path, str | None], Dataset]


def _with_fixed_labels(read: Callable[[Path], Dataset]) -> Reader:
    def reader(path: Path, labels: str | None) -> Dataset:
        if labels is not None:
            raise InputError(f"this format has no named variables, so none is {labels!r}.")
        return read(path)

    return reader


def _file_reader(path: Path) -> Reader | None:
    name = plain_name(path)
    if name.endswith(arrays.SUFFIXES):
        return arrays.read_numpy
    if name.endswith(".mat"):
        return matlab.read_matlab
    if name.endswith((".hdf5", ".h5")):
        return vectors.read_hdf5
    if name.endswith((".content", ".cites")):
        return _with_fixed_labels(linqs.read_linqs)
    if vectors.VECS_NAME.fullmatch(name):
        return _with_fixed_labels(vectors.read_texmex)
    if vectors.IDX_NAME.fullmatch(name):
        return _with_fixed_labels(vectors.read_mnist)
    return None


def _reader(path: Path) -> Reader | None:
    if not path.is_dir():
        return _file_reader(path)
    readers = {file: reader for file in files_in(path) if (reader := _file_reader(file))}
    if arrays.read_numpy in readers.values():
        return arrays.read_folder
    if not {matlab.read_matlab, vectors.read_hdf5}.isdisjoint(readers.values()):
        names = ", ".join(file.name for file in readers)
        raise FileError(f"{path} is a folder. Name one of its files: {names}.")
    return next(iter(readers.values()), None)


def holds_matrices(path: PathLike) -> bool:
    """Tell from its name, or from the names in it, whether `read_matrices` takes this path."""
    return _reader(Path(path)) is not None


def read_matrices(path: PathLike, *, labels: str | None = None) -> Dataset:
    """Read a data set. `labels` names the variable or file of labels, where its name is unusual."""
    source = Path(path)
    if not source.exists():
        raise FileError(f"There is no file or folder {source}.")
    reader = _reader(source)
    if reader is None:
        raise FileError(
            f"{source} is not a folder of .npy and .npz views, nor a .npy, .npz, .mat, .hdf5, "
            ".fvecs, .bvecs, .content or idx file."
        )
    with reading(source, "a data set"):
        try:
            return replace(reader(source, labels), name=source.resolve().name)
        except InputError as error:
            raise FileError(f"In {source}: {error}") from error
