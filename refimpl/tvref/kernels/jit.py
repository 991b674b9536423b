"""Compiling a loop with Numba, on its first call."""

import threading
import zlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar

Kernel = Callable[..., None]
F = TypeVar("F", bound=Callable[..., Any])

_new_helpers: list[Callable[..., Any]] = []
_compiling = threading.Lock()


def reads(element: str, rank: int = 1) -> str:
    """Return Numba's name for a C-ordered array that may be read-only."""
    return f"Array({element}, {rank}, 'C', readonly=True)"


def writes(element: str, rank: int = 1) -> str:
    """Return Numba's name for a writable C-ordered array."""
    return f"Array({element}, {rank}, 'C')"


def helper(function: F) -> F:
    """Let kernels call a function."""
    _new_helpers.append(function)
    return function


@cache
def _shared_code() -> int:
    """Digest this folder. Numba's cache sees a change in a kernel's own file, but in no other."""
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(*arguments: str) -> Callable[[Kernel], Kernel]:
    """Compile a function for these argument types alone. It runs without the GIL.

    One signature keeps the cold start short, and the cache safe: Numba numbers a function's
    cache files without a lock, so processes that save different signatures could mix them up.
    """

    def decorate(function: Kernel) -> Kernel:
        @cache
        def compiled() -> Any:
            import numba.extending

            with _compiling:
                while _new_helpers:
                    numba.extending.register_jitable(forceinline=True)(_new_helpers.pop())
                function.__qualname__ = f"{function.__name__}_{_shared_code():x}"
            options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
            signature = f"void({', '.join(arguments)})"
            try:
                return numba.njit(signature, cache=True, **options)(function)
            except (RuntimeError, OSError):  # There is no folder, or no room, for the cache.
                return numba.njit(signature, **options)(function)

        @wraps(function)
        def call(*args: Any) -> None:
            compiled()(*args)

        return call

    return decorate
