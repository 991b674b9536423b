"""Finds the functions that a run should enter, although it may never call them.

They are those among which a file chooses, as in a table or by the device, and those that it
defines and never uses.
"""

import ast
import inspect
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tvcheck.functions.decorator import DECLARATIONS, declarations_of
from tvcheck.functions.imports import syntax_tree

# Tests and programs, and what the checker asks of a backend outside its calls.
_NO_KERNEL = re.compile(
    r"(test|bench|main|__|Test).*|describe|attachments|differences|layouts|infer|prepare_graph"
)
_NO_KERNEL_MARK = re.compile(r"pytest|fixture|property|setter|overload|abstract|_fake|command")
_NO_MODULE = ModuleType("none")


def alternatives(file: str, members: Mapping[str, Any], is_backend: bool) -> Iterator[CodeType]:
    """Yield the code of each. `members` are those of the file's module, as it has been loaded.

    Only in a backend's own file does an unused function count. Another file may serve others.
    """
    tree = syntax_tree(file)
    used = list(_in_use(tree))
    chosen = [value for part in used for value in _choices(part)]
    # A kernel may be compiled, and then runs without being entered.
    named = _names(used) | {each.name for each in members.get(DECLARATIONS, ())}
    imports = (part for part in tree.body if is_backend and isinstance(part, ast.ImportFrom))
    idle = (found for part in imports for found in _idle_imports(part, members, named))
    for found in (*(_value(each, members) for each in chosen), *idle):
        if type(found) is FunctionType and not declarations_of(found, _NO_MODULE):
            yield found.__code__
    # One that was passed over or replaced exists only in the source.
    unused = (part for part in _unused(tree, named) if is_backend or "triton" in _marks(part))
    defined = {(_first_line(part), part.name) for part in (*_optional_definitions(tree), *unused)}
    with suppress(SyntaxError):  # The file may have been edited since.
        codes = [compile(tree, file, "exec")] if defined else []
        for code in codes:
            codes += (each for each in code.co_consts if isinstance(each, CodeType))
        yield from (code for code in codes if (code.co_firstlineno, code.co_name) in defined)


def _idle_imports(
    statement: ast.ImportFrom, members: Mapping[str, Any], named: Collection[str]
) -> Iterator[object]:
    """Yield what a statement imports under a name that is not used, or stands for other code."""
    source = None if statement.level else sys.modules.get(statement.module or "")
    for alias in statement.names:
        name = alias.asname or alias.name
        found = vars(source).get(alias.name) if type(source) is ModuleType else members.get(name)
        # A wrapper of the same name may compile it.
        is_lost = inspect.isfunction(now := members.get(name)) and inspect.unwrap(now) is not found
        if name not in named or is_lost:
            yield found


def _names(used: Sequence[ast.AST]) -> set[str]:
    """The names in these parts of a file and in their decorators. A dot starts an attribute's."""
    marks = (mark for part in used for mark in getattr(part, "decorator_list", ()))
    parts = [*used, *(part for mark in marks for part in ast.walk(mark))]
    attributes = {f".{part.attr}" for part in parts if isinstance(part, ast.Attribute)}
    return attributes | {part.id for part in parts if isinstance(part, ast.Name)}


def _unused(tree: ast.Module, named: Collection[str]) -> Iterator[ast.FunctionDef]:
    """The functions and methods that the file defines again, or that are not `named`."""
    classes = [part for part in tree.body if isinstance(part, ast.ClassDef)]
    for body in (
        tree.body,
        *(each.body for each in classes if not _NO_KERNEL.fullmatch(each.name)),
    ):
        parts = [part for part in body if isinstance(part, ast.FunctionDef)]
        last = {part.name: part for part in parts}
        for part in parts:
            is_replaced = last[part.name] is not part and not part.decorator_list
            is_named = part.name in named or (body is not tree.body and f".{part.name}" in named)
            if is_replaced or not (is_named or _NO_KERNEL_MARK.search(_marks(part))):
                yield from [part] * (not _NO_KERNEL.fullmatch(part.name))


def _marks(part: ast.FunctionDef) -> str:
    return " ".join(map(ast.unparse, part.decorator_list))


def _in_use(part: ast.AST) -> Iterator[ast.AST]:
    """Walk a file, less its tests, its use as a program, and the arguments of decorators."""
    yield part
    is_test = isinstance(part, ast.FunctionDef) and part.name.startswith(("test", "bench", "main"))
    if not is_test and not _is_main(part):
        decorators = getattr(part, "decorator_list", ())
        for child in ast.iter_child_nodes(part):
            yield from () if child in decorators else _in_use(child)


def _is_main(part: ast.AST) -> bool:
    return isinstance(part, ast.If) and "__main__" in ast.unparse(part.test)


def _choices(part: ast.AST) -> list[ast.expr]:
    match part:
        case ast.Dict(_, values) | ast.List(values) | ast.Tuple(values) | ast.BoolOp(_, values):
            return values
        case ast.IfExp(_, first, second):
            return [each.func if isinstance(each, ast.Call) else each for each in (first, second)]
        case ast.Assign([ast.Name() | ast.Subscript()], value):
            return [value]
    return []


def _value(tree: ast.expr, members: Mapping[str, Any]) -> object:
    match tree:
        case ast.Name(name):
            return members.get(name)
        case ast.Attribute(owner, name) if type(module := _value(owner, members)) is ModuleType:
            return vars(module).get(name)
    return None


def _optional_definitions(parent: ast.AST, is_optional: bool = False) -> Iterator[ast.FunctionDef]:
    """The functions that a branch defines, or that are registered, as for another device."""
    for part in ast.iter_child_nodes(parent):
        if isinstance(part, ast.FunctionDef):
            marks = list(map(ast.unparse, part.decorator_list))
            # Any other decorator may compile it.
            if all(".register" in mark for mark in marks) and (marks or is_optional):
                yield from [part] * all("_fake" not in mark for mark in marks)
        elif isinstance(part, ast.If | ast.Try | ast.ExceptHandler) and not _is_main(part):
            yield from _optional_definitions(part, is_optional=True)


def _first_line(part: ast.FunctionDef) -> int:
    return part.decorator_list[0].lineno if part.decorator_list else part.lineno
