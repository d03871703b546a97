"""Reading a row as the set of its non-zero columns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hashweave._system.batches import CACHE_BYTES
from hashweave.encoder.steps.base import Step
from hashweave.views import Array, Matrix


@dataclass(frozen=True, eq=False)
class MinHashParity(Step, name="minhash_parity"):
    """For each of `salts`, +1 if the least hash of the row's columns is odd, and −1 otherwise.

    A column's hash is the SplitMix64 finaliser of `column · 0x9E3779B97F4A7C15 + salt`. The
    empty set gives −1.
    """

    salts: Array

    def __call__(self, data: Matrix) -> Array:
        sets = sparse.csr_array(data)
        filled = np.flatnonzero(np.diff(sets.indptr))
        columns, members = np.unique(sets.indices, return_inverse=True)
        keys = columns.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        signs = np.full((sets.shape[0], len(self.salts)), -1.0)
        size = max(1, CACHE_BYTES // max(4 * sets.nnz, 1))
        for start in range(0, len(self.salts) if sets.nnz else 0, size):
            hashes = _mix(keys + self.salts[start : start + size, None])
            least = np.minimum.reduceat(hashes.take(members, axis=1), sets.indptr[filled], axis=1)
            signs[filled, start : start + size] = 2.0 * (least.T & 1) - 1
        return signs


def _mix(keys: Array) -> Array:
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> 31


@dataclass(frozen=True, eq=False)
class ColumnMean(Step, name="column_mean"):
    """The mean of the rows of `table` at a sparse row's filled columns.

    `prior` is added to their count, which draws a row of few columns toward zero.
    """

    table: Array
    prior: float

    def __call__(self, data: Matrix) -> Array:
        entries = (np.ones(data.nnz), np.arange(data.nnz), data.indptr)
        rows = sparse.csr_array(entries, shape=(data.shape[0], data.nnz))
        sums = rows @ self.table.take(data.indices, axis=0).astype(np.float64)
        return sums / (np.diff(data.indptr) + self.prior)[:, None]
