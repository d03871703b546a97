"""Finding a pretrained model's files, and making sure that they are the ones that were recorded.

Only settings, vocabularies and safetensors weights are fetched: never code, and never a pickle.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from hashweave.errors import FileError, import_extra, task

_FILES = (
    "model*.safetensors",
    "model.safetensors.index.json",
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_*_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
    "*.model",
)
_FIRST_FILES = tuple(name for name in _FILES if name != "processor_config.json")
_PASSAGES = ";passages"
_HUB_NAME = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\S+))?")


class Pin(NamedTuple):
    """Which model, exactly, and by which rules it is run."""

    model: str
    """A name on the Hugging Face hub, or the absolute path of a folder."""
    revision: str
    """The commit on the hub. A folder has none, so `files` serves as that too."""
    digest: str
    """Of its files, and then ";one-tower" or ";two-towers". Release 0.1 wrote neither.

    Then comes ";passages", if a text that is too long for the model is read to its end in those.
    """

    @property
    def files(self) -> str:
        """The part of the digest that the model's files settle."""
        return self.digest.removesuffix(_PASSAGES)

    @property
    def has_passages(self) -> bool:
        return self.digest.endswith(_PASSAGES)

    def with_passages(self) -> "Pin":
        return self._replace(digest=self.files + _PASSAGES)

    @property
    def is_first(self) -> bool:
        """Whether release 0.1 made it, which read no prompts and no processor_config.json."""
        return ";" not in self.digest

    @property
    def has_two_towers(self) -> bool:
        """Whether the model puts words and pictures in one space."""
        return self.files.endswith(";two-towers")


def pin(name: str) -> Pin:
    """Settle what a folder, a hub name or NAME@REVISION stands for today."""
    if (folder := Path(name).expanduser()).is_dir():
        _check_weights(name, folder)
        digest = _digest(folder)
        return Pin(str(folder.resolve()), digest, digest)
    parts = _HUB_NAME.fullmatch(name)
    if parts is None:
        raise FileError(
            f"The model {name!r} is neither a folder nor a name on the Hugging Face hub, "
            "such as sentence-transformers/all-MiniLM-L6-v2."
        )
    folder = _snapshot(parts[1], parts[2])
    _check_weights(name, folder)
    return Pin(parts[1], folder.name, _digest(folder))


def folder_of(pinned: Pin) -> Path:
    """The files of just that model. The network is asked only if the cache lacks them."""
    names = _FIRST_FILES if pinned.is_first else _FILES
    if pinned.revision == pinned.files:
        folder = Path(pinned.model)
        if not folder.is_dir():
            raise FileError(
                f"The collection was built with the model in {pinned.model!r}, which is gone. "
                f"Put it back, or name its new place with {task('move model')}."
            )
    else:
        with suppress(FileError):
            folder = _snapshot(pinned.model, pinned.revision, names, offline=True)
            if _digest(folder, names) == pinned.files:
                return folder
        folder = _snapshot(pinned.model, pinned.revision, names)
    if (found := _digest(folder, names)) != pinned.files:
        raise FileError(
            f"The model {pinned.model!r} is different from the one that the collection was built "
            f"with, revision {pinned.revision}: its files give {found}, not {pinned.files}. "
            f"Restore that model, or move the collection to this one with {task('move model')}."
        )
    return folder


def towers_of(folder: Path) -> Path | None:
    """The folder of a network for both words and pictures: the model's, or its first stage's."""
    for path in (folder / "config.json", *folder.glob("0_*/config.json")):
        with suppress(OSError, ValueError, TypeError):
            if {"text_config", "vision_config"} <= set(json.loads(path.read_bytes())):
                return path.parent
    return None


def _snapshot(
    model: str, revision: str | None, names: Sequence[str] = _FILES, *, offline: bool = False
) -> Path:
    hub = import_extra("huggingface_hub", "embed")
    # A sentence-transformers model keeps each stage in a folder such as 1_Pooling.
    patterns = [*names, *(f"[0-9]_*/{name}" for name in names)]
    try:
        found = hub.snapshot_download(
            model, revision=revision, allow_patterns=patterns, local_files_only=offline
        )
    except Exception as error:  # The hub's client passes on those of its HTTP library.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        at = f" at revision {revision}" if revision else ""
        raise FileError(
            f"Cannot get the model {model!r}{at}: no folder has that name, and the Hugging Face "
            f"hub does not give it ({reason}). Check the name and the network."
        ) from error
    return Path(found)


def _files(folder: Path, names: Sequence[str] = _FILES) -> list[Path]:
    near = [*folder.glob("*"), *folder.glob("[0-9]_*/*")]
    return sorted(f for f in near if f.is_file() and any(fnmatch(f.name, p) for p in names))


def _check_weights(name: str, folder: Path) -> None:
    if not any(file.suffix == ".safetensors" for file in _files(folder)):
        raise FileError(
            f"The model {name!r} has no safetensors weights. Other formats can run code as they "
            "load, so they are refused. Choose another model, or convert this one."
        )


def _digest(folder: Path, names: Sequence[str] = _FILES) -> str:
    whole = hashlib.sha256()
    for path in _files(folder, names):
        with path.open("rb") as file:
            whole.update(path.relative_to(folder).as_posix().encode() + b"\0")
            whole.update(hashlib.file_digest(file, "sha256").digest())
    rules = "" if names == _FIRST_FILES else ";two-towers" if towers_of(folder) else ";one-tower"
    return f"sha256:{whole.hexdigest()[:32]}{rules}"
