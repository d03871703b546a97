"""Embedding functions that the caller supplies. A file holds no code, and only names one."""

import secrets
from collections.abc import Callable, Sequence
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
