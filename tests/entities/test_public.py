"""Floors on some public tables. The shipped judge was trained on them, so these only guard it."""

import pytest

from benchmarks.linkage_quality import scored
from benchmarks.linkage_sets import tasks


@pytest.fixture(scope="module")
def by_name(public_data):
    return {(task.group, task.name): task for task in tasks(public_data)}


@pytest.mark.parametrize("name", ["planes", "counties", "football_matches", "titanic", "cpus"])
def test_a_clean_table_keeps_its_rows(by_name, name):
    assert scored(by_name["clean", name])["lost"] <= 0.01


@pytest.mark.parametrize(
    ("group", "name", "floor"),
    [
        ("planted", "zip_codes", 0.9),
        ("planted", "flights", 0.95),
        ("dedupe", "census", 0.8),
        ("dedupe", "geo_settlements", 0.95),
        ("dedupe", "splink_fake_1000", 0.96),
        ("dedupe", "cora_citations", 0.85),
        ("dedupe", "respiratory", 0.95),
        ("link", "fodors_zagat", 0.98),
        ("link", "cohen_parks", 0.95),
        ("two files", "abt_buy", 0.93),
        ("autofj", "autofj/Song", 0.9),
    ],
)
def test_a_labelled_table_reaches_its_floor(by_name, group, name, floor):
    row = scored(by_name[group, name])
    assert row["f1"] >= floor
    assert row["expected"] - row["precision"] < 0.15


def test_ten_answers_choose_the_looser_reading(by_name):
    row = scored(by_name["dedupe", "nyc_funding"], answers=True)
    assert row["precision"] > 0.9 > 0.3 > row["f1"]
    assert row["after_10"] > 0.5
    assert row["after_50"] > 0.9
