"""Proposing rows cheaply. Each generator is a file here, and is found by being defined."""

import pkgutil
from functools import cache
from importlib import import_module

from hashweave.collection.candidates.generator import REGISTRY, Generator
from hashweave.collection.model.model import Model


@cache
def _registry() -> list[type[Generator]]:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return REGISTRY


def generators_for(model: Model) -> list[type[Generator]]:
    return sorted((one for one in _registry() if one.serves(model)), key=lambda one: one.turn)
