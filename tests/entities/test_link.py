import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.errors import InputError
from hashweave.evaluation import score_linkage
from hashweave.tables.alignment import align
from tests.duplicated import mistyped, persons

EVERYONE = persons(900)
LEFT = mistyped(EVERYONE[:600], 1).with_row_index("id")
RIGHT = (
    mistyped(EVERYONE[300:], 2).with_row_index("id", 300).with_columns(id=pl.format("r{}", "id"))
)
TRUTH = pl.DataFrame({"left_id": range(300, 600), "right_id": [f"r{n}" for n in range(300, 600)]})
RENAMED = LEFT.select(
    "id",
    who=pl.concat_str("first", "last", separator=" ", ignore_nulls=True),
    a=pl.col("born").str.replace(r"(\d+)-(\d+)-(\d+)", "$3/$2/$1"),
    b="street",
    c=pl.col("phone").str.replace(r"(\d{3})(\d{3})", "($1) $2-"),
    colour=pl.lit("teal"),
)


@pytest.fixture(scope="module")
def joined():
    return hw.link(LEFT, RIGHT, id="id")


def test_half_of_the_rows_have_a_partner_and_half_have_none(joined):
    scores = score_linkage(joined, TRUTH)
    assert scores["f1"] > 0.99
    assert joined.summary["expected_precision"] == pytest.approx(scores["precision"], abs=0.02)
    records = joined.records
    assert records.select(LEFT.columns).equals(LEFT)
    partners = records.drop_nulls("right_id").join(RIGHT, left_on="right_id", right_on="id")
    assert partners["right.phone"].equals(partners["phone_right"])
    assert records["probability"].null_count() == len(LEFT) - len(joined.pairs)
    assert (joined.pairs["left_id"].dtype, joined.pairs["right_id"].dtype) == (pl.UInt32, pl.String)


def test_either_table_may_come_first(joined):
    turned = set(hw.link(RIGHT, LEFT, id="id").pairs.select("right_id", "left_id").rows())
    assert len(turned ^ set(joined.pairs.select("left_id", "right_id").rows())) <= 2


def test_tables_with_nobody_in_common_have_next_to_no_pairs():
    assert len(hw.link(LEFT[:300], RIGHT[300:], id="id").pairs) <= 3


def test_columns_are_aligned_by_content_either_way_round():
    result = hw.link(RENAMED, RIGHT, id="id")
    expected = {
        "who": ["first", "last"],
        "a": ["born"],
        "b": ["street"],
        "c": ["phone"],
        "colour": [],
    }
    assert result.alignment == expected
    assert "who = first + last" in str(result)
    assert score_linkage(result, TRUTH)["f1"] > 0.99
    turned = hw.link(RIGHT, RENAMED, id="id")
    assert (turned.alignment["first"], turned.alignment["last"]) == (["who"], ["who"])
    assert score_linkage(turned, TRUTH.select(a="right_id", b="left_id"))["f1"] > 0.99


def test_the_alignment_can_be_corrected():
    result = hw.link(RENAMED, RIGHT, id="id", align={"b": None, "who": "last"})
    assert (result.alignment["b"], result.alignment["who"]) == ([], ["last"])
    assert set(result.pairs["evidence.street"]) == {0}
    with pytest.raises(InputError, match="Did you mean 'last'"):
        hw.link(RENAMED, RIGHT, id="id", align={"who": "lasst"})
    with pytest.raises(InputError, match="Name a pair with align="):
        hw.link(RENAMED.select("id", "colour"), RIGHT, id="id")


def test_match_aligns_columns_too():
    shop = hw.Collection.build(":memory:", RIGHT)
    with pytest.warns(CollectionWarning) as caught:
        hits = shop.match(RENAMED[300:])
    assert any("who = first + last" in str(one.message) for one in caught)
    assert (hits["id"] == TRUTH["right_id"]).mean() > 0.99
    with pytest.warns(CollectionWarning, match="who = first, c = phone"):
        shop.match(RENAMED.select("who", "c"), align={"who": "first"})


def test_shared_partners_are_seen_unless_one_to_one_is_demanded(joined):
    twice = pl.concat([LEFT[300:], mistyped(EVERYONE[300:600], 7).with_row_index("id", 1000)])
    for many_to_one in (None, True):
        found = hw.link(twice, RIGHT, id="id", many_to_one=many_to_one)
        assert len(found.pairs) > 590
        assert found.summary["shared_partners"] > 290
    strict = hw.link(twice, RIGHT, id="id", many_to_one=False).pairs["right_id"]
    assert strict.is_unique().all()
    assert len(strict) > 295
    assert joined.summary["shared_partners"] == 0


def test_identical_rows_are_paired_off_one_to_one():
    ours, theirs = (EVERYONE[[0] * n + list(range(1, 50))] for n in (7, 6))
    assert hw.link(ours, theirs, many_to_one=False).pairs["right_id"].n_unique() == 55
    assert len(hw.link(ours, theirs).pairs) == 56


def lone(record, right):
    return hw.link([record], right).records.row(0, named=True)


