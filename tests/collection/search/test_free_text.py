"""Phrases, excluded words, other spellings, and a value that is the very query."""

import numpy as np
import pytest

from hashweave import Collection
from tests.collection.search.test_words import WORDS

RNG = np.random.default_rng(0)
COLOURS = ["red", "blue", "green", "wine", "glass", "table"]
TEXTS = [" ".join(RNG.choice(COLOURS, 5)) + f" {WORDS[row]}" for row in range(700)]
FILLER = [" ".join(RNG.choice(WORDS, 4)) for _ in range(300)]


@pytest.fixture(scope="module")
def shop():
    return Collection.build(":memory:", {"text": TEXTS})


@pytest.mark.parametrize(
    ("query", "holds"),
    [
        ('"red wine"', lambda text: "red wine" in text),
        ("“Red, wine” glass", lambda text: "red wine" in text),
        ('"red wine glass blue"', lambda text: "red wine glass blue" in text),
        ('"red wine" "blue glass"', lambda text: "red wine" in text and "blue glass" in text),
        ("wine -red", lambda text: "red" not in text.split()),
        ("wine -Tables -blue", lambda text: not {"table", "blue"} & {*text.split()}),
        ('wine -"red wine"', lambda text: "red wine" not in text),
        ('"wine zebra"', lambda text: False),
        ('"ed win"', lambda text: False),
        ('red-wine 12" by 14" -5', lambda text: True),
    ],
)
def test_operators_keep_just_the_records_that_they_allow(shop, query, holds):
    expected = sorted(filter(holds, TEXTS))
    assert sorted(shop.search(query, 700)["text"]) == expected
    assert len(first := shop.search(query, 20)) == min(20, len(expected))
    assert all(map(holds, first["text"]))


def test_a_phrase_is_found_in_any_script_and_in_a_code():
    rows = {
        "text": ["東京都の椅子", "京都と東の机", *FILLER],
        "phone": range(2025550100, 2025550402),
    }
    shop = Collection.build(":memory:", rows, kinds={"phone": "code"})
    assert shop.search('"東京"')["id"].to_list() == ["1"]
    assert shop.search('"(202) 555-0101"')["id"].to_list() == ["2"]


SPELLINGS = [
    ("Orbit drive 16GB", "Orbit drive 16 GB", "Orbit drive {} GB"),
    ("Oak flour 2.5 kg", "Oak flour 2.5kg", "Oak flour {}kg"),
    ("Harbor Wars 2", "Harbor Wars II", "Harbor Wars {}"),
    ("10.5555/abc.2019.42", "https://doi.org/10.5555/abc.2019.42", "10.5555/abc.2019.{}"),
    ("doi:10.5555/abc.2019.42", "10.5555/abc.2019.42", "10.5555/abc.2019.{}"),
    ("example.org/a/page7", "https://www.example.org/a/page7", "example.org/a/page{}"),
]


@pytest.mark.parametrize(
    ("query", "stored", "rival"),
    SPELLINGS + [(b, a, rival) for a, b, rival in SPELLINGS if not a.startswith("doi:")],
)
def test_either_spelling_finds_the_other(query, stored, rival):
    rivals = [rival.format(number) for number in range(50, 90)]
    shop = Collection.build(":memory:", {"text": [*rivals, stored, *FILLER]})
    assert shop.search(query, 1)["text"].to_list() == [stored]


def test_a_value_that_is_the_query_comes_before_those_that_say_it_more_often():
    rows = [{"title": f"otter {text}", "tags": ["otter"]} for text in FILLER[:60]]
    rows += [{"title": text, "tags": WORDS[n % 9 : n % 9 + 2]} for n, text in enumerate(FILLER)]
    shop = Collection.build(":memory:", [*rows, {"title": "Otter", "tags": WORDS[:2]}])
    hits = shop.search("otter", 2)
    assert (hits["title"][0], hits["score"][0]) == ("Otter", 1)
    assert hits["score"][1] < 1
