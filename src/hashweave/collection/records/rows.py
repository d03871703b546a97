"""Records in the form in which they are stored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import length_hint
from pathlib import Path
from typing import Any

from hashweave.collection.records.schema import Cells
from hashweave.views import Array


@dataclass
class Records:
    """Rows on their way into or out of the store, or a batch of queries."""

    size: int
    ids: Sequence[str] | None
    cells: Cells
    extracts: dict[str, Sequence[Any]] = field(default_factory=dict)
    """By a source's name, values for it alone: what it made of its column or of free text."""
    folder: Path | None = None
    """Where relative paths of images start."""
    positions: Sequence[object] | Array = ()
    """Where each came from, for messages."""
    numbers: Array | None = None
    """Each one's row number in its table, which serves where there are no ids."""

    def take(self, places: Sequence[int]) -> "Records":
        def pick(values: Sequence[Any]) -> list[Any]:
            return [values[place] for place in places]

        return Records(
            len(places),
            None if self.ids is None else pick(self.ids),
            {name: pick(values) for name, values in self.cells.items()},
            {name: pick(values) for name, values in self.extracts.items()},
            self.folder,
        )

    def pieces(self, length: int) -> Iterator["Records"]:
        """Runs of the records whose cells have at most `length` characters, or of one record."""
        cells = chain.from_iterable(self.cells.values())
        if self.size < 2 or sum(map(length_hint, cells)) <= length:
            yield self
        else:
            for half in (range(self.size // 2), range(self.size // 2, self.size)):
                yield from self.take(half).pieces(length)

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        """Stored records that were fetched alike, one part after the other."""

        def join(columns: Iterable[Sequence[Any]]) -> list[Any]:
            return list(chain.from_iterable(columns))

        return cls(
            sum(part.size for part in parts),
            join(part.ids or [] for part in parts),
            {name: join(part.cells[name] for part in parts) for name in parts[0].cells},
            {name: join(part.extracts[name] for part in parts) for name in parts[0].extracts},
        )
