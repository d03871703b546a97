import datetime as dt
import gzip
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from hashweave.errors import FileError, InputError
from hashweave.tables.readers import json as json_reader
from hashweave.tables.readers import open_table, read_links

RECORDS = [
    {"id": "007", "n": 7, "x": 0.1, "ok": True, "tags": ["a", "b"], "vector": [0.5, 1.0]},
    {"id": "é", "n": None, "x": None, "ok": None, "tags": None, "vector": None},
    {"id": "3", "n": -2, "x": 2.0, "ok": False, "tags": [], "vector": [2.0, 3.0]},
]
FRAME = pl.DataFrame(RECORDS)


def whole(source, **options):
    # Joining fails unless every batch has the same types.
    return pl.concat(batch.frame for batch in open_table(source, **options).batches(2))


def positions(table):
    return [int(position) for batch in table.batches(2) for position in batch.positions]


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("kind", ["parquet", "json", "ndjson"])
@pytest.mark.parametrize("name", ["t[1].{}", "t.{}.gz", "nameless"])
def test_typed_files_keep_their_types(tmp_path, kind, name):
    getattr(FRAME, f"write_{kind}")(tmp_path / "plain")
    content = (tmp_path / "plain").read_bytes()
    path = written(
        tmp_path / name.format(kind), gzip.compress(content) if "gz" in name else content
    )
    assert whole(path).schema == FRAME.schema
    assert whole(path).to_dicts() == RECORDS


@pytest.mark.parametrize(
    "make",
    [
        lambda: FRAME,
        FRAME.lazy,
        lambda: RECORDS,
        lambda: iter(RECORDS),
        lambda: FRAME.to_dict(as_series=False),
        FRAME.to_dict,
        lambda: pd.DataFrame(RECORDS).astype({"n": "Int64"}),
        lambda: pd.DataFrame(RECORDS).astype({"n": "Int64"}).set_index("id"),
        lambda: open_table(RECORDS),
    ],
)
def test_python_objects_can_be_read_twice(make):
    table = open_table(make())
    assert whole(table).schema == FRAME.schema
    assert whole(table).to_dicts() == RECORDS
    assert (positions(table), table.estimated_rows) == ([1, 2, 3], 3)
    assert table.locate(3) == "row 3"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, "a", 2.5, True], ["1", "a", "2.5", "true"]),
        ([1, 2.5], [1.0, 2.5]),
        ([2**64, 1], ["18446744073709551616", "1"]),
        ([2**53 + 1, 0.5], ["9007199254740993", "0.5"]),
        ([2**53 + 1, None], [2**53 + 1, None]),
        (["a", float("nan"), pd.NA, pd.NaT], ["a", None, None, None]),
        ([np.int32(1), np.float32(0.5)], [1.0, 0.5]),
        ([np.array([1, 2]), (0.5, None)], [[1.0, 2.0], [0.5, None]]),
        ([np.array([0.5, 1]), np.array([2.0, 3])], [[0.5, 1.0], [2.0, 3.0]]),
        ([[], ["a", 1], {"c", "b"}], [[], ["a", "1"], ["b", "c"]]),
        ([{"é": [1]}, [[1]]], ['{"é": [1]}', "[[1]]"]),
        ([dt.date(2024, 1, 2), Decimal("1.10"), b"\xff"], ["2024-01-02", "1.10", "ff"]),
    ],
)
def test_python_values_lose_nothing(values, expected):
    records = [{"row": row, "value": value} for row, value in enumerate(values)]
    for source in (records, {"row": range(len(values)), "value": values}):
        assert repr(whole(source)["value"].to_list()) == repr(expected)


def test_other_frame_types_become_exact_text(tmp_path):
    frame = pl.DataFrame(
        {
            "*": [dt.datetime(2024, 1, 2, 3, 4, 5)],
            "^day$": [dt.date(2024, 1, 2)],
            "span": [dt.timedelta(hours=1)],
            "money": [Decimal("1.10")],
            "huge": pl.Series([2**64 - 1], dtype=pl.UInt64),
            "small": pl.Series([5], dtype=pl.UInt64),
            "kind": pl.Series(["a"], dtype=pl.Categorical),
            "nested": [{"a": 1}],
            "array": np.ones((1, 2), np.float32),
            "nothing": [None],
        }
    )
    expected = ("2024-01-02 03:04:05", "2024-01-02", "1:00:00", "1.10", str(2**64 - 1), 5, "a")
    frame.write_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert whole(source).row(0) == (*expected, '{"a": 1}', [1.0, 1.0], None)


