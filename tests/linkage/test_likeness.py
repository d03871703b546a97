import random

import numpy as np
import pytest

from hashweave import _native
from hashweave.features.base import Text
from hashweave.features.text.words import folded_column


def agreements(pairs, is_code=False):
    texts = [text for pair in pairs for text in pair]
    column = Text(folded_column(texts))
    lexicon = _native.Lexicon(_native.word_chunk([], 100, False), 100)  # All words are as rare.
    wording = _native.Wording(lexicon, [(is_code, [])])
    wording.add([column], len(texts))
    first = np.arange(0, len(texts), 2, dtype=np.int32)
    found = wording.compare(first, first + 1)[:, 0]
    assert np.array_equal(found, wording.compare(first + 1, first)[:, 0], equal_nan=True)
    return found


def likeness(first, second):
    least, most, _, clash = agreements([(first, second)])[0]
    return (least + most) / 2 - clash


@pytest.mark.parametrize(
    ("value", "near", "far"),
    [
        ("2210 N Quillan St", "2210 North Quillan Street", "2214 N Quillan St"),
        ("Acme Corp", "Acme Corporation", "Acme Cork Board"),
        ("Bob Hale", "Robert Hale", "Ruth Hale"),
        ("Canon DC50W", "canon DC-50W camera", "Canon DC50B"),
        ("Mill Rd", "Mill Road", "Mill Lane"),
        ("IBM Ltd", "International Business Machines Ltd", "Imperial Tobacco Ltd"),
        ("Woodgate Street", "woodgatestreet", "Woodford Street"),
        ("22nd Avenue", "22 Avenue", "221 Avenue"),
        ("J. Smith", "John Smith", "Mary Smith"),
    ],
)
def test_short_forms_cost_little_and_other_numbers_much(value, near, far):
    assert likeness(value, near) > 0.8
    assert likeness(value, far) < likeness(value, near) - 0.1


def edits(first, second):
    table = [
        [max(i, j) if 0 in (i, j) else 0 for j in range(len(second) + 1)]
        for i in range(len(first) + 1)
    ]
    for i, a in enumerate(first, 1):
        for j, b in enumerate(second, 1):
            table[i][j] = min(
                table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (a != b)
            )
            if i > 1 and j > 1 and (a, first[i - 2]) == (second[j - 2], b):
                table[i][j] = min(table[i][j], table[i - 2][j - 2] + 1)
    return table[-1][-1]


def test_codes_are_as_alike_as_their_edit_distance_says():
    rng = random.Random(0)
    pairs = [
        ["".join(rng.choices("123", k=rng.randint(1, 20))) for _ in range(2)] for _ in range(1500)
    ]
    expected = [1 - edits(a, b) / max(len(a), len(b)) for a, b in pairs]
    assert np.allclose(agreements(pairs, is_code=True)[:, 0], expected, atol=1e-6)


def test_a_missing_value_is_no_agreement_of_any_size():
    assert np.isnan(agreements([("", "a"), ("", "")])).all()
