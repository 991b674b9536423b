"""Fills the inputs of one data set from a recipe, within the spec's limits."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from tvcore.errors import UserError
from tvcore.model.node import Operand
from tvcore.model.slabs import HUGE, SLAB, Slab, cut, shape_of, slabs
from tvcore.model.types import TYPES, Array, Shape, widen
from tvcore.userfiles.expression import Expression
from tvcore.userfiles.scope import Scope, Variable
from tvgen.spec.model import INDEX, OperatorSpec, Recipe, Spec
from tvgen.values.patterns import PATTERNS, Target
from tvgen.values.stream import Stream


def draw(
    spec: Spec, operands: Sequence[Operand], scope: Scope, recipe: Recipe, stream: Stream
) -> tuple[Array, ...]:
    with np.errstate(all="ignore"):
        drawing = _Drawing(spec, operands, scope, recipe, stream)
        try:
            return tuple(map(drawing.operand, range(len(operands))))
        finally:
            # Its scope refers back to it, and would keep the wide copies until a collection.
            vars(drawing).clear()


class _Drawing:
    """Operands are drawn when first asked for, so one may be built or limited from another."""

    def __init__(
        self, spec: Spec, operands: Sequence[Operand], scope: Scope, recipe: Recipe, stream: Stream
    ) -> None:
        self._spec, self._operands, self._recipe, self._stream = spec, operands, recipe, stream
        self._common = stream.pick(1 << 62)
        self._drawn = {at: o.value for at, o in enumerate(operands) if o.value is not None}
        self._first = {each.name: at for at, each in reversed(list(enumerate(operands)))}
        self._plan = scope

    @cached_property
    def _scope(self) -> Scope:
        variables = {
            each.name: Variable(each.place, partial(self._named, each.name, each.scalar))
            for each in self._spec.inputs
            if each.name in self._first
        }
        shapes = {f"{name}.shape": self._operands[at].shape for name, at in self._first.items()}
        return Scope(shapes, variables, self._plan)

    def _named(self, name: str, scalar: bool, _: Scope) -> Any:
        values = widen(self.operand(self._first[name]))
        return values.item() if scalar else values

    def operand(self, place: int) -> Array:
        if place not in self._drawn:
            self._drawn[place] = self._draw(place)
        return self._drawn[place]

    def _draw(self, place: int) -> Array:
        operand = self._operands[place]
        if math.prod(operand.shape) > HUGE:
            with suppress(UserError):  # An expression may need the whole tensor.
                whole = np.empty(operand.shape, operand.dtype)
                for slab in slabs(operand.shape, 2 * SLAB):
                    scope = self._beside(operand.shape, slab)
                    whole[slab] = self._values(place, shape_of(slab, operand.shape), scope)
                return whole
        return self._values(place, operand.shape)

    def _beside(self, shape: Shape, slab: Slab) -> Scope:
        """Where an elementwise operator's other inputs stand for just what meets this slab."""

        def part(place: int, _: Scope) -> Array:
            return widen(cut(self.operand(place), slab))

        is_elementwise = isinstance(self._spec, OperatorSpec) and self._spec.reference.elementwise
        variables = {
            name: Variable(self._spec.place, partial(part, place))
            for name, place in self._first.items()
            if is_elementwise and self._operands[place].value is None
            if np.broadcast_shapes(self._operands[place].shape, shape) == shape
        }
        return Scope({}, variables, self._scope)

    def _values(self, place: int, shape: Shape, beside: Scope | None = None) -> Array:
        element, name = TYPES[self._operands[place].type], self._operands[place].name
        ends, axis = (element.lowest, element.highest), self._axis(len(shape))
        target = Target(element, shape, *ends, self._stream, place, self._common, axis)
        limits = self._spec.limits.get(name, ())
        limits = tuple(each for each in limits if not each.when or each.when.holds(self._plan))
        built = self._recipe.inputs.get(name)
        pattern = PATTERNS[self._recipe.patterns.get(name, self._recipe.default)]
        if not (limits or built):
            return target.fill(pattern)
        scope = beside or self._scope
        for limit in limits:
            if limit.span:
                target = self._narrowed(target, scope, *limit.span)
        stored = target.store(self._built(built, target, scope)) if built else target.fill(pattern)
        for limit in limits:
            if limit.then:
                own = Scope({name: widen(stored)}, outer=scope)
                stored = target.store(self._built(limit.then, target, own))
        return stored

    def _axis(self, rank: int) -> int:
        """Rows run along the spec's `axis`, if it has one that fits, or else along the last."""
        axis = self._plan["axis"] if "axis" in self._spec.space.variables else -1
        return axis if type(axis) is int and -rank <= axis < rank else -1

    def _narrowed(self, target: Target, scope: Scope, low: Expression, high: Expression) -> Target:
        """An element that is broadcast must suit every element that it meets."""
        least = _end(target, low, scope, np.maximum, target.low)
        most = _end(target, high, scope, np.minimum, target.high)
        if np.count_nonzero(np.logical_not(least <= most)):
            low.place.fail(f"no {target.type.name} value lies in this range; widen it")
        return target._replace(low=least, high=most)

    def _built(self, built: Expression, target: Target, scope: Scope) -> Array:
        patterns = {
            name: Variable(built.place, partial(_drawn, name, target))
            for name in built.names
            if name in PATTERNS
        }
        index = target.place - self._first[self._operands[target.place].name]
        try:
            values = np.asarray(built(Scope({INDEX: index}, patterns, scope)))
            if values.dtype.kind not in "biuf":
                raise ValueError
            return _fitted(values, target.shape)
        except ValueError:
            built.place.fail(f"this must be a number, or a tensor that fits {list(target.shape)}")


