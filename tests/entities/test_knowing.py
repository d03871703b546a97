"""What the user knows: identifiers, and values that mean missing."""

import polars as pl
import pytest

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.errors import InputError
from tests.duplicated import duplicated, persons
from tests.entities.test_keeping import together

NUMBERS = [f"T-{7919 * n:07}" for n in range(120)]
NUMBERS[5], NUMBERS[6] = NUMBERS[1].replace("-", " ").lower(), NUMBERS[1]
NUMBERS[10:16] = ["T-9999999"] * 3 + ["n/a", "n/a", None]
PEOPLE = persons(120).with_columns(tax=pl.Series(NUMBERS)).with_row_index("id").cast(pl.String)


def test_an_identifier_joins_strangers_unless_it_is_missing_or_an_answer_or_a_rule_parts_them():
    assert hw.dedupe(PEOPLE).summary["clusters"] == 120
    assert hw.dedupe(PEOPLE, identifiers=["tax"]).summary["clusters"] == 116
    found = hw.dedupe(PEOPLE, identifiers=["tax"], missing={"tax": ["t-9999999"]})
    assert (found.summary["clusters"], together(found, "1", "5", "6")) == (118, True)
    assert found.records["tax"].equals(PEOPLE["tax"])
    assert found.explain(1, 5).filter(term="rule")["evidence"].item() == float("inf")
    assert not together(found.answer([{"left_id": 1, "right_id": 5, "same": False}]), "1", "5")
    assert hw.dedupe(PEOPLE, identifiers=["tax"], same=["phone"]).summary["clusters"] == 120


def test_an_identifier_that_very_many_share_is_pointed_out():
    with pytest.warns(CollectionWarning, match="rows are joined by '.*' in 'city'.* missing="):
        hw.dedupe(PEOPLE, identifiers=["city"])


def test_a_missing_value_counts_as_an_empty_cell_does():
    table = duplicated(80, 40)[0]
    gaps = pl.int_range(pl.len()) % 3 == 0
    filled, empty = (
        table.with_columns(
            pl.when(gaps).then(pl.lit(value)).otherwise(name).alias(name)
            for name, value in values.items()
        )
        for values in ({"phone": "0800111222", "born": "1900-01-01"}, {"phone": None, "born": None})
    )
    found = hw.dedupe(filled, missing=["0800111222", "1900-01-01"], same=["born"])
    assert found.candidates().equals(hw.dedupe(empty, same=["born"]).candidates())
    assert not found.candidates().equals(hw.dedupe(filled, same=["born"]).candidates())


def test_a_link_takes_both():
    left = persons(3, seed=7).with_columns(vat=pl.Series([NUMBERS[30], "T-9999999", None]))
    options = {"identifiers": ["vat"], "align": {"vat": "tax"}, "missing": {"tax": "T-9999999"}}
    assert hw.link(left, PEOPLE, **options).records["right_id"].to_list() == ["30", None, None]


@pytest.mark.parametrize("shard_rows", [None, 50])
def test_a_collection_keeps_both_for_dedupe_and_link(tmp_path, cli, shard_rows):
    PEOPLE.write_csv(tmp_path / "t.csv")
    shop = hw.Collection.build(tmp_path / "c.hw", tmp_path / "t.csv", shard_rows=shard_rows)
    cli("dedupe", shop.path, "--identifier", "tax", "--missing", "tax=T-9999999")
    shop.delete("119")
    assert shop.dedupe().summary["clusters"] == 117
    assert shop.dedupe().explain(10, 11).filter(term="tax")["evidence"].item() == 0
    strangers = persons(101, seed=7).with_columns(
        tax=pl.Series([NUMBERS[30], "T-9999999", *[None] * 99])
    )
    for left in (strangers[:2], strangers):
        assert shop.link(left).records["right_id"].to_list()[:2] == ["30", None]
    cli("dedupe", shop.path, "--reset")
    assert shop.dedupe().summary["clusters"] == 119


def test_a_lone_record_is_found_by_an_identifier_that_is_no_source():
    shop = hw.Collection.build(":memory:", PEOPLE, ignore=["tax"])
    stranger = persons(1, seed=7).with_columns(tax=pl.lit(NUMBERS[30]))
    with pytest.warns(CollectionWarning, match="'tax' is no source"):
        assert shop.link(stranger, identifiers=["tax"]).records["right_id"].item() == "30"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"identifiers": ["taxx"]}, "identifier 'taxx'"),
        ({"identifiers": ["tax"], "different": ["tax"]}, "'tax' cannot be both"),
        ({"missing": {"mail": "x"}}, "missing values 'mail'"),
        ({"missing": [["x"]]}, "missing.* takes texts or numbers"),
        ({"missing": [""]}, "missing.* takes texts or numbers"),
    ],
)
def test_mistakes_are_named_and_change_nothing(options, message):
    shop = hw.Collection.build(":memory:", PEOPLE)
    shop.dedupe(identifiers=["phone"])
    for call in (lambda **given: hw.dedupe(PEOPLE, **given), shop.dedupe):
        with pytest.raises(InputError, match=message):
            call(**options)
    assert shop.dedupe().summary["identifiers"] == ["phone"]
