"""Adding and deleting. Each shard that changes is copied, changed on a local disk and moved back.

New rows go after all others, as they do in a single file, so ties keep falling in the same way.
"""

import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from hashweave.collection.records.intake import Intake
from hashweave.collection.reports import Progress
from hashweave.collection.shards import manifest
from hashweave.collection.shards.manifest import Entry, Manifest
from hashweave.collection.shards.runner import local_scratch
from hashweave.collection.shards.shard_set import ShardSet
from hashweave.collection.storage.database import Database
from hashweave.collection.storage.snapshot import Snapshot
from hashweave.collection.write import update
from hashweave.collection.write.build import write_collection
from hashweave.readers.tables import open_table

SMALL_SHARD_BYTES = 32_000_000
"""Records are added to the last shard while it is this quick to copy, and then to a new one."""


def upsert(
    shards: ShardSet, intake: Intake, ignore: Sequence[str], progress: Progress
) -> dict[str, int]:
    folder, settled = shards.whole.folder, list(shards.manifest.shards)
    with local_scratch() as scratch:
        if settled[-1].size <= SMALL_SHARD_BYTES:
            _fetch(folder, settled.pop(), scratch)
        else:
            next_id = shards.each(_next_id)[-1]
            write_collection(scratch, shards.model, open_table([]), first_id=next_id)
        with closing(Database(scratch)) as database, database.writing() as store:
            first = store.state.n_rows
            counts = update.upsert(store, intake, shards.model, ignore, progress)
            ids = store.ids_from(first)
        if not ids:
            return counts
        tail, _ = manifest.deliver(scratch, folder, len(settled))
    settled, moved = _without(shards, settled, ids)
    _commit(folder, replace(shards.manifest, schema=intake.schema, shards=(*settled, tail)))
    return {"added": counts["added"] - len(moved), "replaced": counts["replaced"] + len(moved)}


def delete(shards: ShardSet, ids: Sequence[str]) -> set[str]:
    """Delete the records with these ids, and return the ids that were there."""
    entries, found = _without(shards, shards.manifest.shards, ids)
    if found:
        _commit(shards.whole.folder, replace(shards.manifest, shards=tuple(entries)))
    return found


def _without(
    shards: ShardSet, entries: Sequence[Entry], ids: Sequence[str]
) -> tuple[list[Entry], set[str]]:
    """The first shards, with new ones for those that hold any of the ids; and the ids found."""
    held = shards.each(_rows_of, ids)[: len(entries)]
    numbers = [number for number, rows in enumerate(held) if rows]
    tasks = [(shards.whole.folder, n, entries[n], list(held[n].values())) for n in numbers]
    changed = list(entries)
    for place, entry in shards.runner.run(_copy_without, tasks):
        changed[numbers[place]] = entry
    return changed, {id for rows in held for id in rows}


def _copy_without(folder: Path, number: int, entry: Entry, rows: Sequence[int]) -> Entry:
    with local_scratch() as scratch:
        _fetch(folder, entry, scratch)
        with closing(Database(scratch)) as database, database.writing() as store:
            store.remove(rows)
        return manifest.deliver(scratch, folder, number)[0]


def _fetch(folder: Path, entry: Entry, scratch: Path) -> None:
    """Copy a shard, and check it: its successor's new checksum must not vouch for old damage."""
    shutil.copyfile(folder / entry.file, scratch)
    manifest.check_digest(scratch, folder, entry)


def _rows_of(snapshot: Snapshot, ids: Sequence[str]) -> dict[str, int]:
    return snapshot.store.rows_of(ids)


def _next_id(snapshot: Snapshot) -> int:
    return snapshot.store.state.next_id


def _commit(folder: Path, changed: Manifest) -> None:
    changed.write(folder)
    manifest.remove_unlisted(folder, changed.shards)
