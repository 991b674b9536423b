"""Notes which lines of the user's Python a run reaches, so that a pass can name the others.

Only functions that are entered count, with those that might have been in their place. So code that
a compiler takes over, as Numba does, is not named for lines that it runs.
"""

import ast
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import dropwhile, islice
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any, TypeVar

from tvcheck.caches import cache_folder
from tvcheck.functions.imports import imported_modules, syntax_tree
from tvcheck.harness.alternatives import LAMBDA, alternatives, code_key
from tvcheck.harness.fingerprint import is_own
from tvcheck.results.lines import Line
from tvcore.userfiles.spec_sources import shown_path

T = TypeVar("T")

# Tracing makes Python several times slower, and must not make a kernel with long loops time out.
_MOST_LINES_A_CALL = 5000
_BRANCHES = ast.If, ast.ExceptHandler, ast.match_case
# These end a loop, or decline a node.
_NO_ERRORS = StopIteration, GeneratorExit, NotImplementedError
_ENDS = ast.Return, ast.Continue, ast.Break
_IDLE = ast.Raise, ast.Assert, ast.Pass, ast.Try


class LineTracer:
    """During a call it only takes notes. Any error there would be raised in the backend's code."""

    def __init__(self) -> None:
        # Since the last `take_new`: each function that was entered, with its globals, and each
        # call's lines, with whether they ended without an error.
        self._entered: dict[tuple[str, CodeType], dict[str, Any]] = {}
        self._calls: list[dict[tuple[str, int], bool]] = []
        self._left = 0
        self._searched: set[ModuleType] = set()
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

    def take_new(self, backend: ModuleType | None) -> tuple[Line, ...]:
        """The lines that have newly become due, or have run. `backend` is its own module."""
        found: set[Line] = set()
        with suppress(RecursionError, OSError):  # Generated code may be too deep, or gone.
            # All that runs of a subclass may lie in its base's file.
            if backend and backend not in self._searched:
                for module in (backend, *imported_modules(backend)):
                    found |= self._others(module, backend)
            for (file, code), members in self._entered.items():
                found |= _due(file, code)
                found |= self._others(sys.modules.get(members.get("__name__", "")), backend)
                if code.co_name == LAMBDA:
                    found |= {line._replace(has_run=True) for line in _due(file, code)}
            for lines in self._calls:
                # A fast path that always raises has computed nothing, though a fallback hides that.
                raised = {_ran(*at) for at, has_ended in lines.items() if not has_ended}
                found.update(filter(None, {_ran(*at) for at in lines} - raised))
        self._entered, self._calls, found = {}, [], found - self._known
        self._known |= found
        return tuple(sorted(found))

    def _others(self, module: ModuleType | None, backend: ModuleType | None) -> set[Line]:
        """The lines of a file that are due although no call has entered them. It is read once."""
        if type(module) is not ModuleType or module in self._searched:
            return set()
        self._searched.add(module)
        codes = (
            alternatives(module, backend) if _own_file(str(module.__dict__.get("__file__"))) else ()
        )
        return {line for code in codes for line in _due(code.co_filename, code)}

    def _enter(self, frame: FrameType, *_: object) -> Any:
        code = frame.f_code
        # Importing a module is no part of a call.
        if not _own_file(code.co_filename) or code.co_name == "<module>":
            return None
        self._entered[code.co_filename, code] = frame.f_globals
        return None if code.co_name == LAMBDA else self._step

    def _step(self, frame: FrameType, event: str, detail: Any) -> Any:
        if event == "line":
            self._calls[-1][frame.f_code.co_filename, frame.f_lineno] = True
            self._left -= 1
            if self._left <= 0:
                sys.settrace(None)
        elif event == "exception" and not issubclass(detail[0], _NO_ERRORS):
            self._calls[-1][frame.f_code.co_filename, frame.f_lineno] = False
        return self._step


@cache
def _due(file: str, code: CodeType) -> set[Line]:
    """A function's statements, as lines that have not run."""
    if code.co_name == LAMBDA and _own_file(file):  # It is only a part of its statement.
        number = code.co_firstlineno
        return {Line(_own_file(file), f"the lambda on line {number}", number, has_run=False)}
    firsts = _statements(file) if _own_file(file) and not _is_rewritten(code) else {}
    # No event comes for a function's first line, unless its body stands there too.
    numbers = {number for *_, number in code.co_lines() if number}
    numbers = numbers - {code.co_firstlineno} or numbers
    numbers |= _dead_lines(file).get((code.co_firstlineno, code.co_name), set())
    return {_line(file, firsts[number], has_run=False) for number in firsts.keys() & numbers}


@cache
def _ran(file: str, number: int) -> Line | None:
    first = _statements(file).get(number)
    return _line(file, first, has_run=True) if first else None


def _line(file: str, number: int, has_run: bool) -> Line:
    return Line(_own_file(file), _functions(file).get(number, "the top level"), number, has_run)


@cache
def _functions(file: str) -> dict[int, str]:
    """The name of the outermost function or method that each line is in."""
    parts = [part for part in ast.walk(syntax_tree(file)) if isinstance(part, ast.FunctionDef)]
    return {
        number: part.name
        for part in reversed(parts)
        for number in range(part.lineno, (part.end_lineno or 0) + 1)
    }


@cache
def _dead_lines(file: str) -> dict[tuple[int, str], set[int]]:
    """For each function, the lines that its code lacks: after a `return`, or under `if False`."""

    def dead_in(part: ast.AST) -> Iterator[ast.stmt]:
        if isinstance(part, ast.If) and isinstance(part.test, ast.Constant):
            yield from part.orelse if part.test.value else part.body
        for name in ("body", "orelse") if not isinstance(part, ast.expr) else ():
            rest = dropwhile(lambda each: not isinstance(each, _ENDS), getattr(part, name, ()))
            yield from islice(rest, 1, None)

    functions = (part for part in ast.walk(syntax_tree(file)) if isinstance(part, ast.FunctionDef))
    return {
        code_key(function): {each.lineno for part in ast.walk(function) for each in dead_in(part)}
        for function in functions
    }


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
                    first = 0 if refuses or isinstance(part, _IDLE) else part.lineno
                    firsts.update(
                        dict.fromkeys(range(part.lineno, (part.end_lineno or 0) + 1), first)
                    )
                if not refuses:
                    note(part)

    note(syntax_tree(file))
    return {line: first for line, first in firsts.items() if first}


def _always_raises(block: Sequence[ast.AST]) -> bool:
    if not (block and isinstance(block[-1], ast.Raise)):
        return False
    return not any(isinstance(part, ast.Return) for each in block for part in ast.walk(each))
