"""The one loop through which records enter a file."""

from collections import ChainMap
from collections.abc import Iterable
from itertools import compress

from hashweave.collection.model.model import Model
from hashweave.collection.model.values import Extracted
from hashweave.collection.records.rows import Records
from hashweave.collection.reports import Progress, Remarks
from hashweave.collection.storage.store import Store

UNSEARCHABLE = "rows with no usable source are stored, but no search finds them"


def append(
    store: Store,
    model: Model,
    batches: Iterable[Records],
    remarks: Remarks,
    progress: Progress,
    extracted: Extracted | None = None,
) -> None:
    """Encode and store records whose ids are new, numbering them if they have none."""
    for records in batches:
        if records.ids is None:
            first = store.state.next_id
            records.ids = list(map(str, range(first, first + records.size)))
            store.set_state(next_id=first + records.size)
        # Only the sample's extracts are kept for reuse, so memory does not grow with the table.
        model.extract(records, remarks, ChainMap({}, extracted or {}), progress)
        codes, usable = model.encode(records)
        store.append(records, codes, usable)
        remarks.add_all(UNSEARCHABLE, compress(records.positions, ~usable))
