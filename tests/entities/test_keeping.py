"""An answer belongs to two records, and a collection remembers what was asked for."""

import pickle
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.entities.fingerprints import Recogniser, fingerprint
from tests.duplicated import duplicated, persons

PEOPLE = persons(120).with_columns(id=pl.format("p{}", pl.int_range(pl.len())))
STRANGER = persons(1, seed=9).row(0, named=True)
YES = [{"left_id": "p1", "right_id": "p2", "same": True}]


def together(found, *ids):
    clusters = dict(zip(found.ids, found.records["cluster"], strict=True))
    return len({clusters[id] for id in ids}) == 1


def joined(found):
    """The telephone numbers in each cluster of several rows."""
    groups = found.records.group_by("cluster").agg(pl.col("phone").fill_null("").sort())
    return sorted(phones for phones in groups["phone"].to_list() if len(phones) > 1)


@pytest.fixture(params=[None, 50], ids=["file", "shards"])
def build(request, tmp_path):
    def build(table):
        table.write_csv(source := tmp_path / "t.csv")
        return hw.Collection.build(tmp_path / "c.hw", source, shard_rows=request.param, force=True)

    return build


@pytest.mark.parametrize("is_deleted", [True, False])
def test_a_stranger_does_not_inherit_an_answer_even_if_it_is_given_again(build, is_deleted):
    shop = build(PEOPLE)
    assert together(shop.dedupe(answers=YES), "p1", "p2")
    if is_deleted:
        shop.delete("p2")
        with pytest.warns(CollectionWarning, match="passed over"):
            shop.dedupe(answers=YES)
    with nullcontext() if is_deleted else pytest.warns(CollectionWarning, match="are dropped"):
        shop.upsert([STRANGER | {"id": "p2"}])
    assert not together(shop.dedupe(), "p1", "p2")
    with pytest.warns(CollectionWarning, match="little in common"):
        found = shop.dedupe(answers=YES)
    assert not together(found, "p1", "p2")
    assert together(found.answer(YES), "p1", "p2")
    assert together(shop.dedupe(answers=YES), "p1", "p2")


def test_an_answer_to_an_old_result_is_about_the_records_that_it_showed(build):
    found = (shop := build(PEOPLE)).dedupe()
    shop.upsert([STRANGER | {"id": "p2"}])
    with pytest.warns(CollectionWarning, match="now another"):
        assert not together(found.answer(YES), "p1", "p2")


def test_corrections_keep_an_answer(build):
    shop = build(PEOPLE)
    shop.dedupe(answers=YES)
    for change in (
        {"last": PEOPLE["last"][2][:-1] + "x"},
        {"phone": "0123456789"},
        {"city": "Ely"},
    ):
        shop.upsert([{"id": "p2"} | change])
        assert together(shop.dedupe(), "p1", "p2")


def test_kept_answers_follow_their_records_through_a_rebuild_of_shards(tmp_path):
    def build(table):
        table.drop("id").write_csv(tmp_path / "t.csv")
        return hw.Collection.build(tmp_path / "c.hw", tmp_path / "t.csv", shard_rows=50, force=True)

    before = joined(build(PEOPLE).dedupe(answers=[{"left_id": 2, "right_id": 3, "same": True}]))
    assert joined(build(PEOPLE.sort("last")).dedupe()) == before == [sorted(PEOPLE["phone"][1:3])]


def test_a_file_of_answers_follows_its_rows_through_sorting(tmp_path):
    table = duplicated(60, 30)[0].drop("id")
    asked = hw.dedupe(table).questions(6).with_columns(same=pl.Series([True, False] * 3))
    asked.write_csv(path := tmp_path / "answers.csv")
    before, after = (hw.dedupe(rows, answers=path) for rows in (table, table.sort("street")))
    assert joined(after) == joined(before) != joined(hw.dedupe(table))
    assert after.summary["answers"] == 6


@pytest.mark.parametrize("table", [PEOPLE.drop("id"), PEOPLE.drop("id").with_row_index("row_id")])
def test_a_file_of_bare_row_numbers_joins_no_strangers(tmp_path, table):
    (path := tmp_path / "answers.csv").write_text("left_id,right_id,same\n2,3,yes\n")
    with pytest.warns(CollectionWarning, match="little in common"):
        assert not joined(hw.dedupe(table, answers=path))


