"""Adding, replacing and deleting records, within the transaction that the caller opened."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from hashweave._system.reports import Progress
from hashweave.collection.model.model import Model
from hashweave.collection.storage.store import Store
from hashweave.collection.write.append import append
from hashweave.collection.write.replacing import changed_ids, check_related, complete
from hashweave.errors import option, shown, unknown_name
from hashweave.tables.names import find_column
from hashweave.tables.readers import Batch
from hashweave.tables.record_reader import RecordReader
from hashweave.tables.records import Records
from hashweave.tables.remarks import reported_batches

_REPEATED = "a duplicate id replaces the earlier row that has it"


@dataclass
class UpsertCounts:
    """How many records an upsert added and replaced."""

    added: int = 0
    replaced: int = 0
    changed: set[str] = field(default_factory=set)
    """The ids of the records that were replaced by other values."""


def upsert(
    store: Store,
    reader: RecordReader,
    model: Model,
    progress: Progress,
    *,
    ignore: Sequence[str],
    force: bool,
    elsewhere: Callable[[list[str]], list[Records]] = lambda ids: [],
) -> UpsertCounts:
    """Store the reader's table, after which the reader has the new schema.

    `elsewhere` gives the records with some ids that other shards hold. The caller removes those.
    """
    _check_columns(reader, ignore)
    first, done = store.state.n_rows, UpsertCounts()

    def batches() -> Iterator[Records]:
        wholes = reported_batches(reader.table, "Adding", progress)
        for batch, ids in (part for whole in wholes for part in _without_repeats(reader, whole)):
            records = model.extract(reader.records(batch, ids), reader.remarks, None, progress)
            rows = store.rows_of(ids or [])
            others = elsewhere([id for id in ids or [] if id not in rows])
            old = Records.joined([whole_records(store, model, list(rows.values())), *others])
            for id, position in zip(ids or [], batch.positions, strict=False):
                if rows.get(id, -1) >= first:
                    reader.remarks.add(_REPEATED, position, shown(id))
            if old.size:
                if not force:
                    check_related(records, old, model, reader.table)
                complete(records, old, model, reader)
                done.changed |= changed_ids(records, old)
            done.added += records.size - old.size
            done.replaced += old.size - sum(row >= first for row in rows.values())
            store.remove(list(rows.values()))
            yield records

    append(store, model, batches(), reader.remarks, progress)
    store.set_schema(reader.schema)
    reader.remarks.warn()
    return done


def whole_records(store: Store, model: Model, rows: list[int]) -> Records:
    return store.fetch(rows, model.schema.columns, model.costly)


def _check_columns(reader: RecordReader, ignore: Sequence[str]) -> None:
    schema, table = reader.schema, reader.table
    for name in ignore:
        if name not in table.columns:
            raise unknown_name("column to ignore", name, table.columns)
    reader.keep([name for name, heading in reader.headings.items() if heading not in ignore])
    for name in reader.unknown:
        if name not in ignore:
            error = unknown_name("column", name, schema.names)
            raise table.error(f"{error} Rename it, or leave it out with {option('ignore')}.")
    is_numbered_on = schema.counts_rows and find_column(schema.id_column or "", ignore)
    if (
        table.columns
        and schema.id_column
        and not (schema.id_column in reader.headings or is_numbered_on)
    ):
        raise table.error(f"there is no column {schema.id_column!r}, which gives the records' ids.")


def _without_repeats(
    reader: RecordReader, batch: Batch
) -> Iterator[tuple[Batch, list[str] | None]]:
    """Parts in which no id is twice. Where rows name all columns, only an id's last one counts."""
    ids = reader.ids(batch)
    if ids is None or len(set(ids)) == len(ids):
        yield batch, ids
        return
    is_partial = any(map(len, reader.table.lacking().values()))
    turns, seen = dict[int, dict[str, int]](), Counter[str]()
    for place, id in enumerate(ids):
        turn = turns.setdefault(seen[id] * is_partial, {})
        if id in turn:
            reader.remarks.add(_REPEATED, batch.positions[place], shown(id))
        turn[id], seen[id] = place, seen[id] + 1
    for places in (sorted(turn.values()) for turn in turns.values()):
        yield batch.take(places), [ids[place] for place in places]
