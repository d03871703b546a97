import bz2
import csv
import gzip
import io
import lzma
import os
import threading

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hashweave.errors import FileError, InputError
from hashweave.tables.readers import MAX_CELL_LENGTH, MAX_COLUMNS, delimited, open_table

CLEAN = 'id,name,price\n007,"Café, large",$3.50\nb2,"5"" disk",\n3,Señor,12\n'
ROWS = [("007", "Café, large", "$3.50"), ("b2", '5" disk', None), ("3", "Señor", "12")]
SEMICOLONS = 'id;name;price\n007;Café, large;$3.50\nb2;"5"" disk";\n3;Señor;12\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = open_table(path, **options)
        batches = list(table.batches())
        rows = [row for batch in batches for row in batch.frame.rows()]
        return table, rows, [int(line) for batch in batches for line in batch.positions]

    return read


FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "ctrl-z": CLEAN + "\x1a",
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "tabs, unquoted": SEMICOLONS.replace(";", "\t").replace('"5"" disk"', '5" disk'),
    "pipes": SEMICOLONS.replace(";", "|"),
    "declared": "sep=:\n" + SEMICOLONS.replace(";", ":"),
    "spaced": 'id, name, price\n007, "Café, large", $3.50\nb2, "5"" disk", \n3, Señor, 12\n',
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "title": "Stock list\n\n" + CLEAN,
    "padded title": "Stock list,,\n,,\n" + CLEAN,
    "title with a comma": "Stock, all shops\n\n" + CLEAN,
    "title over semicolons": "Stock, all shops\n" + SEMICOLONS,
    "details": "Exported:,2024-01-01\nBy:,till 4\n" + CLEAN,
    "comments": "# exported\n# by till 4\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n3", "\n\n,,\n  \n3") + "\n\n",
    "joined files": CLEAN.replace("\n3", "\n\ufeffid,name,price\n3"),
    "padded names": CLEAN.replace("id,name,price", "id ,name ,price "),
    **{
        name: CLEAN.encode(name)
        for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"]
    },
    **{kind.__name__: kind.compress(CLEAN.encode()) for kind in (gzip, bz2, lzma)},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_messy_file_gives_the_clean_result(read, form):
    table, rows, _ = read(FORMS[form])
    assert (table.columns, rows) == (["id", "name", "price"], ROWS)


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.text('a,"\n\r é\t\ufeff', max_size=4), min_size=2, max_size=2)),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, 16, 10_000]),
)
def test_cells_and_lines_survive_any_block_boundary(tmp_path_factory, cells, quoting, block):
    rows = [[str(number), *row] for number, row in enumerate(cells)]
    out, lines = io.StringIO(), []
    writer = csv.writer(out, quoting=quoting)
    writer.writerow(["id", "x", "y"])
    for row in rows:
        lines.append(len(out.getvalue().splitlines()) + 1)
        writer.writerow(row)
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_bytes(out.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_LENGTH", block)
        batches = list(open_table(path).batches(3))
    assert [list(row) for batch in batches for row in batch.frame.rows()] == [
        [cell or None for cell in row] for row in rows
    ]
    assert [line for batch in batches for line in batch.positions] == lines


def test_lines_count_titles_breaks_and_empty_rows(read):
    table, _, lines = read('Title\n\nid,text\n1,"a\nb"\n\n2,c\n')
    assert lines == [4, 7]
    assert table.locate(7).endswith("t.csv, line 7")
    assert "'Title'" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ("name\nlamp\n\nred; tall\n", ["name"], [("lamp",), ("red; tall",)]),
        ('name\n"Lee, A"\n"Wu, B"\n', ["name"], [("Lee, A",), ("Wu, B",)]),
        ("tags\na|b\n", ["tags"], [("a|b",)]),
        ("id,tags\n1,a|b|c\n2,d|e|f\n", ["id", "tags"], [("1", "a|b|c"), ("2", "d|e|f")]),
        ("id;price\n1;2,5\n2;3,5\n", ["id", "price"], [("1", "2,5"), ("2", "3,5")]),
        ("id;size, cm\n1;2\n2;3\n", ["id", "size, cm"], [("1", "2"), ("2", "3")]),
        (",name\n0,a\n1,b\n", ["column_1", "name"], [("0", "a"), ("1", "b")]),
        ("a,b,\nx,y,z\nu,v,w\n", ["a", "b", "column_3"], [("x", "y", "z"), ("u", "v", "w")]),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], [("1", "2", "3")]),
        ("*,^a$,#\n1,2,3\n,,\n", ["*", "^a$", "#"], [("1", "2", "3")]),
        ('id\tq\n1\t"Hi" she said\n2\tb\n', ["id", "q"], [("1", '"Hi" she said'), ("2", "b")]),
        ("^a$,*\n1,2\n^a$,*\n", ["^a$", "*"], [("1", "2")]),
        ("By,ERP\nYear,2024\n\nid,a\n1,x\n2,y\n", ["id", "a"], [("1", "x"), ("2", "y")]),
        ("n,a\n\nNA,x\n1,y\n2,z\n", ["n", "a"], [("NA", "x"), ("1", "y"), ("2", "z")]),
        ("a,b\n#1, NA \n", ["a", "b"], [("#1", " NA ")]),
        ("id,name\n", ["id", "name"], []),
    ],
)
def test_awkward_tables(read, content, columns, rows):
    table, found, _ = read(content)
    assert (table.columns, found) == (columns, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "4,a,b,c\n", "line 5: the row has 4 cells.*'c'"),
        (CLEAN + "4,a\n5,b,c\n", "line 5: the row has 2 of"),
        ("id,name\n1,a,b\n2,c,d\n", "line 2: the row has 3 cells"),
        (CLEAN + '4,"open,1\n5,b,2\n', "line 5: a quote is not closed"),
        (CLEAN + '4,"open,1\n5,"b",2\n', "line 5: a quoted cell"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        ("name\nSmith, John\nDoe, Jane\n", "line 2: the row has 2 cells"),
        ("", "empty"),
        (" \n\n", "empty"),
        (bytes(range(256)), "not text"),
        ("<!DOCTYPE html><p>Not found", "HTML"),
        ("a,b\n1," + "x" * (MAX_CELL_LENGTH + 1), "line 2: the cell in column 'b' is longer"),
        (",".join(f"c{i}" for i in range(MAX_COLUMNS + 1)), "the limit is 2,000"),
        (gzip.compress(b"a\n" + b"x" * 34_000_000, 1), "line 2: the line is longer"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_fault_is_named_with_its_line(read, content, message):
    with pytest.raises(FileError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN + "Total,,15.5\n", "line 5 looks like a row of totals"),
        ("id,mass\n,kg\n1,2.5\n", "line 2 looks like a row of units"),
        ("1,lamp\n2,desk\n", "holds the number '1'"),
        ("a,a\n1,2\n", "column 2 repeats 'a'"),
        (FORMS["joined files"], "repeated, in line 4"),
        (FORMS["latin-1"], "read as cp1252"),
    ],
)
def test_each_decision_is_noted_once(read, content, note):
    table, _, _ = read(content)
    list(table.batches())
    assert [note in line for line in table.notes] == [True]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Åsa Ødegård"),
        ("cp1252", "Sony®"),
        ("cp1252", "£5 – “São João”"),
        ("cp1251", "Настольная лампа с абажуром"),
        ("shift_jis", "東京の机と椅子です"),
        ("gbk", "北京大学的学生在图书馆"),
    ],
)
def test_legacy_encodings_are_recognised_even_late_in_a_file(read, encoding, text):
    content = "id,name\n" + "1,plain\n" * 2_000 + f"2,{text}\n"
    assert read(content.encode(encoding))[1][-1] == ("2", text)


