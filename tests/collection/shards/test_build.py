import gzip
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hashweave import Collection, HashweaveError
from hashweave.collection import CollectionWarning, single
from hashweave.collection.shards import build, survey
from hashweave.interop import QueryEncoder, export
from tests.products import contents, products, write_parts

FRAME = products(300)


@pytest.fixture
def parts(tmp_path):
    return write_parts(tmp_path / "parts", FRAME, [100, 150, 50])


@pytest.fixture
def target(tmp_path):
    return tmp_path / "shop.hw"


@pytest.mark.parametrize("options", [{"seed": 5}, {"goal": "topics", "method": "itq", "bits": 8}])
def test_the_sample_is_the_one_that_the_joined_files_would_give(
    parts, target, tmp_path, monkeypatch, options
):
    for module in (single, build):
        monkeypatch.setattr(module, "sample_size", lambda *arguments: 60)
    many = Collection.build(target, parts, **options)
    one = Collection.build(tmp_path / "one.hw", FRAME, **options)
    assert many.info()["columns"] == one.info()["columns"]
    assert_frame_equal(many.match(FRAME, 3), one.match(FRAME, 3))


def test_a_messy_folder_gives_the_clean_result(parts, target, tmp_path):
    messy = tmp_path / "messy [1]"
    (messy / "day 2").mkdir(parents=True)
    FRAME[:100].write_csv(messy / "a.csv", separator=";")
    FRAME[:0].write_csv(messy / "b.csv")
    (messy / "c.csv").touch()
    turned = FRAME[100:250].select("stock", "price", "brand", Name="name", ID="id")
    (messy / "d.csv.gz").write_bytes(gzip.compress(turned.write_csv().encode()))
    FRAME[250:].write_parquet(messy / "day 2" / "e.parquet")
    for name in ("_SUCCESS", ".a.csv.crc", "README.md"):
        (messy / name).write_text("not a table")
    with pytest.warns(CollectionWarning) as caught:
        found = Collection.build(target, messy)
    notes = "\n".join(str(warning.message) for warning in caught)
    assert "README.md." in notes
    assert "b.csv: there are no rows" in notes
    expected = Collection.build(tmp_path / "clean.hw", parts)
    assert_frame_equal(found.match(FRAME, 2), expected.match(FRAME, 2))


def test_a_glob_and_a_list_name_files_too(parts, target, tmp_path):
    assert len(Collection.build(target, f"{parts}/part-0[02].*")) == 150
    listed = Collection.build(tmp_path / "b.hw", [parts / "part-02.parquet", parts])
    assert [shard["records"] for shard in listed.info()["shards"]] == [50, 100, 150]


def test_a_file_may_lack_a_column(parts, target):
    FRAME[:100].drop("price").write_parquet(parts / "part-00.parquet")
    with pytest.warns(CollectionWarning, match="part-00.parquet: it lacks .*'price'"):
        shop = Collection.build(target, parts)
    assert shop.get("p0")["price"] is None
    assert shop.get("p299") == FRAME.row(299, named=True)


def test_row_numbers_run_on_through_shards_and_additions(tmp_path, target, monkeypatch):
    monkeypatch.setattr("hashweave.collection.shards.update.SMALL_SHARD_BYTES", 0)
    parts = write_parts(tmp_path / "parts", FRAME.drop("id"), [100, 200])
    shop = Collection.build(target, parts, shard_rows=70)
    assert [shop.get(n)["name"] for n in range(1, 301)] == FRAME["name"].to_list()
    shop.delete(300)
    shop.upsert([{"name": "new one"}])
    shop.upsert([{"name": "new two"}])
    assert [shop.get(n)["name"] for n in (301, 302)] == ["new one", "new two"]


@pytest.mark.parametrize("at_once", [40, 10**6])
def test_an_id_in_two_files_is_refused_with_both_places(parts, target, monkeypatch, at_once):
    monkeypatch.setattr(survey, "_HASHES_AT_ONCE", at_once)
    pl.concat([products(2, first=900), FRAME[120]]).write_csv(parts / "z.csv")
    with pytest.raises(HashweaveError, match=r"z.csv, line 4: .*'p120'.*part-01.parquet, row 21"):
        Collection.build(target, parts)
    assert not target.exists()


def test_ids_that_only_share_a_hash_are_fine(parts, target, monkeypatch):
    hashed = survey._hashed
    monkeypatch.setattr(survey, "_hashed", lambda ids: hashed(ids) % 100)
    assert len(Collection.build(target, parts)) == 300


def interrupt_after_two(stage, done, total):
    if stage == "Encoding" and done >= 250:
        raise KeyboardInterrupt


def test_an_interrupted_build_resumes_and_skips_finished_shards(
    parts, target, tmp_path, monkeypatch
):
    Collection.build(tmp_path / "straight.hw", parts)
    with pytest.raises(KeyboardInterrupt):
        Collection.build(target, parts, progress=interrupt_after_two)
    with pytest.raises(HashweaveError, match="has not finished"):
        Collection.open(target)
    finished = {path: path.stat().st_ino for path in target.glob("*.hw")}
    assert len(finished) == 2
    monkeypatch.delattr(build, "fit_on_sample")
    with pytest.warns(CollectionWarning, match="2 of 3 shards were finished"):
        Collection.build(target, parts)
    assert finished == {path: path.stat().st_ino for path in finished}
    assert contents(target) == contents(tmp_path / "straight.hw")
    assert not (target / "building").exists()


