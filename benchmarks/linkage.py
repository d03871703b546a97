"""How long `dedupe` takes. linkage_quality.py says how right it is.

python benchmarks/linkage.py splink     three sets of people, beside Splink (pip install splink)
python benchmarks/linkage.py scale      generated people: a tenth of --rows, then all

HASHWEAVE_DATA names the folder of public data sets.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from linkage_sets import read
from tables_scale import MEASURED

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.evaluation import score_linkage


def splink(arguments):
    import logging

    from linkage_splink import setups
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    print("| Set | Splink's F1 at 0.5 / 0.95 | Ours | Splink, s | Ours, s |\n|---|---|---|---|---|")
    hw.dedupe([{"name": "warm"}, {"name": "up"}])
    for name, (comparisons, *rules) in setups().items():
        path = next((arguments.data / name).glob("records*"))
        truth = read(arguments.data / name / "truth.csv")
        predicting, training, sure = ([block_on(*rule) for rule in own] for own in rules)
        start = time.perf_counter()
        settings = SettingsCreator(
            "dedupe_only", comparisons, predicting, unique_id_column_name="id"
        )
        table = DuckDBAPI().register(pl.read_csv(path, infer_schema=False).to_arrow())
        linker = Linker(table, settings)
        logging.getLogger("splink").setLevel(logging.ERROR)
        linker.training.estimate_probability_two_random_records_match(sure, recall=0.7)
        linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
        for rule in training:
            linker.training.estimate_parameters_using_expectation_maximisation(rule)
        predicted, scores, times = linker.inference.predict(), [], []
        for cut in (0.5, 0.95):
            clustered = linker.clustering.cluster_pairwise_predictions_at_threshold(predicted, cut)
            both = truth.join(pl.from_arrow(clustered.as_pyarrow_table()), on="id")
            times.append(time.perf_counter() - start)
            right, ours, theirs = (
                both.group_by(key).len().select(pl.col("len") * (pl.col("len") - 1)).sum().item()
                for key in (["cluster", "cluster_id"], "cluster_id", "cluster")
            )
            scores.append(f"{2 * right / (ours + theirs):.3f}")
        start = time.perf_counter()
        (found := hw.dedupe(path, id="id")).records.head()
        own = time.perf_counter() - start
        f1 = score_linkage(found, truth)["f1"]
        print(f"| {name} | {' / '.join(scores)} | {f1:.3f} | {times[0]:.1f} | {own:.1f} |")


def people(n_rows):
    """Names and towns with Zipf frequencies. A third of the rows are copies with slips and gaps."""
    rng = np.random.default_rng(0)
    syllables = [c + v for c in "bcdfghjklmnprstvwz" for v in ("a", "e", "i", "o", "u", "ar", "en")]

    def drawn(count, size):
        names = pl.Series(
            ["".join(rng.choice(syllables, rng.integers(2, 5))) for _ in range(count)]
        )
        odds = 1 / np.arange(20, count + 20)
        return names.gather(rng.choice(count, size, p=odds / odds.sum()))

    n_people = n_rows * 2 // 3
    frame = pl.DataFrame(
        {
            "given": drawn(3000, n_people),
            "surname": drawn(50_000, n_people),
            "born": (np.datetime64("1930-01-01") + rng.integers(28_000, size=n_people)).astype(str),
            "street": pl.Series(rng.integers(1, 300, n_people)).cast(str)
            + " "
            + drawn(20_000, n_people),
            "town": drawn(2000, n_people),
            "phone": "0" + pl.Series(rng.integers(10**8, 10**9, n_people)).cast(str),
        }
    )
    clusters = rng.permutation(np.r_[:n_people, rng.integers(n_people, size=n_rows - n_people)])
    columns = {"id": np.arange(n_rows)}
    for column in frame[clusters]:
        fate = pl.Series(rng.random(n_rows))
        slip = column.str.head(-1) + ("1" if column.name in ("born", "phone") else "x")
        columns[column.name] = slip.zip_with(fate < 0.08, column).scatter(
            (fate > 0.9).arg_true(), None
        )
    return pl.DataFrame(columns), clusters


def scale(arguments):
    times = []
    for n_rows in (arguments.rows // 10, arguments.rows):
        with tempfile.TemporaryDirectory() as scratch:
            table, truth = Path(scratch, "people.csv"), Path(scratch, "truth.csv")
            frame, clusters = people(n_rows)
            frame.write_csv(table)
            frame.select("id", cluster=clusters).write_csv(truth)
            job = ["-m", "hashweave", "dedupe", table, "--format", "csv", "--truth", truth]
            command = [sys.executable, "-c", MEASURED, sys.executable, *map(str, job)]
            done = subprocess.run(command, check=True, capture_output=True, text=True)
        seconds, megabytes = map(float, done.stdout.split())
        times.append(seconds)
        scores = done.stderr.splitlines()[-1]
        print(
            f"{n_rows:,} rows: {seconds:.0f} CPU s, peak {megabytes:.0f} MB. {scores}", flush=True
        )
    print(f"Ten times the rows take {times[1] / times[0]:.1f} times the time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {job.__name__: job for job in (splink, scale)}
    parser.add_argument("job", choices=parts)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    warnings.simplefilter("ignore", CollectionWarning)
    given = parser.parse_args()
    parts[given.job](given)
