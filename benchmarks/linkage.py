"""How long `dedupe` and `link` take. linkage_quality.py says how right they are.

python benchmarks/linkage.py splink     four sets of people, beside Splink (pip install splink)
python benchmarks/linkage.py scale      generated people: a tenth of --rows, all, halves linked, and
                                        one record entered 10,000 times. --earlier is the Python
                                        of another release, to run on all the rows too
python benchmarks/linkage.py shards     --rows on shards, with one worker and with two
python benchmarks/linkage.py one        one record linked to 20,000 and to --rows, beside a search
python benchmarks/linkage.py apart      public records linked one by one, beside all as one table

Times are elapsed, from the file to the clusters. HASHWEAVE_DATA names the folder of public data.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from linkage_sets import read, tasks

import hashweave as hw
from hashweave.collection import CollectionWarning

MEASURED = """
import os, subprocess, sys, time
start = time.perf_counter()
with open(sys.argv[1], "wb") as output:
    _, status, usage = os.wait4(subprocess.Popen(sys.argv[2:], stdout=output).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def f1_of(found, truth):
    """Over pairs. Both frames have `id` and `cluster`."""
    truth, found = (own.select(pl.col("id").cast(str), "cluster") for own in (truth, found))
    both, size = truth.join(found, on="id"), pl.col("len").cast(pl.Int64)
    right, ours, theirs = (
        both.group_by(key).len().select(size * (size - 1)).sum().item()
        for key in (["cluster", "cluster_right"], "cluster_right", "cluster")
    )
    return 2 * right / (ours + theirs)


def splink(arguments, folder):
    from linkage_splink import clusters_of, setups

    print("| Set | Splink's F1 at 0.5 / 0.95 | Ours | Splink, s | Ours, s |\n|---|---|---|---|---|")
    hw.dedupe([{"name": "warm"}, {"name": "up"}])
    for name in setups():
        if name == "people":
            path, truth = written(folder / "people.csv", arguments.rows)
        else:
            path = next((arguments.data / name).glob("records*"))
            truth = read(arguments.data / name / "truth.csv")
        times = []
        for _ in range(3):
            seconds, theirs = clusters_of(name, path)
            start = time.perf_counter()
            ours = hw.dedupe(path, id="id").records
            times.append((seconds, time.perf_counter() - start))
        scores = " / ".join(f"{f1_of(found, truth):.3f}" for found in theirs)
        seconds = " | ".join(f"{own:.1f}" for own in np.median(times, axis=0))
        print(f"| {name} | {scores} | {f1_of(ours, truth):.3f} | {seconds} |", flush=True)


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


def written(path, n_rows):
    frame, clusters = people(n_rows)
    frame.write_csv(path)
    return path, frame.select("id", cluster=clusters)


def with_one_record_repeated(frame, count):
    """The last rows become copies of the first, each with a typo in one or two of its cells."""
    rng, original, rows = np.random.default_rng(0), frame.drop_nulls().row(0, named=True), []
    for id in frame["id"][-count:]:
        rows.append(row := original | {"id": id})
        for name in rng.choice(frame.columns[1:], rng.integers(1, 3), replace=False):
            at = rng.choice([at for at, letter in enumerate(row[name]) if letter.isalnum()])
            letters = "0123456789" if row[name][at].isdigit() else "abcdefghijklmnopqrstuvwxyz"
            row[name] = row[name][:at] + rng.choice(list(letters)) + row[name][at + 1 :]
    return pl.concat([frame.head(frame.height - count), pl.DataFrame(rows, frame.schema)])


def command(label, output, *words, python=sys.executable):
    """Run a command that prints CSV, and return its seconds and its rows."""
    job = [python, "-m", "hashweave", *words, "--format", "csv"]
    line = [sys.executable, "-c", MEASURED, *map(str, [output, *job])]
    done = subprocess.run(line, check=True, capture_output=True, text=True)
    seconds, megabytes = map(float, done.stdout.split())
    print(f"{label}: {seconds:.1f} s, peak {megabytes:.0f} MB", flush=True)
    return seconds, pl.read_csv(output, infer_schema=False)


def scale(arguments, folder):
    output, times = folder / "output.csv", []
    for n_rows in (arguments.rows // 10, arguments.rows):
        table, truth = written(folder / "people.csv", n_rows)
        seconds, found = command(f"{n_rows:,} rows", output, "dedupe", table)
        times.append(seconds)
        print(f"  F1 {f1_of(found, truth):.4f}")
    print(f"Ten times the rows take {times[1] / times[0]:.1f} times the time")
    if arguments.earlier:
        found = command("The other release", output, "dedupe", table, python=arguments.earlier)[1]
        print(f"  F1 {f1_of(found, truth):.4f}")
    halves = [folder / "left.csv", folder / "right.csv"]
    for number, path in enumerate(halves):
        pl.read_csv(table, infer_schema=False).gather_every(2, number).write_csv(path)
    command("One half linked to the other", output, "link", *halves)
    for n_rows in (10_000, 100_000):
        (frame := people(n_rows)[0]).write_csv(table)
        command(f"{n_rows:,} ordinary rows", output, "dedupe", table)
        with_one_record_repeated(frame, 10_000).write_csv(table)
        found = command("  with 10,000 of them one record", output, "dedupe", table)[1]
        sizes = found["cluster"][-10_000:].value_counts()["count"]
        print(f"  which make {len(sizes)} clusters, of at most {sizes.max():,}")


def peak_megabytes():
    """Linux starts a new process's `ru_maxrss` at that of its parent, but not this."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def on_workers(path, n_workers, output):
    """Run in a process of its own, whose peak is then the client's."""
    from hashweave.cli.saving import write_frames
    from hashweave.cluster import Cluster

    (path / "linkage.bin").unlink(missing_ok=True)
    stages, start = {}, time.perf_counter()

    def progress(stage, done, total):
        stages.setdefault(stage.partition(",")[0], time.perf_counter() - start)

    with Cluster(workers=n_workers) as cluster:
        found = hw.Collection.open(path, cluster=cluster).dedupe(progress=progress)
        peaks = cluster._runner.client.run(peak_megabytes).values()
    progress("Writing", 0, None)
    write_frames(found.record_batches(), output, raw=False)
    seconds = time.perf_counter() - start
    began = ", ".join(f"{stage} {at:.0f}" for stage, at in stages.items())
    print(
        f"{n_workers} workers: {seconds:.0f} s; peak MB of the client {peak_megabytes():.0f}, and "
        f"of a worker {max(peaks):.0f}\n  stages began at: {began}",
        flush=True,
    )
    return seconds


def shards(arguments, folder):
    from hashweave.cluster import Cluster

    os.environ["POLARS_MAX_THREADS"] = "1"  # For the workers. Dask itself sets OMP_NUM_THREADS.
    frame, clusters = people(arguments.rows)
    if not (path := folder / "people.hw").exists():
        (folder / "parts").mkdir()
        for number, part in enumerate(frame.iter_slices(250_000)):
            part.write_parquet(folder / "parts" / f"{number:03}.parquet")
        with Cluster(workers=2) as cluster:
            hw.Collection.build(path, folder / "parts", id="id", cluster=cluster)
    times, results = [], []
    for n_workers in (1, 2):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            output = folder / "output.parquet"
            times.append(pool.submit(on_workers, path, n_workers, output).result())
        results.append(pl.read_parquet(output, columns=["id", "cluster"]))
    f1 = f1_of(results[0], frame.select("id", cluster=clusters))
    print(f"Two workers are {times[0] / times[1]:.2f} times as fast as one. F1 {f1:.4f}")
    print("The results are", "equal" if results[0].equals(results[1]) else "DIFFERENT")


def one(arguments, folder):
    """These times are the processor's, for one core does it all."""
    print("| Records | First link, s | Link, ms | Search, ms | Ratio | Precision | Recall |")
    for n_rows in (20_000, arguments.rows):
        frame, clusters = people(n_rows + 300)
        shop = hw.Collection.build(folder / "people.hw", frame[:n_rows], force=True)
        shop.dedupe()
        records, start = frame[n_rows:].drop("id").to_dicts(), time.process_time()
        shop.link(records[:1])
        first, times, partners = time.process_time() - start, [], []
        for record in records:
            start = time.process_time()
            partners.append(shop.link([record]).records["right_id"].item())
            between = time.process_time()
            shop.search(record)
            times.append((between - start, time.process_time() - between))
        link, search = 1000 * np.median(times, axis=0)
        found = [(int(id), n_rows + place) for place, id in enumerate(partners) if id]
        n_right = sum(clusters[theirs] == clusters[ours] for theirs, ours in found)
        n_known = np.isin(clusters[n_rows:], clusters[:n_rows]).sum()
        print(
            f"| {n_rows:,} | {first:.1f} | {link:.1f} | {search:.1f} | {link / search:.1f} "
            f"| {n_right / len(found):.3f} | {n_right / n_known:.3f} |",
            flush=True,
        )


def apart(arguments, folder):
    """Up to 500 left rows, of which every third has lost its partner."""
    print("| Set | F1 as a table | One by one | Median gap in the probability of a link |")
    for task in tasks(arguments.data):
        if task.group not in ("link", "two files"):
            continue
        left, right = map(read, task.tables)
        left = left.sample(min(left.height, 500), seed=0)
        if not {*left.columns} <= {*right.columns} or left.height <= 100:
            continue
        lost = task.truth.filter(pl.col("left_id").is_in(left["id"][::3].to_list()))["right_id"]
        shop = hw.Collection.build(":memory:", right.filter(~pl.col("id").is_in(lost.to_list())))
        truth = {(a, b) for a, b in task.truth.rows() if a in left["id"] and b in shop}
        whole = shop.link(left).pairs
        single = pl.concat([shop.link(some, adapt=False).pairs for some in left.iter_slices(100)])
        found = [{*pairs["left_id", "right_id"].rows()} for pairs in (whole, single)]
        scores = " | ".join(
            f"{2 * len(own & truth) / (len(own) + len(truth)):.3f}" for own in found
        )
        both = whole.join(single, ["left_id", "right_id"])
        gap = (both["probability"] - both["probability_right"]).abs().median()
        print(f"| {task.name} | {scores} | {gap or 0:.3f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = {job.__name__: job for job in (splink, scale, shards, one, apart)}
    parser.add_argument("job", choices=parts)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--folder", type=Path, help="keeps the files between runs")
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    warnings.simplefilter("ignore", CollectionWarning)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := given.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        parts[given.job](given, folder)
