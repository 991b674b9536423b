"""Finds the functions among which a file's code chooses, as in a table or by the device."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tvcheck.functions.imports import syntax_tree


def alternatives(file: str, members: Mapping[str, Any]) -> Iterator[CodeType]:
    """Yield the code of each. `members` are those of the file's module, as it has been loaded."""
    tree = syntax_tree(file)
    chosen = (value for part in _in_use(tree) for value in _choices(part))
    for found in (_value(each, members) for each in chosen):
        if type(found) is FunctionType:
            yield found.__code__
    # One that `if` or `try` has passed over exists only in the source.
    defined = {_first_line(part) for part in _optional_definitions(tree)}
    with suppress(SyntaxError):  # The file may have been edited since.
        for code in compile(tree, file, "exec").co_consts if defined else ():
            if isinstance(code, CodeType) and code.co_firstlineno in defined:
                yield code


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
