"""Master records, against answers that are worked out by hand."""

import polars as pl
import pytest

import hashweave as hw
from hashweave.errors import InputError

COLUMNS = ["id", "tax", "name", "street", "town", "email", "seen"]
CRM = [
    (1, "A1", "Ann Lee", "1 Mill Rd", "York", "ann@x.org", "2020-03-01"),
    (2, "A1", "ANN LEE", "1 Mill Rd", None, "nobody@x.org", "2021-01-13"),
    (3, "B2", "Bo Hale", None, None, "nobody@x.org", None),
]
POST = [
    (1, "A1", "Annabel Lee", "9 Quay", "Bath", "ANN@x.org", "02/01/2022"),
    (2, "A1", None, "n/a", None, "al@y.org", "25/12/2023"),
    (3, "C3", "Cy Orr", "4 Elm St", "Ely", None, "14/02/2019"),
]


@pytest.fixture(scope="module")
def found():
    tables = [pl.DataFrame(rows, COLUMNS, orient="row") for rows in (CRM, POST)]
    known = {"identifiers": ["tax"], "same": ["tax"], "missing": {"email": "Nobody@x.org"}}
    return hw.dedupe(tables, ignore=["seen"], **known)


@pytest.mark.parametrize(
    ("column", "rule", "value", "origin"),
    [
        ("name", "commonest", "Ann Lee", "1:1"),
        ("name", "longest", "Annabel Lee", "2:1"),
        ("name", "prefer:2", "Annabel Lee", "2:1"),
        ("street", "prefer:1,2", "1 Mill Rd", "1:1"),
        ("street", "newest:seen", "9 Quay", "2:1"),
        ("email", "newest:seen", "al@y.org", "2:2"),
        ("name", "newest:id", "ANN LEE", "1:2"),
        ("email", "all", ["ann@x.org", "al@y.org"], ["1:1", "2:2"]),
    ],
)
def test_each_rule(found, column, rule, value, origin):
    master = found.merge({column: rule}, origins=True).row(0, named=True)
    assert (master[column], master[f"origin.{column}"], master["size"]) == (value, origin, 4)


def test_a_missing_value_is_never_taken(found):
    assert found.merged["email"].to_list() == ["ann@x.org", None, None]
    assert found.merge({"email": "all"})["email"].to_list()[1:] == [[], []]
    assert found.merge(origins=True)["origin.street"].to_list() == ["1:1", None, "2:3"]


def test_columns_that_belong_together_come_from_one_row(found):
    apart = found.merge({"street": "longest", "town": "newest:seen"}).row(0, named=True)
    assert (apart["street"], apart["town"]) == ("1 Mill Rd", "Bath")
    for rule, expected in {
        "newest:seen": ("9 Quay", "Bath"),
        "longest": ("1 Mill Rd", "York"),
    }.items():
        assert found.merge({("street", "town"): rule})["street", "town"].row(0) == expected


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"nmae": "longest"}, "Did you mean 'name'"),
        ({"name": "longst"}, "Did you mean 'longest'"),
        ({"name": "newest"}, "newest:COL"),
        ({"name": "newest:town"}, "'town' holds neither dates nor numbers"),
        ({"name": "prefer:shop"}, "table 'shop'"),
        ({"id": "longest"}, "'id' takes no rule"),
        ({"town": "longest", ("street", "town"): "longest"}, "'town' takes no rule"),
        ({("street", "town"): "all"}, "'all' cannot be for 2 columns"),
        (["name"], "a dict by column"),
    ],
)
def test_mistakes_are_named(found, rules, message):
    with pytest.raises(InputError, match=message):
        found.merge(rules)
