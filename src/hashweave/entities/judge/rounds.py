"""The judge's rounds, and the file of their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from hashweave.entities.compare import Comparisons
from hashweave.entities.judge.inputs import Context, Inputs, Verdicts
from hashweave.entities.judge.network import Network
from hashweave.entities.statistics import TableStatistics

WEIGHTS = Path(__file__).with_name("weights.safetensors")
_MOST_REPEATS, _GROWING, _SURE, _ENOUGH_SURE = 2, 1.01, 3, 1000
"""The last two rounds are repeated while they find more matches, as in EM. But only where so many
pairs have such log odds: with fewer, the rounds would feed on their own errors."""


@dataclass(frozen=True)
class Judge:
    """The first round screens each pair on its own. Each later one adapts to the table."""

    rounds: Sequence[Network]

    def screen(self, profile: TableStatistics, pairs: Comparisons, *, is_link: bool) -> Verdicts:
        return self.rounds[0](Inputs(profile, pairs, is_link))

    def adapt(
        self,
        profile: TableStatistics,
        pairs: Comparisons,
        screened: Verdicts,
        *,
        many_to_one: bool = False,
    ) -> Verdicts:
        """The final verdicts on all of a table's plausible pairs."""
        verdicts, n_likely = screened, list[int]()
        later = self.rounds[1:] if len(pairs) else ()
        for networks in [later, *[later[1:]] * _MOST_REPEATS]:
            for network in networks:
                given = profile, pairs, profile.n_right > 0, verdicts, bool(n_likely), many_to_one
                verdicts = network(Context(*given))
                n_likely.append(int((verdicts.log_odds > 0).sum()))
            has_evidence = len(n_likely) > 2 and (verdicts.log_odds > _SURE).sum() >= _ENOUGH_SURE
            if not (has_evidence and n_likely[-1] > _GROWING * n_likely[-3]):
                break
        return verdicts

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
