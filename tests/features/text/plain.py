"""The rules of native/text/, stated plainly. Stored codes depend on them."""

import math
import re
from collections import Counter
from itertools import pairwise

from hashweave.features.base import TokenRules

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
_RUN = re.compile("[-./0-9A-Za-z\x80-\U0010ffff]+")
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\U00020000-\U000323ff"
BASE, WRAP = 0x01000193, 2**32


def cleaned(row):
    """The words of one row of a folded column, which lies between spaces."""
    for _, rule, new in _RULES:
        row = rule.sub(new, row)
    words = []
    for run in _RUN.findall(_ZERO_POINT.sub("", row)):
        if re.search(_LETTER, run) and re.search("[0-9]", run):
            run = re.sub(f"(?<={_PART})[-./](?={_PART})", "", run)
        words += re.findall("[^-./]+", run)
    return words


def run_hash(letters, start=0):
    for letter in letters:
        start = (start * BASE + ord(letter)) % WRAP
    return start


def word_hash(word):
    return sum(ord(c) * pow(0x9E3779B1, at % 64 + 1, WRAP) for at, c in enumerate(word)) % WRAP


def split_unspaced(words):
    """The words with each character of an unspaced script as one, and the pairs of those."""
    text = " ".join(words)
    return re.findall(f"[{_UNSPACED}]|[^ {_UNSPACED}]+", text), re.findall(
        f"(?=([{_UNSPACED}]{{2}}))", text
    )


def grams(text):
    return [text[at : at + size] for size in (3, 4) for at in range(len(text) - size + 1)]


def tokens(words, rules):
    """Each token's hash and weight."""
    singles, pairs = split_unspaced(words)
    yield from ((word_hash(word), 1) for word in singles)
    yield from ((run_hash(pair), 1) for pair in pairs)
    if rules & TokenRules.GRAMS:
        yield from ((run_hash(gram), 1) for gram in grams(f" {' '.join(words)} "))
    if rules & TokenRules.RUNS:
        for word in words:
            yield from ((run_hash(gram), 1) for gram in [f" {word[0]}", *grams(f" {word} ")])
        letters = [(letter, number) for number, word in enumerate(words) for letter in word]
        for gram in grams(letters):
            if gram[0][1] != gram[-1][1]:
                yield run_hash(letter for letter, _ in gram), 0.5
    if rules & TokenRules.STEMS:
        for word in words:
            if len(word) > 2:
                yield run_hash((word.removesuffix("s") if len(word) > 3 else word)[:5], 1), 1
            if len(word) > 5:
                yield run_hash(word[:-5:-1], 2), 0.5
    if rules & TokenRules.NAMES:
        near = [*pairwise(words), *zip(words, words[2:], strict=False)]
        for whole, other in [*near, *(pair[::-1] for pair in near)]:
            if len(whole) > 1:
                yield run_hash(other[0], word_hash(whole)), 7 if len(other) == 1 else 1
        for word in words:
            consonants = re.sub("[aeiouwy]", "", re.sub(r"(.)\1+", r"\1", word))
            if len(consonants) > 1:
                yield word_hash(consonants) * BASE % WRAP, 1


def bucket(token):
    token = (token ^ token >> 16) * 0x85EBCA6B % WRAP
    return (token ^ token >> 13) * 0xC2B2AE35 % WRAP >> 12


def counts(text):
    """For each row of a `Text`, its value in each column."""
    rows, second = (column.split("\0")[:-1] for column in (text.folded, text.latin))
    for place, row in enumerate(rows):
        total = Counter()
        for spelling, share in [(row, 1), (second[place] if second else " ", 0.5)]:
            for token, weight in tokens(cleaned(spelling), text.rules):
                total[bucket(token)] += weight * share
        yield {at: n if n <= 1 else 1 + math.log(min(n, 255)) for at, n in total.items()}
