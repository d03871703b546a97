"""Binary codes: `uint8[n, ceil(n_bits / 8)]`, high bit first and padded with zeros."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hashweave.errors import InputError, check_integer, unknown_name

__all__ = ["from_convention", "pack", "to_convention", "unpack"]

MAX_BITS = 4096

Codes = NDArray[np.uint8]

_CONVENTIONS = ("ubinary", "binary", "faiss-lsh", "matlab", "pgvector", "signs")
_MIRRORED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def pack(bits: ArrayLike) -> Codes:
    """Pack a matrix with one column a bit into codes. A value above zero is a 1-bit.

    That rule covers booleans, 0 and 1, −1 and +1, and real-valued projections alike. Bytes of
    other values get a warning, for they are most likely codes already.
    """
    values = np.asarray(bits)
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf":
        raise InputError(
            "pack takes a matrix of numbers with one column a bit, "
            f"not {values.dtype} values of shape {values.shape}."
        )
    if values.dtype.kind == "f" and np.isnan(values).any():
        row = np.isnan(np.atleast_2d(values)).any(axis=1).argmax()
        raise InputError(f"Row {row} holds NaN, which is neither a 0-bit nor a 1-bit.")
    if values.dtype.itemsize == 1 and _are_bytes(values):
        warnings.warn(
            f"pack keeps one bit of each of these {values.dtype} values, which ruins codes that "
            f"are packed already. {_advice(values)}",
            stacklevel=2,
        )
    return np.packbits(values > 0, axis=-1)


def unpack(codes: ArrayLike, n_bits: int | None = None) -> NDArray[np.uint8]:
    """Unpack codes into a matrix of 0 and 1 with one column a bit."""
    checked, n_bits = check_codes(codes, n_bits)
    bits = np.unpackbits(checked, axis=1, count=n_bits)
    return bits[0] if np.ndim(codes) == 1 else bits


def check_codes(
    codes: ArrayLike, n_bits: int | None = None, what: str = "codes"
) -> tuple[Codes, int]:
    """Return `codes` as a contiguous matrix, with their length. A lone code becomes one row."""
    array = np.asarray(codes)
    if array.dtype != np.uint8:
        raise InputError(f"The {what} must be packed uint8, not {array.dtype}. {_advice(array)}")
    if array.ndim == 1:
        array = array[None]
    if array.ndim != 2:
        raise InputError(f"The {what} must have shape (rows, bytes), not {array.shape}.")
    width = array.shape[1]
    n_bits = check_integer("n_bits", 8 * width if n_bits is None else n_bits, 1, MAX_BITS)
    if width != (n_bits + 7) // 8:
        remedy = (
            "They must come from one model, and n_bits must be its length."
            if _are_bytes(array)
            else "If they hold one bit a column, pass them through hashweave.pack."
        )
        raise InputError(
            f"The {what} have {width} bytes a row, but {n_bits} bits take {(n_bits + 7) // 8}. "
            + remedy
        )
    if n_bits % 8:
        stray = array[:, -1] & (0xFF >> n_bits % 8)
        if stray.any():
            raise InputError(
                f"Row {np.flatnonzero(stray)[0]} of the {what} has 1-bits in the padding after bit "
                f"{n_bits}. Codes are packed high bit first, and the padding must be zero."
            )
    return np.ascontiguousarray(array), n_bits


def to_convention(codes: ArrayLike, convention: str, *, n_bits: int | None = None) -> NDArray[Any]:
    """Write codes the way another tool does. A lone code stays a lone code.

    - "ubinary": uint8, high bit first, as here, in NumPy and in sentence-transformers.
    - "binary": sentence-transformers' int8, which is "ubinary" − 128.
    - "faiss-lsh", "matlab": uint8, low bit first, as from `faiss.IndexLSH` or `compactbit`.
    - "pgvector": a string of 0 and 1 for each code, the text of a `bit(n)`.
    - "signs": int8 −1 and +1, one column a bit.
    """
    checked, n_bits = check_codes(codes, n_bits)
    match _check_convention(convention):
        case "ubinary":
            converted: NDArray[Any] = checked.copy()
        case "binary":
            converted = (checked ^ 0x80).view(np.int8)
        case "faiss-lsh" | "matlab":
            converted = _MIRRORED[checked]
        case "pgvector":
            digits = unpack(checked, n_bits) + ord("0")
            converted = digits.view(f"S{n_bits}")[:, 0].astype(np.str_)
        case "signs":
            converted = 2 * unpack(checked, n_bits).view(np.int8) - 1
    return converted[0] if np.ndim(codes) == 1 else converted


def from_convention(values: ArrayLike, convention: str, *, n_bits: int | None = None) -> Codes:
    """Undo `to_convention`. Values that the convention cannot hold are refused, never cast.

    `n_bits` is checked if it is given: the padding after it must be zero.
    """
    array = np.asarray(values)
    match _check_convention(convention):
        case "ubinary":
            codes = _bytes(array, np.uint8, convention).copy()
        case "binary":
            codes = _bytes(array, np.int8, convention).view(np.uint8) ^ 0x80
        case "faiss-lsh" | "matlab":
            codes = _MIRRORED[_bytes(array, np.uint8, convention)]
        case "pgvector":
            codes = _pack_exactly(_bits_of_text(array, n_bits), n_bits)
        case "signs":
            if array.dtype.kind not in "if" or (np.abs(array) != 1).any():
                raise InputError(f"Signs must all be −1 or +1. {_advice(array)}")
            codes = _pack_exactly(array, n_bits)
    check_codes(codes, n_bits)
    return codes


def _are_bytes(array: NDArray[Any]) -> bool:
    """Whether these are whole numbers that fit a byte, signed or not, and are more than bits."""
    if array.dtype.kind not in "iuf" or not array.size:
        return False
    low, high = array.min().item(), array.max().item()
    fits = (low >= 0 and high <= 255) or (low >= -128 and high <= 127)
    is_whole = array.dtype.kind != "f" or (fits and not (array % 1).any())
    return fits and is_whole and (low < -1 or high > 1)


def _advice(array: NDArray[Any]) -> str:
    """How to make codes of these values. `pack` would take packed ones too, and ruin them."""
    convert = "hashweave.codes.from_convention"
    if array.dtype.kind in "UT":
        return f'{convert}(codes, "pgvector") reads strings of 0 and 1.'
    if not _are_bytes(array):
        return (
            "hashweave.pack turns booleans, ±1 or floats into codes, with one column a bit, and "
            f"{convert} reads codes that another tool has packed."
        )
    if array.dtype == np.int8 or array.min() < 0:
        name = """(codes, "binary") reads sentence-transformers' signed bytes"""
    else:
        name = '(codes, "ubinary") reads bytes with the high bit first, and "matlab" the low'
    return f"{convert}{name}. If each column is one bit instead, pack `values > 0`."


