"""What the user asks of `dedupe` or `link`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from hashweave.errors import InputError
from hashweave.tables.names import column_names, find_column

_LISTS = ("same", "different", "ignore")


@dataclass(frozen=True)
class DecisionOptions:
    min_probability: float = 0.5
    same: Sequence[str] = ()
    different: Sequence[str] = ()
    ignore: Sequence[str] = ()
    """Of a collection's sources."""

    def changed(self, min_probability: Any = None, **lists: Any) -> "DecisionOptions":
        """Check the options that are not None, and let them override these."""
        cut = self.min_probability if min_probability is None else min_probability
        if not isinstance(cut, Real) or not 0 < float(cut) < 1:
            raise InputError(f"min_probability must be above 0 and below 1, not {cut!r}.")
        given = {name: column_names(value) for name, value in lists.items() if value is not None}
        same, different = (set(given.get(name, ())) for name in _LISTS[:2])
        for name in same & different:
            raise InputError(f"Column {name!r} cannot be both the same and different.")
        kept: dict[str, Any] = {
            "same": [name for name in self.same if name not in different],
            "different": [name for name in self.different if name not in same],
        }
        return replace(self, min_probability=float(cut), **kept | given)

    def of_columns(self, columns: Collection[str]) -> "DecisionOptions":
        """These options without what they say of other columns, which a rebuild may have lost."""
        kept = {
            name: [one for one in getattr(self, name) if find_column(one, list(columns))]
            for name in _LISTS
        }
        return self.changed(**kept)
