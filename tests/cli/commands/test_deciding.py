import io
import os
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.duplicated import duplicated, truth_of

TABLE, WHO = duplicated(100, 60)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("people.csv")
    truth_of(TABLE, WHO).write_csv("truth.csv")
    TABLE[:80].rename({"city": "town"}).write_csv("ours.csv")
    TABLE[40:].write_csv("theirs.csv")


def frame(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out), infer_schema=False)


def test_dedupe_prints_every_row_as_typed_and_a_summary(cli, tmp_path):
    outcome = cli("dedupe", "people.csv", "--format", "csv", "--truth", "truth.csv", "-o", "r.html")
    assert frame(outcome).drop("cluster", "probability").equals(TABLE.cast(pl.String))
    assert "160 records make 100 clusters" in outcome.err
    assert "Expected precision" in outcome.err
    assert "F1 1.000" in outcome.err
    assert "Borderline pairs" in (tmp_path / "r.html").read_text()
    assert len(frame(cli("dedupe", "people.csv", "--format", "csv", "--merge"))) == 100
    assert "evidence.born" in frame(cli("dedupe", "people.csv", "--format", "csv", "--pairs"))
    assert len(list(tmp_path.iterdir())) == 5


def test_a_review_keeps_its_answers_for_the_next_run(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\nwhat\ns\nYES\ny\ny\nn\nq\n"))
    outcome = cli("dedupe", "people.csv", "--review", "--answers", "said.csv", "--format", "csv")
    said = pl.read_csv("said.csv", infer_schema=False)["left_id", "right_id", "same"]
    assert said["same"].to_list() == ["no", "yes", "yes", "yes", "no"]
    assert outcome.err.count("street") == 7
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    later = cli("dedupe", "people.csv", "--review", "--answers", "said.csv", "--format", "csv")
    for result in (outcome, later):
        clusters = dict(frame(result).select("id", "cluster").rows())
        assert all((clusters[a] == clusters[b]) == (same == "yes") for a, b, same in said.rows())


def test_a_review_writes_no_id_as_a_formula(cli, monkeypatch):
    TABLE.with_columns(id=pl.format("={}", "id")).write_csv("people.csv")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\nq\n"))
    cli("dedupe", "people.csv", "--review", "--answers", "said.csv")
    said = pl.read_csv("said.csv")
    assert {id[:2] for id in [*said["left_id"], *said["right_id"]]} == {"'="}
    later = frame(cli("dedupe", "people.csv", "--answers", "said.csv", "--format", "csv"))
    clusters = dict(later.select("id", "cluster").rows())
    assert [clusters[a] == clusters[b] for a, b, *_ in said.rows()] == [False, True]


def test_link_prints_the_alignment_and_takes_a_collection(cli):
    outcome = cli("link", "ours.csv", "theirs.csv", "--format", "csv")
    assert "town = city" in outcome.err
    assert len(frame(outcome)) == 80
    assert frame(outcome)["right_id"].count() >= 40
    assert "Not compared: town" in cli("link", "ours.csv", "theirs.csv", "--align", "town=").err
    cli("build", "theirs.csv", "-o", "theirs.hw")
    stored = frame(cli("link", "ours.csv", "theirs.hw", "--format", "csv"))
    assert stored["right_id"].equals(frame(outcome)["right_id"])
    assert len(frame(cli("dedupe", "theirs.hw", "--format", "csv"))) == 120
    assert "--weight is for build" in cli("dedupe", "theirs.hw", "--weight", "city", "2").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--review"], "--answers"),
        (["--answers", "none.csv"], "none.csv"),
        (["--truth", "ours.csv", "--id", "phone"], "Give"),
    ],
)
def test_mistakes_are_named(cli, arguments, message):
    outcome = cli("dedupe", "people.csv", *arguments)
    assert outcome.status == 1
    assert message in outcome.err


def test_rows_are_written_to_parquet_with_their_types_and_to_csv_as_printed(cli, tmp_path):
    typed = TABLE.with_columns(
        pl.col("born").str.to_date(strict=False),
        pl.col("id").cast(pl.UInt16),
        tags=pl.concat_list("city"),
        paid=pl.lit("1.50").cast(pl.Decimal(6, 2)),
    )
    typed.write_parquet("people.parquet")
    outcome = cli("dedupe", "people.parquet", "-o", "rows.parquet", "-o", "rows.csv")
    assert (outcome.status, outcome.out) == (0, "")
    written = pl.read_parquet("rows.parquet")
    assert_frame_equal(written.drop("cluster", "probability"), typed)
    assert written["cluster"].n_unique() == 100
    printed = cli("dedupe", "people.parquet", "--format", "csv").out
    assert (tmp_path / "rows.csv").read_text() == printed
    assert cli("dedupe", "people.parquet", "--merge", "-o", "rows.parquet").status == 0
    assert pl.read_parquet("rows.parquet").height == 100
    assert cli("link", "ours.csv", "theirs.csv", "-o", "rows.csv").status == 0
    assert pl.read_csv("rows.csv")["right_id"].count() > 40


