"""Views: named dense or sparse matrices over the same rows, any of which a row may lack."""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from operator import mod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hashweave._system.batches import CACHE_ROWS, spans
from hashweave.errors import InputError, unknown_name

__all__: list[str] = []

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any
"""A two-dimensional NumPy array or a SciPy `csr_array`."""
Data: TypeAlias = Any
"""What users pass as `X`: one matrix, or a mapping from names to matrices."""
Presence: TypeAlias = Mapping[str, ArrayLike] | None

LONE_VIEW = "X"
"""The name of a matrix that came without one."""


class _InputTypeError(InputError, TypeError):
    """A cell is neither a number nor text, which NumPy and scikit-learn take for a TypeError."""


@dataclass(frozen=True)
class Views:
    """Checked matrices in order of name, and for each the rows that have it.

    `rows` holds each row's number among the `n_given` that the user passed, so that messages and
    labels stay right after `take`. What a matrix holds in a row that lacks it is never read.
    """

    matrices: dict[str, Matrix]
    present: dict[str, Mask]
    rows: Array
    n_given: int

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        return list(self.matrices)

    @property
    def presence(self) -> Mask:
        """`present` as one matrix, with a column for each view."""
        return np.column_stack(list(self.present.values()))

    def observed(self, name: str) -> Matrix:
        """The rows of one view that are present."""
        return select_rows(self.matrices[name], self.present[name])

    def take(self, rows: Array | slice) -> "Views":
        return Views(
            {name: matrix[rows] for name, matrix in self.matrices.items()},
            {name: mask[rows] for name, mask in self.present.items()},
            self.rows[rows],
            self.n_given,
        )

    def chunks(self, size: int) -> Iterator[tuple[slice, "Views"]]:
        if len(self) <= size:
            yield slice(0, len(self)), self
            return
        for start in range(0, len(self), size):
            span = slice(start, start + size)
            yield span, self.take(span)

    def with_evidence(self) -> "Views":
        """Count empty sparse rows as missing, and leave out the rows that then have no view."""
        present = {
            name: self.present[name] & (np.diff(matrix.indptr) > 0)
            if sparse.issparse(matrix)
            else self.present[name]
            for name, matrix in self.matrices.items()
        }
        views = replace(self, present=present)
        useful = views.presence.any(axis=1)
        return views if useful.all() else views.take(np.flatnonzero(useful))

    def check_finite(self) -> None:
        for name, matrix in self.matrices.items():
            bad = _non_finite_rows(matrix) & self.present[name]
            if bad.any():
                raise InputError(
                    f"View {name!r} holds NaN or infinity in row {self.rows[bad.argmax()]}. Fill "
                    "the value in, or mark the row as lacking this view with `present`."
                )


def as_views(X: Data, present: Presence = None, widths: Mapping[str, int] | None = None) -> Views:
    """Check the names, shapes and types of `X` and `present`; values are for `check_finite`.

    `widths` gives the views that a fitted model knows, and their numbers of columns.
    """
    given = _by_name(X, widths)
    matrices = {name: _as_matrix(name, given[name]) for name in sorted(given)}
    if widths is not None:
        _check_widths(matrices, widths)
    lengths = {name: matrix.shape[0] for name, matrix in matrices.items()}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name!r} has {length:,}" for name, length in lengths.items())
        raise InputError(
            f"Views must have the same number of rows, but {listed}. Give a row that lacks a view "
            "any values there, and mark it with `present`."
        )
    n_rows = next(iter(lengths.values()))
    masks = _as_masks(present, list(matrices), list(widths or matrices), n_rows)
    views = Views(matrices, masks, np.arange(n_rows), n_rows)
    if present is not None and not (covered := views.presence.any(axis=1)).all():
        raise InputError(
            f"Row {covered.argmin()} has no view: `present` marks every one of {views.names} as "
            "missing there. Leave the row out, or give it a view."
        )
    return views


def select_rows(matrix: Matrix, mask: Mask) -> Matrix:
    """The rows that `mask` marks, without a copy if it marks them all."""
    return matrix if mask.all() else matrix[np.flatnonzero(mask)]


def spread_rows(matrix: Matrix, mask: Mask) -> Matrix:
    """Undo `select_rows`, with zeros in the rows that it left out."""
    if mask.all():
        return matrix
    shape = (len(mask), matrix.shape[1])
    if sparse.issparse(matrix):
        ends = matrix.indptr[np.concatenate([[0], np.cumsum(mask)])]
        return sparse.csr_array((matrix.data, matrix.indices, ends), shape=shape)
    spread = np.zeros(shape, matrix.dtype)
    spread[mask] = matrix
    return spread


def to_dense(matrix: Matrix) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def checked_dense(what: str, value: Any) -> Array:
    """A user's array, or sparse matrix, as an array."""
    return checked_csr(what, value).toarray() if sparse.issparse(value) else np.asarray(value)


