"""Pages, groups, least scores and many free texts, against the plain ranking that they cut."""

import numpy as np
import polars as pl
import pytest

from hashweave import Collection
from hashweave.collection.candidates import plan
from hashweave.collection.search import ranking
from hashweave.errors import InputError
from tests.collection.search.test_words import WORDS

RNG = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {
        "id": [f"p{row}" for row in range(1500)],
        "doc": [None if row % 50 == 49 else f"d{row // 50}" for row in range(1500)],
        "text": [" ".join([WORDS[row // 50], *RNG.choice(WORDS[:400], 5)]) for row in range(1500)],
        "vector": RNG.normal(size=(1500, 24)).astype("f4"),
    }
)
QUERIES = [
    WORDS[3],
    " ".join(ROWS["text"][7].split()[:3]),
    {"text": ROWS["text"][7][:-1]},
    np.array(ROWS["vector"][7]) + 0.5,
]


@pytest.fixture(scope="module", params=[None, 400], ids=["file", "shards"])
def shop(request, tmp_path_factory):
    ROWS.write_parquet(table := tmp_path_factory.mktemp("pages") / "rows.parquet")
    return Collection.build(
        table.with_name("shop"), table, ignore=["doc"], shard_rows=request.param
    )


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("query", QUERIES, ids=["word", "words", "record", "vector"])
def test_pages_join_up_to_any_depth(shop, query, is_large, monkeypatch):
    monkeypatch.setattr(plan, "_FEW_RECORDS", 0 if is_large else 10_000)
    shop = Collection.open(shop.path)
    long = pl.concat(shop.search(query, 100, offset=start) for start in range(0, 1700, 100))
    assert long["rank"].to_list() == list(range(1, 1501))
    assert long["id"].n_unique() == 1500
    assert long["score"].is_sorted(descending=True)
    for start, size in [(0, 1), (0, 10), (7, 7), (95, 10), (395, 30)]:
        assert shop.search(query, size, offset=start).equals(long[start : start + size])
    wide = [shop.search(query, 300, offset=start)["id"] for start in range(0, 1500, 300)]
    assert pl.concat(wide).n_unique() == 1500


@pytest.mark.parametrize("query", QUERIES, ids=["word", "words", "record", "vector"])
def test_a_group_is_shown_by_its_best_hit(shop, query):
    plain = pl.concat(shop.search(query, 100, offset=start) for start in range(0, 1500, 100))
    firsts = plain.filter(pl.col("doc").is_first_distinct() | pl.col("doc").is_null())
    pages = [shop.search(query, 25, group_by="Doc", offset=start) for start in (0, 25, 50, 75)]
    assert pl.concat(pages).drop("rank").equals(firsts.drop("rank"))
    assert pl.concat(pages)["rank"].to_list() == list(range(1, 61))


def test_a_few_large_groups_are_found_without_scoring_their_rows(monkeypatch):
    sizes = [0 if row > 2 else 0.5 + row for row in range(1500)]
    shop = Collection.build(
        ":memory:", ROWS["id", "text"].with_columns(size=pl.Series(sizes)), ignore=["size"]
    )
    expected = shop.match(QUERIES[:2], 10, group_by="size")
    n_scored, scored = [], ranking.scored
    monkeypatch.setattr(ranking, "_MOST_IN_VAIN", 0)
    monkeypatch.setattr(
        ranking, "scored", lambda *given: n_scored.append(len(given[-1].rows)) or scored(*given)
    )
    hits = shop.match(QUERIES[:2], 10, group_by="size")
    assert sorted(hits["query_id", "id"].rows()) == sorted(expected["query_id", "id"].rows())
    assert (len(hits), sum(n_scored) < 1000) == (8, True)


def test_match_takes_free_texts_as_search_does(shop):
    texts = [*ROWS["text"][:3], f"{WORDS[3]} -{WORDS[50]}", f'"{ROWS["text"][9]}"', WORDS[8]]
    options = {"k": 3, "group_by": "doc", "explain": True}
    each = [shop.search(text, **options) for text in texts]
    hits = shop.match(texts, **options)
    assert hits.drop("query_id").equals(pl.concat(each))
    assert hits["query_id"].to_list() == [
        str(n) for n, own in enumerate(each, 1) for _ in own["id"]
    ]
    named = shop.match({"id": list("abcdef"), "asked": texts}, text="asked", **options)
    assert named.drop("query_id").equals(pl.concat(each))
    assert named["query_id"][0] == "a"


def test_a_least_score_leaves_just_the_leaks(shop):
    fresh = [" ".join(WORDS[row : row + 6]) for row in range(100, 200, 10)]
    leaks = shop.match({"text": [*fresh, ROWS["text"][40].upper()]}, 5, min_score=0.9)
    assert leaks["query_id", "id"].rows() == [("11", "p40")]


def test_free_text_and_a_vector_each_find_their_record(shop):
    hits = shop.search(np.array(ROWS["vector"][1]), 2, text=ROWS["text"][900], explain=True)
    assert set(hits["id"]) == {"p1", "p900"}
    assert np.allclose(hits.select("^share.*$").sum_horizontal(), hits["score"], atol=1e-5)


@pytest.mark.parametrize("shard_rows", [None, 40])
@pytest.mark.filterwarnings("ignore:.*no usable source")
def test_a_filter_deletes_even_what_no_search_finds(tmp_path, shard_rows):
    rows = ROWS[:120, :3].with_columns(pl.when(pl.col("id") != "p60").then("text"))
    rows.write_parquet(table := tmp_path / "rows.parquet")
    shop = Collection.build(tmp_path / "shop", table, ignore=["doc"], shard_rows=shard_rows)
    for wrong in [
        {},
        {"ids": ["p1"], "where": "doc = 'd1'"},
        {"where": "dock = 1"},
        {"where": " "},
    ]:
        with pytest.raises(InputError):
            shop.delete(**wrong)
    assert [shop.delete(where="doc = 'd1'") for _ in range(2)] == [49, 0]
    assert (len(shop), "p60" in shop, "p99" in shop) == (71, False, True)
    shop.verify()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offset": -1}, "offset"),
        ({"group_by": "dock"}, "Did you mean 'doc'"),
        ({"group_by": "vector"}, "no groups"),
        ({"min_score": 90}, "min_score.*at most 1"),
        ({"min_score": float("nan")}, "min_score"),
        ({"text": 3}, "text must be text"),
    ],
)
def test_wrong_options_are_named(shop, options, message):
    with pytest.raises(InputError, match=message):
        shop.search("lamp", **options)
