import csv
import json

import numpy as np
import pytest

TABLE = """sku,name,a=b: c,price
007,Sony turntable,belt drive,$119.00
7,Denon turntable,direct drive,$629.00
x,=SUM(A1) speaker,two-way,-5
y,Sony turntable,belt drive,$119.00
"""


@pytest.fixture
def shop(cli, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    built = cli("build", tmp_path / "t.csv", "-o", tmp_path / "shop.hw")
    assert "4 records, with ids from column 'sku'" in built.out
    assert "short text" in built.out
    return tmp_path / "shop.hw"


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.DictReader(outcome.out.splitlines()))


def test_search_three_ways(cli, shop):
    def ids(*arguments):
        return [row["id"] for row in rows(cli("search", shop, *arguments, "--format", "csv"))]

    assert ids("denon", "-k", 1) == ["7"]
    assert ids("turntable", "--where", "price < 500") == ["007", "y", "x"]
    assert ids("--with", "a=b: c=direct", "--no-rerank", "-k", 1) == ["7"]
    assert ids("--like", "007", "-k", 1) == ["y"]
    hit = json.loads(cli("search", shop, "denon", "-k", 1, "--explain", "--format", "jsonl").out)
    assert (hit["price"], hit["share.name"]) == (629, pytest.approx(hit["score"], abs=0.03))


def test_groups_pages_free_texts_and_deleting_by_a_filter(cli, shop, tmp_path):
    def ids(command, *arguments):
        return [row["id"] for row in rows(cli(command, shop, *arguments, "--format", "csv"))]

    assert ids("search", "sony turntable", "--group-by", "name", "--offset", 1) == ["7", "x"]
    assert ids("search", "turntable", "--with", "price=629", "-k", 1) == ["7"]
    (tmp_path / "q.csv").write_text("id,question\nq1,turntable -sony\nq2,kettle\n")
    assert ids("match", tmp_path / "q.csv", "--text", "question", "--min-score", 0.5) == ["7"]
    assert "by a filter" in cli("delete", shop).err
    assert cli("delete", shop, "--where", "price = 119").status == 0
    assert sorted(ids("search", "turntable")) == ["7", "x"]


def test_csv_guards_formulas_but_not_numbers(cli, shop):
    guarded, raw = (
        rows(cli("search", shop, "speaker", "--format", "csv", *flags))[0]
        for flags in ([], ["--raw"])
    )
    assert (guarded["name"], raw["name"]) == ("'=SUM(A1) speaker", "=SUM(A1) speaker")
    assert float(guarded["price"]) == -5


def test_match(cli, shop, tmp_path):
    (tmp_path / "q.csv").write_text("sku;name;colour\nq1;denon turntabel;red\nq2;speaker;\n")
    outcome = cli("match", shop, tmp_path / "q.csv", "-k", 2, "--format", "csv")
    assert outcome.out.splitlines()[0] == "query_id,rank,id,distance,score"
    assert [(r["query_id"], r["id"]) for r in rows(outcome)[::2]] == [("q1", "7"), ("q2", "x")]
    assert "no column 'colour'" in outcome.err
    named = cli("match", shop, tmp_path / "q.csv", "--id", "name", "--records", "--format", "csv")
    assert rows(named)[1].items() >= {"query_id": "speaker", "a=b: c": "two-way"}.items()


def test_keeping(cli, shop, tmp_path):
    assert [row["id"] for row in rows(cli("duplicates", shop, "--format", "csv"))] == ["007", "y"]
    (tmp_path / "more.jsonl").write_text('{"sku": "z", "name": "lamp"}\n{"sku": "7", "price": 1}\n')
    assert "Added 1 and replaced 1" in cli("add", shop, tmp_path / "more.jsonl").out
    assert "Deleted 2" in cli("delete", shop, "y", "x").out
    assert cli("refit", shop, "--bits", 64, "--weight", "name", 3).status == 0
    info = json.loads(cli("info", shop, "--format", "jsonl").out)
    assert (info["records"], info["bits"], info["columns"][0]["weight"]) == (3, 64, 3)
    assert cli("verify", shop).out.startswith("OK")


def test_build_options(cli, shop, tmp_path):
    np.save(tmp_path / "v.npy", np.eye(4))
    (tmp_path / "links.csv").write_text("from,to\n007,x\n")
    built = cli(
        *("build", tmp_path / "t.csv", "-o", shop, "--force", "--format", "csv"),
        *("--kind", "a=b: c", "category", "--kind", "name", "long-text", "--weight", "a=b: c", 2),
        *("--ignore", "price", "--view", f"look={tmp_path / 'v.npy'}"),
        *("--links", tmp_path / "links.csv"),
    )
    columns = {row["column"]: row for row in rows(built)}
    assert [row["kind"] for row in columns.values()] == [
        *("long text", "category", "vector", "links", "ignored")
    ]
    assert float(columns["a=b: c"]["weight"]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search SHOP", "Search by any of"),
        ("search SHOP --with name", "NAME=VALUE"),
        ("search SHOP --with nmae=x", "Did you mean 'name'"),
        ("search TABLE sony", "not a hashweave collection"),
        ("build TABLE -o SHOP", "--force"),
        ("build TABLE -o TABLE --force", "the table itself"),
        ("refit SHOP --weight name heavy", "must be a number"),
        ("refit SHOP --kind name", "takes two values"),
        ("delete SHOP nobody", "No record has the id 'nobody'"),
    ],
)
def test_a_mistake_is_one_message(cli, shop, tmp_path, arguments, message):
    paths = {"SHOP": shop, "TABLE": tmp_path / "t.csv"}
    outcome = cli(*(paths.get(word, word) for word in arguments.split()))
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
