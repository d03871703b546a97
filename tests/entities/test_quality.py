"""Floors on made-up tables of lookalikes, and proof that they rest on each stage."""

import random

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave.entities import candidates, decide, propose
from hashweave.entities.judge import rounds
from hashweave.entities.judge.inputs import Verdicts
from tests import lookalikes
from tests.duplicated import mistyped, persons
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


def run_together():
    """No copy shares a word with its original."""
    rng = random.Random(0)
    names = [f"{word(rng)} {word(rng)}" for _ in range(400)]
    return pl.DataFrame({"name": names + [name.replace(" ", "") for name in names[:80]]}), [
        *range(400),
        *range(80),
    ]


def without_adapting(monkeypatch):
    screen = rounds.Judge(rounds.shipped().rounds[:1])
    monkeypatch.setattr(rounds, "shipped", lambda: screen)


def without_the_judge(monkeypatch):
    def by_likeness(inputs):
        return Verdicts(20 * (inputs.likeness - 0.6), np.zeros(inputs.pairs.levels.shape, "f4"))

    monkeypatch.setattr(rounds, "shipped", lambda: rounds.Judge([by_likeness]))


def without_codes(monkeypatch):
    monkeypatch.setattr(propose, "_MOST_SCANNED", 0)


def without_onward_pairs(monkeypatch):
    monkeypatch.setattr(candidates, "onward", lambda *_: np.empty(0, np.int64))


def without_average_linkage(monkeypatch):
    cluster = decide.cluster

    def chained(edges, cut, *more, joined, **options):
        likely = np.array(edges[:2])[:, edges.chance > cut]
        return cluster(edges, cut, *more, joined=np.hstack([joined, likely]), **options)

    monkeypatch.setattr(decide, "cluster", chained)


def bridged():
    """Pairs of namesakes, and for some a row that has the name alone and so fits both."""
    table = persons(600)
    table = table.with_columns(table[np.arange(600) // 2]["first", "last"])
    who = [*range(600), *range(600), *range(600)]
    bare = table[:400:2].select("first", "last", "city").with_columns(city=None)
    copies = [table, mistyped(table, 1), mistyped(table, 2), bare]
    return pl.concat(copies, how="diagonal_relaxed"), [*who, *range(0, 400, 2)]


@pytest.mark.parametrize(
    ("made", "floor", "switch_off"),
    [
        (lambda: table_of(lookalikes.households), 0.9, without_the_judge),
        (noisy_people, 0.9, without_adapting),
        (run_together, 0.9, without_codes),
    ],
)
def test_a_floor_fails_when_its_stage_is_switched_off(made, floor, switch_off, monkeypatch):
    table, who = made()
    assert min(scores(hw.dedupe(table), who)) >= floor
    switch_off(monkeypatch)
    assert min(scores(hw.dedupe(table), who)) < floor
