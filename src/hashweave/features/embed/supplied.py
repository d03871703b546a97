"""Embedding functions that the caller supplies. A file holds no code, and only names one."""

import pickle
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hashweave.errors import InputError
from hashweave.features.embed.locating import Pin
from hashweave.views import Array

Function = Callable[[list[Any]], Any]

_MARK = "function:"
_functions: dict[str, Function] = {}


def register(function: Function, digest: str | None = None) -> str:
    """Keep it for as long as the process lasts, and give the name by which `pin` knows it."""
    digest = digest or f"{secrets.token_hex(8)};function"
    _functions[digest] = function
    return f"{_MARK}{digest}"


def pin(name: str) -> Pin | None:
    return Pin("a function", "", name.removeprefix(_MARK)) if name.startswith(_MARK) else None


def is_function(pinned: Pin) -> bool:
    return pinned.digest.endswith(";function")


def pickled(models: Mapping[str, str]) -> dict[str, bytes]:
    """The functions that this process has for these columns' models, for `restore` in another."""
    found = {}
    for column, name in models.items():
        if (pinned := pin(name)) and (function := _functions.get(pinned.digest)):
            from joblib import wrap_non_picklable_objects

            try:
                wrapped = wrap_non_picklable_objects(function, keep_wrapper=False)
                found[pinned.digest] = pickle.dumps(wrapped)
            except Exception as error:
                raise InputError(
                    f"This collection cannot be pickled, for the function that embeds {column!r} "
                    f"cannot ({error}). Send its path instead, and open it there with "
                    "Collection.open(path, embed={column: function})."
                ) from error
    return found


def restore(functions: Mapping[str, bytes]) -> None:
    for digest, content in functions.items():
        if digest not in _functions:
            register(pickle.loads(content), digest)


def run(pinned: Pin, inputs: Sequence[Any]) -> Array:
    if (function := _functions.get(pinned.digest)) is None:
        raise InputError(
            "This collection was embedded by a function, which no file can hold. Give it again: "
            "Collection.open(path, embed={column: function})."
        )
    output = function([str(one) if isinstance(one, str) else one for one in inputs])
    try:
        vectors = np.asarray(output, np.float32)
    except (TypeError, ValueError):
        vectors = np.empty(0, np.float32)
    if (
        vectors.ndim != 2
        or len(vectors) != len(inputs)
        or not vectors.size
        or not np.isfinite(vectors).all()
    ):
        raise InputError(
            f"The embedding function must give one vector of finite numbers for each of its "
            f"{len(inputs):,} inputs, all of one length."
        )
    return vectors
