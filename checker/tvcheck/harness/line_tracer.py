"""Notes which lines of the user's Python a run reaches, so that a pass can name the others.

Only functions that are entered count. So code that a compiler takes over, as Numba's and
Triton's do, is never named.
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
from tvcheck.functions.imports import syntax_tree
from tvcheck.harness.fingerprint import is_own
from tvcheck.results.lines import Line
from tvcore.userfiles.spec_sources import shown_path

T = TypeVar("T")

# Tracing makes Python several times slower, and must not make a kernel with long loops time out.
_MOST_LINES_A_CALL = 5000
_BRANCHES = ast.If, ast.ExceptHandler, ast.match_case
_IDLE = ast.Raise, ast.Assert, ast.Pass, ast.Try


class LineTracer:
    def __init__(self) -> None:
        self._entered: set[CodeType] = set()
        self._ran: set[tuple[str, int]] = set()
        self._new: list[Line] = []
        self._left = 0

    def traced(self, function: Callable[..., T]) -> Callable[..., T]:
        def call(*arguments: Any) -> T:
            # A debugger keeps its own trace function, and so does the mode concurrent.
            if sys.gettrace() or threading.current_thread() is not threading.main_thread():
                return function(*arguments)
            self._left = _MOST_LINES_A_CALL
            sys.settrace(self._enter)
            try:
                return function(*arguments)
            finally:
                if sys.gettrace() == self._enter:
                    sys.settrace(None)

        return call

    def take_new(self) -> tuple[Line, ...]:
        """The lines that have been met or have run since the last call."""
        new, self._new = self._new, []
        return tuple(new)

    def _enter(self, frame: FrameType, *_: object) -> Any:
        code = frame.f_code
        if not (file := _own_file(code.co_filename)):
            return None
        if code not in self._entered:
            self._entered.add(code)
            firsts = _statements(code.co_filename)
            numbers = {number for *_, number in code.co_lines()} - {code.co_firstlineno}
            due = {firsts[number] for number in firsts.keys() & numbers}
            # Importing a module is no part of a call, and nor is what PyTorch compiles from one.
            if code.co_name != "<module>" and not _is_rewritten(code):
                self._new += (Line(file, number, False) for number in sorted(due))
        return self._step

    def _step(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            file = frame.f_code.co_filename
            number = _statements(file).get(frame.f_lineno, 0)
            if number and (file, number) not in self._ran:
                self._ran.add((file, number))
                self._new.append(Line(_own_file(file), number, True))
            self._left -= 1
            if self._left <= 0:
                sys.settrace(None)
        return self._step


def _is_rewritten(code: CodeType) -> bool:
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
