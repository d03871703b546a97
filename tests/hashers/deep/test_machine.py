"""The machines against their definition, on models small enough to enumerate."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from hashweave.hashers.deep.examples import Examples
from hashweave.hashers.deep.machine import Machine, Pretraining
from hashweave.hashers.deep.trainer import Trainer, to_numpy

pytest.importorskip("torch")


def states(n_units):
    return np.array(list(product([0.0, 1.0], repeat=n_units)))


def parameters(machine):
    return [to_numpy(p) for p in (machine.weights, machine.visible_bias, machine.hidden_bias)]


def energies(machine, visible):
    """The energy of each row of `visible` with each hidden state."""
    weights, b, c = parameters(machine)
    hidden = states(len(c))
    own = ((visible - b) ** 2).sum(axis=1) / 2 if machine.units == "gaussian" else -visible @ b
    return own[:, None] - visible @ weights @ hidden.T - hidden @ c


def log_likelihood(machine, data):
    weights, b, c = parameters(machine)
    if machine.units == "binary":
        log_partition = logsumexp(-energies(machine, states(len(b))))
    else:
        hidden = states(len(c))
        shifts = hidden @ weights.T
        integrals = hidden @ c + shifts @ b + (shifts**2).sum(axis=1) / 2
        log_partition = logsumexp(integrals) + len(b) / 2 * np.log(2 * np.pi)
    return logsumexp(-energies(machine, data), axis=1).mean() - log_partition


@pytest.fixture
def trainer():
    return Trainer("cpu", 50, False, np.random.default_rng(0))


def random_machine(units, trainer):
    return Machine(units, trainer.normal((4, 3)), trainer.normal((4,)), trainer.normal((3,)))


@pytest.mark.parametrize("units", ["binary", "gaussian"])
def test_free_energy_and_hidden_means_match_enumeration(units, trainer):
    machine = random_machine(units, trainer)
    visible = states(4) if units == "binary" else 2 * trainer.rng.standard_normal((16, 4))
    exponents = -energies(machine, visible)
    free_energy = -logsumexp(exponents, axis=1)
    posterior = np.exp(exponents + free_energy[:, None])

    given = trainer.tensor(visible)
    assert np.allclose(to_numpy(machine.free_energy(given)), free_energy, atol=1e-4)
    assert np.allclose(to_numpy(machine.hidden_means(given)), posterior @ states(3), atol=1e-5)


def test_a_long_chain_reaches_the_model_distribution(trainer):
    machine = random_machine("binary", trainer)
    chances = np.exp(-energies(machine, states(4))).sum(axis=1)
    expected = chances @ states(4) / chances.sum()
    start = trainer.tensor(np.tile(expected < 0.5, (5000, 1)))

    def error(steps):
        ends = machine.reconstruct(start, machine.hidden_means(start), steps, trainer)
        return np.abs(to_numpy(ends).mean(axis=0) - expected).max()

    assert error(30) < 0.015 < error(1)


@pytest.mark.parametrize("cd_steps", [1, 3])
@pytest.mark.parametrize("units", ["binary", "gaussian"])
def test_training_raises_the_exact_likelihood_past_independent_units(units, cd_steps, trainer):
    rng = trainer.rng
    modes = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])[np.arange(400) % 2]
    if units == "binary":
        data = (modes ^ (rng.random(modes.shape) < 0.05)).astype(float)
        independent = 6 * np.log(0.5)
    else:
        data = 4 * modes - 2 + rng.standard_normal(modes.shape)
        independent = -np.log(2 * np.pi * np.e * data.var(axis=0)).sum() / 2
    machine = Machine.start(units, 6, 3, trainer)
    before = log_likelihood(machine, data)

    settings = Pretraining(0, 0, 0.003, cd_steps)
    examples = Examples.of_matrix(data, ())
    machine.train(
        "test", examples, lambda batch: trainer.tensor(batch.values), 40, settings, trainer
    )

    assert log_likelihood(machine, data) > max(before, independent) + 1


@pytest.mark.parametrize("steps", [1, 2])
def test_reconstructed_counts_keep_the_length_of_each_document(steps, trainer):
    machine = random_machine("counts", trainer)
    counts = trainer.tensor([[3, 0, 1, 0], [0, 20, 5, 9], [0, 0, 0, 0]])
    again = machine.reconstruct(counts, machine.hidden_means(counts), steps, trainer)
    assert np.allclose(to_numpy(again).sum(axis=1), [4, 34, 0], atol=1e-4)
