"""Copies a reference out of its file, with all that it uses and nothing else.

So tvgen imports neither the kernel nor its libraries, and an edit of the kernel changes no spec.
Constants are copied by their values, which may have come from anywhere.
"""

import ast
import dis
import inspect
import io
import linecache
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

from tvcheck.functions.decorator import Declaration
from tvcore.userfiles.installed import INSTALLED

# The reference's name in the copy.
ENTRY = "tvcheck_reference"

_MOST_BYTES = 1 << 18
OUR_PACKAGES = frozenset({"tvcheck", "tvcore", "tvgen", "tvref", "pytest_tvcheck"})


def standalone_source(declaration: Declaration) -> str:
    """Return a module that defines the declaration's reference as `ENTRY`."""
    copy = _Copy(declaration)
    copy.define(ENTRY, declaration.reference)
    heading = f"# tvcheck copied the reference of {declaration.op} here. Edit the original."
    return "\n".join([heading, *copy.statements]) + "\n"


def used_values(function: FunctionType) -> dict[str, Any]:
    """Return the globals and the enclosing variables that a function reads, by name."""
    code, namespace = function.__code__, function.__globals__
    found = {name: namespace[name] for name in _global_names(code) if name in namespace}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not set yet.
            found[name] = cell.cell_contents
    return found


def own_functions(start: object) -> list[FunctionType]:
    """A function of the user's, and those that it names, at any depth."""
    found: list[FunctionType] = []
    waiting = [start]
    for each in waiting:
        if (
            isinstance(each, FunctionType)
            and each not in found
            and not is_installed(each.__module__)
        ):
            found.append(each)
            waiting += used_values(each).values()
    return found


def is_installed(module: str | None) -> bool:
    """Whether a module is a library's. Any other is the user's own, and may be edited."""
    if (found := sys.modules.get(module or "")) is None:
        return False
    paths = (
        [vars(found)["__file__"]]
        if vars(found).get("__file__")
        else vars(found).get("__path__", ())
    )
    return all(is_installed_file(str(path)) for path in paths)


def is_installed_file(path: str) -> bool:
    return path.startswith(INSTALLED)


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)


def _imports_own_module(statement: ast.Import | ast.ImportFrom) -> bool:
    names = [alias.name for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        if statement.level:
            return True
        names = [str(statement.module)]
    specs = map(find_spec, {name.partition(".")[0] for name in names} - OUR_PACKAGES)
    return not all(
        is_installed_file(str(path))
        for spec in filter(None, specs)
        for path in spec.submodule_search_locations or [str(spec.origin)] * spec.has_location
    )


class _Copy:
    def __init__(self, declaration: Declaration) -> None:
        self._declaration = declaration
        self._defined: dict[str, Any] = {}
        self.statements: list[str] = []

    def define(self, name: str, value: Any) -> None:
        if name in self._defined:
            if self._defined[name] is not value:
                self._refuse(name, "which names two things in its helpers; rename one")
            return
        self._defined[name] = value
        if isinstance(value, ModuleType):
            self._import(name, value.__name__)
        elif isinstance(value, FunctionType) and not is_installed(
            value.__globals__.get("__name__")
        ):
            self._function(name, value)
        else:
            self.statements.append(f"{name} = {self._expression(name, value)}")

    def _import(self, name: str, module: str) -> None:
        if not is_installed(module):
            self._refuse(name, f"a module of your own; write: from {module} import FUNCTION")
        self.statements.append(f"import {module}" + f" as {name}" * (name != module))

    def _function(self, name: str, function: FunctionType) -> None:
        if inspect.unwrap(function) is inspect.unwrap(self._declaration.function):
            self._refuse(name, "the kernel itself, which would then pass whatever it computes")
        tree = self._tree(name, function)
        for part in ast.walk(tree):
            if isinstance(part, ast.arg):
                part.annotation = None
            elif isinstance(part, ast.FunctionDef):
                part.returns = None
            elif isinstance(part, ast.Import | ast.ImportFrom) and _imports_own_module(part):
                problem = "an import of your own module; move it to the top of the file"
                self._refuse(f'"{ast.unparse(part)}"', problem)
        arguments, keywords = tree.args, function.__kwdefaults__ or {}
        arguments.defaults = [self._default(name, each) for each in function.__defaults__ or ()]
        arguments.kw_defaults = [
            self._default(name, keywords[each.arg]) if each.arg in keywords else None
            for each in arguments.kwonlyargs
        ]
        if isinstance(tree, ast.FunctionDef):
            # A decorator's result is copied as a function of its own, which calls this one.
            tree.name, tree.decorator_list = name, []
        # pytest adds globals to the code of an `assert`, which its source does not name.
        written = {part.id for part in ast.walk(tree) if isinstance(part, ast.Name)}
        for used, value in used_values(function).items():
            if used in written:
                self.define(used, value)
        self.statements.append(f"{name} = " * isinstance(tree, ast.Lambda) + ast.unparse(tree))

    def _tree(self, name: str, function: FunctionType) -> ast.FunctionDef | ast.Lambda:
        code = function.__code__
        linecache.checkcache(code.co_filename)
        module = ast.parse("".join(linecache.getlines(code.co_filename, function.__globals__)))
        # Several lambdas may start on one line, and the last instruction lies in its own.
        places = [
            (line, column)
            for line, _, column, end in code.co_positions()
            if line and column is not None and end
        ]
        found = [
            part
            for part in ast.walk(module)
            if isinstance(part, ast.FunctionDef | ast.Lambda)
            if getattr(part, "name", "<lambda>") == code.co_name
            if [*getattr(part, "decorator_list", ()), part][0].lineno == code.co_firstlineno
        ]
        if len(found) > 1:
            found = [part for part in found if places and all(_holds(part, at) for at in places)]
        if not found:
            self._refuse(name, "whose source cannot be found; write it as a def in a file")
        return found[-1]

    def _default(self, name: str, value: object) -> ast.expr:
        return ast.parse(self._expression(f"a default of {name}", value), mode="eval").body

    def _expression(self, name: str, value: object) -> str:
        if type(value) in (bool, int, str, type(None)) or (
            type(value) is float and abs(value) <= sys.float_info.max
        ):
            return repr(value)
        file = io.BytesIO()
        try:
            _LibraryPickler(file).dump(value)
        except Exception:
            kind = type(value).__name__
            self._refuse(name, f"a {kind} that cannot be copied; use plain functions and data")
        if file.tell() > _MOST_BYTES:
            self._refuse(name, f"which has over {_MOST_BYTES >> 10} KiB; compute it in a function")
        return f"__import__('pickle').loads({file.getvalue()!r})"

    def _refuse(self, name: str, problem: str) -> NoReturn:
        name = name.replace(ENTRY, self._declaration.reference.__name__)
        self._declaration.fail(f"its reference uses {name}, {problem}")


class _LibraryPickler(pickle.Pickler):
    """Refuses the user's own classes and functions, which a pickle would name and not hold."""

    def reducer_override(self, obj: Any) -> Any:
        is_named = inspect.isclass(obj) or inspect.isfunction(obj) or hasattr(obj, "__wrapped__")
        if is_named and not is_installed(getattr(obj, "__module__", None)):
            raise pickle.PicklingError
        return NotImplemented


def _holds(tree: ast.FunctionDef | ast.Lambda, place: tuple[int, int]) -> bool:
    end = tree.end_lineno or 0, tree.end_col_offset or 0
    return (tree.lineno, tree.col_offset) <= place <= end
