"""Notes which lines of the user's Python a run reaches, so that a pass can name the others."""

import ast
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, TypeVar

from tvcheck.caches import cache_folder
from tvcheck.functions.backend import Functions
from tvcheck.functions.imports import imported_modules, syntax_tree
from tvcheck.functions.triton import interpreter
from tvcheck.harness.due_code import Function, due_functions
from tvcheck.harness.fingerprint import is_own, module_name
from tvcheck.results.lines import Line
from tvcore.userfiles.spec_sources import shown_path

T = TypeVar("T")

# Tracing makes Python several times slower, and must not make a kernel with long loops time out.
_MOST_LINES_A_CALL = 5000
# Each worker reads them, at about a second for this much.
_MOST_BYTES_SEARCHED = 200_000
_BRANCHES = ast.If, ast.ExceptHandler, ast.match_case
# These end a loop, or decline a node.
_NO_ERRORS = StopIteration, GeneratorExit, NotImplementedError
_LAMBDA = "<lambda>"
_IDLE = ast.Raise, ast.Assert, ast.Pass, ast.Try, ast.Global, ast.Nonlocal


class LineTracer:
    """During a call it only takes notes. Any error there would be raised in the backend's code."""

    def __init__(self) -> None:
        # Since the last `take_new`: each function that was entered, and each call's lines, with
        # whether they ended without an error.
        self._entered: set[tuple[str, CodeType]] = set()
        self._calls: list[dict[tuple[str, int], bool]] = []
        self._left = 0
        self._has_searched = False
        self._known: set[Line] = set()
        # Python 3.11 may call a trace function that a finaliser has just unset, so keep it alive.
        self._tracer = self._enter

    def traced(self, function: Callable[..., T]) -> Callable[..., T]:
        def call(*arguments: Any, **keywords: Any) -> T:
            # A debugger keeps its own trace function, and so does the mode concurrent.
            if sys.gettrace() or threading.current_thread() is not threading.main_thread():
                return function(*arguments, **keywords)
            self._left = _MOST_LINES_A_CALL
            self._calls.append({})
            sys.settrace(self._tracer)
            try:
                return function(*arguments, **keywords)
            finally:
                if sys.gettrace() is self._tracer:
                    sys.settrace(None)

        return call

    def take_new(self, backend: object) -> tuple[Line, ...]:
        """The lines that have newly become due, or have run."""
        found: set[Line] = set()
        with suppress(RecursionError, OSError):  # Generated code may be too deep, or gone.
            if not self._has_searched:
                self._has_searched = True
                found.update(_due_around(backend))
            for file, code in self._entered:
                found |= _due(file, code)
                if code.co_name == _LAMBDA:
                    found |= {line._replace(has_run=True) for line in _due(file, code)}
            for lines in self._calls:
                # A fast path that always raises has computed nothing, though a fallback hides that.
                raised = {_ran(*at) for at, has_ended in lines.items() if not has_ended}
                found.update(filter(None, {_ran(*at) for at in lines} - raised))
        self._entered, self._calls, found = set(), [], found - self._known
        self._known |= found
        return tuple(sorted(found))

    def _enter(self, frame: FrameType, *_: object) -> Any:
        code = frame.f_code
        # Importing a module is no part of a call.
        if not _own_file(code.co_filename) or code.co_name == "<module>":
            return None
        self._entered.add((code.co_filename, code))
        return None if code.co_name == _LAMBDA else self._step

    def _step(self, frame: FrameType, event: str, detail: Any) -> Any:
        if event == "line":
            self._calls[-1][frame.f_code.co_filename, frame.f_lineno] = True
            self._left -= 1
            if self._left <= 0:
                sys.settrace(None)
        elif event == "exception" and not issubclass(detail[0], _NO_ERRORS):
            self._calls[-1][frame.f_code.co_filename, frame.f_lineno] = False
        return self._step


