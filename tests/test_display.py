"""Results in a notebook and a terminal, and the docstrings that `help` shows."""

import inspect
from functools import cached_property
from html.parser import HTMLParser
from importlib import import_module

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave.evaluation import Dataset, compare
from tests.planted import clusters
from tests.products import products

MARKUP = "<img src=x>"
TABLE = products(200).select("id", "name").with_columns(pl.lit(MARKUP).alias(f"{MARKUP}\x1b"))
TWICE = pl.concat([TABLE, TABLE.with_columns(pl.col("id") + "b")])
CODES = np.random.default_rng(0).integers(256, size=(5000, 2), dtype=np.uint8)
PROPERTIES = (property, cached_property)
MODULES = ["", ".cluster", ".codes", ".collection", ".errors", ".evaluation", ".index", ".interop"]


pytestmark = pytest.mark.filterwarnings("ignore:Stored, but not searched by")


class Shown(HTMLParser):
    """The text of a result's HTML, and the cells of its table."""

    def __init__(self, result):
        super().__init__()
        self.tags, self.text, self.rows = [], "", []
        self.feed(html := result._repr_html_())
        self.rows = [row for row in self.rows if row]
        assert "img" not in self.tags
        assert len(html) < 10_000

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.rows += [[]] * (tag == "tr")

    def handle_data(self, data):
        self.text += data
        if self.tags[-1] == "td" and data.strip():
            self.rows[-1].append(data.strip('"'))


def test_clusters_show_rows_that_belong_together():
    found = hw.dedupe(TWICE, id="id")
    shown = Shown(found)
    assert str(found).splitlines()[0] in shown.text
    assert MARKUP in shown.text
    clusters = dict(found.records.select("id", "cluster").iter_rows())
    listed = [row for row in shown.rows if row[0] in clusters]
    assert len(listed) == 10
    assert [int(row[-2]) for row in listed] == sorted(clusters[row[0]] for row in listed)
    assert listed[0][-2] == listed[1][-2]


def test_links_show_accepted_pairs():
    found = hw.link(TABLE, TWICE[200:], id="id")
    pairs = set(found.pairs.select("left_id", "right_id").iter_rows())
    assert sum(tuple(row[:2]) in pairs for row in Shown(found).rows) == 10
    assert "\x1b" not in str(found) + repr(found)


def test_a_result_with_no_pairs_has_no_table():
    found = hw.dedupe([{"name": "red lamp"}, {"name": "oak chair"}])
    assert "table" not in Shown(found).tags


def test_a_collection_shows_its_columns_and_survives_its_file(tmp_path):
    with hw.Collection.build(tmp_path / "shop.hw", TABLE) as shop:
        assert "200 records, 256-bit codes" in repr(shop)
        assert {"name", f"{MARKUP}\x1b"} <= {row[0] for row in Shown(shop).rows}
    shop.path.unlink()
    assert "cannot be read now" in repr(shop)
    assert shop._repr_html_() is None


def test_an_empty_collection():
    assert "0 records" in Shown(hw.Collection.build(":memory:", [])).text


def test_search_results_show_their_first_hits():
    index = hw.HammingIndex(CODES)
    for found in (index.search(CODES, 50), index.within(CODES, 3)):
        shown = Shown(found)
        assert f"{found.rows.size:,} hits for 5,000 queries" in shown.text
        rows, distances = index.search(CODES[1], 2)
        assert shown.rows[1][:3] == ["1", "1 (0)", f"{rows[0, 1]} ({distances[0, 1]})"]
        assert shown.rows[0][-1] == shown.rows[-1][0] == "…"
    pairs = index.pairs(1)
    assert Shown(pairs).rows[0] == [str(column[0]) for column in pairs]
    assert Shown(hw.VectorIndex(np.eye(3)).search([0, 2, 0], 1)).rows == [["0", "1 (1)"]]
    assert not Shown(index.search(CODES[:0])).rows


def test_search_results_print_briefly():
    found = hw.HammingIndex(CODES).search(CODES[:2], 3)
    again = eval(repr(found), {**vars(np), "Nearest": type(found)})
    assert np.array_equal(again, found)
    assert len(repr(hw.HammingIndex(CODES).pairs(0)).splitlines()) < 10


def test_a_comparison_shows_every_method_and_each_failure():
    views, labels = clusters(200)
    data = Dataset(views["colour"], labels, name=MARKUP)
    result = compare(data, ["itq", "lsh", "cca"], bits=[4, 8, 12, 16], seeds=[0])
    shown = Shown(result)
    assert [row[0] for row in shown.rows] == result.summary()["method"].to_list()
    for text in (shown.text, repr(result)):
        assert MARKUP in text
        assert text.count("lsh") == 4
        assert result.failures[0] in text


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_has_a_docstring_that_stands_alone(module):
    module = import_module(f"hashweave{module}")
    for name in module.__all__:
        public = getattr(module, name)
        members = inspect.getmembers(public, lambda m: callable(m) or isinstance(m, PROPERTIES))
        texts = {key: inspect.getdoc(member) for key, member in members if not key.startswith("_")}
        for key, text in (texts | {"": public.__doc__}).items():
            assert text, f"{name}.{key}"
            assert "docs/" not in text
