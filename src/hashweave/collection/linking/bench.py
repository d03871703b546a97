"""The rows that are being compared. Each is fetched and prepared once, when it is first needed."""

from dataclasses import dataclass

import numpy as np

from hashweave.collection.model.model import Model
from hashweave.collection.reports import Progress
from hashweave.collection.search.searchable import Searchable
from hashweave.features.comparing import Comparable, Repeats
from hashweave.features.featurised import Featurised
from hashweave.features.implying import count_once, implications
from hashweave.levels import MISSING, Compared
from hashweave.linkage.evidence import Evidence
from hashweave.linkage.pairs import Pairs, rows_of, spans, unordered
from hashweave.views import Array

_COUNTED_ROWS, _PROBED_ROWS, _ROWS_AT_ONCE = 200_000, 2000, 10_000
_BYTES_AT_ONCE = 8_000_000
_RANDOM_PAIRS = 60_000
_UNSEEN_ROWS = 30
"""A value in a small table is taken to be as rare as if so many more rows lacked it."""


@dataclass(frozen=True)
class Census:
    """What a comparison must know of the whole table."""

    repeats: Repeats
    keys: Array
    """In ascending order, each value that recurs: its source's number, and then its own key."""
    chances: Array
    """For each, the share of the other records that have it."""
    least: Array
    usual: Array
    """By source, that share for any other value, and its geometric mean."""
    implied: Array


class Bench:
    """Stored rows go by their place among `rows`, and other records follow them."""

    def __init__(
        self, target: Searchable, rows: Array, census: Census | None, progress: Progress
    ) -> None:
        self.target, self.rows, self._progress = target, rows, progress
        features = target.model.features
        self._weights = np.array([features.weight_of(source.name) for source in features.sources])
        self._slots = np.full(len(rows), -1, np.int32)
        self.counted = np.arange(0, len(rows), len(rows) // _COUNTED_ROWS + 1)
        self._census, self._repeats = census, census.repeats if census else self._find_repeats()
        self._comparable = _comparable(target.model, self._repeats)
        self._chances = np.empty((0, len(target.model.features.sources)), np.float32)

    @property
    def census(self) -> Census:
        self._census = self._census or self._count()
        return self._census

    def __len__(self) -> int:
        return len(self._slots)

    def add(self, records: Featurised) -> Array:
        """Give places to records that are not stored."""
        first = len(self._slots)
        slots = np.arange(records.size, dtype=np.int32) + self._comparable.size
        self._slots = np.concatenate([self._slots, slots])
        self._comparable.add(records)
        return np.arange(first, len(self._slots))

    def load(self, places: Array, records: Featurised | None = None) -> None:
        """`records` are those at these places, if the caller has them at hand."""
        wanted = np.unique(places[self._slots[places] < 0])
        if records is not None and len(wanted) == len(places):
            self._slots[places] = np.arange(len(places)) + self._comparable.size
            self._comparable.add(records)
            return
        size = int(np.clip(_BYTES_AT_ONCE / self.target.bytes_a_record(), 16, _ROWS_AT_ONCE))
        for span in spans(len(wanted), size) if len(wanted) else ():
            self.load(some := wanted[span], self.featurised(some))
            if len(wanted) > size:
                self._progress("Preparing", min(span.stop, len(wanted)), len(wanted))

    def featurised(self, places: Array) -> Featurised:
        return self.target.model.featurised(self.target.sources_at(self.rows[places]))

    def compare(self, first: Array, second: Array) -> Pairs:
        self.load(np.concatenate([first, second]))
        census = self.census
        if len(self._chances) < self._comparable.size:
            fresh = _chances_of(census, self._comparable.keys[len(self._chances) :])
            self._chances = np.concatenate([self._chances, fresh])
        parts = []
        for span in spans(len(first), _ROWS_AT_ONCE):
            one, other = self._slots[first[span]], self._slots[second[span]]
            levels, likeness = self._comparable.compare(one, other)
            count_once(levels, likeness, census.implied)
            chance = np.maximum(self._chances[one], self._chances[other])
            parts.append(Compared(levels, likeness.astype(np.float16), chance))
        return Pairs(first.astype(np.int32), second.astype(np.int32), Compared.joined(parts))

    def unfitted(self, first: Array, second: Array, n_pairs: float) -> Evidence:
        """A model that knows only random pairs of these. A source that one side lacks is idle."""
        rng, weights = np.random.default_rng(0), self._weights
        size = min(_RANDOM_PAIRS, len(first) * len(second))
        one, other = rng.choice(first, size), rng.choice(second, size)
        # A small table gives the same pair many times, which tells no more than once.
        random = self.compare(*rows_of(unordered(one, other))).compared
        is_held = (random.levels != MISSING).any(axis=0)
        return Evidence.unfitted(
            weights * is_held if is_held.any() else weights, self.census.usual, random, n_pairs
        )

    def _find_repeats(self) -> Repeats:
        probe = _comparable(self.target.model, {})
        size = int(np.clip(_BYTES_AT_ONCE / self.target.bytes_a_record(), 16, _PROBED_ROWS))
        probe.add(self.featurised(self.counted[:: len(self.counted) // size + 1]))
        return probe.repeats()

    def _count(self) -> Census:
        self.load(self.counted)
        held = self._comparable.keys[self._slots[self.counted]]
        keys, chances, least, usual = [], [], [], []
        for number, column in enumerate(held.T):
            values, counts = np.unique(column[column > 0], return_counts=True)
            n_held = counts.sum() + _UNSEEN_ROWS
            least.append(0.5 / n_held * len(column) / max(len(self.rows), 1) or 1)
            own = np.maximum((counts - 1) / n_held, least[-1])
            keys.append(values[counts > 1].astype(np.int64) | number << 32)
            chances.append(own[counts > 1])
            usual.append(np.exp(np.log(own) @ counts / counts.sum()) if len(own) else least[-1])
        a, b, c = (np.asarray(one, np.float32) for one in (np.concatenate(chances), least, usual))
        return Census(
            self._repeats, np.concatenate(keys), a, b, c, implications(held, self._weights)
        )


def _chances_of(census: Census, keys: Array) -> Array:
    listed, chances = np.append(census.keys, -1), np.append(census.chances, np.float32(0))
    found = np.empty(keys.shape, np.float32)
    for number, column in enumerate(keys.T):
        places = census.keys.searchsorted(wanted := column.astype(np.int64) | number << 32)
        found[:, number] = np.where(listed[places] == wanted, chances[places], census.least[number])
    return found


def _comparable(model: Model, repeats: Repeats) -> Comparable:
    return Comparable(model.features, model.lexicon.compiled if model.lexicon else None, repeats)