def test_parquet_rows_are_numbered_across_slices(tmp_path):
    pl.DataFrame({"n": range(1, 9_001)}).write_parquet(tmp_path / "t.parquet", row_group_size=700)
    batches = list(open_table(tmp_path / "t.parquet").batches(1_000))
    assert [n for batch in batches for n in batch.frame["n"]] == list(range(1, 9_001))
    assert all(batch.frame["n"].to_list() == batch.positions.tolist() for batch in batches)


@pytest.mark.parametrize(
    ("series", "name"),
    [
        (pd.Series(["a", None, "b"], name="word"), "word"),
        (pd.Series(["a", None, "b"], name=3), "3"),
        (pd.Series(["a", None, "b"]), "0"),
        (pl.Series("word", ["a", None, "b"]), "word"),
        (pl.Series(["a", None, "b"]), "column_1"),
    ],
)
def test_a_series_is_a_table_of_one_column(series, name):
    assert whole(series).to_dict(as_series=False) == {name: ["a", "b"]}
    assert positions(open_table(series)) == [1, 3]


def test_a_generator_may_reuse_its_dict():
    def records():
        record = {}
        for record["n"] in range(3):
            yield record

    assert whole(records())["n"].to_list() == [0, 1, 2]


@pytest.mark.parametrize("last", ["x", 2])
def test_late_json_keys_and_types_count(tmp_path, monkeypatch, last):
    monkeypatch.setattr(json_reader, "BLOCK_LENGTH", 20)
    content = '{"a": 1}\n' * 5 + "\n" + json.dumps({"a": last, " late": "😀", "f": float("nan")})
    table = open_table(written(tmp_path / "t.jsonl", content))
    assert whole(table).rows() == [(type(last)(1), None, None)] * 5 + [(last, "😀", None)]
    assert (table.columns, positions(table)) == (["a", "late", "f"], [1, 2, 3, 4, 5, 7])


PAIR = [{"id": "a", "n": 1}, {"id": "b", "n": 2}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(PAIR, indent=2).encode("utf-16"),
        json.dumps({"count": 2, "items": PAIR}),
        json.dumps({"id": ["a", "b"], "n": [1, 2]}),
        json.dumps({"a": {"n": 1}, "b": {"n": 2}}),
        "\n".join(json.dumps(record, indent=1) for record in PAIR),
        "\r\n".join(map(json.dumps, PAIR)),
        *(pd.DataFrame(PAIR).to_json(orient=orient) for orient in ["columns", "split"]),
    ],
)
def test_shapes_of_json(tmp_path, content):
    assert whole(written(tmp_path / "t.json", content)).to_dicts() == PAIR


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", '{"a": 1}\n{"a": \n', "line 2: not valid JSON"),
        ("t.jsonl", '{"a": 1}\n{"a": 1} {"a": 2}\n', "line 2: .*More text"),
        ("t.jsonl", '{"a": 1}\n[1]\n', "line 2: a record must map"),
        ("t.jsonl", '{"a": 1, "a": 2}\n', "line 1: .*'a' twice"),
        ("t.jsonl", '{"a": "x"}\n{"a": "\\ud800"}\n', "line 2: .*surrogate"),
        ("t.json", '[\n{"a": 1},\n]', "line [23]: not valid JSON"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("t.json", '{"a": [{"x": 1}], "b": [{"x": 1}]}', "several lists"),
        ("t.json", json.dumps([{f"k{i}": 1} for i in range(2_001)]), "the limit is 2,000"),
        ("t.json", "", "empty"),
        ("t.json", '{"a": [1], "b": [1, 2]}', "'b' has 2 values"),
        ("t.json", '{"a": ["x", "\\ud800"]}', "surrogate"),
        ("t.json", '{"a": ["\\ud800", "x"]}', "surrogate"),
        ("t.json", '{"a": [["x"], ["\\ud800"]]}', "surrogate"),
        ("t.parquet", "PAR1 and no more", "not a readable Parquet"),
        ("t.xlsx", "PK\x03\x04 and no more", "not a readable workbook"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_in_typed_files(tmp_path, name, content, message):
    with pytest.raises(FileError, match=message):
        whole(written(tmp_path / name, content))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"name": "lamp"}, "put it in a list"),
        ({"a": [1], "b": [1, 2]}, "'b' has 2 values"),
        ([{"a": 1}, "b"], "row 2: a record must map"),
        (7, "type int"),
    ],
)
def test_faults_in_python_objects(source, message):
    with pytest.raises(InputError, match=message):
        open_table(source)