def test_a_link_passes_over_an_answer_whose_record_is_another():
    left = PEOPLE[:30].with_columns(pl.col("phone").str.head(-1))
    asked = hw.link(left, PEOPLE).questions(1).with_columns(same=True)
    other = persons(30, seed=5).with_columns(id=left["id"])
    with pytest.warns(CollectionWarning, match="now another"):
        assert hw.link(other, PEOPLE, answers=asked).summary["answers"] == 0


def test_the_rules_and_the_cut_are_kept_until_they_are_cleared(build, cli):
    moved = PEOPLE[:20].with_columns(id="m" + pl.col("id"), city=pl.lit("Ely"))
    shop = build(pl.concat([PEOPLE, moved]))
    earlier = shop.dedupe()
    shop.dedupe(same=["city"], min_probability=0.6)
    assert together(earlier.at(0.4).answer(YES), "p5", "mp5")
    for found in (shop.dedupe(), shop.dedupe(keep=False), shop.dedupe().answer(YES)):
        assert (found.summary["min_probability"], together(found, "p5", "mp5")) == (0.6, False)
    assert "Rules: same 'city'." in cli("dedupe", shop.path).err
    assert together(shop.dedupe(same=[]), "p5", "mp5")
    shop.dedupe(different=["last"])
    cli("dedupe", shop.path, "--reset")
    assert [shop.dedupe().summary[name] for name in ("different", "min_probability")] == [[], 0.5]


RESPELT = {
    "phone": pl.col("phone").str.replace(r"^0(\d{3})", "+44 ($1) "),
    "born": pl.col("born").str.to_date().dt.to_string("%d %b %Y"),
    "street": pl.format("{}.", "street"),
    "paid": pl.format("${}.00", "paid"),
}


@pytest.mark.parametrize("column", RESPELT)
def test_the_rules_compare_values_and_not_spellings(column):
    table = PEOPLE.with_columns(paid=(pl.int_range(pl.len()) * 7 + 3).cast(pl.String))
    again = table[:20].with_columns(RESPELT[column].alias(column), id="m" + pl.col("id"))
    both = pl.concat([table, again])
    assert hw.dedupe(both, same=[column]).pairs.height == 20
    assert hw.dedupe(both, different=[column]).pairs.height == 0
    assert hw.link(again, table, same=[column]).pairs.height == 20


def test_a_result_pickles_and_still_takes_answers(build):
    table = duplicated(80, 40)[0]
    shop, far = build(table), [{"left_id": 100, "right_id": 219, "same": True}]
    for found in (hw.dedupe(table), hw.link(table[:40], table[40:]), shop.dedupe()):
        copy = pickle.loads(pickle.dumps(found))
        assert copy.questions().equals(found.questions())
        assert copy.at(0.9).pairs.equals(found.at(0.9).pairs)
        assert copy.answer(far).pairs.equals(found.answer(far).pairs)
    assert shop.dedupe().summary["answers"] == 1


def test_a_slip_keeps_a_short_records_fingerprint_and_another_first_name_does_not():
    rows = persons(200).select(pl.format("{} {}", "first", "last"), "city").rows()

    def share_kept(change):
        recogniser = Recogniser(lambda id: change(*rows[id]), lambda: rows[:25])
        return np.mean([bool(recogniser.current(n, fingerprint(rows[n]))) for n in range(200)])

    assert share_kept(lambda name, city: (name[:9] + "x" + name[10:], city)) > 0.97
    assert share_kept(lambda name, city: (f"Mary {name.split()[1]}", city)) < 0.03


def test_an_emptied_collection_has_no_clusters(build, cli):
    shop = build(PEOPLE)
    shop.dedupe(answers=YES)
    shop.delete(PEOPLE["id"])
    found = shop.dedupe().at(0.9)
    assert str(found) == "Found no duplicates among 0 records."
    frames = [found.records, found.merged, found.pairs, found.questions(), found.borderline()]
    assert [frame.height for frame in frames] == [0] * 5
    assert cli("dedupe", shop.path, "--merge").status == 0
    assert hw.Collection.build(":memory:", []).dedupe().summary["clusters"] == 0