def _check_convention(name: str) -> str:
    if name not in _CONVENTIONS:
        raise unknown_name("convention", name, _CONVENTIONS)
    return name


def _bytes(array: NDArray[Any], dtype: type[np.integer[Any]], convention: str) -> NDArray[Any]:
    """`array` as bytes. Wider types come from JSON and MATLAB, and pass if their values fit."""
    if array.dtype == dtype:
        return array
    limits = np.iinfo(dtype)
    wider = array.dtype.kind in "iuf" and array.dtype.itemsize > 1
    if not (wider and np.isin(array, np.arange(limits.min, limits.max + 1)).all()):
        raise InputError(
            f"{convention!r} codes are {limits.dtype}, from {limits.min} to {limits.max}, and "
            f"these {array.dtype} values are not. sentence-transformers gives int8 for 'binary' "
            "and uint8 for 'ubinary', and hashweave.pack takes embeddings as they are."
        )
    return array.astype(dtype)


def _bits_of_text(array: NDArray[Any], n_bits: int | None) -> NDArray[np.bool_]:
    texts = array.ravel().tolist()
    if not texts and n_bits is None:
        raise InputError("There are no bit strings to tell the codes' length by. Give n_bits.")
    for row, text in enumerate(texts):
        if not isinstance(text, str) or text.strip("01") or len(text) != len(texts[0]):
            raise InputError(
                f"Row {row} is not a string of 0 and 1 as long as the first: {str(text)[:80]!r}."
            )
    width = len(texts[0]) if texts else check_integer("n_bits", n_bits, 1, MAX_BITS)
    digits = np.frombuffer("".join(texts).encode(), np.uint8)
    return digits.reshape(*array.shape, width) == ord("1")


def _pack_exactly(bits: NDArray[Any], n_bits: int | None) -> Codes:
    codes = pack(bits)
    if n_bits is not None and bits.shape[-1] != n_bits:
        raise InputError(f"The codes have {bits.shape[-1]} bits, not {n_bits}.")
    return codes
