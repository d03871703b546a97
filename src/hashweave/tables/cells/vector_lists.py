"""A list of vectors as bytes: their width as a little-endian uint32, and then their values."""

from collections.abc import Sequence

import numpy as np

from hashweave.views import Array

_HEAD = 4


def packed(vectors: Array) -> bytes:
    return vectors.shape[1].to_bytes(_HEAD, "little") + vectors.tobytes()


def width_of(cell: bytes) -> int:
    return int.from_bytes(cell[:_HEAD], "little")


def unpacked(cells: Sequence[bytes | None], width: int, item: str = "<f4") -> tuple[Array, Array]:
    """The vectors of all these cells as one matrix, and for each vector the place of its cell."""
    bodies = [memoryview(cell or b"")[_HEAD:] for cell in cells]
    vectors = np.frombuffer(b"".join(bodies), item).reshape(-1, width)
    counts = [len(body) // (width * vectors.itemsize) for body in bodies]
    return vectors, np.arange(len(cells), dtype=np.int32).repeat(counts)
