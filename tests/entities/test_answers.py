"""Answers choose a reading, move the cut, and cost little if one is wrong."""

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave._system.workspace import Stored
from hashweave.entities.judge import rounds
from hashweave.entities.scored import Verdicts
from tests import lookalikes
from tests.duplicated import duplicated, mistyped, persons
from tests.lookalikes import scores, table_of

HOMES, WHO = table_of(lookalikes.households)
HOME_OF = HOMES["phone"].rank("dense").to_list()


@pytest.fixture(scope="module")
def people():
    return hw.dedupe(HOMES, id="id")


def answered(found, truth, count):
    asked = found.questions(count)
    same = [truth[left] == truth[right] for left, right in asked["left_id", "right_id"].rows()]
    return found.answer(asked.with_columns(same=pl.Series(same)))


def test_the_summary_names_the_other_reading_and_its_option(people):
    assert people.summary["other_reading"] == {"separated_by": ["first"], "chosen": False}
    assert "ignore=['first']" in str(people)
    assert min(scores(hw.dedupe(HOMES, id="id", ignore=["first"]), HOME_OF)) > 0.95


def test_a_collection_takes_that_option_too(cli, tmp_path):
    hw.Collection.build(path := tmp_path / "homes.hw", HOMES, id="id").close()
    assert "give --ignore first" in cli("dedupe", path).err
    assert f"make {len(set(HOME_OF))} clusters" in cli("dedupe", path, "--ignore", "first").err


def test_the_first_questions_choose_between_the_readings(people):
    homes, strict = answered(people, HOME_OF, 2), answered(people, WHO, 2)
    assert min(scores(homes, HOME_OF)) > 0.95
    assert homes.summary["other_reading"]["chosen"]
    assert set(homes.pairs["evidence.first"]) == {0}
    assert min(scores(strict, WHO)) > 0.9
    assert strict.summary["other_reading"] is None


def test_one_wrong_yes_does_not_regroup_the_table(people):
    slip = answered(people, HOME_OF, 1)
    assert people.summary["clusters"] - 3 <= slip.summary["clusters"] < people.summary["clusters"]


def test_a_table_of_strangers_has_one_reading():
    assert hw.dedupe(persons(400).drop("city")).summary["other_reading"] is None


@pytest.mark.parametrize("same", [False, True])
def test_one_wrong_answer_costs_little_more_than_its_pair(same):
    table, who = duplicated(400, 150)
    found = hw.dedupe(table, id="id")
    alone = found.records.filter(pl.col("cluster").is_unique())["id"]
    left, right = alone[:2] if same else found.pairs.sort("probability").row(0)[:2]
    wrong = found.answer([{"left_id": left, "right_id": right, "same": same}])
    assert 1 <= abs(wrong.summary["clusters"] - found.summary["clusters"]) <= 2
    assert min(scores(wrong, who.tolist())) > 0.96


@pytest.mark.parametrize("shift", [-8, 7])
def test_answers_find_the_cut_in_either_direction(shift, monkeypatch):
    """The judge is made far too strict or too lax, and ranks as well as before."""
    adapt = rounds.Judge.adapt

    def shifted(*given, **options):
        found = adapt(*given, **options)
        verdicts = [part.verdicts for part in found]
        return found.with_verdicts([Stored(Verdicts(own + shift, rest)) for own, rest in verdicts])

    monkeypatch.setattr(rounds.Judge, "adapt", shifted)
    who = np.r_[:700, :200].tolist()
    things = persons(700).with_columns(persons(700)[np.arange(700) // 2]["last", "street"])
    table = mistyped(things.drop("phone")[who]).with_row_index("id")
    found = hw.dedupe(table, id="id")
    assert min(scores(found, who)) < 0.75
    for _ in range(2):
        found = answered(found, who, 10)
    assert min(scores(found, who)) > 0.88


def test_a_yes_joins_two_whole_clusters():
    table = persons(200).drop("street")
    moved = table[:1].with_columns(
        last=pl.lit("Quillfeather"), phone=pl.lit("0987000111"), first=pl.lit("Zo")
    )
    rows = pl.concat(
        [table, mistyped(table[[0] * 6], 1), mistyped(moved[[0] * 6], 2)]
    ).with_row_index("id")
    found = hw.dedupe(rows, id="id")
    assert found.summary["largest"] == 7
    assert found.answer([{"left_id": 0, "right_id": 211, "same": True}]).summary["largest"] == 13


def test_no_question_follows_from_the_others():
    found = hw.dedupe(duplicated(40, 100)[0], id="id")
    groups = {id: {id} for id in found.ids}
    asked = found.questions(60)["left_id", "right_id"].rows()
    for left, right in asked:
        assert right not in groups[left]
        groups |= dict.fromkeys(joined := groups[left] | groups[right], joined)
    assert len(asked) == 60
