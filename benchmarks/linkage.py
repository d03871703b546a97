"""How well `dedupe` and `link` do with no option but the id, and how long they take.

python benchmarks/linkage.py quality    F1 on the public sets; --answers adds 50 from the truth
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
from tables_scale import MEASURED

import hashweave as hw
from hashweave.collection import CollectionWarning
from hashweave.evaluation import score_linkage

DEDUPED = [
    "febrl3", "splink_fake_1000", "splink_historical_50k", "musicbrainz_20k", "geo_settlements",
    "cora_citations", "census",
]  # fmt: skip
LINKED = {
    "abt_buy": ("Abt", "Buy"),
    "dblp_acm": ("DBLP", "ACM"),
    **dict.fromkeys(
        ["fodors_zagat", "febrl4", "walmart_amazon", "splink_transactions"], ("left", "right")
    ),
}


def file(folder, name):
    return next(folder.glob(f"{name}*"))


def read(folder, name):
    return pl.read_csv(file(folder, name), infer_schema=False)


def halved(folder):
    """febrl4 with half of each side gone, other names for the columns, and the names joined."""
    left, right, truth = (read(folder, name) for name in ("left", "right", "truth"))
    left, right = left.sample(fraction=0.5, seed=0), right.sample(fraction=0.5, seed=1)
    name = pl.concat_str("given_name", "surname", separator=" ", ignore_nulls=True)
    right = right.select("id", name, pl.exclude("id", "given_name", "surname"))
    right.columns = ["id", *(f"c{number}" for number in range(1, right.width))]
    kept = pl.col("left_id").is_in(left["id"].to_list()) & pl.col("right_id").is_in(
        right["id"].to_list()
    )
    return left, right, truth.filter(kept)


def jobs(data):
    """Each set's name, the call that solves it, and its truth."""
    for name in DEDUPED:
        yield name, (hw.dedupe, [file(data / name, "records")], {}), read(data / name, "truth")
    for name, sides in LINKED.items():
        yield (
            name,
            (hw.link, [file(data / name, side) for side in sides], {}),
            read(data / name, "truth"),
        )
    *tables, truth = halved(data / "febrl4")
    yield "febrl4, halved and renamed", (hw.link, tables, {}), truth
    for task in sorted((data / "autofj").iterdir()):
        truth = read(task, "truth").select(left_id="right_id", right_id="left_id")
        tables = [file(task, "right"), file(task, "left")]
        yield f"autofj/{task.name}", (hw.link, tables, {"many_to_one": True}), truth


def answered(found, truth):
    """After five rounds of ten questions."""
    is_clustered, known = "cluster" in truth.columns, truth.rows()
    clusters, pairs = dict(known), set(known)
    for _ in range(5):
        asked = found.questions(10).select("left_id", "right_id")
        same = [
            clusters[a] == clusters[b] if is_clustered else (a, b) in pairs for a, b in asked.rows()
        ]
        found = found.answer(asked.with_columns(same=pl.Series(same, dtype=pl.Boolean)))
    return found


def quality(arguments):
    print(
        "| Set | F1 | Precision / expected | Recall / expected | Warns | After 50 answers | CPU s |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, (call, tables, options), truth in jobs(arguments.data):
        start = time.process_time()
        found = call(*tables, id="id", **options)
        seconds, scores, summary = (
            time.process_time() - start,
            score_linkage(found, truth),
            found.summary,
        )
        later = (
            f"{score_linkage(answered(found, truth), truth)['f1']:.3f}" if arguments.answers else ""
        )
        both = (
            f"{scores[one]:.2f} / {summary[f'expected_{one}']:.2f}"
            for one in ("precision", "recall")
        )
        cells = [
            name,
            f"{scores['f1']:.3f}",
            *both,
            "yes" * bool(found.warning),
            later,
            f"{seconds:.1f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def splink(arguments):
    import logging

    from linkage_splink import setups
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    print("| Set | Splink's F1 at 0.5 / 0.95 | Ours | Splink, s | Ours, s |\n|---|---|---|---|---|")
    hw.dedupe([{"name": "warm"}, {"name": "up"}])
    for name, (comparisons, *rules) in setups().items():
        path, truth = file(arguments.data / name, "records"), read(arguments.data / name, "truth")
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
    parts = {job.__name__: job for job in (quality, splink, scale)}
    parser.add_argument("job", choices=parts)
    parser.add_argument("--answers", action="store_true")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    warnings.simplefilter("ignore", CollectionWarning)
    given = parser.parse_args()
    parts[given.job](given)
