"""What a kind may look at to recognise a column, and the form of its answer."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hashweave.features.cleaning import as_text

IGNORED = "ignored"
ENOUGH = 20
"""Fewer values than this say nothing about how often values repeat."""

_KEY_WORDS = {"id", "uuid", "guid", "key", "idx", "rowid", "nbr", "pk"}
_CODE_WORDS = {"phone", "telephone", "tel", "fax", "isbn", "issn", "ean", "upc", "gtin"}
_CODE_WORDS |= {"barcode", "sku", "ssn", "zip", "zipcode", "postcode", "postal", "code", "plz"}


class Evidence(IntEnum):
    """What a guess rests on, from the weakest to the strongest. The strongest guess wins."""

    NOTHING = auto()
    SHAPE = auto()
    """How long the values are, or how often they repeat."""
    PARSED = auto()
    """The values can be read in the kind's way."""
    NOISE = auto()
    """Values that all differ say nothing about what a record is."""
    NAMED = auto()
    """The column's name, or its type, speaks for the kind."""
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
    """How the values are stored: text, number, boolean, list, vector or sparse."""
    attached: bool = False
    """Whether it came beside the table, as links and views do."""
    folder: Path | None = None
    """Where relative paths start."""
    trusts_paths: bool = False
    """Whether paths count though their files are not found: they were once, or the user says so."""
    table: Mapping[str, "Profile"] = field(default_factory=dict, repr=False)
    """Every column that may be a source, for the kinds that read several."""

    @property
    def numeric(self) -> bool:
        return self.cells == "number"

    @cached_property
    def texts(self) -> list[str]:
        binary = self.cells in ("vector", "sparse")
        return [] if binary else list(filter(None, map(as_text, self.values)))

    @cached_property
    def n_distinct(self) -> int:
        return len(set(self.texts))

    @property
    def variety(self) -> float:
        return self.n_distinct / max(len(self.texts), 1)

    @cached_property
    def n_words(self) -> float:
        """About how many words a value has, also in a script that does not space them."""
        counts = [max(t.count(" ") + 1, len(t) / (12 if t.isascii() else 8)) for t in self.texts]
        return float(np.mean(counts or 0))


def name_words(name: str) -> list[str]:
    """The words of a name such as `patient_nbr` or `productID`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def looks_like_code(name: str) -> bool:
    """Whether a column's digits are a telephone number, a postcode or the like, and no amount."""
    words = [word for word in name_words(name) if word not in ("number", "no", "nr", "num")]
    return bool(words) and words[-1].rstrip("0123456789") in _CODE_WORDS


def looks_like_key(name: str) -> bool:
    """Whether a column is named like an id, or like the row numbers that pandas writes."""
    words = name_words(name)
    return bool(words) and (words[-1] in _KEY_WORDS or words[0] == "unnamed" or words == ["index"])


def mostly(test: Callable[[str], object], texts: Sequence[str]) -> bool:
    return sum(1 for text in texts if test(text)) >= 0.9 * len(texts)
