import csv
import itertools

import numpy as np
import polars as pl
import pytest

import hashweave
from hashweave import Collection, HashweaveError
from hashweave._system.batches import spans
from hashweave.interop import QueryEncoder, export
from tests.faults import is_killed_at_rename
from tests.products import contents, products

pytestmark = pytest.mark.filterwarnings("ignore:Records with no usable source")


def ids_beside(target):
    with open(f"{target}.ids.csv", newline="", encoding="utf-8") as file:  # noqa: PTH123
        return [row["id"] for row in csv.DictReader(file)]


def distances(code, codes, ids):
    return dict(zip(ids, np.bitwise_count(code ^ codes).sum(axis=1).tolist(), strict=True))


def test_faiss_gives_our_distances(shop, queries, our_distances, cli, tmp_path):
    faiss = pytest.importorskip("faiss")
    target = tmp_path / "shop.faiss"
    outcome = cli("export", shop.path, "--to", "faiss", "-o", target)
    assert "Exported 400 codes" in outcome.err
    assert "so 1 were left out" in outcome.err
    index, ids = faiss.read_index_binary(str(target)), ids_beside(target)
    found, rows = index.search(QueryEncoder(f"{target}.model").encode(queries), index.ntotal)
    named = [
        {ids[row]: distance for row, distance in zip(*pair, strict=True)}
        for pair in zip(rows, found, strict=True)
    ]
    assert named == our_distances


@pytest.mark.parametrize("to", ["npy", "parquet"])
def test_arrays_give_our_distances(shop, queries, our_distances, tmp_path, monkeypatch, to):
    monkeypatch.setattr("hashweave.collection.backend.spans", lambda count: spans(count, 33))
    target = tmp_path / "codes [1]"
    assert export(shop, target, to=to)["records"] == 400
    ids = ids_beside(target)
    if to == "npy":
        codes = np.load(target)
    else:
        frame = pl.read_parquet(target, glob=False)
        assert frame["id"].to_list() == ids
        codes = np.array([list(code) for code in frame["code"]], np.uint8)
    asked = QueryEncoder(f"{target}.model").encode(queries)
    assert [distances(code, codes, ids) for code in asked] == our_distances
    assert sorted(contents(tmp_path)) == ["codes [1]", "codes [1].ids.csv", "codes [1].model"]
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("options", [{}, {"goal": "topics", "method": "itq", "bits": 12}])
def test_the_model_alone_encodes_every_form_of_query(tmp_path, options):
    frame, target = products(80), tmp_path / "codes.npy"
    texts, record = [frame["name"][0], "brand3"], {"name": frame["name"][1], "price": "12.50"}
    with Collection.build(tmp_path / "shop.hw", frame, **options) as shop:
        export(shop, target, to="npy")
        hits = [shop.search(query, 80, rerank=False) for query in (*texts, record)]
    shop.path.unlink()
    encoder, codes, ids = QueryEncoder(f"{target}.model"), np.load(target), ids_beside(target)
    asked = np.concatenate([encoder.encode(texts), encoder.encode(record)])
    assert [distances(code, codes, ids) for code in asked] == [
        dict(found["id", "distance"].rows()) for found in hits
    ]
    np.testing.assert_array_equal(encoder.encode(texts[0]), asked[:1])
    np.testing.assert_array_equal(encoder.encode(frame), codes)
    np.testing.assert_array_equal(encoder.encode(frame.to_dicts()), codes)
    assert encoder.encode([]).shape == (0, codes.shape[1])
    assert hashweave.load(f"{target}.model").n_bits == encoder.n_bits
    for empty in ("", [{"name": "bara"}, {"name": None}], [{"name": "bara"}, {"id": "x"}], [{}]):
        with pytest.raises(HashweaveError, match=r"nothing to search by|are empty"):
            encoder.encode(empty)


