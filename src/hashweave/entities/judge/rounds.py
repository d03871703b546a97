"""The judge's rounds, and the file of their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from hashweave._system.workspace import Stored, Workspace
from hashweave.entities.compare import Comparer, Comparisons
from hashweave.entities.judge.inputs import Adapter, Inputs
from hashweave.entities.judge.network import Network
from hashweave.entities.scored import StoredPairs, Verdicts

WEIGHTS = Path(__file__).with_name("weights.safetensors")
_MOST_REPEATS, _GROWING, _SURE, _ENOUGH_SURE = 2, 1.01, 3, 1000
"""The last two rounds are repeated while they find more matches, as in EM. But only where so many
pairs have such log odds: with fewer, the rounds would feed on their own errors."""


@dataclass(frozen=True)
class Judge:
    """The first round screens each pair on its own. Each later one adapts to the table."""

    rounds: Sequence[Network]

    def screen(self, inputs: Inputs, pairs: Comparisons) -> Verdicts:
        return self.rounds[0](inputs, pairs)

    def adapt(
        self,
        work: Workspace,
        comparer: Stored[Comparer],
        found: StoredPairs,
        *,
        many_to_one: bool = False,
    ) -> StoredPairs:
        """All of a table's plausible pairs, with the final verdicts in place of the screen's."""
        if not (len(found) and (later := self.rounds[1:])):
            return found
        adapter, n_likely = work.one(_adapter, comparer, found, many_to_one), list[int]()
        for networks in [later, *[later[1:]] * _MOST_REPEATS]:
            for network in networks:
                inputs = work.one(_next_inputs, adapter, found, bool(n_likely))
                stage = f"Judging, round {len(n_likely) + 1}"
                results = work.each(_judged, (network, inputs), found.parts, stage, found.sizes)
                verdicts, likely, sure = zip(*results, strict=True)
                found = found.with_verdicts(verdicts)
                n_likely.append(sum(likely))
                inputs.drop()
            has_evidence = len(n_likely) > 2 and sum(sure) >= _ENOUGH_SURE
            if not (has_evidence and n_likely[-1] > _GROWING * n_likely[-3]):
                break
        adapter.drop()
        return found

    def save(self, path: Path) -> None:
        rounds = enumerate(network.layers for network in self.rounds)
        arrays = {f"{n}.{name}": layer for n, layers in rounds for name, layer in layers.items()}
        path.write_bytes(safetensors.numpy.save({n: a.copy() for n, a in arrays.items()}))


def shipped() -> Judge:
    """The judge that comes with the package."""
    return loaded(WEIGHTS)


@cache
def loaded(path: Path) -> Judge:
    rounds: dict[int, dict[str, np.ndarray]] = {}
    for key, layer in safetensors.numpy.load_file(path).items():
        number, name = key.split(".")
        rounds.setdefault(int(number), {})[name] = layer
    return Judge([Network(rounds[number]) for number in sorted(rounds)])


def _adapter(
    work: Workspace, comparer: Comparer, found: StoredPairs, many_to_one: bool
) -> Stored[Adapter]:
    return work.share(Adapter.of(comparer.profile, found, many_to_one))


def _next_inputs(
    work: Workspace, adapter: Adapter, found: StoredPairs, is_adapted: bool
) -> Stored[Inputs]:
    return work.share(adapter.inputs(found, is_adapted=is_adapted))


def _judged(
    work: Workspace, network: Network, inputs: Inputs, pairs: Comparisons, before: Verdicts
) -> tuple[Stored[Verdicts], int, int]:
    """The verdicts, and how many of them are likely and sure."""
    found = network(inputs, pairs, before)
    return work.put(found), int((found.log_odds > 0).sum()), int((found.log_odds > _SURE).sum())
