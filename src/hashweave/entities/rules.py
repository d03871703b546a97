"""What the user knows of the rows, as arrays: which must be joined, and which cannot be."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hashweave.entities.options import DecisionOptions
from hashweave.entities.pairs import rows_of, unordered
from hashweave.views import Array, Mask


@dataclass(frozen=True)
class Constraints:
    """The columns that a cluster's rows must share, that they must not, and that identify them.

    Each array has a number for each row's value in a column, and -1 where it has none.
    """

    same: Sequence[Array] = ()
    different: Sequence[Array] = ()
    identifiers: Sequence[Array] = ()
    names: Sequence[str] = ()
    """Of all those in turn, for explanations."""

    @classmethod
    def of(
        cls, options: DecisionOptions, values: Callable[[str], Array], tables: Array | None = None
    ) -> "Constraints":
        """`values` numbers a column's values, and `tables` the tables that have no duplicates."""
        same, different, identifiers = (
            list(map(values, names))
            for names in (options.same, options.different, options.identifiers)
        )
        names = [
            *(f"They differ in {name!r}, which must agree." for name in options.same),
            *(f"They agree in {name!r}, which must differ." for name in options.different),
            *["They are in one table, which has no duplicates."] * (tables is not None),
            *(f"They have the same identifier {name!r}." for name in options.identifiers),
        ]
        return cls(same, different + ([] if tables is None else [tables]), identifiers, names)

    def allow(self, first: Array, second: Array) -> Mask:
        return ~_any(self._broken(first, second), len(first))

    def identify(self, first: Array, second: Array) -> Mask:
        """Which of these pairs have an identifier in common."""
        return _any((_equal(own, first, second) for own in self.identifiers), len(first))

    def identified(self, n_right: int) -> tuple[Array, Array]:
        """Each row with the first that has its identifier. In a link, left rows with right ones."""
        firsts, rows = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for values in self.identifiers:
            _, starts, places = np.unique(values, return_index=True, return_inverse=True)
            is_paired = (values >= 0) & (starts[places] < (n_right or len(values)))
            is_paired[:n_right] = False
            firsts.append(starts[places[is_paired]])
            rows.append(is_paired.nonzero()[0])
        return rows_of(unordered(np.concatenate(firsts), np.concatenate(rows)))

    def deciding(self, first: Array, second: Array) -> tuple[str, bool] | None:
        """The rule that settles one pair, if any does, and whether it joins the two."""
        broken = list(self._broken(first, second))
        holding = broken + [_equal(own, first, second) for own in self.identifiers]
        found = next((place for place, holds in enumerate(holding) if holds[0]), None)
        return None if found is None else (self.names[found], found >= len(broken))

    def _broken(self, first: Array, second: Array) -> Iterator[Mask]:
        for values in self.same:
            one, other = values[first], values[second]
            yield (one != other) & (one >= 0) & (other >= 0)
        for values in self.different:
            yield _equal(values, first, second)


def _equal(values: Array, first: Array, second: Array) -> Mask:
    return (values[first] == values[second]) & (values[first] >= 0)


def _any(masks: Iterator[Mask], size: int) -> Mask:
    found = np.zeros(size, np.bool_)
    for mask in masks:
        found |= mask
    return found
