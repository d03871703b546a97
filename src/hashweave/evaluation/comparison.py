"""Runs every method at every length on every seed."""

import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from importlib import metadata
from typing import Any

import numpy as np

from hashweave.codes import MAX_BITS
from hashweave.errors import HashweaveError, InputError, check_integer
from hashweave.evaluation.loading import read_dataset
from hashweave.evaluation.methods import FLOAT, PQ, RANDOM, Method, parse_methods
from hashweave.evaluation.metrics import DEFAULT_METRICS, Metric, parse_metrics
from hashweave.evaluation.protocol import Protocol, draw_split, uses_given_split
from hashweave.evaluation.results import Run
from hashweave.evaluation.saving import Comparison
from hashweave.evaluation.trial import Trial, TrialScores
from hashweave.evaluation.tuning import choose_parameters
from hashweave.tables.matrices import Dataset

Progress = Callable[[str, int, int], None]
Job = tuple[Method, int | None]

_DEFAULT_BITS = 32


def compare(
    data: Any,
    methods: Any,
    *,
    bits: int | Iterable[int] | None = None,
    metrics: str | Iterable[str] = DEFAULT_METRICS,
    references: bool = True,
    tune: bool = False,
    progress: Progress | None = None,
    **protocol: Any,
) -> Comparison:
    """Train and score methods on the same splits of a `Dataset`, or of a path to one.

    `methods` holds names, as in `"itq"` or `"chmis-aw:c1=8:c2=2/4/8"`, or hashers, in a list or in
    a dict by label. A hasher is cloned and given each seed; it keeps its own length if `bits` is
    None, where a name gets 32. `references` adds rows for random codes and exact float search, and
    `tune` searches the papers' grids. The other keywords are the flags of `hashweave compare`:
    `seeds`, `split`, `queries`, `train_rows`, `held_out`, `relevance`, `distance`, `views`,
    `query_view`, `target_view`, `both_directions`, `missing`, `supervised` and `folds`.

    `metrics` names the scores to report. A method that fails is recorded in the result, and the
    others still run.
    """
    experiment = Experiment(
        data, methods, bits, metrics, Protocol.of(protocol), references=references, tune=tune
    )
    experiment.run(progress)
    return experiment.result


class Experiment:
    """Checks everything that it can at once. `result` holds the runs so far, even after Ctrl-C."""

    def __init__(
        self,
        data: Any,
        methods: Any,
        bits: int | Iterable[int] | None,
        metrics: str | Iterable[str],
        protocol: Protocol,
        *,
        references: bool = True,
        tune: bool = False,
    ) -> None:
        self._protocol = protocol
        self._metrics = parse_metrics(metrics)
        chosen = parse_methods(methods, use_presets=tune)
        self._jobs = _jobs(chosen, bits)
        self._dataset = data if isinstance(data, Dataset) else read_dataset(data)
        self._first: Trial | None = self._trial(protocol.seeds[0])
        if references:
            self._jobs += _reference_jobs(self._jobs, self._first)
        self.result = Comparison(_settings(self._first, chosen, self._metrics))

    @property
    def plan(self) -> list[tuple[str, int | None, int]]:
        """The method, bits and seed of each run, in order."""
        seeds = self._protocol.seeds
        return [(method.label, n_bits, seed) for seed in seeds for method, n_bits in self._jobs]

    def _trial(self, seed: int) -> Trial:
        split = draw_split(self._dataset, self._protocol, seed)
        return Trial(self._dataset, self._protocol, self._metrics, split, int(seed))

    def run(self, progress: Progress | None = None) -> None:
        """Do the runs that `result` lacks."""
        total = len(self.plan)
        done = {(run["method"], run["bits"], run["seed"]) for run in self.result.runs}
        for seed in self._protocol.seeds:
            trial, self._first = self._first, None
            for method, n_bits in self._jobs:
                if (method.label, n_bits, seed) not in done:
                    trial = trial or self._trial(seed)
                    self.result.runs.append(_run(trial, method, n_bits))
                    if progress:
                        progress("Comparing", len(self.result.runs), total)


