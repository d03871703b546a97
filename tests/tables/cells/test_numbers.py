import json
from dataclasses import asdict

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hashweave.errors import InputError
from hashweave.tables.cells.numbers import NumberStyle, infer_number_style


def infer(values, **options):
    return infer_number_style(pl.Series("^any$", values), **options)


def parse(style, values):
    return style.parse(pl.Series("^any$", values)).to_list()


@pytest.mark.parametrize(
    "column",
    [
        {"1": 1, " -2.5 ": -2.5, "+.5": 0.5, "1e3": 1000, "0": 0, "5.": 5},
        {"$399.00": 399, "$1,299.50": 1299.5, "-$5": -5, "$-6": -6, "7 USD": 7},
        {"1.299,50 €": 1299.5, "1.234 €": 1234, "5,- €": 5, "EUR 2,5": 2.5},
        {"1\u202f234,5": 1234.5, "1\u00a0000": 1000, "\u22127,25": -7.25},
        {"CHF 1'234.50": 1234.5, "CHF 1’000": 1000},
        {"₹1,23,456.50": 123456.5, "₹12": 12},
        {"(1,234.50)": -1234.5, "($5)": -5, "$(6)": -6, "7-": -7},
        {"15%": 15, "2.5 %": 2.5},
        {"2.5 kg": 2.5, "3KG": 3, "4": 4},
        {"1 day": 1, "2 days": 2},
        {"5 µm": 5, "6µm": 6},
        {"12 m²": 12, "7,5 m²": 7.5},
        {"１２．５": 12.5, "٣": 3},
        {"1,234": 1234, "1,234,567": 1234567},
        {"0,125": 0.125, "1,234": 1.234},
        {"$1,234": 1234, "$999": 999},
    ],
    ids=lambda column: next(iter(column)),
)
def test_written_numbers(column):
    style = infer(list(column))
    assert style.ambiguous is None
    stored = NumberStyle(**json.loads(json.dumps(asdict(style))))
    assert parse(stored, [*column, None]) == [*column.values(), None]


@pytest.mark.parametrize(
    "values",
    [
        ["428"] * 98 + ["V57", "E812"],
        ["042", "250", "401"],
        ["2024-01-02", "2024-02-03"],
        ["31.01.2024", "1.2.2024"],
        ["12:30", "1/2"],
        ["5 kg", "500 g"],
        ["$5", "€5"],
        ["900", "1.2k"],
        ["1,2,3", "4,5,6"],
        ["12345678901234567890"],
        ["nan", "inf"],
        ["1"] * 8 + ["many"] * 2,
        ["", None],
    ],
    ids=lambda values: str(values[-1]),
)
def test_columns_that_are_not_numbers(values):
    assert infer(values) is None


def test_one_word_in_ten_is_tolerated():
    assert parse(infer(["1"] * 9 + ["many"]), ["many", "inf", "(1", "--1", "1e999"]) == [None] * 5


@pytest.mark.parametrize(
    ("value", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_an_open_decimal_mark_is_reported_and_can_be_settled(value, point, comma):
    assert infer(["12", value]).ambiguous == value
    for decimal, expected in [(".", point), (",", comma)]:
        style = infer(["12", value], decimal=decimal)
        assert (style.ambiguous, parse(style, [value])) == (None, [expected])
    with pytest.raises(InputError, match="decimal mark"):
        infer([value], decimal=";")


def test_mixed_styles_leave_the_mark_open():
    assert infer(["1.5", "2,5", "1,234"]).ambiguous == "1,234"


def test_later_values_are_read_rightly_or_not_at_all():
    euros = infer(["1.299,50 €", "3,20 €"])
    assert parse(euros, ["399.5", "399,5", "1,299.50", "1.299"]) == [399.5, 399.5, 1299.5, 1299]
    assert parse(euros, ["$5", "5%", "5k"]) == [None] * 3
    assert parse(euros, [1.299, float("nan")]) == [1.299, None]
    assert parse(infer(["2,5", "3,25"]), ["1.234", "1,234", "0.125"]) == [None, 1.234, 0.125]
    assert parse(infer(["2 kg"]), ["3", "3 kg", "500 g"]) == [3, 3, None]


@settings(max_examples=30)
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_formatted_amounts_come_back(cents, marks):
    texts = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert parse(infer(texts), texts) == [cent / 100 for cent in cents]
