"""A user's names and text reach the terminal as text, in every kind of message."""

import warnings

import pytest

from hashweave import Collection, HashweaveError

NAME = "a\x1b]0;title\x07\x9b2J\u202e\nError: b"
SHOWN = r"a\x1b]0;title\x07\x9b2J\u202e\nError: b"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    (tmp_path / f"{NAME}.csv").write_text("A title\n\nid,name\n1,red lamp\n2,oak chair\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ("info", NAME),
        ("build", NAME, "-o", "shop.hw"),
        ("compare", NAME),
        ("info", "shop.hw", NAME),
        ("info", f"--{NAME}"),
        (f"--{NAME}",),
    ],
)
def test_errors(cli, arguments):
    outcome = cli(*arguments)
    assert outcome.status != 0
    assert SHOWN in outcome.err.replace(r"\x0a", r"\n")  # Some versions of Typer spell it so.


def test_notes_and_results(cli):
    built = cli("build", f"{NAME}.csv", "-o", NAME)
    assert f"Note: {SHOWN}.csv" in built.err
    assert built.out.startswith(f"{SHOWN}: 2 records")
    assert f"Wrote {SHOWN}.npy\n" in cli("export", NAME, "--to", "npy", "-o", f"{NAME}.npy").err


@pytest.mark.filterwarnings("default")
def test_any_warning(cli, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda _: warnings.warn(NAME, stacklevel=1))
    assert cli("--version").err == f"Note: {SHOWN}\n"


def test_an_error_in_a_traceback_or_a_log():
    with pytest.raises(HashweaveError) as caught:
        Collection.open(NAME)
    assert SHOWN in str(caught.value)
