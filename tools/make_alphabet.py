"""Write the table by which text is folded, from Unicode 14 and the anyascii library.

    python tools/make_alphabet.py src/hashweave/tables/cells/alphabet-1.txt.xz

Stored codes depend on the table, so a released one never changes. The transliterations are
anyascii's, by Hunter WB, under the ISC licence.
"""

import lzma
import re
import sys
import unicodedata
from pathlib import Path

from anyascii import anyascii

# Little is lost when these scripts are written in Latin letters, so they are.
ALPHABETS = ("LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "GEORGIAN")
SPELLINGS = {
    **dict.fromkeys("’‘ʼʻʹ′´", "'"),
    **dict.fromkeys("‐‑−", "-"),
    **dict.fromkeys("™®©℠", " "),
    "⁄": "/",
    "٫": ".",
    "٬": ",",
    "×": "x",
    "♯": "#",
    "µ": "u",
    "≤": " <",
    "≥": " >",
    # Arabic, Persian and Urdu letters that are written for one another, and the stretching stroke.
    **dict.fromkeys("ةەہھۃ", "ه"),
    **dict.fromkeys("ىیے", "ي"),
    "ک": "ك",
    "ٱ": "ا",
    "ـ": "",
}


def folded(character: str) -> str:
    if character in SPELLINGS:
        return SPELLINGS[character]
    if is_alphabetic(character):
        return latin(character)
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    text = unicodedata.normalize("NFC", "".join(map(folded_part, parts)))
    return f" {text} " if "⁄" in parts else text


def folded_part(character: str) -> str:
    point, category = ord(character), unicodedata.category(character)
    if character in SPELLINGS or is_alphabetic(character):
        return folded(character)
    # Accents and the optional vowel points of Hebrew and Arabic, but not Indic or Thai vowels.
    is_optional = point < 0x700 or 0x1AB0 <= point < 0x1E00 or 0xFE00 <= point < 0xFE30
    if category == "Cf" or (category == "Mn" and is_optional):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if 0x30A1 <= point <= 0x30F6:
        return chr(point - 0x60)  # Katakana as hiragana.
    if category in ("So", "Sc"):
        return f" {character} "
    return character if category[0] in "LMN" or character.isascii() else " "


def is_alphabetic(character: str) -> bool:
    is_letter = unicodedata.category(character)[0] == "L"
    return is_letter and unicodedata.name(character, "").startswith(ALPHABETS)


def latin(character: str) -> str:
    """The same for both cases of a letter, and whatever accents it has."""
    if unicodedata.name(character, "").startswith(("LATIN", "GREEK")):
        character = unicodedata.normalize("NFKD", character)
    return re.sub("[^a-z0-9]", "", anyascii(character.lower()).lower())


def line(character: str) -> str:
    """The folded form, or a zero for the character itself, and after a tab its Latin spelling."""
    if unicodedata.category(character) == "Cn":
        return "\tunassigned"
    own = folded(character)
    if own != character or unicodedata.category(character)[0] not in "LM":
        return f"{own}\t"
    is_syllable = unicodedata.name(character, "").startswith(("CJK", "HANGUL SYLLABLE"))
    return f"\0\t{latin(character)}{' ' * is_syllable}"


if __name__ == "__main__":
    assert unicodedata.unidata_version == "14.0.0", "Run this with Python 3.11."
    lines = map(line, map(chr, range(0x80, 0x20000)))
    with Path(sys.argv[1]).open("xb") as file:
        file.write(lzma.compress("\n".join(lines).encode(), preset=9 | lzma.PRESET_EXTREME))
