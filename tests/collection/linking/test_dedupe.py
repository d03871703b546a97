import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.errors import FileError, InputError
from hashweave.evaluation import linkage_report, score_linkage
from tests.duplicated import duplicated, mistyped, persons, truth_of

FROZEN = Path(__file__).parents[1] / "frozen"
TABLE, WHO = duplicated()


@pytest.fixture(scope="module")
def found():
    return hw.dedupe(TABLE, id="id")


def clusters(found):
    return dict(found.records.select("id", "cluster").rows())


def test_planted_duplicates_are_found_as_well_as_expected(found):
    scores = score_linkage(found, truth_of(TABLE, WHO))
    assert scores["f1"] > 0.99
    assert found.summary["expected_precision"] == pytest.approx(scores["precision"], abs=0.02)
    assert not found.warning
    assert found.records.drop("cluster", "probability").equals(TABLE)
    assert found.pairs["left_id"].dtype == pl.Int64
    assert found.pairs.columns[3:] == [f"evidence.{name}" for name in TABLE.columns[1:]]


def test_rare_agreements_count_for_more_and_missing_values_for_nothing(found):
    pairs = found.pairs.join(TABLE, left_on="left_id", right_on="id")
    assert pairs["evidence.phone"].max() > pairs["evidence.city"].max() + 2
    assert set(pairs.filter(pl.col("phone").is_null())["evidence.phone"]) == {0}


def test_a_column_that_repeats_others_counts_once(found):
    full = TABLE.with_columns(
        name=pl.concat_str("first", "last", separator=" ", ignore_nulls=True), again="last"
    )
    sums = [
        one.pairs.select("^evidence.*$").sum_horizontal().mean()
        for one in (found, hw.dedupe(full, id="id"))
    ]
    assert sums[1] == pytest.approx(sums[0], rel=0.05)


def test_a_column_that_follows_from_another_adds_nothing():
    frame = TABLE.with_columns(
        county=pl.col("city")
        .str.head(2)
        .replace(
            {
                "Lo": "Middlesex",
                "Le": "Yorkshire",
                "Yo": "Yorkshire",
                "Ba": "Somerset",
                "De": "Peak",
            }
        )
    )
    pairs = hw.dedupe(frame, id="id").pairs
    assert (pairs["evidence.county"] == 0).mean() > 0.75


@pytest.mark.filterwarnings("ignore:Stored, but not")
def test_many_copies_of_one_record_are_one_cluster():
    frame = TABLE.drop("id")
    assert (
        hw.dedupe(pl.concat([frame, frame[[0] * 4000]])).summary["largest"]
        == 4000 + (WHO[0] == WHO).sum()
    )


def test_any_name_will_do_for_a_column():
    frame = TABLE.head(60).rename({"id": "^.*$", "first": "*", "city": "probability"})
    for result in (
        hw.dedupe(frame, id="^.*$", same="*"),
        hw.link(frame, frame, id="^.*$", same="*"),
    ):
        assert result.records["*"].equals(frame["*"])
        assert "left.*" in result.questions(1).columns


@pytest.mark.parametrize("size", [0, 6, 500])
def test_a_common_city_alone_is_no_match(size):
    rows = [
        *TABLE.head(size or 2).to_dicts(),
        {"id": 1, "city": "London"},
        {"id": 2, "city": "London"},
    ]
    assert clusters(result := hw.dedupe(rows, id="id"))[1] != clusters(result)[2]


def test_a_table_with_no_duplicates_has_none():
    assert hw.dedupe(persons(1000, 3)).pairs.is_empty()


def test_a_lone_column_of_names():
    names = [
        "Acme Corp",
        "ACME Corporation",
        "Globex Ltd",
        "Initech",
        "Initech.",
        "Hooli 2",
        "Hooli 3",
    ]
    result = hw.dedupe(pl.Series("name", names))
    assert result.records["cluster"].to_list() == [1, 1, 2, 3, 3, 4, 5]
    assert result.pairs.select("left_id", "right_id").rows() == [(1, 2), (4, 5)]
    assert "more than likeness" in result.warning


def test_a_chain_of_small_changes_is_not_one_cluster():
    words = persons(60)["last"].unique(maintain_order=True).to_list()
    rows = [{"text": " ".join(words[start : start + 12])} for start in range(25)]
    assert 1 < hw.dedupe(rows).summary["largest"] <= 8