def _end(target: Target, end: Expression, scope: Scope, tighter: np.ufunc, known: Any) -> Any:
    """The tighter of an end of a range and the `known` one, as a number or an array."""
    element, value = target.type, end(scope)
    is_plain = type(value) is int or (type(value) is float and element.is_float)
    is_plain &= not isinstance(known, np.ndarray)
    if is_plain and element.lowest <= value <= element.highest and abs(value) < 1 << 53:
        value = (max if tighter is np.maximum else min)(value, known)
        return float(value) if element.is_float else int(value)
    try:
        value = np.asarray(value, np.float64)
        if spare := _spare_axes(value, target.shape):
            value = tighter.reduce(value, spare, keepdims=True)
        value = tighter(_fitted(value, target.shape), known)
        value = np.minimum(np.maximum(value, element.lowest), element.highest)
    except (TypeError, ValueError):
        end.place.fail(f"this must be a number, or a tensor that fits {list(target.shape)}")
    if not element.is_float:
        value = (np.ceil if tighter is np.maximum else np.floor)(value).astype(np.int64)
    return value.item() if value.size == 1 else value


def _drawn(name: str, target: Target, _: Scope) -> Array:
    return np.asarray(PATTERNS[name](target))


def _spare_axes(values: Array, shape: Shape) -> tuple[int, ...]:
    """The axes of `values` along which a tensor of `shape` is broadcast."""
    return tuple(axis for axis in range(-values.ndim, 0) if -axis > len(shape) or shape[axis] == 1)


def _fitted(values: Array, shape: Shape) -> Array:
    """`values` in a form that broadcasts to `shape`: its first slice on each spare axis."""
    if values.shape in (shape, ()):
        return values
    spare = _spare_axes(values, shape)
    values = values[
        (*(slice(1 if axis in spare else None) for axis in range(-values.ndim, 0)), ...)
    ]
    values = values.reshape(values.shape[max(values.ndim - len(shape), 0) :])
    if values.size != 1 and np.broadcast_shapes(values.shape, shape) != shape:
        raise ValueError
    return values
