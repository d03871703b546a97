"""A user's `where` becomes a checked tree, and that becomes SQL over the stored columns.

    text ─tokens, joiners→ tokens ─grammar→ tree ─translation→ typed terms → SQL

The SQL is written anew from the tree, which holds only columns, literals and listed functions.
`collection/storage/sandbox.py` runs it.
"""

import re

from hashweave.errors import InputError
from hashweave.tables.schema import Schema

MAX_FILTER_LENGTH = 100_000

_QUOTED = re.compile("'[^']*'")
_COLUMN = re.compile(r"\b(?:id|[cnd][0-9]+)\b")
_COMPARED = re.compile(f"({_COLUMN.pattern}) (?:[<=>]|IN|IS NULL)")


class Filter:
    """A checked expression, in terms of the stored columns."""

    def __init__(self, expression: str, schema: Schema) -> None:
        if not isinstance(expression, str) or not 0 < len(expression.strip()) <= MAX_FILTER_LENGTH:
            raise InputError(
                f'A filter is an SQL expression such as "price < 500", '
                f"of at most {MAX_FILTER_LENGTH:,} characters."
            )
        if odd := re.search(r"[\0\ud800-\udfff]", expression):
            raise InputError(f"The filter cannot hold {odd[0]!r}, which is not valid Unicode text.")
        # Only a call with a filter pays for the parser.
        from hashweave.filters.translation import translate

        found = translate(expression.strip(), schema)
        self.sql, self.readers = found.sql, found.readers
        self.key = f"{found.sql} -- {expression!r}" if found.readers else found.sql
        """Equal only for filters that pass the same rows."""
        self.is_repeatable = found.is_repeatable

    @property
    def columns(self) -> tuple[str, ...]:
        """The stored columns that it reads, if an index of them might save reading every row."""
        bare = _QUOTED.sub("", self.sql)
        compared = set(_COMPARED.findall(bare))
        # The file has an index of the ids.
        is_plain = compared and "id" not in compared and not self.readers
        return tuple(sorted(set(_COLUMN.findall(bare)))) if is_plain else ()
