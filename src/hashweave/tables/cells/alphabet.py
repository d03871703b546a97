"""One spelling for each letter, whatever its case, its accents or the keyboard it came from.

It is all in a table that `tools/make_alphabet.py` wrote, so that no code depends on the version of
Python or of a library. Cyrillic, Greek, Armenian and Georgian become Latin letters. Other scripts
would lose too much that way, so they stay, and `in_latin` gives them a second spelling.
"""

import html
import lzma
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from unicodedata import ucd_3_2_0

_FIRST = 0x80
_ITSELF, _UNASSIGNED = "\0", "unassigned"
# Where two characters make one letter, or the second decides what the first is.
_PAIRS = re.compile(
    "[\u0400-\u045f][\u0306\u0308]|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?"
    "|[\u3041-\u3094\u30a1-\u30fa\uff66-\uff9d][\u3099\u309a\uff9e\uff9f]"
    "|(?P<ou>[οΟ][υΥύΎ])|(?P<u>μ(?=[A-Za-z]))"
)


def fold(text: str) -> str:
    """Undo HTML escapes, case, accents and Unicode's several spellings. ASCII marks stay."""
    if "&" in text and ";" in text:
        text = html.unescape(text)
    if text.isascii():
        return text.lower()
    text = _PAIRS.sub(lambda pair: pair.lastgroup or ucd_3_2_0.normalize("NFKC", pair[0]), text)
    return text.translate(_FOLDED)


def in_latin(folded: str) -> str:
    """The words of other scripts in Latin letters, and nothing else of the text."""
    return "" if folded.isascii() else folded.translate(_LATIN)


def has_new_characters(text: str) -> bool:
    """Whether some releases of Python know a character of the text, and others do not."""
    return not text.isascii() and any(_entry(ord(c))[1] == _UNASSIGNED for c in set(text))


def _entry(point: int) -> tuple[str, str]:
    if point < _FIRST:
        return chr(point).lower(), ""
    if point - _FIRST < len(lines := _lines()):
        own, _, latin = lines[point - _FIRST].partition("\t")
        return own, latin
    # Rare Han characters; then tags and selectors of variants, which are not seen.
    return (_ITSELF, "") if point < 0x32400 else ("", "") if point >> 12 == 0xE0 else (" ", "")


@cache
def _lines() -> list[str]:
    packed = files(__package__).joinpath("alphabet-1.txt.xz").read_bytes()
    return lzma.decompress(packed).decode().split("\n")


def _folded(point: int) -> str:
    own, latin = _entry(point)
    if latin == _UNASSIGNED:
        return f" {chr(point)} "  # Most new characters in use are emoji, which are words.
    return chr(point) if own == _ITSELF else own


def _latin(point: int) -> str:
    own, latin = _entry(point)
    return latin if own == _ITSELF and point else " "


class TranslationTable(dict[int, str]):
    """A table for `str.translate` that fills itself as characters turn up."""

    def __init__(self, spell: Callable[[int], str]) -> None:
        self._spell = spell

    def __missing__(self, point: int) -> str:
        self[point] = self._spell(point)
        return self[point]


_FOLDED, _LATIN = TranslationTable(_folded), TranslationTable(_latin)
