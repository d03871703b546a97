"""The parameters and checks that the networks share."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from hashweave.encoder.parts import HashFunction
from hashweave.encoder.steps.base import Step
from hashweave.encoder.steps.common import Scale, run
from hashweave.errors import InputError, check_integer
from hashweave.hashers import make_hasher
from hashweave.hashers.base import (
    Hasher,
    SingleViewHasher,
    check_choice,
    check_number,
    with_parameters,
)
from hashweave.hashers.deep.examples import SAMPLE_ROWS, Examples
from hashweave.hashers.deep.machine import Pretraining
from hashweave.hashers.deep.network import Autoencoder
from hashweave.hashers.deep.trainer import Loss, Trainer
from hashweave.hashers.numerics.sampling import sample_rows
from hashweave.hashers.second_stage import fit_second_stage
from hashweave.views import Matrix

_MAX_UNITS = 16_384
_LINE_SEARCH_ROWS = 1000


class Schedule(NamedTuple):
    """Epochs of pre-training for the first layer and each later one, and of fine-tuning."""

    first_epochs: int
    later_epochs: int
    finetune_epochs: int


@with_parameters
class NetworkHasher(Hasher):
    """A method that starts from restricted Boltzmann machines. Fitting needs the `deep` extra.

    After `fit`, `losses_` maps each phase of training to its mean loss in each epoch.
    """

    hidden: int | Sequence[int] | None = None
    schedule: str = "fast"
    pretrain_epochs: int | Sequence[int] | None = None
    learning_rate: float = 1e-3
    cd_steps: int = 1
    batch_size: int = 100
    device: str = "auto"
    verbose: bool = False
    losses_: dict[str, list[float]] = field(init=False)

    _fast_sizes: ClassVar[tuple[int, ...]]
    _schedules: ClassVar[dict[str, Schedule]] = {
        "fast": Schedule(20, 5, 20),
        "thesis": Schedule(200, 50, 10),
    }

    def _trainer(self, rng: Generator) -> Trainer:
        batch_size = check_integer("batch_size", self.batch_size, 2)
        return Trainer(self.device, batch_size, bool(self.verbose), rng)

    def _schedule(self) -> Schedule:
        check_choice("schedule", self.schedule, tuple(self._schedules))
        return self._schedules[self.schedule]

    def _pretraining(self) -> Pretraining:
        epochs: tuple[int, ...] = self._schedule()[:2]
        if self.pretrain_epochs is not None:
            epochs = _whole_numbers("pretrain_epochs", self.pretrain_epochs, 0)
        if len(epochs) > 2:
            raise InputError(
                "pretrain_epochs must be one number, or one for the first layer and one for each "
                f"later layer, not {self.pretrain_epochs!r}."
            )
        rate = check_number("learning_rate", self.learning_rate)
        return Pretraining(epochs[0], epochs[-1], rate, check_integer("cd_steps", self.cd_steps, 1))

    def _sizes(self, examples: Examples) -> tuple[int, ...]:
        """`hidden`, or else the schedule's sizes. The thesis has twice the input in each layer."""
        if self.hidden is not None:
            return _whole_numbers("hidden", self.hidden, 1, _MAX_UNITS)
        if self.schedule == "thesis":
            return (min(2 * sum(examples.widths), _MAX_UNITS),) * len(self._fast_sizes)
        return self._fast_sizes


class Finetuning(NamedTuple):
    """Back-propagation by Adam at `rate`, or by conjugate gradients if that is None."""

    epochs: int
    rate: float | None

    def run(self, network: Autoencoder, loss: Loss) -> None:
        for _ in self.iterate("fine-tuning", network, loss):
            pass

    def iterate(self, phase: str, network: Autoencoder, loss: Loss) -> Iterator[int]:
        """Yield each epoch's number before it starts, so that the caller can change the loss."""
        trainer, examples, parameters = network.trainer, network.examples, network.parameters
        if self.rate is None:
            update = trainer.conjugate_gradients(parameters, loss)
            # A line search overfits a small batch.
            size = max(_LINE_SEARCH_ROWS, trainer.batch_size)
            return trainer.epochs(phase, self.epochs, examples, parameters, update, None, size)
        update = trainer.adam(parameters, loss, self.rate)
        blame = ("finetune_rate", self.rate)
        return trainer.epochs(phase, self.epochs, examples, parameters, update, blame)


@with_parameters
class DeepHasher(NetworkHasher):
    """A stack of machines that back-propagation then fine-tunes."""

    finetune_epochs: int | None = None
    finetune_rate: float = 3e-3

    def _finetuning(self) -> Finetuning:
        epochs = self._schedule().finetune_epochs
        if self.finetune_epochs is not None:
            epochs = check_integer("finetune_epochs", self.finetune_epochs, 0)
        rate = check_number("finetune_rate", self.finetune_rate)
        return Finetuning(epochs, None if self.schedule == "thesis" else rate)


def hash_top_layer(network: Autoencoder, stage: "str | Hasher", n_bits: int) -> HashFunction:
    """Fit the second stage on the top layer's activities, with and without views hidden."""
    tops, _ = network.activities(network.examples)
    return fit_second_stage(stage, tops, n_bits, network.trainer.rng)


def cut_at_medians(steps: tuple[Step, ...], data: Matrix, rng: Generator) -> HashFunction:
    """One bit for each unit of the last of `steps`' layers: whether it is above its median."""
    # The sigmoid keeps the order, and would round saturated units into ties.
    steps = steps[:-1]
    rows = sample_rows(data.shape[0], SAMPLE_ROWS, rng)
    chunks = np.array_split(rows, len(rows) // 1000 + 1)
    medians = np.median(np.concatenate([run(steps, data[chunk]) for chunk in chunks]), axis=0)
    return HashFunction((*steps, Scale(np.ones(len(medians)), medians)))


def check_second_stage(stage: "str | Hasher") -> None:
    """Refuse a wrong second stage before the training rather than after it."""
    hasher = make_hasher(stage) if isinstance(stage, str) else stage
    if not isinstance(hasher, SingleViewHasher) or hasher.supervision == "required":
        fit_second_stage(stage, np.eye(2), 1, np.random.default_rng(0))


def _whole_numbers(name: str, value: object, low: int, high: int | None = None) -> tuple[int, ...]:
    values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if not values:
        raise InputError(f"{name} must hold at least one number.")
    return tuple(check_integer(name, number, low, high) for number in values)
