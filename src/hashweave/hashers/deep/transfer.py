"""Teaching a network classes by turns with an SVM: section 5.2.2 of Zhang's 2013 thesis."""

import numpy as np

from hashweave.hashers.deep.base import Finetuning
from hashweave.hashers.deep.examples import Minibatch
from hashweave.hashers.deep.network import Autoencoder
from hashweave.hashers.deep.svm import Classifier
from hashweave.hashers.deep.trainer import Tensor, Trainer
from hashweave.views import Array

REGULARISERS = ("reconstruction", "weights", "kernel")

_SLACK_WEIGHT = 0.1
"""Of a labelled row's mean hinge loss, against a mean squared error of about 1 at most."""
_JITTER = 0.1
"""On the diagonal of both covariances, for a batch has more rows than either has rank."""


def alternate(
    network: Autoencoder, classes: Array, penalty: float, regulariser: str, rounds: Finetuning
) -> Classifier:
    """Lower objective 5.1, as a mean over the rows, in the SVM and in the network by turns."""
    trainer, labelled = network.trainer, network.examples.only(np.flatnonzero(classes >= 0))
    weight = penalty
    if regulariser == "reconstruction":
        weight = _SLACK_WEIGHT * len(classes) / len(labelled.rows)
    else:
        network.decoder.clear()

    def fit_svm() -> Classifier:
        shared, rows = network.activities(labelled)
        return Classifier.fit(shared, classes[rows], classes.max() + 1, penalty, trainer.rng)

    def omega(shared: Tensor, batch: Minibatch) -> Tensor:
        if regulariser == "weights":  # equation 5.4
            flat = trainer.join([tensor.reshape(-1) for tensor in network.parameters])
            return flat.square().sum() / len(classes)
        if regulariser == "kernel":  # equation 5.5
            return divergence(batch.values, shared, trainer) / len(shared)
        return network.squared_error(shared, batch)

    def loss(batch: Minibatch) -> Tensor:
        shared = network.top(batch)
        slack = svm.slack(shared, classes[batch.rows], trainer)
        return omega(shared, batch) + weight * slack.mean()

    for _ in rounds.iterate("transfer", network, loss):
        svm = fit_svm()
    return fit_svm()


def divergence(values: Array, shared: Tensor, trainer: Trainer) -> Tensor:
    """KL(N(0, Σ) ‖ N(0, K)), where K holds the rows' products in the shared layer.

    The thesis leaves Σ open. Here it holds their mean products over every view that they have,
    shown or not, so a row is drawn to one place whichever view the network sees.
    """
    jitter = _JITTER * np.eye(len(values))
    prior = values @ values.T / values.shape[1] + jitter
    kernel = shared @ shared.T + trainer.tensor(jitter)
    trace = (kernel.inverse() * trainer.tensor(prior)).sum()
    return (trace - len(values) + kernel.logdet() - float(np.linalg.slogdet(prior)[1])) / 2
