"""The library of faults, in a file for each category."""

from importlib import import_module
from pkgutil import iter_modules

from tvcheck.audit.fault import FAULTS

__all__ = ["FAULTS"]

# Importing a module registers its faults. They come in alphabetical order on every system.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
