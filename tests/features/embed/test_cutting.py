import random

import numpy as np
import pytest

from hashweave import Collection
from hashweave.features.embed.cutting import passages


def n_words(text):
    return len(text.split())


@pytest.mark.parametrize("count", [n_words, len])
@pytest.mark.parametrize("room", [1, 7, 50])
@pytest.mark.parametrize("gaps", [[" "], [" ", " ", ". ", "\n\n", " " * 90], [""]])
def test_every_passage_fits_and_nothing_is_lost(count, room, gaps):
    rng = random.Random(0)
    text = "".join(f"{rng.randrange(10 ** rng.randrange(9))}{rng.choice(gaps)}" for _ in range(300))
    found = passages(text, count, room)
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(0 < count(passage) <= room for passage in found)


def test_passages_are_of_like_size_and_end_with_a_sentence():
    text = " ".join(f"Line {number:03} has five words." for number in range(200))
    found = passages(text, n_words, 100)
    assert all(passage.endswith("words.") and n_words(passage) > 60 for passage in found)
    assert passages(text, n_words, 1000) == [text]


def test_a_function_gets_each_text_whole_and_once():
    texts, seen = ["short", "long " * 9000 + "end"], []

    def embed(some):
        seen.extend(some)
        return np.array([[len(text), 1.0] for text in some])

    Collection.build(":memory:", {"text": texts}, embed={"text": embed})
    assert seen == texts
