"""Semantic hashing."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.random import Generator
from scipy import sparse

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.counts import WordCounts
from hashweave.errors import check_integer
from hashweave.hashers.base import SingleViewHasher, check_number, with_parameters
from hashweave.hashers.deep.base import DeepHasher, Schedule, cut_at_medians
from hashweave.hashers.deep.examples import Examples, Minibatch, gaussian_steps
from hashweave.hashers.deep.network import Autoencoder
from hashweave.hashers.deep.trainer import Tensor
from hashweave.views import Matrix

_DOCUMENT_LENGTH = 200.0
_NOISE_ROWS = 8192


@with_parameters
class Semantic(DeepHasher, SingleViewHasher):
    """Semantic hashing (Salakhutdinov and Hinton, 2009): a deep autoencoder of word counts.

    A constrained Poisson machine over the `n_words` commonest columns and binary machines of the
    `hidden` sizes lead to a code layer of `n_bits` units. Fine-tuning lowers the cross-entropy of
    the reconstructed word distribution. Gaussian noise of deviation `noise`, fixed for each row,
    is added to the code layer's input, which drives its units towards 0 and 1.

    Departures: counts are damped by a square root and scaled to one length, so that one learning
    rate suits all documents; bits are cut at their medians; and data that does not look like counts
    (a negative value, or fewer than half zeros) gets Gaussian units and squared error. The
    authors' network is `hidden=(500, 500)`, which trains several times slower than the default.

    `finetune_epochs` and `finetune_rate` set the fine-tuning, and `RBM` has the other parameters.
    """

    _fast_sizes = (128,)
    _schedules: ClassVar = DeepHasher._schedules | {"fast": Schedule(10, 5, 15)}

    hidden: Sequence[int] = _fast_sizes
    n_words: int = 2000
    noise: float = 4.0

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        n_words = check_integer("n_words", self.n_words, 2)
        deviation = check_number("noise", self.noise, positive=False)
        pretraining, finetuning = self._pretraining(), self._finetuning()
        trainer = self._trainer(rng)

        counts = _looks_like_counts(data)
        scaling = (_vocabulary(data, n_words),) if counts else gaussian_steps(data, rng)
        network = Autoencoder(Examples.of_matrix(data, scaling), trainer)
        sizes = self._sizes(network.examples)
        network.stack((*sizes, self.n_bits), pretraining, "counts" if counts else "gaussian")
        noise = deviation * rng.standard_normal((min(data.shape[0], _NOISE_ROWS), self.n_bits))

        def loss(batch: Minibatch) -> Tensor:
            code = (network.drive(batch) + trainer.tensor(noise[batch.rows % len(noise)])).sigmoid()
            if not counts:
                return network.squared_error(code, batch)
            surprise = -network.decode(code).log_softmax(dim=1) * trainer.tensor(batch.values)
            return surprise.sum() / (len(code) * _DOCUMENT_LENGTH)

        finetuning.run(network, loss)
        self.losses_ = trainer.losses
        return cut_at_medians(scaling + network.steps(), data, rng)


def _looks_like_counts(data: Matrix) -> bool:
    filled = data.nnz if sparse.issparse(data) else np.count_nonzero(data)
    return bool(data.min() >= 0 and 0 < filled <= data.shape[0] * data.shape[1] / 2)


def _vocabulary(data: Matrix, n_words: int) -> WordCounts:
    documents = np.asarray((data > 0).sum(axis=0)).ravel()
    commonest = np.argsort(-documents, kind="stable")[:n_words]
    return WordCounts(np.sort(commonest), _DOCUMENT_LENGTH)
