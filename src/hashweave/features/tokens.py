"""Tokens as hashed columns of a sparse matrix, computed for a whole column at once.

The hash functions are part of the stored format and never change.
"""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

BUCKET_BITS = 20
N_BUCKETS = 1 << BUCKET_BITS

Words = NDArray[np.uint32]

_DAMPED = (1 + np.log(np.arange(256).clip(1))).astype(np.float32)


class Tokens(NamedTuple):
    """The row and the 32-bit hash of each occurrence of a token."""

    rows: Words
    hashes: Words


def hash_label(label: str) -> int:
    """The hash of a token that is a whole value: a category, a tag or an id."""
    return zlib.crc32(label.encode(errors="replace"))


def listed(hashes: Sequence[Sequence[int]]) -> Tokens:
    """Gather each row's list of hashes."""
    rows = np.repeat(np.arange(len(hashes), dtype=np.uint32), [len(row) for row in hashes])
    return Tokens(rows, np.array([value for row in hashes for value in row], np.uint32))


def buckets(hashes: Words, salt: int) -> Words:
    """Scatter hashes over the columns by MurmurHash3's finaliser, differently for each salt."""
    mixed = hashes ^ np.uint32(salt)
    mixed ^= mixed >> 16
    mixed *= np.uint32(0x85EBCA6B)
    mixed ^= mixed >> 13
    mixed *= np.uint32(0xC2B2AE35)
    mixed >>= 32 - BUCKET_BITS
    return mixed


def count(tokens: Sequence[Tokens], n_rows: int, salt: int) -> csr_array:
    """How often each row holds each token, damped to 1 + ln(count)."""
    # Sorting one key that holds both row and column is the fastest way to count, most of all
    # when the key fits 32 bits.
    key_type: Any = np.uint32 if n_rows < 1 << (32 - BUCKET_BITS) else np.uint64
    keys = np.concatenate([part.rows for part in tokens]).astype(key_type, copy=False)
    keys <<= BUCKET_BITS
    keys |= buckets(np.concatenate([part.hashes for part in tokens]), salt)
    keys.sort()
    is_edge = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    keys = keys[edges[:-1]]
    counts = _DAMPED.take(edges[1:] - edges[:-1], mode="clip")
    columns = (keys & (N_BUCKETS - 1)).astype(np.int32)
    offsets = keys.searchsorted(np.arange(n_rows + 1, dtype=key_type) << BUCKET_BITS)
    return csr_array((counts, columns, offsets.astype(np.int32)), shape=(n_rows, N_BUCKETS))


def bells(places: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The three bins nearest each place, and their heights, whose squares add up to 1.

    The product of two places' heights fades like a bell, to nothing at a distance of three.
    """
    nearest = np.rint(places)[..., None]
    offset = places[..., None] - nearest
    heights = np.concatenate([(0.5 - offset) ** 2, 1.5 - 2 * offset**2, (0.5 + offset) ** 2], -1)
    lengths = np.sqrt(np.square(heights).sum(axis=-1, keepdims=True))
    return nearest.astype(np.int64) + np.arange(-1, 2), heights / lengths


def weighted(groups: Sequence[tuple[NDArray[Any], NDArray[Any]]], salt: int) -> csr_array:
    """From groups of whole numbers and their weights, with a row for each row of the result.

    A number means something else in each group.
    """
    keys = np.hstack([own * len(groups) + place for place, (own, _) in enumerate(groups)])
    weights = np.hstack([own for _, own in groups]).astype(np.float32)
    rows, slots = np.nonzero(weights)
    held = keys[rows, slots]
    columns = buckets((held ^ (held >> 32) * 0x9E3779B1).astype(np.uint32), salt)
    places = (rows.astype(np.int32), columns.astype(np.int32))
    return csr_array((weights[rows, slots], places), shape=(len(keys), N_BUCKETS))
