"""Compiling a loop with Numba, on its first call."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec

P = ParamSpec("P")


def reads(element: str, rank: int = 1) -> str:
    """Return Numba's name for a C-ordered array that may be read-only."""
    return f"Array({element}, {rank}, 'C', readonly=True)"


def writes(element: str, rank: int = 1) -> str:
    """Return Numba's name for a writable C-ordered array."""
    return f"Array({element}, {rank}, 'C')"


def kernel(*arguments: str) -> Callable[[Callable[P, None]], Callable[P, None]]:
    """Compile a function for these argument types alone. It runs without the GIL.

    One signature keeps the cold start short, and the cache safe: Numba numbers a function's
    cache files without a lock, so processes that save different signatures could mix them up.
    """

    def decorate(function: Callable[P, None]) -> Callable[P, None]:
        @cache
        def compiled() -> Any:
            import numba

            options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
            signature = f"void({', '.join(arguments)})"
            try:
                return numba.njit(signature, cache=True, **options)(function)
            except (RuntimeError, OSError):  # There is no folder, or no room, for the cache.
                return numba.njit(signature, **options)(function)

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> None:
            compiled()(*args, **kwargs)

        return call

    return decorate
