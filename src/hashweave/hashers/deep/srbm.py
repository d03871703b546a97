"""The shallow RBM over several views."""

from collections.abc import Sequence
from typing import Any

from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.hashers.base import (
    Hasher,
    Seed,
)
from hashweave.hashers.deep.base import (
    NetworkHasher,
    check_second_stage,
    hash_top_layer,
)
from hashweave.hashers.deep.examples import Examples, gaussian_embedding
from hashweave.hashers.deep.network import Autoencoder
from hashweave.hashers.numerics.cca import check_paired
from hashweave.views import Views


class SRBM(NetworkHasher):
    """One Gaussian–Bernoulli RBM over the joined views (Zhang, 2013, figure 4.1b).

    It learns from rows augmented with zero-filled views, and `second_stage` hashes its hidden
    units. Nothing asks one view to predict another, so it is the weak baseline of the deep models.
    The parameters are those of `RBM`.
    """

    _needs = ("two or more views",)

    _fast_sizes = (128,)

    def __init__(
        self,
        n_bits: int = 64,
        *,
        hidden: int | Sequence[int] | None = None,
        second_stage: str | Hasher = "itq",
        schedule: str = "fast",
        pretrain_epochs: int | Sequence[int] | None = None,
        learning_rate: float = 1e-3,
        cd_steps: int = 1,
        batch_size: int = 100,
        device: str = "auto",
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        super().__init__(n_bits, random_state=random_state)
        self.hidden = hidden
        self.second_stage = second_stage
        self.schedule = schedule
        self.pretrain_epochs = pretrain_epochs
        self.learning_rate = learning_rate
        self.cd_steps = cd_steps
        self.batch_size = batch_size
        self.device = device
        self.verbose = verbose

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
