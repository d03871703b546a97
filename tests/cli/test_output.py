import csv
import io
import json
import subprocess
import sys

import polars as pl
import pytest
from rich.cells import cell_len

from hashweave.cli import output
from hashweave.cli.output import Format, note, print_frame, print_frames, progress

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "-2+3", "＝1"]
HARMLESS = ["-5", "+1.5e3", "-1,5", "-", "a=b", 'two\n"lines"', "é"]


def csv_rows(capsys):
    return list(csv.reader(io.StringIO(capsys.readouterr().out, newline="")))


@pytest.fixture
def terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda self: True)


def test_csv_guards_formulas_and_nothing_else(capsys):
    frame = pl.DataFrame({"=name": FORMULAS + HARMLESS}).with_columns(n=-5)
    print_frame(frame, Format.csv)
    guarded = ["'" + cell for cell in FORMULAS] + HARMLESS
    assert csv_rows(capsys) == [["'=name", "n"], *([cell, "-5"] for cell in guarded)]
    print_frame(frame, Format.csv, raw=True)
    assert csv_rows(capsys) == [["=name", "n"], *([cell, "-5"] for cell in FORMULAS + HARMLESS)]


def test_csv_has_one_header_and_lists_as_json(capsys):
    frame = pl.DataFrame({"*": [["=a", "é"], None], "^x$": [float("nan"), 0.1]})
    print_frames([frame.clear(), frame, frame.head(1)], Format.csv)
    first = ['["=a","é"]', ""]
    assert csv_rows(capsys) == [["*", "^x$"], first, ["", "0.1"], first]


def test_json_lines_are_strict_json(capsys):
    text = "=é\n\x1b\x9b\u2028"
    frame = pl.DataFrame({"*": [text], "x": [float("nan")], "^v$": [[float("inf"), 1.0]]})
    print_frames([frame, frame.clear()], Format.jsonl)
    (line,) = capsys.readouterr().out.splitlines()
    assert line.isprintable()
    assert json.loads(line) == {"*": text, "x": None, "^v$": [None, 1.0]}


def test_a_table_shows_markup_and_control_characters_as_text(capsys):
    frame = pl.DataFrame({"[red]": ["[/b]\x1b[2J\n\u202e", None], "score": [0.123456, 10.0]})
    print_frame(frame, Format.table)
    assert capsys.readouterr().out.splitlines() == [
        "[red]                   score",
        "-------------------  --------",
        r"[/b]\x1b[2J\n\u202e  0.123456",
        "                         10.0",
    ]


WIDE = pl.DataFrame(
    {"id": ["x" * 30], "name": ["東京 lamp " * 50], **{f"column{i}": ["value"] for i in range(30)}}
)


def test_a_table_fits_a_terminal_and_names_what_it_left_out(capsys, terminal):
    print_frame(WIDE, Format.table)
    out, err = capsys.readouterr()
    assert max(map(cell_len, out.splitlines())) <= 80
    assert "x" * 30 in out
    assert "東京 lamp" in out
    assert f"No room for {30 - out.count('value')} more" in err


def test_a_piped_table_has_every_value_whole_and_one_line_a_row(capsys):
    print_frame(WIDE, Format.table)
    _, _, row = capsys.readouterr().out.splitlines()
    assert row.count("value") == 30
    assert WIDE["name"][0] in row


def test_a_long_table_is_streamed_whole(capsys):
    frames = (pl.DataFrame({"n": range(start, start + 700)}) for start in range(0, 2_100, 700))
    print_frames(frames, Format.table)
    assert capsys.readouterr().out.split()[2:] == [str(n) for n in range(2_100)]


def test_a_closed_pipe_ends_quietly():
    script = (
        "import itertools, polars; from hashweave.cli.output import print_frames; "
        "print_frames(itertools.repeat(polars.DataFrame({'n': range(999)})), 'csv')"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        assert process.stdout.readline() == b"n\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_notes_go_to_standard_error_as_text(capsys):
    note("[b]\x1b[0m")
    assert capsys.readouterr() == ("", "[b]\\x1b[0m\n")


def test_progress_in_a_log_speaks_only_now_and_then(capsys, monkeypatch):
    clock = iter([0, 1, 60, 60, 61])
    with monkeypatch.context() as patch:
        patch.setattr(output.time, "monotonic", lambda: next(clock))
        with progress() as report:
            for done in (1_000, 2_000, 3_000):
                report("Encoding", done, 3_000)
    assert capsys.readouterr() == ("", "Encoding: 2,000 of 3,000\n")


def test_progress_draws_on_a_terminal(capsys, terminal):
    with progress() as report:
        report("Reading", 1, None)
        report("[/Encoding]", 5, 10)
    out, err = capsys.readouterr()
    assert out == ""
    assert "[/Encoding]" in err
    assert "5 of 10" in err


@pytest.mark.parametrize("text", ["+1 202 555 0100", "+44 (0)20 7946-0958", "+1.202.555.0100 x12"])
def test_a_telephone_number_is_no_formula(capsys, text):
    print_frame(pl.DataFrame({"a": [text, "+1+1", f"{text}+A1", "+SUM(1234567)"]}), Format.csv)
    _, *cells = capsys.readouterr().out.splitlines()
    assert cells == [text, "'+1+1", f"'{text}+A1", "'+SUM(1234567)"]