def checked_csr(what: str, matrix: Any) -> Matrix:
    """A user's sparse matrix of any format as CSR.

    SciPy's kernels trust the indices, and so do its conversions: with a bad one they crash, or
    read and write other memory. So nothing may touch such a matrix before this does.
    """
    try:
        match matrix.format:
            case "csr" | "csc" | "bsr":
                matrix = _checked_compressed(matrix)
            case "coo":  # These two constructors check all that matters.
                matrix = sparse.coo_array((matrix.data, matrix.coords), shape=matrix.shape)
            case "dia":
                matrix = sparse.dia_array((matrix.data, matrix.offsets), shape=matrix.shape)
            case "lil":
                sizes = list(map(len, matrix.rows))
                if len(sizes) != matrix.shape[0] or sizes != list(map(len, matrix.data)):
                    raise ValueError("its rows and data differ in length")
                matrix = _checked_compressed(matrix.tocsr())
        return sparse.csr_array(matrix)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(f"{what} is a damaged sparse matrix: {error}.") from error


def _checked_compressed(matrix: Any) -> Any:
    # SciPy's own check passes over these two.
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
        raise ValueError("indptr must be a non-decreasing sequence")
    if matrix.format == "bsr" and any(map(mod, matrix.shape, matrix.blocksize)):
        raise ValueError(f"blocks of {matrix.blocksize} do not fill the shape {matrix.shape}")
    matrix = copy.copy(matrix)  # The check assigns to it.
    matrix.check_format(full_check=True)
    return matrix


def squared_norms(matrix: Matrix) -> Array:
    """The squared length of each row."""
    if sparse.issparse(matrix):
        return matrix.power(2) @ np.ones(matrix.shape[1], matrix.dtype)
    return np.vecdot(matrix, matrix)


def _by_name(X: Data, widths: Mapping[str, int] | None) -> Mapping[str, Any]:
    if not isinstance(X, Mapping) or sparse.issparse(X):  # SciPy's DOK format is a dict too
        if widths is not None and len(widths) > 1:
            raise InputError(
                f"The model has the views {list(widths)}, which are matched by name. "
                f"Pass a dict, such as {{{next(iter(widths))!r}: matrix}}."
            )
        return {next(iter(widths)) if widths else LONE_VIEW: X}
    if not X:
        raise InputError("X is an empty dict. Pass at least one view.")
    for name in X:
        if not isinstance(name, str):
            raise InputError(f"A view's name must be a string, not {name!r}.")
    return X


def _as_matrix(name: str, value: Any) -> Matrix:
    matrix = value if sparse.issparse(value) else _as_array(name, value)
    # These messages and that of a wrong width hold the phrases that scikit-learn's checks ask for.
    if matrix.dtype.kind not in "biuf":
        lead = "Complex data not supported. " if matrix.dtype.kind == "c" else ""
        raise InputError(f"{lead}View {name!r} must hold real numbers, not {matrix.dtype} values.")
    if matrix.ndim != 2:
        raise InputError(
            f"View {name!r} must be a matrix with a row for each record, but has shape "
            f"{matrix.shape}. Reshape your data: for a single record, pass row.reshape(1, -1)."
        )
    if matrix.shape[1] == 0:
        raise InputError(
            f"View {name!r} has 0 feature(s) (shape={matrix.shape}) while a minimum of 1 is "
            "required. Give it at least one column, or leave it out."
        )
    if not sparse.issparse(matrix):
        return matrix
    matrix = checked_csr(f"View {name!r}", matrix)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def _as_array(name: str, value: Any) -> Array:
    try:
        if np.ma.is_masked(value):
            return value.astype(np.float64).filled(np.nan)
        array = np.asarray(value)
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError) as error:
        kind = _InputTypeError if isinstance(error, TypeError) else InputError
        raise kind(f"View {name!r} is not a matrix of numbers: {error}") from error


def _check_widths(matrices: Mapping[str, Matrix], widths: Mapping[str, int]) -> None:
    for name, matrix in matrices.items():
        if name not in widths:
            raise unknown_name("view", name, widths)
        if (width := matrix.shape[1]) != widths[name]:
            raise InputError(
                f"X has {width} features, but Encoder is expecting {widths[name]} features as "
                "input, the columns that it was fitted on."
                if name == LONE_VIEW
                else f"View {name!r} has {width:,} columns, "
                f"but the model was fitted on {widths[name]:,}."
            )


def _as_masks(present: Presence, given: list[str], known: list[str], n: int) -> dict[str, Mask]:
    masks = {name: np.ones(n, dtype=np.bool_) for name in given}
    if present is None:
        return masks
    if not isinstance(present, Mapping):
        raise InputError("`present` must be a dict from a view's name to a boolean array.")
    for name, value in present.items():
        if name not in known:
            raise unknown_name("view in `present`", name, known)
        mask = np.asarray(value)
        if mask.dtype != np.bool_ or mask.shape != (n,):
            raise InputError(
                f"present[{name!r}] must hold {n:,} booleans, one for each row, "
                f"not {mask.dtype} values of shape {mask.shape}."
            )
        if name in masks:
            masks[name] = mask
        elif mask.any():
            raise InputError(f"`present` gives row {mask.argmax()} view {name!r}, which X lacks.")
    return masks


def _non_finite_rows(matrix: Matrix) -> Mask:
    bad = np.zeros(matrix.shape[0], dtype=np.bool_)
    if matrix.dtype.kind != "f":
        return bad
    if sparse.issparse(matrix):
        entries = np.flatnonzero(~np.isfinite(matrix.data))
        bad[np.searchsorted(matrix.indptr, entries, side="right") - 1] = True
        return bad
    for span in spans(len(bad), CACHE_ROWS):
        bad[span] = ~np.isfinite(matrix[span]).all(axis=1)
    return bad
