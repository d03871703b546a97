"""How version 1 of the kinds of text cleans it. Old files' codes depend on this, so it is frozen.

It leans on Python's Unicode tables, and so treats a character by whether they know it.
"""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hashweave.tables.cells.alphabet import TranslationTable
from hashweave.tables.cells.text import as_text

# Deleted rather than turned into a space, so that PS-LX350H meets PSLX350H and O'Neil meets ONeil.
_JOINERS = "-'./`’‘ʼ‐‑"
# Only the usual tags, for angle brackets also hold ticker symbols and e-mail addresses.
_HTML_TAG = re.compile(
    r"</?(?:a|b|br|div|em|font|h[1-6]|i|img|li|ol|p|span|strong|su[bp]|table|t[dhr]|u|ul)"
    r"(?:\s[^<>]{0,500})?/?>"
)
_ZERO, _SPACE = 0, 32


def fold(text: str) -> str:
    """Undo HTML escapes, case and Unicode's several spellings of one letter."""
    if "&" in text and ";" in text:
        text = html.unescape(text)
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())


@lru_cache(maxsize=2**14)
def _label(text: str) -> str:
    text = " ".join(fold(text).split())
    return text if text.isascii() else "".join(c for c in text if not _is_accent(c))


def as_label(value: object) -> str:
    """Spell a category or a tag. Its punctuation stays, for A+ is not A- and C# is not C++."""
    text = as_text(value)
    return _label(text) if len(text) < 200 else _label.__wrapped__(text)


def code_points(values: Sequence[object]) -> NDArray[np.uint32]:
    """Clean a column into one array: each row's words between single spaces, and then a zero."""
    texts = [v if type(v) is str and len(v.strip()) > 4 else as_text(v) for v in values]
    joined = " " + " \0 ".join(texts) + " \0" if texts else ""
    marked_up = "<" in joined or ("&" in joined and ";" in joined)
    if marked_up or not joined.isascii() or joined.count("\0") != len(texts):
        joined = " " + " \0 ".join(map(_clean, texts)) + " \0"
    if joined.isascii():
        points = np.frombuffer(joined.encode().translate(_ASCII_TABLE, _ASCII_JOINERS), np.uint8)
    else:
        points = np.frombuffer(joined.encode("utf-32-le"), "<u4")
    keep = points != _SPACE
    keep[1:] |= keep[:-1].copy()
    keep[:1] = True
    return points[keep].astype(np.uint32, copy=False)


def _clean(text: str) -> str:
    text = fold(_HTML_TAG.sub(" ", text) if "<" in text else text).replace("\0", " ")
    if text.isascii():
        return text.encode().translate(_ASCII_TABLE, _ASCII_JOINERS).decode()
    # Composing again puts Hangul syllables and voiced kana back together.
    return unicodedata.normalize("NFC", text.translate(_TABLE))


def _is_accent(character: str) -> bool:
    """Accents and the optional vowel points of Hebrew and Arabic, but not Indic or Thai vowels."""
    point = ord(character)
    optional = 0x300 <= point < 0x700 or 0xFE00 <= point < 0xFE10
    return optional and unicodedata.category(character) == "Mn"


def _replacement(character: str) -> str:
    category = unicodedata.category(character)
    if character in _JOINERS or category == "Cf" or _is_accent(character):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category in ("So", "Cn"):  # Emoji, also those newer than this Python, are words.
        return f" {character} "
    return character if category[0] in "LMN" else " "


_TABLE = TranslationTable(lambda point: _replacement(chr(point)))
_ASCII_JOINERS = _JOINERS.encode("ascii", "ignore")
_ASCII_TABLE = bytes(b if b == _ZERO or chr(b).isalnum() else _SPACE for b in range(256)).lower()
