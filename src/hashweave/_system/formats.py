"""Stored content: packed arrays, named fields, and telling a later release's from damage."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors.numpy

from hashweave.errors import FileError


class UnknownPart(Exception):
    """Sound content that only a later release can have written. `parsing` names its file."""


class DamagedError(FileError):
    """Content that no release can read."""


def damaged(origin: object, detail: object) -> FileError:
    remedy = "Restore it from a copy, or build it again."
    return DamagedError(f"{origin} is damaged ({detail}). {remedy}")


def check_version(origin: object, version: int, newest: int) -> None:
    if version > newest:
        raise FileError(
            f"{origin} has format version {version}, and this release reads up to {newest}. "
            "Install a newer hashweave."
        )


def pack_arrays(
    arrays: Mapping[str, np.ndarray], key: str, header: object, *, compress: bool = True
) -> bytes:
    """Safetensors inside zlib, which adds a checksum. The `header` is JSON, stored under `key`."""
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    return zlib.compress(safetensors.numpy.save({**arrays, key: text}), -1 if compress else 0)


def unpack_arrays(content: bytes | memoryview, key: str) -> tuple[dict[str, np.ndarray], Any]:
    """The arrays and the header that `pack_arrays` was given."""
    arrays = safetensors.numpy.load(zlib.decompress(content))
    return arrays, json.loads(arrays.pop(key).tobytes())


def read_fields(saved: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """The fields of a stored part, which must be just these. To skip one would change its sense."""
    if unknown := saved.keys() - set(names):
        raise UnknownPart(f"the field {min(unknown)!r}")
    return {name: saved[name] for name in names}


def write_fields(part: object, *names: str) -> dict[str, Any]:
    """The named attributes alone, so that a new attribute never enters a format unasked."""
    return {name: getattr(part, name) for name in names}


@contextmanager
def parsing(origin: object) -> Iterator[None]:
    """Name the file, and the remedy, in any failure to make sense of its content."""
    try:
        yield
    except UnknownPart as error:
        raise FileError(
            f"{origin} uses {error}, which this release does not know. Install a newer hashweave."
        ) from None
    except FileError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        zlib.error,
        safetensors.SafetensorError,
    ) as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise damaged(origin, detail) from error


def digest_of(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
