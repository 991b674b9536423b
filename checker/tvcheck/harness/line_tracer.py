"""Notes which lines of the user's Python a run reaches, so that a pass can name the others.

Only functions that are entered count, with those that might have been in their place. So code that
a compiler takes over, as Numba's and Triton's do, is never named.
"""

import ast
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, TypeVar

from tvcheck.caches import cache_folder
from tvcheck.functions.decorator import DECLARATIONS
from tvcheck.functions.imports import syntax_tree
from tvcheck.harness.alternatives import alternatives
from tvcheck.harness.fingerprint import is_own
from tvcheck.results.lines import Line
from tvcore.userfiles.spec_sources import shown_path

T = TypeVar("T")

# Tracing makes Python several times slower, and must not make a kernel with long loops time out.
_MOST_LINES_A_CALL = 5000
_BRANCHES = ast.If, ast.ExceptHandler, ast.match_case
# These end a loop, or decline a node.
_NO_ERRORS = StopIteration, GeneratorExit, NotImplementedError
_IDLE = ast.Raise, ast.Assert, ast.Pass, ast.Try


class LineTracer:
    """`module` is the name of the backend's own."""

    def __init__(self, module: str) -> None:
        self._module = module
        # The functions whose lines are due, and the files in which others have been sought.
        self._due: set[tuple[str, CodeType]] = set()
        self._searched: set[str] = set()
        self._ran: set[tuple[str, int]] = set()
        self._in_call: set[tuple[str, int]] = set()
        self._new: list[Line] = []
        self._left = 0

    def traced(self, function: Callable[..., T]) -> Callable[..., T]:
        def call(*arguments: Any) -> T:
            # A debugger keeps its own trace function, and so does the mode concurrent.
            if sys.gettrace() or threading.current_thread() is not threading.main_thread():
                return function(*arguments)
            self._left, self._in_call = _MOST_LINES_A_CALL, set()
            sys.settrace(self._enter)
            try:
                return function(*arguments)
            finally:
                if sys.gettrace() == self._enter:
                    sys.settrace(None)
                first = sorted(self._in_call - self._ran)
                self._ran.update(first)
                self._new += (_line(file, number, has_run=True) for file, number in first)

        return call

    def take_new(self) -> tuple[Line, ...]:
        """The lines that have become due, or have run, since the last call."""
        new, self._new = self._new, []
        return tuple(new)

    def _enter(self, frame: FrameType, *_: object) -> Any:
        code = frame.f_code
        # Importing a module is no part of a call.
        if not _own_file(code.co_filename) or code.co_name == "<module>":
            return None
        if (code.co_filename, code) not in self._due:
            self._expect(code)
            if code.co_filename not in self._searched:
                self._searched.add(code.co_filename)
                members = frame.f_globals
                is_backend = members.get("__name__") == self._module or DECLARATIONS in members
                for other in alternatives(code.co_filename, members, is_backend):
                    self._expect(other)
        return self._step

    def _expect(self, code: CodeType) -> None:
        if (code.co_filename, code) not in self._due and _own_file(code.co_filename):
            self._due.add((code.co_filename, code))
            firsts = _statements(code.co_filename)
            # No event comes for a function's first line, unless its body stands there too.
            numbers = {number for *_, number in code.co_lines() if number}
            numbers = numbers - {code.co_firstlineno} or numbers
            due = () if _is_rewritten(code) else {firsts[n] for n in firsts.keys() & numbers}
            self._new += (_line(code.co_filename, number, has_run=False) for number in sorted(due))

    def _step(self, frame: FrameType, event: str, detail: Any) -> Any:
        file = frame.f_code.co_filename
        number = _statements(file).get(frame.f_lineno)
        if event == "line":
            self._in_call.update([(file, number)] if number else ())
            self._left -= 1
            if self._left <= 0:
                sys.settrace(None)
        elif event == "exception" and number and not issubclass(detail[0], _NO_ERRORS):
            # A fast path that always raises has computed nothing, though a fallback hides that.
            self._in_call.discard((file, number))
        return self._step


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
            refuses = block and isinstance(block[-1], ast.Raise) and isinstance(parent, _BRANCHES)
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
