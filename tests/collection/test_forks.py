"""In a forked child every call works, or is refused at once with the remedy."""

import json
import subprocess
import sys

import pytest

from hashweave.collection import Collection
from tests.products import products

PROGRAM = """
import json, os, signal, sys, time, warnings
import polars as pl
from hashweave import Collection, HashweaveError

warnings.simplefilter("ignore")
path, before, *calls = sys.argv[1:]
time.sleep(0.1)  # A file that has just been written is read with locks, and none stay open.
shop = Collection.open(path)
exec(before)
if os.fork() == 0:
    answers = []
    for call in calls:
        signal.alarm(60)
        try:
            answers.append(eval(call))
        except HashweaveError as error:
            answers.append("refused" if 'get_context("spawn")' in str(error) else str(error))
    print(json.dumps(answers))
    sys.exit()
assert os.wait()[1] == 0
if "coded" in before:
    assert os.path.exists(path + "-wal") and list(coded)
shop.upsert([{"id": "parent", "name": "zebra"}])
shop.verify()
"""
WITH_TABLES = [
    "shop.match([{'name': 'bara'}]).height",
    "shop.search({'name': 'bara', 'price': '$2'}, k=1).height",
    "shop.upsert([{'id': 'child', 'name': 'lamp'}])['added']",
]
WITHOUT = [
    "shop.search({'name': 'bara'}, k=1).height",
    "shop.search('bara', k=1, where='price > 1').height",
    "shop.similar('p1', k=1).height",
    "shop.delete('p2')",
    "int('p3' in shop and shop.verify() is None)",
]


@pytest.fixture
def in_child(tmp_path):
    def answers(before, calls, shard_rows=None):
        products(60).write_parquet(table := tmp_path / "table.parquet")
        path = Collection.build(tmp_path / "shop.hw", table, shard_rows=shard_rows).path
        command = [sys.executable, "-c", PROGRAM, path, before, *calls]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return answers


@pytest.mark.parametrize("shard_rows", [None, 25])
def test_everything_works_if_the_parent_read_no_table(in_child, shard_rows):
    assert in_child("shop.search('bara')", WITH_TABLES + WITHOUT, shard_rows) == [1] * 8


@pytest.mark.parametrize(
    "before",
    [
        "shop.match([{'name': 'bara'}])",
        pytest.param(
            "pl.DataFrame({'a': range(10**5)}).group_by('a').len()",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="looks at the threads"),
        ),
    ],
)
def test_tables_are_refused_once_the_parent_has_used_polars(in_child, before):
    assert in_child(before, WITH_TABLES + WITHOUT) == ["refused"] * 3 + [1] * 5


def test_the_parents_open_transaction_is_left_alone(in_child):
    before = "coded = (block := shop.codes()).__enter__()"
    assert in_child(before, ["len(shop)", "shop.delete('p2')"]) == [60, "refused"]


def test_dedupe_and_link_work_in_a_child_of_a_parent_that_has_used_polars(tmp_path):
    Collection.build(path := tmp_path / "shop.hw", products(40)).close()
    before = (
        "import hashweave as hw; from tests.duplicated import persons; found = shop.dedupe(); "
        "twice = pl.concat([persons(40)] * 2, rechunk=False)"
    )
    calls = {
        "shop.dedupe(progress=lambda *given: None).records.height": 40,
        "(both := hw.dedupe(twice)).merged.height": 40,
        "[both.records.height, both.pairs.height, both.borderline(3).height]": [80, 40, 3],
        "both.candidates().height >= 40 and '<table' in both._repr_html_()": True,
        "hw.link(twice[:5], twice[:40]).records['right_id'].to_list()": [1, 2, 3, 4, 5],
        "[both.explain(1, 41)['term'][-2], both.merge(origins=True).height]": ["identical", 40],
        "both.audited([dict(left_id=1, right_id=41, same=True)])['wrong']": 0,
        "hw.dedupe([twice, twice]).answers.height": 0,
        "shop.link([shop.get('p3')]).records['right_id'].to_list()": ["p3"],
        "found.answer([dict(left_id='p1', right_id='p2', same=True)]).summary['answers']": 1,
        "hw.dedupe(twice, min_probability=2)": (
            "min_probability must be above 0 and below 1, not 2."
        ),
    }
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, path, before, *calls], capture_output=True, text=True
    )
    assert json.loads(done.stdout or "null") == list(calls.values()), done.stderr
    assert Collection.open(path).dedupe().summary["answers"] == 1
