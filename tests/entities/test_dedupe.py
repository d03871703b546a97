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
from tests.lookalikes import scores

FROZEN = Path(__file__).parents[1] / "collection/frozen"
TABLE, WHO = duplicated()


@pytest.fixture(scope="module")
def found():
    return hw.dedupe(TABLE, id="id")


def clusters(found):
    return dict(found.records.select("id", "cluster").rows())


def test_planted_duplicates_are_found_as_well_as_expected(found):
    true = score_linkage(found, truth_of(TABLE, WHO))
    assert true["f1"] > 0.99
    assert found.summary["expected_precision"] == pytest.approx(true["precision"], abs=0.02)
    assert not found.warning
    assert found.records.drop("cluster", "probability").equals(TABLE)
    assert found.pairs["left_id"].dtype == pl.Int64
    assert found.pairs.columns[3:] == [f"evidence.{name}" for name in TABLE.columns[1:]]


def test_rare_agreements_count_for_more_and_missing_values_for_nothing(found):
    pairs = found.pairs.join(TABLE, left_on="left_id", right_on="id")
    assert pairs["evidence.phone"].max() > pairs["evidence.city"].max() + 2
    assert set(pairs.filter(pl.col("phone").is_null())["evidence.phone"]) == {0}


def test_a_column_that_repeats_others_adds_no_evidence(found):
    full = TABLE.with_columns(
        name=pl.concat_str("first", "last", separator=" ", ignore_nulls=True), again="last"
    )
    sums = [
        one.pairs.select("^evidence.*$").sum_horizontal().mean()
        for one in (found, hw.dedupe(full, id="id"))
    ]
    assert 0.6 * sums[0] < sums[1] < 1.15 * sums[0]


def test_a_column_that_follows_from_another_adds_little():
    counties = {"Lo": "Middlesex", "Le": "Yorkshire", "Yo": "Yorkshire", "Ba": "Avon", "De": "Peak"}
    frame = TABLE.with_columns(county=pl.col("city").str.head(2).replace(counties))
    means = hw.dedupe(frame, id="id").pairs.select("^evidence.*$").mean()
    assert means["evidence.county"].item() < 0.05 * means.sum_horizontal().item()


@pytest.mark.filterwarnings("ignore:Not compared")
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
    found = hw.dedupe(persons(1000, 3))
    assert found.pairs.is_empty()
    assert str(found) == "Found no duplicates among 1,000 records."
    assert found.summary["expected_precision"] is None


def test_identical_rows_match_at_any_cut_unless_they_are_parted():
    rows = pl.concat([persons(50), persons(50)[[0, 0, 1]]]).with_row_index("id")
    rows = rows.with_columns(file=pl.Series(["a"] * 51 + ["b", "a"]))
    found = hw.dedupe(rows, id="id", ignore=["file"], min_probability=1 - 1e-12)
    assert found.pairs["left_id", "right_id"].rows() == [(0, 50), (0, 51), (1, 52), (50, 51)]
    parted = clusters(found.answer([{"left_id": 0, "right_id": 51, "same": False}]))
    assert parted[50] in (parted[0], parted[51]) != (parted[0], parted[0])
    by_file = hw.dedupe(rows, id="id", ignore=["file"], different=["file"])
    assert by_file.summary["clusters"] == 52


def test_long_values_that_differ_only_at_their_ends_are_not_identical():
    start = " ".join(persons(300)["last"])
    found = hw.dedupe(
        [{"text": f"{start} {end}"} for end in ("signed", "void")], min_probability=1 - 1e-12
    )
    assert found.summary["clusters"] == 2


def test_web_addresses_are_compared():
    names = persons(900)["last"].str.to_lowercase().unique(maintain_order=True)[:300]
    pages = [
        {
            "title": "Home" if n < 30 else f"About {name}",
            "url": f"https://{name}{n}.example/p/{7 * n}",
        }
        for n, name in enumerate(names)
    ]
    again = [
        page | {"title": None, "url": page["url"].replace("https://", "http://www.")}
        for page in pages[20:40]
    ]
    pairs = hw.dedupe(pages + again).pairs["left_id", "right_id"].rows()
    assert pairs == [(n + 21, n + 301) for n in range(20)]


