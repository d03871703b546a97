"""The public face of the vector index: its arguments, errors and files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hashweave import _native
from hashweave._system import forks
from hashweave._system.files import PathLike, check_replaceable, replacing
from hashweave._system.formats import damaged
from hashweave.errors import InputError, counted, unknown_name
from hashweave.index.arguments import (
    OutOfMemoryError,
    as_floats,
    as_matrix,
    as_rows,
    check_mask,
    check_threads,
    clamp,
)
from hashweave.index.file import MappedFile
from hashweave.index.results import Scored
from hashweave.index.vectors.file import SIGNATURE, read_state, write_state
from hashweave.index.vectors.originals import Vectors, take_in
from hashweave.index.vectors.quantiser import METRICS
from hashweave.index.vectors.segments import aligned_zeros
from hashweave.index.vectors.state import IndexState

_COPY = "The copied index"
_CORE_ERRORS = (_native.Refused, _native.DamagedVector, MemoryError)


class VectorIndex:
    """Approximate search of float vectors, through codes of a bit a dimension.

    `metric` is "cosine", "ip" (inner product) or "l2" (Euclidean distance). `vectors` is a matrix,
    which is copied; a `numpy.memmap`, which is read where it lies and must not change; or an
    iterator of matrices, which go to a temporary file. Rows are numbered from 0 in the order added.

    A search scans the codes and then reranks the best rows by their vectors. With
    `keep_vectors=False` there are only the codes, and scores are estimates.

    Any method may be called from several threads at once. A search sees the rows that were there
    when it began.
    """

    def __init__(
        self, vectors: Vectors, metric: str = "cosine", *, keep_vectors: bool = True
    ) -> None:
        if not isinstance(metric, str) or metric not in METRICS:
            raise unknown_name("metric", metric, METRICS)
        self._file: MappedFile | None = None
        self._writing = forks.new_lock()
        with self._wording():
            matrix = take_in(vectors, metric, None, own=keep_vectors)
            empty = IndexState.empty(metric, matrix.shape[1], keep_vectors=keep_vectors)
            self._state = empty.extended(matrix)

    @property
    def metric(self) -> str:
        """The metric: "cosine", "ip" or "l2"."""
        return self._state.quantiser.metric

    @property
    def width(self) -> int:
        """The number of values in a vector."""
        return self._state.quantiser.width

    @property
    def nbytes(self) -> int:
        """The bytes that searches scan, in memory or in a mapped file. Vectors do not count."""
        state = self._state
        return state.segments.nbytes + state.quantiser.centres.nbytes

    @property
    def removed(self) -> NDArray[np.int64]:
        """The rows that were removed, in ascending order."""
        return self._state.segments.removed.copy()

    def __len__(self) -> int:
        return len(self._state.segments)

    def __repr__(self) -> str:
        state = self._state
        parts = len(state.quantiser.centres)
        kept = "" if state.matrices is not None else ", no vectors kept"
        gone = f", {len(self.removed):,} removed" if len(self.removed) else ""
        return (
            f"<VectorIndex of {len(self):,} x {self.width}, {self.metric}, "
            f"{counted(parts, 'partition')}{gone}{kept}>"
        )

    def add(self, vectors: Vectors) -> None:
        """Append rows: all of them, or none if the call fails or is interrupted."""
        with self._wording():
            matrix = take_in(vectors, self.metric, self.width, own=self._state.matrices is not None)
            with self._writing:
                self._state = self._state.extended(matrix)

    def remove(self, rows: ArrayLike) -> None:
        """Take rows out for good. No search finds them, and no saved file has their vectors.

        The other rows keep their numbers, and no number is given again. So `len(index)` and masks
        still count removed rows. Each call copies the codes: remove many rows at once.
        """
        with self._wording(), self._writing:
            self._state = self._state.without(as_rows(rows, len(self)))

    def search(
        self,
        queries: ArrayLike,
        k: int = 10,
        mask: ArrayLike | None = None,
        threads: int | None = None,
        candidates: int | None = None,
        rerank: bool = True,
    ) -> Scored:
        """Find about the `k` nearest rows of each query, nearest first.

        Scores are cosines, inner products or Euclidean distances. The result has shape
        `(n_queries, min(k, eligible rows))`; a lone vector is one query. `mask` has a boolean for
        each row, true where it may be returned. `threads` is the most to use.

        `candidates` is how many rows to rerank, by default as many as each query needs for a recall
        of 0.95. More also read more of the index, and `len(index)` makes the search exact. With
        `rerank=False` no vector is read, and scores are estimates.
        """
        state = self._state
        k = clamp("k", k, 1, max(1, state.size.rows))
        if candidates is not None:
            candidates = clamp("candidates", candidates, 1, max(1, state.size.rows))
        effort, originals = state.depth.effort(k, candidates), state.originals if rerank else None
        if originals is None:  # What the rerank would have cost goes to more partitions.
            effort = effort._replace(probes=2 * effort.probes)
        how = k, effort, originals, check_threads(threads)
        if self._file is not None:
            self._file.check_unchanged()
        try:
            # The checks can take as long as the search, so they run only if the core refuses.
            try:
                found = state.segments.core.search(queries, mask, *how)  # type: ignore[arg-type]
            except TypeError:
                found = None
            if found is None:
                matrix = as_matrix(queries, "queries", self.width)
                floats = as_floats(matrix, "queries", directed=self.metric == "cosine")
                found = state.segments.core.search(floats, check_mask(mask), *how)
        except _CORE_ERRORS as error:
            raise self._worded(error) from None
        return tuple.__new__(Scored, found)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the index and any vectors to a file, which readers see whole or not at all.

        It takes `force` to replace a file that is no such index.
        """
        check_replaceable(path, SIGNATURE, force)
        with self._wording(), replacing(path) as scratch, scratch.open("wb") as file:
            write_state(file, self._state)

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Map a saved index into memory. Its vectors stay on disk, and `add` leaves it as it is."""
        file = MappedFile(path)
        index = cls.__new__(cls)
        index._state = read_state(np.frombuffer(file.data, np.uint8), file.path)
        index._file, index._writing = file, forks.new_lock()
        return index

    # `copy`, and sending an index to another process, go through the bytes of its file.
    def __getstate__(self) -> bytes:
        file = io.BytesIO()
        with self._wording():
            write_state(file, self._state)
        return file.getvalue()

    def __setstate__(self, data: bytes) -> None:
        copy = aligned_zeros(len(data))
        copy[:] = np.frombuffer(data, np.uint8)
        self._state, self._file, self._writing = read_state(copy, _COPY), None, forks.new_lock()

    @contextmanager
    def _wording(self) -> Iterator[None]:
        if self._file is not None:
            self._file.check_unchanged()
        try:
            yield
        except _CORE_ERRORS as error:
            raise self._worded(error) from None

    def _worded(self, error: Exception) -> Exception:
        if isinstance(error, _native.Refused):
            return InputError(str(error))
        if isinstance(error, _native.DamagedVector):
            name = self._file.path if self._file else _COPY
            return damaged(name, f"the vector of row {error} fails its checksum")
        return OutOfMemoryError(
            "This needs more memory than is free. Search for fewer rows or with fewer queries at "
            "a time, and pass many vectors as a memory map or as an iterator of batches."
        )
