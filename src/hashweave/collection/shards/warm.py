"""The shards that a process has open, with their indexes. This is the workers' side of a search."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakValueDictionary

from hashweave._system import forks, system
from hashweave._system.formats import damaged
from hashweave.collection.model.model import Model
from hashweave.collection.shards.manifest import ShardEntry
from hashweave.collection.storage.sealed import SealedFile
from hashweave.collection.storage.snapshot import IndexCache, Snapshot
from hashweave.collection.storage.store import Store
from hashweave.errors import FileError
from hashweave.tables.schema import Schema

_REPLACED_SECONDS, _REASSIGNED_SECONDS = 60, 600

_lock = forks.new_lock()
_shards: WeakValueDictionary[Path, "Shard"] = WeakValueDictionary()
_models: WeakValueDictionary[tuple[str, Schema], Model] = WeakValueDictionary()
_kept: dict[Path, "Shard"] = {}


@dataclass(frozen=True)
class ShardContext:
    """What a process must know of a collection to answer for some of its shards."""

    folder: Path
    model: str
    schema: Schema
    filter_seconds: float
    keep: bool
    """Whether shards stay open though nothing refers to them, as between a worker's tasks."""


class Shard:
    """An open shard, with its indexes."""

    def __init__(self, whole: ShardContext, entry: ShardEntry) -> None:
        self.path = path = whole.folder / entry.file
        self.used, self.warm = time.monotonic(), IndexCache()
        with _reading(path):
            if path.stat().st_size != entry.size:
                raise damaged(path, "its size is not the one in the manifest")
            self._file = SealedFile(path)
            with self._file.reading() as store:
                if (store.state.n_rows, store.state.n_records) != (entry.rows, entry.records):
                    raise damaged(path, "it was changed on its own, and not through its folder")
                if store.model_digest() != whole.model:
                    raise damaged(path, "its model is not that of the other shards")
                self._model = _shared_model(whole, store)

    @contextmanager
    def snapshot(self, whole: ShardContext) -> Iterator[Snapshot]:
        with _reading(self.path), self._file.reading() as store:
            self.used = time.monotonic()
            if self._model.schema != whole.schema:
                self._model = _shared_model(whole, store)
            yield Snapshot(store, self._model, self.warm, whole.filter_seconds)


def opened(whole: ShardContext, entry: ShardEntry) -> Shard:
    path = whole.folder / entry.file
    with _lock:
        shard = _shards.get(path)
    if shard is None:
        shard = Shard(whole, entry)
    with _lock:
        shard = _shards.setdefault(path, shard)
        if whole.keep:
            _kept[path] = shard
    return shard


def let_go_of_idle(folder: Path) -> None:
    """Close the shards that were replaced, and those of this folder that another worker took."""
    with _lock:
        for path, shard in list(_kept.items()):
            idle = time.monotonic() - shard.used
            reassigned = idle > _REASSIGNED_SECONDS and path.parent == folder
            if reassigned or (idle > _REPLACED_SECONDS and not path.exists()):
                del _kept[path]


def allow_open_files(count: int) -> None:
    """Raise the limit on open files for so many more shards, each of which holds one."""
    system.allow_open_files(2 * (count + len(_kept)) + 128)


def _shared_model(whole: ShardContext, store: Store) -> Model:
    """All shards hold the same model, so a process loads it once."""
    model = _models.get((whole.model, whole.schema))
    if model is None:
        model = _models[whole.model, whole.schema] = replace(store.model(), schema=whole.schema)
    return model


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileError, OSError) as error:
        if path.exists():
            raise
        raise FileError(
            f"The shard {path} is missing. If the collection was changed just now, try again. "
            "On a cluster, every worker must see its folder under the same path."
        ) from error
