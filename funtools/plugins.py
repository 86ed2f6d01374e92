"""Packages in which each module is one choice: a command, an export format, a part of the example."""

import pkgutil
from importlib import import_module
from types import ModuleType


def module_names(package: str) -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(import_module(package).__path__))


def load_all(package: str) -> list[ModuleType]:
    return [import_module(f"{package}.{name}") for name in module_names(package)]
