"""The standard RBM, on one view."""

from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.hashers.base import Hasher, SingleViewHasher, with_parameters
from hashweave.hashers.deep.base import NetworkHasher, check_second_stage, hash_top_layer
from hashweave.hashers.deep.examples import Examples, gaussian_steps
from hashweave.hashers.deep.network import Autoencoder
from hashweave.views import Matrix


@with_parameters
class RBM(NetworkHasher, SingleViewHasher):
    """A Gaussian–Bernoulli RBM's hidden units, hashed by `second_stage` (Zhang, 2013, figure 4.1a).

    It is trained by contrastive divergence alone. Several sizes in `hidden` stack binary machines
    on top of it.

    Args:
        hidden: The sizes of the layers, by default the schedule's.
        second_stage: An unsupervised single-view method, by name or as a hasher.
        schedule: "fast", or "thesis" for the thesis's wider layers and far longer training.
        pretrain_epochs: One number, or a pair: for the first layer, and for each later one.
        learning_rate: Of a Gaussian layer. A word-count layer gets 10 times this, a binary one 50.
        cd_steps: The k of contrastive divergence.
        batch_size: The rows in each step of training.
        device: A PyTorch device. "auto" is CUDA if PyTorch finds it, and else the CPU.
        verbose: Print each epoch's loss on standard error. `losses_` holds them in any case.
    """

    _fast_sizes = (128,)

    second_stage: str | Hasher = "itq"

    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        pretraining, trainer = self._pretraining(), self._trainer(rng)
        check_second_stage(self.second_stage)
        scaling = gaussian_steps(data, rng)
        network = Autoencoder(Examples.of_matrix(data, scaling), trainer)
        network.stack(self._sizes(network.examples), pretraining)
        self.losses_ = trainer.losses
        second = hash_top_layer(network, self.second_stage, self.n_bits)
        return HashFunction(scaling + network.steps() + second.steps, second.quantiser)
