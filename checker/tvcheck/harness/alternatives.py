"""Finds the functions that a run should enter, although it may never call them.

They are those among which a file chooses, as in a table or by the device, and those that nothing
uses. Any other that is never entered has a caller which did not run, or has been compiled.
"""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tvcheck.functions.decorator import DECLARATIONS, declarations_of
from tvcheck.functions.imports import syntax_tree

LAMBDA = "<lambda>"
# Tests and programs, and what the checker asks of a backend outside its calls.
_NO_KERNEL = re.compile(
    r"(test|bench|main|__|Test).*|describe|attachments|differences|layouts|infer|prepare_graph"
)
_NO_KERNEL_MARK = re.compile(r"pytest|fixture|property|setter|overload|abstract|_fake|command")
_NO_MODULE = ModuleType("none")


def alternatives(
    file: str, members: Mapping[str, Any], used_elsewhere: Collection[str]
) -> Iterator[CodeType]:
    """Yield the code of each. `members` are those of the file's module, as it has been loaded."""
    tree = syntax_tree(file)
    # A kernel may be compiled, and then runs without being entered.
    others = {*used_elsewhere, *(each.name for each in members.get(DECLARATIONS, ()))}
    idle = list(_idle_assignments(tree, _names(list(_in_use(tree))) | others))
    used = list(_in_use(tree, idle))
    chosen = [value for part in used for value in _choices(part)]
    for found in (_value(each, members) for each in chosen):
        if type(found) is FunctionType and not declarations_of(found, _NO_MODULE):
            yield found.__code__
    # One that was passed over or replaced exists only in the source.
    lambdas = (each for each in (*chosen, *idle) if isinstance(each, ast.Lambda))
    unused = _unused(tree, _names(used) | others)
    defined = {(_first_line(part), part.name) for part in (*_optional_definitions(tree), *unused)}
    defined |= {(part.lineno, LAMBDA) for part in lambdas}
    with suppress(SyntaxError):  # The file may have been edited since.
        codes = [compile(tree, file, "exec")] if defined else []
        for code in codes:
            codes += (each for each in code.co_consts if isinstance(each, CodeType))
        yield from (code for code in codes if (code.co_firstlineno, code.co_name) in defined)


def imported_uses(file: str) -> set[str]:
    """The names of other modules' functions and methods that a file uses."""
    tree = syntax_tree(file)
    names = _names(list(_in_use(tree)))
    names -= {part.name for part in tree.body if isinstance(part, ast.FunctionDef)}
    aliases = (part for part in ast.walk(tree) if isinstance(part, ast.alias))
    return {name.lstrip(".") for name in names} | {a.name for a in aliases if a.asname in names}


def _names(used: Sequence[ast.AST]) -> set[str]:
    """The names in these parts of a file and in their decorators. A dot starts an attribute's."""
    marks = (mark for part in used for mark in getattr(part, "decorator_list", ()))
    parts = [*used, *(part for mark in marks for part in ast.walk(mark))]
    attributes = {f".{part.attr}" for part in parts if isinstance(part, ast.Attribute)}
    read = (part for part in parts if isinstance(part, ast.Name) and type(part.ctx) is ast.Load)
    return attributes | {part.id for part in read}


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
            if is_replaced or not (is_named or _NO_KERNEL_MARK.search(" ".join(_marks(part)))):
                yield from [part] * (not _NO_KERNEL.fullmatch(part.name))


def _idle_assignments(tree: ast.Module, named: Collection[str]) -> Iterator[ast.expr]:
    """The lambdas and partial functions that get a name which is not `named`."""
    for part in tree.body:
        match part:
            case ast.Assign([ast.Name(name)], value) if name not in named:
                is_partial = ast.unparse(getattr(value, "func", value)).endswith("partial")
                yield from [value] * (is_partial or isinstance(value, ast.Lambda))


def _in_use(part: ast.AST, idle: Collection[ast.AST] = ()) -> Iterator[ast.AST]:
    """Walk a file, less its tests, its use as a program, and the arguments of decorators."""
    yield part
    is_test = isinstance(part, ast.FunctionDef) and part.name.startswith(("test", "bench", "main"))
    if not is_test and not _is_main(part):
        decorators = getattr(part, "decorator_list", ())
        for child in ast.iter_child_nodes(part):
            is_demo = isinstance(part, ast.Module) and _is_demo(child, part)
            if not (is_demo or child in decorators or child in idle):
                yield from _in_use(child, idle)


def _is_main(part: ast.AST) -> bool:
    return isinstance(part, ast.If) and "__main__" in ast.unparse(part.test)


def _is_demo(statement: ast.AST, tree: ast.Module) -> bool:
    """Whether a statement only tries a function, or warms it up and drops its result."""
    match statement:
        case ast.Assert() | ast.Expr(ast.Call(ast.Name("print"))):
            return True
        case ast.Expr(ast.Call(ast.Name(name), [_, *_])):
            called = (p for p in tree.body if isinstance(p, ast.FunctionDef) and p.name == name)
            return any(isinstance(part.body[-1], ast.Return) for part in called)
    return False


def _choices(part: ast.AST) -> list[ast.expr]:
    match part:
        case ast.Dict(_, values) | ast.List(values) | ast.Tuple(values) | ast.BoolOp(_, values):
            return values
        case ast.IfExp(_, first, second):
            return [each.func if isinstance(each, ast.Call) else each for each in (first, second)]
        case ast.Assign([ast.Name()], ast.Lambda()):
            return []
        case ast.Assign([ast.Name() | ast.Subscript() | ast.Attribute()], value):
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
            marks = _marks(part)
            # Any other decorator may compile it.
            if all(".register" in mark for mark in marks) and (marks or is_optional):
                yield from [part] * all("_fake" not in mark for mark in marks)
        elif isinstance(part, ast.If | ast.Try | ast.ExceptHandler) and not _is_main(part):
            yield from _optional_definitions(part, is_optional=True)


def _marks(part: ast.FunctionDef) -> list[str]:
    return list(map(ast.unparse, part.decorator_list))


def _first_line(part: ast.FunctionDef) -> int:
    return part.decorator_list[0].lineno if part.decorator_list else part.lineno