def workbook(path, sheets, corner=(0, 0)):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
    return path


def test_excel_cells_come_out_as_shown(tmp_path):
    day = dt.date(2024, 1, 2)
    rows = [
        ["Stock"],
        [],
        ["id", "n", "x", "ok", "day", "mixed", "odd", "code", None, "n"],
        [7, 7, 1e-12, True, day, True, day, "007", None, 1],
        [],
        ["007", 123456789012345, 2, False, day, 2.5, 3, "NA", None, None],
    ]
    table = open_table(workbook(tmp_path / "t.xlsx", {"S": rows}, corner=(2, 1)))
    assert table.columns == ["id", "n", "x", "ok", "day", "mixed", "odd", "code", "n_2"]
    assert repr(whole(table).rows()) == repr(
        [
            ("7", 7, 1e-12, True, "2024-01-02", "true", "2024-01-02 00:00:00", "007", 1),
            ("007", 123456789012345, 2.0, False, "2024-01-02", "2.5", "3", "NA", None),
        ]
    )
    assert positions(table) == [6, 8]


def test_choosing_a_sheet(tmp_path):
    sheets = {"Blank": [], "Notes": [["Read me"], ["first"]], "Data": [["a", "b"], [1, 2]]}
    path = workbook(tmp_path / "t.xlsx", sheets)
    assert whole(path).rows() == [(1, 2)]
    assert "not 'Blank', 'Notes'" in open_table(path).notes[0]
    assert whole(path, sheet="Notes").rows() == whole(path, sheet=2).rows() == [("first",)]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        open_table(path, sheet="data")
    with pytest.raises(FileError, match="'Blank' is empty"):
        open_table(path, sheet="Blank")


def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", "x")
    with pytest.raises(FileError, match="XFD1048576"):
        open_table(tmp_path / "t.xlsx")


IS_ID = {"1", "2", "03", "#4", "a b"}.__contains__


@pytest.mark.parametrize(
    "content",
    [
        "1\t2\n2\t03\n",
        "  1   2\r\n2 03",
        "# Nodes: 3\n% Edges: 2\n\n1 2\n2 03\n",
        "citing,cited\n1,2\n2,03\n",
        "Links\n\nciting;cited\n1; 2\n2; 03\n",
        '"1","2"\n"2","03"\n',
        "1 2 0.5\n2 03 1\n",
        "weight,target,source\n9,2,1\n9,03,2\n",
        ",a,b\n0,1,2\n1,2,03\n",
        '{"a": 1, "b": "2"}\n{"a": 2, "b": "03"}\n',
    ],
)
def test_forms_of_edge_lists(tmp_path, content):
    links = read_links(written(tmp_path / "links.txt", content), IS_ID)
    assert links.columns == ["source", "target"]
    assert whole(links).rows() == [("1", "2"), ("2", "03")]


def test_links_that_look_like_headers_or_comments_are_kept(tmp_path):
    links = read_links(written(tmp_path / "l", "8\t9\n# note\n#4\ta b\n"), IS_ID)
    assert (whole(links).rows(), positions(links)) == ([("8", "9"), ("#4", "a b")], [1, 3])


@pytest.mark.parametrize(
    "source", [[(1, "2")], np.array([[1, 2]]), {"a": [1.0], "b": [2]}, pl.DataFrame([[1], [2]])]
)
def test_links_from_python(source):
    assert whole(read_links(source, IS_ID)).rows() == [("1", "2")]


@pytest.mark.parametrize("content", ["1 2\n2\n", "1,2\n2,\n", "1 2\n1 2 03\n"])
def test_a_broken_link_is_named(tmp_path, content):
    with pytest.raises(FileError, match="line 2"):
        whole(read_links(written(tmp_path / "l", content), IS_ID))


def test_a_workbook_of_links_does_not_lose_its_first_row(tmp_path):
    with pytest.raises(FileError, match="first row is a link"):
        read_links(workbook(tmp_path / "l.xlsx", {"S": [[1, 2], [2, 1]]}), IS_ID)


def test_cora_citations(public_data):
    path = public_data / "originals" / "cora.cites"
    expected = [tuple(line.split()) for line in path.read_text().splitlines()]
    assert next(read_links(path, str.isdigit).batches()).frame.rows() == expected
