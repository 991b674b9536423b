"""The built-in ways to fill a tensor. Each aims at a kind of fault, in every element type."""

import math
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, NamedTuple

import numpy as np

from tvcore.errors import unknown
from tvcore.model.types import TYPES, Array, ElementType, Shape, element_type, widen
from tvcore.suite.compact import period_of, repeated
from tvgen.values.stream import Stream

_MOST_CONSTANT = 1 << 24
# A tensor of so many elements that repeat is made from its start. That is longer than any period,
# and than any size at which a pattern changes its ways.
_LEAST_REPEATED, _START = 2048, 320


class Target(NamedTuple):
    """A tensor to fill. `low` and `high` are numbers or arrays, and limit its finite values."""

    type: ElementType
    shape: Shape
    low: Any
    high: Any
    stream: Stream
    # Its place among the operands, and a number that all of one data set have in common.
    place: int = 0
    common: int = 0
    # The axis along which its rows run.
    axis: int = -1

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def one_in(self, count: int) -> Array:
        return np.asarray(self.stream.below(count, self.shape) == 0)

    def start(self) -> "Target | None":
        """Its first elements as a target of their own, if its random numbers and limits repeat."""
        if not self.stream.period or self.size < _LEAST_REPEATED:
            return None
        if isinstance(self.low, np.ndarray) or isinstance(self.high, np.ndarray):
            return None
        return self._replace(shape=(_START,), axis=-1)

    def fill(self, pattern: "Pattern") -> Array:
        """Draw a pattern, and store it."""
        if pattern in _POINTWISE and (start := self.start()):
            return repeated(start.fill(pattern)[: self.stream.period], self.shape)
        return self.store(pattern(self))

    def store(self, values: Any) -> Array:
        """Round `values` to the type, and bring them within the limits."""
        values = np.asarray(values)
        if values.shape != self.shape:
            stored = np.empty(self.shape, self.type.dtype)
            stored[...] = self._limited(values)
            return stored
        if self.start() and (period := period_of(values)):
            return repeated(self._limited(values.flat[:period]), self.shape)
        return self._limited(values)

    def _limited(self, values: Array) -> Array:
        limited = widen(values)
        if not self.type.has_nan and limited.dtype.kind == "f":
            limited = np.where(limited != limited, 0, limited)
            limited = limited if self.type.is_float else np.rint(limited)
        limited = np.minimum(np.maximum(limited, self.low), self.high)
        if self.type.has_nan and np.count_nonzero(is_finite := np.isfinite(values)) < values.size:
            if values.dtype == self.type.dtype:  # Arithmetic would change a NaN's bits.
                limited = limited.astype(values.dtype)
            limited = np.where(is_finite, limited, values)
        return np.asarray(limited, self.type.dtype, "C")


Pattern = Callable[[Target], Any]
PATTERNS: dict[str, Pattern] = {}
_POINTWISE: set[Pattern] = set()


def pattern(function: Pattern) -> Pattern:
    PATTERNS[function.__name__] = function
    return function


def pointwise(function: Pattern) -> Pattern:
    """Register a pattern in which an element's place plays no part, so that it repeats too."""

    @wraps(function)
    def draw(target: Target) -> Any:
        if start := target.start():
            return repeated(function(start)[: target.stream.period], target.shape)
        return function(target)

    _POINTWISE.add(draw)
    return pattern(draw)


def draw_constant(
    stream: Stream, name: str, type: str, shape: Shape, low: Any = None, high: Any = None
) -> Array:
    """Fill a constant operand with a named pattern, for the spec language's `draw`."""
    if name not in PATTERNS:
        raise ValueError(unknown("pattern", name, PATTERNS))
    if math.prod(shape) > _MOST_CONSTANT:
        raise ValueError(f"a constant of {_MOST_CONSTANT} elements is the limit")
    traits = element_type(type)
    low, high = traits.lowest if low is None else low, traits.highest if high is None else high
    target = Target(traits, tuple(shape), low, high, stream)
    with np.errstate(all="ignore"):
        return widen(target.fill(PATTERNS[name]))


