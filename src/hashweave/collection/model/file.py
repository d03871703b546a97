"""A collection's whole model as one file, for a program that has none of its records.

It is the encoder's own file, so `hashweave.load` reads it. One more key of the safetensors
metadata holds the columns and featurisers. docs/reference/formats.md specifies it.
"""

import base64
import json
from pathlib import Path

from hashweave._system.formats import check_version, digest_of
from hashweave.collection.model.model import FORMAT_VERSION, Model
from hashweave.encoder.file import START_BYTES, check_start
from hashweave.errors import FileError, task

_KEY = "hashweave.collection"


def model_bytes(model: Model) -> bytes:
    parts = model.to_parts()
    header, body = _split(parts.pop("encoder"))
    texts = {name: base64.b64encode(content).decode() for name, content in parts.items()}
    described = {"format": model.format_version, "sha256": digest_of(texts), "parts": texts}
    header["__metadata__"][_KEY] = json.dumps(described)
    packed = json.dumps(header, separators=(",", ":")).encode()
    packed += b" " * (-len(packed) % 8)
    return len(packed).to_bytes(8, "little") + packed + body


def read_model(path: Path) -> Model:
    try:
        with path.open("rb") as file:
            start = file.read(START_BYTES)
            check_start(start, str(path))
            content = start + file.read()
    except OSError as error:
        raise FileError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    return Model.from_parts(_parts(content, path) | {"encoder": content}, str(path))


def _parts(content: bytes, path: Path) -> dict[str, bytes]:
    try:
        metadata = _split(content)[0]["__metadata__"]
        if _KEY not in metadata:
            raise FileError(
                f"{path} holds no featurisers, so it cannot encode records. {task('export')} "
                "writes a model that does, and hashweave.load reads one that a hasher saved."
            )
        described = json.loads(metadata[_KEY])
        check_version(path, described["format"], FORMAT_VERSION)
        if digest_of(described["parts"]) != described["sha256"]:
            raise ValueError("its checksum does not match")
        return {name: base64.b64decode(text) for name, text in described["parts"].items()}
    except FileError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise FileError(
            f"The model {path} is damaged or cut short ({error}). Export it again."
        ) from error


def _split(content: bytes) -> tuple[dict, bytes]:
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), content[end:]
