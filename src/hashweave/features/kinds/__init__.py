"""The kinds of source, a file for each, and how they are found by name and saved."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from hashweave._system.formats import UnknownPart, read_fields, write_fields
from hashweave.errors import unknown_name
from hashweave.features.base import REGISTRY, Featuriser
from hashweave.features.profile import IGNORED


@cache
def _registry() -> dict[tuple[str, int], type[Featuriser]]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return REGISTRY


def newest_kinds() -> dict[str, type[Featuriser]]:
    """Each kind's highest version, in order of name."""
    return {kind: found for (kind, _), found in sorted(_registry().items())}


def featuriser_class(kind: str) -> type[Featuriser]:
    """A kind's highest version. Its name may have a hyphen or an underscore for the space."""
    name, kinds = str(kind).strip().lower().replace("-", " ").replace("_", " "), newest_kinds()
    if name not in kinds:
        raise unknown_name("kind", kind, [*kinds, IGNORED])
    return kinds[name]


def freeze(featuriser: Featuriser, prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """Describe a featuriser in JSON values, and put its arrays into `arrays`."""
    settings = {}
    for name, value in write_fields(featuriser, *featuriser.saved).items():
        if isinstance(value, np.ndarray):
            arrays[prefix + name] = np.ascontiguousarray(value)
        else:
            settings[name] = value
    return {"kind": featuriser.kind, "version": featuriser.version, "settings": settings}


def thaw(saved: dict[str, Any], prefix: str, arrays: dict[str, np.ndarray]) -> Featuriser:
    """Undo `freeze`, with the very version that was saved."""
    kind, version, settings = read_fields(saved, "kind", "version", "settings").values()
    if (found := _registry().get((kind, version))) is None:
        raise UnknownPart(f"the kind {kind!r}, version {version}")
    own = {name[len(prefix) :]: array for name, array in arrays.items() if name.startswith(prefix)}
    return found(**read_fields(settings | own, *found.saved))
