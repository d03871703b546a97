"""The file of a saved vector index.

All numbers are little-endian. An index has version 2 if rows were removed from it, and else 1.

    0    16 bytes    the signature
    16   uint32      version
    20   uint32      metric: 0 cosine, 1 ip, 2 l2
    24   uint32      1 if the vectors are kept, or else 0
    28   5 uint32    width, bits, rounds of the rotation, partitions, columns
    48   2 (uint32, 2 float64)  candidates, probes and margin: for k = 10, and for k = 100
    88   3 (uint64, float64)    rows and mass: now, when the depth was measured, and when fitted
    136  uint32      CRC-32 of the four arrays below, with their padding
    140  2 float64   the slack for k = 10 and 100, which a reader may pass over, or zeros
    156  uint64      the rows that were removed, which the sizes above leave out
    164  zeros
    188  uint32      CRC-32 of the bytes before it
    192  the origin (float32), the shuffles (int32), the centres (float32) and the columns
         (native/vectors/segment.h), each padded with zeros to a multiple of 64 bytes
    then each row's vector (float32) and its checksum (native/hamming/kernels/floats.h), if kept;
         zeros for a removed row

Later versions keep the signature, the version and the header's CRC where they are.
"""

import math
import struct
import zlib
from itertools import chain
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from hashweave._native import MAX_ROWS
from hashweave._system.formats import check_version, damaged, parsing
from hashweave.errors import FileError
from hashweave.index.vectors.depth import Depth
from hashweave.index.vectors.originals import batches
from hashweave.index.vectors.quantiser import MAX_WIDTH, METRICS, VectorQuantiser
from hashweave.index.vectors.segments import Effort, VectorSegments, column_type
from hashweave.index.vectors.state import IndexState, Size

SIGNATURE = b"hashweave floats"
_VERSION = 2
_FIELDS = struct.Struct("<16s3I5IIddIddQdQdQdIddQ24x")
_HEADER_BYTES = _FIELDS.size + 4
_ALIGNMENT = 64


def write_state(file: BinaryIO, state: IndexState) -> None:
    quantiser, columns, removed = state.quantiser, state.segments.columns(), state.segments.removed
    pieces: list[bytes | memoryview] = []
    crc = 0
    for array in (quantiser.origin, quantiser.shuffles, quantiser.centres, columns):
        pieces += [array.reshape(-1).view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)]
    for piece in pieces:
        crc = zlib.crc32(piece, crc)
    fields = _FIELDS.pack(
        SIGNATURE,
        2 if len(removed) else 1,
        METRICS.index(quantiser.metric),
        state.originals is not None,
        *(quantiser.width, quantiser.n_bits, len(quantiser.shuffles), len(quantiser.centres)),
        len(columns),
        *chain(*(effort[:3] for effort in state.depth)),
        *chain(state.size, state.when_measured, state.when_fitted),
        crc,
        *(effort.slack for effort in state.depth),
        len(removed),
    )
    file.writelines([fields, _crc(fields), *pieces])
    if state.originals is not None:
        for some in batches((len(state.segments), quantiser.width)):
            rows = np.arange(some.start, some.stop)
            is_held = ~np.isin(rows, removed[slice(*removed.searchsorted([some.start, some.stop]))])
            sealed = np.zeros((len(rows), quantiser.width + 1), np.float32)
            sealed[is_held] = state.originals.read(rows[is_held], True)
            file.write(sealed.data)


def read_state(data: NDArray[np.uint8], name: object) -> IndexState:
    """Check all but the vectors, which are checked as they are read. Nothing large is copied."""
    start = data[:_HEADER_BYTES].tobytes()
    if not start or not SIGNATURE.startswith(start[: len(SIGNATURE)]):
        raise FileError(f"{name} is not a saved VectorIndex, or its start is damaged.")
    fields = start[: _FIELDS.size]
    if start[_FIELDS.size :] != _crc(fields):
        raise damaged(name, "its header is cut short or fails its checksum")
    _, version, metric, is_kept, width, n_bits, n_rounds, n_partitions, n_columns, *rest = (
        _FIELDS.unpack(fields)
    )
    check_version(name, version, _VERSION)
    crc, slack_at_10, slack_at_100, n_removed = rest[12:]
    depth = Depth(
        Effort(*rest[:3])._replace(slack=slack_at_10),
        Effort(*rest[3:6])._replace(slack=slack_at_100),
    )
    sizes = [Size(*rest[at : at + 2]) for at in (6, 8, 10)]
    n_rows = sizes[0].rows + n_removed
    is_positive = all(number > 0 for number in [version, *rest[:6]])
    is_bounded = all(0 <= effort.slack < math.inf for effort in depth) and n_rows <= MAX_ROWS
    if not (is_positive and is_bounded and metric < len(METRICS) and n_bits <= MAX_WIDTH):
        raise damaged(name, "its header holds impossible values")

    lengths = [4 * width, 4 * n_rounds * n_bits, 4 * n_partitions * n_bits]
    lengths.append(n_columns * column_type(n_bits).itemsize)
    arrays, end = [], _HEADER_BYTES
    for length in lengths:
        arrays.append(data[end : end + length])
        end += length + -length % _ALIGNMENT
    if len(data) != (expected := end + is_kept * n_rows * 4 * (width + 1)):
        raise damaged(name, f"it has {len(data):,} bytes where {expected:,} are expected")
    if zlib.crc32(data[_HEADER_BYTES:end].data) != crc:
        raise damaged(name, "its codes fail their checksum")

    with parsing(name):
        origin, shuffles, centres, columns = arrays
        quantiser = VectorQuantiser(
            METRICS[metric],
            origin.view(np.float32),
            shuffles.view(np.int32).reshape(n_rounds, n_bits),
            centres.view(np.float32).reshape(n_partitions, n_bits),
        )
        segments = VectorSegments.of_columns(quantiser, columns.view(column_type(n_bits)), n_rows)
        if len(segments.removed) != n_removed:
            raise ValueError("its codes are not one for each row")
        vectors = data[end:].view(np.float32).reshape(-1, width + 1)
    return IndexState(segments, (vectors,) if is_kept else None, depth, *sizes)


def _crc(fields: bytes) -> bytes:
    return zlib.crc32(fields).to_bytes(4, "little")
