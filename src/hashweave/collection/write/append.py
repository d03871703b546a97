"""The one loop through which records enter a file."""

from collections import ChainMap
from collections.abc import Iterable

from hashweave._system.reports import Progress
from hashweave._system.threads import overlapped
from hashweave.collection.model.model import Model
from hashweave.collection.storage.store import Store
from hashweave.features.values import Extracted
from hashweave.tables.ids import is_row_number
from hashweave.tables.records import Records
from hashweave.tables.remarks import RowWarnings

UNSEARCHABLE = "rows with no usable source are stored, but no search finds them"


def append(
    store: Store,
    model: Model,
    batches: Iterable[Records],
    remarks: RowWarnings,
    progress: Progress,
    extracted: Extracted | None = None,
    *,
    ahead: bool = False,
) -> None:
    """Encode and store records whose ids are new, numbering them if they have none.

    With `ahead`, a batch is taken, and encoded on another thread, while the one before is stored.
    """
    first_id = store.state.next_id

    def prepared(records: Records) -> Records:
        if records.ids is None and records.numbers is not None:
            records.ids = list(map(str, (first_id - 1 + records.numbers).tolist()))
        if model.schema.numbers_rows:
            last = max(map(int, filter(is_row_number, records.ids or ())), default=0)
            store.set_state(next_id=max(store.state.next_id, last + 1))
        # Only the sample's extracts are kept for reuse, so memory does not grow with the table.
        return model.extract(records, remarks, ChainMap({}, extracted or {}), progress)

    for records, coded in overlapped(model.encode, map(prepared, batches), int(ahead)):
        store.append(records, coded)
        unusable = (~coded.usable).nonzero()[0].tolist()
        remarks.add_all(UNSEARCHABLE, (records.positions[at] for at in unusable))
