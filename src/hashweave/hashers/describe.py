"""What each method needs and supports, read from its class."""

from inspect import getdoc
from typing import Any

from hashweave.hashers import hasher_class
from hashweave.hashers.base import SingleViewHasher
from hashweave.hashers.supervised.base import SupervisedHasher

_EXTRAS = {"deep": "the deep extra"}


def describe(method: str) -> dict[str, Any]:
    """One row of `hashweave methods`. A class lists what it needs of its input in `_needs`."""
    kind = hasher_class(method)
    family = kind.__module__.split(".")[2]
    needs = [*getattr(kind, "_needs", ()), *([_EXTRAS[family]] if family in _EXTRAS else [])]
    defaults = kind().get_params(deep=False)
    del defaults["n_bits"], defaults["random_state"]
    return {
        "method": method,
        "family": family,
        "labels": "optional" if "supervised" in defaults else kind.supervision,
        "views": "joined" if issubclass(kind, SingleViewHasher | SupervisedHasher) else "modelled",
        "needs": ", ".join(needs) or None,
        "summary": " ".join((kind.__doc__ or "").partition("\n\n")[0].split()),
        "parameters": ", ".join(f"{name}={value!r}" for name, value in defaults.items()) or None,
    }


def explain(method: str) -> str:
    """The class's own account of the method: its paper, objective, parameters and departures."""
    return getdoc(hasher_class(method)) or ""
