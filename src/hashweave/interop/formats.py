"""The file formats. Each writer takes batches of ids and codes, and a path that is its own."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from hashweave.collection import Coded, CodedRecords
from hashweave.errors import import_extra


def write_npy(path: Path, records: CodedRecords, batches: Iterable[Coded]) -> None:
    header = {"descr": "|u1", "fortran_order": False, "shape": (len(records), _width(records))}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for _, codes in batches:
            file.write(codes.tobytes())


def write_faiss(path: Path, records: CodedRecords, batches: Iterable[Coded]) -> None:
    """faiss takes whole bytes only. The padding is zero in every code, so it adds no distance."""
    faiss = import_extra("faiss", "faiss")
    index = faiss.IndexBinaryFlat(8 * _width(records))
    for _, codes in batches:
        index.add(codes)
    # Through Python's file, whose errors say what went wrong and whose names may be any text.
    with path.open("wb") as file:
        faiss.write_index_binary(index, faiss.PyCallbackIOWriter(file.write))


def write_parquet(path: Path, records: CodedRecords, batches: Iterable[Coded]) -> None:
    """Polars cannot append to a file, so it streams from a part for each batch."""
    schema = {"id": pl.String, "code": pl.Binary}
    # Named after `path`, so that it is cleared with it after a kill.
    room = tempfile.TemporaryDirectory(prefix=f"{path.name}-", dir=path.parent)
    with room as folder, _as_os_error():
        parts = [Path(folder, "empty")]
        pl.DataFrame(schema=schema).write_parquet(parts[0])
        for number, (ids, codes) in enumerate(batches):
            column = pl.Series(codes).arr.to_list().cast(pl.Binary)
            parts.append(Path(folder, str(number)))
            pl.DataFrame({"id": ids, "code": column}, schema).write_parquet(parts[-1])
        joined = pl.scan_parquet(parts, glob=False, hive_partitioning=False)
        joined.sink_parquet(path, metadata={"hashweave.n_bits": str(records.n_bits)})


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Polars reports a full disk as a fault in the Parquet file."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error).rpartition("IO error: ")[2]) from error


def _width(records: CodedRecords) -> int:
    return (records.n_bits + 7) // 8


WRITERS: dict[str, Callable[[Path, CodedRecords, Iterable[Coded]], None]] = {
    "faiss": write_faiss,
    "npy": write_npy,
    "parquet": write_parquet,
}
