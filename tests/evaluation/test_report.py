import base64
import json
import re
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist

from hashweave import HashweaveError
from hashweave.evaluation import Dataset, compare
from hashweave.evaluation.plots import Plotter, Series

ODD = '=<script>alert("$x^$")</script>'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.rows, self._cell = [], [], False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._cell = tag == "td"
        if tag == "tr":
            self.rows.append([])
        if self._cell:
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._cell = False

    def handle_data(self, data):
        if self._cell:
            self.rows[-1][-1] += data


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    labels = np.arange(150) % 5
    data = 2 * rng.normal(size=(5, 6))[labels] + rng.normal(size=(150, 6))
    methods = {ODD: "lsh", "itq": "itq", "pcah": "pcah"}
    dataset = Dataset({ODD: data}, labels, name=ODD)
    return compare(dataset, methods, bits=[4, 8], metrics="map", seeds=[0, 1])


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    result.save(folder / "report.html")
    return folder


@pytest.fixture(scope="module")
def page(folder):
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def test_the_table_is_ranked_and_shows_the_failure(result, page):
    ranked = [row for row in page.rows if row and row[0]][:3]
    expected = result.summary().filter(pl.col("method") != "random", bits=4)
    expected = expected.sort("map", descending=True)
    assert [row[1] for row in ranked] == expected["method"].to_list()
    assert ranked[0][2] == f"{expected['map'][0]:.3f} ± {expected['map_sd'][0]:.3f}"
    assert page.rows[-1][1:3] == ["pcah", "failed"]


def test_the_page_needs_nothing_else_and_runs_nothing(page):
    tags = [tag for tag, _ in page.tags]
    assert tags.count("svg") == 1 + 2 * 2 + 2
    assert not {"script", "link", "img", "iframe"} & set(tags)
    targets = [v for _, at in page.tags for k, v in at.items() if re.search("(href|src)$", k)]
    assert targets
    assert all(target.startswith(("#", "data:")) for target in targets)


def test_the_numbers_lie_beside_the_page_and_in_it(result, folder, page):
    links = [at["href"].partition(",")[2] for tag, at in page.tags if tag == "a"]
    files = [(folder / name).read_bytes() for name in ("report.csv", "report.json")]
    assert [base64.b64decode(link) for link in links] == files
    table, stored = pl.read_csv(files[0]), json.loads(files[1])
    assert table["map"].to_list() == result.summary()["map"].to_list()
    assert table["method"][0] == f"'{ODD}"
    assert stored["version"] == 1
    assert stored["summary"] == result.summary().to_dicts()
    assert len(stored["runs"]) == 2 * 9


def test_each_of_many_methods_has_a_colour_of_its_own():
    labels = [f"method {number}" for number in range(30)]
    bars = Plotter(labels).bars("All", dict.fromkeys(labels, Series(None, [1])), "recall")
    colours = set(re.findall("fill: #([0-9a-f]{6})", bars)) - {"ffffff"}
    assert len(colours) == len(labels)
    assert pdist([list(bytes.fromhex(colour)) for colour in colours]).min() > 40


def test_a_page_is_written_even_if_every_method_failed(tmp_path):
    dataset = Dataset(np.eye(30)[:, :3], np.arange(30) % 2)
    compare(dataset, "pcah", references=False).save(tmp_path / "report.html")
    assert "pcah at 32 bits failed" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_without_matplotlib_the_extra_is_named_and_csv_still_works(result, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(HashweaveError, match="'plot' extra"):
        result.save(tmp_path / "report.html")
    assert result.save(tmp_path / "scores.csv") == list(tmp_path.iterdir())
