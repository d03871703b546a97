"""Taking float vectors in, and keeping them for the rerank: in memory, or behind a memory map."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from hashweave._system.batches import batch_size
from hashweave._system.files import writing
from hashweave.errors import InputError
from hashweave.index.arguments import Floats, as_floats, as_matrix
from hashweave.index.vectors.quantiser import MAX_WIDTH

Vectors = ArrayLike | Iterable[ArrayLike]

_LARGEST_TO_JOIN = 64 << 20


def take_in(vectors: Vectors, metric: str, width: int | None, *, own: bool) -> Floats:
    """Check vectors, and return them as one matrix, which is on disk unless they were in memory.

    `own` asks for a copy of an array in memory, which its caller may go on to change.
    """
    if isinstance(vectors, Iterator):
        return _spooled(vectors, metric, width)
    matrix = _shaped(vectors, width, 0)
    is_ready = matrix.dtype == np.float32 and matrix.flags.c_contiguous and matrix.flags.aligned
    is_mapped = isinstance(vectors, np.memmap) and vectors.filename is not None
    if is_mapped and not is_ready:
        return _spooled((matrix[some] for some in batches(matrix.shape)), metric, matrix.shape[1])
    floats = as_floats(matrix, "vectors", directed=metric == "cosine")
    return floats.copy() if own and is_ready and not is_mapped else floats


def batches(shape: tuple[int, ...]) -> Iterator[slice]:
    n_rows, step = shape[0], batch_size(8 * shape[1])
    return (slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step))


def joined(matrices: tuple[Floats, ...], more: Floats) -> tuple[Floats, ...]:
    """Append a matrix. Small ones are merged, so that many calls of `add` leave only a few."""
    while matrices and matrices[-1].shape[1] == more.shape[1]:
        if (
            matrices[-1].nbytes > 2 * more.nbytes
            or matrices[-1].nbytes + more.nbytes > _LARGEST_TO_JOIN
        ):
            break
        matrices, more = matrices[:-1], np.concatenate([matrices[-1], more])
    return (*matrices, more)


def _shaped(vectors: object, width: int | None, first_row: int) -> np.ndarray:
    matrix = as_matrix(vectors, "vectors", width, first_row)  # type: ignore[arg-type]
    if not 1 <= matrix.shape[1] <= MAX_WIDTH:
        raise InputError(
            f"A vector needs 1 to {MAX_WIDTH:,} values, not {matrix.shape[1]:,}. "
            "To start an empty index, pass np.empty((0, width))."
        )
    return matrix


def _spooled(stream: Iterator[ArrayLike], metric: str, width: int | None) -> Floats:
    """The file has no name, and the system deletes it when the last map of it goes."""
    n_rows, target = 0, f"the vectors to a temporary file in {tempfile.gettempdir()}"
    with writing(target):
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    with file:
        for batch in stream:  # Its own errors are not ones of writing.
            matrix = _shaped(batch, width, n_rows)
            floats = as_floats(matrix, "vectors", directed=metric == "cosine", first_row=n_rows)
            n_rows, width = n_rows + len(floats), floats.shape[1]
            with writing(target):
                floats.tofile(file)
        if not n_rows:
            return _shaped(np.empty((0, width or 0), np.float32), width, 0)
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(data, np.float32).reshape(n_rows, -1)
