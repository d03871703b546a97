"""The tight deep RBM, and its transfer of a classifier between views."""

import sys
from typing import Any

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.errors import InputError, check_integer
from hashweave.hashers.base import Hasher, check_choice, check_number, with_parameters
from hashweave.hashers.deep.base import DeepHasher, check_second_stage, hash_top_layer
from hashweave.hashers.deep.examples import Examples, gaussian_embedding
from hashweave.hashers.deep.network import Autoencoder
from hashweave.hashers.deep.svm import Classifier
from hashweave.hashers.deep.transfer import REGULARISERS, alternate
from hashweave.hashers.numerics.cca import check_paired
from hashweave.hashers.numerics.labels import read_labels
from hashweave.views import Array, Data, Presence, Views, as_views

# The module that a pickle from release 0.1 names.
sys.modules["hashweave.hashers.deep._svm"] = sys.modules[Classifier.__module__]


@with_parameters
class TDRBM(DeepHasher):
    """Tight deep RBMs (Zhang, 2013, figure 4.1d): all views are joined from the first layer on.

    A Gaussian RBM and binary ones above it, of the `hidden` sizes, learn greedily from rows
    augmented with zero-filled views. The stack is unrolled and fine-tuned to reconstruct every view
    from any of them, by squared error. `second_stage` hashes the top, shared layer.

    Given classes `y`, with −1 where unknown, `svm_rounds` rounds follow (section 5.2.2). Each fits
    a linear SVM with penalty `C` on the shared layer, then trains the network for an epoch on that
    SVM's hinge loss. `predict` applies the last SVM to any views, labelled in training or not.

    `regulariser` is that phase's Ω(θ): "weights" is ‖θ‖² (equation 5.4), and "kernel" is the
    divergence of the shared layer's products from the whole rows' (equation 5.5).

    Departures: the default schedule is shorter and uses Adam; and the default Ω(θ) is
    "reconstruction", the error of fine-tuning, which keeps an unlabelled view tied to the others.

    `finetune_epochs` and `finetune_rate` set the fine-tuning, and `RBM` has the other parameters.
    """

    supervision = "optional"

    _needs = ("two or more views",)
    _fast_sizes = (128, 64)

    second_stage: str | Hasher = "itq"
    C: float = 1.0
    svm_rounds: int = 10
    regulariser: str = "reconstruction"

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        penalty = check_number("C", self.C)
        rounds = check_integer("svm_rounds", self.svm_rounds, 0)
        check_choice("regulariser", self.regulariser, REGULARISERS)
        pretraining, finetuning = self._pretraining(), self._finetuning()
        trainer = self._trainer(rng)
        check_second_stage(self.second_stage)
        check_paired("TDRBM", views)
        names, classes = (np.empty(0), None) if y is None else _read_classes(y, views)

        scaling = gaussian_embedding(views, rng)
        network = Autoencoder(Examples.of_views(views, scaling), trainer)
        network.stack(self._sizes(network.examples), pretraining)
        finetuning.run(network, lambda batch: network.squared_error(network.top(batch), batch))
        svm = None
        if classes is not None:
            turns = finetuning._replace(epochs=rounds)
            svm = alternate(network, classes, penalty, self.regulariser, turns)
        second = hash_top_layer(network, self.second_stage, self.n_bits)
        self.losses_, self.classes_, self._svm = trainer.losses, names, svm
        return scaling.then(*network.steps()), second

    def predict(self, X: Data, *, present: Presence = None) -> Array:
        """The class of each row, from whichever views it has. This needs a `fit` with classes."""
        encoder = self._fitted()
        if self._svm is None:
            raise InputError("This TDRBM was fitted without classes. Pass y to fit, then predict.")
        views = as_views(X, present, encoder.views)
        views.check_finite()
        chunks = views.chunks(encoder.embedding.chunk_rows)
        numbers = [self._svm.predict(encoder.embedding(chunk)) for _, chunk in chunks]
        return self.classes_[np.concatenate(numbers)]


def _read_classes(y: Any, views: Views) -> tuple[Array, Array]:
    """The classes in order, and for each row its class's place among them, or −1."""
    labels = read_labels(y, views)
    values = np.asarray(y, dtype=object)
    if values.shape not in ((views.n_given,), (views.n_given, 1)):
        raise InputError(
            "TDRBM takes one class for each row, with -1 where it is unknown. For tags or similar "
            "pairs, use 'rbm-nca'."
        )
    known = np.array(values.ravel()[views.rows[labels.rows]].tolist())
    classes = np.full(len(views), -1)
    names, classes[labels.rows] = np.unique(known, return_inverse=True)
    return names, classes
