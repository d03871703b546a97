"""The same rows and columns in any order give the same result, to the last digit."""

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from tests.duplicated import duplicated, mistyped, persons


def awkward():
    """With close calls, identical rows, a date in three columns, and numbers of two types."""
    table = duplicated(250, 250)[0].drop("phone", "street")
    year, month, day = table["born"].str.split_exact("-", 2).struct.unnest()
    table = table.drop("born").with_columns(year=year, month=month, day=day)
    table = mistyped(table.drop("id", "year", "month", "day"), 3).with_columns(
        table["year", "month", "day"]
    )
    table = table.with_columns(score=pl.Series(np.arange(500) % 7 / 2).cast(pl.String))
    return pl.concat([table, table[:30]]).with_columns(id=pl.format("p{}", pl.int_range(pl.len())))


def shuffled(table, seed):
    columns = np.random.default_rng(seed).permutation(table.columns).tolist()
    return table.select(columns).sample(fraction=1, shuffle=True, seed=seed)


def verdicts(found):
    pairs = found.candidates().select("left_id", "right_id", "probability", "accepted")
    return {
        (frozenset(pair), *verdict)
        for *pair, verdict in ((a, b, rest) for a, b, *rest in pairs.rows())
    }


def groups(found):
    return {frozenset(ids) for ids in found.records.group_by("cluster").agg("id")["id"]}


@pytest.mark.parametrize("seed", range(3))
def test_clusters(seed):
    one, other = (hw.dedupe(table, id="id") for table in (awkward(), shuffled(awkward(), seed)))
    assert one.candidates()["probability"].is_between(0.1, 0.9).sum() > 5
    assert verdicts(one) == verdicts(other)
    assert groups(one) == groups(other)
    assert "evidence.year+month+day" in other.pairs.columns
    assert [{*pair} for pair in one.questions(5)[:, :2].rows()] == [
        {*pair} for pair in other.questions(5)[:, :2].rows()
    ]


def test_clusters_of_a_collection():
    found = [
        hw.Collection.build(":memory:", shuffled(awkward(), seed), id="id").dedupe()
        for seed in (0, 1)
    ]
    assert verdicts(found[0]) == verdicts(found[1])


@pytest.mark.parametrize("many_to_one", [None, False])
def test_links(many_to_one):
    right = persons(600).drop("phone").with_row_index("id")
    left = mistyped(mistyped(right.drop("id")[np.arange(400) % 300], 1), 2).with_row_index("id")
    right = right.select(
        pl.exclude("first", "last"), name=pl.concat_str("first", "last", separator=" ")
    )
    links = [
        hw.link(shuffled(left, seed), shuffled(right, seed), id="id", many_to_one=many_to_one)
        for seed in range(3)
    ]
    found = [set(one.pairs.select("left_id", "right_id", "probability").rows()) for one in links]
    assert found[0] == found[1] == found[2]
    assert len(found[0]) > 250