def test_a_damaged_or_other_model_is_refused(shop, tmp_path):
    export(shop, tmp_path / "a", to="npy", model=tmp_path / "model")
    whole = (tmp_path / "model").read_bytes()
    middle = whole.index(b"features") + 200
    hashweave.load(tmp_path / "model").save(tmp_path / "bare")
    for content, message in [
        (whole[:-5], "damaged"),
        (whole[:500], "damaged"),
        (
            whole[:middle] + whole[middle : middle + 40].swapcase() + whole[middle + 40 :],
            "checksum",
        ),
        (whole.replace(b'format\\": 2', b'format\\": 9'), "newer"),
        ((tmp_path / "bare").read_bytes(), "no featurisers"),
        (b"id\n1\n", "not a hashweave model"),
    ]:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(HashweaveError, match=message):
            QueryEncoder(tmp_path / "model")


@pytest.mark.parametrize("taken", ["out", "out.ids.csv", "out.model"])
def test_nothing_is_replaced_without_force(shop, cli, tmp_path, taken):
    (tmp_path / taken).write_text("mine")
    command = ("export", shop.path, "--to", "npy", "-o", tmp_path / "out")
    assert f"{taken} already exists" in cli(*command).err
    assert contents(tmp_path) == {taken: b"mine"}
    assert cli(*command, "--force").status == 0
    assert b"mine" not in contents(tmp_path).values()


def test_the_complaint_names_all_that_force_would_replace(shop, tmp_path):
    files = export(shop, tmp_path / "out", to="npy")["files"]
    with pytest.raises(HashweaveError) as caught:
        export(shop, tmp_path / "out", to="npy")
    assert "{} already exists, and so do {} and {}.".format(*files) in str(caught.value)


def test_a_kill_at_any_rename_leaves_no_mix(tmp_path):
    sets, target = [], tmp_path / "exported" / "out"
    target.parent.mkdir()
    for name, size in (("new.hw", 20), ("old.hw", 30)):
        Collection.build(tmp_path / name, products(size)).close()
        export(tmp_path / name, target, to="npy", force=True)
        sets.append(contents(target.parent))
    command = ("export", tmp_path / "new.hw", "--to", "npy", "-o", target, "--force")
    for step in itertools.count():
        if not is_killed_at_rename(step, *command):
            break
        found = {name: data for name, data in contents(target.parent).items() if name[0] != "."}
        assert any(found.items() <= whole.items() for whole in sets)
        if found not in sets:
            with pytest.raises(HashweaveError, match="Cannot read the model"):
                QueryEncoder(f"{target}.model")
        export(tmp_path / "old.hw", target, to="npy", force=True)
        assert contents(target.parent) == sets[1]
    assert (step, contents(target.parent)) == (6, sets[0])


def test_an_older_model_beside_the_codes_is_reported(shop, tmp_path):
    (tmp_path / "out.model").write_text("older")
    with pytest.warns(UserWarning, match=r"out\.model is not the model of these codes"):
        export(shop, tmp_path / "out", to="npy", model=tmp_path / "elsewhere")
    assert (tmp_path / "out.model").read_text() == "older"


def test_mistakes(shop, tmp_path):
    inside = shop.path / "manifest.json" if shop.path.is_dir() else shop.path
    for target, options, message in [
        (inside, {"to": "npy"}, "the collection itself"),
        (tmp_path, {"to": "npy"}, "it is a folder"),
        (tmp_path / "a", {"to": "numpy"}, "Did you mean 'npy'"),
        (tmp_path / "a", {"to": "npy", "table": "t"}, "to='pgvector' only"),
        (tmp_path / "a", {"to": "npy", "model": tmp_path / "a"}, "of its own"),
    ]:
        with pytest.raises(HashweaveError, match=message):
            export(shop.path, target, force=True, **options)
    assert not contents(tmp_path)


@pytest.mark.parametrize("to", ["faiss", "npy", "parquet"])
def test_an_emptied_collection(tmp_path, to):
    faiss = pytest.importorskip("faiss") if to == "faiss" else None
    with Collection.build(tmp_path / "shop.hw", products(3)) as shop:
        shop.delete(["p0", "p1", "p2"])
        export(shop, tmp_path / "out", to=to)
    count = {
        "faiss": lambda path: faiss.read_index_binary(path).ntotal,
        "npy": lambda path: len(np.load(path)),
        "parquet": lambda path: len(pl.read_parquet(path)),
    }
    assert count[to](str(tmp_path / "out")) == 0 == len(ids_beside(tmp_path / "out"))
