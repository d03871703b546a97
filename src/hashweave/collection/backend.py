"""What a backend offers: the states of a collection to ask, and the ways to change it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from hashweave._system.batches import spans
from hashweave._system.reports import Progress, warn
from hashweave._system.runner import Runner
from hashweave.codes import Codes
from hashweave.collection.model.file import model_bytes
from hashweave.collection.search.searchable import Searchable
from hashweave.collection.storage.snapshot import Snapshot
from hashweave.collection.write.update import UpsertCounts
from hashweave.tables.opening import ReadOptions

Result = TypeVar("Result")
Opener = Callable[[], AbstractContextManager[Snapshot]]
Coded = tuple[Sequence[str], Codes]


class Version(Searchable, Protocol):
    """One state of a collection."""

    def files(self) -> Sequence[Opener]:
        """For each of its files, a way to read that in this process."""

    def openers(self) -> Sequence[tuple[Opener, int]]:
        """For each, a way that the backend's runner can use, and its number of records."""


@dataclass(frozen=True)
class InputRecords:
    """Records to build from or to add, as the user gave them."""

    records: Any
    reading: ReadOptions
    links: Any
    views: Mapping[str, Any] | None
    progress: Progress


class Backend(Protocol):
    runner: Runner

    def reading(self) -> AbstractContextManager[Version]:
        """The newest state, which stays as it is while the block lasts."""

    def ask(self, question: Callable[[Version], Result], *, brief: bool = True) -> Result:
        """The answer from the newest state. `question` may be called more than once."""

    def upsert(
        self, job: InputRecords, ignore: Sequence[str], new_columns: bool, force: bool
    ) -> UpsertCounts: ...

    def delete(self, chosen: Callable[[Version], Sequence[str]]) -> set[str]:
        """Delete the ids that are `chosen` of the newest state, and give those that were there."""

    def refit(self, progress: Progress, **options: Any) -> None: ...

    def recall(self) -> bytes | None:
        """What `dedupe` kept, if it has run."""

    def keep(self, content: memoryview, instead_of: str | None, revision: str) -> bool:
        """Store a state of `dedupe`, unless the one with the digest `instead_of` has been replaced.

        If the collection is no longer at the `revision` that was read, records that are gone are
        left out.
        """

    def clear_damaged(self) -> None:
        """Remove what `dedupe` kept, if it cannot be read."""

    def revision(self) -> str:
        """A word that changes whenever anything stored does."""

    def describe(self) -> dict[str, Any]: ...

    def verify(self, progress: Progress) -> None: ...

    def close(self) -> None: ...


def digest_of_state(content: bytes | memoryview | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


class CodedRecords:
    """The ids and codes of the records that a search can find, as batches in stored order."""

    def __init__(self, state: Version) -> None:
        self._model, self._files, self._count = state.model, state.files(), 0
        for opened in self._files:
            with opened() as snapshot:
                self._count += int(snapshot.store.live().sum())
        self.n_bits = state.model.n_bits
        self.left_out = len(state) - self._count
        """How many records have no usable source, and so no code."""

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Coded]:
        # No shard is held across a yield, for the caller may fail and never come back.
        for opened in self._files:
            with opened() as snapshot:
                rows, codes = np.flatnonzero(snapshot.store.live()), snapshot.read_codes(0)
            for some in (rows[span] for span in spans(len(rows)) if len(rows)):
                with opened() as snapshot:
                    ids = snapshot.store.fetch(some.tolist(), []).ids
                yield ids or [], codes[some]

    def model_bytes(self) -> bytes:
        """The file that `hashweave.interop.QueryEncoder` reads."""
        if not self._model.coder.keeps_angles:
            warn(
                f"The codes were learned by {self._model.coder.method}, so the model may keep "
                "anchors: the features of some records. Share it only as you would those."
            )
        if self._model.features.knows_rare_tokens:
            warn(
                "An earlier release fitted this model, so it holds hashes of rare words and "
                "values. Before it goes to others, run refit and export again."
            )
        return model_bytes(replace(self._model, lexicon=None, quantisers=None))
