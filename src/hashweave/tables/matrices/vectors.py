"""The formats of search and image benchmarks: TEXMEX vectors, ann-benchmarks HDF5 and MNIST idx."""

import math
import re
from pathlib import Path

import numpy as np

from hashweave.errors import FileError, import_extra
from hashweave.tables.matrices.dataset import DATABASE, QUERY, Dataset
from hashweave.tables.matrices.opening import files_in, plain_name, read_bytes, reading
from hashweave.tables.matrices.variables import assemble

_VECS_TYPES = {".fvecs": "<f4", ".bvecs": "u1", ".ivecs": "<i4"}
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_DISTANCES = {"euclidean": "euclidean", "hamming": "euclidean", "angular": "cosine"}

VECS_NAME = re.compile(r".*\.[fb]vecs")
IDX_NAME = re.compile(r".*[-.]idx[2-9]?(-ubyte)?")


def read_vecs(path: Path) -> np.ndarray:
    """Read vectors that each start with their length, as a 32-bit integer."""
    suffix = Path(plain_name(path)).suffix
    with reading(path, f"a {suffix} file"):
        content = read_bytes(path)
        item = np.dtype(_VECS_TYPES[suffix])
        width = int.from_bytes(content[:4], "little", signed=True)
        if width < 1 or len(content) % (4 + width * item.itemsize):
            raise ValueError(f"its {len(content):,} bytes are not whole vectors of length {width}")
        rows = np.frombuffer(content, [("width", "<i4"), ("values", item, (width,))])
        if (odd := np.flatnonzero(rows["width"] != width)).size:
            raise ValueError(f"vector {odd[0]} is not of length {width}, as the first is")
        return np.array(rows["values"])


def _with_queries(database: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if database.shape[1:] != queries.shape[1:]:
        raise FileError(
            f"The database has shape {database.shape} and the queries have shape {queries.shape}."
        )
    split = np.repeat([DATABASE, QUERY], [len(database), len(queries)])
    return np.concatenate([database, queries]), split


def _only(folder: Path, pattern: str, what: str) -> Path:
    found = [path for path in files_in(folder) if re.search(pattern, plain_name(path))]
    if len({plain_name(path) for path in found}) != 1:
        raise FileError(f"{folder} must hold one file of {what}, and it holds {len(found)}.")
    return found[0]


def read_texmex(path: Path) -> Dataset:
    """Read one file, or a folder with NAME_base and NAME_query files."""
    if not path.is_dir():
        return Dataset({"vectors": read_vecs(path)})
    base, query = (
        read_vecs(_only(path, rf"{part}\.[fb]vecs$", f"{part} vectors, as in sift_{part}.fvecs"))
        for part in ("base", "query")
    )
    vectors, split = _with_queries(base, query)
    return Dataset({"vectors": vectors}, split=split)


def read_hdf5(path: Path, labels: str | None) -> Dataset:
    """Read ann-benchmarks' train and test matrices, or any other matrices at a file's top level."""
    h5py = import_extra("h5py", "mat")
    with reading(path, "an HDF5 file"), h5py.File(path, "r") as file:
        arrays = {name: node[()] for name, node in file.items() if isinstance(node, h5py.Dataset)}
        distance = file.attrs.get("distance", "euclidean")
        distance = distance.decode() if isinstance(distance, bytes) else str(distance)
    if not {"train", "test"} <= arrays.keys() <= {"train", "test", "neighbors", "distances"}:
        if distance in _DISTANCES:
            arrays = {name: np.asarray(array) for name, array in arrays.items()}
            return assemble(arrays, labels, transposable=False)
    elif distance in _DISTANCES:
        vectors, split = _with_queries(arrays["train"], arrays["test"])
        return Dataset({"vectors": vectors}, split=split, distance=_DISTANCES[distance])
    raise FileError(f"{path} is for the {distance} distance. Known: {', '.join(_DISTANCES)}.")


def read_idx(path: Path) -> np.ndarray:
    """Read an array behind a header of two zero bytes, a type, and big-endian sizes."""
    with reading(path, "an idx file"):
        content = read_bytes(path)
        if len(content) < 8 or content[:2] != b"\0\0" or content[2] not in _IDX_TYPES:
            raise ValueError("it does not start as one does")
        item = np.dtype(_IDX_TYPES[content[2]])
        shape = np.frombuffer(content, ">u4", count=content[3], offset=4).tolist()
        start = 4 + 4 * len(shape)
        if len(content) != start + math.prod(shape) * item.itemsize:
            raise ValueError(f"its {len(content):,} bytes do not match its shape, {tuple(shape)}")
        values = np.frombuffer(content, item, offset=start).astype(item.newbyteorder("="))
        return values.reshape(shape[0], -1) if len(shape) > 1 else values


def _images_and_labels(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    name = re.sub(r"images([-.])idx\d", r"labels\1idx1", plain_name(path))
    beside = [file for file in files_in(path.parent) if plain_name(file) == name and file != path]
    return read_idx(path), read_idx(beside[0]) if beside and "labels" in name else None


def read_mnist(path: Path) -> Dataset:
    """Read one file of images, or a folder with training and test images. Labels lie beside."""
    if not path.is_dir():
        pixels, labels = _images_and_labels(path)
        return Dataset({"pixels": pixels}, labels=labels)
    train, train_labels = _images_and_labels(_only(path, "train-images[-.]idx", "training images"))
    test, test_labels = _images_and_labels(_only(path, "(t10k|test)-images[-.]idx", "test images"))
    pixels, split = _with_queries(train, test)
    if train_labels is None or test_labels is None:
        return Dataset({"pixels": pixels}, split=split)
    return Dataset({"pixels": pixels}, split=split, labels=np.append(train_labels, test_labels))
