"""Decision stumps, and a quick way to total the weight of the pairs that each would part."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hashweave.encoder.parts import HashFunction
from hashweave.errors import InputError
from hashweave.hashers.numerics.conditioning import column_bounds, varying
from hashweave.hashers.numerics.labels import SimilarityPairs
from hashweave.views import Array, Mask, Matrix, to_dense

_COLUMNS = 1024
_CUTS = 15


@dataclass(frozen=True)
class Stumps:
    """Candidate bits `x[column] > threshold`, numbered column by column, over a list of pairs.

    Each column is cut near 15 quantiles, midway between two values. Of more than 1,024 columns,
    those are kept that least often hold their usual value: in text, the commonest words.
    """

    width: int
    columns: Array
    thresholds: Array
    spreads: Array
    low: Array
    high: Array
    steps: Matrix

    @classmethod
    def over(cls, sample: Matrix, pairs: SimilarityPairs) -> "Stumps":
        columns = _usable_columns(sample)
        values = to_dense(sample[:, columns]).T
        thresholds = np.array([_cuts(column) for column in values])
        levels = (values[:, :, None] > thresholds[:, None, :]).sum(axis=2, dtype=np.uint8)
        left, right = levels[:, pairs.left], levels[:, pairs.right]
        low, high = np.minimum(left, right), np.maximum(left, right)
        steps = sparse.vstack(list(map(_steps, low, high)), format="csr")
        return cls(sample.shape[1], columns, thresholds, np.ptp(values, axis=1), low, high, steps)

    @property
    def real(self) -> Mask:
        """Which numbers stand for a stump. A column with few values has fewer cuts."""
        return np.isfinite(self.thresholds).ravel()

    def parted_weight(self, weights: Array) -> Array:
        """For each stump, the total weight of the pairs whose rows fall on different sides."""
        changes = (self.steps @ weights.astype(np.float32)).reshape(-1, _CUTS + 1)
        return np.cumsum(changes[:, :-1], axis=1, dtype=np.float64).ravel()

    def parts(self, stump: int) -> Mask:
        """The pairs that one stump parts."""
        column, cut = divmod(stump, _CUTS)
        return (self.low[column] <= cut) & (cut < self.high[column])

    def function(self, stumps: list[int]) -> HashFunction:
        places, cuts = np.divmod(stumps, _CUTS)
        # Columns in unlike units are brought to one scale, which the encoder's tolerance assumes.
        ratios = np.minimum(self.spreads[places].max() / self.spreads[places], 1e30)
        factors = np.exp2(np.round(np.log2(ratios)))
        weights = np.zeros((self.width, len(stumps)), dtype=np.float32)
        weights[self.columns[places], np.arange(len(stumps))] = factors
        return HashFunction.linear(weights, thresholds=self.thresholds[places, cuts] * factors)


def _usable_columns(sample: Matrix) -> Array:
    usable = np.flatnonzero(varying(*column_bounds(sample), sample.dtype))
    if not len(usable):
        raise InputError("No column varies among the labelled rows, so none can give a bit.")
    if len(usable) > _COLUMNS:
        sample = sample[:, usable]
        common = 0 if sparse.issparse(sample) else np.median(sample, axis=0)
        unusual = np.asarray((sample != common).sum(axis=0)).ravel()
        usable = np.sort(usable[np.argsort(-unusual, kind="stable")[:_COLUMNS]])
    return usable


def _cuts(column: Array) -> Array:
    """Rising thresholds, padded with infinity."""
    values, counts = np.unique(column, return_counts=True)
    ranks = np.arange(1, _CUTS + 1) * len(column) / (_CUTS + 1)
    gaps = np.unique(np.minimum(np.cumsum(counts).searchsorted(ranks), len(values) - 2))
    cuts = (values[gaps] + values[gaps + 1]) / 2
    return np.pad(cuts, (0, _CUTS - len(cuts)), constant_values=np.inf)


def _steps(low: Array, high: Array) -> Matrix:
    """A pair is parted from its lower level up to its higher: +1 at the one, −1 at the other."""
    pairs = np.flatnonzero(low < high).astype(np.int32)
    cells = (np.concatenate([low[pairs], high[pairs]]).astype(np.int32), np.tile(pairs, 2))
    signs = np.repeat(np.array([1, -1], dtype=np.float32), len(pairs))
    return sparse.csr_array((signs, cells), shape=(_CUTS + 1, len(low)))
