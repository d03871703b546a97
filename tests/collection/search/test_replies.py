"""In a batch, every query gets the hits, the notes and the error that it would get alone."""

import numpy as np
import polars as pl
import pytest

from hashweave._system.reports import gathered
from hashweave.collection import Request, search_each
from hashweave.errors import InputError

ODD = [
    "", "  ", "?", "xyzzy", "\ud800", "a\0b", "BrandC", "120", "東京", "x" * 2_000_000, {}, 5,
    {"nmae": "x"}, {"price": "cheap"}, {"price": 120}, {"price": float("nan")}, {"price": 10**400},
    {"name": "\ud800"}, {"name": None}, {"name": ["a", 1]}, {"name": "qqqq"}, {"id": "p1"},
    {"brand": "BrandA", "day": "3 May 2020"}, {"tags": ["red", "blue"]}, {"shelf": "A"},
    [1.0, 0.0, 2.0, 1.0], [1.0, 2.0], [float("inf"), 0, 0, 0], {"look": [0.0, 0.0, 0.0, 0.0]},
]  # fmt: skip


@pytest.fixture(scope="module")
def rows(products):
    rng = np.random.default_rng(0)
    return [
        row
        | {
            "day": f"2020-05-{1 + n % 28:02}",
            "tags": rng.choice(["red", "blue", "tall", "old"], 2, replace=False).tolist(),
            "look": rng.standard_normal(4).tolist(),
            "shelf": "A",
        }
        for n, row in enumerate(products[:400])
    ]


def alone(shop, query, options):
    with gathered() as notes:
        try:
            return shop.search(query, **options).to_dicts(), notes, None
        except InputError as error:
            return [], notes, str(error)


@pytest.mark.filterwarnings("ignore:Stored, but not")
@pytest.mark.parametrize("built", [{}, {"goal": "topics"}, {"shard_rows": 150}])
def test_a_batch_answers_as_lone_searches_do(build, rows, built, tmp_path):
    pl.DataFrame(rows).write_parquet(table := tmp_path / "rows.parquet")
    shop, queries = build(table, **built), list(ODD)
    for row in rows[:40]:
        words = row["name"].split()
        queries += [f"{words[0]} {words[3][:-1]}", {"name": " ".join(words[1:])}, row]
    np.random.default_rng(0).shuffle(queries)
    for options in (
        {"k": 3},
        {"k": 5, "where": "price < 500", "explain": True},
        {"k": 2, "rerank": False},
    ):
        found = search_each(shop, queries, Request(**options))
        for query, reply in zip(queries, found, strict=True):
            hits, notes, error = alone(shop, query, options)
            assert (reply.notes, reply.error and str(reply.error)) == (notes, error), query
            assert reply.hits == hits, query
    assert sum(bool(reply.error) for reply in found) > 5
    assert sum(bool(reply.notes) for reply in found) > 1


def test_hits_have_the_chosen_columns_in_their_order(big_shop, products):
    def first(*columns):
        (reply,) = search_each(big_shop, [products[0]["name"]], Request(1, columns=columns))
        return reply.hits[0]

    assert list(first()) == ["rank", "id", "distance", "score"]
    assert list(first("PRICE", "id", "name").items())[4:] == [
        ("price", products[0]["price"]),
        ("name", products[0]["name"]),
    ]
    with pytest.raises(InputError, match="Did you mean 'brand'"):
        first("band")