@pytest.mark.parametrize("symbol", "®©°½£€™")
def test_a_rare_symbol_among_english_words(read, symbol):
    names = ["steel kettle", "desk lamp", "garden hose"] * 100
    names[40::90] = [f"Brightline{symbol} reading light", f"oak shelf 3{symbol}", f"mug {symbol}"]
    content = "id,name\n" + "".join(f"{row},{name}\n" for row, name in enumerate(names))
    assert [name for _, name in read(content.encode("cp1252"))[1]] == names


def test_options_overrule_guesses(read):
    content = "id:name\n1:żółć\n".encode("iso8859-2")
    assert read(content, encoding="latin2", separator=":")[1] == [("1", "żółć")]
    for options in [{"encoding": "rot13"}, {"separator": "::"}, {"sheet": "x"}]:
        with pytest.raises(InputError):
            read(CLEAN, **options)


def test_long_cells_make_short_batches(tmp_path):
    frame = pl.DataFrame({"text": ["x" * 500_000] * 80})
    frame.write_csv(tmp_path / "long.csv")
    frame.write_parquet(tmp_path / "long.parquet")
    for source in (tmp_path / "long.csv", tmp_path / "long.parquet", frame):
        lengths = [len(batch) for batch in open_table(source).batches()]
        assert sum(lengths) == 80
        assert max(lengths) <= 32


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_can_be_read_twice(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    table = open_table(pipe)
    assert [next(table.batches()).frame.rows() for _ in range(2)] == [ROWS, ROWS]


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(FileError, match="Cannot read"):
            open_table(path)


@pytest.mark.parametrize("name", ["abt_buy/Abt.csv", "dblp_acm/DBLP.csv"])
def test_public_latin_1_files(public_data, name):
    with (public_data / name).open(encoding="latin-1", newline="") as file:
        expected = [tuple(cell or None for cell in row) for row in csv.reader(file)]
    table = open_table(public_data / name)
    assert [row for batch in table.batches() for row in batch.frame.rows()] == expected[1:]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Zoë Hart", "Noël Sutton"]),
        ("cp1252", ["Chloé Ashford"]),
        ("cp1252", ["Niccolò Radley", "Nicolò Sutton"]),
        ("cp1252", ["Müller"]),
        ("cp1250", ["Łukasz Wałęsa", "Małgorzata Wiśniewska", "Paweł Dąbrowski"]),
        ("cp1250", ["Ivan Kovačić", "Đuro Babić", "Željko Marić", "Ana Jurić"]),
        ("cp1250", ["Kovács Győző", "Szűcs Erzsébet", "Tóth Gergő", "Németh Ákos"]),
        ("cp1253", ["Γιώργος Παπαδόπουλος", "Αθήνα"]),
        ("cp1254", ["Şükrü Çağlayan", "Işık Yılmaz"]),
    ],
)
def test_a_few_names_in_a_code_page(read, encoding, names):
    content = "id,name\n" + "".join(f"{row},{name}\n" for row, name in enumerate(names))
    assert [name for _, name in read(content.encode(encoding))[1]] == names


@pytest.mark.parametrize("name", ["Muñoz", "Иван", "東京"])
@pytest.mark.parametrize("line", [2, 12])
def test_a_stray_byte_in_utf8_is_refused_by_its_line(read, name, line):
    lines = [b"id,name", *[f"1,{name}".encode()] * 10]
    lines.insert(line - 1, b"2,Ren\xe9 Hale")
    with pytest.raises(FileError, match=f"line {line}: the text is not valid utf-8"):
        read(b"\n".join(lines))