def test_a_csv_keeps_its_leading_zeros_in_parquet(cli):
    assert cli("dedupe", "people.csv", "-o", "rows.parquet").status == 0
    assert pl.read_parquet("rows.parquet")["phone"].equals(TABLE["phone"])


@pytest.mark.parametrize(
    ("given", "output", "problem"),
    [
        ("people.csv", "people.csv", "is an input"),
        ("people.csv", "theirs.csv", "--force"),
        ("people.csv", "truth.csv", "--force"),
        ("people.csv", "none/rows.csv", "there is no folder"),
        ("people.csv", "rows.txt", "-o takes a .parquet or .csv"),
        ("*rs.csv", "others.csv", "would be read as a part"),
    ],
)
def test_an_output_replaces_nothing_else(cli, tmp_path, given, output, problem):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = cli("dedupe", given, "-o", output)
    assert outcome.status
    assert problem in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


STOPPED = """
import os, signal, time
from hashweave._system import workspace
from hashweave.cli.main import main
from hashweave.entities import judged

def stop(*given):
    print(len(os.listdir(os.environ["TMPDIR"])), flush=True)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(60)

workspace._MOST_HELD_CELLS, judged.plausible = 0, stop
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="a process there is not told to stop")
def test_a_run_that_is_told_to_stop_leaves_no_work_behind(cli, tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-c", STOPPED, "dedupe", "people.csv"]
    done = subprocess.run(command, env=os.environ | {"TMPDIR": str(folder)}, capture_output=True)
    assert (done.returncode, done.stderr) == (143, b"")
    assert int(done.stdout) > 0
    assert not [*folder.iterdir()]


def test_several_tables_are_reviewed_explained_and_merged(cli, monkeypatch):
    both = "dedupe", "ours.csv", "theirs.csv", "--format", "csv"
    rows = frame(cli(*both))
    assert rows["table"].to_list() == ["ours"] * 80 + ["theirs"] * 120
    assert rows["cluster"].n_unique() == 100
    monkeypatch.setattr("sys.stdin", io.StringIO("n\nq\n"))
    cli(*both, "--review", "--answers", "said.csv")
    keys = [":".join(pl.read_csv("said.csv", infer_schema=False).row(0)[n : n + 2]) for n in (0, 2)]
    terms = frame(cli(*both, "--answers", "said.csv", "--explain", *keys))
    assert terms.filter(term="answer")["evidence"].item() == "-inf"
    masters = frame(cli(*both, "--take", "street+town=prefer:theirs", "--origins"))
    origins = masters.drop_nulls(["origin.street", "origin.town"])
    assert origins["origin.street"].equals(origins["origin.town"])
    assert origins["origin.town"].str.starts_with("theirs:").sum() > 70


def test_an_audit_is_drawn_answered_and_reported(cli, monkeypatch, tmp_path):
    audit = "dedupe", "people.csv", "--audit", "audit.csv"
    assert "Write yes or no" in cli(*audit, "--audit-size", "8").err
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nn\ns\ny\nq\n"))
    asked = cli(*audit, "--review").err
    assert "Probability" not in asked
    assert pl.read_csv("audit.csv")["same"].to_list() == ["yes", "no", "skip", "yes", *[None] * 4]
    told = cli(*audit, "-o", "r.html").err
    for text in (asked, told, (tmp_path / "r.html").read_text()):
        assert "Measured precision 0.667: 1 of 3 audited pairs are wrong" in text
    assert "make 100 clusters" in told


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--take", "city"], "--take takes NAME=VALUE"),
        (["--take", "city=all", "--take", "city=longest"], "names a column twice"),
        (["--take", "city=prefer:a"], "needs several tables"),
        (["--merge", "--pairs"], "--merge and --pairs"),
        (["--duplicate-free", "people"], "--duplicate-free needs several tables"),
        (["--identifier", "tax"], "identifier 'tax'"),
        (["--missing", "city="], "--missing takes"),
        (["--explain", "100", "7"], "the id '7'"),
        (["--audit", "theirs.csv"], "theirs.csv is no file of answers"),
        (["--audit", "a.txt"], "--audit writes CSV"),
        (["--audit", "a.csv", "--audit-size", "0"], "--audit-size"),
        (["--audit", "a.csv", "--answers", "a.csv"], "a file of its own"),
        (["--audit", "a.csv", "-o", "a.csv"], "a.csv"),
    ],
)
def test_a_wrong_option_is_named_and_changes_no_file(cli, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = cli("dedupe", "people.csv", *arguments)
    assert outcome.status
    assert message in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
