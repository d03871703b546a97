"""The shallow RBM over several views."""

from typing import Any

from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.hashers.base import Hasher, with_parameters
from hashweave.hashers.deep.base import NetworkHasher, check_second_stage, hash_top_layer
from hashweave.hashers.deep.examples import Examples, gaussian_embedding
from hashweave.hashers.deep.network import Autoencoder
from hashweave.hashers.numerics.cca import check_paired
from hashweave.views import Views


@with_parameters
class SRBM(NetworkHasher):
    """One Gaussian–Bernoulli RBM over the joined views (Zhang, 2013, figure 4.1b).

    It learns from rows augmented with zero-filled views, and `second_stage` hashes its hidden
    units. Nothing asks one view to predict another, so it is the weak baseline of the deep models.
    The parameters are those of `RBM`.
    """

    _needs = ("two or more views",)

    _fast_sizes = (128,)

    second_stage: str | Hasher = "itq"

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        pretraining, trainer = self._pretraining(), self._trainer(rng)
        check_second_stage(self.second_stage)
        check_paired("SRBM", views)
        scaling = gaussian_embedding(views, rng)
        network = Autoencoder(Examples.of_views(views, scaling), trainer)
        network.stack(self._sizes(network.examples), pretraining)
        self.losses_ = trainer.losses
        second = hash_top_layer(network, self.second_stage, self.n_bits)
        return scaling.then(*network.steps()), second