@pytest.mark.filterwarnings("ignore:Not compared")
@pytest.mark.parametrize(("name", "n_clusters"), [("time", 200), ("updated_at", 50)])
def test_a_time_tells_events_apart_unless_it_is_bookkeeping(name, n_clusters):
    times = np.datetime64("2024-03-01T00:00") + np.random.default_rng(0).integers(10**5, size=200)
    people = persons(200).unique("last", maintain_order=True).select("last", "city")
    rows = people[np.arange(200) % 50].with_columns(pl.Series(name, times.astype(str)))
    assert hw.dedupe(rows).summary["clusters"] == n_clusters


@pytest.mark.parametrize("n_exports", [2, 3])
def test_exports_that_are_stacked_in_one_table_are_compared(n_exports):
    everyone = persons(300).drop("born")
    second = mistyped(everyone[100:], 1).select(
        customer=pl.concat_str("first", "last", separator=" "),
        address="street",
        city="city",
        tel="phone",
    )
    third = mistyped(everyone[50:150], 2).rename(lambda name: f"{name}_3")
    table = pl.concat([everyone[:250], second, third][:n_exports], how="diagonal")
    who = np.r_[:250, 100:300, 50:150][: table.height]
    with pytest.warns(CollectionWarning) as notes:
        found = hw.dedupe(table)
    said = " ".join(str(note.message) for note in notes)
    assert all(pair in said for pair in ["customer = first + last", "tel = phone"])
    assert found.records.drop("cluster", "probability").equals(table)
    assert min(scores(found, who.tolist())) > 0.97


def test_a_weight_scales_the_evidence_of_its_source(found):
    heavier = hw.dedupe(TABLE, id="id", weights={"born": 3}).pairs
    both = found.pairs.join(heavier, on=["left_id", "right_id"])
    assert np.allclose(3 * both["evidence.born"], both["evidence.born_right"], atol=0.01)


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


def test_a_chain_of_small_changes_is_not_one_cluster():
    words = persons(60)["last"].unique(maintain_order=True).to_list()
    rows = [{"text": " ".join(words[start : start + 12])} for start in range(25)]
    assert hw.dedupe(rows).summary["largest"] <= 8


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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_probability": 1}, "below 1"),
        ({"same": "cty"}, "Did you mean 'city'"),
        ({"same": "city", "different": "city"}, "both"),
        ({"answers": [{"left_id": 100, "right_id": 101, "same": "maybe"}]}, "yes, no or skip"),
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
    with pytest.raises(FileError, match="clusters does not match"):
        shop.verify()


def test_answers_about_deleted_records_are_passed_over_with_a_word(found):
    answers = [{"left_id": 100, "right_id": other, "same": False} for other in (101, 7)]
    with pytest.warns(CollectionWarning, match="1 of the answers"):
        found.answer(answers)


def thawed(name, folder):
    with gzip.open(FROZEN / f"{name}.hw.gz") as packed, (folder / "old.hw").open("wb") as file:
        shutil.copyfileobj(packed, file)
    return hw.Collection.open(folder / "old.hw")


def test_a_file_of_the_first_release_is_deduplicated_as_it_is(tmp_path):
    old = thawed("neighbors-1", tmp_path)
    before = clusters(old.dedupe(keep=False))
    old.refit()
    assert clusters(old.dedupe()) == before
    assert len(before) == len(old)


@pytest.mark.parametrize(("name", "n_compared"), [("deduped-2", 40), ("deduped-2-state-2", 0)])
def test_frozen_clusters_and_answers_are_read_back(tmp_path, name, n_compared):
    result = thawed(name, tmp_path).dedupe()
    assert (result.summary["compared"], result.summary["answers"]) == (n_compared, 1)
    assert clusters(result) == json.loads((FROZEN / "deduped-2.json").read_text())


def test_frozen_identifiers_and_missing_values_are_read_back(tmp_path):
    result = thawed("deduped-2-state-3", tmp_path).dedupe()
    assert "Rules: identifiers 'phone'; missing 'nowhere'." in str(result)
    assert (result.summary["compared"], result.summary["answers"]) == (0, 1)


def test_the_report_keeps_text_as_text(tmp_path):
    frame = TABLE.with_columns(pl.col("last") + " <script>").rename({"city": "<b>city"})
    linkage_report(hw.dedupe(frame, id="id"), tmp_path / "r.html", truth=truth_of(TABLE, WHO))
    text = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;" in text
    assert "<script" not in text
    assert "<b>" not in text
    assert "Precision" in text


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
