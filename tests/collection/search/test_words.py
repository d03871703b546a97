"""No word is missed, however the record came in, and weak answers say that they are."""

import warnings

import numpy as np
import polars as pl
import pytest

from hashweave import Collection
from hashweave.collection import CollectionWarning
from hashweave.collection.candidates import plan
from hashweave.collection.storage import indexed, sandbox

RNG = np.random.default_rng(0)
WORDS = ["".join(RNG.choice(list("bcdfgklmnprtaeiou"), 7)) for _ in range(3000)]
PLANTED = ["zebra", "walking shoes", "microbiology", "the cities"]


def notes(count=600, length=70):
    rng = np.random.default_rng(1)
    texts = [" ".join(rng.choice(WORDS, length)) for _ in range(count)]
    for row, word in enumerate(PLANTED):
        texts[row] += f" {word}"
    return pl.DataFrame(
        {
            "id": range(count),
            "text": texts,
            "shelf": rng.choice(["new york", "paris", "rome"], count),
            "price": rng.uniform(1, 99, count).round(2),
        }
    )


@pytest.fixture(scope="module")
def shelf():
    return Collection.build(":memory:", notes())


@pytest.mark.parametrize(
    ("query", "row"),
    [("zebra", 0), ("Zebras", 0), ("zerba", 0), ("shoe", 1), ("walked", 1), ("microbio", 2),
     ("microbilogy", 2), ("what is a city", 3), ({"text": "zebra"}, 0)],
)  # fmt: skip
def test_one_word_of_a_long_text_finds_it(shelf, query, row):
    assert shelf.search(query, 1)["id"].to_list() == [str(row)]


@pytest.mark.parametrize(
    "options", [{}, {"goal": "topics", "bits": 32}, {"shard_rows": 130}], ids=str
)
def test_a_word_first_seen_in_an_added_record_is_found_until_it_goes(tmp_path, options):
    notes(300, 50).write_csv(tmp_path / "notes.csv")
    shop = Collection.build(tmp_path / "shop", tmp_path / "notes.csv", **options)
    for number in range(3):
        shop.upsert([{"id": f"new{number}", "text": f"quokka{'abc'[number] * 3} {WORDS[0]}"}])
        assert shop.search(f"quokka{'abc'[number] * 3}", 1)["id"][0] == f"new{number}"
    shop.delete(["new1", *range(10, 290)])  # So many that the rest are moved together.
    assert set(shop.search("quokka", 2)["id"]) == {"new0", "new2"}
    assert shop.search("quokka", 1, where="id != 'new0'")["id"][0] == "new2"
    shop.verify()


def test_part_of_a_category_is_found_though_no_source_takes_it():
    frame = notes().select("id", "shelf", "price")
    assert set(Collection.build(":memory:", frame).search("york")["shelf"]) == {"new york"}


def test_a_record_with_both_words_beats_a_short_one_with_either():
    texts = ["otter", "river", f"otter {' '.join(WORDS[:20])} river", *WORDS[20:200]]
    assert Collection.build(":memory:", {"text": texts}).search("river otter")["id"][0] == "3"


def test_shares_add_up_to_the_score_of_free_text(shelf):
    hits = shelf.search("zebra paris", explain=True)
    assert np.allclose(hits.select("^share.*$").sum_horizontal(), hits["score"], atol=1e-5)
    assert hits["share.text"][0] > hits["share.shelf"][0]


