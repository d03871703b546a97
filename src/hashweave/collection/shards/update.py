"""Changing shards. Each one that changes is copied, changed on a local disk and moved back.

A copy is checked as it is made, or its new checksum would vouch for old damage. New rows go
after all others, as they do in a single file, so ties keep falling in the same way.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from hashweave._system.files import scratch_root
from hashweave._system.reports import Progress, no_progress, warn
from hashweave.collection.model.model import Model
from hashweave.collection.shards import manifest, warm
from hashweave.collection.shards.manifest import Manifest, ShardEntry
from hashweave.collection.shards.shard_set import ShardSet
from hashweave.collection.storage.sealed import drafting
from hashweave.collection.storage.snapshot import Snapshot
from hashweave.collection.storage.store import Store
from hashweave.collection.write import update
from hashweave.collection.write.build import write_collection
from hashweave.collection.write.compact import compact_if_due
from hashweave.collection.write.erase import Words, erase, forget_words, unheld
from hashweave.collection.write.refit import encode_again, refitted
from hashweave.features.settings import Settings
from hashweave.tables.readers import open_table
from hashweave.tables.record_reader import RecordReader
from hashweave.tables.records import Records

SMALL_SHARD_BYTES = 32_000_000
"""Records are added to the last shard while it is this quick to copy, and then to a new one."""


class _ShardCopy(NamedTuple):
    entry: ShardEntry
    model: str
    """The digest of its model."""
    result: Any


def upsert(
    shards: ShardSet,
    reader: RecordReader,
    progress: Progress,
    *,
    ignore: Sequence[str],
    force: bool,
) -> update.UpsertCounts:
    folder, model, settled = shards.whole.folder, shards.model, list(shards.manifest.shards)
    is_small = settled[-1].size <= SMALL_SHARD_BYTES
    content = manifest.checked_bytes(folder, settled.pop()) if is_small else ()
    moved: list[str] = []

    def elsewhere(ids: list[str]) -> list[Records]:
        found = shards.each(_records_of, ids)[: len(settled)]
        moved.extend(id for part in found for id in part.ids or ())
        return found

    with drafting(scratch_root.get(), content) as draft:
        store = draft.store
        if not is_small:
            store.create(model.schema, summed=False)
            write_collection(store, model, open_table([]))
        store.set_state(next_id=max(shards.each(_next_id)))
        n_hidden = store.state.n_hidden
        done = update.upsert(
            store, reader, model, progress, ignore=ignore, force=force, elsewhere=elsewhere
        )
        if not done.added + done.replaced:
            return done
        words = erase(store, model, n_hidden)
        compact_if_due(store, model, progress)
        tail = manifest.deliver(draft, folder, len(settled))
    settled, more, _ = _without(shards, settled, moved)
    changed = replace(shards.manifest, schema=reader.schema, shards=(*settled, tail))
    _commit(shards, changed, words | more)
    return done


def delete(shards: ShardSet, ids: Sequence[str]) -> set[str]:
    """Delete the records with these ids, and return the ids that were there."""
    entries, words, found = _without(shards, shards.manifest.shards, ids)
    if found:
        _commit(shards, replace(shards.manifest, shards=tuple(entries)), words)
    return found


def refit(shards: ShardSet, settings: Settings, progress: Progress) -> None:
    model = refitted(shards, settings, shards.whole.folder, {}, progress)
    every = dict.fromkeys(range(len(shards.parts)), (model.to_parts(), shards.whole.folder))
    copies = _copies(shards, _encode_again, every, progress)
    _commit(shards, _with_model(shards.manifest, copies), Words())
    for remark in (remark for copy in copies.values() for remark in copy.result):
        warn(remark)


def _without(
    shards: ShardSet, entries: Sequence[ShardEntry], ids: Sequence[str]
) -> tuple[list[ShardEntry], Words, set[str]]:
    """The first shards less the records with these ids, what `erase` gave, and the ids found."""
    held = shards.each(_rows_of, ids)[: len(entries)]
    wanted = {number: (list(rows.values()),) for number, rows in enumerate(held) if rows}
    copies = _copies(shards, _remove, wanted)
    return (
        [copies[number].entry if number in copies else own for number, own in enumerate(entries)],
        Words().union(*(copy.result for copy in copies.values())),
        {id for rows in held for id in rows},
    )


def _commit(shards: ShardSet, changed: Manifest, words: Words) -> None:
    """Every shard has the lexicon, so if no row has some of the `words` any more, all change."""
    # An empty shard goes, unless it is the last, which knows the next id to hand out.
    *others, last = changed.shards
    changed = replace(changed, shards=(*(entry for entry in others if entry.records), last))
    if words:
        shards = ShardSet(replace(shards.whole, schema=changed.schema), changed, shards.runner)
        if words := Words.intersection(*shards.each(_unheld, words)):
            every = dict.fromkeys(range(len(changed.shards)), (words,))
            changed = _with_model(changed, _copies(shards, forget_words, every))
    changed.write(shards.whole.folder)
    manifest.remove_unlisted(shards.whole.folder, changed.shards)


def _with_model(listed: Manifest, copies: dict[int, _ShardCopy]) -> Manifest:
    model = manifest.one_model(copy.model for copy in copies.values())
    return replace(listed, model=model, shards=tuple(copies[n].entry for n in sorted(copies)))


def _copies(
    shards: ShardSet,
    change: Callable[..., Any],
    arguments: dict[int, tuple[Any, ...]],
    progress: Progress = no_progress,
) -> dict[int, _ShardCopy]:
    """By number, new shards made by `change(store, model, *arguments)`."""
    numbers, entries, copies = list(arguments), shards.manifest.shards, {}
    tasks = [(shards.whole, n, entries[n], change, arguments[n]) for n in numbers]
    for place, copy in shards.runner.run(_copy, tasks):
        copies[numbers[place]] = copy
        progress("Encoding", sum(one.entry.records for one in copies.values()), len(shards))
    return copies


def _copy(
    whole: warm.ShardContext,
    number: int,
    entry: ShardEntry,
    change: Callable[..., Any],
    arguments: tuple[Any, ...],
) -> _ShardCopy:
    with warm.opened(whole, entry).snapshot(whole) as snapshot:
        model = snapshot.model
    with drafting(scratch_root.get(), manifest.checked_bytes(whole.folder, entry)) as draft:
        result = change(draft.store, model, *arguments)
        digest = draft.store.model_digest()
        return _ShardCopy(manifest.deliver(draft, whole.folder, number), digest, result)


def _remove(store: Store, model: Model, rows: Sequence[int]) -> Words:
    n_hidden = store.state.n_hidden
    store.remove(rows)
    words = erase(store, model, n_hidden)
    compact_if_due(store, model, no_progress)
    return words


def _encode_again(store: Store, old: Model, parts: dict[str, bytes], folder: Path) -> list[str]:
    model = Model.from_parts(parts, str(folder))
    return encode_again(store, old, model, folder, {}, no_progress, summed=False)


def _rows_of(snapshot: Snapshot, ids: Sequence[str]) -> dict[str, int]:
    return snapshot.store.rows_of(ids)


def _records_of(snapshot: Snapshot, ids: Sequence[str]) -> Records:
    rows = list(snapshot.store.rows_of(ids).values())
    return update.whole_records(snapshot.store, snapshot.model, rows)


def _unheld(snapshot: Snapshot, words: Words) -> Words:
    return unheld(snapshot.store, words)


def _next_id(snapshot: Snapshot) -> int:
    return snapshot.store.state.next_id
