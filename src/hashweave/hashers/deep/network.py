"""A stack of machines: trained greedily, unrolled into an autoencoder, and frozen into steps."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hashweave.encoder.steps.base import Step
from hashweave.encoder.steps.common import Linear, Sigmoid
from hashweave.hashers.deep.examples import Examples, Minibatch
from hashweave.hashers.deep.machine import Machine, Pretraining, Units
from hashweave.hashers.deep.trainer import Tensor, Trainer, to_numpy
from hashweave.views import Array, Mask

_SAMPLE_ROWS = 10_000


@dataclass
class Layer:
    """An affine map with a block-diagonal matrix: one block, or one for each view."""

    blocks: list[Tensor]
    bias: Tensor
    learns_bias: bool = True

    @property
    def parameters(self) -> list[Tensor]:
        return [*self.blocks, self.bias] if self.learns_bias else self.blocks

    def __call__(self, data: Tensor, trainer: Trainer) -> Tensor:
        if len(self.blocks) == 1:
            return self.bias.addmm(data, self.blocks[0])
        parts = data.split([len(block) for block in self.blocks], dim=1)
        products = [part @ block for part, block in zip(parts, self.blocks, strict=True)]
        return trainer.join(products) + self.bias


class Autoencoder:
    """Sigmoid layers up to a top layer, and their untied mirror image back down.

    Without `hidden_biases`, the biases on the way up stay at zero.
    """

    def __init__(self, examples: Examples, trainer: Trainer, *, hidden_biases: bool = True) -> None:
        self.examples = examples
        self.trainer = trainer
        self.hidden_biases = hidden_biases
        self.encoder: list[Layer] = []
        self.decoder: list[Layer] = []

    @property
    def parameters(self) -> list[Tensor]:
        return [tensor for layer in self.encoder + self.decoder for tensor in layer.parameters]

    def stack(
        self, sizes: tuple[int, ...], settings: Pretraining, units: Units = "gaussian"
    ) -> None:
        """Add a layer of each size, pre-trained as a machine over the activities below it.

        `units` is the kind of the input; a machine over hidden activities is always binary.
        """
        # Each sigmoid shrinks the signal, so a deep stack needs larger starting weights, or a small
        # data set ends with two codes. Two layers retrieve better with small ones.
        gain = 0.5 if len(self.encoder) + len(sizes) <= 2 else 2
        for size in sizes:
            if self.encoder:
                kind: Units = "binary"
                width, epochs = len(self.encoder[-1].bias), settings.later_epochs
            else:
                kind, width, epochs = units, sum(self.examples.widths), settings.first_epochs
            machine = self._machine(kind, width, size, gain)
            phase = f"layer {len(self.encoder) + 1}"
            machine.train(phase, self.examples, self.top, epochs, settings, self.trainer)
            self._unroll([machine])

    def stack_by_view(self, sizes: dict[str, int], settings: Pretraining) -> None:
        """Begin with a Gaussian machine for each view, which learns from the rows that show it."""
        machines = []
        for view, (name, size) in enumerate(sizes.items()):
            machine = self._machine("gaussian", self.examples.widths[view], size)
            phase, feed = f"layer 1 of {name!r}", partial(self._one_view, view)
            machine.train(phase, self.examples, feed, settings.first_epochs, settings, self.trainer)
            machines.append(machine)
        self._unroll(machines)

    def drive(self, batch: Minibatch) -> Tensor:
        """The input of the top layer's units."""
        return self.encoder[-1](self._ascend(batch, self.encoder[:-1]), self.trainer)

    def top(self, batch: Minibatch) -> Tensor:
        """The activities of the top layer."""
        return self._ascend(batch, self.encoder)

    def decode(self, top: Tensor) -> Tensor:
        """The input of the visible units, given the activities of the top layer."""
        for layer in self.decoder[:-1]:
            top = layer(top, self.trainer).sigmoid()
        return self.decoder[-1](top, self.trainer)

    def squared_error(self, top: Tensor, batch: Minibatch) -> Tensor:
        """The mean squared error of reconstructing every view that a row has, shown or not."""
        errors = self.decode(top) - self.trainer.tensor(batch.values)
        return self._keep(errors, batch.known).square().mean()

    def activities(self, examples: Examples) -> tuple[Array, Array]:
        """The top layer for a sample of the augmented rows, and the row behind each output."""
        rng = self.trainer.rng
        batches = examples.sample(_SAMPLE_ROWS, rng).batches(self.trainer.batch_size, rng)
        outputs = [(to_numpy(self.top(batch)), batch.rows) for batch in batches]
        tops, rows = zip(*outputs, strict=True)
        return np.concatenate(tops), np.concatenate(rows)

    def steps(self, start: int = 0) -> tuple[Step, ...]:
        """The encoder's layers from number `start` on, which must have one block each."""
        steps: list[Step] = []
        for layer in self.encoder[start:]:
            (weights,) = layer.blocks
            steps += [Linear.of(to_numpy(weights), offset=to_numpy(layer.bias)), Sigmoid()]
        return tuple(steps)

    def _ascend(self, batch: Minibatch, layers: list[Layer]) -> Tensor:
        values = self._keep(self.trainer.tensor(batch.values), batch.shown)
        for layer in layers:
            values = layer(values, self.trainer).sigmoid()
        return values

    def _keep(self, values: Tensor, views: Mask) -> Tensor:
        if views.all():
            return values
        return values * self.trainer.tensor(np.repeat(views, self.examples.widths, axis=1))

    def _machine(self, units: Units, n_visible: int, n_hidden: int, gain: float = 1) -> Machine:
        spread = gain / np.sqrt(n_visible) if units == "binary" else 0.01
        machine = Machine.start(units, n_visible, n_hidden, self.trainer, spread)
        machine.learns_hidden_bias = self.hidden_biases
        return machine

    def _one_view(self, view: int, batch: Minibatch) -> Tensor:
        start = sum(self.examples.widths[:view])
        columns = slice(start, start + self.examples.widths[view])
        return self.trainer.tensor(batch.values[batch.shown[:, view], columns])

    def _unroll(self, machines: list[Machine]) -> None:
        upward = [machine.weights for machine in machines]
        downward = [weights.new_empty(weights.T.shape).copy_(weights.T) for weights in upward]
        hidden_bias = self.trainer.join([machine.hidden_bias for machine in machines])
        visible_bias = self.trainer.join([machine.visible_bias for machine in machines])
        self.encoder.append(Layer(upward, hidden_bias, self.hidden_biases))
        self.decoder.insert(0, Layer(downward, visible_bias))
