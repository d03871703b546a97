"""Other ways in which a record may have written what a query says."""

import re

_ROMAN = "ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx".split()  # noqa: SIM905
_NUMERALS = {roman: str(number) for number, roman in enumerate(_ROMAN, 2) if roman != "x"}
_NUMERALS |= {number: roman for roman, number in _NUMERALS.items()}

_NUMBER, _UNIT = r"(?<![\w.,-])(\d+(?:[.,]\d+)?)", r"([a-z]{1,4})(?![\w-])"
_JOINED, _APART = re.compile(_NUMBER + _UNIT), re.compile(f"{_NUMBER}[ -]{_UNIT}")
_NUMERAL = re.compile(rf"(?<![\w.,/-])(?:{'|'.join(_NUMERALS)})(?![\w/-]|[.,]\d)")
_DOI = re.compile(r"(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/|doi: ?|(?<!\S))(10\.\d{4,9}/\S+)")
_ADDRESS = re.compile(r"(?<!\S)(?:https?://)?(?:www\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,})\b")
_MAY_VARY = re.compile(r"[0-9]|\.[a-z]|\b[ivx]+\b")

_RULES = [
    *((_DOI, rf"{prefix}\1") for prefix in ("", "https://doi.org/", "http://dx.doi.org/")),
    *((_ADDRESS, rf"{prefix}\1") for prefix in ("", "https://www.")),
    (_JOINED, r"\1 \2"),
    (_APART, r"\1\2"),
]


def respellings(text: str) -> list[str]:
    """The whole text again, for each of these changes that applies to it.

    A unit is parted from its number or joined to it, Roman and Arabic numerals change places, and a
    DOI or a web address loses its prefix or gains one.
    """
    if not _MAY_VARY.search(text := text.lower()):
        return []
    found = [pattern.sub(replacement, text) for pattern, replacement in _RULES]
    found.append(_NUMERAL.sub(lambda numeral: _NUMERALS[numeral[0]], text))
    return [other for other in dict.fromkeys(found) if other != text]
