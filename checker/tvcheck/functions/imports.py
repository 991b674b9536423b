"""Which decorated functions a file has by its imports, and which its imports failed to bring.

A module that is imported whole gives all its kernels. `from MODULE import NAME` chooses some.
"""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType, ModuleType
from typing import NamedTuple

from tvcheck.functions.decorator import DECLARATIONS, DECLARED, Declaration, declarations_of
from tvcheck.functions.source import OUR_PACKAGES, is_installed, is_installed_file

_WHOLE, _ALL = "", "*"


class _Import(NamedTuple):
    line: int
    module: str
    # What is taken from it: a name, `_ALL`, or `_WHOLE` for the module itself.
    name: str
    # Whether importing the file is meant to carry it out, unlike one in a function.
    is_due: bool


def declarations_in(module: ModuleType, loaded: Iterable[Declaration] = ()) -> list[Declaration]:
    """List the module's own declarations, and then those that it imports.

    `loaded` are all that came with it. Those that no statement explains were imported by a call.
    """
    found = dict.fromkeys(each for owner in whole_modules(module) for each in named_in(owner))
    if others := [each for each in loaded if each not in found]:
        explained = {id(vars(owner)) for owner in _reached(module, is_whole=False)}
        found |= dict.fromkeys(each for each in others if id(each.module) not in explained)
    return list(found)


def named_in(module: ModuleType) -> Iterator[Declaration]:
    """Yield the declarations that a module makes, and those of the functions that it names."""
    yield from vars(module).get(DECLARATIONS, ())
    values = list(vars(module).values())
    # The name may stand for something else by now.
    for each in _imports_of(module):
        source = sys.modules.get(each.module) if each.name else None
        offered = vars(source) if isinstance(source, ModuleType) else {}
        values += offered.values() if each.name == _ALL else [offered.get(each.name)]
    for value in values:
        yield from declarations_of(value, module)


def whole_modules(module: ModuleType) -> list[ModuleType]:
    """The module, and those that it imports whole, at any depth."""
    return _reached(module, is_whole=True)


def imported_modules(module: ModuleType) -> list[ModuleType]:
    """The modules that a file imports, and those in which its imported functions are defined."""
    values = list(vars(module).values())
    names = [each.module for each in _imports_of(module)]
    names += (value.__module__ for value in values if type(value) is FunctionType)
    found = *map(sys.modules.get, names), *values
    return list(dict.fromkeys(each for each in found if type(each) is ModuleType))


def unloaded_kernels(module: ModuleType) -> Iterator[tuple[int, str, str]]:
    """Yield the line of each import that did not bring a kernel, with its name and its module."""
    for each in (each for each in _imports_of(module) if each.is_due):
        source = sys.modules.get(each.module)
        if source is None or not (each.name in (_WHOLE, _ALL) or each.name in dir(source)):
            yield from ((each.line, name, each.module) for name in sorted(_kernels_of(each, set())))


def missing_imports(module: ModuleType) -> list[str]:
    """The modules that loading a file was meant to import, if it could or if a condition held."""
    due = (each.module for each in _imports_of(module) if each.is_due)
    return sorted({name for name in due if sys.modules.get(name) is None})


def unimported_modules(module: ModuleType) -> Iterator[str]:
    """Yield the modules with kernels that are not loaded: a package's, and those a test imports."""
    later = (each for each in _imports_of(module) if not each.is_due)
    names = [name for each in later for name in (each.module, f"{each.module}.{each.name}")]
    for folder in vars(module).get("__path__", ()):
        names += (f"{module.__name__}.{file.stem}" for file in Path(folder).glob("[!_]*.py"))
    for name in set(names) - sys.modules.keys():
        if has_kernels(str(_source_file(name))):
            yield name


def has_kernels(file: str) -> bool:
    """Whether a source decorates any function, without running it."""
    return b"tvcheck" in _read(file) and any(_decorated(syntax_tree(file)))


def has_shadowed_kernels(module: ModuleType) -> bool:
    """Whether an import would bring kernels, had this process not loaded another of that name."""
    for each in (each for each in _imports_of(module) if each.is_due):
        loaded = getattr(sys.modules.get(each.module), "__dict__", {}).get("__file__")
        beside = _source_file(each.module, [str(Path(str(module.__file__)).parent)])
        if loaded and beside not in (None, loaded) and has_kernels(str(beside)):
            return True
    return False


def replaced_kernels(module: ModuleType) -> Iterator[tuple[int, str]]:
    """Yield the line and name of each imported kernel whose name now stands for other code."""
    members = vars(module)
    for each in (each for each in _imports_of(module) if each.is_due and each.name):
        source = sys.modules.get(each.module)
        offered = vars(source) if isinstance(source, ModuleType) else {}
        for name in (name for name in list(offered) if each.name in (name, _ALL)):
            was, now = offered[name], members.get(name)
            is_lost = declarations_of(was, module) and all(v is not was for v in members.values())
            if is_lost and callable(now) and not declarations_of(now, module):
                yield each.line, name


