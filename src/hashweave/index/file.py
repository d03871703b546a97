"""The file of a saved index.

Version 1, with all numbers little-endian:

    0     16 bytes  the signature
    16    uint32    version
    20    uint32    n_bits
    24    uint64    rows
    32    uint32    method: 0 auto, 1 scan, 2 mih
    36    zeros
    124   uint32    CRC-32 of the bytes before it
    128   the blocks, as native/hamming/layout.h describes them
    then  uint64    for each block's worth of those bytes, their XXH64 seeded with their number

Later versions keep the signature, the version and the CRC where they are.
"""

import mmap
import os
import stat
import struct
import weakref
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from hashweave import _native
from hashweave._system import system
from hashweave._system.files import PathLike
from hashweave.codes import MAX_BITS
from hashweave.errors import FileError

METHODS = ("auto", "scan", "mih")

SIGNATURE = b"hashweave index\n"
_VERSION = 1
_FIELDS = struct.Struct("<16sIIQI88x")
_HEADER_BYTES = _FIELDS.size + 4


@dataclass(frozen=True)
class Header:
    n_bits: int
    n_rows: int
    method: str

    @property
    def file_bytes(self) -> int:
        n_blocks = -(-self.n_rows // _native.BLOCK_ROWS)
        return _HEADER_BYTES + n_blocks * (_native.block_bytes(self.n_bits) + 8)


def write_index(file: BinaryIO, core: _native.Index, n_bits: int, method: str) -> None:
    """Write a whole index. The header comes last, for another thread may be adding rows."""
    file.write(bytes(_HEADER_BYTES))
    n_rows = core.write_body(file.write)
    fields = _FIELDS.pack(SIGNATURE, _VERSION, n_bits, n_rows, METHODS.index(method))
    file.seek(0)
    file.write(fields + _crc(fields))


def read_index(data: bytes | mmap.mmap, name: object) -> tuple[Header, NDArray[np.uint8]]:
    """Check the header and the size, and return the header with a view of all that follows it."""
    start = data[:_HEADER_BYTES]
    if not start or not SIGNATURE.startswith(start[: len(SIGNATURE)]):
        raise FileError(f"{name} is not a saved hashweave index, or its start is damaged.")
    fields = start[: _FIELDS.size]
    if start[_FIELDS.size :] != _crc(fields):
        raise damaged(name, "its header is cut short or fails its checksum")
    _, version, n_bits, n_rows, method = _FIELDS.unpack(fields)
    if version > _VERSION:
        raise FileError(
            f"{name} is an index of version {version}, and this release reads up to version "
            f"{_VERSION}. Upgrade hashweave to open it."
        )
    if not (
        version and 1 <= n_bits <= MAX_BITS and n_rows <= _native.MAX_ROWS and method < len(METHODS)
    ):
        raise damaged(name, "its header holds impossible values")
    header = Header(n_bits, n_rows, METHODS[method])
    if len(data) != header.file_bytes:
        raise damaged(name, f"it has {len(data):,} bytes where {header.file_bytes:,} are expected")
    return header, np.frombuffer(data, np.uint8)[_HEADER_BYTES:]


def damaged(name: object, how: str) -> FileError:
    return FileError(f"{name} is damaged: {how}. Restore it from a copy, or build the index again.")


def _crc(fields: bytes) -> bytes:
    return zlib.crc32(fields).to_bytes(4, "little")


class MappedFile:
    """A file mapped into memory, which stays valid if its path is renamed over or deleted."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        try:
            # Opening a named pipe must not wait for a writer.
            self._descriptor = system.open_file(self.path, os.O_RDONLY | system.NO_WAITING)
            weakref.finalize(self, os.close, self._descriptor).atexit = False
            status = os.fstat(self._descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise FileError(f"Cannot open {self.path} as an index: it is not a file.")
            self._stamp = status.st_size, status.st_mtime_ns
            self.data = (
                mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ) if status.st_size else b""
            )
        except OSError as error:
            raise FileError(f"Cannot open {self.path}: {error.strerror or error}.") from error

    def check_unchanged(self) -> None:
        """Refuse a file that was overwritten in place, as `cp` does.

        Blocks are checked only once, and reading past the end of a file kills the process.
        """
        status = os.fstat(self._descriptor)
        if (status.st_size, status.st_mtime_ns) != self._stamp:
            raise FileError(f"{self.path} was changed in place after it was opened. Open it again.")
