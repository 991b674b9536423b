"""Grows several axes of a case at once, until it has a wanted size."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any

from tvcore.errors import UserError
from tvgen.plan.choices import Choices, Row
from tvgen.plan.covering import least
from tvgen.spec.model import ROW, Factor

_HALVINGS = 9

# Moves a size to one nearby, such as a multiple of 16.
Snap = Callable[[int], int]


def aligned(multiple: int, step: int, size: int) -> int:
    """Return `step` past a multiple near `size`. A short axis takes a smaller multiple."""
    while multiple > size and multiple > 4:
        multiple //= 2
    return max(round(size / multiple), 1) * multiple + step


def nearest_row(choices: Choices, wanted: Row, otherwise: Callable[..., Any] | None = None) -> Row:
    """Give each factor its wanted level where it can have it; otherwise its first or least."""

    def choose(factor: Factor, levels: tuple[Any, ...], row: Row) -> Any:
        level = wanted.get(factor.name)
        if level in levels:
            return level
        if level is not None and factor.admits and factor.admits(choices.scope(row), level):
            return level
        return otherwise(factor, levels) if otherwise else least(factor, levels)[0]

    return choices.complete({ROW: wanted[ROW]}, choose)


def drawn_row(choices: Choices, rng: Random, wanted: Row) -> Row:
    """The same, with any level for the other options, and a low one for the other sizes.

    Options lean to their first levels, which are the usual ones, and a list's to being all alike.
    """
    chosen: dict[str, Any] = {}

    def any_level(factor: Factor, levels: tuple[Any, ...]) -> Any:
        if factor.admits:
            return rng.choice(sorted(levels, key=abs)[:3])
        if "[" in factor.name and chosen.get(factor.variable) in levels and rng.random() < 0.5:
            return chosen[factor.variable]
        is_first = rng.random() < (0.6 if factor.shrinks else 0.25)
        chosen[factor.variable] = levels[0] if is_first else rng.choice(levels)
        return chosen[factor.variable]

    return nearest_row(choices, wanted, any_level)


@dataclass(frozen=True)
class Growth:
    """Each axis in `rates` is one base to the power of its rate, and is then snapped."""

    rates: Mapping[str, float]
    snaps: Mapping[str, Snap] = field(default_factory=dict)

    def sizes(self, choices: Choices, power: float) -> Row:
        found = {}
        for name, rate in self.rates.items():
            size = self.snaps.get(name, int)(max(round(2 ** (power * rate)), 1))
            found[name] = min(size, choices.spec.space.factors[name].most or size)
        return found


def largest(choices: Choices, row: Row, most_work: int) -> float:
    """The elements of a row's largest tensor. Infinite if it takes too long, or has no shapes."""
    try:
        if choices.work(row) <= most_work:
            return max(elements for _, elements in choices.tensors(row))
    except UserError:  # A spec need not allow for sizes that it does not list.
        pass
    return math.inf


def grown_row(choices: Choices, start: Row, growth: Growth, size: int, most_work: int) -> Row:
    """Grow `start` until a tensor just reaches `size` elements, or as far as `most_work` allows."""
    low, high = 0.0, math.log2(size + 1) / max(growth.rates.values(), default=1) + 1
    short, enough = nearest_row(choices, start), None
    for _ in range(_HALVINGS):
        power = (low + high) / 2
        row = nearest_row(choices, start | growth.sizes(choices, power))
        if (reached := largest(choices, row, most_work)) > 4 * size:
            high = power
        elif reached >= size:
            high, enough = power, row
            if reached < 1.2 * size:
                break
        else:
            low, short = power, row
    return enough or short
