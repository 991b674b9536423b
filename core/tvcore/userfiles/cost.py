"""Limits on the time and memory that an expression may take, and arithmetic that keeps to them."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from tvcore.userfiles.scope import Scope

Run = Callable[[Scope], Any]

MOST_LIST = 1 << 16
_MOST_BITS = 1024
_MOST_STEPS = 500_000
_STEPS_LEFT = "steps left"


def check_limit(size: int, most: int, what: str) -> None:
    if size > most:
        raise ValueError(f"{what.format(most)} is the limit")


def check_length(length: int) -> None:
    check_limit(length, MOST_LIST, "a list of {} values")


def _check_bits(bits: int) -> None:
    check_limit(bits, _MOST_BITS, "a number of {} bits")


def _weight(value: Any) -> int:
    """Count the values in a list, including those in nested lists."""
    return len(value) + sum(_weight(inner) for inner in value if isinstance(inner, tuple))


def add(a: Any, b: Any) -> Any:
    if isinstance(a, tuple | str) and isinstance(b, tuple | str):
        check_length(len(a) + len(b))
    return a + b


def multiply(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        _check_bits(a.bit_length() + b.bit_length())
    for items, times in ((a, b), (b, a)):
        if isinstance(items, tuple | str) and isinstance(times, int | np.integer):
            check_length(_weight(items) * int(times))
    return a * b


def power(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        _check_bits((a.bit_length() - 1) * b)
    if isinstance(result := a**b, complex):
        raise ValueError("the power is no real number")
    return result


def shift_left(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        _check_bits(a.bit_length() + b)
    return a << b


def remainder(a: Any, b: Any) -> Any:
    if isinstance(a, str):
        raise TypeError("% needs numbers")
    return a % b


def product(values: Iterable[Any]) -> Any:
    return reduce(multiply, values, 1)


def with_allowance(loop: Run) -> Run:
    """Give an outermost loop the allowance of steps that all its parts draw on."""
    return lambda scope: loop(Scope({_STEPS_LEFT: [_MOST_STEPS]}, outer=scope))


def charged(part: Run, steps: int) -> Run:
    """Charge a part of a loop `steps`, and one more for each value if it gives a list."""

    def run(scope: Scope) -> Any:
        value, left = part(scope), scope[_STEPS_LEFT]
        left[0] -= steps + (len(value) if isinstance(value, tuple) else 0)
        if left[0] < 0:
            raise ValueError(f"{_MOST_STEPS:,} steps is the limit")
        return value

    return run


def size_limited(part: Run) -> Run:
    """Limit the size of a value that gets a name, since each later one could hold it twice."""

    def run(scope: Scope) -> Any:
        value, count = part(scope), 0
        waiting = [value]
        for inner in waiting:
            if isinstance(inner, tuple):
                check_length(count := count + len(inner))
                waiting += inner
        return value

    return run
