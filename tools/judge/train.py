"""Train the judge that `dedupe` and `link` use. It needs torch, and HASHWEAVE_DATA.

python -m tools.judge.train WORK           writes the package's weights
python -m tools.judge.train WORK --folds   also writes into WORK a judge for each fold of the
                                           families, for `benchmarks.linkage_quality --judges WORK`
python -m tools.judge.train WORK --tune    goes on from those weights, as for a new sort of table

The first round sees generated tables only, so every fold shares it. It and the examples are kept
in the folder WORK: delete them after a change to the comparisons or to the generated tables.
"""

import argparse
import os
import pickle
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from scipy.special import log_expit

from benchmarks.linkage_sets import FOLDS, Task, fold_of, tasks
from hashweave._system.files import replacing
from hashweave.entities.judge.network import Network
from hashweave.entities.judge.rounds import WEIGHTS, Judge, loaded
from hashweave.errors import InputError
from tools.judge.derived import derived
from tools.judge.examples import Example, example
from tools.judge.fitting import Shape, fitted
from tools.judge.generated import generated

_SCREEN = Shape(hidden=32, described=12, head=32, steps=12_000)
_LATER = [Shape(hidden=48, described=20, head=64, steps=15_000)] * 3
_SEEDS = {
    "any": range(10_500),
    "short": range(100_000, 102_500),
    "serial": range(200_000, 202_500),
    "apart": range(300_000, 301_200),
}
"""By sort, those of the generated tables."""
_N_FOR_SCREEN, _N_CHECKED = 3500, 500
_CUTS = {"clean": 24, "dedupe": 30, "link": 14, "two files": 24, "autofj": 6}
"""By group, how many tables are cut from each public set."""
_LOOSE = "nyc_funding"
"""Its truth is the looser of two readings, and the judge is to take the stricter."""


@cache
def _public(data: Path) -> list[Task]:
    return [task for task in tasks(data) if task.group in _CUTS and task.name != _LOOSE]


def _made(data: Path, screen: Path | None, which: tuple[int | str, int]) -> Example | None:
    """From the number of a public set or the sort of a generated table, and a seed."""
    origin, seed = which
    try:
        if isinstance(origin, str):
            task = generated(data, seed, link=seed % 3 == 0, sort=origin)
        else:
            task = derived(_public(data)[origin], seed)
        found = example(task, screen and loaded(screen))
    except InputError:  # The two tables of a tiny link may have nothing in common.
        return None
    return found if found and len(found.pairs) else None


def _in_parallel(work: Callable, items: Iterable, chunk: int = 1, start: str = "spawn") -> list:
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    with ProcessPoolExecutor(mp_context=get_context(start)) as pool:
        return list(filter(None, pool.map(work, items, chunksize=chunk)))


def _prepare(data: Path, work: Path) -> None:
    if not (screen := work / "screen.safetensors").exists():
        wanted = [("any", 10**6 + seed) for seed in range(_N_FOR_SCREEN)]
        Judge([fitted(_in_parallel(partial(_made, data, None), wanted, 10), _SCREEN)]).save(screen)
    cuts = [(n, seed) for n, task in enumerate(_public(data)) for seed in range(_CUTS[task.group])]
    made = {sort: [(sort, seed) for seed in seeds] for sort, seeds in _SEEDS.items()}
    for name, wanted in (made | {"public": cuts}).items():
        if not (path := work / f"{name}.pickle").exists():
            examples = _in_parallel(partial(_made, data, screen), wanted, 10)
            with replacing(path) as scratch, scratch.open("wb") as file:
                for one in examples:
                    pickle.dump(one, file)


@cache
def _kept(path: Path) -> list[Example]:
    with path.open("rb") as file:
        return [pickle.load(file) for _ in iter(lambda: file.peek(1), b"")]


def halfway(before: Network, after: Network) -> Network:
    """The mean of the weights before and after tuning, which forgets less (Wortsman and others)."""
    return Network({name: (own + after.layers[name]) / 2 for name, own in before.layers.items()})


def _train(work: Path, tunes: bool, fold: int | None) -> None:
    path = WEIGHTS if fold is None else work / f"fold-{fold}.safetensors"
    made = [one for sort in _SEEDS for one in _kept(work / f"{sort}.pickle")]
    public = _kept(work / "public.pickle")
    examples = [replace(one) for one in made if not one.is_of_one_thing]
    examples += [replace(one, weight=2.5) for one in public if fold_of(one.family) != fold]
    rounds, start = list(loaded(work / "screen.safetensors").rounds), time.monotonic()
    for shape in _LATER:
        earlier = loaded(path).rounds[len(rounds)] if tunes else None
        rounds.append(fitted(examples[_N_CHECKED:], shape, len(rounds), earlier))
        for one in examples[: _N_CHECKED if len(rounds) > len(_LATER) else None]:
            one.judge(rounds[-1])
        losses = [
            -log_expit(np.where(one.same, 1, -1) * one.verdicts.log_odds).sum()
            / (one.same.sum() + 30)
            for one in examples[:_N_CHECKED]
        ]
        print(
            f"Fold {fold}, round {len(rounds)}, at {time.monotonic() - start:.0f} s: "
            f"a loss of {np.minimum(losses, 1).mean():.4f} on generated tables that were held out",
            flush=True,
        )
    if tunes:
        rounds = list(map(halfway, loaded(path).rounds, rounds))
    Judge(rounds).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--folds", action="store_true")
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--data", type=Path, default=os.environ.get("HASHWEAVE_DATA"))
    given = parser.parse_args()
    torch.set_num_threads(1)
    given.work.mkdir(parents=True, exist_ok=True)
    _prepare(given.data, given.work)
    for name in [*_SEEDS, "public"]:
        _kept(given.work / f"{name}.pickle")  # Forked workers then share one copy.
    folds = [None, *range(len(FOLDS) * given.folds)]
    _in_parallel(partial(_train, given.work, given.tune), folds, start="fork")


if __name__ == "__main__":
    main()
