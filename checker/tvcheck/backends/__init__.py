"""The backends that ship with tvcheck. None imports the reference or sees expected outputs."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pkgutil import iter_modules

from tvcore.errors import UserError
from tvcore.model.types import Array

KernelFunction = Callable[[Sequence[Array], Sequence[Array]], None]


def import_submodules(package: str) -> None:
    """Import each module of a package, in alphabetical order, so that it registers what it has."""
    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")


def require_extra(backend: str, packages: str, *modules: str) -> None:
    """Import a backend's optional modules, or say how to install the extra of its name."""
    try:
        for module in modules:
            import_module(module)
    except ImportError as error:
        raise UserError(
            f"the backend {backend} needs {packages} ({error}); "
            f'install {"them" if len(modules) > 1 else "it"} with: pip install ".[{backend}]"'
        ) from error
