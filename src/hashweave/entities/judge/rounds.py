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
from hashweave.entities.profile import Profile

WEIGHTS = Path(__file__).with_name("weights.safetensors")


@dataclass(frozen=True)
class Judge:
    """The first round screens each pair on its own. Each later one adapts to the table."""

    rounds: Sequence[Network]

    def screen(self, profile: Profile, pairs: Comparisons, *, is_link: bool) -> Verdicts:
        return self.rounds[0](Inputs(profile, pairs, is_link))

    def adapt(
        self, profile: Profile, pairs: Comparisons, screened: Verdicts, *, many_to_one: bool = False
    ) -> Verdicts:
        """The final verdicts on all of a table's plausible pairs."""
        verdicts = screened
        for number, network in enumerate(self.rounds[1:] if len(pairs) else ()):
            given = profile, pairs, profile.n_right > 0, verdicts, number > 0, many_to_one
            verdicts = network(Context(*given))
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
