"""The arguments that both indexes check alike."""

from collections.abc import Set

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hashweave.errors import HashweaveError, InputError, check_integer

_MAX_THREADS = 1024
_LONGEST = 1e15
"""Sums of squares of vectors this long, or this many times shorter than 1, fit in a float32."""

Floats = NDArray[np.float32]


class OutOfMemoryError(HashweaveError, MemoryError):
    """A result or an index would not fit in the memory that is free."""


def clamp(name: str, value: object, low: int, high: int) -> int:
    """Check for a whole number of at least `low`. Any above `high` means the same as `high`."""
    if type(value) is int and low <= value <= high:  # a search can take as little as a microsecond
        return value
    return min(check_integer(name, value, low), high)


def check_mask(mask: ArrayLike | None) -> NDArray[np.bool_] | None:
    if mask is None:
        return None
    flags = np.asarray(mask)
    if flags.ndim != 1 or (flags.dtype != np.bool_ and flags.size):
        raise InputError(
            f"The mask must have one boolean for each row, not {flags.dtype} values of shape "
            f"{flags.shape}. From row numbers, make one with np.isin(np.arange(len(index)), rows)."
        )
    return np.ascontiguousarray(flags, np.bool_)


def as_rows(rows: ArrayLike, n_rows: int) -> NDArray[np.int64]:
    """Check the numbers of some rows, or of one."""
    numbers = np.asarray(list(rows) if isinstance(rows, Set) else rows)
    if numbers.size and numbers.dtype.kind not in "iu":
        raise InputError(
            f"Rows are named by their numbers, not by {numbers.dtype} values. "
            "From a mask, get those with np.flatnonzero(mask)."
        )
    for number in numbers[(numbers < 0) | (numbers >= n_rows)][:1]:
        raise InputError(f"There is no row {number}: the index has {n_rows:,}, numbered from 0.")
    return numbers.astype(np.int64).ravel()


def check_threads(threads: int | None) -> int:
    """The most threads to use, where 0 means one for each core."""
    return 0 if threads is None else clamp("threads", threads, 1, _MAX_THREADS)


def as_matrix(values: ArrayLike, what: str, width: int | None, first_row: int = 0) -> np.ndarray:
    """Check the shape and type of some vectors without reading them. A lone one becomes a row."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(values, object)
    if array.dtype == object and array.ndim == 1 and len(array):
        array = _stacked(array, what, width, first_row)
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2):
        raise InputError(
            f"The {what} must be a dense matrix of numbers with a row for each, not "
            f"{array.dtype} values of shape {array.shape}."
        )
    if array.ndim == 1:
        array = array[None] if len(array) else array.reshape(0, width or 0)
    if width is not None and array.shape[1] != width:
        raise _wrong_width(what, first_row, array.shape[1], width)
    return array


def as_floats(matrix: np.ndarray, what: str, *, directed: bool, first_row: int = 0) -> Floats:
    """Check the values of a matrix. `directed` refuses a row that has no direction."""
    with np.errstate(over="ignore", invalid="ignore"):
        floats = np.require(matrix, np.float32, ["C", "A", "E"])
        squares = np.einsum("ij,ij->i", floats, floats)
    usable = (squares <= _LONGEST**2) & (squares >= directed / _LONGEST**2)
    if usable.all():
        return floats
    row = int(usable.argmin())
    if not np.isfinite(matrix[row]).all():
        fault = f"holds {'NaN' if np.isnan(matrix[row]).any() else 'an infinity'}"
    elif not matrix[row].any():
        fault = "is all zeros, and a zero vector has no cosine with any other"
    elif squares[row] > 1:
        fault = f"is longer than {_LONGEST:g}, too long for 32-bit floats. Scale the {what} down"
    else:
        fault = f"is shorter than {1 / _LONGEST:g}, too short for 32-bit floats. Scale it up"
    raise InputError(f"Row {first_row + row} of the {what} {fault}.")


def _stacked(rows: np.ndarray, what: str, width: int | None, first_row: int) -> np.ndarray:
    """Join vectors that came one by one, as in a list or in a frame's column."""
    for number, row in enumerate(rows, first_row):
        if not hasattr(row, "__len__"):
            raise InputError(f"Row {number} of the {what} is {type(row).__name__}, not a vector.")
        if len(row) != (width := width or len(row)):
            raise _wrong_width(what, number, len(row), width)
    try:
        return np.array(rows.tolist())
    except ValueError:
        return rows


def _wrong_width(what: str, row: int, found: int, width: int) -> InputError:
    return InputError(
        f"Row {row} of the {what} has {found} values, but the index's width is {width}."
    )
