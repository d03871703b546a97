"""Making a collection's file: fit a model on a sample, then write every record with that model."""

import sqlite3
from collections import ChainMap
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from hashweave.collection.changes import UNSEARCHABLE, append
from hashweave.collection.database import Database, creating, side_files
from hashweave.collection.fitting import fit_model
from hashweave.collection.intake import Intake
from hashweave.collection.model import Model
from hashweave.collection.reports import Progress, no_progress, shown
from hashweave.collection.settings import Settings
from hashweave.collection.store import Store
from hashweave.collection.survey import MAX_STORED_COLUMNS, Sample, counted, infer_schema
from hashweave.errors import FileError, HashweaveError
from hashweave.files import replacing
from hashweave.readers.tables import Table


class _CopiedInstead(Exception):
    """The new file's content went into the old file, so there is nothing to move into place."""


def check_target(path: Path, force: bool, table: Table | None = None) -> None:
    if path.is_dir() or not path.parent.is_dir():
        problem = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise FileError(f"Cannot write {path}: {problem}.")
    if path.exists() and table is not None and table.path and path.samefile(table.path):
        raise FileError(f"{path} is the table itself. Give the collection another name.")
    if path.exists() and not (force and path.is_file()):
        raise FileError(f"{path} already exists. Replace it with --force, or choose another name.")


def check_table(table: Table) -> None:
    if len(table.columns) > MAX_STORED_COLUMNS:
        raise table.error(
            f"there are {len(table.columns):,} columns, and a collection holds at most "
            f"{MAX_STORED_COLUMNS}. Drop some, or put the numbers of a vector in one list column."
        )


def fit_on_sample(
    table: Table,
    sample: Sample,
    id_column: str | None,
    settings: Settings,
    attached: Collection[str] = (),
    decimal: str | None = None,
    extracted: dict | None = None,
    *,
    folder: Path | None = None,
    progress: Progress = no_progress,
) -> Model:
    """The model for a table, or for several in `folder` that have the columns of `table`."""
    if not sample.n_rows:
        raise table.error("there are no rows to build a collection from.")
    schema = infer_schema(sample.batch.frame, id_column, settings, attached, decimal)
    intake = Intake(schema, table, decimal, settled=True)
    ids = intake.ids(sample.batch)
    seen: dict[str, int] = {}
    for id, position in zip(ids or [], sample.batch.positions.tolist(), strict=False):
        if seen.setdefault(id, position) != position:
            raise _repeated(table, id, seen[id], position)
    # Positions stand in for row numbers here: a model only counts how often each id is linked.
    records = intake.records(sample.batch, ids or list(map(str, sample.batch.positions)))
    records.folder = folder or records.folder
    return fit_model(intake.schema, records, settings, sample.n_rows, extracted, progress)


def write_collection(
    path: Path,
    model: Model,
    table: Table,
    *,
    force: bool = False,
    first_id: int = 1,
    extracted: dict | None = None,
    progress: Progress = no_progress,
) -> list[str]:
    """Write the records of `table`, encoded by `model`, and return the remarks for the user.

    `first_id` is the first record's id, where ids are row numbers.
    """
    intake = Intake(model.schema, table, settled=True)
    with _new_file(path, force) as store:
        store.create(model.schema)
        state = store.state()._replace(next_id=first_id)
        for batch in counted(table, "Encoding", progress):
            # Only the sample's extracts are kept for reuse, so memory does not grow with the table.
            done: Any = ChainMap({}, extracted or {})
            records = intake.featurisable(batch, model, intake.ids(batch), done, progress)
            state, usable = append(store, state, model, records)
            intake.remarks.add_all(UNSEARCHABLE, batch.positions[~usable])
        store.set_state(state)
        store.set_parts(model.to_parts() | {"schema": intake.schema.to_bytes()})
        progress("Indexing ids", 0, None)
        _index_ids(store, table)
    return intake.remarks.lines()


def _index_ids(store: Store, table: Table) -> None:
    try:
        store.index_ids()
    except sqlite3.IntegrityError:
        id, *rows = store.repeated_id()
        done, positions = 0, []
        for batch in table.batches():
            positions += [
                batch.positions[row - done] for row in rows if 0 <= row - done < len(batch)
            ]
            done += len(batch)
        raise _repeated(table, id, *positions) from None


def _repeated(table: Table, id: str, first: int, second: int) -> HashweaveError:
    return table.error(
        f"the id {shown(id)} is a duplicate of that on {table.unit} {first}. "
        "Make the ids unique, name another column with --id, or --ignore this one to number rows.",
        second,
    )


@contextmanager
def _new_file(path: Path, force: bool) -> Iterator[Store]:
    """A store that appears at `path`, whole, when the block ends without an error."""
    check_target(path, force)
    target = path.resolve()
    with suppress(_CopiedInstead), replacing(target) as scratch, creating(scratch, path) as new:
        new.execute("BEGIN")
        yield Store(new, path)
        new.execute("COMMIT")
        check_target(path, force)
        if _is_collection(target):
            # Renaming over a database that others have open would pair it with the wrong log.
            with closing(Database(path)) as old:
                old.take_over(new)
            raise _CopiedInstead
        new.execute("PRAGMA journal_mode = WAL")
        for stale in side_files(target):
            stale.unlink(missing_ok=True)


def _is_collection(path: Path) -> bool:
    try:
        with closing(Database(path)) as database, database.reading():
            return True
    except FileError:
        return False
