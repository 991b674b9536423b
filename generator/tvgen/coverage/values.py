"""Goals for the values in one operator's data sets."""

import math
from collections import defaultdict
from functools import cache

import numpy as np

from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array, widen
from tvgen.coverage.goals import Goals
from tvgen.coverage.shapes import is_elementwise

# Where the usual narrower accumulators stop being exact.
_ACCUMULATOR_BITS = (15, 24)


@cache
def _specials(type: str) -> dict[str, tuple[float, float]]:
    """Each kind of special value, with its least and greatest member."""
    element = TYPES[type]
    named = {"lowest": element.lowest, "highest": element.highest}
    if not element.is_float:
        named |= {"0": 0} if element.lowest else {}
        return {name: (value, value) for name, value in named.items()}
    named |= {"+0": 0.0, "-0": -0.0} if element.is_signed else {}
    named |= {"NaN": math.nan} if element.has_nan else {}
    named |= {"+inf": math.inf, "-inf": -math.inf} if element.has_infinity else {}
    ranges = {name: (value, value) for name, value in named.items()}
    subnormal = math.ulp(0.0), math.nextafter(element.smallest_normal, 0)
    return ranges | ({"a subnormal": subnormal} if element.fraction_bits else {})


def _kinds(array: Array, type: str) -> Array:
    """For each element, 1 plus its place among the special values, or 0."""
    with np.errstate(invalid="ignore"):
        values = widen(array)
    found = np.zeros(values.shape, np.uint8)
    for place, (name, (low, high)) in enumerate(_specials(type).items(), 1):
        hit = values != values if name == "NaN" else (values >= low) & (values <= high)
        if name in ("+0", "-0"):
            hit &= np.signbit(values) == (name == "-0")
        found[hit] = place
    return found


class Values:
    """Gathers, case by case, what each operand has held in each type."""

    def __init__(self, goals: Goals, lanes: int, most_bits: int) -> None:
        self._goals, self._lanes, self._most_bits = goals, lanes, most_bits
        self._in_lanes: dict[tuple[str, str], Array] = defaultdict(lambda: _table(lanes))
        self._pairs: dict[tuple[str, str], Array] = defaultdict(lambda: _table(_MOST_KINDS))
        self._codes: dict[tuple[str, str], Array] = defaultdict(lambda: np.zeros(1 << 16, bool))
        self._elementwise = True

    def add(self, case: Case, node: Node) -> None:
        self._elementwise &= is_elementwise(node)
        for data in case.data:
            pairs = zip(node.inputs, data.inputs, strict=True)
            drawn = [(each, array) for each, array in pairs if each.value is None]
            kinds = [self._input(each.name, each.type, array) for each, array in drawn]
            if self._elementwise and len(drawn) == 2 and drawn[0][0].type == drawn[1][0].type:
                self._pairs["the two inputs", drawn[0][0].type][kinds[0], kinds[1]] = True
            for expected in data.outputs:
                self._output(expected)

    def _input(self, name: str, type: str, array: Array) -> Array:
        kinds = _kinds(array, type)
        self._in_lanes[name, type][kinds.ravel(), np.arange(kinds.size) % self._lanes] = True
        if 1 < TYPES[type].bits <= self._most_bits:
            self._codes[name, type][array.view(f"u{array.itemsize}")] = True
        return kinds

    def _output(self, expected: Expected) -> None:
        element, subject = TYPES[expected.type], f"{expected.name} as {expected.type}"
        if element.is_float or not expected.value.size:
            return
        values = widen(expected.value)
        low, high = values.min(), values.max()
        if element.bits <= 16:
            self._goals.note(subject, "lowest", low <= element.lowest)
            self._goals.note(subject, "highest", high >= element.highest)
        for bits in _ACCUMULATOR_BITS if element.bits > 16 else ():
            self._goals.note(subject, f"a result past 2**{bits}", max(-low, high) > 1 << bits)
        for sign in (1, -1) if expected.unit is not None and element.lowest else ():
            tie = ((values % 1 == 0.5) & (values * sign > 0)).any()
            self._goals.note(subject, f"a {'positive' if sign > 0 else 'negative'} tie", tie)

    def finish(self) -> None:
        for (name, type), seen in self._in_lanes.items():
            for place, special in enumerate(_specials(type), 1):
                goal = f"{special} in every lane" if seen[place].any() else special
                self._goals.note(f"{name} as {type}", goal, seen[place].all())
        for (name, type), seen in self._pairs.items() if self._elementwise else ():
            end = len(_specials(type)) + 1
            present = np.outer(seen[1:end].any(1), seen[:, 1:end].any(0))
            met = (seen[1:end, 1:end] == present).all()
            self._goals.note(f"{name} as {type}", "their special values in every pair", met)
        for (name, type), seen in self._codes.items():
            element = TYPES[type]
            bits = element.bits if element.is_float else 8 * element.dtype.itemsize
            codes = np.arange(1 << bits).astype(f"u{element.dtype.itemsize}")
            with np.errstate(invalid="ignore"):
                values = widen(codes.view(element.dtype))
            finite = (values >= element.lowest) & (values <= element.highest)
            self._goals.note(f"{name} as {type}", "every value", seen[codes[finite]].all())


_MOST_KINDS = len(_specials("float32")) + 1


def _table(columns: int) -> Array:
    return np.zeros((_MOST_KINDS, columns), bool)
