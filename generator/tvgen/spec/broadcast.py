"""Reads `broadcast`: on each axis, any of the named inputs but one may have size 1."""

from collections.abc import Sequence
from typing import Any

from tvcore.userfiles.document import Item
from tvcore.userfiles.scope import Scope, Variable
from tvgen.language.functions import broadcast
from tvgen.spec.model import Factor, Space
from tvgen.spec.operands import axis_names
from tvgen.spec.space import MOST_RANK, add_factor, add_variable

_MOST_INPUTS = 4
FULL = "shape"


def pattern_factor(back: int) -> str:
    """The name of the factor for the axis that has `back` axes after it."""
    return f"broadcast#{back}"


def broadcast_names(item: Item, inputs: dict[str, Item]) -> list[str]:
    """The names of the inputs' own shapes: `shape1` for an input `T[*shape1]`."""
    names = []
    if not 2 <= len(item.items()) <= _MOST_INPUTS:
        item.place.fail(f"name 2 to {_MOST_INPUTS} inputs to broadcast against each other")
    for entry in item.items():
        match axis_names(operand := inputs[entry.choice("input", inputs)]):
            case (str(name),) if name.startswith("*") and name != f"*{FULL}":
                names.append(name[1:])
            case _:
                operand.place.fail(
                    "an input that is broadcast needs a shape of its own; write it as T[*shape1]"
                )
    return names


def add_broadcast(space: Space, item: Item, names: Sequence[str]) -> None:
    """A factor for each axis, counted from the last; its bits say which inputs have size 1."""
    if FULL not in space.shapes:
        item.key.fail(f'broadcasting needs the full shape; add "{FULL}: {{rank: ...}}" to vary')
    patterns = tuple(range((1 << len(names)) - 1))
    rank, factors = space.shapes[FULL], list(map(pattern_factor, range(MOST_RANK)))

    def axis_factor(back: int) -> Factor:
        def levels(scope: Scope) -> tuple[int, ...]:
            if back >= rank(scope):
                return ()
            return patterns if scope.element(FULL, -1 - back) > 1 else (0,)

        return Factor(factors[back], names[0], item.place, levels, outer=back > 2, shrinks=True)

    def add_input(bit: int, name: str) -> None:
        def size(scope: Scope, back: int) -> Any:
            return 1 if scope[factors[back]] >> bit & 1 else scope.element(FULL, -1 - back)

        def sizes(scope: Scope) -> tuple[Any, ...]:
            return tuple([size(scope, back) for back in range(rank(scope))[::-1]])

        def element(scope: Scope, axis: int) -> Any:
            return size(scope, range(rank(scope))[::-1][axis])

        add_variable(space, name, Variable(item.place, sizes, element))
        space.shown[name] = None
        space.shapes[name] = rank
        space.readers[name] = space.readers[FULL]

    def implied(given: dict[str, Any]) -> dict[str, Any]:
        shapes = [given[name] for name in names if name in given]
        if not shapes:
            return {}
        if len(shapes) < len(names) or (full := broadcast(*shapes)) is None:
            raise ValueError(f"give all of {', '.join(names)}, in shapes that broadcast")
        return {FULL: full}

    for back in range(MOST_RANK):
        add_factor(space, axis_factor(back))
    for bit, name in enumerate(names):
        add_input(bit, name)
    del space.shown[FULL]
    space.implied.insert(0, implied)
    space.broadcast_patterns = len(patterns)
