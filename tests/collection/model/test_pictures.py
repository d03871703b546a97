import io
import json
import shutil
import sys

import numpy as np
import polars as pl
import pytest
from PIL import Image

from hashweave import Collection, HashweaveError
from hashweave.collection import CollectionWarning
from hashweave.features.kinds.image import Picture
from tests.shapes import draw, write_shapes


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    write_shapes(folder, 8)
    Collection.build(folder / "shapes.hw", folder / "shapes.csv").close()
    return folder


@pytest.fixture
def few(tmp_path):
    write_shapes(tmp_path / "few", n_colours=2, n_shapes=2)
    return tmp_path / "few"


def kinds(collection):
    return {column["name"]: column["kind"] for column in collection.info()["columns"]}


def test_words_find_pictures_that_have_none_and_the_reverse(shapes, tmp_path):
    rows = pl.DataFrame(write_shapes(tmp_path, seed=1))
    collection = Collection.open(shutil.copy(shapes / "shapes.hw", tmp_path))
    assert collection.info()["goal"] == "topics"
    rows.select("id", "file").write_csv(tmp_path / "pictures.csv")
    for stored, query in (
        (tmp_path / "pictures.csv", lambda row: row["caption"]),
        (rows.select("id", "caption"), lambda row: {"file": tmp_path / row["file"]}),
    ):
        collection.upsert(stored)
        firsts = [collection.search(query(r), 1, where="id LIKE '1-%'") for r in rows.to_dicts()]
        assert (pl.concat(firsts)["id"] == rows["id"]).sum() >= 7, "chance would give 1 of 9"


def test_pictures_without_words_are_not_buried_under_a_word_of_the_query(shapes, tmp_path):
    """A picture of a red star answers "red star" better than a caption "red circle" does."""
    rows = pl.DataFrame(write_shapes(tmp_path, seed=1))
    collection = Collection.open(shutil.copy(shapes / "shapes.hw", tmp_path))
    rows.select("id", "file").write_csv(tmp_path / "pictures.csv")
    collection.upsert(tmp_path / "pictures.csv")
    for form in (str, lambda words: {"caption": words}):
        firsts = [
            collection.search(form(words), 1, where=f"caption IS NULL OR caption != '{words}'")
            for words in rows["caption"]
        ]
        assert (pl.concat(firsts)["id"] == rows["id"]).sum() >= 6


def test_a_stored_picture_finds_its_record_in_any_form(shapes):
    collection, path = Collection.open(shapes / "shapes.hw"), shapes / "images/0-31.png"
    for picture in (path, str(path), path.read_bytes(), Image.open(path)):
        hit = collection.search({"file": picture}, 1).row(0, named=True)
        assert (hit["id"], hit["file"]) == ("0-31", "images/0-31.png")
        assert hit["score"] == pytest.approx(1, abs=1e-4)
    with pytest.raises(HashweaveError, match="takes a path"):
        collection.search({"file": np.zeros((4, 4))})


def test_the_descriptors_are_five_named_views(shapes, tmp_path):
    collection = Collection.open(shutil.copy(shapes / "shapes.hw", tmp_path))
    collection.refit(method="cca")
    with collection._backend.reading() as snapshot:
        views = snapshot.model.coder.encoder.views
    expected = {"color": 81, "gabor": 120, "gist": 512, "lbp": 59, "edges": 37}
    assert {name: views[f"file/{name}"] for name in expected} == expected


def test_a_goal_that_cannot_link_words_and_pictures_says_so(few):
    with pytest.warns(CollectionWarning, match="goal='topics'"):
        collection = Collection.build(few / "c.hw", few / "shapes.csv", goal="neighbors")
    assert collection.search("green circle", 1)["caption"].to_list() == ["green circle"]


def test_a_folder_is_built_searched_added_to_and_matched(cli, few, tmp_path):
    (few / "images/notes.pdf").touch()
    (few / "images/.hidden.png").touch()
    built = cli("build", few / "images", "-o", tmp_path / "c.hw")
    assert "4 records" in built.out
    assert "notes.pdf" in built.err
    draw("green", "circle", "day", np.random.default_rng(5)).save(tmp_path / "new.JPG")
    found = cli("search", tmp_path / "c.hw", "--image", tmp_path / "new.JPG", "--format", "jsonl")
    assert json.loads(found.out.splitlines()[0])["id"] == "images/0-2.png"
    assert "--image" in cli("search", tmp_path / "c.hw", "green circle").err

    (tmp_path / "more/deep").mkdir(parents=True)
    shutil.copy(few / "images/0-1.png", tmp_path / "more/deep")
    collection = Collection.open(tmp_path / "c.hw")
    matched = collection.match(tmp_path / "more").select("query_id", "id")
    assert matched.rows() == [("more/deep/0-1.png", "images/0-1.png")]
    assert "Added 1 and replaced 0" in cli("add", tmp_path / "c.hw", tmp_path / "more").out
    assert collection.duplicates()["id"].to_list() == ["images/0-1.png", "more/deep/0-1.png"]