def _reached(module: ModuleType, is_whole: bool) -> list[ModuleType]:
    # A library is not searched, unless it has kernels.
    packages = {str(each.module.get("__name__")).partition(".")[0] for each in DECLARED}
    # A lazy module would load if it were asked for an attribute, or for its class.
    held = [value for value in vars(module).values() if type(value) is ModuleType]
    found = [module]
    for owner in found:
        others: list[object] = [*held] if owner is module else []
        for each in _imports_of(owner):
            source = sys.modules.get(each.module)
            others += [source] * (each.name in (_WHOLE, _ALL) or not is_whole)
            others += [vars(source).get(each.name)] if type(source) is ModuleType else []
        for other in (other for other in others if type(other) is ModuleType):
            name = str(vars(other).get("__name__"))
            package = name.partition(".")[0]
            if other in found or package in OUR_PACKAGES:
                continue
            if package in packages or not is_installed(name):
                found.append(other)
    return found


def _kernels_of(wanted: _Import, seen: set[tuple[str, str]]) -> set[str]:
    """The names of the kernels that an import would bring, as far as the sources show."""
    if wanted[1:3] in seen or wanted.module.partition(".")[0] in OUR_PACKAGES:
        return set()
    seen.add(wanted[1:3])
    found: set[str] = set()
    if wanted.name not in (_WHOLE, _ALL):
        submodule = wanted._replace(module=f"{wanted.module}.{wanted.name}", name=_WHOLE)
        found = _kernels_of(submodule, seen)
    if not (file := _source_file(wanted.module)):
        return found
    takes_all = wanted.name in (_WHOLE, _ALL)
    found |= {name for name in _decorated(syntax_tree(file)) if takes_all or name == wanted.name}
    is_package = Path(file).stem == "__init__"
    package = wanted.module if is_package else wanted.module.rpartition(".")[0]
    for each in () if is_installed_file(file) else _imports(_read(file), package):
        if each.is_due and (takes_all or each.name in (wanted.name, _ALL)):
            found |= _kernels_of(each if takes_all else each._replace(name=wanted.name), seen)
    return found


def _source_file(module: str, path: list[str] | None = None) -> str | None:
    """Find a module's source without running it or its packages."""
    spec = None
    for part in module.split("."):
        if not (spec := PathFinder.find_spec(part, path)):
            return None
        path = list(spec.submodule_search_locations or ())
    return spec.origin if spec and str(spec.origin).endswith(".py") else None


def _decorated(tree: ast.Module) -> Iterator[str]:
    marks = {"tvcheck.kernel"}
    for part in ast.walk(tree):
        if isinstance(part, ast.Import):
            marks |= {f"{a.asname}.kernel" for a in part.names if a.name == "tvcheck"}
        elif isinstance(part, ast.ImportFrom) and part.module == "tvcheck":
            marks |= {a.asname or "kernel" for a in part.names if a.name in ("kernel", _ALL)}
    for part in (part for part in ast.walk(tree) if isinstance(part, ast.FunctionDef)):
        called = (mark.func if isinstance(mark, ast.Call) else mark for mark in part.decorator_list)
        if marks.intersection(map(ast.unparse, called)):
            yield part.name


def _imports_of(module: ModuleType) -> tuple[_Import, ...]:
    members = vars(module)
    return _imports(_read(str(members.get("__file__"))), members.get("__package__") or "")


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> tuple[_Import, ...]:
    def within(part: ast.AST, is_due: bool) -> Iterator[_Import]:
        if isinstance(part, ast.Import):
            for alias in part.names:
                # `import a.b` gives the name a.
                modules = [alias.name, *[alias.name.partition(".")[0]] * (not alias.asname)]
                yield from (_Import(part.lineno, m, _WHOLE, is_due) for m in dict.fromkeys(modules))
        elif isinstance(part, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * part.level + (part.module or ""), package)
                yield from (_Import(part.lineno, module, a.name, is_due) for a in part.names)
        elif not isinstance(part, ast.expr):
            test = ast.unparse(part.test) if isinstance(part, ast.If) else ""
            is_later = isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef)
            is_later |= "__main__" in test or "TYPE_CHECKING" in test
            for child in ast.iter_child_nodes(part):
                yield from within(child, is_due and not is_later)

    return tuple(within(_parsed(source), True))


def syntax_tree(file: str) -> ast.Module:
    """A source's tree, which is empty if there is none or it cannot be read."""
    return _parsed(_read(file))


def _read(file: str) -> bytes:
    with suppress(OSError):
        return Path(file).read_bytes() if file.endswith(".py") else b""
    return b""


@lru_cache(maxsize=16)
def _parsed(source: bytes) -> ast.Module:
    with suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return ast.Module([], [])
