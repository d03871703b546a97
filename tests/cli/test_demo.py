import hashweave as hw
from hashweave.evaluation import score_linkage


def test_the_demo_finds_the_record_and_beats_random_planes(cli):
    outcome = cli("demo")
    assert outcome.status == 0
    rows = {cells[0]: cells for line in outcome.out.splitlines() if (cells := line.split())}
    assert "turntable" in rows["2"]
    assert float(rows["weave"][-1]) > float(rows["lsh"][-1]) + 0.2
    assert "600 records make" in outcome.out


def test_the_example_tables_deduplicate_and_replace_nothing(cli, tmp_path):
    folder = tmp_path / "new"
    for _ in range(2):
        assert cli("demo", "--files", folder).status == 0
    found = hw.dedupe(folder / "customers.csv")
    assert score_linkage(found, folder / "truth.csv")["f1"] > 0.9
    (folder / "orders.csv").write_text("mine")
    assert "is there already" in cli("demo", "--files", folder).err
    assert (folder / "orders.csv").read_text() == "mine"
