"""Tells the backend's stack frames from the checker's, to locate a crash or pause a thread."""

import sysconfig
import traceback
from collections.abc import Sequence
from pathlib import Path

import tvcheck

_PACKAGE = f"{Path(tvcheck.__file__).parent}/"
# The audit's faulty kernels are backends too.
_BACKENDS = f"{_PACKAGE}backends/", f"{_PACKAGE}audit/"
_LIBRARIES = ("<", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
_MOST_CHARACTERS = 4000


def is_checker_file(file: str) -> bool:
    """Whether a source file is part of tvcheck, and not of one of its built-in backends."""
    return file.startswith(_PACKAGE) and not file.startswith(_BACKENDS)


def explain(error: BaseException) -> str:
    """An exception's type and message, and the backend's own line that led to it."""
    frames = traceback.walk_tb(error.__traceback__)
    place = backend_line([(frame.f_code.co_filename, line) for frame, line in frames])
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} (at {error.filename}:{error.lineno})"
    text = traceback.format_exception_only(error)[0].strip()[:_MOST_CHARACTERS]
    return f"{text} (at {place})" if place else text


def backend_line(stack: Sequence[tuple[str, int]]) -> str:
    """The backend's own innermost line in a stack, which is given outermost first."""
    entered = [index for index, (file, _) in enumerate(stack) if is_checker_file(file)]
    outside = [frame for frame in stack[min(entered, default=0) :] if not is_checker_file(frame[0])]
    own = [frame for frame in outside if not frame[0].startswith(_LIBRARIES)]
    # An installed backend lies among the libraries, and is the first that the checker calls.
    installed = [frame for frame in outside if Path(frame[0]).parent == Path(outside[0][0]).parent]
    for file, line in reversed(own or installed):
        if not file.startswith("<"):
            return f"{file}:{line}"
    return ""
