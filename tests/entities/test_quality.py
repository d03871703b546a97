"""Floors on made-up tables of lookalikes, and proof that they rest on each stage."""

import random

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave.entities import record_set
from hashweave.entities.judge import rounds
from hashweave.entities.scored import Verdicts
from tests import lookalikes
from tests.duplicated import persons
from tests.lookalikes import scores, slipped, table_of, word


@pytest.mark.parametrize("sort", lookalikes.SORTS)
def test_copies_are_found_and_lookalikes_stay_apart(sort):
    table, who = table_of(sort)
    found = hw.dedupe(table, id="id")
    precision, recall = scores(found, who)
    assert min(precision, recall) >= 0.9
    assert found.summary["expected_precision"] == pytest.approx(precision, abs=0.1)


@pytest.mark.parametrize("sort", lookalikes.SORTS)
def test_a_table_of_lookalikes_has_no_duplicates(sort):
    table, _ = table_of(sort, share_copied=0)
    found = hw.dedupe(table, id="id")
    assert found.summary["clusters"] >= 0.99 * table.height


@pytest.mark.parametrize(
    ("names", "clusters"),
    [
        ("Bank of Peru, Bank of England, Bank of Japan, Bank of Engalnd", [1, 2, 3, 2]),
        ("Pixel 6, Pixel 7, Pixel 8, pixel7", [1, 2, 3, 2]),
        ("東京大学, 京都大学, 大阪大学, 北海道大学", [1, 2, 3, 4]),
    ],
)
def test_a_short_list_is_not_one_thing_for_the_words_that_all_share(names, clusters):
    assert hw.dedupe({"name": names.split(", ")}).records["cluster"].to_list() == clusters


def spellings(n_names, n_each):
    rng = random.Random(0)
    names = [f"{word(rng)} {word(rng, 4)}" for _ in range(n_names)]
    who = [number for number in range(n_names) for _ in range(n_each)]
    cases = [str, str.upper, str.lower]
    texts = [
        rng.choice(cases)(slipped(rng, names[n]) if rng.random() < 0.6 else names[n]) for n in who
    ]
    return pl.DataFrame({"place": texts}), who


def test_a_lone_column_with_clusters_of_hundreds_comes_out_whole():
    table, who = spellings(5, 250)
    assert min(scores(hw.dedupe(table), who)) >= 0.97


def noisy_people():
    """Each is there twenty times, with so many slips and gaps that most pairs are no neighbors."""
    rng, who = random.Random(0), np.arange(50).repeat(20)

    def entered(text):
        return rng.choices([text, slipped(rng, text), None], [5, 3, 2])[0]

    rows = persons(50).select("first", "last", "street", "city")[who].to_dicts()
    return [{name: entered(text) for name, text in row.items()} for row in rows], who.tolist()


def test_large_clusters_of_noisy_rows_are_found():
    table, who = noisy_people()
    assert min(scores(hw.dedupe(table), who)) >= 0.9


def run_together():
    """No copy shares a word with its original."""
    rng = random.Random(0)
    names = [f"{word(rng)} {word(rng)}" for _ in range(400)]
    return pl.DataFrame(
        {"name": names + [slipped(rng, name.replace(" ", "")) for name in names[:80]]}
    ), [
        *range(400),
        *range(80),
    ]


def without_adapting(monkeypatch):
    screen = rounds.Judge(rounds.shipped().rounds[:1])
    monkeypatch.setattr(rounds, "shipped", lambda: screen)


def without_the_judge(monkeypatch):
    def by_likeness(inputs, pairs):
        return Verdicts(20 * (pairs.likeness - 0.6), np.zeros(pairs.levels.shape, "f4"))

    monkeypatch.setattr(rounds, "shipped", lambda: rounds.Judge([by_likeness]))


def without_codes(monkeypatch):
    monkeypatch.setattr(record_set, "needs_codes", lambda *given: False)


@pytest.mark.parametrize(
    ("made", "floor", "switch_off"),
    [
        (lambda: table_of(lookalikes.households), 0.9, without_the_judge),
        (lambda: table_of(lookalikes.offices), 0.9, without_adapting),
        (run_together, 0.9, without_codes),
    ],
)
def test_a_floor_fails_when_its_stage_is_switched_off(made, floor, switch_off, monkeypatch):
    table, who = made()
    assert min(scores(hw.dedupe(table), who)) >= floor
    switch_off(monkeypatch)
    assert min(scores(hw.dedupe(table), who)) < floor
