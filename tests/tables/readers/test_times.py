"""Times and far dates in workbooks, Parquet files and frames, and columns of odd types."""

import datetime as dt
import json
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from hashweave.errors import FileError
from hashweave.tables.readers import open_table

TIME, SPAN, DATE = "hh:mm", "[h]:mm", "yyyy-mm-dd"
LAST, FIRST = dt.datetime(9999, 12, 31, 23, 59, 59), dt.datetime(1500, 6, 1)
RECENT = dt.datetime(2024, 1, 2, 3, 4, 5, 500_000)


def column(source, name="x"):
    return [cell for batch in open_table(source).batches() for cell in batch.frame[name].to_list()]


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([(0.5, TIME), (0, TIME), (1.5 / 86400, TIME)], ["12:00:00", "00:00:00", "00:00:01.500"]),
        ([(1.5, SPAN), (-0.25, SPAN), (100, SPAN)], ["36:00:00", "-06:00:00", "2400:00:00"]),
        ([(2, SPAN), ("late", ""), (0, ""), (True, "")], ["48:00:00", "late", "0", "true"]),
        ([(0.25, TIME), (1.25, TIME), (None, "")], ["06:00:00", "30:00:00", None]),
        ([(1.5, SPAN), (0.5, TIME), (RECENT.date(), DATE)], ["36:00:00", "12:00:00", "2024-01-02"]),
        ([(dt.date(1904, 1, 2), DATE), (LAST.date(), DATE)], ["1904-01-02", "9999-12-31"]),
        ([(dt.date(1904, 1, 1), DATE), (RECENT.date(), DATE)], ["1904-01-01", "2024-01-02"]),
        ([("1899-12-31 06:00:00", ""), (5, "")], ["1899-12-31 06:00:00", "5"]),
    ],
)
def test_excel_times_and_durations(tmp_path, date_1904, cells, expected):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": date_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 2, ["n", "x"])
        for row, (value, form) in enumerate(cells, 2):
            sheet.write(row, 2, row)
            sheet.write(row, 3, value, book.add_format({"num_format": form}))
    assert column(tmp_path / "t.xlsx") == expected
    assert column(tmp_path / "t.xlsx", "n") == list(range(2, 2 + len(cells)))


def test_cells_with_only_a_format_do_not_count_towards_the_limit(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["x", "lamp"])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    with zipfile.ZipFile(tmp_path / "t.xlsx") as archive:
        assert b"A1:XFD1048576" in archive.read("xl/worksheets/sheet1.xml")
    assert column(tmp_path / "t.xlsx") == ["lamp"]


def parquet(folder, values, **options):
    table = pa.table({"n": range(len(values)), "x": values})
    pq.write_table(table, folder / "t.parquet", **options)
    return folder / "t.parquet"


def test_spark_timestamps_beyond_nanoseconds(tmp_path):
    moments = [RECENT] * 300 + [LAST, FIRST, None]
    nested = [{"at": [moment]} for moment in moments]
    data = pa.table({"n": range(303), "x": moments, "list": [[x] for x in moments], "deep": nested})
    path = tmp_path / "t.parquet"
    pq.write_table(data, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert column(path)[299:] == [f"{RECENT}000", str(LAST), str(FIRST), None]
    assert column(path, "list")[300] == [f"{LAST}.000000"]
    assert json.loads(column(path, "deep")[301]) == {"at": [str(FIRST)]}


def test_the_last_nanosecond_is_kept_with_a_note(tmp_path):
    table = open_table(parquet(tmp_path, pa.array([2**63 - 1], pa.timestamp("ns"))))
    assert column(table) == [str(pd.Timestamp.max)]
    assert "out of range" in table.notes[0]


@pytest.mark.parametrize(
    ("count", "kind", "text"),
    [
        (1_500, pa.timestamp("ms", "Europe/Paris"), "1970-01-01 01:00:01.500000+01:00"),
        (1_000_000_001, pa.timestamp("ns"), "1970-01-01 00:00:01.000000001"),
        (253_402_300_800_000, pa.timestamp("ms"), "+10000-01-01 00:00:00"),
        (2**63 - 1, pa.timestamp("us"), "294247-01-10T04:00:54.775807"),
        (2**31 - 1, pa.date32(), "5881580-07-11"),
        (2**62, pa.duration("ms"), f"{2**62} milliseconds"),
        (1_500, pa.time32("ms"), "00:00:01.500000"),
    ],
)
def test_any_moment_at_any_depth(tmp_path, count, kind, text):
    nested = pa.struct([("*", pa.list_(pa.struct([("at", kind)])))])
    values = pa.array([{"*": [{"at": count}, None]}, {"*": []}, None], nested)
    for source in (parquet(tmp_path, values), pl.DataFrame({"n": [1, 2, 3], "x": values})):
        assert column(source) == [json.dumps({"*": [{"at": text}, None]}), '{"*": []}', None]
    assert column(parquet(tmp_path, pa.array([count], kind)))[0][:8] == text[:8]
    mapped = pa.array([[("k", count)]], pa.map_(pa.string(), kind))
    assert text in column(parquet(tmp_path, mapped))[0]


def test_far_dates_in_pandas():
    frame = pd.DataFrame({"x": np.array(["1500-06-01", "12000-01-01"], "M8[s]")})
    assert column(frame) == ["1500-06-01 00:00:00", "12000-01-01 00:00:00"]


class Geometry(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return b"{}"

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()


POINT = b"\1\1\0\0\0" + bytes(16)
PLACES = Geometry().wrap_array(pa.array([POINT]))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (PLACES, POINT.hex()),
        (pa.array(['{"a": 1}'], pa.json_()), '{"a": 1}'),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((1, 2))), [1.0, 1.0]),
        (pa.array([[3]], pa.list_view(pa.int8())), [3]),
        (pa.array([0], pa.timestamp("ms", "+05:30")), "1970-01-01 00:00:00+00:00"),
    ],
)
def test_logical_and_extension_types(tmp_path, values, expected):
    assert column(parquet(tmp_path, values)) == [expected]


def test_a_geometry_names_its_extra(tmp_path, monkeypatch):
    path = parquet(tmp_path, PLACES)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(FileError, match=r"does not know a type.*'parquet' extra"):
        open_table(path)


@pytest.mark.parametrize(
    "values", [pa.array([b"\xff"]).view(pa.string()), pa.array([1], pa.decimal256(60, 2))]
)
def test_a_column_that_cannot_be_read_is_left_out(tmp_path, values):
    table = open_table(parquet(tmp_path, values))
    assert (table.columns, column(table, "n")) == (["n"], [0])
    assert "left out the column 'x'" in table.notes[0]


@pytest.mark.parametrize(("end", "cause"), [(b"", "cut short"), (b"PARE", "encrypted")])
def test_the_cause_of_a_refusal(tmp_path, end, cause):
    path = parquet(tmp_path, [1])
    path.write_bytes(path.read_bytes()[:-4] + end)
    with pytest.raises(FileError, match=cause):
        open_table(path)