@pytest.mark.filterwarnings("ignore:Words will find")
def test_a_text_file_beside_a_picture_is_its_caption(few):
    (few / "images/0-1.txt").write_text("Café rouge\n", "cp1252")
    (few / "images/0-2.txt").write_text("Красный круг на белом фоне", "cp1251")
    (few / "images/0-3.txt").write_text("Café vert", "utf-16")
    with pytest.warns(UserWarning, match="captions are not UTF-8"):
        collection = Collection.build(few / "c.hw", few / "images")
    captions = [collection.get(f"images/0-{n}.png")["caption"] for n in (1, 2, 3)]
    assert captions == ["Café rouge", "Красный круг на белом фоне", "Café vert"]
    assert collection.get("images/0-0.png")["caption"] is None


def test_unreadable_images_are_named_and_their_records_are_kept(cli, few):
    (few / "images/0-1.png").write_bytes(b"broken")
    (few / "images/0-2.png").unlink()
    built = cli("build", few / "shapes.csv", "-o", few / "c.hw")
    assert built.status == 0
    assert all(text in built.err for text in ("0-1.png", "line 3", "0-2.png", "count as missing"))
    assert Collection.open(few / "c.hw").search("red triangle", 1)["id"].to_list() == ["0-1"]
    refused = cli("search", few / "c.hw", "--image", few / "images/0-1.png")
    assert refused.status == 1
    assert "0-1.png" in refused.err


def test_paths_that_lead_nowhere_are_not_passed_over_in_silence(few):
    shutil.rmtree(few / "images")
    with pytest.warns(CollectionWarning, match="files are not found"):
        assert kinds(Collection.build(few / "c.hw", few / "shapes.csv"))["file"] == "ignored"
    with pytest.raises(HashweaveError, match="No image in column 'file'"):
        Collection.build(few / "d.hw", few / "shapes.csv", kinds={"file": "image"})


@pytest.mark.filterwarnings("ignore:Words will find")
def test_paths_may_be_the_ids_as_well(few):
    collection = Collection.build(few / "c.hw", few / "shapes.csv", id="file")
    hits = collection.search({"file": few / "images/0-3.png"}, 1)
    assert hits["id"].to_list() == ["images/0-3.png"]
    assert collection.image_path("images/0-3.png", "file") == few / "images/0-3.png"
    only_words = Collection.build(few / "d.hw", few / "shapes.csv", id="file", sources=["caption"])
    assert kinds(only_words)["file"] == "ignored"


def test_pictures_are_described_once_and_may_then_go(few, monkeypatch):
    described, extract = [], Picture.extract
    monkeypatch.setattr(Picture, "extract", lambda *a: described.extend(a[1]) or extract(*a))
    collection = Collection.build(few / "c.hw", few / "shapes.csv", ignore=["caption"])
    content = (few / "images/0-3.png").read_bytes()
    shutil.rmtree(few / "images")
    collection.delete("0-0")
    collection.refit(bits=64, kinds={"file": "image"})
    collection.verify()
    assert len(described) == 4
    assert collection.search({"file": content}, 1)["id"].to_list() == ["0-3"]


def test_pictures_that_moved_with_their_collection_are_found(few, tmp_path):
    Collection.build(few / "c.hw", few / "shapes.csv", ignore=["caption"]).close()
    moved = few.rename(tmp_path / "moved")
    found = Collection.open(moved / "c.hw").image_path("0-1")
    assert found == moved / "images/0-1.png"


def test_a_pillow_image_is_turned_upright_like_its_file(shapes):
    exif, content = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.open(shapes / "images/0-4.png").rotate(90, expand=True).save(content, "PNG", exif=exif)
    hits = Collection.open(shapes / "shapes.hw").search({"file": Image.open(content)}, 1)
    assert hits.select("id", pl.col("score").round(3)).rows() == [("0-4", 1)]


def test_without_the_extra_words_still_search_and_pictures_name_it(shapes, monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage", None)
    collection = Collection.open(shapes / "shapes.hw")
    assert set(collection.search("blue star", 5)["caption"]) == {"blue star"}
    with pytest.raises(HashweaveError, match=r"\[images\]"):
        collection.search({"file": shapes / "images/0-0.png"})
