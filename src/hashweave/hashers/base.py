"""What every hasher shares: checking, seeding, encoding and saving."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any, ClassVar, Literal, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.random import Generator, RandomState
from numpy.typing import NDArray
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from hashweave._system.files import PathLike
from hashweave.codes import MAX_BITS, Codes
from hashweave.encoder.encoder import Encoder, calibrated
from hashweave.encoder.parts import Embedding, HashFunction
from hashweave.errors import HashweaveError, InputError, check_integer, unknown_name
from hashweave.hashers.numerics.conditioning import conditioned_branch
from hashweave.hashers.numerics.scaling import scaled_branch
from hashweave.hashers.numerics.threads import one_thread
from hashweave.views import Array, Data, Mask, Matrix, Presence, Views, as_views

Seed = int | Generator | RandomState | None
_Class = TypeVar("_Class", bound=type)


class NotFittedError(HashweaveError, exceptions.NotFittedError):
    """A hasher was used before `fit`."""


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def with_parameters(hasher: _Class) -> _Class:
    """Make a hasher's annotated attributes the keyword parameters of its constructor."""
    return dataclass(eq=False, repr=False, kw_only=True)(hasher)  # type: ignore[return-value]


@dataclass(eq=False, repr=False)
class Hasher(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    """A scikit-learn estimator that learns binary codes from one or more views.

    Every hasher takes `n_bits` and `random_state`. After `fit`, `encoder_` is the frozen
    `Encoder` that `encode`, `project` and `save` use.
    """

    supervision: ClassVar[Literal["none", "optional", "required"]] = "none"
    """Whether `fit` ignores `y`, can use it, or needs it."""
    _needs: ClassVar[tuple[str, ...]] = ()
    """What else the method asks of its input, in a few words each, for `hashweave methods`."""

    n_bits: int = 64
    _: KW_ONLY
    random_state: Seed = None
    encoder_: Encoder = field(init=False)

    @abstractmethod
    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        """Learn from finite views, in which an empty sparse row counts as missing.

        Rows with no evidence at all are gone from `views` but not from `y`: `views.rows` holds the
        numbers of those that are left.
        """

    def fit(self, X: Data, y: Any = None, *, present: Presence = None) -> Self:
        """Learn from `X`: one dense or sparse matrix of raw features, or a dict of them by name.

        `present` maps a view's name to a boolean array of the rows that have it.
        """
        n_bits = check_integer("n_bits", self.n_bits, 1, MAX_BITS)
        rng = _generator(self.random_state)
        views = as_views(X, present)
        views.check_finite()
        views = views.with_evidence()
        for name, mask in views.present.items():
            if mask.sum() < 2:
                raise InputError(
                    f"Too few rows: fitting needs at least 2 with values in each view, and view "
                    f"{name!r} has {mask.sum()} sample(s). Add rows, or leave the view out."
                )
        sample = views.take(slice(None, None, len(views) // 256 + 1))
        with one_thread():
            self.encoder_ = calibrated(Encoder(*self._fit(views, y, rng), n_bits), sample)
        self.n_features_in_ = sum(self.encoder_.views.values())
        return self

    def encode(self, X: Data, *, present: Presence = None) -> Codes:
        """The packed codes of `X`, which may hold any of the views seen in `fit`."""
        return self._fitted().encode(X, present=present)

    def transform(self, X: Data, *, present: Presence = None) -> Codes:
        """The same as `encode`: packed codes, with eight bits in each column.

        A step that takes those bytes for numbers gives poor results. In a pipeline, follow a hasher
        with `BitUnpacker` or `HammingNeighbors`.
        """
        return self.encode(X, present=present)

    def fit_transform(self, X: Data, y: Any = None, *, present: Presence = None) -> Codes:
        """Fit on `X`, then encode it."""
        return self.fit(X, y, present=present).encode(X, present=present)

    def project(self, X: Data, *, present: Presence = None) -> NDArray[np.float32]:
        """The real values that `encode` quantises."""
        return self._fitted().project(X, present=present)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the learned encoder to a file that `hashweave.load` reads.

        It takes `force` to replace a file that is no model.
        """
        self._fitted().save(path, force=force)

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters, as in scikit-learn."""
        known = self.get_params(deep=False)
        for key in parameters:
            if key.partition("__")[0] not in known:
                raise unknown_name(f"{type(self).__name__} parameter", key, known)
        return super().set_params(**parameters)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encoder_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.two_d_array = "two or more views" not in self._needs
        tags.target_tags.required = self.supervision == "required"
        tags.transformer_tags.preserves_dtype = []
        return tags

    @property
    def _n_features_out(self) -> int:
        return (self._fitted().n_bits + 7) // 8

    def _fitted(self) -> Encoder:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.encoder_

    def _need_rows(self, available: int, needed: int) -> None:
        if available < needed:
            raise InputError(
                f"Too few rows: {type(self).__name__} needs at least {needed:,} for {self.n_bits} "
                f"bits, and got {available:,}. Add rows, ask for fewer bits, or use 'lsh' or 'itq'."
            )

    def _need_columns(self, available: int) -> None:
        if available < self.n_bits:
            raise InputError(
                f"{type(self).__name__} gives at most one bit a column, so {available:,} bits here "
                f"and not {self.n_bits}. The methods 'itq', 'lsh' and 'sh' have no such limit."
            )


class SingleViewHasher(Hasher):
    """A method for one matrix. Several views are scaled and joined, with zeros where missing."""

    @abstractmethod
    def _learn(self, data: Matrix, rng: Generator) -> HashFunction:
        """Learn from a float64 array or CSR array that is not centred, and must not be changed."""

    def _fit(self, views: Views, y: Any, rng: Generator) -> tuple[Embedding, HashFunction]:
        embedding = joined(views)
        return embedding, self._learn(embedding(views), rng)


def joined(views: Views) -> Embedding:
    """How single-view methods see their input: a lone view unscaled, or several scaled ones."""
    start = conditioned_branch if len(views.names) == 1 else scaled_branch
    return Embedding(tuple(start(views, name) for name in views.names))


def codes_of_given_rows(bits: Mask, views: Views, rest: Mask | bool = False) -> Codes:
    """A code for each row that the user passed: `bits` for those in `views`, else `rest`."""
    everyone = np.full((views.n_given, bits.shape[1]), rest)
    everyone[views.rows] = bits
    return np.packbits(everyone, axis=1)


def check_number(name: str, value: object, *, positive: bool = True) -> float:
    """Return `value` as a float, provided that it is finite and above zero (or at least zero)."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if np.isfinite(number) and (number > 0 if positive else number >= 0):
            return number
    bound = "above 0" if positive else "of at least 0"
    raise InputError(f"{name} must be a number {bound}, not {value!r}.")


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(name, value, choices)


def check_view_weights(weights: Mapping[str, float] | None, names: list[str]) -> Array | None:
    """A user's weight for each of the views, in the order of `names` and summing to one."""
    if weights is None:
        return None
    if not isinstance(weights, Mapping):
        raise InputError(f"view_weights must be a dict with a weight for each of {names}.")
    for name in weights:
        if name not in names:
            raise unknown_name("view in view_weights", name, names)
    values = np.array(
        [check_number(f"view_weights[{n!r}]", weights.get(n), positive=False) for n in names]
    )
    if not values.any():
        raise InputError("view_weights must give some view a weight above 0.")
    return values / values.sum()


def _generator(seed: Seed) -> Generator:
    if isinstance(seed, RandomState):
        return np.random.default_rng(seed.randint(2**31, size=4))
    if seed is None or isinstance(seed, Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(check_integer("random_state", seed, 0))
