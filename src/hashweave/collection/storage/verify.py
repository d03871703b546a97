"""Checking that a collection's file is sound."""

import numpy as np

from hashweave._system.formats import damaged
from hashweave._system.reports import Progress, warn
from hashweave.collection.model.model import Model
from hashweave.collection.storage.snapshot import Snapshot
from hashweave.collection.storage.tables import check_definitions
from hashweave.errors import shown
from hashweave.tables.cells.alphabet import has_new_characters
from hashweave.tables.records import Records


def verify(snapshot: Snapshot, progress: Progress) -> None:
    """Check SQLite's structure and every checksum, and that each record gives its stored code."""
    store, state, model = snapshot.store, snapshot.store.state, snapshot.model
    progress("Checking the file", 0, None)
    (verdict,) = store.connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise damaged(store.path, " ".join(verdict.split()))
    store.model()
    store.linkage()
    check_definitions(store.connection, store.path, model.schema, store.blocks.summed)
    store.blocks.check_records()
    for table in ["words"] * bool(model.lexicon) + ["vectors"] * bool(model.quantisers):
        snapshot.read_chunks(table, 0)
    snapshot.eligible()  # Every generator makes its index.
    codes, live = snapshot.read_codes(0), store.live()
    n_records = n_live = 0
    for rows, records in store.scan(model.source_columns, model.costly):
        if rows[0] < 0 or rows[-1] >= state.n_rows:
            raise damaged(store.path, "a record has no code")
        try:
            expected, usable, _ = model.encode(records)
        except (ValueError, TypeError) as error:
            raise damaged(store.path, f"a record cannot be read: {error}") from error
        wrong = np.flatnonzero((expected != codes[rows]).any(axis=1) | (usable != live[rows]))
        for record in (records.take([place]) for place in wrong.tolist()):
            id = shown((record.ids or [])[0])
            if not _may_vary(model, record):
                raise damaged(store.path, f"record {id} does not match its code")
            warn(
                f"Record {id} has a character that releases of Python read in different ways, so "
                "its code cannot be checked. After refit, no code depends on Python."
            )
        n_records, n_live = n_records + records.size, n_live + live[rows].sum()
        progress("Checking codes", n_records, state.n_records)
    if n_records != state.n_records or n_live != live.sum():
        raise damaged(store.path, "records are missing")


def _may_vary(model: Model, record: Records) -> bool:
    kinds = (source.featuriser for source in model.features.sources)
    texts = (cells[0] for cells in record.cells.values() if isinstance(cells[0], str))
    return any(kind.depends_on_python for kind in kinds) and any(map(has_new_characters, texts))
