"""The backend for a folder of shards."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hashweave._system import forks
from hashweave._system.formats import digest_of
from hashweave._system.reports import Progress, no_progress
from hashweave._system.runner import runner_of
from hashweave.collection.backend import InputRecords, Result, digest_of_state
from hashweave.collection.model.description import describe_model
from hashweave.collection.shards import manifest, update, warm
from hashweave.collection.shards.build import refuse_attachments
from hashweave.collection.shards.manifest import LinkageFile, Manifest, ShardEntry
from hashweave.collection.shards.shard_set import ShardSet
from hashweave.collection.storage.sealed import locked
from hashweave.collection.storage.verify import verify
from hashweave.collection.write.forget import after_replacing, revise, within
from hashweave.collection.write.update import UpsertCounts
from hashweave.entities.state import DedupeState
from hashweave.errors import FileError, InputError


class ShardedFolder:
    def __init__(self, path: Path, filter_seconds: float, cluster: Any) -> None:
        self.path, self._name, self.filter_seconds = path, path.absolute(), filter_seconds
        self.runner, self.stay_open = runner_of(cluster), cluster is not None
        self._lock = forks.new_lock()
        self._newest: tuple[bytes, ShardSet] | None = None

    def reading(self) -> AbstractContextManager[ShardSet]:
        return nullcontext(self._current())

    def ask(self, question: Callable[[ShardSet], Result], *, brief: bool = True) -> Result:
        return question(self._current())

    def upsert(
        self, job: InputRecords, ignore: Sequence[str], new_columns: bool, force: bool
    ) -> UpsertCounts:
        if new_columns:
            raise InputError(f"{self.path} is sharded, so build it again to give it new columns.")
        refuse_attachments(job.links, job.views)
        table = job.reading.open(job.records)
        with self._writing() as shards:
            reader = shards.model.reader(table, job.reading.decimal)
            done = update.upsert(shards, reader, job.progress, ignore=ignore, force=force)
            if done.changed:
                now = self._current(shards.whole.folder)
                self._revise(shards, lambda kept: after_replacing(kept, now, done.changed))
        return done

    def delete(self, chosen: Callable[[ShardSet], Sequence[str]]) -> set[str]:
        with self._writing() as shards:
            found = update.delete(shards, ids := chosen(shards))
            # All of the ids, so that a second try ends what a kill has cut short.
            self._revise(shards, lambda kept: kept.without({*ids}))
        return found

    def refit(self, progress: Progress, **options: Any) -> None:
        with self._writing() as shards:
            update.refit(shards, shards.model.settings.changed(**options), progress)
            self._revise(shards)

    def recall(self) -> bytes | None:
        return LinkageFile(self._name).linkage()

    def keep(self, content: memoryview, instead_of: str | None, revision: str) -> bool:
        with self._writing() as shards:
            kept = LinkageFile(shards.whole.folder)
            if digest_of_state(self.recall()) != instead_of:
                return False
            if self.revision() == revision:
                kept.set_linkage(content)
            else:
                state = DedupeState.from_bytes(content, self.path)
                kept.set_linkage(within(state, shards).to_bytes())
        return True

    def clear_damaged(self) -> None:
        with self._writing() as shards:
            self._revise(shards)

    def revision(self) -> str:
        kept = self._name / manifest.LINKAGE
        listed = manifest.manifest_bytes(self._name.resolve()).hex()
        return digest_of([listed, kept.exists() and kept.stat().st_mtime_ns])[:16]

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

    def _revise(
        self, shards: ShardSet, change: Callable[[DedupeState], DedupeState] | None = None
    ) -> None:
        revise(LinkageFile(shards.whole.folder), self.path, change)

    @contextmanager
    def _writing(self) -> Iterator[ShardSet]:
        folder = self._name.resolve()
        with locked(folder / manifest.LOCK):
            yield self._current(folder)

    def _current(self, folder: Path | None = None) -> ShardSet:
        # The name may be a link, which a deployment points at another folder.
        folder = folder or self._name.resolve()
        with self._lock:
            while True:
                text, newest = manifest.manifest_bytes(folder), self._newest
                if newest is not None and (newest[0], newest[1].whole.folder) == (text, folder):
                    return newest[1]
                try:
                    self._newest = (text, self._opened(folder, Manifest.parse(text, folder)))
                except FileError:
                    # A writer may have replaced a shard between reading the list and opening it.
                    if manifest.manifest_bytes(folder) == text:
                        raise

    def _opened(self, folder: Path, listed: Manifest) -> ShardSet:
        whole = warm.ShardContext(
            folder, listed.model, listed.schema, self.filter_seconds, self.stay_open
        )
        return ShardSet(whole, listed, self.runner)


def _verify_shard(whole: warm.ShardContext, entry: ShardEntry) -> None:
    with warm.Shard(whole, entry).snapshot(whole) as snapshot:
        for _ in manifest.checked_bytes(whole.folder, entry):
            pass
        verify(snapshot, no_progress)
