"""Fingerprints, by which an answer knows its records when their ids have moved or been reused.

One is the letter r, a checksum of a record's values in 8 hexadecimal digits, and 64 digits that are
each four bits of a MinHash of their runs of characters (Li and König, 2010).
"""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hashweave.features.cleaning import as_text
from hashweave.features.text.alphabet import fold
from hashweave.features.tokens import buckets
from hashweave.views import Array

FORM = re.compile("r[0-9a-f]{72}")
_N_HASHES, _LONGEST, _N_DECOYS = 64, 2000, 25
_KEPT_SHARE = 0.6
"""Of what sets a record apart from the table's others, the share that a corrected one has kept."""


def checksum(values: Sequence[Any]) -> str:
    """The start of the fingerprint. The order of the values does not matter."""
    return f"r{zlib.crc32(_text(values).encode(errors='replace')):08x}"


def fingerprint(values: Sequence[Any]) -> str:
    points = np.frombuffer(fold(_text(values)).encode("utf-32-le", "replace"), "<u4")
    pairs = points[:-1] * np.uint32(0x01000193) + points[1:]
    runs = np.r_[pairs, pairs[:-1] * np.uint32(0x01000193) + points[2:]]
    salts = np.arange(_N_HASHES, dtype=np.uint32)[:, None] * np.uint32(0x9E3779B1)
    return checksum(values) + "".join(f"{low % 16:x}" for low in buckets(runs ^ salts, 0).min(1))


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
        by_chance = min(np.median([_likeness(earlier, decoy) for decoy in self._decoys]), 0.8)
        is_kept = _likeness(earlier, found) >= by_chance + _KEPT_SHARE * (1 - by_chance)
        return found if is_kept else None

    @cached_property
    def _decoys(self) -> list[str]:
        return list(map(fingerprint, self.decoys()))


def _text(values: Sequence[Any]) -> str:
    texts = sorted(filter(None, map(as_text, values)))
    return f"  {'  '.join(text[:_LONGEST] for text in texts)}  "


def _likeness(one: str, other: str) -> float:
    return sum(map(str.__eq__, one[9:], other[9:])) / _N_HASHES
