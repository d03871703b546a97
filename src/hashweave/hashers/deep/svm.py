"""The linear SVM on a network's shared layer."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from hashweave.hashers.deep.trainer import Tensor, Trainer
from hashweave.views import Array


class Classifier(NamedTuple):
    """One hyperplane for each class, against the rest. Classes are numbered from 0."""

    weights: Array
    offsets: Array

    @classmethod
    def fit(
        cls, shared: Array, classes: Array, n_classes: int, penalty: float, rng: Generator
    ) -> "Classifier":
        # liblinear penalises the offset, which centring makes harmless; it converges sooner too.
        mean = shared.mean(axis=0)
        centred = shared - mean
        weights, offsets = np.zeros((len(mean), n_classes)), np.full(n_classes, -1.0)
        seed = int(rng.integers(2**31))
        svm = LinearSVC(C=penalty, loss="hinge", tol=0.1, random_state=seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            for number in np.unique(classes):
                members = classes == number
                if members.all():  # A sample of very uneven classes may hold just one.
                    offsets[number] = 1
                    continue
                svm.fit(centred, members)
                weights[:, number], offsets[number] = svm.coef_[0], svm.intercept_[0]
        return cls(weights, offsets - mean @ weights)

    def predict(self, shared: Array) -> Array:
        return (shared @ self.weights + self.offsets).argmax(axis=1)

    def slack(self, shared: Tensor, classes: Array, trainer: Trainer) -> Tensor:
        """The hinge loss of each row, summed over the hyperplanes; zero where its class is −1."""
        scores = trainer.tensor(self.offsets).addmm(shared, trainer.tensor(self.weights))
        signs = np.where(classes[:, None] == np.arange(len(self.offsets)), 1, -1)
        slack = (1 - scores * trainer.tensor(signs)).relu().sum(dim=1)
        return slack * trainer.tensor(classes >= 0)
