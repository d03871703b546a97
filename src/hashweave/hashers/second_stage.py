"""Hashing a learned representation with any single-view method."""

from numpy.random import Generator
from sklearn.base import clone

from hashweave.encoder.parts import HashFunction
from hashweave.errors import InputError
from hashweave.hashers import make_hasher
from hashweave.hashers.base import Hasher, SingleViewHasher
from hashweave.views import Array


def fit_second_stage(stage: str | Hasher, data: Array, n_bits: int, rng: Generator) -> HashFunction:
    """Hash a learned representation with a single-view method, given by name or as a hasher."""
    hasher = make_hasher(stage) if isinstance(stage, str) else stage
    if not isinstance(hasher, SingleViewHasher) or hasher.supervision == "required":
        raise InputError(
            "second_stage must be an unsupervised single-view method, such as 'itq', 'lsh' or "
            f"'sh', not {stage!r}."
        )
    encoder = clone(hasher).set_params(n_bits=n_bits, random_state=rng).fit(data).encoder_
    (branch,) = encoder.embedding.branches
    return HashFunction(branch.steps + encoder.function.steps, encoder.function.quantiser)