def test_a_lone_record_takes_none_of_several_namesakes_but_any_of_several_copies():
    name = {"first": "Ida", "last": "Quillan"}
    namesakes = pl.concat(
        [EVERYONE[:5].with_columns(**{k: pl.lit(v) for k, v in name.items()}), EVERYONE[5:]]
    )
    assert lone(name, namesakes)["right_id"] is None
    assert lone(namesakes.row(2, named=True), namesakes)["right_id"] == 3
    assert lone(name, namesakes[4:])["right_id"] == 1
    copies = [namesakes[4:5].with_columns(pl.col("street") + slip) for slip in ("", "d", " North")]
    assert lone(name, pl.concat([*copies, EVERYONE[5:]]))["right_id"] in (1, 2, 3)


def test_a_placeholder_that_several_share_links_no_stranger():
    right = EVERYONE.with_columns(
        phone=pl.when(pl.int_range(pl.len()) < 8).then(pl.lit("0800111222")).otherwise("phone")
    )
    assert (
        lone({"first": "Ida", "last": "Quillan", "phone": "0800111222"}, right)["right_id"] is None
    )


NAMESAKES = EVERYONE[:600].with_columns(EVERYONE[np.arange(600) // 6]["first", "last"])
DAYS = (pl.col("born").str.to_date().cast(pl.Int32) + 25569).alias("birthday")
SCIENTIFIC = pl.col("phone").map_elements(lambda text: f"{int(text):.8E}", pl.String).alias("tel")


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("plain", "respelt"), [("born", DAYS), ("phone", SCIENTIFIC)])
def test_a_spreadsheets_spellings_meet_the_plain_ones(plain, respelt, turned):
    tables = [NAMESAKES.select("first", "last", own) for own in (respelt, plain)]
    pairs = hw.link(*tables[:: -1 if turned else 1]).pairs
    assert (pairs["left_id"] == pairs["right_id"]).sum() >= 0.98 * max(len(pairs), 600)


def test_lat_and_lon_meet_latitude_and_longitude():
    rng = np.random.default_rng(0)
    north, east = rng.uniform(40, 50, (2, 400)).round(5)
    right = pl.DataFrame({"shop": NAMESAKES["city"][:400], "latitude": north, "longitude": east})
    left = right.select("shop", lng=(east + 0.0002).round(5), lat=(north - 0.0001).round(5))
    found = hw.link(left, right)
    assert found.alignment == {"shop": ["shop"], "lng": ["longitude"], "lat": ["latitude"]}
    assert (found.pairs["left_id"] == found.pairs["right_id"]).sum() > 390


def test_duplicates_on_the_right_are_not_taken_for_rivals():
    both = pl.concat([RIGHT, RIGHT.with_columns(id=pl.col("id") + "x")])
    pairs = hw.link(LEFT, both, id="id").pairs.with_columns(
        pl.col("right_id").str.strip_suffix("x")
    )
    assert len(pairs.join(TRUTH, on=["left_id", "right_id"])) > 0.98 * max(len(pairs), 300)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_tiny_tables_go_by_likeness():
    ours = [
        {"name": "Bob Hale", "city": "York"},
        {"city": "Bath"},
        {},
        {"name": "Zed Orr", "city": "York"},
    ]
    theirs = [
        {"name": "Ruth Hale", "city": "York"},
        {"name": "Robert Hale", "city": "York"},
        {"name": "Al Fox", "city": "Bath"},
    ]
    assert hw.link(ours, theirs).records["right_id"].to_list() == [2, None, None, None]
    assert hw.link(pl.DataFrame(ours).clear(), theirs).records.is_empty()


def test_answers_and_rules_hold(joined):
    said = [
        {"left_id": 300, "right_id": "r300", "same": False},
        {"left_id": 5, "right_id": "r301", "same": True},
    ]
    strict = hw.link(LEFT, RIGHT, id="id", many_to_one=False, answers=said)
    partners = strict.records["right_id"]
    assert (partners[300], partners[5], partners[301], partners[302]) == (
        None,
        "r301",
        None,
        "r302",
    )
    with pytest.raises(InputError, match="'5' two partners"):
        joined.answer([*said, {"left_id": 5, "right_id": "r302", "same": True}])
    with pytest.raises(InputError, match="'r301' two partners"):
        strict.answer([{"left_id": 6, "right_id": "r301", "same": True}])
    records = hw.link(LEFT, RIGHT, id="id", same="city").records
    assert (records["city"] == records["right.city"]).all()
    assert joined.questions(3).columns[:4] == ["left_id", "right_id", "probability", "left.first"]


def test_a_collection_and_its_shards_give_the_same_links(joined, tmp_path):
    RIGHT.write_parquet(tmp_path / "right.parquet")
    for name, rows in (("one", None), ("many", 250)):
        shop = hw.Collection.build(tmp_path / name, tmp_path / "right.parquet", shard_rows=rows)
        assert shop.link(LEFT).pairs.equals(joined.pairs)


def test_a_few_rows_find_the_column_of_their_telephone_numbers_in_a_large_table():
    rng = np.random.default_rng(0)
    phones, accounts = rng.integers(2 * 10**9, 10**10, (2, 3000)).astype(str).tolist()
    spelt = [f"+1 ({one[:3]}) {one[3:6]}-{one[6:]}" for one in phones[:2000]]
    right = pl.DataFrame({"account": accounts[:2000], "phone": spelt})
    left = pl.DataFrame({"tel": phones[1990:2020], "card": accounts[2000:2030]})
    assert align(left, right) == {"tel": ["phone"], "card": []}
