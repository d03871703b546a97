"""Columns by their names: those that a user means, and those of two tables that go together."""

from collections.abc import Iterable, Sequence
from typing import Any

from hashweave.errors import unknown_name
from hashweave.readers.tables.table import Table

Alignment = dict[str, list[str]]
"""For each column of one table, those of the other that hold the same: none, one, or its parts."""


def column_names(value: Any) -> list[str]:
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return [str(name) for name in (value if several else [value])]


def find_column(name: str, among: Sequence[str]) -> str | None:
    """The name itself, or else the only one that differs from it just in case."""
    if name in among:
        return name
    alike = [other for other in among if other.casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def named_column(name: object, table: Table, role: str) -> str:
    """The table's column that the user means."""
    if (found := find_column(str(name), table.columns)) is None:
        raise unknown_name(role, name, table.columns)
    return found


def described(alignment: Alignment, *, with_equal: bool = True) -> str:
    """Such as `name = first + last, town = city`."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, others in alignment.items():
        if others and (with_equal or others != [name]):
            groups.setdefault(tuple(others), []).append(name)
    return ", ".join(
        f"{' + '.join(ours)} = {' + '.join(theirs)}" for theirs, ours in groups.items()
    )
