"""Which rows train, which are searched and which ask, and what each of them may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hashweave.errors import InputError, check_integer, unknown_name
from hashweave.evaluation.tally import Flags
from hashweave.tables.matrices.dataset import DATABASE, QUERY, TRAINING, Dataset

Rows = NDArray[np.intp]
Names = str | Sequence[str] | None

_SPLITS = ("auto", "given", "random")
_DISTANCES = ("auto", "euclidean", "cosine", "scaled")


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How an experiment is run. The fields are the further keywords of `compare`."""

    seeds: Sequence[int] = (0, 1, 2)
    split: str = "auto"
    queries: float | None = None
    train_rows: int | None = None
    held_out: bool = False
    relevance: str = "auto"
    distance: str = "auto"
    views: Names = None
    query_view: Names = None
    target_view: Names = None
    both_directions: bool = False
    missing: float = 0.0
    supervised: bool = False
    folds: int = 5

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Protocol":
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise unknown_name("option", name, known)
        return cls(**options)

    def __post_init__(self) -> None:
        if isinstance(self.seeds, Integral) or not len(self.seeds):
            raise InputError(f"seeds must list at least one seed, not {self.seeds!r}.")
        for seed in self.seeds:
            check_integer("A seed", seed, 0, 2**32 - 1)
        if self.split not in _SPLITS:
            raise unknown_name("split", self.split, _SPLITS)
        if self.distance not in _DISTANCES:
            raise unknown_name("distance", self.distance, _DISTANCES)
        if not (isinstance(self.missing, Real) and 0 <= self.missing < 1):
            raise InputError(f"missing must be at least 0 and below 1, not {self.missing!r}.")
        if self.queries is not None and not (
            isinstance(self.queries, Real)
            and (0 < self.queries < 1 or (self.queries >= 1 and self.queries % 1 == 0))
        ):
            raise InputError(f"queries must be a count or a share below 1, not {self.queries!r}.")
        if self.train_rows is not None:
            check_integer("train_rows", self.train_rows, 2)
        check_integer("folds", self.folds, 1)
        if self.both_directions and self.query_view is None and self.target_view is None:
            raise InputError("Searching in both directions needs a query view and a target view.")


@dataclass(frozen=True)
class Split:
    train: Rows
    database: Rows
    queries: Rows


@dataclass(frozen=True)
class Direction:
    """The views that the queries are encoded from, and those that the database is."""

    query_views: tuple[str, ...]
    target_views: tuple[str, ...]


def pick_views(wanted: Names, known: Sequence[str]) -> tuple[str, ...]:
    """Resolve view names, given as a list or with commas between them. None means all."""
    if wanted is None:
        return tuple(known)
    if isinstance(wanted, str):
        wanted = [wanted] if wanted in known else [name.strip() for name in wanted.split(",")]
    if not wanted:
        raise InputError("Name at least one view.")
    for name in wanted:
        if name not in known:
            raise unknown_name("view", name, known)
    return tuple(name for name in known if name in wanted)


def directions(protocol: Protocol, known: Sequence[str]) -> list[Direction]:
    query, target = pick_views(protocol.query_view, known), pick_views(protocol.target_view, known)
    back = [Direction(target, query)] if protocol.both_directions and query != target else []
    return [Direction(query, target), *back]


def uses_given_split(dataset: Dataset, protocol: Protocol) -> bool:
    if protocol.split == "given" and dataset.split is None:
        raise InputError(f"{dataset.name} has no split of its own. Use a random one.")
    return dataset.split is not None and protocol.split != "random"


def draw_split(dataset: Dataset, protocol: Protocol, seed: int) -> Split:
    """Split the rows. Every part is shuffled, for many data sets come sorted by class."""
    order = np.random.default_rng(seed).permutation(dataset.n_rows)
    roles = np.full(dataset.n_rows, DATABASE) if dataset.split is None else dataset.split
    train = None
    if uses_given_split(dataset, protocol):
        queries, rest = order[roles[order] == QUERY], order[roles[order] == DATABASE]
        if protocol.queries is not None:
            queries = queries[: _count(protocol.queries, len(queries))]
        if (roles == TRAINING).any():
            train = order[roles[order] == TRAINING]
    else:
        # Rows that only train are often copies of database rows, and would leak as queries.
        order = order[roles[order] != TRAINING]
        queries, rest = _cut(order, _count(protocol.queries or 0.1, len(order)), dataset.groups)
    if train is not None and protocol.held_out:
        raise InputError(f"{dataset.name} names its own training rows, so none can be held out.")
    if train is None:
        train, rest = _divide(rest, protocol.held_out, dataset.groups)
    return _checked(Split(train[: protocol.train_rows], rest, queries), dataset)


def draw_folds(dataset: Dataset, protocol: Protocol, train: Rows) -> list[Split]:
    """Split the training rows for cross-validation. One fold means validating once, on a fifth."""
    n_parts = protocol.folds if protocol.folds > 1 else 5
    part = _units(train, dataset.groups) % n_parts
    return [
        _checked(
            Split(
                *_divide(train[part != fold], protocol.held_out, dataset.groups),
                train[part == fold],
            ),
            dataset,
        )
        for fold in range(protocol.folds)
    ]


def _count(amount: float, total: int) -> int:
    # As a decimal, since 0.29 * 100 is below 29 in floating point.
    return int(Fraction(str(amount)) * total if amount < 1 else amount)


def _units(rows: Rows, groups: NDArray[np.int64] | None) -> Rows:
    """Number the rows, or the groups that must stay whole, in a random order."""
    if groups is None:
        return np.arange(len(rows))
    # A group takes the place of its lowest row. Its earliest would favour large groups.
    by_row = np.argsort(rows)
    _, lowest, member_of = np.unique(groups[rows[by_row]], return_index=True, return_inverse=True)
    units = np.empty(len(rows), dtype=np.intp)
    units[by_row] = np.argsort(np.argsort(by_row[lowest]))[member_of]
    return units


def _cut(rows: Rows, count: int, groups: NDArray[np.int64] | None) -> tuple[Rows, Rows]:
    """Take the first `count` rows, and whatever more completes a group."""
    units = _units(rows, groups)
    first = units <= np.sort(units)[:count].max(initial=-1)
    return rows[first], rows[~first]


def _divide(rows: Rows, held_out: bool, groups: NDArray[np.int64] | None) -> tuple[Rows, Rows]:
    return _cut(rows, len(rows) // 2, groups) if held_out else (rows, rows)


def _checked(split: Split, dataset: Dataset) -> Split:
    if len(split.train) < 2 or not len(split.database) or not len(split.queries):
        raise InputError(
            f"Too few rows: splitting the {dataset.n_rows:,} of {dataset.name} leaves "
            f"{len(split.train):,} to train on, {len(split.database):,} in the database and "
            f"{len(split.queries):,} queries."
        )
    return split


def hide_views(present: Flags, share: float, seed: int) -> Flags:
    """Hide each (row, view) with chance `share`. A row that loses all gets one back at random."""
    rng = np.random.default_rng([seed, 1])
    visible = present & (rng.random(present.shape) >= share)
    spared = np.where(present, rng.random(present.shape), -1).argmax(axis=1)
    emptied = np.flatnonzero(present.any(axis=1) & ~visible.any(axis=1))
    visible[emptied, spared[emptied]] = True
    return visible
