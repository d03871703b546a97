"""The loose deep RBM."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.encoder.steps.common import Linear, Scale, Sigmoid
from hashweave.errors import InputError
from hashweave.hashers.base import Hasher, check_choice, with_parameters
from hashweave.hashers.deep.base import DeepHasher, check_second_stage, hash_top_layer
from hashweave.hashers.deep.examples import Examples, gaussian_embedding
from hashweave.hashers.deep.network import Autoencoder
from hashweave.hashers.deep.trainer import to_numpy
from hashweave.hashers.numerics.cca import check_paired
from hashweave.views import Views


@with_parameters
class LDRBM(DeepHasher):
    """Loose deep RBMs (Zhang, 2013, figure 4.1c, after Ngiam et al., 2011).

    Each view has a Gaussian RBM of its own, with an equal share of the first `hidden` size, or
    under the thesis's schedule a share by its width. The views meet only in the layers above. The
    stack is unrolled and fine-tuned to reconstruct every view from any of them, with its first and
    last layers kept block-diagonal. `second_stage` hashes the top layer.

    `finetune_epochs` and `finetune_rate` set the fine-tuning, and `RBM` has the other parameters.

    Args:
        variant: "single", the thesis's choice, keeps the hidden biases at zero. "both" learns
            them, and they act on the zeros that fill a missing view too.
    """

    _needs = ("two or more views",)
    _fast_sizes = (128, 64)

    second_stage: str | Hasher = "itq"
    variant: str = "single"

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        check_choice("variant", self.variant, ("single", "both"))
        pretraining, finetuning = self._pretraining(), self._finetuning()
        trainer = self._trainer(rng)
        check_second_stage(self.second_stage)
        check_paired("LDRBM", views)

        scaling = gaussian_embedding(views, rng)
        examples = Examples.of_views(views, scaling)
        first, *shared = self._sizes(examples)
        if not shared:
            raise InputError(
                "hidden must have two or more sizes, one for the views' own layer and one for the "
                f"layer that they share, not {self.hidden!r}."
            )
        network = Autoencoder(examples, trainer, hidden_biases=self.variant == "both")
        parts = examples.widths if self.schedule == "thesis" else (1,) * len(views.names)
        shares = [math.ceil(first * part / sum(parts)) for part in parts]
        network.stack_by_view(dict(zip(views.names, shares, strict=True)), pretraining)
        network.stack(tuple(shared), pretraining)
        finetuning.run(network, lambda batch: network.squared_error(network.top(batch), batch))
        self.losses_ = trainer.losses
        return _frozen(scaling, network), hash_top_layer(network, self.second_stage, self.n_bits)


def _frozen(scaling: Embedding, network: Autoencoder) -> Embedding:
    first = network.encoder[0]
    branches = tuple(
        branch.then(Linear.of(to_numpy(block)))
        for branch, block in zip(scaling.branches, first.blocks, strict=True)
    )
    # The biases come after the join, for they apply to a missing view too.
    biases = Scale(np.ones(len(first.bias)), -to_numpy(first.bias))
    return Embedding(branches).then(biases, Sigmoid(), *network.steps(start=1))