@pytest.mark.parametrize("change", ["file", "option"])
def test_another_job_does_not_use_the_finished_shards(parts, target, tmp_path, change):
    with pytest.raises(KeyboardInterrupt):
        Collection.build(target, parts, progress=interrupt_after_two)
    if change == "file":
        products(100, seed=9).write_parquet(parts / "part-00.parquet")
    options = {"bits": 32} if change == "option" else {}
    with pytest.warns(CollectionWarning, match="starts afresh"):
        Collection.build(target, parts, **options)
    Collection.build(tmp_path / "straight.hw", parts, **options)
    assert contents(target) == contents(tmp_path / "straight.hw")


def test_a_file_that_changes_during_the_build_stops_it(parts, target):
    def rewrite(stage, done, total):
        if stage == "Fitting":
            FRAME[:40].write_parquet(parts / "part-02.parquet")

    with pytest.raises(HashweaveError, match=r"part-02\.parquet changed during the build"):
        Collection.build(target, parts, progress=rewrite)


def test_force_replaces_a_collection_only_when_the_new_one_is_whole(parts, target):
    shop = Collection.build(target, parts / "part-02*")
    with pytest.raises(HashweaveError, match="force=True"):
        Collection.build(target, parts)
    with pytest.raises(KeyboardInterrupt):
        Collection.build(target, parts, force=True, progress=interrupt_after_two)
    shop.verify()
    assert len(shop) == 50
    with pytest.warns(CollectionWarning, match="Resumed"):
        Collection.build(target, parts, force=True)
    assert len(shop) == 300
    assert len(list(target.glob("*.hw"))) == 3


def test_mistakes_are_refused_and_nothing_is_lost(parts, target, tmp_path):
    other = shutil.copytree(parts, tmp_path / "other")
    (tmp_path / "file.hw").write_text("mine")
    (tmp_path / "odd").mkdir()
    FRAME.write_csv(tmp_path / "odd" / "a.csv")
    FRAME.drop("id").write_csv(tmp_path / "odd" / "b.csv")
    for path, source, options, message in [
        (parts, parts, {}, "the input itself"),
        (other, parts, {}, "holds other files"),
        (tmp_path / "file.hw", parts, {}, "exists as a file"),
        (target, f"{parts}/*.csv", {}, "matches no"),
        (target, FRAME, {"shard_rows": 10}, "built from files"),
        (target, parts, {"shard_rows": 0}, "shard_rows must be"),
        (target, parts, {"id": "idd"}, "Did you mean 'id'"),
        (target, parts, {"ignore": ["stok"]}, "Did you mean 'stock'"),
        (target, parts, {"links": [("p1", "p2")]}, "no links="),
        (target, parts, {"cluster": 2}, "must be a hashweave.cluster.Cluster"),
        (target, tmp_path / "odd", {}, "b.csv: there is no column 'id'"),
    ]:
        with pytest.raises(HashweaveError, match=message):
            Collection.build(path, source, force=True, **options)
    assert not target.exists()
    assert contents(other) == contents(parts)
    assert (tmp_path / "file.hw").read_text() == "mine"


def test_the_command_takes_the_files_that_a_shell_expands(parts, target, cli):
    assert "300 records in 3 shards" in cli("build", *sorted(parts.iterdir()), "-o", target).out
    assert cli("search", target, "--like", "p0", "--format", "csv").out.count("\n") == 11


@pytest.mark.filterwarnings("ignore:Words will find only")
def test_pictures_are_found_beside_the_files_that_name_them(tmp_path, target):
    pytest.importorskip("skimage")
    from tests.shapes import write_shapes

    rows = pl.DataFrame(write_shapes(tmp_path / "shapes", n_colours=2, n_shapes=2))
    table, picture = tmp_path / "shapes/shapes.csv", tmp_path / "shapes" / rows["file"][-1]
    many = Collection.build(target, table, shard_rows=2, goal="neighbors")
    one = Collection.build(tmp_path / "one.hw", table, goal="neighbors")
    hits = many.search({"file": picture})
    assert hits["id"][0] == rows["id"][-1]
    assert_frame_equal(hits, one.search({"file": picture}))
    export(many, tmp_path / "codes", to="npy")
    code = QueryEncoder(tmp_path / "codes.model").encode({"file": picture.read_bytes()})
    assert np.bitwise_count(code ^ np.load(tmp_path / "codes")[-1]).sum() == hits["distance"][0]


def test_progress_names_the_stages_in_order(tmp_path):
    (tmp_path / "a.csv").write_text("id,name\n" + "".join(f"p{n},lamp {n}x\n" for n in range(30)))
    told = []
    Collection.build(tmp_path / "s", [tmp_path / "a.csv"], progress=lambda *now: told.append(now))
    stages = list(dict.fromkeys(stage for stage, _, _ in told))
    assert stages == ["Reading", "Checking ids", "Sampling", "Fitting", "Encoding"]
