"""A row of a sparse matrix, such as word counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hashweave.features import tokens
from hashweave.features.base import Block, Featuriser
from hashweave.features.profile import Evidence, Guess, Profile
from hashweave.tables.schema import SPARSE_ENTRY


@dataclass(frozen=True)
class SparseVector(Featuriser, kind="sparse vector"):
    """Values are the bytes of `SPARSE_ENTRY`s."""

    inferred_for = "a sparse matrix that is given as a view"
    alike_by = "their cosine"

    cells = "sparse"
    counts_tokens = True

    @classmethod
    def recognise(cls, column: Profile) -> Guess | None:
        return Guess(cls.kind, Evidence.STORED) if column.cells == cls.cells else None

    def transform(self, values: Sequence[Any], salt: int) -> dict[str, Block]:
        entries = np.frombuffer(b"".join(filter(None, values)), SPARSE_ENTRY)
        sizes = [len(value or b"") // SPARSE_ENTRY.itemsize for value in values]
        rows = np.repeat(np.arange(len(values), dtype=np.int32), sizes)
        columns = tokens.buckets(entries["column"], salt).astype(np.int32)
        shape = (len(values), tokens.N_BUCKETS)
        return {"": csr_array((entries["value"].copy(), (rows, columns)), shape=shape)}
