"""Random writes, kills, renames, restores and reopenings, held against a plain dict.

    python -m tests.torture --kills 1000 --seed 1

The seed fixes the choices, though not the very instant at which each kill lands. A change that
returned must be there. One that was killed must be there whole, or not at all.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from hashweave import Collection

WORDS = [c + v + e for c in "bdfgklmnprst" for v in "aeiou" for e in ("ra", "lo", "nik")]
WATCHED = tuple(
    f"{os.sep}{name}.py" for name in ("log", "database", "creating", "manifest", "files")
)
CHILDREN = multiprocessing.get_context("forkserver")


def as_rows(records):
    return [{"id": id, "name": name, "stock": stock} for id, (name, stock) in records.items()]


def build(path, records, sharded):
    table = pl.DataFrame(as_rows(records))
    if sharded:
        table.write_parquet(table := path.with_suffix(".parquet"))
    return Collection.build(path, table, force=True, shard_rows=60 if sharded else None)


def perform(shop, kind, argument):
    if kind == "upsert":
        shop.upsert(as_rows(argument))
    elif kind == "delete":
        shop.delete(argument)
    elif kind == "refit":
        shop.refit(seed=argument)
    else:
        build(shop.path, argument, shop.path.is_dir())


def expected_after(records, kind, argument):
    if kind == "delete":
        return {id: records[id] for id in records.keys() - set(argument)}
    if kind == "upsert":
        return records | argument
    return argument if kind == "build" else records


def perform_and_die(path, kind, argument, fuse, delay, calls):
    """At the `fuse`th call into C from the code that handles files, have the kernel end us soon."""

    def count(frame, event, _):
        if event == "c_call" and frame.f_code.co_filename.endswith(WATCHED):
            calls.value += 1
            if calls.value == fuse:
                signal.setitimer(signal.ITIMER_REAL, delay)

    warnings.simplefilter("ignore")
    shop = Collection.open(path)
    sys.setprofile(count)
    perform(shop, kind, argument)
    signal.setitimer(signal.ITIMER_REAL, 0)


class Run:
    def __init__(self, folder, seed, sharded):
        self.rng, self.folder, self.sharded = random.Random(seed), folder, sharded
        self.path, self.records = folder / "shop.hw", self.some_records(120)
        build(self.path, self.records, sharded)
        self.handles = [Collection.open(self.path) for _ in range(2)]
        self.backups, self.lengths, self.done = [], {}, Counter()
        self.long_read = None

    def some_records(self, count):
        rng = self.rng
        ids = rng.sample(range(400), count)
        return {f"p{n}": (" ".join(rng.sample(WORDS, 4)), rng.randrange(10)) for n in ids}

    def some_change(self):
        rng = self.rng
        kind = rng.choices(["upsert", "delete", "build", "refit"], [10, 4, 1, not self.sharded])[0]
        if kind == "delete":
            return kind, rng.sample(sorted(self.records), rng.randrange(len(self.records)))
        if kind == "refit":
            return kind, rng.randrange(100)
        return kind, self.some_records(120 if kind == "build" else rng.choice([1, 20, 20, 300]))

    def step(self):
        steps = {self.write: 3, self.kill: 8, self.reopen: 1, self.read_long: 0.7}
        steps |= {self.back_up: 1, self.restore: 1, self.deploy: 0.5, self.rename: 0.5}
        (step,) = self.rng.choices(list(steps), list(steps.values()))
        step()
        self.done[step.__name__] += 1
        self.check()

    def write(self):
        change = self.some_change()
        perform(self.rng.choice(self.handles), *change)
        self.records = expected_after(self.records, *change)

    def kill(self):
        rng, (kind, argument), calls = self.rng, self.some_change(), CHILDREN.RawValue("i")
        # The first change of a kind runs to its end, to show how many calls it makes.
        fuse = int(rng.random() * self.lengths.get(kind, 0))
        arguments = (self.path, kind, argument, fuse, 10 ** rng.uniform(-6, -2), calls)
        (child := CHILDREN.Process(target=perform_and_die, args=arguments)).start()
        child.join()
        before, after = self.records, expected_after(self.records, kind, argument)
        if child.exitcode == 0:
            self.lengths[kind], self.records = calls.value, after
            return
        assert child.exitcode == -signal.SIGALRM
        self.done["kills"] += 1
        if self.long_read is None and rng.random() < 0.25:
            # Before anyone has opened the file again, so that what the writer left is still there.
            self.done["kills, and then another file"] += 1
            rng.choice([self.restore, self.deploy])()
            # A backup of the very state that the change began on may be taken for the file itself.
            allowed = [self.records, *([after] if self.records == before else [])]
        else:
            allowed = [before, after]
        self.records = self.stored(rng.choice(self.handles))
        assert self.records in allowed
        self.done["kills after the commit"] += self.records == after != before

    def reopen(self):
        self.rng.choice(self.handles).close()
        self.handles[1] = Collection.open(self.path)

    def read_long(self):
        """Start a read that lasts over the next steps, and so keeps their changes in the log."""
        if not self.end_long_read():
            stack = ExitStack()
            self.long_read = (stack, stack.enter_context(self.handles[0].codes()), self.records)

    def end_long_read(self):
        if self.long_read is None:
            return False
        (stack, coded, records), self.long_read = self.long_read, None
        with stack:
            assert sorted(id for ids, _ in coded for id in ids) == sorted(records)
        return True

    def back_up(self):
        self.end_long_read()
        copy = self.folder / f"backup-{self.done['back_up']}"
        (shutil.copytree if self.sharded else shutil.copy)(self.path, copy)
        self.backups = [*self.backups[-3:], (copy, self.records)]

    def restore(self):
        if not self.backups:
            return self.deploy()
        copy, records = self.rng.choice(self.backups)
        (shutil.copytree if self.sharded else shutil.copy)(copy, self.folder / "next.hw")
        return self.put_in_place(records)

    def deploy(self):
        build(self.folder / "next.hw", records := self.some_records(100), self.sharded)
        self.put_in_place(records)

    def put_in_place(self, records):
        new, self.records = self.folder / "next.hw", records
        if self.sharded:
            shutil.rmtree(self.path)
        elif self.rng.random() < 0.5:
            self.end_long_read()
            self.rng.choice([shutil.copy, shutil.copy2])(new, self.path)
            return new.unlink()
        return new.replace(self.path)

    def rename(self):
        """To a name under which it is changed, and back."""
        self.end_long_read()
        away, change = self.path.rename(self.folder / "away.hw"), self.some_change()
        perform(Collection.open(away), *change)
        self.records = expected_after(self.records, *change)
        away.rename(self.path)

    def stored(self, shop):
        hits = shop.search({"name": WORDS[0]}, k=1000, rerank=False)
        return {id: (name, stock) for id, name, stock in hits["id", "name", "stock"].rows()}

    def check(self):
        shop, records = self.rng.choice(self.handles), self.records
        assert len(shop) == len(records)
        assert self.stored(shop) == records
        few = shop.search({"name": WORDS[0]}, k=1000, rerank=False, where="stock < 3")
        assert set(few["id"]) == {id for id in records if records[id][1] < 3}
        # A record finds its own code only if the loaded codes are those of this very file.
        rows = as_rows(dict(self.rng.sample(sorted(records.items()), min(len(records), 20))))
        assert shop.match(rows, rerank=False)["distance"].max() == 0
        shop.verify()


def torture(kills, seed):
    """Returns how often each step was taken. A fifth of the kills go to a sharded collection."""
    CHILDREN.set_forkserver_preload(["hashweave.collection"])
    done = Counter()
    for sharded, share in ((False, kills - kills // 5), (True, kills // 5)):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            run = Run(Path(folder), seed, sharded)
            while run.done["kills"] < share:
                run.step()
            run.end_long_read()
            done += run.done
    return done


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    for name, count in sorted(torture(**vars(parser.parse_args())).items()):
        print(f"{count:6,} {name}")
