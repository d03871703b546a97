"""Cutting a column of text into words, with the marks that change a word's meaning left in."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from hashweave.features.text.alphabet import fold
from hashweave.features.tokens import SPACE, Words
from hashweave.views import Array, Mask

# Only the usual tags, for angle brackets also hold ticker symbols and e-mail addresses.
_HTML_TAG = re.compile(
    r"</?(?:a|b|br|div|em|font|h[1-6]|i|img|li|ol|p|span|strong|su[bp]|table|t[dhr]|u|ul)"
    r"(?:\s[^<>]{0,500})?/?>"
)
_LETTER = "[a-z\x80-\U0010ffff]"
_PART = "[0-9a-z\x80-\U0010ffff]"

# Each rule starts with the mark itself, which lets the search skip from one to the next. A mark
# that counts is spelt as a capital letter, which folded text does not have. All others are spaces.
_MARKS = ".", "/", "+", "#", "-", "<", ">", "%", "$"
_KEPT = dict(zip(_MARKS, "ABCDEFGHI", strict=True))
_RULES = [
    (mark, re.compile(re.escape(mark) + context), new)
    for mark, context, new in [
        ("'", "", ""),  # O'Neil
        ("`", "", ""),
        (",", r"(?<=[0-9],)(?<![^0-9]0,)(?=[0-9]{3}(?![0-9]))", ""),  # 1,000
        (",", r"(?<=[0-9],)(?=[0-9])", "."),  # 2,5
        (".", rf"(?<!{_LETTER}\.)(?<!\.\.)(?=[0-9])", _KEPT["."]),  # 2.5 and .5
        (".", rf"(?<={_LETTER}\.)(?<!{_PART}..)(?={_LETTER}(?!{_PART}))", ""),  # U.S.A.
        ("/", r"(?<=[0-9]/)(?=[0-9])", _KEPT["/"]),  # 1/2
        ("+", rf"(?<={_PART}\+)\+", _KEPT["+"] * 2),  # C++
        ("+", rf"(?<={_PART}\+)(?!{_PART})", _KEPT["+"]),  # A+
        ("#", rf"(?<=[a-z]#)(?<!{_PART}..)(?!{_PART})", _KEPT["#"]),  # C#
        ("-", r"(?<=[ (]-)(?=A?[0-9])", _KEPT["-"]),  # -5
        ("-", r"(?:(?<=[^a-z0-9-][a-z]-)|(?<=[^a-z0-9-][a-z]{2}-))(?=[ ,;)])", _KEPT["-"]),  # A-
        ("-", r"(?:(?<= [0-9]-)|(?<= [0-9]{2}-))(?=[0-9]{1,2}(?![0-9]))", " "),  # 1-2kg
        ("<", r"=? ?(?=A?[0-9])", " " + _KEPT["<"]),
        (">", r"=? ?(?=A?[0-9])", " " + _KEPT[">"]),
        ("%", "", f" {_KEPT['%']} "),
        ("$", "", f" {_KEPT['$']} "),
    ]
]
_ZERO_POINT = re.compile("0(?<![0-9A]0)(?=A)")
_JOINERS = b"-./"

_OTHER, _IS_LETTER, _IS_DIGIT, _IS_JOINER, _IS_KEPT = range(5)
_CLASSES = np.zeros(129, np.uint8)
_CLASSES[[*range(97, 123), 128]] = _IS_LETTER
_CLASSES[48:58], _CLASSES[list(_JOINERS)], _CLASSES[65:91] = _IS_DIGIT, _IS_JOINER, _IS_KEPT


def folded_column(texts: Sequence[str]) -> str:
    """The rows in one string, each between spaces and then a zero."""
    joined = " " + " \0 ".join(texts) + " \0" if texts else ""
    marked_up = "<" in joined or ("&" in joined and ";" in joined)
    if not marked_up and joined.isascii() and joined.count("\0") == len(texts):
        return joined.lower()
    rows = (fold(_HTML_TAG.sub(" ", text) if "<" in text else text) for text in texts)
    return "".join(f" {row.replace(chr(0), ' ')} \0" for row in rows)


def code_points(folded: str) -> Words:
    """A `folded_column` as an array: each row's words between single spaces, and then a zero."""
    for mark, rule, new in _RULES:
        if mark in folded:
            folded = rule.sub(new, folded)
    if _KEPT["."] in folded:
        folded = _ZERO_POINT.sub("", folded)
    points = np.frombuffer(folded.encode("utf-32-le"), "<u4")
    classes = _CLASSES.take(points, mode="clip")
    is_gap = (classes == _OTHER) & (points != 0)
    keep = np.ones(len(points), np.bool_)
    if len(joiners := np.flatnonzero(classes == _IS_JOINER)):
        is_gap[joiners] = True
        inside = joiners[_in_model_numbers(classes, joiners)]
        is_gap[inside] = keep[inside] = False
    keep[1:] &= ~(is_gap[1:] & is_gap[:-1])
    return np.where(is_gap, SPACE, points)[keep].astype(np.uint32, copy=False)


def _in_model_numbers(classes: Array, joiners: Array) -> Mask:
    """Hyphens, points and slashes part words, but not what has both letters and digits.

    So Jean-Pierre is Jean Pierre, and PS-LX350H is PSLX350H.
    """
    bounds = np.flatnonzero(classes == _OTHER)
    run = bounds.searchsorted(joiners)
    both = np.ones(len(joiners), np.bool_)
    for kind in (_IS_LETTER, _IS_DIGIT):
        places = np.flatnonzero(classes == kind)
        both &= places.searchsorted(bounds[run - 1]) < places.searchsorted(bounds[run])
    sides = np.stack([classes[joiners - 1], classes[joiners + 1]])
    return both & ((sides == _IS_LETTER) | (sides == _IS_DIGIT)).all(axis=0)


def as_label(text: str) -> str:
    """Spell a category or a tag. Its punctuation stays, for A+ is not A- and C# is not C++."""
    return _label(text) if len(text) < 200 else _label.__wrapped__(text)


@lru_cache(maxsize=2**14)
def _label(text: str) -> str:
    return " ".join(fold(text).split())