def _due_around(backend: object) -> Iterator[Line]:
    """The lines that should run in the backend's file, and in the nearest that it imports."""
    trees: dict[str, ast.Module] = {}
    modules = list(filter(None, [sys.modules.get(module_name(backend))]))
    room = _MOST_BYTES_SEARCHED
    for module in modules:
        file = str(vars(module).get("__file__"))
        if file not in trees and _own_file(file) and room > 0:
            room -= Path(file).stat().st_size
            trees[file] = syntax_tree(file)
            modules += imported_modules(module)
    for file, function in due_functions(trees, bool(interpreter()), isinstance(backend, Functions)):
        yield from _lines_of(file, function)


def _lines_of(file: str, function: Function) -> Iterator[Line]:
    """Yield its own statements, even those that Python compiles away."""
    if isinstance(function, ast.Lambda):
        yield _lambda(file, function.lineno)
        return
    parts: list[ast.AST] = [*function.body]
    for part in parts:
        if isinstance(part, ast.stmt) and (first := _statements(file).get(part.lineno)):
            yield _line(file, first, has_run=False)
        if not isinstance(part, ast.FunctionDef | ast.expr):
            parts += ast.iter_child_nodes(part)


@cache
def _due(file: str, code: CodeType) -> set[Line]:
    """The statements of a function that has been entered, as lines that have not run."""
    if code.co_name == _LAMBDA:
        return {_lambda(file, code.co_firstlineno)}
    # Its code starts at a decorator, unless an interpreter has taken those off.
    return {
        line
        for part in _definitions(file)
        if part.name == code.co_name and not _is_rewritten(code)
        if code.co_firstlineno in (part.lineno, *(mark.lineno for mark in part.decorator_list))
        for line in _lines_of(file, part)
    }


@cache
def _ran(file: str, number: int) -> Line | None:
    first = _statements(file).get(number)
    return _line(file, first, has_run=True) if first else None


def _lambda(file: str, number: int) -> Line:
    """A lambda is only a part of its statement, so it counts as a function of its own."""
    return Line(_own_file(file), f"the lambda on line {number}", number, has_run=False)


def _line(file: str, number: int, has_run: bool) -> Line:
    return Line(_own_file(file), _functions(file).get(number, "the top level"), number, has_run)


@cache
def _functions(file: str) -> dict[int, str]:
    """The name of the outermost function or method that each line is in."""
    return {
        number: part.name
        for part in reversed(_definitions(file))
        for number in range(part.lineno, (part.end_lineno or 0) + 1)
    }


@cache
def _definitions(file: str) -> list[ast.FunctionDef]:
    return [part for part in ast.walk(syntax_tree(file)) if isinstance(part, ast.FunctionDef)]


def _is_rewritten(code: CodeType) -> bool:
    """Whether PyTorch has compiled it, so that its lines are no longer those of the source."""
    return any(name.startswith(("__compiled_fn", "__resume_at")) for name in code.co_names)


@cache
def _own_file(name: str) -> str:
    """How a report names a source of the user's. Empty for any other, and for generated code."""
    path = Path(name).absolute()
    is_source = path.suffix == ".py" and path.is_file() and not path.is_relative_to(cache_folder())
    return shown_path(path) if is_source and is_own(str(path)) else ""


@cache
def _statements(file: str) -> dict[int, int]:
    """The first line of each line's statement. Those that only refuse a call are left out."""
    firsts: dict[int, int] = {}

    def note(parent: ast.AST) -> None:
        for name in ("body", "handlers", "cases", "orelse", "finalbody"):
            block = getattr(parent, name, ())
            refuses = isinstance(parent, _BRANCHES) and _always_raises(block)
            for part in block:
                if isinstance(part, ast.stmt):
                    first = 0 if refuses or _is_idle(part) else part.lineno
                    firsts.update(
                        dict.fromkeys(range(part.lineno, (part.end_lineno or 0) + 1), first)
                    )
                if not refuses:
                    note(part)

    note(syntax_tree(file))
    return {line: first for line, first in firsts.items() if first}


def _is_idle(part: ast.stmt) -> bool:
    match part:
        case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
    return isinstance(part, _IDLE)


def _always_raises(block: Sequence[ast.AST]) -> bool:
    if not (block and isinstance(block[-1], ast.Raise)):
        return False
    return not any(isinstance(part, ast.Return) for each in block for part in ast.walk(each))
