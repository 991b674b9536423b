"""Cases that are one step simpler than a given one, in shape or parameters."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tvcore.errors import UserError
from tvgen.language.functions import put
from tvgen.plan.choices import Choices, Row, Settings
from tvgen.plan.growing import nearest_row
from tvgen.plan.ids import case_id, parameters
from tvgen.plan.planner import Planned
from tvgen.spec.model import ROW, Spec


def nearer_zero(value: int, floor: int) -> list[int]:
    """Long steps first, as in a binary search, and those that keep the tail behind a tile."""
    size, sign = abs(value), -1 if value < 0 else 1
    sizes = {floor, 1, 2, *(size - (size >> shift) for shift in range(1, size.bit_length()))}
    for shift in range(2, size.bit_length()):
        sizes |= {size % (1 << shift), (1 << shift) + size % (1 << shift), (1 << shift) + 1}
    return [sign * each for each in sorted(sizes) if floor <= each < size]


def weight(spec: Spec, planned: Planned, settings: Settings) -> tuple[int, float]:
    """What shrinking makes less: the elements, and then the parameters."""
    scope, factors = planned.scope(spec, settings), spec.space.factors

    def size(value: Any) -> float:
        if isinstance(value, tuple):
            return sum(1 + size(each) for each in value)
        return abs(value) if type(value) is int else 0

    places = [
        levels.index(level)
        for name, level in planned.row.items()
        if name != ROW and type(level) is not int
        if level in (levels := factors[name].levels(scope))
    ]
    return planned.elements, size(tuple(planned.params.values())) + sum(places)


def simpler(spec: Spec, planned: Planned, settings: Settings) -> Iterator[Planned]:
    scope = planned.scope(spec, settings)
    changes: list[tuple[Row, dict[str, Any]]] = []
    for name, level in planned.row.items():
        factor = spec.space.factors[name]
        if name != ROW and level is not None:
            others = list(factor.levels(scope))
            others += nearer_zero(level, 1) if factor.admits else []
            changes += [(planned.row | {name: other}, planned.given) for other in others]
    changes += [(planned.row, given) for given in _smaller_given(spec, planned.given)]
    pinned = {name: None for name in planned.params if name in planned.given}
    before = weight(spec, planned, settings)
    for wanted, given in changes:
        with suppress(UserError):  # A change may leave no valid shape.
            choices = Choices(spec, settings, given)
            row = nearest_row(choices, wanted)
            params = parameters(spec, choices.scope(row), pinned)
            id, elements = case_id(spec, choices.scope(row), params), choices.elements(row)
            other = replace(planned, id=id, params=params, row=row, given=given, elements=elements)
            if weight(spec, other, settings) < before:
                yield replace(other, stated=None, tentative=True)


def _smaller_given(spec: Spec, given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """For values that a spec states. Shapes that share a size change together."""
    for name, value in given.items():
        if type(value) is int:
            yield from (given | {name: each} for each in nearer_zero(value, 0))
        for index, size in enumerate(value) if isinstance(value, tuple) else ():
            shapes = [each for each in spec.space.shapes if each in given]
            alike = [n for n in shapes if given[n][index : index + 1] == (size,)]
            for each in nearer_zero(size, 0) if type(size) is int else ():
                yield given | {
                    n: put(given[n], index, each) for n in (alike if name in shapes else [name])
                }
