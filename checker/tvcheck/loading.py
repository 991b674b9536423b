"""Finds a backend by its name, file, module or command. Only workers load one.

The scripts of reproducers that users have kept import `load_backend` from here, so it must stay.
"""

import ast
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType

from tvcheck.functions.decorator import DECLARED, declarations_of, refuse_replaced
from tvcheck.functions.imports import declarations_in
from tvcheck.functions.omissions import omissions
from tvcheck.functions.triton import interpret_without_gpu, tune_without_timing
from tvcore.errors import UserError, unknown

GROUP = "tvcheck.backends"
_FORMS = "a backend of your own is FILE.py, FILE.py:NAME, MODULE:NAME or exec:COMMAND"


def load_backend(text: str) -> object:
    """Return the function, class or instance that `--backend` names."""
    if text.startswith("exec:"):
        from tvcheck.backends.exec.backend import Exec

        return Exec(text.removeprefix("exec:"))
    if text.startswith("kernels:"):
        from tvcheck.backends.opencl.user_kernels.backend import Kernels

        return Kernels(Path(text.removeprefix("kernels:")).expanduser())
    source, name = _parts(text)
    if not source:
        points = metadata.entry_points(group=GROUP)
        if text not in points.names:
            raise UserError(f"{unknown('backend', text, points.names)} ({_FORMS})")
        return points[text].load()
    # Python would take its cached bytecode for a source that was edited within the same second.
    sys.dont_write_bytecode = True
    interpret_without_gpu()
    earlier = len(DECLARED)
    module = _from_file(Path(source).expanduser()) if source.endswith(".py") else _import(source)
    tune_without_timing()
    value = getattr(module, name, None)
    omitted = [] if name else omissions(module)
    loaded = DECLARED[earlier:]
    if declarations := declarations_of(value, module) if name else declarations_in(module, loaded):
        from tvcheck.functions.backend import backend_of

        refuse_replaced(declarations)
        others = set(loaded).difference(declarations)
        left_out = sorted({f"{each.name} in {Path(each.file).name}" for each in others})
        return backend_of(declarations, module.__name__, omitted, left_out)
    if omitted:
        raise UserError("\n".join(omitted))
    if not name:
        raise UserError(
            f"{source}: no function is decorated with @tvcheck.kernel; decorate one, or add the "
            f"name of a function or class that is a backend, as in {source}:run"
        )
    if not hasattr(module, name):
        offered = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise UserError(f"{source}: {unknown('function or class', name, offered)}")
    return getattr(module, name)


def is_built_in(text: str) -> bool:
    """Whether a value of `--backend` names one of ours."""
    return text.isidentifier() and Path(__file__).with_name("backends").joinpath(text).is_dir()


def is_same_backend(first: str, second: str) -> bool:
    """Whether two values of `--backend` name one backend, however their paths are spelt."""
    return _identity(first) == _identity(second)


def backend_folders(text: str) -> list[Path]:
    """The folders of the kernels, the file or the programs that a value of `--backend` names."""
    paths = [Path(word) for word in _identity(text) if word.startswith("/")]
    if text.startswith("kernels:"):
        return paths
    return [path.parent for path in paths if os.path.isfile(path)]  # noqa: PTH113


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
    source, name = _parts(text)
    return [real(source if source.endswith(".py") else f"{source.replace('.', '/')}.py"), name]


def _parts(text: str) -> tuple[str, str]:
    """The file or module, and the name in it. A file needs no name, and an entry point no file."""
    source, _, name = text.rpartition(":")
    return (text, "") if text.endswith(".py") else (source, name)


def _import(name: str) -> ModuleType:
    sys.path.append(str(Path.cwd()))
    module, top = import_module(name), name.partition(".")[0]
    _refuse_shadowed(Path.cwd(), {name for name in sys.modules if name.partition(".")[0] == top})
    return module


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
    _refuse_shadowed(path.resolve().parent, set(), path.resolve())
    return module


def _refuse_shadowed(folder: Path, names: set[str], script: Path | None = None) -> None:
    """Refuse a backend for which Python took other code in place of a module in its folder.

    An installed copy or a module that was already loaded wins, and would be checked instead.
    `names` are the backend's modules. Those that the folder's loaded modules import count too.
    """
    loaded = {
        name: Path(file)
        for name, module in list(sys.modules.items())
        # A lazy module would load if it were asked for an attribute.
        if isinstance(module, ModuleType)
        if isinstance(file := object.__getattribute__(module, "__dict__").get("__file__"), str)
    }
    own = [file for name, file in loaded.items() if file in _module_paths(folder, name)]
    imported = {name for file in (*own, *filter(None, [script])) for name in _imported(file)}
    wanted = names | {name for name in loaded if name.partition(".")[0] in imported}
    for name in sorted(wanted & loaded.keys()):
        taken = loaded[name]
        meant = next(filter(Path.is_file, _module_paths(folder, name)), None)
        # A compiled module may have been built from the one in the folder.
        is_comparable = meant not in (script, taken) and taken.suffix == ".py" and taken.is_file()
        if meant and is_comparable and meant.read_bytes() != taken.read_bytes():
            raise UserError(
                f"{meant}: Python imports {name} from {taken} instead, which differs; "
                "rename this module, or install it again"
            )


def _module_paths(folder: Path, name: str) -> tuple[Path, Path]:
    stem = name.replace(".", "/")
    return folder / stem / "__init__.py", folder / f"{stem}.py"


def _imported(file: Path) -> Iterator[str]:
    """The top-level packages that a file imports anywhere."""
    with suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
