"""What a kind may look at to recognise a column, and the form of its answer."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hashweave.tables.cells.placeholders import is_placeholder
from hashweave.tables.cells.text import as_written
from hashweave.tables.names import is_named

IGNORED = "ignored"
BINARY_CELLS = ("vector", "vector list", "sparse")
ENOUGH = 20
"""Fewer values than this say nothing about how often values repeat."""

_BOOKKEEPING = re.compile(r"(creat|updat|modif|insert|import|load|sync|chang|edit)[a-z]*|last")
_FEW = 12


class Evidence(IntEnum):
    """What a guess rests on, from the weakest to the strongest. The strongest guess wins."""

    NOTHING = auto()
    SHAPE = auto()
    """How long the values are, or how often they repeat."""
    PARSED = auto()
    """The values can be read in the kind's way."""
    PATTERN = auto()
    """They also have a form that amounts seldom have."""
    NOISE = auto()
    """Values that all differ say nothing about what a record is."""
    NAMED = auto()
    """The column's name, or its type, speaks for the kind."""
    SPELLED = auto()
    """The values keep rules that little else does, as dates keep the calendar's."""
    USELESS = auto()
    """The column could tell no records apart, or does nothing else."""
    EVIDENT = auto()
    """The values can hardly be anything else."""
    STORED = auto()
    """No other kind reads such cells."""


class Guess(NamedTuple):
    kind: str
    evidence: Evidence = Evidence.NOTHING
    reason: str = ""
    """Why a column is ignored."""
    fallback: str = ""
    """The kind of an ignored column, should it have to be a source after all."""
    warning: str = ""
    """What the user should hear if this guess wins."""


@dataclass(frozen=True, eq=False)
class Profile:
    """A column, by a sample of the values that are present."""

    name: str
    values: Sequence[Any]
    cells: str = "text"
    """How the values are stored: text, number, boolean, list, or one of `BINARY_CELLS`."""
    attached: bool = False
    """Whether it came beside the table, as links and views do."""
    folder: Path | None = None
    """Where relative paths start."""
    trusts_paths: bool = False
    """Whether paths count though their files are not found: they were once, or the user says so."""
    share: float = 1.0
    """The share of the table's rows that was sampled."""
    for_topics: bool = False
    for_entities: bool = False
    """Whether it is read for `dedupe` or `link`, where even a value of one row tells."""
    table: Mapping[str, "Profile"] = field(default_factory=dict, repr=False)
    """Every column whose kind is to be inferred, in order, for the kinds that read several."""

    @property
    def numeric(self) -> bool:
        return self.cells == "number"

    @cached_property
    def texts(self) -> list[str]:
        texts = [] if self.cells in BINARY_CELLS else list(map(as_written, self.values))
        return [text for text in texts if not is_placeholder(text)]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.texts)

    @property
    def n_distinct(self) -> int:
        return len(self.counts)

    @property
    def variety(self) -> float:
        return self.n_distinct / max(len(self.texts), 1)

    def neighbors(self, reach: int) -> list["Profile"]:
        """The columns of `table` up to this far on either side, and this one among them."""
        columns = list(self.table.values())
        place = columns.index(self) if self in columns else -reach - 1
        return columns[max(place - reach, 0) : place + reach + 1]

    @property
    def times_tell(self) -> bool:
        """Whether a timestamp here would tell events apart, and not just when a row was written."""
        return self.for_entities and not is_named(self.name, _BOOKKEEPING)

    @property
    def repeats(self) -> bool:
        return len(self.texts) >= ENOUGH and self.variety <= 0.5

    @cached_property
    def is_few_valued(self) -> bool:
        """Whether a dozen values fill nine cells in ten, which does not depend on the row count."""
        filled = sum(count for _, count in self.counts.most_common(_FEW) if count > 1)
        return self.repeats and filled >= 0.9 * len(self.texts)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        return np.array([v for v in self.values if isinstance(v, int | float)], np.float64)

    @cached_property
    def n_words(self) -> float:
        """About how many words a value has, also in a script that does not space them."""
        counts = [max(t.count(" ") + 1, len(t) / (12 if t.isascii() else 8)) for t in self.texts]
        return float(np.mean(counts or 0))


def mostly(test: Callable[[str], object], texts: Sequence[str], share: float = 0.9) -> bool:
    """Whether this share of the texts pass. It stops as soon as too many have failed."""
    failures = (text for text in texts if not test(text))
    return next(islice(failures, int((1 - share) * len(texts) + 1e-9), None), None) is None
