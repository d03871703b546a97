"""The postings' pruned search against scoring every row, and against BM25's formula."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from hashweave import _native
from hashweave.features.base import TextColumn
from hashweave.features.text.words import folded_column

ROOTS = [
    "".join(random.Random(n).choices("bdklmnprt", k=3)) + "ao"[n % 2] + "x" for n in range(150)
]
WORDS = [root + ending for root in ROOTS for ending in ("", "s", "ing", "ophone")]


def fields(texts, usual=6.0):
    return [(TextColumn(folded_column(texts)), 1.0, usual)]


def phrases(seed, count, longest):
    rng, odds = random.Random(seed), [1 / (rank + 2) for rank in range(len(WORDS))]
    return [" ".join(rng.choices(WORDS, odds, k=rng.randint(0, longest))) for _ in range(count)]


TEXTS = phrases(0, 6000, 12)
LEXICON = _native.Lexicon(_native.word_chunk(fields(TEXTS), len(TEXTS), False), len(TEXTS))


def postings(texts, cuts=(), skipped=0):
    edges = [0, *cuts, len(texts)]
    parts = [texts[start:stop] for start, stop in pairwise(edges)]
    return _native.Postings([_native.word_chunk(fields(p), len(p), True) for p in parts], skipped)


def search(index, query, depth, mask=None, free_text=True):
    terms, _ = LEXICON.terms(fields([query]), 1, free_text)
    _, rows, costs = index.search(terms, np.array([depth], np.int32), mask)
    return list(zip(costs.tolist(), rows.tolist(), strict=True))


@pytest.mark.parametrize("free_text", [True, False])
def test_pruning_never_changes_the_best_rows(free_text):
    index, rng = postings(TEXTS), np.random.default_rng(0)
    for query in phrases(1, 300, 7):
        query = query.replace("x ", "z ", int(rng.integers(2)))
        mask = None if rng.random() < 0.5 else rng.random(len(TEXTS)) < 0.3
        everything = search(index, query, len(TEXTS) + 1, None, free_text)
        assert everything == sorted(everything)
        allowed = [pair for pair in everything if mask is None or mask[pair[1]]]
        for depth in (1, 10, 60):
            assert search(index, query, depth, mask, free_text) == allowed[:depth], query


def test_given_rows_score_as_they_do_in_a_search():
    index, queries, rng = postings(TEXTS), phrases(3, 40, 7), np.random.default_rng(0)
    pairs = [(n, row) for n in range(1, 40) for row in np.unique(rng.integers(6000, size=n * n))]
    searched = [{row: -cost for cost, row in search(index, query, 9999)} for query in queries]
    terms, _ = LEXICON.terms(fields(queries), 40, True)
    found = index.scores(terms, *np.array(pairs, np.int32).T.copy())
    assert found.tolist() == [searched[n].get(row, 0) for n, row in pairs]
    assert np.count_nonzero(found) > 1000


def test_a_row_scores_alike_wherever_it_is_stored():
    whole, tail = postings(TEXTS), postings(TEXTS[1000:], (7, 2500), skipped=500)
    for query in phrases(2, 40, 5):
        later = [(cost, row - 1500) for cost, row in search(whole, query, 9999) if row >= 1500]
        assert search(tail, query, 9999) == later


def test_scores_follow_the_formula():
    query = [root + "ophone" for root in ROOTS[:40:10]]
    bags = [Counter(text.split()) for text in TEXTS]
    rarity = np.array([np.log(6001 / (sum(w in bag for bag in bags) + 0.5)) for w in query])
    once = 0.35 * 9 / len(query) ** 2
    found = search(postings(TEXTS), " ".join(query), 9999)
    assert len(found) == sum(any(word in bag for word in query) for bag in bags) > 100
    for cost, row in found:
        often = np.array([bags[row][w] for w in query]) / (0.25 + 0.75 * bags[row].total() / 6)
        expected = rarity @ (once * (often > 0) + (1 - once) * often / (often + 2)) / rarity.sum()
        assert -cost / _native.WHOLE_WEIGHT == pytest.approx(expected, abs=0.003)


def test_damaged_chunks_are_refused_or_harmless():
    chunk, rng = _native.word_chunk(fields(TEXTS[:40]), 40, True), random.Random(0)
    refused = 0
    for _ in range(1500):
        at = rng.randrange(1, len(chunk))
        broken = chunk[:at] + bytes([rng.randrange(256)]) + chunk[at + rng.choice([0, 1, 1, 9]) :]
        try:
            index = _native.Postings([broken], 0)
        except ValueError:
            refused += 1
        else:
            assert all(0 <= row < index.n_rows for _, row in search(index, TEXTS[3], 50))
    assert refused > 700
