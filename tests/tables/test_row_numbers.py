"""Where row numbers serve as ids, an empty row keeps its number."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from hashweave.errors import InputError
from hashweave.evaluation.tables import table_dataset
from hashweave.interop import QueryEncoder, export
from hashweave.tables.readers import open_table

pytestmark = pytest.mark.filterwarnings("ignore:.*queries are numbered")

NAMES = ["ann lee", None, "bob ray", "bob ray"]
ONE, TWO = pl.DataFrame({"name": NAMES}), pl.DataFrame({"name": NAMES, "alias": NAMES})
TEXTS = {
    "blank line": "name\nann lee\n\nbob ray\nbob ray\n",
    "blank line, old line ends": "name\rann lee\r\rbob ray\rbob ray\r",
    "doubled line ends": 'name\r\r\nann lee\r\r\n""\r\r\nbob ray\r\r\nbob ray\r\r\n',
    "stray lines": "name,alias\n\nann lee,al\n , \n  \nbob ray,br\nname,alias\nbob ray,br\n,\n",
    "json": '{"name": "ann lee"}\n\n{}\n{"name": "bob ray"}\n{"name": "bob ray"}\n',
}
WRITERS = {
    "one.csv": ONE.write_csv,
    "two.csv": TWO.write_csv,
    "pandas.csv": lambda path: ONE.to_pandas().to_csv(path, index=False),
    "t.parquet": TWO.write_parquet,
    "t.jsonl": TWO.write_ndjson,
    "t.json": TWO.write_json,
    "t.xlsx": TWO.write_excel,
}
OBJECTS = {
    "columns": {"name": NAMES},
    "dicts": ONE.to_dicts(),
    "polars": TWO,
    "pandas": pd.DataFrame({"name": NAMES}),
}


@pytest.fixture(params=[*TEXTS, *WRITERS, *OBJECTS])
def table(request, tmp_path):
    if (name := request.param) in OBJECTS:
        return OBJECTS[name]
    if name in TEXTS:
        (tmp_path / name).write_bytes(TEXTS[name].encode())
    else:
        WRITERS[name](tmp_path / name)
    return tmp_path / name


@pytest.mark.filterwarnings("ignore:.*skipped the header")
def test_ids_and_query_ids(build, table):
    people = build(table)
    assert people.duplicates()["id"].to_list() == ["3", "4"]
    assert people.match(table)["query_id", "id"].rows() == [("1", "1"), ("3", "3"), ("4", "3")]
    people.upsert(table)
    assert sorted(people.search("bob ray", k=4)["id"]) == ["3", "4", "7", "8"]
    assert table_dataset(open_table(table))[1] == ["1", "3", "4"]


def test_shards_number_as_one_file_of_all_their_rows_does(tmp_path, build):
    names = [None if row % 4 == 3 else f"name {row}" for row in range(40)]
    for part in range(2):
        frame = pl.DataFrame({"name": names[20 * part : 20 * part + 20]})
        frame.write_parquet(tmp_path / f"{part}.parquet")
    people = build(tmp_path / "*.parquet", shard_rows=6)
    assert len(people) == 30
    assert all(people.get(row + 1)["name"] == name for row, name in enumerate(names) if name)
    people.upsert({"name": ["last"]})
    assert people.get(40)["name"] == "last"


@pytest.mark.filterwarnings("ignore:.*no usable source")
def test_links_name_the_same_rows(build):
    people = build({"name": ["ann", None, "bob", "cy", "di"]}, links=[(1, 4)], sources=["links"])
    assert people.similar(1, k=1)["name"][0] == "cy"


@pytest.mark.filterwarnings("ignore::hashweave.collection.CollectionWarning")
@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_a_view_may_have_a_row_for_an_empty_one_or_not(build, kind):
    names, vectors = ["ann", None, "bob", "cy"], np.array([[1, 0], [5, 5], [0, 1], [1, 0.1]])
    for view in (vectors, vectors[[0, 2, 3]]):
        people = build({"name": names}, views={"v": kind(view)}, sources=["v"])
        assert people.similar(1)["id", "name"].rows() == [("4", "cy"), ("3", "bob")]
    with pytest.raises(InputError, match="View 'v' has 2 rows, but the records has 4"):
        build({"name": names}, views={"v": kind(vectors[:2])})


def test_no_code_is_shifted_onto_another_query(build, table, tmp_path):
    export(build(TWO), tmp_path / "codes", to="npy")
    queries = ONE if type(table) is dict else table
    with pytest.raises(InputError, match="1 of the queries are empty"):
        QueryEncoder(tmp_path / "codes.model").encode(queries)
