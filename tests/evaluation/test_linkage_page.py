"""The report of `dedupe` and `link`."""

import base64
import re

import polars as pl
import pytest

import hashweave as hw
from hashweave._demo import people
from hashweave.evaluation import linkage_report


def report(found, tmp_path):
    linkage_report(found, tmp_path / "r.html")
    return (tmp_path / "r.html").read_text("utf-8")


@pytest.fixture(scope="module")
def found():
    return hw.dedupe([*people.exports().values()], ignore=["updated"])


@pytest.mark.parametrize("cut", [0.5, 0.73, 0.99])
def test_the_bars_and_the_verdicts_agree_with_the_cut(found, tmp_path, cut):
    text = report(found := found.at(cut), tmp_path)
    bars = re.findall(r'fill="(#\w+)"><title>([\d,]+)<', text.partition("</svg>")[0])
    above = sum(int(count.replace(",", "")) for colour, count in bars if colour == "#0072b2")
    assert above == (found.candidates()["probability"] > cut).sum()
    verdicts = re.findall(r"Probability ([\d.]+), (.*?)<", text)
    assert len(verdicts) == 12
    for chance, verdict in verdicts:
        assert (float(chance) > cut) == (verdict != "not accepted")
        assert float(chance) != cut


def test_a_links_values_are_side_by_side(tmp_path):
    tables = people.tables()
    found = hw.link(tables["orders"], tables["customers"])
    pair = found.borderline(12).row(0, named=True)
    cells = re.findall(r"<td[^>]*>(.*?)</td>", report(found, tmp_path).partition("Borderline")[2])
    assert cells[:3] == [
        "first + last = name",
        f"{pair['left.first']} {pair['left.last']}",
        pair["right.name"],
    ]
    assert cells[4:6] == ["tel = phone", pair["left.tel"]]


def test_the_report_offers_an_audit_that_can_be_filled_in(found, tmp_path):
    form = pl.read_csv(base64.b64decode(re.search(r'base64,(.*?)"', report(found, tmp_path))[1]))
    assert found.audited(form.with_columns(same=pl.lit("yes")))["audited"] == 100
