"""A column of text in one spelling, which native/text/ then cuts into words."""

import re
from collections.abc import Sequence
from functools import lru_cache

from hashweave.tables.cells.alphabet import fold

# Only the usual tags, for angle brackets also hold ticker symbols and e-mail addresses.
_HTML_TAG = re.compile(
    r"</?(?:a|b|br|div|em|font|h[1-6]|i|img|li|ol|p|span|strong|su[bp]|table|t[dhr]|u|ul)"
    r"(?:\s[^<>]{0,500})?/?>"
)


def folded_column(texts: Sequence[str]) -> str:
    """The rows in one string, each between spaces and then a zero."""
    joined = " " + " \0 ".join(texts) + " \0" if texts else ""
    marked_up = "<" in joined or ("&" in joined and ";" in joined)
    if not marked_up and "\0" not in "".join(texts):
        if joined.isascii():
            return joined.lower()
        return " " + " \0 ".join([t.lower() if t.isascii() else fold(t) for t in texts]) + " \0"
    rows = (fold(_HTML_TAG.sub(" ", text) if "<" in text else text) for text in texts)
    return "".join(f" {row.replace(chr(0), ' ')} \0" for row in rows)


def as_label(text: str) -> str:
    """Spell a category or a tag. Its punctuation stays, for A+ is not A- and C# is not C++."""
    return _label(text) if len(text) < 200 else _label.__wrapped__(text)


@lru_cache(maxsize=2**14)
def _label(text: str) -> str:
    return " ".join(fold(text).split())