@pytest.mark.filterwarnings("ignore:.*no usable source")
def test_empty_rows_and_taken_names_keep_their_places():
    frame = pl.DataFrame({"cluster": ["Ann Lee", None, "n/a", "Bob Ray", "Bob Ray"]})
    records = hw.dedupe(frame).records
    assert records["record.cluster"].equals(frame["cluster"])
    assert records["cluster"].n_unique() == 4
    assert records["cluster"][3] == records["cluster"][4]
    assert hw.dedupe(frame.head(1)).records["cluster"].to_list() == [1]


def test_the_cut_can_be_moved(found):
    strict = hw.dedupe(TABLE, id="id", min_probability=0.999999)
    assert strict.pairs["probability"].min() >= 0.999999
    assert strict.summary["clusters"] > found.summary["clusters"]
    assert found.at(0.999999).pairs.equals(strict.pairs)


def test_columns_that_must_or_cannot_agree():
    rng = np.random.default_rng(0)
    frame = TABLE.with_columns(
        land=rng.choice(["fr", "FR", "de", ""], 500), file=rng.integers(3, size=500)
    )
    records = hw.dedupe(frame, id="id", same="land", different=["file"]).records
    lands = pl.col("land").filter(pl.col("land") != "").str.to_lowercase().n_unique()
    groups = records.group_by("cluster").agg(lands, pl.col("file").n_unique(), pl.len())
    assert groups["land"].max() == 1
    assert groups["file"].equals(groups["len"])
    assert len(groups) < 440


def test_merging_keeps_the_commonest_value_and_fills_gaps():
    ann = {"name": "Ann Marie Leighton", "phone": "020 7946 0123", "mail": None}
    rows = [
        ann,
        ann | {"name": "Ann Marie Leightonn"},
        {"name": "Bob Ray"},
        ann | {"mail": "a@b.org"},
    ]
    assert hw.dedupe(rows).merged.to_dicts() == [
        ann | {"mail": "a@b.org", "cluster": 1, "size": 3},
        {"name": "Bob Ray", "phone": None, "mail": None, "cluster": 2, "size": 1},
    ]


def test_an_answer_always_holds(found, tmp_path):
    left, right = found.pairs.sort("probability").row(-1)[:2]
    alone = found.records.filter(pl.col("cluster").is_unique())["id"]
    answers = pl.DataFrame(
        {"left_id": [right, alone[0]], "right_id": [left, alone[1]], "same": ["no", "Y"]}
    )
    answers.select(
        **{"Left ID": pl.col("left_id") * 1.0}, RightId="right_id", Same="same"
    ).write_csv(tmp_path / "answers.csv")
    for result in (
        found.answer(answers),
        hw.dedupe(TABLE, id="id", answers=tmp_path / "answers.csv"),
    ):
        named = clusters(result)
        assert named[left] != named[right]
        assert named[alone[0]] == named[alone[1]]
        assert score_linkage(result, truth_of(TABLE, WHO))["f1"] > 0.97
        assert (left, right) not in result.questions(1000).select("left_id", "right_id").rows()
    assert clusters(found)[left] == clusters(found)[right]


def test_answers_tell_people_from_their_households():
    homes, members = np.repeat(np.arange(120), 3), persons(360, 5)
    everyone = (
        persons(120, 4)[homes].select("last", "street", "city").with_columns(members["first"])
    )
    who = np.r_[:360, 0:360:2]
    frame = mistyped(everyone[who]).with_row_index("id")
    result, truth = hw.dedupe(frame, id="id"), truth_of(frame, who)
    assert score_linkage(result, truth)["precision"] < 0.5
    assert "households" in result.warning
    for _ in range(4):
        asked = result.questions(10)
        result = result.answer(
            asked.with_columns(same=who[asked["left_id"]] == who[asked["right_id"]])
        )
    assert score_linkage(result, truth)["f1"] > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_probability": 1}, "below 1"),
        ({"same": "cty"}, "Did you mean 'city'"),
        ({"same": "city", "different": "city"}, "both"),
        ({"answers": [{"left_id": 100, "right_id": 101, "same": "maybe"}]}, "yes, no or skip"),
        ({"answers": [{"left_id": 100, "right_id": 7, "same": True}]}, "no record has the id '7'"),
        ({"answers": [{"left_id": 100, "right_id": 101}]}, "'same'"),
        (
            {
                "answers": {
                    "left_id": [100, 101, 100],
                    "right_id": [101, 102, 102],
                    "same": [1, 1, 0],
                }
            },
            "Change one",
        ),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        hw.dedupe(TABLE.head(20), id="id", **options)


@pytest.fixture(params=[None, 150], ids=["file", "shards"])
def stored(request, tmp_path):
    TABLE.head(400).write_csv(tmp_path / "people.csv")
    return hw.Collection.build(
        tmp_path / "people.hw", tmp_path / "people.csv", shard_rows=request.param
    )


