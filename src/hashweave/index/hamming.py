"""The public face of the compiled index: its arguments, errors and files."""

import io
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hashweave import _native
from hashweave._system.files import PathLike, check_replaceable, replacing
from hashweave.codes import Codes, check_codes
from hashweave.errors import HashweaveError, InputError, unknown_name
from hashweave.index.arguments import (
    OutOfMemoryError,
    as_floats,
    as_matrix,
    check_mask,
    check_threads,
    clamp,
)
from hashweave.index.file import (
    METHODS,
    SIGNATURE,
    Header,
    MappedFile,
    damaged,
    read_index,
    write_index,
)
from hashweave.index.kernels import choose_kernel
from hashweave.index.results import Nearest, Pairs, Scored, Within

_Result = TypeVar("_Result")

_MAX_ROWS = _native.MAX_ROWS
_CORE_ERRORS = (_native.Refused, _native.DamagedBlock, MemoryError)


class HammingIndex:
    """Exact search of binary codes by Hamming distance.

    `codes` is `uint8[n, ceil(n_bits / 8)]`, as `hashweave.pack` makes it, and is copied. `n_bits`
    is needed only where it is not a multiple of 8. Rows are numbered from 0 in the order added.

    `method` changes the speed and the memory, and never a result: "scan" compares every row, "mih"
    looks rows up by parts of their codes (multi-index hashing), and "auto" scans until the queries
    show that tables would pay.

    Any method may be called from several threads at once. A search sees the rows that were there
    when it began.
    """

    def __init__(self, codes: ArrayLike, n_bits: int | None = None, method: str = "auto") -> None:
        checked, n_bits = check_codes(codes, n_bits)
        self._start(Header(n_bits, 0, _check_method(method)), np.empty(0, np.uint8))
        self._call("Add fewer rows.", self._core.add, checked)

    def _start(
        self, header: Header, body: NDArray[np.uint8], file: MappedFile | None = None
    ) -> None:
        self._n_bits, self._method, self._file = header.n_bits, header.method, file
        self._kernel = choose_kernel()
        self._core = _native.Index(header.n_bits, header.method, self._kernel, header.n_rows, body)

    @property
    def n_bits(self) -> int:
        """The length of the codes."""
        return self._n_bits

    @property
    def method(self) -> str:
        """The method asked for: "auto", "scan" or "mih"."""
        return self._method

    @property
    def nbytes(self) -> int:
        """The bytes that the codes take, in memory or in a mapped file, and any tables built."""
        return self._core.n_bytes

    def __len__(self) -> int:
        return self._core.n_rows

    def __repr__(self) -> str:
        return (
            f"<HammingIndex of {len(self):,} {self._n_bits}-bit codes, "
            f"method {self._method}, kernel {self._kernel}>"
        )

    def add(self, codes: ArrayLike) -> None:
        """Append rows: all of them, or none if the call fails or is interrupted."""
        self._call("Add fewer rows.", self._core.add, self._check_codes(codes, "codes"))

    def search(
        self,
        queries: ArrayLike,
        k: int = 10,
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Nearest:
        """Find the `k` nearest rows of each query. Of rows at one distance, the lowest come first.

        The result has shape `(n_queries, min(k, eligible rows))`; a lone code is one query. `mask`
        has a boolean for each row, true where it may be returned. `threads` is the most to use,
        by default one for each core.
        """
        found = self._query(
            "Ask for a smaller k, or pass fewer queries at a time.",
            self._core.search,
            queries,
            mask,
            clamp("k", k, 1, _MAX_ROWS),
            threads,
        )
        return tuple.__new__(Nearest, found)

    def search_real(
        self,
        queries: ArrayLike,
        k: int = 10,
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Scored:
        """Like `search`, for queries that keep a real value for each bit, as from `project`.

        A row scores the sum of the query's values at its 1-bits less the sum at its 0-bits, and the
        highest come first. Each query is first rounded to about seven binary digits.
        """
        found = self._call(
            "Ask for a smaller k, or pass fewer queries at a time.",
            self._core.search_real,
            as_floats(as_matrix(queries, "queries", self._n_bits), "queries", directed=False),
            check_mask(mask),
            clamp("k", k, 1, _MAX_ROWS),
            check_threads(threads),
        )
        return Scored(*found)

    def within(
        self,
        queries: ArrayLike,
        radius: int = 2,
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Within:
        """Find all rows at a distance of `radius` or less from each query."""
        found = self._query(
            "Use a smaller radius, or pass fewer queries at a time.",
            self._core.within,
            queries,
            mask,
            clamp("radius", radius, 0, self._n_bits),
            threads,
        )
        return tuple.__new__(Within, found)

    def pairs(
        self, radius: int, *, mask: ArrayLike | None = None, threads: int | None = None
    ) -> Pairs:
        """Find all pairs of rows at a distance of `radius` or less. `mask` must keep both rows."""
        first, second, distances = self._call(
            "Use a smaller radius, or mask out repeated codes: n copies make n(n − 1)/2 pairs.",
            self._core.pairs,
            check_mask(mask),
            clamp("radius", radius, 0, self._n_bits),
            check_threads(threads),
        )
        return Pairs(first, second, distances)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the index to a file, which readers see whole or not at all.

        It takes `force` to replace a file that is no such index.
        """
        check_replaceable(path, SIGNATURE, force)
        with replacing(path) as scratch, scratch.open("wb") as file:
            self._call("", write_index, file, self._core, self._n_bits, self._method)

    @classmethod
    def open(cls, path: PathLike, *, method: str | None = None) -> Self:
        """Map a saved index into memory, with the method that it had unless one is given.

        Blocks are read and checked when a search first needs them. `add` leaves the file as it is.
        """
        file = MappedFile(path)
        header, body = read_index(file.data, file.path)
        if method is not None:
            header = Header(header.n_bits, header.n_rows, _check_method(method))
        index = cls.__new__(cls)
        index._start(header, body, file)
        return index

    # `copy`, and sending an index to another process, go through the bytes of its file.
    def __getstate__(self) -> bytes:
        file = io.BytesIO()
        self._call("", write_index, file, self._core, self._n_bits, self._method)
        return file.getvalue()

    def __setstate__(self, data: bytes) -> None:
        self._start(*read_index(data, "The copied index"))

    def _check_codes(self, codes: ArrayLike, what: str) -> Codes:
        return check_codes(codes, self._n_bits, what)[0]

    def _query(
        self,
        advice: str,
        function: Callable[..., _Result],
        queries: ArrayLike,
        mask: ArrayLike | None,
        size: int,
        threads: int | None,
    ) -> _Result:
        """Like `_call`, but checks the arrays only if the core refuses them.

        A search by tables can take less time than the checks do.
        """
        threads = check_threads(threads)
        if self._file is not None:
            self._file.check_unchanged()
        if type(queries) is np.ndarray:
            try:
                return function(queries, mask, size, threads)
            except _CORE_ERRORS as error:
                raise self._worded(error, advice) from None
            except TypeError:
                pass
        checked = self._check_codes(queries, "queries")
        return self._call(advice, function, checked, check_mask(mask), size, threads)

    def _call(self, advice: str, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Call the core, and word its errors. `advice` is what to do if memory runs out."""
        if self._file is not None:
            self._file.check_unchanged()
        try:
            return function(*arguments)
        except _CORE_ERRORS as error:
            raise self._worded(error, advice) from None

    def _worded(self, error: Exception, advice: str) -> HashweaveError:
        if isinstance(error, _native.Refused):
            return InputError(str(error))
        if isinstance(error, _native.DamagedBlock):
            name = self._file.path if self._file else "The copied index"
            return damaged(name, f"block {error} fails its checksum")
        if self._method == "mih":
            advice += ' The tables of method="mih" need memory too; "scan" has none.'
        return OutOfMemoryError(f"This needs more memory than is free. {advice}")


def _check_method(method: object) -> str:
    if not isinstance(method, str) or method not in METHODS:
        raise unknown_name("search method", method, METHODS)
    return method
