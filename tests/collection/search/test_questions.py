import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hashweave.collection import Collection, CollectionWarning
from hashweave.errors import InputError
from tests.products import products as make_products


def test_hits_carry_their_record_best_first(big_shop, products):
    hits = big_shop.search(products[8], k=5)
    assert hits.columns == ["rank", "id", "distance", "score", "name", "brand", "price"]
    assert hits.row(0, named=True) == {"rank": 1, "distance": 0, "score": 1.0} | products[8]
    assert hits["rank"].to_list() == [1, 2, 3, 4, 5]
    assert hits["score"].is_sorted(descending=True)


def test_a_copy_with_a_typo_and_a_dropped_word_finds_its_record(big_shop, products):
    copies = [{"id": p["id"], "name": "x" + p["name"][8:]} for p in products[:100]]
    hits = big_shop.match(copies)
    assert hits.columns[:5] == ["query_id", "rank", "id", "distance", "score"]
    assert hits["id"].to_list() == hits["query_id"].to_list() == [c["id"] for c in copies]


def test_match_equals_one_search_for_each_row(big_shop, products):
    queries = [products[4], {"id": "q", "name": products[5]["name"][:13]}, {"id": "r", "price": 3}]
    together = big_shop.match(queries, k=4, where="brand != 'BrandA'", explain=True)
    alone = [big_shop.search(q, k=4, where="brand != 'BrandA'", explain=True) for q in queries]
    assert_frame_equal(together.drop("query_id"), pl.concat(alone))


def test_batches_make_up_a_match(big_shop, products):
    frames = list(big_shop.match_batches(products, 2, records=False, rerank=False))
    assert len(frames) > 1
    assert_frame_equal(pl.concat(frames), big_shop.match(products, 2, rerank=False)[:, :5])


def test_the_top_ten_start_the_top_fifty(big_shop):
    for rerank in (True, False):
        ten, fifty = (big_shop.similar("p3", k, rerank=rerank, candidates=200) for k in (10, 50))
        assert_frame_equal(ten, fifty.head(10))
        assert "p3" not in fifty["id"]
    assert fifty["distance"].is_sorted()


def test_free_text_reaches_text_and_categories(big_shop, products):
    product = products[11]
    hits = big_shop.search(f"{product['brand']} {product['name'][:13]}", explain=True)
    assert hits["id"][0] == product["id"]
    assert hits["share.brand"][0] > 0
    shares = hits.select(pl.sum_horizontal("share.name", "share.brand", "share.price"))
    assert shares.to_series().to_list() == pytest.approx(hits["score"].to_list(), abs=1e-5)


@pytest.mark.parametrize("rerank", [True, False])
def test_lacking_a_price_does_not_make_rows_neighbors(build, products, rerank):
    shop = build(products[:1000], weights={"price": 2})
    hits = shop.match(products[1001:1200:2], k=10, rerank=rerank)
    # A row without a price is all name and brand, so its code follows those a little closer.
    assert hits["price"].null_count() / len(hits) < (0.6 if rerank else 0.9)
    unrelated = shop.match([{"name": p["name"]} for p in products[1001:1040:2]], 1000, rerank=False)
    by_price = unrelated.group_by(pl.col("price").is_null()).agg(pl.col("distance").mean())
    assert np.ptp(by_price["distance"].to_numpy()) < 1


def test_a_misspelt_column_is_named_with_the_right_one(shop):
    with pytest.raises(InputError, match="Did you mean 'name'"):
        shop.search({"nmae": "x"})
    with pytest.raises(InputError, match="Did you mean 'name'"):
        shop.match([{"nmae": "x"}])
    with pytest.warns(CollectionWarning, match="Did you mean 'brand'"):
        shop.match([{"Name": "bada", "brnad": "x"}])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda shop: shop.search("  ?! "), "nothing to search by"),
        (lambda shop: shop.search({}), "nothing to search by"),
        (lambda shop: shop.search({"name": None}), "nothing to search by"),
        (lambda shop: shop.search({"price": "cheap"}), "'cheap' is not one"),
        (lambda shop: shop.search(["a", "b"]), "use match"),
        (lambda shop: shop.search("a" * 1_000_001), "at most"),
        (lambda shop: shop.search("bada", k=0), "k must be"),
        (lambda shop: shop.similar("P1"), "No record has the id 'P1'"),
        (lambda shop: shop.get("nobody"), "No record"),
    ],
)
def test_a_bad_question_says_what_is_wrong(shop, call, message):
    with pytest.raises(InputError, match=message):
        call(shop)


