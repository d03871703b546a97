"""A stack of RBMs, fine-tuned by neighborhood components analysis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.errors import InputError
from hashweave.hashers.base import check_number, joined, with_parameters
from hashweave.hashers.deep.base import DeepHasher, Finetuning, cut_at_medians
from hashweave.hashers.deep.examples import Examples, Minibatch, gaussian_steps
from hashweave.hashers.deep.network import Autoencoder
from hashweave.hashers.deep.trainer import Tensor
from hashweave.hashers.numerics.labels import Labels, read_labels
from hashweave.views import Array, Mask, Matrix, Views, squared_norms

_NEVER = 1e9


@with_parameters
class RBMNCA(DeepHasher):
    """RBMs fine-tuned by NCA (Torralba, Fergus and Weiss, 2008).

    Machines of the `hidden` sizes lead to a code layer f of `n_bits` units. Row i picks row j of
    its batch with a chance proportional to exp(−‖fᵢ − fⱼ‖²), and back-propagation raises the chance
    of picking a similar row. Each unit is cut at its median.

    `y` says which rows are similar: by class, by a shared tag, or as pairs. Without it, a row is
    similar to the nearest `neighbor_share` of its batch. Departures: each labelled row brings a
    similar one into its batch, since small groups would otherwise never meet; and the authors'
    network is the larger `hidden=(512, 512, 256)`.

    `finetune_epochs` and `finetune_rate` set the fine-tuning, and `RBM` has the other parameters.
    """

    supervision = "optional"
    _fast_sizes = (128, 128)

    hidden: Sequence[int] = _fast_sizes
    neighbor_share: float = 0.05

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        share = check_number("neighbor_share", self.neighbor_share)
        if share >= 1:
            raise InputError(f"neighbor_share must be below 1, not {self.neighbor_share!r}.")
        pretraining, finetuning = self._pretraining(), self._finetuning()
        trainer = self._trainer(rng)
        labels = None if y is None else read_labels(y, views)

        embedding = joined(views)
        data = embedding(views)
        scaling = gaussian_steps(data, rng)
        network = Autoencoder(Examples.of_matrix(data, scaling), trainer)
        sizes = self._sizes(network.examples)
        network.stack((*sizes, self.n_bits), pretraining)
        network.decoder.clear()
        if labels is None:
            finetuning.run(network, lambda batch: _misses(network, batch, _nearest(batch, share)))
        else:
            _follow_labels(network, labels, finetuning)
        self.losses_ = trainer.losses
        return embedding, cut_at_medians(scaling + network.steps(), data, rng)


def _misses(network: Autoencoder, batch: Minibatch, similar: Mask) -> Tensor:
    """The mean chance that a row picks one that is not similar to it."""
    codes, tensor = network.top(batch), network.trainer.tensor
    itself = batch.rows[:, None] == batch.rows
    # A row's own squared length is the same for all its candidates, so the softmax ignores it.
    nearness = 2 * codes @ codes.T - codes.square().sum(dim=1) - tensor(_NEVER * itself)
    return 1 - (nearness.softmax(dim=1) * tensor(similar & ~itself)).sum(dim=1).mean()


def _nearest(batch: Minibatch, share: float) -> Mask:
    distances = squared_norms(batch.values) - 2 * batch.values @ batch.values.T
    np.fill_diagonal(distances, np.inf)
    last = round(max(share * (len(distances) - 1) - 1, 0))
    return distances <= np.partition(distances, last, axis=1)[:, [last]]


def _follow_labels(network: Autoencoder, labels: Labels, finetuning: Finetuning) -> None:
    network.examples = network.examples.only(labels.rows)

    def loss(batch: Minibatch) -> Tensor:
        own = np.searchsorted(labels.rows, batch.rows)
        places = np.concatenate([own, partners[own]])
        tags = labels.tags[places]
        doubled = network.examples.whole(labels.rows[places])
        return _misses(network, doubled, (tags @ tags.T).toarray() > 0)

    # Partners stay the same through an epoch, since a line search needs a loss that holds still.
    for _ in finetuning.iterate("fine-tuning", network, loss):
        partners = _draw_partners(labels.tags, network.trainer.rng)


def _draw_partners(tags: Matrix, rng: Generator) -> Array:
    """For each row, a random member of a random one of its tags."""
    members = tags.tocsc()
    tag = tags.indices[rng.integers(tags.indptr[:-1], tags.indptr[1:])]
    return members.indices[rng.integers(members.indptr[tag], members.indptr[tag + 1])]
