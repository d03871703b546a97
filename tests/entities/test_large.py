"""What only a large table meets, tried on small ones: parts on disk, and a sparing search."""

import gc
import pickle
import tempfile

import numpy as np
import polars as pl
import pytest

import hashweave as hw
from hashweave._system import workspace
from hashweave.entities import candidates, judged, propose, record_set
from hashweave.errors import FileError
from tests.duplicated import duplicated, mistyped, persons
from tests.entities.test_order import shuffled, verdicts
from tests.lookalikes import scores

TABLE, WHO = duplicated(900, 600)


@pytest.fixture(scope="module")
def plain():
    return hw.dedupe(TABLE, id="id")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where all the work goes, in parts of some hundreds of pairs."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(workspace, "_MOST_HELD_CELLS", 0)
    monkeypatch.setattr(candidates, "batch_size", lambda *_: 700)
    return folder


def in_files(frame, folder):
    folder.mkdir()
    for number, part in enumerate(frame.iter_slices(400)):
        part.write_parquet(folder / f"{number}.parquet")
    return folder


def test_files_in_parts_on_disk_give_the_result_of_a_frame_in_memory(plain, scratch, tmp_path):
    found = hw.dedupe(in_files(TABLE, tmp_path / "parts"), id="id")
    assert [*scratch.glob("*/*")]
    assert found.records.equals(plain.records)
    assert found.merged.equals(plain.merged)
    assert verdicts(found) == verdicts(plain)
    assert pl.concat(found.record_batches()).equals(plain.records)

    answers = plain.questions(3).with_columns(same=False)
    copy = pickle.loads(pickle.dumps(found))
    del found
    gc.collect()
    assert not [*scratch.iterdir()]
    assert copy.answer(answers).records.equals(plain.answer(answers).records)


def test_a_link_on_disk_gives_the_same_pairs(request, tmp_path):
    left, right = TABLE[:600].rename({"city": "town"}), TABLE[600:]
    expected = hw.link(left, right, id="id")
    request.getfixturevalue("scratch")
    found = hw.link(in_files(left, tmp_path / "a"), in_files(right, tmp_path / "b"), id="id")
    assert len(found.pairs) > 200
    assert found.pairs.equals(expected.pairs)
    assert found.records.equals(expected.records)


def test_a_failure_names_its_file_and_leaves_no_work_behind(scratch, tmp_path):
    folder = in_files(pl.concat([TABLE, TABLE[7]]), tmp_path / "parts")
    with pytest.raises(FileError, match=r"3\.parquet, row 301: the id '107' is a duplicate"):
        hw.dedupe(folder, id="id")
    gc.collect()
    assert not [*scratch.iterdir()]


def test_dropping_the_pairs_that_are_ruled_out_changes_no_cluster(plain, monkeypatch):
    monkeypatch.setattr(judged, "_MOST_PAIRS", 0)
    found = hw.dedupe(TABLE, id="id")
    assert len(found.candidates()) < len(plain.candidates()) / 2
    assert found.records["cluster"].equals(plain.records["cluster"])


def test_rows_of_common_words_alone_are_found_by_pairs_of_them(monkeypatch):
    """Each value is that of a hundred rows, and a row may read fewer entries than that."""
    monkeypatch.setattr(propose, "_SMALL", 0)
    monkeypatch.setattr(propose, "_SPARING_EFFORT", propose._SPARING_EFFORT._replace(n_postings=90))
    monkeypatch.setattr(record_set, "needs_codes", lambda *_: False)
    rng, words = np.random.default_rng(0), persons(2000)["last"].unique(maintain_order=True)
    things = pl.DataFrame({name: words[n::6][:30].gather(rng.integers(30, size=2700))
                           for n, name in enumerate("abcdef")})  # fmt: skip
    copies = things[:300].with_columns(a=pl.col("a") + "x")
    table = pl.concat([things, copies]).with_row_index("id")
    one, other = (hw.dedupe(shuffled(table, seed), id="id") for seed in (0, 1))
    proposed = {frozenset(pair) for pair, *_ in verdicts(one)}
    assert np.mean([{n, 2700 + n} in proposed for n in range(300)]) > 0.98
    assert verdicts(one) == verdicts(other)


def with_slips(row, count):
    rng, rows = np.random.default_rng(0), []
    for _ in range(count):
        rows.append(own := dict(row))
        for name in rng.choice([*row], rng.integers(1, 3), replace=False):
            at = rng.choice([at for at, letter in enumerate(own[name]) if letter.isalnum()])
            letters = "0123456789" if own[name][at].isdigit() else "abcdefghijklmnopqrstuvwxyz"
            own[name] = own[name][:at] + rng.choice([*letters]) + own[name][at + 1 :]
    return pl.DataFrame(rows)


@pytest.mark.parametrize("count", [40, 1500])
def test_a_record_that_was_entered_very_many_times_is_one_cluster(count):
    others = persons(500)
    table = pl.concat([others, with_slips(others.row(0, named=True), count)])
    found = hw.dedupe(table.with_row_index("id"), id="id")
    assert scores(found, np.r_[:500, np.zeros(count, int)]) == (1, 1)
    assert len(found.candidates()) < 15 * len(table)


@pytest.mark.parametrize("differing", ["flat", "serial"])
def test_a_long_series_is_not_one_record_for_its_slips(differing):
    row = {"owner": "Harbour Estates", "street": "Wellington Crescent", "town": "Ramsgate"}
    values = {"flat": "Flat {}", "serial": "HX-40{:03}"}[differing]
    series = mistyped(pl.DataFrame([row] * 300)).with_columns(
        pl.Series(differing, [values.format(number) for number in range(1, 301)])
    )
    found = hw.dedupe(series.with_row_index("id"), id="id")
    assert found.records["cluster"].n_unique() > 285
