"""Finds a backend by its name, file, module or command. Only workers load one.

The scripts of reproducers that users have kept import `load_backend` from here, so it must stay.
"""

import os
import sys
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType

from tvcore.errors import UserError, unknown

GROUP = "tvcheck.backends"
_FORMS = "a backend of your own is FILE.py:NAME, MODULE:NAME or exec:COMMAND"


def load_backend(text: str) -> object:
    """Return the function, class or instance that `--backend` names."""
    if text.startswith("exec:"):
        from tvcheck.backends.exec.backend import Exec

        return Exec(text.removeprefix("exec:"))
    if text.startswith("kernels:"):
        from tvcheck.backends.opencl.user_kernels.backend import Kernels

        return Kernels(Path(text.removeprefix("kernels:")).expanduser())
    source, colon, name = text.rpartition(":")
    if text.endswith(".py"):
        raise UserError(f"{text}: add the name of the function or class, as in {text}:run")
    if not colon:
        points = metadata.entry_points(group=GROUP)
        if text not in points.names:
            raise UserError(f"{unknown('backend', text, points.names)} ({_FORMS})")
        return points[text].load()
    # Python would take its cached bytecode for a source that was edited within the same second.
    sys.dont_write_bytecode = True
    module = _from_file(Path(source).expanduser()) if source.endswith(".py") else _import(source)
    if not hasattr(module, name):
        offered = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise UserError(f"{source}: {unknown('function or class', name, offered)}")
    return getattr(module, name)


def is_same_backend(first: str, second: str) -> bool:
    """Whether two values of `--backend` name one backend, however their paths are spelt."""
    return _identity(first) == _identity(second)


def _identity(text: str) -> list[str]:
    def real(path: str) -> str:
        return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111

    kind, _, rest = text.partition(":")
    if kind == "exec":
        return [
            kind,
            *(real(word) if os.path.lexists(real(word)) else word for word in rest.split()),
        ]
    if kind == "kernels":
        return [kind, real(rest)]
    source, _, name = text.rpartition(":")
    return [real(source if source.endswith(".py") else f"{source.replace('.', '/')}.py"), name]


def _import(name: str) -> ModuleType:
    sys.path.append(str(Path.cwd()))
    return import_module(name)


def _from_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UserError(f"{path}: no such file; check the path in --backend")
    # As when the file is run, it can import those beside it.
    sys.path.insert(0, str(path.resolve().parent))
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_backend"
    spec = util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
