"""Cells as text. Stored codes depend on these rules, so they never change."""

import re

MISSING = frozenset({"", "?", "-", "na", "n/a", "nan", "null"})
"""What is missing in any column, where no kind decides that from the column's other values."""
SEPARATORS = re.compile(r"[|;,、，；]")
"""What stands between the items of a list that is written as text."""


def as_text(value: object) -> str:
    """Spell a cell as text, with the empty string for a missing one."""
    if isinstance(value, str):
        text = value.strip()
        return "" if len(text) <= 4 and text.lower() in MISSING else text
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(as_text, value)))
    return str(value)


def as_written(value: object) -> str:
    """Like `as_text`, but that a text such as NA stays."""
    return value.strip() if isinstance(value, str) else as_text(value)