def test_a_collection_gives_what_its_table_does(stored):
    ours, theirs = stored.dedupe(), hw.dedupe(TABLE.head(400), id="id")
    assert ours.records.select("cluster", "probability").equals(
        theirs.records.select("cluster", "probability")
    )


def test_every_night_only_new_rows_are_compared_and_ids_stay(stored):
    first = stored.dedupe()
    left, right = first.pairs.row(0)[:2]
    before = clusters(first.answer([{"left_id": left, "right_id": right, "same": False}]))
    assert before[left] != before[right]
    stored.upsert(TABLE)  # Those that are there already have not changed.
    stored.delete("105")
    second = hw.Collection.open(stored.path).dedupe()
    assert second.summary["compared"] == 100
    assert score_linkage(second, truth_of(TABLE, WHO))["f1"] > 0.98
    after = clusters(second)
    assert after[left] != after[right]
    assert sum(after[id] != name for id, name in before.items() if id != "105") <= 2
    assert stored.dedupe().summary["compared"] == 0
    again = stored.dedupe(relearn=True)
    assert (again.summary["compared"], again.summary["answers"]) == (499, 1)
    assert sum(clusters(again)[id] != name for id, name in after.items()) <= 2
    stored.verify()


def test_what_was_kept_is_checked_and_can_be_left_alone(tmp_path):
    shop = hw.Collection.build(tmp_path / "shop.hw", TABLE.head(50))
    assert shop.dedupe(keep=False).summary["compared"] == shop.dedupe().summary["compared"] == 50
    with closing(sqlite3.connect(shop.path)) as connection, connection:
        connection.execute("UPDATE linkage SET content = substr(content, 2)")
    for call in (shop.verify, shop.dedupe):
        with pytest.raises(FileError, match="clusters does not match"):
            call()


def test_answers_about_deleted_records_are_passed_over_with_a_word(found):
    answers = [{"left_id": 100, "right_id": other, "same": False} for other in (101, 7)]
    with pytest.warns(CollectionWarning, match="1 of the answers"):
        found.answer(answers)


def thawed(name, folder):
    with gzip.open(FROZEN / f"{name}.hw.gz") as packed, (folder / "old.hw").open("wb") as file:
        shutil.copyfileobj(packed, file)
    return hw.Collection.open(folder / "old.hw")


def test_a_file_of_the_first_release_needs_a_refit(tmp_path):
    old = thawed("neighbors-1", tmp_path)
    with pytest.raises(InputError, match="refit"):
        old.dedupe()
    old.refit()
    assert len(old.dedupe().records) == len(old)


def test_frozen_clusters_and_answers_are_read_back(tmp_path):
    result = thawed("deduped-2", tmp_path).dedupe()
    assert (result.summary["compared"], result.summary["answers"]) == (0, 1)
    assert clusters(result) == json.loads((FROZEN / "deduped-2.json").read_text())


def test_the_report_keeps_text_as_text(tmp_path):
    frame = TABLE.with_columns(pl.col("last") + " <script>").rename({"city": "<b>city"})
    linkage_report(hw.dedupe(frame, id="id"), tmp_path / "r.html", truth=truth_of(TABLE, WHO))
    text = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;" in text
    assert "<script" not in text
    assert "<b>" not in text
    assert "Precision" in text


if __name__ == "__main__":
    with hw.Collection.build(path := FROZEN / "deduped.hw", duplicated(25, 15)[0]) as people:
        kept = people.dedupe(answers=[{"left_id": 100, "right_id": 101, "same": True}])
    with (FROZEN / "deduped-2.json").open("x") as file:
        print(json.dumps(clusters(kept)), file=file)
    (FROZEN / "deduped-2.hw.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    path.unlink()


def test_a_guarded_id_is_its_record_and_replaces_an_earlier_answer(tmp_path):
    names = {"=a": "Ruth Halford", "@b": "Omar Winton", "'@b": "Wei Kirkby", "c": "Zoe Ashwood"}
    rows = [{"id": id, "name": name} for id, name in names.items()]

    def together(answers):
        found = shop.dedupe(
            answers=[{"left_id": a, "right_id": b, "same": s} for a, b, s in answers]
        )
        return found.pairs["left_id", "right_id"].rows()

    with hw.Collection.build(tmp_path / "shop.hw", rows) as shop:
        assert together([("=a", "c", True)]) == [("=a", "c")]
        assert together([("'=a", "c", False), ("'@b", "c", True)]) == [("'@b", "c")]
