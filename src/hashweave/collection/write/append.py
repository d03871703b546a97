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
    first_id = store.state.next_id
    for records in batches:
        if records.ids is None and records.numbers is not None:
            ids = (first_id - 1 + records.numbers).tolist()
            records.ids = list(map(str, ids))
            store.set_state(next_id=ids[-1] + 1)
        # Only the sample's extracts are kept for reuse, so memory does not grow with the table.
        model.extract(records, remarks, ChainMap({}, extracted or {}), progress)
        store.append(records, coded := model.encode(records))
        remarks.add_all(UNSEARCHABLE, compress(records.positions, ~coded.usable))
