"""What `dedupe` keeps between runs. docs/reference/formats.md specifies the stored form."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from hashweave.entities.answers import Labels
from hashweave.entities.pairs import keys_of, rows_of
from hashweave.formats import check_version, parsing, read_fields, write_fields
from hashweave.views import Array

FORMAT_VERSION = 2

_FACTS = ("version", "sources", "next_cluster", "ids", "answers")
_ARRAYS = ("checksums", "clusters", "first", "second")


@dataclass(frozen=True)
class State:
    sources: list[list[str]]
    """The name and kind of each source that the pairs were found by."""
    ids: Sequence[str]
    checksums: Array
    """By row, of its cells. They show whether it is still the same record."""
    clusters: Array
    next_cluster: int
    first: Array
    second: Array
    """The plausible pairs of rows."""
    answers: Labels

    def rows_among(self, rows: Mapping[str, int]) -> Array:
        """Where each of its rows is now, or -1."""
        return np.array([rows.get(id, -1) for id in self.ids], np.int64)

    def to_bytes(self) -> bytes:
        answers = [[*pair, same] for pair, same in self.answers.items()]
        facts = [FORMAT_VERSION, self.sources, self.next_cluster, list(self.ids), answers]
        text = json.dumps(dict(zip(_FACTS, facts, strict=True)))
        arrays = {"facts": np.frombuffer(text.encode(), "u1"), **write_fields(self, *_ARRAYS)}
        return zlib.compress(safetensors.numpy.save(arrays), 1)

    @classmethod
    def from_bytes(cls, content: bytes, origin: object) -> "State":
        with parsing(origin):
            arrays = safetensors.numpy.load(zlib.decompress(content))
            facts = json.loads(arrays["facts"].tobytes())
            check_version(f"What dedupe kept in {origin}", facts["version"], FORMAT_VERSION)
            if facts["version"] == 1:
                # Its model is of no use now. With no sources, its rows are all compared again.
                facts = {name: (facts | {"sources": []})[name] for name in _FACTS}
                arrays["checksums"] = arrays["marks"]
            _, sources, next_cluster, ids, answers = read_fields(facts, *_FACTS).values()
            return cls(
                sources=sources,
                ids=ids,
                next_cluster=next_cluster,
                answers={(left, right): same for left, right, same in answers},
                **{name: arrays[name] for name in _ARRAYS},
            )


def cluster_ids(labels: Array, inherited: Array, next_id: int) -> tuple[Array, int]:
    """Each row's cluster id, and the next one that is free.

    `labels` are each cluster's first row, and `inherited` each row's id in the last run, or 0. An
    old id goes to the cluster that has most of its rows.
    """
    keys, counts = np.unique(keys_of(labels, inherited)[inherited > 0], return_counts=True)
    new, old = rows_of(keys[np.argsort(-counts, kind="stable")])
    heirs = np.sort(np.unique(old, return_index=True)[1])
    heirs = heirs[np.unique(new[heirs], return_index=True)[1]]
    ids = np.zeros(len(labels), np.int64)
    ids[new[heirs]] = old[heirs]
    (unnamed,) = ((ids == 0) & (labels == np.arange(len(labels)))).nonzero()
    ids[unnamed] = next_id + np.arange(len(unnamed))
    return ids[labels], next_id + len(unnamed)
