"""A fault is reported without reading on. Each file is cut short much further down."""

import bz2
import gzip
import lzma

import pytest

from hashweave import HashweaveError
from hashweave.tables.readers import json, open_table, read_links

LONG = b"x" * 1_000_001
ROW, RECORD = b"2,some text\n", b'{"a": "some text"}\n'


def read(path):
    return sum(map(len, open_table(path).batches()))


def write(path, head, line, megabytes=50, module=gzip):
    block = module.compress(line * (1_000_000 // len(line)))
    path.write_bytes(module.compress(head) + block * megabytes + block[:-9])
    return path


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_an_unclosed_quote(tmp_path, module):
    with pytest.raises(HashweaveError, match="line 2: a quote is not closed"):
        read(write(tmp_path / "a.csv", b'id,name\n1,"open\n', ROW, module=module))


@pytest.mark.parametrize(
    ("name", "head", "line", "message"),
    [
        ("a.csv", b'id,name\n0,caf\xe9\n1,"open\n', ROW, "line 3: a quote is not closed"),
        ("a.csv", b'"id,name\n', ROW, "line 1: a cell is longer"),
        ("a.csv", b'id,name\n1,"open', b"x", "line 2: the line is longer"),
        ("a.tsv", b"id\tname\n1\t" + LONG + b"\n", b"2\ttext\n", "line 2: the cell"),
        ("a.csv", b"c," * 2001 + b"\n", b"1," * 2001 + b"\n", "the limit is 2,000"),
        ("a.jsonl", b'{"a": "' + LONG + b'"}\n', RECORD, "line 1: the cell"),
        ("a.jsonl", RECORD + b'{"a": "open\n', RECORD, "line 2: not valid JSON"),
        ("a.json", RECORD * 2 + b'{"a": "open', b"x", "line 3: the line is longer"),
        ("a.json", b"[\n", RECORD, "a JSON document is limited"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_limit(tmp_path, monkeypatch, name, head, line, message):
    monkeypatch.setattr(json, "MAX_DOCUMENT_LENGTH", 40_000_000)
    with pytest.raises(HashweaveError, match=message):
        read(write(tmp_path / name, head, line))


def test_an_edge_list(tmp_path):
    with pytest.raises(HashweaveError, match="line 2: a cell is longer"):
        read_links(write(tmp_path / "a.txt", b"1 2\n1 " + LONG + b"\n", b"1 2\n"), str.isdigit)


def test_a_fault_far_down(tmp_path):
    head = b"id,name\n" + ROW * 750_000 + b'1,"open\n'
    with pytest.raises(HashweaveError, match="line 750002: a quote is not closed"):
        read(write(tmp_path / "a.csv", head, ROW, 150))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_cells_and_characters_may_span_chunks(tmp_path, encoding):
    cell = "café crème\n" * 50_000
    (tmp_path / "a.csv").write_text("id,name\n" + f'1,"{cell}"\n' * 20, encoding)
    batches = open_table(tmp_path / "a.csv").batches()
    assert [name == cell for batch in batches for name in batch.frame["name"]] == [True] * 20


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8", "Zoë"), ("cp1252", "Zoë Müller"), ("cp1251", "Иван Орлов")]
)
def test_the_first_accent_may_come_last(tmp_path, encoding, name):
    (tmp_path / "a.csv").write_bytes(b"id,name\n" + ROW * 200_000 + f"3,{name}\n".encode(encoding))
    table = open_table(tmp_path / "a.csv")
    assert table.estimated_rows == pytest.approx(200_000, rel=0.01)
    assert list(table.batches())[-1].frame["name"][-1] == name
    assert (table.estimated_rows, len(table.notes)) == (200_001, encoding != "utf-8")


def test_a_stray_byte_far_down_is_named_by_its_line(tmp_path):
    head = "id,name\n1,Zoë\n2,Chloé\n".encode() + ROW * 200_000 + b"3,\xe9\n"
    with pytest.raises(HashweaveError, match="line 200004: the text is not valid utf-8"):
        read(write(tmp_path / "a.csv", head, ROW))
