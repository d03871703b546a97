"""The postings' pruned search against scoring every row, and against BM25's formula."""

import random
from collections import Counter
from functools import partial, reduce
from itertools import cycle, pairwise, permutations

import numpy as np
import pytest

from hashweave import _native
from hashweave.collection.candidates.plan import Limit, Limits, packed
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


def limits(*depths):
    return packed([Limits(Limit(depth, depth)) for depth in depths])


def proposed(index, query, depth, mask=None, free_text=True, start=0):
    terms, _ = LEXICON.terms(fields([query]), 1, [""] if free_text else None)
    segment = start, 8, np.zeros((index.n_rows, 1), np.uint8), index
    asked = limits(depth), terms, np.zeros((1, 1), np.uint8), None, False
    return _native.propose(segment, asked, mask, [])


def search(index, query, depth, mask=None, free_text=True):
    """The costs and rows, best first."""
    found = proposed(index, query, depth, mask, free_text)
    _, rows, _, bm25 = _native.shortlist(limits(depth), found, depth)
    return sorted(zip((-_native.WHOLE_WEIGHT * bm25).tolist(), rows.tolist(), strict=True))


@pytest.mark.parametrize("free_text", [True, False])
def test_pruning_never_changes_the_best_rows(free_text):
    index, rng = postings(TEXTS), np.random.default_rng(0)
    for query in phrases(1, 300, 7):
        query = query.replace("x ", "z ", int(rng.integers(2)))
        mask = None if rng.random() < 0.5 else rng.random(len(TEXTS)) < 0.3
        everything = search(index, query, len(TEXTS) + 1, None, free_text)
        allowed = [pair for pair in everything if mask is None or mask[pair[1]]]
        for depth in (1, 10, 60):
            assert search(index, query, depth, mask, free_text) == allowed[:depth], query


def test_given_rows_score_as_they_do_in_a_search():
    index, queries = postings(TEXTS), phrases(3, 40, 7)
    terms, _ = LEXICON.terms(fields(queries), 40, [""] * 40)
    for query, scores in zip(queries, index.scores(terms, 40), strict=True):
        assert sorted((-s, row) for row, s in enumerate(scores) if s) == search(index, query, 9999)


def test_merging_in_any_order_gives_the_list_of_the_whole():
    whole, edges = postings(TEXTS), [0, 7, 2500, 6000]
    parts = [(postings(TEXTS[start:stop]), start) for start, stop in pairwise(edges)]
    for query, depth in zip(phrases(4, 30, 3), cycle([1, 10, 60]), strict=False):
        lists = [proposed(index, query, depth, start=start) for index, start in parts]
        for order in permutations(lists):
            merged = reduce(partial(_native.merged, limits(depth)), order)
            assert merged == proposed(whole, query, depth)


def test_codes_are_kept_by_the_product_of_their_signs_with_the_projections():
    rng, own = np.random.default_rng(0), packed([Limits(codes=Limit(300, 12))])
    projections, bits = rng.normal(size=(1, 77)).astype("f4"), rng.random((300, 77)) < 0.5
    asked = own, b"", np.packbits(projections > 0, axis=1), projections, False
    scan = 1, [0], np.arange(300), np.zeros(300, np.int32)
    found = _native.propose((0, 77, np.packbits(bits, axis=1), None), asked, None, [scan])
    _, rows, distances, _ = _native.shortlist(own, found, 12)
    assert rows.tolist() == sorted(np.argsort((1 - 2 * bits) @ projections[0])[:12])
    assert distances.tolist() == (bits[rows] != (projections > 0)).sum(axis=1).tolist()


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
