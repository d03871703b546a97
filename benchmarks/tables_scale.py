"""What building and asking a collection cost, and how that grows with its size.

python benchmarks/tables_scale.py build     generated records: a tenth of --rows, then all
python benchmarks/tables_scale.py query     against an exact sparse scan of the same features
python benchmarks/tables_scale.py delete    erasing one record, before and after a dedupe
python benchmarks/tables_scale.py public    diabetes130 and wordnet, from HASHWEAVE_DATA

Times are CPU times, summed over threads, so that other work on the machine counts for little.
Those of `delete` are by the clock, for it waits for the disk.
--folder keeps the generated table and its collection from one run to the next.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import polars as pl
from scipy import sparse

from hashweave.collection import Collection
from hashweave.tables.readers import open_table
from hashweave.tables.record_reader import RecordReader

N_QUERIES = 200
# Measured from a small parent, for a child's peak memory starts at that of its parent.
MEASURED = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def write_products(path: Path, n_rows: int) -> None:
    """Names of 4 to 8 made-up words with Zipf frequencies, one of 300 brands, and a price."""
    rng = np.random.default_rng(0)
    syllables = [c + v for c in "bcdfghjklmnprstvwz" for v in ("a", "e", "i", "o", "u", "ar", "en")]
    words = pl.Series(["".join(rng.choice(syllables, rng.integers(2, 5))) for _ in range(30_000)])
    odds = 1 / np.arange(3, len(words) + 3)
    with path.open("wb") as file:
        for start in range(0, n_rows, 100_000):
            size = min(100_000, n_rows - start)
            drawn = words.gather(rng.choice(len(words), size * 8, p=odds / odds.sum()))
            names = drawn.reshape((size, 8)).arr.to_list()
            frame = pl.DataFrame({"name": names, "length": rng.integers(4, 9, size)}).select(
                id=pl.int_range(start, start + size),
                name=pl.col("name").list.head(pl.col("length")).list.join(" "),
                brand=words.gather(1000 + rng.integers(300, size=size)),
                price=pl.Series(rng.lognormal(4, 1, size).round(2)),
            )
            frame.write_csv(file, include_header=not start)


def timed_build(label: str, table: Path, target: Path, *options: object) -> float:
    build = ["-m", "hashweave", "build", table, "-o", target, *options]
    target.unlink(missing_ok=True)
    command = [sys.executable, "-c", MEASURED, sys.executable, *map(str, build)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds, megabytes = map(float, printed.split())
    size = target.stat().st_size / 1e6
    print(f"{label}: {seconds:.1f} s, peak {megabytes:.0f} MB, file {size:.0f} MB", flush=True)
    return seconds


def build_products(folder: Path, n_rows: int) -> float:
    write_products(folder / f"{n_rows}.csv", n_rows)
    return timed_build(f"{n_rows:,} rows", folder / f"{n_rows}.csv", folder / f"{n_rows}.hw")


def build(folder: Path, n_rows: int) -> None:
    small, large = (build_products(folder, size) for size in (n_rows // 10, n_rows))
    print(f"Ten times the rows take {large / small:.1f} times the time")


def public(folder: Path, n_rows: int) -> None:
    data = Path(os.environ["HASHWEAVE_DATA"])
    stays = data / "diabetes130" / "diabetic_data.csv.gz"
    timed_build("diabetes130", stays, folder / "stays.hw", "--id", "encounter_id")
    glosses = pl.read_parquet(data / "wordnet" / "docs.parquet").select("id", "gloss")
    glosses.write_csv(folder / "glosses.csv")
    ends = sparse.triu(sparse.load_npz(data / "wordnet" / "links.npz")).nonzero()
    links = {"source": glosses["id"].gather(ends[0]), "target": glosses["id"].gather(ends[1])}
    pl.DataFrame(links).write_csv(folder / "links.csv")
    for goal in ("neighbors", "topics"):
        options = ["--id", "id", "--links", folder / "links.csv", "--goal", goal]
        timed_build(f"wordnet, {goal}", folder / "glosses.csv", folder / "glosses.hw", *options)


def corrupted(name: str, rng: np.random.Generator) -> str:
    """The name with one word dropped, and one letter of another changed."""
    words = name.split()
    del words[rng.integers(len(words))]
    word = words[place := rng.integers(len(words))]
    letter = rng.integers(len(word))
    wrong = rng.choice([c for c in "abcdefghijklmnopqrstuvwxyz" if c != word[letter]])
    words[place] = word[:letter] + wrong + word[letter + 1 :]
    return " ".join(words)


class FloatScan:
    """The exact scores of every record, from float32 features held in memory."""

    def __init__(self, collection: Collection) -> None:
        with collection._backend.reading() as snapshot:
            self.model = model = snapshot.model
            parts = [
                model.coder.vectors(model.featurised(records))
                for _, records in snapshot.store.scan(model.source_columns)
            ]
        self.matrices = [part.matrix for part in parts]
        self.energy = np.vstack([part.energy for part in parts])
        self._lengths: dict[bytes, np.ndarray] = {}

    def prepare(self, query: dict) -> tuple[np.ndarray, np.ndarray]:
        table = open_table([query])
        records = RecordReader(self.model.schema, table).records(next(table.batches()))
        vectors = self.model.coder.vectors(self.model.featurised(records))
        held = vectors.energy[0] > 0
        if held.tobytes() not in self._lengths:
            self._lengths[held.tobytes()] = np.sqrt(self.energy @ held)
        return vectors.matrix.toarray()[0], self._lengths[held.tobytes()]

    def top(self, dense: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        scores = np.concatenate([matrix @ dense for matrix in self.matrices]) / lengths
        best = np.argpartition(-scores, 10)[:10]
        return best[np.argsort(-scores[best])]


def milliseconds(call: Callable, arguments: list) -> float:
    """The median time of a warm call."""
    call(arguments[0])
    times = []
    for argument in arguments:
        start = time.process_time()
        call(argument)
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def query(folder: Path, n_rows: int) -> None:
    if not (folder / f"{n_rows}.hw").exists():
        build_products(folder, n_rows)
    collection, rng = Collection.open(folder / f"{n_rows}.hw"), np.random.default_rng(1)
    rows = rng.choice(n_rows, N_QUERIES, replace=False).tolist()
    scan, records = FloatScan(collection), [collection.get(row) for row in rows]
    ours = milliseconds(collection.similar, rows)
    exact = milliseconds(lambda r: scan.top(*r), [scan.prepare(record) for record in records[:20]])
    print(f"similar {ours:.2f} ms, float scan {exact:.0f} ms: {ours / exact:.3f} of the time")
    copies = [record | {"name": corrupted(record["name"], rng)} for record in records]
    for label, asked in [("record", copies), ("name alone", [{"name": c["name"]} for c in copies])]:
        found = collection.match(asked)["id"].cast(pl.Int64).to_numpy() == rows
        best = np.array([scan.top(*scan.prepare(copy))[0] for copy in asked]) == rows
        cost = milliseconds(collection.search, asked)
        print(
            f"Rank 1 from a corrupted {label}: {found.mean():.3f}, float scan {best.mean():.3f}, "
            f"ratio {found.mean() / best.mean():.3f}; search {cost:.1f} ms"
        )


def delete(folder: Path, n_rows: int) -> None:
    if not (folder / f"{n_rows}.hw").exists():
        build_products(folder, n_rows)
    shutil.copyfile(folder / f"{n_rows}.hw", folder / "deleting.hw")
    with Collection.open(folder / "deleting.hw") as collection:
        batches = np.random.default_rng(2).choice(n_rows, (2, 30), replace=False).tolist()
        for label, ids in zip(["as built", "with what dedupe keeps"], batches, strict=True):
            if ids is batches[1]:
                collection.dedupe()
            seconds = [timeit(partial(collection.delete, id), number=1) for id in ids]
            print(f"{label}: median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["build", "query", "delete", "public"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        job = {"build": build, "query": query, "delete": delete, "public": public}
        folder = arguments.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        job[arguments.job](folder, arguments.rows)
