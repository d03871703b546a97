"""The model file: a safetensors file whose metadata describes a tree of steps in JSON.

docs/reference/formats.md specifies the format. Only registered steps are ever built from a file.
"""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np
import safetensors.numpy
from scipy import sparse

from hashweave.encoder.steps.base import Saved, known_steps
from hashweave.errors import FileError
from hashweave.views import Array, checked_csr

FORMAT_VERSION = 1
START_BYTES = 9
MODEL_START = rb'.{8}\{"__metadata__":\{"hashweave":'

# One key only: safetensors writes several in any order, and equal models should be equal files.
_KEY = "hashweave"


def dump(root: Saved) -> bytes:
    arrays: dict[str, Array] = {}
    model = _describe(root, arrays)
    header = {"format": FORMAT_VERSION, "sha256": _checksum(model, arrays), "model": model}
    return safetensors.numpy.save(arrays, {_KEY: json.dumps(header, separators=(",", ":"))})


def check_start(start: bytes, source: str) -> None:
    """Refuse another kind of file from its first bytes, however large it is."""
    if start[START_BYTES - 1 : START_BYTES] != b"{":
        raise FileError(f"{source} is not a hashweave model file, or is damaged.")


def parse(content: bytes, source: str) -> Any:
    check_start(content, source)
    try:
        length = int.from_bytes(content[:8], "little")
        metadata = json.loads(content[8 : 8 + length]).get("__metadata__", {})
        if _KEY not in metadata:
            raise FileError(f"{source} is not a hashweave model file, or is damaged.")
        header = json.loads(metadata[_KEY])
        if header["format"] != FORMAT_VERSION:
            raise _too_new(source, f"format version {header['format']}")
        arrays = safetensors.numpy.load(content)
        if _checksum(header["model"], arrays) != header["sha256"]:
            raise ValueError("its checksum does not match")
        return _build(header["model"], arrays, source)
    except FileError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError, safetensors.SafetensorError) as error:
        raise FileError(
            f"The model {source} is damaged or cut short ({error}). Restore it, or save it again."
        ) from error


def _too_new(source: str, what: str) -> FileError:
    return FileError(f"{source} uses {what}, which needs a newer release of hashweave.")


def _checksum(model: Any, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key}:{array.dtype.name}:{','.join(map(str, array.shape))};".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _describe(value: Any, arrays: dict[str, Array]) -> Any:
    """`value` as JSON, with its arrays moved into `arrays`."""
    if isinstance(value, Saved) and dataclasses.is_dataclass(value):
        name, version = value.saved_as
        names = [field.name for field in dataclasses.fields(value)]
        fields = {field: _describe(getattr(value, field), arrays) for field in names}
        return {"step": name, "version": version, "fields": fields}
    if isinstance(value, np.ndarray):
        key = str(len(arrays))
        arrays[key] = np.asarray(value, order="C")
        return {"array": key}
    if sparse.issparse(value):
        csr = sparse.csr_array(value)
        return {"csr": _describe((csr.data, csr.indices, csr.indptr, csr.shape), arrays)}
    if isinstance(value, tuple):
        return [_describe(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _build(node: Any, arrays: dict[str, Array], source: str) -> Any:
    """Undo `_describe`."""
    if isinstance(node, list):
        return tuple(_build(item, arrays, source) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    if "csr" in node:
        *buffers, shape = _build(node["csr"], arrays, source)
        return checked_csr("A part", sparse.csr_array(tuple(buffers), shape=shape))
    kind = known_steps().get((node["step"], node["version"]))
    if kind is None:
        raise _too_new(source, f"the step {node['step']!r}, version {node['version']}")
    fields = dict(node["fields"])
    if unknown := fields.keys() - {field.name for field in dataclasses.fields(kind)}:  # type: ignore[arg-type]
        raise _too_new(source, f"the field {min(unknown)!r} of the step {node['step']!r}")
    return kind(**{key: _build(item, arrays, source) for key, item in fields.items()})
