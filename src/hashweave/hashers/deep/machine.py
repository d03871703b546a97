"""The restricted Boltzmann machine, trained by contrastive divergence (Hinton, 2002)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from hashweave.hashers.deep.examples import Examples, Minibatch
from hashweave.hashers.deep.trainer import Tensor, Trainer, to_numpy

Units: TypeAlias = Literal["binary", "gaussian", "counts"]

# Binary units are bounded, and so bear a higher rate than the others.
_RATE_FACTORS = {"gaussian": 1, "counts": 10, "binary": 50}
_WEIGHT_DECAY = 2e-4
_SLOW_EPOCHS = 5
_MEAN_ROWS = 2000


class Pretraining(NamedTuple):
    """The epochs of the first layer and of each later one, the Gaussian rate, and CD's k."""

    first_epochs: int
    later_epochs: int
    rate: float
    cd_steps: int


@dataclass
class Machine:
    """Binary hidden units h over visible units v, with energy −vᵀWh − cᵀh + U(v).

    U(v) is −bᵀv for `binary` units and ½‖v − b‖² for `gaussian` ones. `counts` are the constrained
    Poisson units of semantic hashing: a softmax shares out each row's total.
    """

    units: Units
    weights: Tensor
    visible_bias: Tensor
    hidden_bias: Tensor
    learns_hidden_bias: bool = True

    @classmethod
    def start(
        cls, units: Units, n_visible: int, n_hidden: int, trainer: Trainer, spread: float = 0.01
    ) -> "Machine":
        biases = trainer.tensor(np.zeros(n_visible)), trainer.tensor(np.zeros(n_hidden))
        return cls(units, spread * trainer.normal((n_visible, n_hidden)), *biases)

    def free_energy(self, visible: Tensor) -> Tensor:
        """−log Σₕ exp(−energy) for each row."""
        drive = self.hidden_bias.addmm(visible, self.weights)
        hidden_term = drive.logaddexp(drive.new_zeros(())).sum(dim=1)
        if self.units == "gaussian":
            return (visible - self.visible_bias).square().sum(dim=1) / 2 - hidden_term
        return -(visible @ self.visible_bias) - hidden_term

    def hidden_means(self, visible: Tensor) -> Tensor:
        return self.hidden_bias.addmm(visible, self.weights).sigmoid_()

    def visible_means(self, hidden: Tensor, data: Tensor) -> Tensor:
        """The expected visible units. Counts add up to those of `data`."""
        drive = self.visible_bias.addmm(hidden, self.weights.T)
        if self.units == "counts":
            return drive.softmax(dim=1) * data.sum(dim=1, keepdim=True)
        return drive if self.units == "gaussian" else drive.sigmoid_()

    def reconstruct(self, data: Tensor, hidden: Tensor, steps: int, trainer: Trainer) -> Tensor:
        """Run a Gibbs chain from the hidden means of `data`. Its last step gives means, which
        are less noisy than a sample."""
        for step in range(steps):
            visible = self.visible_means(_coin_flips(hidden, trainer), data)
            if step < steps - 1:
                hidden = self.hidden_means(self._sample(visible, trainer))
        return visible

    def train(
        self,
        phase: str,
        examples: Examples,
        feed: Callable[[Minibatch], Tensor],
        epochs: int,
        settings: Pretraining,
        trainer: Trainer,
    ) -> None:
        """CD-k with momentum and weight decay on what `feed` makes of each batch. The loss that
        is reported is the mean squared error of the reconstructions."""
        if self.units != "gaussian":
            self._match_means(examples, feed, trainer)
        parameters = [self.weights, self.visible_bias, self.hidden_bias]
        velocities = [parameter.new_zeros(parameter.shape) for parameter in parameters]
        rate, momentum = settings.rate * _RATE_FACTORS[self.units], 0.0

        def update(batch: Minibatch) -> Tensor:
            data = feed(batch)
            if not len(data):
                return data.sum()
            hidden = self.hidden_means(data)
            model = self.reconstruct(data, hidden, settings.cd_steps, trainer)
            model_hidden, error = self.hidden_means(model), data - model
            # A short last batch takes a short step, as its few rows would make a full one noisy.
            step = rate / max(len(data), min(trainer.batch_size, len(examples.rows)) // 2)
            velocities[0].addmm_(data.T, hidden, beta=momentum, alpha=step)
            velocities[0].addmm_(model.T, model_hidden, alpha=-step)
            velocities[0].sub_(self.weights, alpha=rate * _WEIGHT_DECAY)
            velocities[1].mul_(momentum).add_(error.sum(dim=0), alpha=step)
            if self.learns_hidden_bias:
                velocities[2].mul_(momentum).add_((hidden - model_hidden).sum(dim=0), alpha=step)
            for parameter, velocity in zip(parameters, velocities, strict=True):
                parameter.add_(velocity)
            return error.square_().mean()

        blame = ("learning_rate", settings.rate)
        for epoch in trainer.epochs(phase, epochs, examples, parameters, update, blame):
            momentum = 0.5 if epoch < _SLOW_EPOCHS else 0.9

    def _match_means(
        self, examples: Examples, feed: Callable[[Minibatch], Tensor], trainer: Trainer
    ) -> None:
        """Start the biases so that the model has the data's means. Otherwise every hidden unit
        learns those first, and on a few hundred rows never learns anything else."""
        batches = examples.sample(_MEAN_ROWS, trainer.rng).batches(trainer.batch_size, trainer.rng)
        mean = trainer.join([feed(batch).T for batch in batches]).mean(dim=1)
        if self.units == "counts":
            self.visible_bias = (mean + 1e-3).log()
            return
        if self.learns_hidden_bias:
            self.hidden_bias = -(mean @ self.weights)
        self.visible_bias = mean.logit(eps=1e-3) - self.weights @ self.hidden_means(mean[None])[0]

    def _sample(self, means: Tensor, trainer: Trainer) -> Tensor:
        if self.units == "counts":
            return trainer.tensor(trainer.rng.poisson(np.nan_to_num(to_numpy(means))))
        if self.units == "gaussian":
            return means + trainer.normal(means.shape)
        return _coin_flips(means, trainer)


def _coin_flips(chances: Tensor, trainer: Trainer) -> Tensor:
    return trainer.uniform(chances.shape).lt_(chances)
