"""Fingerprints, by which an answer knows its records when their ids have moved or been reused.

One is the letter r, a checksum of a record's values in 8 hexadecimal digits, and 128 digits that
are each four bits of a MinHash of their pairs of characters (Li and König, 2010).
"""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hashweave.features.tokens import buckets
from hashweave.tables.cells.alphabet import fold
from hashweave.tables.cells.text import as_text
from hashweave.views import Array

FORM = re.compile("r[0-9a-f]{136}")
_N_HASHES, _LONGEST, _N_DECOYS = 128, 2000, 25
_SLIP, _SMALL_SHARE, _MANY_VALUES = 3.5, 1 / 8, 5
"""A correction changes so many pairs of characters, or this share, or one value among so many."""


def checksum(values: Sequence[Any]) -> str:
    """The start of the fingerprint. The order of the values does not matter."""
    return f"r{zlib.crc32(_text(values).encode(errors='replace')):08x}"


def fingerprint(values: Sequence[Any]) -> str:
    salts = np.arange(_N_HASHES, dtype=np.uint32)[:, None] * np.uint32(0x9E3779B1)
    lowest = buckets(_pairs(values) ^ salts, 0).min(axis=1)
    return checksum(values) + "".join(f"{low % 16:x}" for low in lowest)


def decoy_places(n_rows: int) -> Array:
    return np.arange(0, n_rows, n_rows // _N_DECOYS + 1)


@dataclass(frozen=True)
class Recogniser:
    """Tells a record that was corrected from another one that has taken its id."""

    values_of: Callable[[str], Sequence[Any] | None]
    """Those of the record with an id, or None if there is none."""
    decoys: Callable[[], Sequence[Sequence[Any]]]
    """Those of a few records, which show how alike unrelated ones are."""

    def current(self, id: str, earlier: str = "") -> str | None:
        """The record's fingerprint, or None if it is gone or is not the `earlier` one's."""
        if (values := self.values_of(id)) is None:
            return None
        if checksum(values) == earlier[:9]:
            return earlier
        found = fingerprint(values)
        if not earlier:
            return found
        n_pairs, n_values = len(_pairs(values)), sum(map(bool, map(as_text, values)))
        share = 1.5 / n_values if n_values >= _MANY_VALUES else _SMALL_SHARE
        changed = max(_SLIP, n_pairs * max(share, _SMALL_SHARE))
        by_chance = min(np.median([_jaccard(earlier, decoy) for decoy in self._decoys]), 0.8)
        least = max((n_pairs - changed) / (n_pairs + changed), 0.5 + by_chance / 2)
        return found if _jaccard(earlier, found) >= least else None

    @cached_property
    def _decoys(self) -> list[str]:
        return list(map(fingerprint, self.decoys()))


def _text(values: Sequence[Any]) -> str:
    texts = sorted(filter(None, map(as_text, values)))
    return f" {' '.join(text[:_LONGEST] for text in texts)} "


def _pairs(values: Sequence[Any]) -> Array:
    points = np.frombuffer(fold(_text(values)).encode("utf-32-le", "replace"), "<u4")
    return np.unique(points[:-1] * np.uint32(0x01000193) + points[1:])


def _jaccard(one: str, other: str) -> float:
    """An estimate. One digit in 16 agrees by chance."""
    return (16 * sum(map(str.__eq__, one[9:], other[9:])) / _N_HASHES - 1) / 15