def _jobs(methods: list[Method], bits: int | Iterable[int] | None) -> list[Job]:
    def lengths(method: Method) -> Iterator[int | None]:
        if method.label == FLOAT and method.hasher is None:
            yield None
        elif bits is None:
            yield check_integer("n_bits", method.bits or _DEFAULT_BITS, 1, MAX_BITS)
        else:
            yield from wanted

    listed = [] if bits is None else list(bits) if isinstance(bits, Iterable) else [bits]
    wanted = list(dict.fromkeys(check_integer("bits", value, 1, MAX_BITS) for value in listed))
    if bits is not None and not wanted:
        raise InputError("Name at least one number of bits.")
    return [(method, n_bits) for method in methods for n_bits in lengths(method)]


def _reference_jobs(jobs: list[Job], trial: Trial) -> list[Job]:
    lengths = dict.fromkeys(n_bits for _, n_bits in jobs if n_bits)
    references: list[Job] = [(Method(RANDOM), n_bits) for n_bits in lengths]
    if trial.has_common_space:
        references.append((Method(FLOAT), None))
    taken = {method.label for method, _ in jobs}
    return [job for job in references if job[0].label not in taken]


def _attempt(
    trial: Trial, method: Method, n_bits: int | None
) -> tuple[TrialScores, dict[str, Any]]:
    if method.fault is not None:
        raise method.fault
    if n_bits is None:
        return trial.run_float(), {}
    if method.hasher is None:
        return (trial.run_pq if method.label == PQ else trial.run_random)(n_bits), {}
    chosen = choose_parameters(trial, method, n_bits)
    hasher = method.build(n_bits, trial.seed, chosen)
    supervised = method.is_supervised(trial.protocol.supervised)
    return trial.run(hasher, supervised=supervised, real_queries=method.real_queries), chosen


def _run(trial: Trial, method: Method, n_bits: int | None) -> Run:
    run: Run = {"method": method.label, "bits": n_bits, "seed": trial.seed, "error": None}
    try:
        outcome, chosen = _attempt(trial, method, n_bits)
    except HashweaveError as error:
        return run | {"error": str(error)}
    except Exception as error:  # Any fault of one method must leave the others their results.
        return run | {"error": f"{type(error).__name__}: {error}"}
    searches = [
        asdict(search.direction)
        | {
            "queries": scored.n_queries,
            "scores": scored.scores,
            "curves": {
                by: {key: np.round(values, 6).tolist() for key, values in asdict(curve).items()}
                for by, curve in scored.curves.items()
            },
        }
        for search, scored in zip(trial.searches, outcome.searches, strict=True)
    ]
    return run | {
        "scores": {metric.name: outcome.score(metric.name) for metric in trial.metrics},
        "fit_seconds": outcome.fit_seconds,
        "encode_microseconds": outcome.encode_seconds and outcome.encode_seconds * 1e6,
        "chosen": chosen,
        "searches": searches,
    }


def _settings(trial: Trial, methods: Sequence[Method], metrics: Sequence[Metric]) -> dict[str, Any]:
    """What it takes to read the scores and to get them again. Counts are the first seed's."""
    dataset, protocol, search = trial.dataset, trial.protocol, trial.searches[0]
    return {
        "data": dataset.name,
        "rows": dataset.n_rows,
        "views": {name: matrix.shape[1] for name, matrix in trial.train.matrices.items()},
        "split": "given" if uses_given_split(dataset, protocol) else "random",
        "grouped": dataset.groups is not None and not uses_given_split(dataset, protocol),
        "train_rows": len(trial.train),
        "database_rows": search.shape[1],
        "queries": search.shape[0],
        "trained_database_rows": int(np.isin(search.database.rows, trial.train.rows).sum()),
        "directions": [asdict(each.direction) for each in trial.searches],
        "missing": float(protocol.missing),
        "relevance": str(search.relevance),
        "tags": search.relevance.kind == "label" and dataset.labels.ndim == 2,
        "distance": " and ".join(dict.fromkeys(each.distance for each in trial.searches)),
        "seeds": [int(seed) for seed in protocol.seeds],
        "metrics": [metric.name for metric in metrics],
        "folds": protocol.folds,
        "methods": {
            method.label: {
                "parameters": _parameters(method),
                "grid": dict(method.grid),
                "labels": method.is_supervised(protocol.supervised),
            }
            for method in methods
            if method.hasher is not None
        },
        "notes": list(dataset.notes),
        "versions": {"python": platform.python_version()}
        | {name: metadata.version(name) for name in ("hashweave", "numpy", "scipy")},
    }


def _parameters(method: Method) -> dict[str, Any]:
    varied = {"n_bits", "random_state", *method.grid}
    return {k: v for k, v in method.hasher.get_params(deep=False).items() if k not in varied}