@pytest.mark.parametrize("n_holders", [0, 3, 16, 25, 150])
@pytest.mark.parametrize("query", ["otter", "otter qqqqqqq", "otter river"])
def test_a_page_of_free_text_is_the_start_of_a_longer_one(n_holders, query):
    """Some rows have the word, many of them with one score, and the others only its letters."""
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS, rng.integers(2, 5))) for _ in range(400)]
    texts[:n_holders] = [f"otter {text}" for text in texts[:n_holders]]
    texts[200:230] = [f"spotters {text}" for text in texts[200:230]]
    shop = Collection.build(":memory:", {"text": [*texts, "river"]})
    deep = shop.search(query, 100, explain=True)
    assert deep["id"].n_unique() == 100
    assert deep["score"].is_sorted(descending=True)
    assert np.allclose(deep["share.text"], deep["score"], atol=1e-5)
    assert deep["text"].str.starts_with("otter").sum() >= min(n_holders, 99)
    assert n_holders > 3 or deep[:10]["text"].str.contains("spotters").sum() > 3
    for k in (1, 10, 16, 17, 30):
        assert shop.search(query, k, explain=True).equals(deep[:k])


def test_skipping_the_scan_keeps_the_best_hit_and_codes_still_find_the_rest(monkeypatch):
    frame = notes(2000, 5).select("id", "text")
    shop, texts = Collection.build(":memory:", frame), frame["text"].to_list()[10:210]
    dropped = [text.partition(" ")[2] for text in texts]
    mangled = [" ".join(f"x{word[1:-1]}x" for word in text.split()) for text in texts]
    monkeypatch.setattr(plan, "_ROWS_A_HIT", 0)
    for queries, share in ((dropped, 1), (mangled, 0.9)):
        assert (
            shop.match({"text": queries})["id"].cast(int) == pl.Series(range(10, 210))
        ).mean() >= share


@pytest.mark.parametrize(
    ("query", "message"),
    [("qqqq zzzz", "anything in common"), ({"text": "qqqq"}, "anything in common"),
     ({"price": 20}, "only 'price'"), ({"price": 20, "shelf": "rome"}, "too little")],
)  # fmt: skip
def test_weak_answers_say_so(shelf, query, message):
    with pytest.warns(CollectionWarning, match=message):
        shelf.search(query)
    if isinstance(query, dict):
        with pytest.warns(CollectionWarning, match="row 2"):
            shelf.match([{"text": "zebra"}, query])


def test_good_answers_come_with_no_warning(shelf):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        shelf.search("zebra", offset=50)
        shelf.search("zebra"), shelf.search({"text": "zebra", "price": 3}), shelf.similar(5)


def test_a_dict_gives_the_scores_that_a_table_of_it_does(shelf):
    for query in [
        {"text": " Zebra\n", "price": "$12.50"},
        {"text": "zebra", "price": 12, "shelf": "NA"},
    ]:
        assert shelf.search(query).equals(shelf.match([query], 10).drop("query_id"))


def test_long_cells_are_scored_in_pieces_with_the_same_result(shelf, monkeypatch):
    queries = notes().head(30)
    expected = shelf.match(queries, 5, explain=True), shelf.search("zebra paris", explain=True)
    monkeypatch.setattr("hashweave.collection.search.scoring._BYTES_AT_ONCE", 2000)
    assert shelf.match(queries, 5, explain=True).equals(expected[0])
    assert shelf.search("zebra paris", explain=True).equals(expected[1])


def test_filters_on_one_column_stop_passing_over_the_table(tmp_path, monkeypatch):
    frame, passes = notes(), []
    shop, plain = Collection.build(tmp_path / "shop.hw", frame), sandbox.passing
    monkeypatch.setattr(indexed, "_FEWEST_ROWS", 0)
    monkeypatch.setattr(sandbox, "passing", lambda *given: passes.append(1) or plain(*given))
    for low in range(10, 22):
        added = frame.head(1).with_columns(id=pl.lit(1000 + low, pl.Int64), price=low + 0.5)
        shop.upsert(added)
        frame = pl.concat([frame, added])
        hits = shop.search("paris rome york", 50, where=f"price between {low} and {low + 1}")
        passing = frame.filter(pl.col("price").is_between(low, low + 1))["id"].cast(str)
        assert sorted(hits["id"]) == sorted(passing)
    assert len(passes) == 3
    assert len(shop.search("paris", 1000, where="price > 0")) == len(frame)
