"""Limits on what grows from one step to the next, though each step is small."""

from collections.abc import Callable
from typing import Any

from tvgen.language.functions import MOST_LIST
from tvgen.language.scope import Scope

Run = Callable[[Scope], Any]

MOST_STEPS = 500_000
# A search for factors takes long, and gives few.
STEPS_OF = {"factors": 5000}

_LEFT = "steps left"


def with_allowance(loop: Run) -> Run:
    """An outermost loop, whose parts all draw on one allowance."""
    return lambda scope: loop(Scope({_LEFT: [MOST_STEPS]}, outer=scope))


def charged(part: Run, steps: int) -> Run:
    """A part of a loop. A list takes a step more for each of its values."""

    def run(scope: Scope) -> Any:
        value, left = part(scope), scope[_LEFT]
        left[0] -= steps + (len(value) if isinstance(value, tuple) else 0)
        if left[0] < 0:
            raise ValueError(f"{MOST_STEPS:,} steps is the limit")
        return value

    return run


def bounded(part: Run) -> Run:
    """A value that gets a name, so that the next one could hold it twice."""

    def run(scope: Scope) -> Any:
        value, count = part(scope), 0
        waiting = [value]
        for each in waiting:
            if isinstance(each, tuple):
                if (count := count + len(each)) > MOST_LIST:
                    raise ValueError(f"a list of {MOST_LIST} values is the limit")
                waiting += each
        return value

    return run
