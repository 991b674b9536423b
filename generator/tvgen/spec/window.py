"""Reads `window`: kernels, strides and pads for each axis, and the sizes that follow from them."""

from collections.abc import Collection
from itertools import count
from typing import Any

from tvcore.userfiles.document import Item
from tvcore.userfiles.scope import Scope, Variable
from tvgen.spec.keys import (
    VALUE,
    Key,
    read_keys,
)
from tvgen.spec.model import GIVEN, SMALL, TAILS, Factor, Space
from tvgen.spec.space import (
    DOMAIN,
    add_factor,
    add_list,
    add_variable,
    checked_name,
    read_domain,
    whole,
)

_LISTS = {
    "kernel": Key(DOMAIN, "The taps on each axis.", required=True),
    "stride": Key(DOMAIN, "The step on each axis.", required=True),
    "dilation": Key(DOMAIN, "The gap between taps on each axis."),
    "pad": Key(DOMAIN, "The padding on each side of each axis."),
    "out_pad": Key(DOMAIN, "In place of pad, for a transposed window."),
    "spare": Key(DOMAIN, "The inputs that lie past the last window on each axis."),
}
_OVER = Key(VALUE, "The axes' names. For H, this defines KH, IH and OH.", required=True)
WINDOW_KEYS = {"over": _OVER, **_LISTS}


def _keys(item: Item) -> tuple[dict[str, Item], list[str]]:
    keys = read_keys(item, WINDOW_KEYS)
    if ("pad" in keys) == ("out_pad" in keys):
        item.key.fail('a window has "pad", or "out_pad" if it is transposed; give one of them')
    return keys, [checked_name(each.text(), each.place) for each in keys["over"].items()]


def window_names(item: Item) -> list[str]:
    keys, axes = _keys(item)
    return [name for name in _LISTS if name in keys] + [k + axis for axis in axes for k in "IKO"]


def add_window(space: Space, item: Item, names: Collection[str]) -> None:
    keys, axes = _keys(item)
    transposed = "out_pad" in keys
    companions = {
        "stride": lambda index: ("I" if transposed else "O") + axes[index],
        "dilation": lambda index: f"kernel[{index}]",
    }
    for name in _LISTS:
        if name in keys:
            length = len(axes) * (2 if name.endswith("pad") else 1)
            domain = read_domain(keys[name], [*names, "i"], whole)
            add_list(space, name, domain, length, companions.get(name))
    for index, axis in enumerate(axes):
        _add_axis(space, item, index, axis, tiled=index == len(axes) - 1)


def _add_axis(space: Space, item: Item, index: int, axis: str, tiled: bool) -> None:
    """Choose the number of window positions, and derive the size that they cover."""
    keys = item.mapping()
    transposed = "out_pad" in keys
    chosen, derived = ("I" + axis, "O" + axis) if transposed else ("O" + axis, "I" + axis)

    def dilation(scope: Scope) -> int:
        return int(scope.element("dilation", index)) if "dilation" in keys else 1

    def first(scope: Scope) -> int:
        """The derived size for one position."""
        name = "out_pad" if transposed else "pad"
        pads = scope.element(name, 2 * index) + scope.element(name, 2 * index + 1)
        reach = (scope.element("kernel", index) - 1) * dilation(scope) + 1
        return int(reach + pads if transposed else reach - pads)

    def stride(scope: Scope) -> int:
        return int(scope.element("stride", index))

    def spare(scope: Scope) -> int:
        return int(scope.element("spare", index)) if "spare" in keys else 0

    def positions(scope: Scope, size: int) -> int:
        if "spare" in keys and derived in scope[GIVEN]:
            return 1 + (int(scope[derived]) - first(scope)) // max(stride(scope), 1)
        return 1 - (first(scope) + spare(scope) - size) // max(stride(scope), 1)

    def levels(scope: Scope) -> tuple[int, ...]:
        if derived in scope[GIVEN]:
            return (positions(scope, scope[derived]),)
        usual = tuple(n for n in scope[TAILS if tiled else SMALL] if admits(scope, n))
        return usual or (next(n for n in count(max(positions(scope, 1), 1)) if admits(scope, n)),)

    def admits(scope: Scope, value: int) -> bool:
        """There must be an input, and some tap must land on it: padding alone tests little."""
        if derived in scope[GIVEN]:
            return value == positions(scope, scope[derived])
        if transposed or value < positions(scope, 1):
            return value >= positions(scope, 1)
        before, step = scope.element("pad", 2 * index), max(stride(scope), 1)
        inputs, gap = first(scope) + (value - 1) * step + spare(scope), dilation(scope)
        for tap in range(max(scope.element("kernel", index), 1)):
            position = max(-((tap * gap - before) // step), 0)
            if position < value and position * step + tap * gap - before < inputs:
                return True
        return False

    def size(scope: Scope) -> int:
        return first(scope) + (int(scope[chosen]) - 1) * stride(scope) + spare(scope)

    def implied(given: dict[str, Any]) -> dict[str, Any]:
        """A stated KH is the kernel's height too."""
        if (name := "K" + axis) not in given:
            return {}
        if "kernel" in given and given["kernel"][index] != given[name]:
            raise ValueError(f"{name} is {given[name]}, and {taps} is {given['kernel'][index]}")
        return {taps: given[name]}

    taps = f"kernel[{index}]"
    add_factor(
        space, Factor(chosen, chosen, item.place, levels, admits, tiled=tiled, companion=taps)
    )
    add_variable(space, derived, Variable(item.place, size))
    add_variable(space, "K" + axis, Variable(item.place, lambda s: s.element("kernel", index)))
    space.shown[chosen] = None
    space.implied.append(implied)
    space.readers |= dict.fromkeys((chosen, derived, "K" + axis), whole)
