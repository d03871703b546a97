"""Records in the form in which they are stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from operator import length_hint
from pathlib import Path
from typing import Any

from hashweave.tables.schema import Cells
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
            return list(map(values.__getitem__, places))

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
        """One part after the other, with no values where a part lacks what others have."""

        def join(held: list[dict[str, Sequence[Any]]]) -> dict[str, Sequence[Any]]:
            found: dict[str, Any] = {name: [] for own in held for name in own}
            for own, part in zip(held, parts, strict=True):
                for name, values in found.items():
                    values += own[name] if name in own else [None] * part.size
            return found

        ids = None if parts[0].ids is None else [id for part in parts for id in part.ids or ()]
        cells, extracts = join([p.cells for p in parts]), join([p.extracts for p in parts])
        return cls(sum(part.size for part in parts), ids, cells, extracts)
