"""Similarity-preserving entropy-based coding."""

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.errors import check_integer
from hashweave.hashers.base import check_number, with_parameters
from hashweave.hashers.numerics.labels import Labels, draw_pairs
from hashweave.hashers.numerics.stumps import Stumps
from hashweave.hashers.supervised.base import SupervisedHasher
from hashweave.views import Matrix


@with_parameters
class SPEC(SupervisedHasher):
    """SPEC hashing (Lin, Ross and Yagnik, 2010): stumps that lower a cross-entropy of pairs.

    S is the uniform distribution on the similar pairs, and W gives any pair a probability in
    proportion to exp(−decay·Hamming distance). Each bit is the threshold on one column that lowers
    J = −Σ S·log W the most. If it parts a share u of S and v of W, J changes by
    decay·u + log(1 − (1 − exp(−decay))·v). `loss_curve_` adds up those changes, and `decay`
    defaults to 8/bits, or 1 if that is less.

    Departure: u and v are measured on `n_pairs` pairs of `n_samples` labelled rows, where the paper
    avoids the sum over all pairs by bounding it with conditional entropies.
    """

    decay: float | None = None
    n_samples: int = 4000
    n_pairs: int = 20_000

    def _learn(self, data: Matrix, labels: Labels, rng: Generator) -> HashFunction:
        half = check_integer("n_pairs", self.n_pairs, 2, 200_000) // 2
        decay = min(8 / self.n_bits, 1) if self.decay is None else check_number("decay", self.decay)
        rows, similar = labels.sample(self.n_samples, rng)
        pairs = draw_pairs(similar, half, rng)
        stumps = Stumps.over(data[rows], pairs)
        of_similar = stumps.parted_weight(pairs.similar / half)
        # Similar pairs were drawn more often than they occur, and weigh less to make up for it.
        share = (np.count_nonzero(similar) - len(rows)) / (similar.size - len(rows))
        log_weights = np.log(np.where(pairs.similar, share, 1 - share))
        chosen, self.loss_curve_ = [], [0.0]
        for _ in range(self.n_bits):
            weights = np.exp(log_weights - log_weights.max())
            of_all = np.clip(stumps.parted_weight(weights / weights.sum()), 0, 1 - 1e-9)
            changes = decay * of_similar + np.log1p(np.expm1(-decay) * of_all)
            chosen.append(int(np.argmin(np.where(stumps.real, changes, np.inf))))
            log_weights -= decay * stumps.parts(chosen[-1])
            self.loss_curve_.append(self.loss_curve_[-1] + float(changes[chosen[-1]]))
        return stumps.function(chosen)
