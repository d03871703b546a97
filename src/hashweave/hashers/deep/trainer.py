"""The device, the random numbers and the loop over epochs: the only module that imports torch."""

import math
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.random import Generator
from scipy import optimize

from hashweave.errors import InputError, import_extra
from hashweave.hashers.deep.examples import Examples, Minibatch
from hashweave.hashers.numerics.threads import torch_threads
from hashweave.views import Array

if TYPE_CHECKING:
    import torch

Tensor: TypeAlias = "torch.Tensor"
Loss: TypeAlias = Callable[[Minibatch], Tensor]
Update: TypeAlias = Callable[[Minibatch], Tensor]
"""Takes one step on a batch, and returns the loss from before the step."""

_LINE_SEARCHES = 3
_DIVERGED = 50
"""A loss this many times its first value will not come back."""


class Trainer:
    """Runs epochs on one device and keeps their losses.

    Every random number comes from the NumPy generator, so torch's own state is left alone and all
    devices see the same numbers.
    """

    def __init__(self, device: str, batch_size: int, verbose: bool, rng: Generator) -> None:
        self._torch = import_extra("torch", "deep")
        # PyTorch sizes a thread's pool on first use, which would undo a limit set before that.
        self._torch.get_num_threads()
        self.device = _find_device(self._torch, device)
        self.batch_size = batch_size
        self.verbose = verbose
        self.rng = rng
        self.losses: dict[str, list[float]] = {}

    def tensor(self, values: Array) -> Tensor:
        return self._torch.as_tensor(np.asarray(values, dtype=np.float32), device=self.device)

    def uniform(self, shape: tuple[int, ...]) -> Tensor:
        return self.tensor(self.rng.random(shape, dtype=np.float32))

    def normal(self, shape: tuple[int, ...]) -> Tensor:
        return self.tensor(self.rng.standard_normal(shape, dtype=np.float32))

    def join(self, parts: list[Tensor]) -> Tensor:
        return parts[0] if len(parts) == 1 else self._torch.cat(parts, dim=-1)

    def epochs(
        self,
        phase: str,
        count: int,
        examples: Examples,
        parameters: list[Tensor],
        update: Update,
        rate: tuple[str, float] | None,
        batch_size: int | None = None,
    ) -> Iterator[int]:
        """Run `count` epochs, yielding each one's number before it starts.

        `update` changes `parameters`. `rate` is the name and value of the setting to blame if the
        loss runs away.
        """
        losses = self.losses.setdefault(phase, [])
        first, batch_size = None, batch_size or self.batch_size
        largest_product = batch_size * max(parameter.numel() for parameter in parameters)
        for epoch in range(count):
            yield epoch
            batches = examples.batches(batch_size, self.rng)
            with torch_threads(largest_product):
                steps = [(update(batch), len(batch.rows)) for batch in batches]
            first = abs(float(steps[0][0])) if first is None else first
            loss = float(sum(value * size for value, size in steps)) / sum(n for _, n in steps)
            if not math.isfinite(loss) or loss > _DIVERGED * max(first, 1):
                raise _diverged(phase, epoch, loss, rate)
            losses.append(loss)
            if self.verbose:
                print(f"{phase}: epoch {epoch + 1}/{count}, loss {loss:.5g}", file=sys.stderr)

    def adam(self, parameters: list[Tensor], loss: Loss, rate: float) -> Update:
        optimiser = self._torch.optim.Adam(parameters, lr=rate, fused=self.device.type == "cpu")

        def update(batch: Minibatch) -> Tensor:
            value = self._differentiate(parameters, loss, batch)
            optimiser.step()
            return value

        return update

    def conjugate_gradients(self, parameters: list[Tensor], loss: Loss) -> Update:
        """Three Polak–Ribière line searches on each batch."""
        sizes = [parameter.numel() for parameter in parameters]

        def assign(point: Array) -> None:
            for parameter, part in zip(parameters, self.tensor(point).split(sizes), strict=True):
                parameter.data.copy_(part.view_as(parameter))

        def flat(tensors: list[Any]) -> Array:
            return to_numpy(self.join([tensor.reshape(-1) for tensor in tensors]))

        def update(batch: Minibatch) -> Tensor:
            values = []

            def objective(point: Array) -> tuple[float, Array]:
                assign(point)
                values.append(self._differentiate(parameters, loss, batch))
                return float(values[-1]), flat([parameter.grad for parameter in parameters])

            options = {"maxiter": _LINE_SEARCHES, "gtol": 0}
            start = flat(parameters)
            assign(optimize.minimize(objective, start, jac=True, method="CG", options=options).x)
            return values[0]

        return update

    def _differentiate(self, parameters: list[Tensor], loss: Loss, batch: Minibatch) -> Tensor:
        for parameter in parameters:
            parameter.requires_grad_().grad = None
        with self._torch.enable_grad():
            value = loss(batch)
            value.backward()
        return value.detach()


def to_numpy(tensor: Tensor) -> Array:
    return tensor.detach().cpu().numpy().astype(np.float64)


def _find_device(torch: Any, name: object) -> "torch.device":
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    # Which of these torch raises depends on the kind of device and on how it was built.
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"PyTorch cannot train on device {name!r} ({reason}). Pass device='auto' or 'cpu'."
        ) from error
    return device


def _diverged(phase: str, epoch: int, loss: float, rate: tuple[str, float] | None) -> InputError:
    # Line searches have no rate and never go uphill, so there pre-training is at fault.
    advice = "Lower the learning rate of pre-training, learning_rate."
    if rate is not None:
        name, value = rate
        advice = f"The learning rate, {name}={value:g}, is too high: try {value / 10:g} or less."
    return InputError(
        f"Training diverged in epoch {epoch + 1} of {phase}, with a loss of {loss:.3g}. {advice}"
    )
