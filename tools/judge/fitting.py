"""Fitting one round of the judge: `native/entities/network.cpp` once more, in torch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import relu

from hashweave.entities.compare import Level, Term
from hashweave.entities.judge.network import Network
from tools.judge.examples import Example

_PAIRS_A_TABLE, _BATCH, _RATE = 300, 1024, 6e-3
_USUAL_ROWS = 500
"""Larger tables are few, for they cost much to make, and so they weigh more."""
_DOUBT = 0.004
"""How far a label gives way to likeness. Lookalikes then still rank above strangers."""
_JITTER = 0.15
"""Noise on what is the same throughout a table, so that no table is learned by heart."""


@dataclass(frozen=True)
class Shape:
    hidden: int
    described: int
    head: int
    steps: int


@dataclass(frozen=True)
class Sample:
    """Pairs of many tables. A cell is a source that both rows of a pair have."""

    pairs: np.ndarray
    same: np.ndarray
    weights: np.ndarray
    n_cells: np.ndarray
    terms: np.ndarray
    places: np.ndarray
    """By cell, its row of `levels`."""
    levels: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[Example], seed: int = 0) -> "Sample":
        """Hard pairs are drawn more often, and weigh less for it. Tables weigh about the same."""
        rng, parts, n_levels = np.random.default_rng(seed), [], 0
        for example in examples:
            inputs, pairs, same = example.inputs, example.pairs, example.same
            before = expit(example.verdicts.log_odds) if example.verdicts else pairs.likeness**4
            interest = np.sqrt(np.abs(same - before) + 0.002) + 0.1 * same
            interest *= np.isin(
                np.arange(len(pairs)), inputs.unsettled(pairs, example.verdicts)
            ) & (pairs.first != pairs.second)
            n_rows = example.profile.is_original[example.profile.n_right :].sum()
            weight = example.weight * max(1, n_rows / _USUAL_ROWS) ** 0.5
            chances = np.minimum(_PAIRS_A_TABLE * weight * interest / (interest.sum() + 1e-9), 1)
            (chosen,) = (rng.random(len(pairs)) < chances).nonzero()
            mass = same.sum() + 0.5 * before[~same].sum() + 0.05 * n_rows + 10
            levels = inputs.of_levels
            cells = (pairs.levels[chosen] != Level.MISSING).nonzero()
            parts.append(
                [
                    inputs.of_pairs(pairs, example.verdicts, chosen.astype(np.int32)),
                    (same + _DOUBT * (expit(12 * pairs.likeness - 6) - same))[chosen].astype(
                        np.float32
                    ),
                    (weight / (mass * chances[chosen])).astype(np.float32),
                    np.bincount(cells[0], minlength=len(chosen)),
                    pairs.terms[chosen][cells],
                    n_levels + len(Level) * cells[1] + pairs.levels[chosen][cells],
                    levels.reshape(-1, levels.shape[2]),
                ]
            )
            n_levels += len(parts[-1][-1])
        return cls(
            *(np.ascontiguousarray(np.concatenate(part)) for part in zip(*parts, strict=True))
        )

    def batches(self, rng: np.random.Generator, count: int):
        """Pairs drawn by the root of their weight, with the other root left for the loss."""
        starts, roots = np.cumsum(self.n_cells) - self.n_cells, np.sqrt(self.weights)
        odds = np.cumsum(roots, dtype=np.float64)
        usual = self.weights.sum() / roots.sum()
        for _ in range(count):
            chosen = odds.searchsorted(np.sort(rng.random(_BATCH)) * odds[-1])
            sizes = self.n_cells[chosen]
            owners = np.arange(_BATCH).repeat(sizes)
            cells = (starts[chosen] - np.cumsum(sizes) + sizes)[owners] + np.arange(len(owners))
            given = (
                self.terms.take(cells, 0),
                self.levels.take(self.places[cells], 0),
                self.pairs[chosen],
            )
            yield map(torch.from_numpy, (*given, owners, self.same[chosen], roots[chosen] / usual))


class Standardised(nn.Linear):
    """A layer that first centres and scales its inputs."""

    def __init__(self, some: np.ndarray, width: int) -> None:
        super().__init__(some.shape[1], width)
        some = torch.from_numpy(some[:: len(some) // 200_000 + 1]).float()
        self.centre, self.scale = (
            some.mean(0),
            some.std(0) + 0.05 * some.abs().amax().clamp(max=255) / 3,
        )

    def folded(self) -> tuple[torch.Tensor, torch.Tensor]:
        weight = self.weight / self.scale
        return weight, self.bias - weight @ self.centre

    def forward(self, given: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(given, *self.folded())


class Round(nn.Module):
    def __init__(self, sample: Sample, shape: Shape) -> None:
        super().__init__()
        self.terms = Standardised(sample.terms, shape.hidden)
        self.levels = Standardised(sample.levels[sample.places[::20]], shape.hidden)
        self.describe = nn.Linear(shape.hidden, 1 + shape.described)
        self.pooled = nn.Linear(2 + 2 * shape.described, shape.head, bias=False)
        self.whole = Standardised(sample.pairs, shape.head)
        self.combine = nn.Linear(shape.head, shape.head // 2)
        self.decide = nn.Linear(shape.head // 2, 1)
        self.is_fixed = (np.diff(sample.pairs[:100_000], axis=0) == 0).mean(axis=0) > 0.98
        self.prior = Standardised(sample.pairs[:, self.is_fixed], 1)
        self.noise = [
            torch.randn(100_000, len(layer.scale))
            * layer.scale
            * _JITTER
            * torch.from_numpy(is_fixed)
            for layer, is_fixed in (
                (
                    self.levels,
                    (np.diff(sample.levels[:8000].reshape(1000, len(Level), -1), axis=1) == 0).all(
                        axis=(0, 1)
                    ),
                ),
                (self.whole, self.is_fixed),
            )
        ]

    def forward(self, terms, levels, pairs, owners):
        """The log odds, those of the table's prior and the match weights alone, and a penalty.

        It is for weights that would mislead: against a pair that agrees, or for one that differs.
        """
        if self.training:
            start = int(torch.randint(len(self.noise[0]) - len(levels), ()))
            levels, pairs = (
                own + noise[start : start + len(own)]
                for own, noise in zip((levels, pairs), self.noise, strict=True)
            )
        described = self.describe(relu(self.terms(terms.float()) + self.levels(levels)))
        count = torch.bincount(owners, minlength=len(pairs)).float()
        total = torch.zeros(len(pairs)).index_add(0, owners, described[:, 0])
        signs = (terms[:, Term.EQUAL] > 0).float() - (terms[:, Term.LIKENESS] < 30).float()
        penalty = relu(0.05 * signs.abs() - signs * described[:, 0]).mean()
        described = relu(described[:, 1:])
        nothing = torch.zeros(len(pairs), described.shape[1])
        mean = nothing.index_add(0, owners, described) / (count[:, None] + 1)
        with torch.no_grad():
            most = nothing.scatter_reduce(
                0, owners[:, None].expand_as(described), described, "amax"
            )
            is_most = described == most[owners]
            share = is_most / nothing.index_add(0, owners, is_most.float())[owners]
        most = nothing.index_add(0, owners, described * share)
        pooled = torch.column_stack([torch.asinh(total / 4), torch.log1p(count), mean, most])
        hidden = relu(self.combine(relu(self.pooled(pooled) + self.whole(pairs))))
        return (
            3 * self.decide(hidden)[:, 0],
            total - 4 + self.prior(pairs[:, self.is_fixed])[:, 0],
            penalty,
        )

    @torch.no_grad()
    def resume(self, network: Network) -> None:
        """Undo `network`."""
        saved = {name: torch.tensor(layer).T for name, layer in network.layers.items()}
        saved["terms"] = nn.functional.pad(saved["terms"], (0, 1))
        saved["decide"] = saved["decide"] / 3
        self.pooled.weight.copy_(saved.pop("pooled"))
        for name, stacked in saved.items():
            layer, weight, bias = (
                getattr(self, name.replace("pair", "whole")),
                stacked[:, :-1],
                stacked[:, -1],
            )
            if isinstance(layer, Standardised):
                weight, bias = weight * layer.scale, bias + weight @ layer.centre
            layer.weight.copy_(weight)
            layer.bias.copy_(bias)

    @torch.no_grad()
    def network(self) -> Network:
        (terms, offset), (levels, bias), (whole, start) = (
            layer.folded() for layer in (self.terms, self.levels, self.whole)
        )
        layers = {
            "levels": (levels, bias + offset),
            "describe": (self.describe.weight, self.describe.bias),
            "pair": (whole, start),
            "combine": (self.combine.weight, self.combine.bias),
            "decide": (3 * self.decide.weight, 3 * self.decide.bias),
        }
        stacked = {name: torch.column_stack(layer).T for name, layer in layers.items()}
        return Network(
            {
                n: a.contiguous().numpy()
                for n, a in (stacked | {"terms": terms.T, "pooled": self.pooled.weight.T}).items()
            }
        )


def fitted(
    examples: Sequence[Example], shape: Shape, seed: int = 0, start: Network | None = None
) -> Network:
    """From a `start`, it takes fewer and smaller steps."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    sample = Sample.of(examples, seed)
    model = Round(sample, shape)
    rate, steps = (_RATE / 15, shape.steps // 5) if start else (_RATE, shape.steps)
    if start:
        model.resume(start)
    # The prior is no part of a network, so it always starts afresh.
    others = [own for name, own in model.named_parameters() if not name.startswith("prior")]
    groups = [{"params": others}, {"params": model.prior.parameters()}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [rate, _RATE], steps, pct_start=0.1)
    for *given, same, weights in sample.batches(np.random.default_rng(seed), steps):
        *log_odds, penalty = model(*given)
        whole, additive = (cross_entropy(own, same, weights) for own in log_odds)
        optimiser.zero_grad()
        (whole + 0.15 * additive + 0.1 * penalty).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimiser.step()
        schedule.step()
    return model.network()