def test_there_are_never_filler_hits(shop):
    assert len(shop.search("bada", k=10**12)) == 60
    assert shop.match([], k=3).columns[:2] == ["query_id", "rank"]
    with pytest.warns(CollectionWarning, match="no hits: row 2"):
        hits = shop.match([{"id": "a", "name": "bada"}, {"id": "b"}])
    assert hits["query_id"].to_list() == ["a"]
    shop.delete([f"p{row}" for row in range(60)])
    assert shop.search("bada", explain=True).is_empty()
    assert shop.duplicates().is_empty()


def test_columns_named_like_ours_are_prefixed(build):
    row = {"key": "a", "id": "x", "rank": "first prize", "record.rank": "r", "score": 3}
    shop = build([row], id="key")
    hits = shop.search("first prize", where="id = 'x' and key = 'a' and rank is not null")
    assert hits.row(0, named=True).items() >= {"id": "a", "record.id": "x", "rank": 1}.items()
    assert hits.columns[4:] == ["record.id", "record.record.rank", "record.rank", "record.score"]
    assert shop.get("a") == row


def test_searching_does_not_import_scikit_learn(shop):
    program = "import sys, hashweave; hashweave.Collection.open(sys.argv[1]).search('bada');"
    program += "sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, shop.path], check=True)


@pytest.mark.filterwarnings("ignore::hashweave.collection.CollectionWarning")
@pytest.mark.parametrize(
    ("name", "stored", "asked", "truth", "floors"),
    [
        ("abt_buy", "Buy", "Abt", "truth_abt_buy", (0.86, 0.98)),
        ("dblp_acm", "ACM", "DBLP", "truth_ACM_DBLP", (0.99, 0.99)),
    ],
)
def test_public_tables_match(public_data, tmp_path, name, stored, asked, truth, floors):
    folder = public_data / name
    pairs = set(pl.read_csv(folder / f"{truth}.csv", infer_schema=False).rows())
    shop = Collection.build(tmp_path / "shop.hw", folder / f"{stored}.csv", id="id")
    hits = shop.match(folder / f"{asked}.csv", k=10)
    for k, floor in zip((1, 10), floors, strict=True):
        found = pairs.intersection(hits.filter(pl.col("rank") <= k)["query_id", "id"].rows())
        assert len(dict(found)) / len(dict(pairs)) >= floor


@pytest.mark.filterwarnings("ignore:.*no usable source")
@pytest.mark.parametrize("options", [{}, {"goal": "topics"}, {"method": "itq"}], ids=str)
def test_a_table_with_nothing_to_ask_has_no_hits_and_the_usual_columns(build, products, options):
    table = pl.DataFrame(products[:300])
    shop = build(table, **options)
    usual = shop.match(table[:2], explain=True)
    for empty in (table[:0], table[:2].with_columns(name=None, brand=None, price=None)):
        assert_frame_equal(shop.match(empty, explain=True), usual[:0])


@pytest.mark.parametrize("options", [{}, {"where": "price > 100"}, {"rerank": False}])
def test_asking_for_more_hits_only_adds_some(tmp_path, options):
    table = make_products(1500)
    shop = Collection.build(tmp_path / "pages.hw", table)
    for row in table[:8].to_dicts():
        words = " ".join(row["name"].split()[:2])
        for ask, query in [(shop.search, row), (shop.search, words), (shop.similar, row["id"])]:
            deep = ask(query, 100, **options)
            for k in (1, 10, 50):
                assert_frame_equal(ask(query, k, **options), deep[:k])
    deep = shop.match(table[:8], 50, **options)
    assert_frame_equal(shop.match(table[:8], 10, **options), deep.filter(pl.col("rank") <= 10))
