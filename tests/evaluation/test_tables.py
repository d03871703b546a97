import numpy as np
import polars as pl
import pytest

from hashweave import CCA, Collection, HashweaveError
from hashweave.evaluation import compare, read_dataset

WORDS = {"fruit": "apple pear plum fig lime", "tools": "saw drill hammer file clamp"}


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    kinds = list(WORDS) * 30
    return pl.DataFrame(
        {
            "id": [f"{number:03}" for number in range(60)],
            "name": [" ".join(rng.choice(WORDS[kind].split(), 4)) for kind in kinds],
            "price": [rng.normal(5 if kind == "fruit" else 50) for kind in kinds],
            "aisle": kinds,
            "maker": [f"m{number // 3}" for number in range(60)],
        }
    )


def test_a_table_is_scored_by_a_column_that_is_no_source(shop):
    dataset = read_dataset(shop, labels="aisle", groups="maker")
    assert dataset.notes[0] == "Sources: name (short text), price (number)."
    assert len(set(dataset.groups)) == 20
    result = compare(dataset, "itq", bits=8, seeds=[0], metrics="precision@10")
    assert result.runs[0]["scores"]["precision@10"] > 0.95


def test_features_are_learned_from_the_training_rows_alone(shop):
    train = np.arange(40)
    other = shop.with_columns(
        pl.when(pl.int_range(60) < 40).then(name).otherwise(pl.lit(value)).alias(name)
        for name, value in (("name", "apple apple"), ("price", 1e4))
    )
    first, second = (
        read_dataset(table, sources=["name", "price"])._views_for(train).take(train)
        for table in (shop, other)
    )
    for name, matrix in first.matrices.items():
        assert abs(matrix @ matrix.T - second.matrices[name] @ second.matrices[name].T).max() < 1e-6


def test_a_column_of_tags_makes_shared_tags_relevant(shop):
    tags = pl.Series("tags", [["a", "b"], ["b"], None] * 20)
    labels = read_dataset(shop.with_columns(tags), labels="tags").labels
    assert labels[:3].tolist() == [[1, 1], [0, 1], [0, 0]]


def test_a_row_with_no_values_is_kept(shop):
    blank = pl.DataFrame({"id": ["x"], "aisle": ["tools"]})
    dataset = read_dataset(pl.concat([shop, blank], how="diagonal"), labels="aisle")
    result = compare(dataset, "lsh", seeds=[0])
    assert not result.failures
    assert result.settings["queries"] + result.settings["database_rows"] == 61


def test_pairs_name_a_tables_rows_by_id(shop, tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text("left,right\n007,002\n")
    assert read_dataset(shop, pairs=path).pairs.tolist() == [[7, 2]]
    path.write_text("left,right\n007,002\n003,7\n")
    with pytest.raises(HashweaveError, match="line 3: no row is called '7'"):
        read_dataset(shop, pairs=path)


def test_pairs_name_a_matrixs_rows_by_number(tmp_path):
    np.save(tmp_path / "points.npy", np.eye(4))
    assert read_dataset(tmp_path / "points.npy", pairs=[(0, 3)]).pairs.tolist() == [[0, 3]]
    with pytest.raises(HashweaveError, match="sheet is an option for tables"):
        read_dataset(tmp_path / "points.npy", sheet=1)


def test_mistakes_are_named(shop):
    with pytest.raises(HashweaveError, match="Did you mean 'aisle'"):
        read_dataset(shop, labels="asile")
    with pytest.raises(HashweaveError, match="cannot be a source"):
        read_dataset(shop, labels="aisle", sources=["aisle"])
    with pytest.raises(HashweaveError, match=r"Dataset\(views, labels\)"):
        compare({"a": np.eye(3)}, "itq")


def test_the_command_reads_a_table_and_never_overwrites_it(shop, cli, tmp_path):
    path = tmp_path / "shop.csv"
    shop.write_csv(path)
    done = cli("compare", path, "--labels", "aisle", "--kind", "maker", "category", "--seeds", "0")
    assert done.status == 0
    assert "maker (category)" in done.err
    refused = cli("compare", path, "-o", tmp_path / "shop.html")
    assert (refused.status, path.read_text()) == (1, shop.write_csv())


@pytest.mark.filterwarnings("error")
def test_pictures_are_a_view_and_are_found_beside_their_table(public_data, tmp_path):
    (tmp_path / "images").symlink_to(public_data / "openmoji" / "images")
    rows = pl.read_csv(public_data / "openmoji" / "captions.csv").gather_every(60)
    rows.select("file", "caption", "group").write_csv(tmp_path / "some.csv")
    dataset = read_dataset(tmp_path / "some.csv", labels="group")
    assert "file (image)" in dataset.notes[0]
    views = dataset._views_for(np.arange(25))
    pictures = [view for name, view in views.matrices.items() if name.startswith("file")]
    assert pictures
    assert all(len(np.unique(view, axis=0)) > 25 for view in pictures)


def test_the_views_are_those_that_build_gives_a_method(shop, tmp_path, monkeypatch):
    given, fit = [], CCA.fit
    monkeypatch.setattr(CCA, "fit", lambda *a, **options: given.append(a[1]) or fit(*a, **options))
    Collection.build(tmp_path / "shop.hw", shop, goal="topics", method="cca", bits=4)
    views = read_dataset(shop).views
    assert views.keys() == given[0].keys()
    for name, view in views.items():
        assert abs(view @ view.T - given[0][name] @ given[0][name].T).max() < 1e-6
