"""Learned codes, embeddings, passages and pictures add to words, and take nothing away."""

import numpy as np
import polars as pl
import pytest

from hashweave import Collection
from tests.collection.search.test_words import WORDS
from tests.shapes import write_shapes

RNG = np.random.default_rng(0)
KINDS = np.arange(900) % 6
TEXTS = [
    " ".join([*RNG.choice(WORDS[40 * kind : 40 * kind + 40], 4), *RNG.choice(WORDS[240:], 4)])
    for kind in KINDS
]


def purity(hits):
    return (KINDS[hits["query_id"].cast(int) - 1] == KINDS[hits["id"].cast(int) - 1]).mean()


def test_topics_put_a_copy_first_and_fill_up_with_its_kind():
    plain, learned = (
        Collection.build(":memory:", {"text": TEXTS}, goal=goal) for goal in ("neighbors", "topics")
    )
    mistyped = [
        " ".join(w[:-1] + "x" if n > 3 else w for n, w in enumerate(t.split())) for t in TEXTS
    ]
    hits = learned.match({"text": mistyped[:200]}, 30)
    assert hits.filter(rank=1)["id"].equals(hits.filter(rank=1)["query_id"])
    assert purity(hits) > max(0.97, purity(plain.match({"text": mistyped[:200]}, 30)))


@pytest.mark.parametrize("goal", ["neighbors", "topics"])
def test_an_embedding_finds_what_no_word_can(goal):
    vectors, asked = RNG.standard_normal((900, 64)), [chr(0x4E00 + n) * 2 for n in range(20)]
    near = vectors[:20] + RNG.standard_normal((20, 64))
    known = dict(zip([*TEXTS, *asked], [*vectors, *near], strict=True))
    embed = {"text": lambda texts: np.array([known[text] for text in texts])}
    rows = {"text": TEXTS, "title": [text[:30] for text in TEXTS]}
    shop = Collection.build(":memory:", rows, goal=goal, embed=embed)
    assert shop.match(asked)["id"].cast(int).to_list() == list(range(1, 21))


def test_a_record_like_the_best_hit_gains_on_one_that_is_not():
    axes = np.eye(4)
    known = {"otter": axes[0], "river otter": axes[0] + axes[1]}
    known |= {"stoat": axes[0] + 2 * axes[1], "spade": axes[0] + 1.9 * axes[2]}
    known |= {text: axes[3] * (-1) ** row for row, text in enumerate(TEXTS[:200])}
    embed = {"text": lambda texts: np.array([known[text] for text in texts])}
    shop = Collection.build(":memory:", {"text": [*known][1:]}, embed=embed)
    assert shop.search("otter", 3)["text"].to_list() == ["river otter", "stoat", "spade"]


@pytest.mark.parametrize("shard_rows", [None, 170])
def test_a_record_scores_by_its_best_passage_until_it_goes(tmp_path, shard_rows):
    lists = [RNG.normal(size=(1 + row % 7, 32)).astype("f4") for row in range(500)]
    table = pl.DataFrame({"id": range(500), "parts": [own.tolist() for own in lists]})
    table.write_parquet(tmp_path / "rows.parquet")
    shop = Collection.build(tmp_path / "shop", tmp_path / "rows.parquet", shard_rows=shard_rows)
    units = [own / np.linalg.norm(own, axis=1, keepdims=True) for own in lists]
    units = [np.r_[own, [own.sum(axis=0) / np.linalg.norm(own.sum(axis=0))]] for own in units]
    shop.delete([13, 200])
    shop.upsert(table[13:14])
    for row in (6, 13, 14, 201, 499):
        hits = shop.search(query := units[row][-2], 5)
        best = [(units[int(id)] @ query).max() for id in hits["id"]]
        assert hits["id"][0] == str(row)
        assert hits["score"].to_list() == pytest.approx(best, abs=1e-5)
    assert "200" not in shop.search(units[200][1], 499)["id"]
    shop.verify()


def test_a_picture_counts_as_much_as_the_words_beside_it(tmp_path):
    write_shapes(tmp_path, 5)
    shop = Collection.build(":memory:", tmp_path / "shapes.csv", goal="neighbors")
    record = shop.get("0-1")
    picture = {"file": tmp_path / record["file"]}
    for query, text in [
        (picture | {"caption": record["caption"]}, None),
        (picture, record["caption"]),
    ]:
        hit = shop.search(query, 1, text=text, explain=True).row(0, named=True)
        assert (hit["id"], hit["share.file"]) == ("0-1", pytest.approx(0.5, abs=0.01))
