"""Reads `window`: kernels, strides and pads for each axis, and the sizes that follow from them."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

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
            space.settings |= {f"{name}[{index}]" for index in range(length)}
    for index, axis in enumerate(axes):
        _add_axis(space, item, index, axis, tiled=index == len(axes) - 1)


class _Geometry(NamedTuple):
    """A window along one axis. Its `size` is the input's, or if it is transposed the output's."""

    transposed: bool
    before: int
    after: int
    taps: int
    dilation: int
    stride: int
    spare: int

    def size(self, positions: int) -> int:
        pads, reach = self.before + self.after, (self.taps - 1) * self.dilation + 1
        first = reach + pads if self.transposed else reach - pads
        return first + (positions - 1) * self.stride + self.spare

    def positions(self, size: int, rounds_down: bool = False) -> int:
        if rounds_down:
            return 1 + (size - self.size(1) + self.spare) // max(self.stride, 1)
        return 1 - (self.size(1) - size) // max(self.stride, 1)

    def admits(self, positions: int) -> bool:
        """There must be an input, and some tap must land on it: padding alone tests little."""
        if self.transposed or positions < self.positions(1):
            return positions >= self.positions(1)
        step = max(self.stride, 1)
        inputs = self.size(1) + (positions - 1) * step
        for tap in range(max(self.taps, 1)):
            start = tap * self.dilation - self.before
            position = max(-(start // step), 0)
            if position < positions and position * step + start < inputs:
                return True
        return False


def _add_axis(space: Space, item: Item, index: int, axis: str, tiled: bool) -> None:
    """Choose the number of window positions, and derive the size that they cover."""
    keys = item.mapping()
    transposed = "out_pad" in keys
    chosen, derived = ("I" + axis, "O" + axis) if transposed else ("O" + axis, "I" + axis)

    pad = "out_pad" if transposed else "pad"
    # Where each field of `_Geometry` is found, and its value if the window lacks that list.
    settings = (
        *((pad, 2 * index, 0), (pad, 2 * index + 1, 0), ("kernel", index, 0)),
        *(("dilation", index, 1), ("stride", index, 0), ("spare", index, 0)),
    )

    def geometry(scope: Scope) -> _Geometry:
        return _Geometry(
            transposed,
            *[
                int(scope.element(name, at)) if name in keys else usual
                for name, at, usual in settings
            ],
        )

    def stated(scope: Scope) -> int:
        """The positions that follow from a size that is given."""
        return geometry(scope).positions(scope[derived], rounds_down="spare" in keys)

    def levels(scope: Scope) -> tuple[int, ...]:
        if derived in scope[GIVEN]:
            return (stated(scope),)
        window = geometry(scope)
        usual = tuple(filter(window.admits, scope[TAILS if tiled else SMALL]))
        return usual or (next(filter(window.admits, count(max(window.positions(1), 1)))),)

    def admits(scope: Scope, value: int) -> bool:
        return value == stated(scope) if derived in scope[GIVEN] else geometry(scope).admits(value)

    def size(scope: Scope) -> int:
        return geometry(scope).size(int(scope[chosen]))

    def implied(given: dict[str, Any]) -> dict[str, Any]:
        """A stated KH is the kernel's height too."""
        if (name := "K" + axis) not in given:
            return {}
        if "kernel" in given and given["kernel"][index] != given[name]:
            raise ValueError(f"{name} is {given[name]}, and {taps} is {given['kernel'][index]}")
        return {taps: given[name]}

    taps = f"kernel[{index}]"
    factor = Factor(chosen, chosen, item.place, levels, admits)
    add_factor(space, replace(factor, tiled=tiled, companion=taps, positions=True))
    add_variable(space, derived, Variable(item.place, size))
    add_variable(space, "K" + axis, Variable(item.place, lambda s: s.element("kernel", index)))
    space.shown[chosen] = None
    space.implied.append(implied)
    space.readers |= dict.fromkeys((chosen, derived, "K" + axis), whole)
