"""What a question needs of one state of a collection, be it one file or several."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from hashweave._system.threads import Item, Result
from hashweave.codes import Codes
from hashweave.collection.candidates.plan import RoundPlan
from hashweave.collection.model.model import Model
from hashweave.tables.records import Records
from hashweave.tables.schema import Column
from hashweave.views import Array


class Searchable(Protocol):
    model: Model
    overlap: int
    """How many threads to ask it from, if it spends its time waiting for other processes."""

    def __len__(self) -> int: ...

    def answers(
        self, function: Callable[["Searchable", Item], Result], batches: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """Each batch with `function` of this state and it, in order. That may run on a worker."""

    def propose(self, plan: RoundPlan) -> bytes:
        """Each generator's best rows for each query, as the native core lists them."""

    def eligible(self, where: str | None = None) -> Array:
        """The searchable rows that pass `where`, in ascending order."""

    def every_row(self, where: str | None = None) -> Array:
        """The same of all the records, searchable or not."""

    def codes_at(self, rows: Array) -> Codes: ...

    def sources_at(self, rows: Array) -> Records:
        """What it takes to featurise these rows."""

    def records_at(
        self, rows: Array, columns: Sequence[Column] | None = None, costly: Sequence[str] = ()
    ) -> Records:
        """What users see of these rows, or just these columns, and any extracts."""

    def bytes_a_record(self) -> float: ...

    def row_of(self, id: str) -> int | None: ...
