"""Adding, replacing and deleting records, within the transaction that the caller opened."""

from collections.abc import Iterator, Sequence

from hashweave.collection.model.model import Model
from hashweave.collection.records.intake import Intake
from hashweave.collection.records.rows import Records
from hashweave.collection.reports import counted
from hashweave.collection.storage.store import Store
from hashweave.collection.write.append import append
from hashweave.errors import option, shown, unknown_name
from hashweave.readers.tables import Batch
from hashweave.reports import Progress

_REPEATED = "a duplicate id replaces the earlier row that has it"


def upsert(
    store: Store, intake: Intake, model: Model, ignore: Sequence[str], progress: Progress
) -> dict[str, int]:
    """Count the records that were "added" and "replaced". `intake` ends with the new schema."""
    _check_columns(intake, ignore)
    before, replaced = store.state, 0

    def batches() -> Iterator[Records]:
        nonlocal replaced
        for whole in counted(intake.table, "Adding", progress):
            batch, ids = _last_of_each_id(intake, whole)
            old = store.rows_of(ids or [])
            for id, position in zip(ids or [], batch.positions, strict=False):
                if old.get(id, -1) >= before.n_rows:
                    intake.remarks.add(_REPEATED, position, shown(id))
            replaced += sum(row < before.n_rows for row in old.values())
            store.remove(list(old.values()))
            if ids and model.schema.id_column is None:
                numbers = [
                    int(id) for id in ids if id.isascii() and id.isdecimal() and len(id) < 18
                ]
                store.set_state(next_id=max(store.state.next_id, max(numbers, default=0) + 1))
            yield intake.records(batch, ids)

    append(store, model, batches(), intake.remarks, progress)
    store.set_schema(intake.schema)
    intake.remarks.warn()
    return {"added": store.state.n_records - before.n_records, "replaced": replaced}


def delete(store: Store, ids: Sequence[str]) -> set[str]:
    """Delete the records with these ids, and return the ids that were there."""
    rows = store.rows_of(ids)
    store.remove(list(rows.values()))
    return set(rows)


def _check_columns(intake: Intake, ignore: Sequence[str]) -> None:
    schema, table = intake.schema, intake.table
    for name in ignore:
        if name not in table.columns:
            raise unknown_name("column to ignore", name, table.columns)
    intake.keep([name for name, heading in intake.headings.items() if heading not in ignore])
    for name in intake.unknown:
        if name not in ignore:
            error = unknown_name("column", name, schema.names)
            raise table.error(f"{error} Rename it, or leave it out with {option('ignore')}.")
    if table.columns and schema.id_column is not None and schema.id_column not in intake.headings:
        raise table.error(f"there is no column {schema.id_column!r}, which gives the records' ids.")


def _last_of_each_id(intake: Intake, batch: Batch) -> tuple[Batch, list[str] | None]:
    ids = intake.ids(batch)
    if ids is None or len(set(ids)) == len(ids):
        return batch, ids
    last: dict[str, int] = {}
    for place, id in enumerate(ids):
        if id in last:
            intake.remarks.add(_REPEATED, batch.positions[place], shown(id))
        last[id] = place
    places = sorted(last.values())
    return batch.take(places), [ids[place] for place in places]
