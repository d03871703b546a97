import random

import numpy as np
import pytest

from hashweave import _native
from hashweave.features.base import TextColumn, TokenRules
from hashweave.features.text.words import folded_column
from tests.features.text import plain

PIECES = [
    *"abcsw0012559  ..,,--//++##<>=%$'`();_",
    "000",
    "aa",
    "sony",
    "classes",
    "é",
    "東",
    "京",
    "क",
    "😀",
]


def random_texts(seed, count=1500):
    rng = random.Random(seed)
    texts = ["".join(rng.choices(PIECES, k=rng.randrange(14))) for _ in range(count)]
    return [*texts, "x" * 300, "ab " * 400, " ".join(map(str, range(900)))]


@pytest.mark.parametrize(
    "rules",
    [0, TokenRules.GRAMS, TokenRules.RUNS, TokenRules.STEMS, TokenRules.RUNS | TokenRules.NAMES],
    ids=str,
)
@pytest.mark.parametrize("twice", [False, True])
def test_the_core_counts_the_tokens_that_the_plain_rules_give(rules, twice):
    texts = random_texts(2 * rules + twice)
    text = TextColumn(folded_column(texts), rules, folded_column(texts[::-1]) if twice else "")
    values, columns, offsets = _native.token_counts(text, len(texts))
    for row, expected in enumerate(plain.counts(text)):
        own = slice(offsets[row], offsets[row + 1])
        assert columns[own].tolist() == sorted(expected), texts[row]
        assert np.allclose(values[own], [expected[column] for column in sorted(expected)])


def test_a_column_with_other_rows_than_it_claims_is_refused():
    with pytest.raises(ValueError, match="number of rows"):
        _native.token_counts(TextColumn(" a \0"), 2)


def test_joined_texts_keep_each_second_spelling_with_its_row():
    parts = [TextColumn(" a \0 b \0", 2), TextColumn(" 東 \0", 2, " dong \0")]
    assert list(plain.counts(TextColumn.joined(parts))) == [
        *plain.counts(parts[0]),
        *plain.counts(parts[1]),
    ]
