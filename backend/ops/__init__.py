"""The ops: a module for each kernel or family, with its lowering and the nodes that it reads."""

import importlib
import pkgutil

from backend.ops.base import LIMITS, READERS

__all__ = ["LIMITS", "READERS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")  # each registers its readers
