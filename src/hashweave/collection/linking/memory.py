"""What `dedupe` keeps between runs. docs/reference/formats.md specifies the stored form."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from hashweave.collection.linking.answers import Said
from hashweave.collection.linking.bench import Census
from hashweave.formats import check_version, parsing, read_fields, write_fields
from hashweave.levels import Compared
from hashweave.linkage.evidence import Evidence
from hashweave.linkage.pairs import Pairs
from hashweave.views import Array

FORMAT_VERSION = 1

_CENSUS = ("keys", "chances", "least", "usual", "implied")
_EVIDENCE = ("weights", "usual_chance", "random", "match", "lookalike", "shares")
_FACTS = ("version", "model", "fitted_rows", "next_cluster", "repeats", "ids", "answers")


@dataclass(frozen=True)
class Memory:
    model: str
    """The digest of the features that the rest was learned with."""
    fitted_rows: int
    census: Census
    evidence: Evidence
    ids: Sequence[str]
    marks: Array
    """By row, a checksum of its sources, which shows whether it is still the same record."""
    pairs: Pairs
    clusters: Array
    next_cluster: int
    said: Said

    def to_bytes(self) -> bytes:
        answers = [[*pair, same] for pair, same in self.said.items()]
        facts = [FORMAT_VERSION, self.model, self.fitted_rows, self.next_cluster]
        facts += [self.census.repeats, list(self.ids), answers]
        arrays = {
            "facts": np.frombuffer(
                json.dumps(dict(zip(_FACTS, facts, strict=True))).encode(), "u1"
            ),
            **write_fields(self, "marks", "clusters"),
            **write_fields(self.census, *_CENSUS),
            **write_fields(self.evidence, *_EVIDENCE),
            **write_fields(self.pairs, "first", "second"),
            **self.pairs.compared._asdict(),
        }
        packed = safetensors.numpy.save({n: np.ascontiguousarray(a) for n, a in arrays.items()})
        return zlib.compress(packed, 1)

    @classmethod
    def from_bytes(cls, content: bytes, origin: object) -> "Memory":
        with parsing(origin):
            arrays = safetensors.numpy.load(zlib.decompress(content))
            facts = json.loads(arrays["facts"].tobytes())
            check_version(f"What dedupe kept in {origin}", facts["version"], FORMAT_VERSION)
            _, model, fitted_rows, next_cluster, repeats, ids, answers = read_fields(
                facts, *_FACTS
            ).values()
            compared = Compared(*(arrays[name] for name in Compared._fields))
            return cls(
                model,
                fitted_rows,
                Census(repeats, *(arrays[name] for name in _CENSUS)),
                Evidence(*(arrays[name] for name in _EVIDENCE)),
                ids,
                arrays["marks"],
                Pairs(arrays["first"], arrays["second"], compared),
                arrays["clusters"],
                next_cluster,
                {(left, right): same for left, right, same in answers},
            )
