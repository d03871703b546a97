"""What `dedupe` keeps between runs. docs/reference/formats.md specifies the stored form."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress, count

import numpy as np
import polars as pl

from hashweave._system.formats import (
    check_version,
    pack_arrays,
    parsing,
    read_fields,
    unpack_arrays,
    write_fields,
)
from hashweave.entities.answers import LabelledPair
from hashweave.entities.fingerprints import Recogniser
from hashweave.entities.missing import Missing
from hashweave.entities.options import DecisionOptions
from hashweave.entities.pairs import keys_of, rows_of
from hashweave.tables.names import Alignment, find_column
from hashweave.views import Array

FORMAT_VERSION = 3

_FACTS = ("version", "sources", "next_cluster", "ids", "answers", "doubted", "options")
_OPTIONS = ("min_probability", "same", "different", "ignore")
"""Those of version 2. Any other is written only where it is set, and then needs version 3."""
_ARRAYS = ("checksums", "clusters", "first", "second")


@dataclass(frozen=True)
class DedupeState:
    sources: list[list[str]]
    """The name and kind of each source that the pairs were found by."""
    ids: Sequence[str]
    """A deleted record leaves the empty string."""
    checksums: Array
    """By row, of its cells. They show whether it is still the same record."""
    clusters: Array
    next_cluster: int
    first: Array
    second: Array
    """The plausible pairs of rows."""
    answers: Sequence[LabelledPair]
    doubted: Sequence[str]
    """The ids of records that have lost an answer, for one of its two is gone or is now another."""
    options: DecisionOptions

    def without(self, ids: Collection[str]) -> "DedupeState":
        """A copy with nothing left of these records."""
        gone, checksums, clusters = self._places(ids), self.checksums.copy(), self.clusters.copy()
        checksums[gone], clusters[gone], left = 0, 0, list(self.ids)
        for place in gone:
            left[place] = ""
        kept = [one for one in self.answers if not any(id in ids for id in one.ids)]
        doubted = {*self.doubted, *(id for one in {*self.answers} - {*kept} for id in one.ids)}
        return replace(
            self, ids=left, checksums=checksums, clusters=clusters, answers=kept,
            doubted=sorted(id for id in doubted if id not in ids),
        )  # fmt: skip

    def with_replaced(self, ids: Collection[str], recogniser: Recogniser) -> "DedupeState":
        """A copy without these records' old values. One that was corrected keeps its answers."""
        checksums, kept, doubted = self.checksums.copy(), [], {*self.doubted}
        checksums[self._places(ids)] = 0
        for answer in self.answers:
            left, right = (
                recogniser.current(id, earlier) if earlier and id in ids else earlier
                for id, earlier in zip(answer.ids, answer.fingerprints, strict=True)
            )
            if left is not None and right is not None:
                kept.append(LabelledPair(*answer.ids, answer.same, left, right))
            if not (left and right) and any(id in ids for id in answer.ids):
                doubted.update(answer.ids)
        return replace(self, checksums=checksums, answers=kept, doubted=sorted(doubted))

    def rebuilt(self) -> "DedupeState":
        """A copy for a collection that was built again, in which an id may be any record's."""
        answered = (id for answer in self.answers for id in answer.ids)
        return replace(self, doubted=sorted({*self.doubted, *answered}))

    def to_bytes(self) -> bytes:
        """The stored form. It is not compressed, so that a deletion changes few of its bytes."""
        answers = [answer[:5] for answer in self.answers]
        options = {n: own for n, own in asdict(self.options).items() if own or n in _OPTIONS}
        version = 2 + (len(options) > len(_OPTIONS))
        facts = [version, self.sources, self.next_cluster, self.ids, answers, self.doubted]
        header = dict(zip(_FACTS, [*facts, options], strict=True))
        return pack_arrays(write_fields(self, *_ARRAYS), "facts", header, compress=False)

    @classmethod
    def from_bytes(cls, content: bytes | memoryview, origin: object) -> "DedupeState":
        with parsing(origin):
            arrays, facts = unpack_arrays(content, "facts")
            check_version(f"What dedupe kept in {origin}", facts["version"], FORMAT_VERSION)
            if facts["version"] == 1:
                # Its model is of no use now. With no sources, its rows are all compared again.
                facts |= {"sources": [], "doubted": [], "options": {}}
                facts, arrays["checksums"] = {name: facts[name] for name in _FACTS}, arrays["marks"]
            fields = read_fields(facts, *_FACTS)
            del fields["version"]
            fields["answers"] = [LabelledPair(*answer) for answer in fields["answers"]]
            fields["options"] = DecisionOptions(**fields["options"])
            fields |= {name: arrays[name] for name in _ARRAYS}
            return cls(**fields)

    def _places(self, ids: Collection[str]) -> list[int]:
        return list(compress(count(), map(set(ids).__contains__, self.ids)))


class KeptClusters:
    """What a link needs of a `DedupeState`: each record's cluster, and what the user knows."""

    def __init__(self, state: DedupeState | None) -> None:
        self._options = state.options if state else DecisionOptions()
        self._clusters = (
            dict(zip(state.ids, state.clusters.tolist(), strict=True)) if state else None
        )

    def of(self, ids: pl.Series) -> pl.Series | None:
        """The clusters of these records, with null for one that is newer."""
        if self._clusters is None:
            return None
        return pl.Series(
            "right_cluster", [self._clusters.get(id) or None for id in ids.to_list()], pl.Int64
        )

    def missing_with(self, more: Missing) -> Missing:
        kept = self._options.missing
        return {name: sorted({*kept.get(name, ()), *more.get(name, ())}) for name in {*kept, *more}}

    def known_with(self, asked: DecisionOptions, alignment: Alignment) -> DecisionOptions:
        """A link's options, with the kept missing values and the identifiers that it has."""
        kept = [
            name
            for name, to in alignment.items()
            if len(to) == 1 and any(find_column(one, to) for one in self._options.identifiers)
        ]
        identifiers = list(dict.fromkeys([*asked.identifiers, *kept]))
        return replace(asked, identifiers=identifiers, missing=self.missing_with(asked.missing))


def cluster_ids(labels: Array, inherited: Array | None, next_id: int) -> tuple[Array, int]:
    """Each row's cluster id, and the next one that is free.

    `labels` are each cluster's first row, and `inherited` each row's id in the last run, or 0. An
    old id goes to the cluster that has most of its rows.
    """
    inherited = np.zeros(len(labels), np.int64) if inherited is None else inherited
    keys, counts = np.unique(keys_of(labels, inherited)[inherited > 0], return_counts=True)
    new, old = rows_of(keys[np.argsort(-counts, kind="stable")])
    heirs = np.sort(np.unique(old, return_index=True)[1])
    heirs = heirs[np.unique(new[heirs], return_index=True)[1]]
    ids = np.zeros(len(labels), np.int64)
    ids[new[heirs]] = old[heirs]
    (unnamed,) = ((ids == 0) & (labels == np.arange(len(labels)))).nonzero()
    ids[unnamed] = next_id + np.arange(len(unnamed))
    return ids[labels], next_id + len(unnamed)
