"""The backend for a folder of shards."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from hashweave.collection.backend import Job
from hashweave.collection.model.description import describe_model
from hashweave.collection.records.intake import Intake
from hashweave.collection.reports import Progress, no_progress
from hashweave.collection.shards import manifest, update, warm
from hashweave.collection.shards.inputs import refuse_attachments
from hashweave.collection.shards.manifest import Entry, Manifest
from hashweave.collection.shards.runner import runner_of
from hashweave.collection.shards.shard_set import ShardSet
from hashweave.collection.storage.sealed import locked
from hashweave.collection.storage.verify import verify
from hashweave.errors import FileError, InputError


class ShardedFolder:
    def __init__(self, path: Path, filter_seconds: float, cluster: Any) -> None:
        self.path, self.folder, self.filter_seconds = path, path.resolve(), filter_seconds
        self.runner, self.keep = runner_of(cluster), cluster is not None
        self._lock = threading.Lock()
        self._newest: tuple[bytes, ShardSet] | None = None

    def reading(self) -> AbstractContextManager[ShardSet]:
        return nullcontext(self._current())

    def upsert(self, job: Job, ignore: Sequence[str]) -> dict[str, int]:
        refuse_attachments(job.links, job.views)
        table = job.reading.open(job.records)
        with locked(self.folder / manifest.LOCK), self.reading() as shards:
            intake = Intake(shards.model.schema, table, job.reading.decimal)
            return update.upsert(shards, intake, ignore, job.progress)

    def delete(self, ids: Sequence[str]) -> set[str]:
        with locked(self.folder / manifest.LOCK), self.reading() as shards:
            return update.delete(shards, ids)

    def refit(self, progress: Progress, **options: Any) -> None:
        raise InputError(
            f"{self.path} is sharded, and refit works on a single file only. "
            "Build it again from its files with --force, which swaps it in when it is finished."
        )

    def describe(self) -> dict[str, Any]:
        shards = self._current()
        listed = [
            {"file": entry.file, "records": entry.records, "bytes": entry.size}
            for entry in shards.manifest.shards
        ]
        counts = {"records": len(shards), "format_version": shards.format_version}
        return counts | describe_model(shards.model) | {"shards": listed}

    def verify(self, progress: Progress) -> None:
        shards, done = self._current(), 0
        entries = shards.manifest.shards
        for place, _ in self.runner.run(_verify_shard, [(shards.whole, one) for one in entries]):
            done += entries[place].records
            progress("Checking shards", done, len(shards))

    def close(self) -> None:
        self._newest = None

    def _current(self) -> ShardSet:
        with self._lock:
            while True:
                text, newest = manifest.manifest_bytes(self.folder), self._newest
                if newest is not None and newest[0] == text:
                    return newest[1]
                try:
                    self._newest = (text, self._opened(Manifest.parse(text, self.folder)))
                except FileError:
                    # A writer may have replaced a shard between reading the list and opening it.
                    if manifest.manifest_bytes(self.folder) == text:
                        raise

    def _opened(self, listed: Manifest) -> ShardSet:
        whole = warm.Whole(self.folder, listed.model, listed.schema, self.filter_seconds, self.keep)
        return ShardSet(whole, listed, self.runner)


def _verify_shard(whole: warm.Whole, entry: Entry) -> None:
    with warm.Shard(whole, entry).snapshot(whole) as snapshot:
        manifest.check_digest(whole.folder / entry.file, whole.folder, entry)
        verify(snapshot, no_progress)
