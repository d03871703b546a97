"""What the user asks of `dedupe` or `link`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from hashweave.entities.missing import ANY_COLUMN, Missing, read_missing
from hashweave.errors import InputError, unknown_name
from hashweave.tables.names import column_names, find_column

_OF_COLUMNS = ("same", "different", "ignore", "identifiers")


@dataclass(frozen=True)
class DecisionOptions:
    min_probability: float = 0.5
    same: Sequence[str] = ()
    different: Sequence[str] = ()
    ignore: Sequence[str] = ()
    """Of a collection's sources."""
    identifiers: Sequence[str] = ()
    missing: Missing = field(default_factory=dict)
    duplicate_free: Sequence[str] = ()
    """The names of tables."""

    def changed(
        self, min_probability: Any = None, missing: Any = None, **lists: Any
    ) -> "DecisionOptions":
        """Check the options that are not None, and let them override these."""
        cut = self.min_probability if min_probability is None else min_probability
        if not isinstance(cut, Real) or not 0 < float(cut) < 1:
            raise InputError(f"min_probability must be above 0 and below 1, not {cut!r}.")
        given = {name: column_names(value) for name, value in lists.items() if value is not None}
        alike, different = (
            {*given.get("same", ()), *given.get("identifiers", ())},
            given.get("different", ()),
        )
        for name in alike.intersection(different):
            raise InputError(f"Column {name!r} cannot be both the same and different.")
        kept: dict[str, Any] = {
            "same": [name for name in self.same if name not in different],
            "identifiers": [name for name in self.identifiers if name not in different],
            "different": [name for name in self.different if name not in alike],
            "missing": self.missing if missing is None else read_missing(missing),
        }
        kept |= given
        return replace(self, min_probability=float(cut), **kept)

    def of_columns(self, columns: Sequence[str]) -> "DecisionOptions":
        """These options without what they say of other columns, which a rebuild may have lost."""
        kept = {
            name: [one for one in getattr(self, name) if find_column(one, columns)]
            for name in _OF_COLUMNS
        }
        known = [*columns, ANY_COLUMN]
        missing = {name: own for name, own in self.missing.items() if find_column(name, known)}
        return self.changed(missing=missing, **kept)

    def check_columns(self, columns: Sequence[str]) -> None:
        """Refuse a wrong name before the long work begins."""
        for role, names in (
            ("identifier", self.identifiers),
            ("column with missing values", filter(None, self.missing)),
        ):
            for name in names:
                if not find_column(name, columns):
                    raise unknown_name(role, name, columns)
