"""Limits on the time and memory that an expression may take, and arithmetic that keeps to them."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from tvcore.userfiles.scope import Scope

Run = Callable[[Scope], Any]

MOST_LIST = 1 << 16
_MOST_BITS = 1024
_MOST_STEPS = 500_000
_STEPS_LEFT = "steps left"
_SEQUENCES = tuple, str


def check_limit(size: int, most: int, what: str) -> None:
    if size > most:
        raise ValueError(f"{what.format(most)} is the limit")


def check_length(length: int) -> None:
    if length > MOST_LIST:
        raise ValueError(f"a list of {MOST_LIST} values is the limit")


def _check_bits(bits: int) -> None:
    if bits > _MOST_BITS:
        raise ValueError(f"a number of {_MOST_BITS} bits is the limit")


def _weight(value: Any) -> int:
    """Count the values in a list, including those in nested lists."""
    return len(value) + sum(_weight(inner) for inner in value if isinstance(inner, tuple))


def add(a: Any, b: Any) -> Any:
    if isinstance(a, _SEQUENCES) and isinstance(b, _SEQUENCES):
        check_length(len(a) + len(b))
    return a + b


def multiply(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        _check_bits(a.bit_length() + b.bit_length())
    elif isinstance(a, _SEQUENCES) or isinstance(b, _SEQUENCES):
        items, times = (a, b) if isinstance(a, _SEQUENCES) else (b, a)
        if isinstance(times, int | np.integer):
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


def turns(scope: Scope, name: str, values: Iterable[Any]) -> Iterator[Scope]:
    """Yield a loop's scope for each value. It is one scope, so use each before taking the next."""
    turn = Scope({_STEPS_LEFT: scope[_STEPS_LEFT]}, outer=scope)
    for value in values:
        turn.set(name, value)
        yield turn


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
        if not isinstance(value := part(scope), tuple):
            return value
        count, waiting = 0, [value]
        for inner in waiting:
            if isinstance(inner, tuple):
                check_length(count := count + len(inner))
                waiting += inner
        return value

    return run
