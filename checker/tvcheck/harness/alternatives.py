"""Finds the functions that a run should enter, although it may never call them.

They are those among which a file chooses, as in a table or by the device, and those that nothing
uses. Any other that is never entered has a caller which did not run, or has been compiled.
"""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tvcheck.functions.decorator import DECLARATIONS, declarations_of
from tvcheck.functions.imports import imported_modules, source_of, syntax_tree
from tvcheck.harness.fingerprint import own_modules

LAMBDA = "<lambda>"
# Tests and programs, and what the checker asks of a backend outside its calls.
_NO_KERNEL = re.compile(
    r"(test|bench|main|__(?!call__)|Test).*|describe|attachments|differences|layouts|infer|prepare_graph"
)
_NO_KERNEL_MARK = re.compile(r"pytest|fixture|property|setter|overload|abstract|_fake|command")
_PLAIN_MARKS = {"staticmethod", "classmethod"}
# These of PyTorch and Numba run a whole class without entering its methods.
_COMPILERS = "compile", "script", "jitclass"
_NO_MODULE = ModuleType("none")


def alternatives(module: ModuleType, backend: ModuleType | None) -> Iterator[CodeType]:
    """Yield the code of each in a module of the user's. `backend` is the backend's own."""
    members = vars(module)
    tree = syntax_tree(file := members["__file__"])
    # A kernel may be compiled, and then runs without being entered.
    others = {each.name for each in members.get(DECLARATIONS, ())}
    for user in _users(module, backend) if backend and module is not backend else ():
        others |= _uses(user, module)
    idle = list(_idle_assignments(tree, _names(list(_in_use(tree))) | others))
    used = list(_in_use(tree, idle))
    chosen = [value for part in used for value in _choices(part)]
    for found in (_value(each, members) for each in chosen):
        if type(found) is FunctionType and not declarations_of(found, _NO_MODULE):
            yield found.__code__
    # One that was passed over or replaced exists only in the source.
    lambdas = (each for each in (*chosen, *idle) if isinstance(each, ast.Lambda))
    named = _names(used) | others
    unused = *_unused(tree, named - _imported(module).keys()), *_rival_methods(tree, named)
    defined = set(map(code_key, (*_optional_definitions(tree), *unused)))
    defined |= {(part.lineno, LAMBDA) for part in lambdas}
    with suppress(SyntaxError):  # The file may have been edited since.
        codes = [compile(tree, file, "exec")] if defined else []
        for code in codes:
            codes += (each for each in code.co_consts if isinstance(each, CodeType))
        yield from (code for code in codes if (code.co_firstlineno, code.co_name) in defined)


def _users(module: ModuleType, backend: ModuleType) -> Iterator[ModuleType]:
    """The backend's module, and those others of the user's that may import this one."""
    yield backend
    word = module.__name__.rpartition(".")[2].encode()
    for other in own_modules():
        yield from [other] * (other is not module and word in source_of(other))


def _uses(user: ModuleType, module: ModuleType) -> set[str]:
    """The names that a file uses, less those that stand there for other code than the module's."""
    tree = syntax_tree(vars(user)["__file__"])
    names = _names(list(_in_use(tree)))
    renamed = {a.name for a in ast.walk(tree) if isinstance(a, ast.alias) and a.asname in names}
    names -= {part.name for part in tree.body if isinstance(part, ast.FunctionDef)}
    names -= {n for n, value in _imported(user).items() if value is not vars(module).get(n)}
    return {name.lstrip(".") for name in names} | renamed


def _imported(module: ModuleType) -> dict[str, object]:
    """The functions that a module has from others, under the names that they have there."""
    offered = [vars(each) for each in imported_modules(module) if each is not module]
    return {
        name: value
        for name, value in vars(module).items()
        if callable(value) and any(each.get(name) is value for each in offered)
        if getattr(value, "__module__", None) != module.__name__
    }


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
            is_method_named = f".{part.name}" in named or part.name == "__call__"
            is_named = part.name in named or (body is not tree.body and is_method_named)
            if is_replaced or not (is_named or _NO_KERNEL_MARK.search(" ".join(_marks(part)))):
                yield from [part] * (not _NO_KERNEL.fullmatch(part.name))


def _rival_methods(tree: ast.Module, named: Collection[str]) -> Iterator[ast.FunctionDef]:
    """The methods that several classes define, and those of a class that is not `named`."""
    if any(name in named or f".{name}" in named for name in _COMPILERS):
        return
    classes = (part for part in tree.body if isinstance(part, ast.ClassDef))
    methods = [
        (owner.name, part)
        for owner in classes
        for part in owner.body
        if isinstance(part, ast.FunctionDef) and set(_marks(part)) <= _PLAIN_MARKS
        if not (_NO_KERNEL.fullmatch(owner.name) or _NO_KERNEL.fullmatch(part.name))
    ]
    counts = Counter(part.name for _, part in methods)
    yield from (part for owner, part in methods if counts[part.name] > 1 or owner not in named)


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


def code_key(part: ast.FunctionDef) -> tuple[int, str]:
    """The first line and the name that a function's code has."""
    return part.decorator_list[0].lineno if part.decorator_list else part.lineno, part.name