@cache
def special_values(type: str) -> Array:
    """List the values at which a type's behaviour changes."""
    traits = TYPES[type]
    if traits.is_float:
        normal = traits.smallest_normal
        least = normal * 2.0**-traits.fraction_bits
        sizes = [0, 1, least, normal - least, normal, traits.highest]
        sizes += [math.inf] * traits.has_infinity
        signed = [sign * float(size) for size in sizes for sign in (1, -1)]
        held = [value for value in signed if traits.is_signed or value >= traits.lowest]
        return np.array([math.nan] * traits.has_nan + held)
    low, high = int(traits.lowest), int(traits.highest)
    values = {low, low + 1, -2, -1, 0, 1, 2, (low + high + 1) // 2, high - 1, high}
    return np.array(sorted(value for value in values if low <= value <= high))


def _within(target: Target) -> Array:
    count = target.high - target.low + 1
    if isinstance(count, int):
        return np.asarray(target.low + target.stream.shuffled(count, target.shape))
    return np.asarray(target.low + target.stream.below(count, target.shape))


@pointwise
def uniform(target: Target) -> Any:
    """Real numbers from -1 to 1, to build other values from."""
    return 2 * target.stream.uniform(target.shape) - 1


@pattern
def chance(target: Target) -> Any:
    """Real numbers from 0 to 1 that never repeat, to pick a few elements by."""
    return target.stream.fresh(target.shape) * 2.0**-63


@pointwise
def coin(target: Target) -> Any:
    """True or false."""
    return target.one_in(2)


@pointwise
def jitter(target: Target) -> Any:
    """-1, 0 or 1, to step to either side of a value."""
    return target.stream.below(3, target.shape) - 1


@pattern
def zeros(target: Target) -> Any:
    """Zero."""
    return np.zeros(target.shape, np.int64)


@pointwise
def lowest(target: Target) -> Any:
    """The least value allowed."""
    return target.low + zeros(target)


@pointwise
def highest(target: Target) -> Any:
    """The greatest value allowed."""
    return target.high + zeros(target)


@pointwise
def random(target: Target) -> Any:
    """Integers over their whole range, each one if there is room; floats of up to 4."""
    if not target.type.is_float:
        return _within(target)
    return uniform(target) * (1 << target.stream.below(3, target.shape))


@pointwise
def wide(target: Target) -> Any:
    """Every magnitude: each finite float if there is room, and integers of every length."""
    traits, stream = target.type, target.stream
    if not traits.is_float:
        return _within(target) >> stream.below(traits.bits, target.shape)
    codes = stream.shuffled(1 << traits.bits, target.shape).astype(f"u{traits.dtype.itemsize}")
    values = widen(codes.view(traits.dtype))
    return np.where(np.isfinite(values), values, uniform(target))


@pointwise
def small(target: Target) -> Any:
    """Whole numbers from -3 to 3: many are tied, and float sums of them are exact."""
    return target.stream.below(7, target.shape) - 3


@pointwise
def halves(target: Target) -> Any:
    """Multiples of one half, and the floats next to them: rounding ties of both signs."""
    traits, stream = target.type, target.stream
    reach = 2 << stream.below(max(traits.fraction_bits, 1), target.shape)
    ties = (stream.below(2 * reach + 1, target.shape) - reach) / 2
    return ties + jitter(target) * coin(target) * traits.ulp(np.asarray(ties))


@pointwise
def positive(target: Target) -> Any:
    """Random, and above zero."""
    return np.maximum(np.abs(random(target)), 0.125 if target.type.is_float else 1)


@pointwise
def all_negative(target: Target) -> Any:
    """Random, and below zero: a maximum that starts at zero, or counts padding, is wrong."""
    return -positive(target)


@pointwise
def close(target: Target) -> Any:
    """Neighbours of one large value, the same in all operands: only full precision parts them."""
    traits, steps = target.type, target.stream.below(5, target.shape) - 2
    if not traits.is_float:
        high = int(traits.highest)
        base = high // 2 + target.common % (high // 2 + 1) - 2
        return (-base if traits.is_signed and target.common >> 50 & 1 else base) + steps
    last_place = 2.0 ** (target.common % 5 - traits.fraction_bits)
    fraction = (target.common >> 8) % (1 << traits.fraction_bits)
    sign = -1 if target.common >> 50 & 1 else 1
    return sign * ((1 << traits.fraction_bits) + fraction + steps) * last_place


@pointwise
def extremes(target: Target) -> Any:
    """The ends of the range allowed, and values just inside them."""
    inside = 0 if target.type.is_float else target.one_in(4)
    return np.where(coin(target), target.low + inside, target.high - inside)


@pointwise
def edges(target: Target) -> Any:
    """Powers of two of both signs and their neighbours, where a narrower type ends."""
    traits = target.type
    most = min(int(traits.highest).bit_length(), 48)
    codes = target.stream.shuffled(6 * most, target.shape)
    values = (1 << codes // 6) * (codes % 2 * 2 - 1)
    step = np.maximum(traits.ulp(np.asarray(values * 1.0)) / 2, 0.5) if traits.is_float else 1
    return values + (codes // 2 % 3 - 1) * step


@pointwise
def specials(target: Target) -> Any:
    """NaN, infinities, zeros, subnormals and extremes; every pair of them if there is room."""
    values = special_values(target.type.name)
    count = len(values)
    if target.size < count * count or target.place > 1:
        chosen = values[target.stream.below(count, target.shape)]
        return np.where(target.one_in(8), random(target), chosen)
    pairs = Stream(str(target.common), target.stream.period).shuffled(count * count, target.shape)
    return values[pairs // count if target.place else pairs % count]


@pattern
def rare_specials(target: Target) -> Any:
    """Random, with a few special values, so that most sums and windows stay ordinary."""
    values = np.array(random(target))
    choices = special_values(target.type.name)
    if target.type.has_nan and target.stream.pick(2):
        choices = choices[~np.isfinite(choices)]
    for _ in range(1 + min(target.size // 16, 5)):
        values.flat[target.stream.pick(target.size)] = choices[target.stream.pick(len(choices))]
    return values


@pointwise
def any_nans(target: Target) -> Any:
    """Among random values, NaNs with one bit of payload or all: signalling ones too."""
    traits = target.type
    if not traits.has_infinity:
        return specials(target)
    values = target.store(random(target))
    bits = values.view(f"u{traits.dtype.itemsize}")
    infinities = np.where(coin(target), np.inf, -np.inf).astype(traits.dtype).view(bits.dtype)
    places = target.stream.shuffled(traits.fraction_bits + 1, target.shape)
    payloads = (1 << places) - (places == traits.fraction_bits)
    np.copyto(bits, infinities | payloads, "unsafe", ~target.one_in(4))
    return values


@pattern
def runs(target: Target) -> Any:
    """Blocks of one special value: whole rows, channels and windows of it."""
    choices = special_values(target.type.name)
    rare = choices[~np.isfinite(choices)] if target.type.has_nan else choices[[0, -1]]
    choices = np.concatenate([choices, np.repeat(rare, 3)])
    varying = target.stream.pick(max(len(target.shape), 1))
    blocks = tuple(
        size if axis == varying and target.common % 4 else 1
        for axis, size in enumerate(target.shape)
    )
    return choices[target.stream.below(len(choices), blocks)] * (zeros(target) + 1)


@pattern
def last(target: Target) -> Any:
    """True at the last element alone."""
    return np.arange(target.size).reshape(target.shape) == target.size - 1


@pattern
def impulse(target: Target) -> Any:
    """Zero but for the last element and one other: a dropped or misplaced term stands alone."""
    values = np.where(last(target), positive(target), 0)
    values.flat[target.stream.pick(target.size)] = 1 + target.stream.pick(3)
    return values


@pointwise
def sparse(target: Target) -> Any:
    """Mostly zero, so that each sum has few terms and a tight bound."""
    return np.where(target.one_in(min(max(target.size // 2, 1), 8)), random(target), 0)
