"""Links, matrices, labels, learned codes and costly sources, on tables with planted groups."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from scipy import sparse

from hashweave.collection import Collection, CollectionWarning
from hashweave.errors import InputError
from hashweave.features import base

N, GROUPS = 240, 4
GROUP = np.arange(N) % GROUPS


def words(prefix, seed, length):
    """For each row, words out of a vocabulary that only its group uses."""
    rng = np.random.default_rng(seed)
    return [" ".join(f"{prefix}{g}x{w}" for w in rng.integers(25, size=length)) for g in GROUP]


@pytest.fixture(scope="module")
def pages():
    return pl.DataFrame({"id": np.arange(N), "en": words("en", 0, 8), "fr": words("fr", 1, 8)})


def purity(hits):
    return (hits["query_id"].cast(int) % GROUPS == hits["id"].cast(int) % GROUPS).mean()


def test_topics_answer_one_source_with_rows_that_have_only_another(build, pages):
    shop = build(pages[:160], goal="topics", bits=32)
    assert shop.info()["method"] == "weave"
    shop.upsert(pages[160:].drop("en"))
    assert purity(shop.match(pages[160:].drop("fr"), k=10, where="en is null")) > 0.95
    assert shop.search("en2x3 en2x4", where="en is null")["id"].cast(int)[0] % GROUPS == 2
    with pytest.warns(CollectionWarning, match="arbitrary"):
        shop.search("unheard of")
    shop.verify()


@pytest.mark.parametrize("method", ["itq", "sh", "cca", "chmis-aw"])
def test_any_hasher_can_give_the_codes(build, pages, method):
    table = pages.with_columns(size=pl.Series(GROUP * 10.5), shade=pl.Series(GROUP).cast(str) + "k")
    shop = build(table[:200], method=method, bits=8, goal="topics")
    assert purity(Collection.open(shop.path).match(table[200:], k=5)) > 0.9


@pytest.mark.parametrize("as_lists", [False, True])
def test_labels_on_several_sources_are_woven_in(build, as_lists):
    rng, halves = np.random.default_rng(0), np.arange(N) % 2
    points = rng.normal(size=(2, N, 6))
    points[:, :, 0] = halves / 4
    sides = [
        ["LR"[half], "xyz"[row % 3]] if as_lists else "LR"[half] for row, half in enumerate(halves)
    ]
    sides = [None if row % 5 < 3 else side for row, side in enumerate(sides)]
    points[:, :, 1:4] += 3 * np.eye(3)[np.arange(N) % 3]
    table = pl.DataFrame({"id": np.arange(N), "a": points[0], "b": points[1], "side": sides})
    shop = build(table[:200], labels="side")
    assert (shop.info()["method"], shop.info()["goal"]) == ("weave", "topics")
    hits = shop.match(table[200:].select("id", "a"), k=30)
    assert (halves[hits["query_id"].cast(int)] == halves[hits["id"].cast(int)]).mean() > 0.9
    shop.refit(goal="neighbors")
    assert shop.info()["method"] == "weave"
    assert shop.search({"a": points[0, 7]}, k=1)["id"].cast(int).to_list() == [7]


def test_labels_teach_a_supervised_method_and_are_no_source(build):
    # The labels follow the coordinate that varies least, and a third of them are missing.
    points = np.random.default_rng(0).normal(size=(N, 6))
    halves = np.arange(N) % 2
    points[:, 0] = halves / 4
    sides = [None if row % 3 == 0 else "LR"[half] for row, half in enumerate(halves)]
    table = pl.DataFrame({"id": np.arange(N), "point": points, "side": sides})
    shop = build(table[:200], labels="side", goal="topics", bits=8)
    assert (shop.info()["method"], shop.info()["columns"][-1]["note"]) == ("cca-itq", "labels")

    def same_side():
        hits = shop.match(table[200:].drop("side"), k=30)
        return (halves[hits["query_id"].cast(int)] == halves[hits["id"].cast(int)]).mean()

    assert same_side() > 0.9
    shop.refit(method="itq", ignore=["side"])
    assert same_side() < 0.7


def test_links_are_a_source(build, tmp_path):
    edges = tmp_path / "links.txt"
    edges.write_text("a b\nb c\nd e\ne elsewhere\n")
    with pytest.warns(CollectionWarning, match=r"line 4 \('elsewhere'\)"):
        shop = build({"id": list("abcdef"), "text": list("uvwxyz")}, links=edges)
    hits = shop.similar("a", explain=True)
    assert hits.filter(pl.col("share.links") > 0)["id"].to_list() == ["b", "c"]
    assert "links" not in hits.columns
    assert shop.search({"links": "d"})["id"][0] == "d"
    shop.upsert([{"id": "g", "text": "t"}], links=[("d", "g")])
    shop.refit()
    assert shop.similar("g")["id"][0] == "d"


@pytest.mark.parametrize("form", ["npy", "npz"])
def test_a_matrix_is_a_source(build, tmp_path, form):
    matrix = np.eye(GROUPS)[GROUP].repeat(3, axis=1) + np.random.default_rng(0).random((N, 12)) / 4
    path = tmp_path / f"view.{form}"
    np.save(path, matrix) if form == "npy" else sparse.save_npz(path, sparse.csr_array(matrix))
    shop = build({"id": np.arange(N), "shop": ["same"] * N}, views={"shape": path})
    assert set(shop.similar(1, k=20)["id"].cast(int) % GROUPS) == {1}
    copy = matrix[[6]] if form == "npy" else sparse.csr_array(matrix[[6]])
    shop.upsert([{"id": "copy"}], views={"shape": copy})
    assert shop.similar("copy")["id", "score"].row(0) == ("6", pytest.approx(1, abs=1e-5))


EXTRACTED = []


@dataclass(frozen=True)
class Picture(base.Featuriser, kind="picture"):
    """A costly kind with two dense views, which it draws from the number in a file's name."""

    costly = True

    def extract(self, values):
        EXTRACTED.extend(values)
        return [
            np.random.default_rng(int(name[0])).normal(size=12).astype("f4").tobytes()
            if name[0].isdigit()
            else base.Unreadable(f"{name} is not a picture")
            for name in values
        ]

    def dense_widths(self):
        return {"colour": 4, "shape": 8}

    def transform(self, values, salt):
        rows = np.frombuffer(b"".join(value or bytes(48) for value in values), "f4").reshape(-1, 12)
        return {"colour": rows[:, :4], "shape": rows[:, 4:]}


