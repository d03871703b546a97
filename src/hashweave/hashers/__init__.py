"""The learners, by name. Each family's package lists its own in `METHODS`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hashweave.errors import unknown_name
from hashweave.hashers import deep, multiview, single, supervised

if TYPE_CHECKING:
    from hashweave.hashers.base import Hasher

__all__ = ["list_methods", "make_hasher"]

# A method's name, and the module and class that implement it: nothing is imported until needed.
_METHODS = {
    name: f"{family.__name__}.{home}"
    for family in (single, supervised, multiview, deep)
    for name, home in family.METHODS.items()
}
_HOMES = {path.rpartition(".")[2]: path.rpartition(".")[0] for path in _METHODS.values()}


def list_methods() -> list[str]:
    """The names of all hashing methods, in order, as `make_hasher` takes them."""
    return sorted(_METHODS)


def make_hasher(method: str, /, **parameters: Any) -> "Hasher":
    """A new hasher by name, such as `make_hasher("itq", n_bits=64, random_state=0)`."""
    return hasher_class(method)().set_params(**parameters)


def hasher_class(method: str) -> type["Hasher"]:
    if not isinstance(method, str) or method not in _METHODS:
        raise unknown_name("method", method, list_methods())
    module, _, name = _METHODS[method].rpartition(".")
    return getattr(import_module(module), name)
