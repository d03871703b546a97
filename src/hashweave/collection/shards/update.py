"""Adding and deleting. Each shard that changes is copied, changed on a local disk and moved back.

A copy is checked as it is made, or its new checksum would vouch for old damage. New rows go
after all others, as they do in a single file, so ties keep falling in the same way.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hashweave.collection.records.intake import Intake
from hashweave.collection.shards import manifest, warm
from hashweave.collection.shards.manifest import Entry, Manifest
from hashweave.collection.shards.runner import scratch_root
from hashweave.collection.shards.shard_set import ShardSet
from hashweave.collection.storage.sealed import drafting
from hashweave.collection.storage.snapshot import Snapshot
from hashweave.collection.write import update
from hashweave.collection.write.build import write_collection
from hashweave.collection.write.compact import compact_if_due
from hashweave.readers.tables import open_table
from hashweave.reports import Progress, no_progress

SMALL_SHARD_BYTES = 32_000_000
"""Records are added to the last shard while it is this quick to copy, and then to a new one."""


def upsert(
    shards: ShardSet, intake: Intake, ignore: Sequence[str], progress: Progress
) -> dict[str, int]:
    folder, settled = shards.whole.folder, list(shards.manifest.shards)
    is_small = settled[-1].size <= SMALL_SHARD_BYTES
    content = manifest.checked_bytes(folder, settled.pop()) if is_small else ()
    with drafting(scratch_root.get(), content) as draft:
        store = draft.store
        if not is_small:
            store.create(shards.model.schema, summed=False, first_id=shards.each(_next_id)[-1])
            write_collection(store, shards.model, open_table([]))
        first = store.state.n_rows
        counts = update.upsert(store, intake, shards.model, ignore, progress)
        if not (ids := store.ids_from(first)):
            return counts
        compact_if_due(store, shards.model, progress)
        tail = manifest.deliver(draft, folder, len(settled))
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
    tasks = [(shards.whole, n, entries[n], list(held[n].values())) for n in numbers]
    changed = list(entries)
    for place, entry in shards.runner.run(_copy_without, tasks):
        changed[numbers[place]] = entry
    return changed, {id for rows in held for id in rows}


def _copy_without(whole: warm.Whole, number: int, entry: Entry, rows: Sequence[int]) -> Entry:
    with warm.opened(whole, entry).snapshot(whole) as snapshot:
        model = snapshot.model
    with drafting(scratch_root.get(), manifest.checked_bytes(whole.folder, entry)) as draft:
        draft.store.remove(rows)
        compact_if_due(draft.store, model, no_progress)
        return manifest.deliver(draft, whole.folder, number)


def _rows_of(snapshot: Snapshot, ids: Sequence[str]) -> dict[str, int]:
    return snapshot.store.rows_of(ids)


def _next_id(snapshot: Snapshot) -> int:
    return snapshot.store.state.next_id


def _commit(folder: Path, changed: Manifest) -> None:
    # An empty shard goes, unless it is the last, which knows the next id to hand out.
    *others, last = changed.shards
    kept = (*(entry for entry in others if entry.records), last)
    replace(changed, shards=kept).write(folder)
    manifest.remove_unlisted(folder, kept)
