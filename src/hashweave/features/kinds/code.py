"""A code: a telephone number, a postcode or a serial number, however it is punctuated."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hashweave.features.base import TextColumn, TokenRules
from hashweave.features.profile import IGNORED, Evidence, Guess, Profile, mostly
from hashweave.features.worded import Tokenised
from hashweave.tables.cells.alphabet import fold
from hashweave.tables.cells.numbers import written_out
from hashweave.tables.names import is_named, looks_like_code, looks_like_key

_CODE = re.compile(r"(?=.*[0-9])[+(#]?[0-9A-Za-z]+(?:[-./_() ]{1,3}[0-9A-Za-z]+){0,9}")
_NO_CODE = re.compile(
    r"(?:^|[^0-9A-Za-z])[A-Za-z][a-z]{3,}(?![0-9A-Za-z])|^[^.]*[0-9]\.[0-9][^.]*$"
)
"""A word, or a decimal number."""
_AMOUNT_WORDS = re.compile(
    r"price|cost|amount|total|sum|salary|income|revenue|sales|budget|balance|value|population"
    r"|count|size|bytes|views|area|preis|betrag|prix|montant|precio|importe"
)
_has_digit = re.compile("[0-9]").search
_MARKS = re.compile("[\0-/:-`{-\x7f]+")
_EXTENSION = re.compile(r"(?<=[0-9]) ?,? ?(?:x|ext\.?|extension) ?[0-9]{1,6}$")
_LABEL = re.compile(r"^(?:tel|phone|fax|isbn(?:-1[03])?)[.:]? ?(?=[-+( 0-9]{7})")
_FILLER = re.compile(r"([0-9x])\1{6,}|0?1234567890?|0+")
# The calling codes of one or two digits. No code starts another, so all the rest have three.
_COUNTRY = re.compile("[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|[2-689][0-9]{2}")
_ABROAD = re.compile(r"\(?\+|00[1-9][0-9]{0,2}[^0-9]|011[^0-9]+[1-9][0-9]{0,2}[^0-9]")
_IN_FREE_TEXT = re.compile(r"[+(]?[0-9][-./() 0-9]{4,}[0-9]|(?:[a-z]+-?)?[0-9][-0-9a-z]{2,}")


@dataclass(frozen=True, eq=False)
class Code(Tokenised, kind="code"):
    """Its letters and digits as one word, with their runs, so that a slip costs about half."""

    inferred_for = "telephone numbers, postcodes, barcodes, serial numbers and other identifiers"
    alike_by = (
        "their letters and digits, however punctuated, and with or without a country's calling "
        "code; a slip costs about half"
    )

    saved = (*Tokenised.saved, "length", "numbered")

    length: int = 0
    """How many digits a number usually has here, without a country's code or zeros in front."""
    numbered: bool = False
    """Whether nearly every value has a digit, so that one with none stands in for a code."""

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        if column.cells not in ("text", "number") or not (evidence := _evidence(column)):
            return None
        if column.for_topics and not column.repeats and not looks_like_code(column.name):
            return Guess(IGNORED, evidence, "codes that hardly repeat have no topic", cls.kind)
        return Guess(cls.kind, evidence)

    def fit(self, values: Sequence[Any]) -> Self:
        fitted = self._with_placeholders(values)
        codes = [code for code in map(fitted._spelled, fitted._placeholders.texts(values)) if code]
        lengths = Counter(len(code) for code in codes if code.isdigit())
        length = min(lengths, key=lambda one: (-lengths[one], one), default=0)
        return replace(fitted, length=length, numbered=mostly(_has_digit, list({*codes}), 0.98))

    def words(self, values: Sequence[Any]) -> TextColumn:
        return self._column(self._placeholders.texts(values))

    def spelling(self, values: Sequence[Any]) -> TextColumn:
        texts = self._placeholders.texts(values)
        return self._column([written_out(text) if "." in text else text for text in texts])

    def read_free_text(self, text: str) -> Any:
        if _is_code(text := text.strip()) or (" " not in text and not self.numbered):
            return text
        return max(_IN_FREE_TEXT.findall(fold(text[:1000])), key=len, default=None)

    def _column(self, texts: Sequence[str]) -> TextColumn:
        rows = [text and self._spelled(text) for text in texts]
        return TextColumn(" " + " \0 ".join(rows) + " \0" if rows else "", TokenRules.GRAMS)

    def _spelled(self, text: str) -> str:
        bare = text.lstrip("0")
        if 3 < len(bare) <= self.length and bare.isascii() and bare.isdigit():
            return "" if _FILLER.fullmatch(text) else bare  # The usual case.
        text = fold(text)
        if not (code := _MARKS.sub("", text)).isdigit():
            plain = _LABEL.sub("", _EXTENSION.sub("", text))
            if len(digits := _MARKS.sub("", plain)) < 7 or not digits.isdigit():
                return "" if self.numbered and not _has_digit(code) else code
            text, code = plain, digits
        if not code.isascii() or (len(code) > 3 and _FILLER.fullmatch(code)):
            return "" if code.isascii() else code
        is_abroad = len(code) > 7 and _ABROAD.match(text)
        code = (code.removeprefix("011") if is_abroad else code).lstrip("0") or "0"
        if (is_abroad or len(code) > self.length >= 8) and (country := _COUNTRY.match(code)):
            national = code[country.end() :].lstrip("0")
            if is_abroad or len(national) == self.length:
                return national
        return code


def _is_code(text: str) -> bool:
    return len(text) <= 42 and bool(_CODE.fullmatch(text)) and not _NO_CODE.search(text)


def _evidence(column: Profile) -> Evidence | None:
    # By distinct values, so that a stand-in which many rows share counts once.
    texts = [fold(text) if not text.isascii() else text for text in column.counts]
    is_named_so = looks_like_code(column.name) or looks_like_key(column.name)
    if is_named_so:
        is_ours = texts and mostly(lambda text: _has_digit(text) and len(text) <= 42, texts, 0.6)
        is_label = column.is_few_valued and (
            looks_like_key(column.name) or max(map(len, texts)) <= 3
        )
        return Evidence.NAMED if is_ours and not is_label else None
    if not texts or not mostly(_is_code, texts, 0.8) or is_named(column.name, _AMOUNT_WORDS):
        return None
    codes = [_MARKS.sub("", text.lower()) for text in texts]
    shortest, usual, longest = np.quantile([len(code) for code in codes], [0.1, 0.5, 0.9])
    if column.numeric:
        is_round = not mostly(lambda code: not code.endswith("00"), codes, 0.8)
        is_even = shortest >= 7 and longest - shortest <= (2 if shortest >= 9 else 0)
        is_whole = (column.numbers == np.floor(column.numbers)).all()
        return Evidence.PATTERN if is_even and is_whole and not is_round else None
    if mostly(str.isdigit, codes, 0.8):
        has_zeros = any(code.startswith("0") for code in codes) and longest == shortest >= 4
        return Evidence.PATTERN if has_zeros or usual >= 7 else None
    is_regular = longest - shortest <= 2 or mostly(lambda text: " " not in text, texts, 0.8)
    return Evidence.PATTERN if usual >= 5 and is_regular and not column.is_few_valued else None
