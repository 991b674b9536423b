"""Which functions in the user's files a run should enter: all that it could see running.

That leaves out tests, what runs on import or outside the backend's calls, and what a compiler or
another thread takes over. Names alone tell these, whatever their scope.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

Function = ast.FunctionDef | ast.Lambda

_TEST = re.compile(r"(test|Test|bench|main).*")
_TEST_MARK = re.compile(r"pytest|fixture|command")
# What the checker or Python asks of a backend apart from its kernels.
_ASIDE = re.compile(r"__(?!call__).*|describe|attachments|differences|layouts|infer|prepare_graph")
_ASIDE_MARK = re.compile(r"property|setter|overload|abstract|_fake")
_KERNEL_MARK = re.compile(r"(tvcheck\.)?kernel")
_HIDING = re.compile(
    r".*(jit|jitclass|compile|script|vectorize|cfunc|stencil|submit|map|Thread|Process)"
    r"|(ti|wp|tf)\.\w+"
)


def due_functions(
    files: Mapping[str, ast.Module], interprets_triton: bool, is_decorated: bool
) -> Iterator[tuple[str, Function]]:
    """Yield each with its file's name. A backend that `is_decorated` answers for its kernels."""

    def hides(callee: str) -> bool:
        return bool(_HIDING.fullmatch(callee)) and not (
            interprets_triton and callee == "triton.jit"
        )

    trees = files.values()
    parts = [part for each in trees for part in _walk(each, _is_trial)]
    unseen = _reached(_hidden(parts, hides), parts, _names_in)
    # A function that runs aside may still hand on a kernel, so only its calls are followed.
    aside = _reached([*trees, *filter(_is_aside, parts)], parts, _callees_in)

    def is_left_out(part: ast.AST) -> bool:
        return _is_trial(part) or part in unseen or _is_aside(part)

    for file, tree in files.items():
        for part in _walk(tree, is_left_out):
            is_answered_for = is_decorated and _is_kernel(part)
            if isinstance(part, Function) and part not in aside and not is_answered_for:
                yield file, part


def _hidden(parts: Sequence[ast.AST], hides: Callable[[str], bool]) -> Iterator[ast.AST]:
    """Yield the code that may run where no trace is, and the arguments that name such code."""
    used = {name for part in parts if (name := _name(part))}
    for part in parts:
        if isinstance(part, ast.FunctionDef | ast.ClassDef):
            yield from (each for mark in part.decorator_list for each in _arguments(mark))
            is_used = part.name in used or _is_kernel(part)
            yield from [part] * (is_used and any(map(hides, _marks(part))))
        elif isinstance(part, ast.Call) and hides(_callee(part)):
            yield from _arguments(part)
        elif isinstance(part, ast.keyword):
            is_reference = part.arg in ("reference", "differences")
            yield from [part.value] * (is_reference or isinstance(part.value, ast.Lambda))


def _reached(
    starts: Iterable[ast.AST],
    parts: Sequence[ast.AST],
    names_in: Callable[[ast.AST], Iterable[str]],
) -> set[ast.AST]:
    """The starts, and the definitions among `parts` that they lead to by those names."""
    meanings: dict[str, list[ast.AST]] = defaultdict(list)
    for part in parts:
        match part:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                meanings[name].append(part)
            case ast.Assign([ast.Name(name) | ast.Attribute(_, name)], value):
                meanings[name].append(value)
            case ast.alias(name, str(other)):
                meanings[other].append(ast.Call(ast.Name(name, ast.Load()), [], []))
    found = list(starts)
    for part in found:
        for name in names_in(part):
            found += meanings.pop(name, ())
    return set(found)


def _names_in(part: ast.AST) -> Iterator[str]:
    return filter(None, map(_name, ast.walk(part)))


def _callees_in(part: ast.AST) -> Iterator[str]:
    """What a module or a function calls itself, as do the decorators of its definitions."""
    for each in _walk(part, _is_trial, enters_functions=False):
        yield from map(_name, getattr(each, "decorator_list", ()))
        if isinstance(each, ast.Call):
            yield _name(each.func)


def _walk(
    top: ast.AST, skips: Callable[[ast.AST], bool], enters_functions: bool = True
) -> Iterator[ast.AST]:
    found = [top]
    for part in found:
        yield part
        children = list(ast.iter_child_nodes(part))
        if isinstance(part, Function) and part is not top and not enters_functions:
            children = getattr(part, "decorator_list", [])
        elif isinstance(part, ast.Module):
            children = [child for child in children if not _is_demo(child, part)]
        found += (child for child in children if not skips(child))


def _is_trial(part: ast.AST) -> bool:
    """Whether it is a test, a benchmark, or the file's use as a program."""
    if isinstance(part, ast.FunctionDef | ast.ClassDef):
        return bool(_TEST.fullmatch(part.name) or any(map(_TEST_MARK.search, _marks(part))))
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


def _is_kernel(part: ast.AST) -> bool:
    return any(map(_KERNEL_MARK.fullmatch, _marks(part)))


def _is_aside(part: ast.AST) -> bool:
    if not isinstance(part, ast.FunctionDef):
        return False
    return bool(_ASIDE.fullmatch(part.name) or any(map(_ASIDE_MARK.search, _marks(part))))


def _marks(part: ast.AST) -> list[str]:
    return list(map(_callee, getattr(part, "decorator_list", ())))


def _callee(part: ast.expr) -> str:
    return _callee(part.func) if isinstance(part, ast.Call) else ast.unparse(part)


def _arguments(part: ast.expr) -> list[ast.expr]:
    return [*part.args, *(k.value for k in part.keywords)] if isinstance(part, ast.Call) else []


def _name(part: ast.AST) -> str:
    match part:
        case ast.Name(name, ast.Load()) | ast.Attribute(_, name, ast.Load()):
            return name
    return ""
