import random

import numpy as np
import pytest

from hashweave import _native
from hashweave.entities.compare import Term
from hashweave.entities.statistics import logged
from hashweave.features.base import TextColumn
from hashweave.features.text.words import folded_column


def agreements(pairs, others=()):
    """By term, its bytes for each pair. `others` are more rows, which only count words."""
    texts = [*(text for pair in pairs for text in pair), *others]
    rows = np.arange(len(texts), dtype=np.int32)
    words, keys = _native.cut_words([TextColumn(folded_column(texts))], len(texts))
    counted = _native.count_words([np.frombuffer(words, np.uint8)], 1, 1, rows, rows >= 0, 0)
    counts, surprise, one = np.zeros(len(texts), "u1"), np.zeros(256, "u1"), np.ones(1, "f4")
    table = (1, 1, *counted), rows[:1], keys, counts, surprise, one, one, 0
    first = np.arange(0, 2 * len(pairs), 2, dtype=np.int32)
    found, turned = (
        _native.compare_pairs(*table, *ends, [None])[0][:, 0].T
        for ends in [(first, first + 1), (first + 1, first)]
    )
    assert len(found) == len(Term)
    assert np.array_equal(found[: Term.INNER_IS_FIRST], turned[: Term.INNER_IS_FIRST])
    return found.astype(int)


def likeness(first, second):
    found = agreements([(first, second)], map(str, range(10**5, 10**5 + 1000)))[:, 0]
    return (found[Term.INNER_SHARE] + found[Term.OUTER_SHARE]) / 510 - (
        found[Term.FEWEST_NUMBERS] > 0
    )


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
        ("KX-105 kettle", "105 kettle KX", "KX-106 kettle"),
        ("Rocky II", "Rocky 2", "Rocky III"),
        ("Louis XIV", "Louis 14", "Louis XVI"),
        ("Season 1 Episode 2", "season 01, episode 02", "Season 2 Episode 1"),
        ("Block 3 Flat 3", "Block 3 Flt 3", "Block 3 Flat 4"),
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


def test_edits_are_counted_as_a_plain_table_counts_them():
    rng = random.Random(0)
    pairs = [
        ["".join(rng.choices("123", k=rng.randint(1, 20))) for _ in range(2)] for _ in range(1500)
    ]
    found = agreements(pairs)
    assert found[Term.EDITS].tolist() == logged([edits(a, b) for a, b in pairs]).tolist()
    assert found[Term.IS_ANAGRAM].tolist() == [255 * (sorted(a) == sorted(b)) for a, b in pairs]


def test_a_spelling_that_other_rows_have_is_hardly_a_slip():
    pairs = [("Mark Hale", "Mary Hale"), ("Mark Dunn", "Mrak Dunn"), ("Ann North", "Ann South")]
    found = agreements(pairs, ["Mary Fox", "North Fox", "South Fox"])
    assert (found[Term.RESPELLED_KNOWN] > 0).tolist() == [True, False, False]
    assert (found[Term.INNER_KNOWN_MASS] > 0).tolist() == [False, False, True]


def test_a_missing_value_is_no_agreement_of_any_size():
    assert not agreements([("", "a"), ("", "")]).any()


def test_a_word_that_every_row_has_many_times_weighs_least():
    found = agreements([("0 0 0 0 0 alpha", "0 0 0 0 0 omega")], ["0 0 0 0 0 beta"] * 200)
    assert 0 < found[Term.INNER_SHARE, 0] < 70


def test_a_slip_in_a_common_word_is_one_though_it_recurs():
    found = agreements([("Ash School", "Ash Schol")], ["Elm School"] * 200 + ["Oak Schol"] * 3)
    assert found[Term.RESPELLED_KNOWN, 0] == 0
