"""The manifest, which lists a collection's shards. docs/reference/formats.md specifies it."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hashweave._system.files import replacing
from hashweave._system.formats import (
    check_version,
    damaged,
    digest_of,
    parsing,
    read_fields,
    write_fields,
)
from hashweave.collection.storage.sealed import Draft
from hashweave.errors import FileError, option, task
from hashweave.tables.schema import Schema

FORMAT_VERSION = 3
MANIFEST, BUILDING, LOCK, LINKAGE = "manifest.json", "building", "hashweave.lock", "linkage.bin"

_KIND = "hashweave shards"
_STORED_ENTRY = ("file", "sha256", "size", "rows", "records")
_SHARD_NAME = r"[0-9]{5,}-[0-9a-f]{16}\.hw"
_LEFT_BEHIND = re.compile(rf"{_SHARD_NAME}|\.({_SHARD_NAME}|manifest\.json)\.[0-9a-f]+\.part")


@dataclass(frozen=True)
class ShardEntry:
    """One shard. Its rows are numbered on from those of the shard before it."""

    file: str
    sha256: str
    size: int
    rows: int
    """Deleted rows keep their numbers, so they count here."""
    records: int


@dataclass(frozen=True)
class Manifest:
    model: str
    """The digest of the model that every shard holds."""
    schema: Schema
    """The columns, each of a type wide enough for all shards."""
    shards: tuple[ShardEntry, ...]

    def write(self, folder: Path) -> None:
        content = {
            "model": self.model,
            "schema": self.schema.to_json(),
            "shards": [write_fields(entry, *_STORED_ENTRY) for entry in self.shards],
        }
        head = {"kind": _KIND, "format": self.schema.format_version, "sha256": digest_of(content)}
        write_json(folder / MANIFEST, head | content)

    @classmethod
    def parse(cls, text: bytes, folder: Path) -> "Manifest":
        with parsing(folder / MANIFEST):
            content = json.loads(text)
            if not isinstance(content, dict) or content.pop("kind", None) != _KIND:
                raise _not_a_collection(folder)
            check_version(folder, content.pop("format"), FORMAT_VERSION)
            if content.pop("sha256") != digest_of(content):
                raise ValueError("its checksum does not match")
            model, schema, listed = read_fields(content, "model", "schema", "shards").values()
            shards = tuple(ShardEntry(**read_fields(entry, *_STORED_ENTRY)) for entry in listed)
            if not (shards and all(re.fullmatch(_SHARD_NAME, entry.file) for entry in shards)):
                raise ValueError("it does not name shards")
            return cls(model, Schema.from_json(schema), shards)


@dataclass(frozen=True)
class LinkageFile:
    """What `dedupe` keeps in a folder of shards."""

    folder: Path

    def linkage(self) -> bytes | None:
        path = self.folder / LINKAGE
        return path.read_bytes() if path.exists() else None

    def set_linkage(self, content: bytes | memoryview | None) -> None:
        if content is None:
            (self.folder / LINKAGE).unlink()
        elif content != self.linkage():
            with replacing(self.folder / LINKAGE, like=self.folder / MANIFEST) as scratch:
                scratch.write_bytes(content)


def one_model(digests: Iterable[str]) -> str:
    """The digest of the model that some new shards have."""
    model, *others = set(digests)
    if others:
        raise FileError(
            "The workers wrote the model in different ways. Install the same packages on all of "
            "them, and try again."
        )
    return model


def manifest_bytes(folder: Path) -> bytes:
    try:
        return (folder / MANIFEST).read_bytes()
    except OSError as error:
        if folder.is_file():
            raise FileError(
                f"{folder} is a single file, which one process searches. Leave out the cluster "
                f"({option('cluster')}), or build with one to get shards."
            ) from None
        if (folder / BUILDING).is_dir():
            raise FileError(
                f"The build of {folder} has not finished. If it was interrupted, run the same "
                "command again, and it goes on where it stopped."
            ) from None
        if folder.is_dir() and isinstance(error, FileNotFoundError):
            raise _not_a_collection(folder) from None
        raise FileError(f"Cannot open {folder}: {error.strerror}.") from error


def is_ours(folder: Path) -> bool:
    """Whether a folder holds a sharded collection, whole, damaged or unfinished."""
    with suppress(OSError), (folder / MANIFEST).open("rb") as file:
        if _KIND.encode() in file.read(100):
            return True
    return (folder / LOCK).is_file()


def _not_a_collection(folder: Path) -> FileError:
    return FileError(
        f"{folder} is a folder, but not a sharded collection: it has no {MANIFEST} of "
        f"hashweave's. {task('build')} makes a collection."
    )


def deliver(draft: Draft, folder: Path, number: int) -> ShardEntry:
    """Finish a shard, and copy it into the folder."""
    draft.seal()
    draft.file.seek(0)
    checksum = hashlib.file_digest(draft.file, "sha256").hexdigest()
    name, size, state = f"{number:05}-{checksum[:16]}.hw", draft.file.tell(), draft.store.state
    draft.file.seek(0)
    with replacing(folder / name, like=folder / MANIFEST) as arriving, arriving.open("wb") as copy:
        shutil.copyfileobj(draft.file, copy)
    return ShardEntry(name, checksum, size, state.n_rows, state.n_records)


def remove_unlisted(folder: Path, shards: Iterable[ShardEntry]) -> None:
    """Remove the shards that a change replaced, and what an interrupted one left."""
    listed = {entry.file for entry in shards}
    for path in list(folder.iterdir()):
        if _LEFT_BEHIND.fullmatch(path.name) and path.name not in listed:
            with suppress(OSError):
                path.unlink()


def write_json(path: Path, content: object) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1) + "\n", "ascii")


def checked_bytes(folder: Path, entry: ShardEntry) -> Iterator[bytes]:
    """A shard's content in pieces, and then an error if its checksum is wrong."""
    path, checksum = folder / entry.file, hashlib.sha256()
    try:
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                checksum.update(piece)
                yield piece
    except OSError as error:
        raise FileError(f"Cannot read the shard {path}: {error.strerror}.") from error
    if checksum.hexdigest() != entry.sha256:
        raise damaged(path, "its checksum is not the one in the manifest")