def test_a_costly_source_is_extracted_once_and_a_row_with_no_picture_is_found(build):
    EXTRACTED.clear()
    rows = {"text": ["cat", "dog", "hen", "owl", "fox"], "file": ["1a", "2a", "1b", None, "broken"]}
    with pytest.warns(CollectionWarning, match=r"row 5 \(broken is not a picture\)"):
        shop = build(rows, kinds={"file": "picture"})
    assert [shop.search(text)["id"][0] for text in ("owl", "fox")] == ["4", "5"]
    shop.delete([2, 5])
    shop.refit()
    shop.verify()
    assert shop.similar(1)["id"][0] == "3"
    assert EXTRACTED == ["1a", "2a", "1b", "broken"]
    assert set(shop.search({"file": "1c"}, k=2)["id"]) == {"1", "3"}
    with pytest.raises(InputError, match="not a picture"):
        shop.search({"file": "other"})


def test_reuters_topics(public_data, build):
    articles = pl.read_parquet(public_data / "reuters21578" / "docs.parquet")
    topic = {str(id): label for id, label in articles["id", "topic"].rows()}
    articles = articles["id", "title", "body"][np.random.default_rng(0).permutation(len(articles))]
    hits = build(articles[800:], goal="topics").match(articles[:800], k=10)
    assert (
        np.mean([topic[query] == topic[id] for query, id in hits["query_id", "id"].rows()]) >= 0.88
    )
