from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hashweave.features.kinds.long_text import LongText
from hashweave.features.kinds.version_1 import FirstShortText, cutting
from hashweave.features.kinds.version_1.cleaning import as_label, code_points
from hashweave.tables.cells.text import as_text

WORD = 2**32


def cleaned(*values):
    return [row.strip() for row in "".join(map(chr, code_points(values))).split("\0")[:-1]]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Sony PS-LX350H,  turntable", "sony pslx350h turntable"),
        ("Ben &amp; Jerry&#39;s", "ben jerrys"),
        ('<p class="x">Acme<br/>shares <ACM></p>', "acme shares acm"),
        ("Crème BRÛLÉE", "creme brulee"),
        ("Cre\u0300me", "creme"),
        ("Straße ＡＢＣ１２", "strasse abc12"),
        ("ΟΔΟΣ οδός", "οδοσ οδοσ"),
        ("किताब", "किताब"),
        ("한국어 ガス", "한국어 ガス"),
        ("كِتَاب ١٢", "كتاب 12"),
        ("hot🔥deal", "hot 🔥 deal"),
        ("a\0b\ud800c", "a b c"),
        ("  N/A ", ""),
        ("none", "none"),
        (7.0, "7"),
    ],
)
def test_the_first_rules_of_cleaning(typed, expected):
    assert cleaned(typed) == [expected]
    assert cleaned("plain text", typed, None, "é") == ["plain text", expected, "", "e"]


def test_labels_keep_their_punctuation():
    assert len({as_label(label) for label in ["A+", "A-", "C#", "C++", ">30", "<30"]}) == 6
    assert as_label("  São   PAULO ") == "sao paulo"
    assert [as_text(value) for value in [None, float("nan"), "?", "Null"]] == [""] * 4


def literal_bucket(value):
    value = (value ^ value >> 16) * 0x85EBCA6B % WORD
    return (value ^ value >> 13) * 0xC2B2AE35 % WORD >> 12


def literal_counts(text):
    hashes = [
        sum(ord(c) * pow(0x9E3779B1, i % 64 + 1, WORD) for i, c in enumerate(word)) % WORD
        for word in text.split()
    ]
    padded = f" {' '.join(text.split())} "
    for size in (3, 4):
        for start in range(len(padded) - size + 1):
            gram = padded[start : start + size]
            hashes.append(sum(ord(c) * 0x01000193**i for i, c in enumerate(gram[::-1])) % WORD)
    return Counter(map(literal_bucket, hashes))


@given(st.lists(st.text("abж1 ", max_size=80), max_size=6))
def test_counts_equal_a_literal_loop(texts):
    matrix = FirstShortText(grams=True).transform(texts, 0)[""]
    assert matrix.shape[0] == len(texts)
    for row, text in enumerate(texts):
        entries = slice(*matrix.indptr[row : row + 2])
        found = dict(zip(matrix.indices[entries].tolist(), matrix.data[entries], strict=True))
        assert found == pytest.approx({k: 1 + np.log(n) for k, n in literal_counts(text).items()})


@pytest.mark.parametrize("n_rows", [4095, 4096, 4097])
def test_long_batches_count_alike(n_rows):
    matrix = LongText().transform(["filler"] * (n_rows - 1) + ["last row"], 0)[""]
    alone = LongText().transform(["last row"], 0)[""]
    assert matrix.nnz == n_rows + 1
    assert (matrix[[n_rows - 1]] != alone).nnz == 0


def test_unspaced_scripts_give_characters_and_pairs():
    points = code_points(["東京都 abc"])
    assert sum(len(part.hashes) for part in cutting.words(points, cutting.row_numbers(points))) == 6
