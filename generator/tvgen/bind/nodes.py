"""Makes a planned case's node, and reads a spec's names back off any node."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tvcore.errors import UserError
from tvcore.model.node import Node, Operand
from tvcore.model.precision import name_of, op_of
from tvcore.model.profiles import Profile, both
from tvcore.model.types import TYPES, Array, ElementType, Shape, widen
from tvcore.userfiles.expression import with_lists, with_tuples
from tvcore.userfiles.scope import Scope
from tvgen.spec.model import OperandSpec, OperatorSpec, TypeRow, shape_rule
from tvgen.spec.space import MOST_RANK
from tvref.bounded import Precision


def make_operands(specs: Sequence[OperandSpec], scope: Scope) -> tuple[Operand, ...]:
    return tuple([_operand(each, shape, scope) for each in specs for shape in each.shapes(scope)])


def _operand(spec: OperandSpec, shape: Shape, scope: Scope) -> Operand:
    type = spec.type_name(scope)
    if len(shape) > MOST_RANK:
        spec.place.fail(f'"{spec.name}" has rank {len(shape)}; TOSA allows {MOST_RANK}')
    value = _constant(spec, spec.value(scope), type, shape) if spec.value else None
    return Operand(spec.name, shape, type, value)


def _constant(spec: OperandSpec, value: Any, type: str, shape: Shape) -> Array:
    element = TYPES[type]
    if _is_plainly_held(value, element, shape):
        return np.array(value, element.dtype, ndmin=1)
    try:
        values = np.broadcast_to(np.asarray(value, np.float64), shape)
    except (TypeError, ValueError):
        spec.place.fail(
            f"{with_lists(value)!r:.60} does not fill {list(shape)}; give it that shape"
        )
    if element.is_float:
        lost = overflows(values, element)
    else:
        lost = (values < element.lowest) | (values > element.highest) | (values != np.rint(values))
    if lost.any():
        spec.place.fail(
            f'"{spec.name}" is {type}, which cannot hold {values[lost][0]:g}; '
            "keep the value within the type"
        )
    return values.astype(element.dtype)


def _is_plainly_held(value: Any, element: ElementType, shape: Shape) -> bool:
    """Whether a value is a few whole numbers that fit, as a zero point or a shape is."""
    numbers = value if isinstance(value, tuple) else (value,)
    low, high = (0, 0) if element.is_float else (element.lowest, element.highest)
    fits = shape == (len(numbers),) and element.lowest <= 0
    return fits and all(type(number) is int and low <= number <= high for number in numbers)


def overflows(values: Any, element: ElementType) -> Any:
    """Where rounding float64 values to a float type would make them infinite or NaN."""
    if not element.has_nan:  # It saturates, so the cast would hide the loss.
        return ~(np.abs(values) <= element.highest)
    with np.errstate(over="ignore"):
        stored = values.astype(element.dtype).astype(np.float64)
    return ~np.isfinite(stored) & (stored != values) & ~np.isnan(values)


def make_node(spec: OperatorSpec, scope: Scope) -> Node:
    attrs = {name: with_lists(scope[name]) for name in spec.attrs}
    inputs, outputs = make_operands(spec.inputs, scope), make_operands(spec.outputs, scope)
    return Node(spec.op, attrs, inputs, outputs)


class Mismatch(ValueError):
    """A node does not have the operands, types or ranks that a spec declares."""

    def __init__(self, message: str, operand: str | None = None) -> None:
        super().__init__(message)
        # The operand whose rank is wrong, if that is the trouble.
        self.operand = operand


@dataclass(frozen=True, eq=False)
class Binding:
    """A node with its spec, and with the values of the names that rules and accuracy use."""

    spec: OperatorSpec
    node: Node
    names: dict[str, Any]
    precision: Precision = field(default_factory=Precision)

    @staticmethod
    def of(spec: OperatorSpec, node: Node) -> "Binding":
        names = {name: with_tuples(value) for name, value in node.attrs.items()}
        for declared, found in ((spec.inputs, node.inputs), (spec.outputs, node.outputs)):
            for each in declared:
                _bind(each, [operand for operand in found if operand.name == each.name], names)
        return Binding(spec, node, names)

    def under(self, freedoms: Collection[str]) -> "Binding":
        """The same node, with those of the `freedoms` declared that are for its operator."""
        names = frozenset(name_of(each) for each in freedoms if op_of(each) == self.node.op)
        if names == self.precision.declared:
            return self
        return Binding(self.spec, self.node, self.names, Precision(names, self.precision.asked))

    @property
    def freedoms(self) -> set[str]:
        """Those that would have widened a bound worked out so far."""
        return {f"{self.node.op}={name}" for name in self.precision.asked}

    def scope(self, inputs: Sequence[Array] = ()) -> Scope:
        """With `inputs`, the names of the other operands stand for their values too."""
        if not inputs:
            return self._scope
        pairs = zip(self.node.inputs, inputs, strict=False)
        values = {operand.name: widen(array) for operand, array in pairs if operand.value is None}
        return Scope(values, outer=self._scope)

    @cached_property
    def _scope(self) -> Scope:
        return Scope(self.names)

    def broken_rules(self) -> Iterator[str]:
        """The spec's rules that the node breaks, then the operands of a shape not as declared.

        A rule that cannot be worked out is an error, unless the node breaks another.
        """
        scope, broken = self.scope(), False
        errors: list[UserError] = []
        for name, rule in self.spec.rules.items():
            try:
                if not rule.holds(scope):
                    broken = True
                    yield name
            except UserError as error:
                errors.append(error)
        single = {operand.name for operand in self.node.inputs + self.node.outputs}
        single -= {each.name for each in self.spec.operands if each.loop}
        for each in self.spec.operands:
            with suppress(UserError):  # Its sizes may come from names that no node shows.
                if each.name in single and each.shape(scope) != self.names[f"{each.name}.shape"]:
                    broken = True
                    yield shape_rule(each.name)
        if errors and not broken:
            raise errors[0]

    def row(self) -> TypeRow:
        for row in self.spec.rows:
            if all(self.names.get(name, value) == value for name, value in row.values.items()):
                return row
        raise Mismatch(f"{self.spec.op} does not take {', '.join(map(str, self.node.inputs))}")

    def profile(self) -> Profile:
        profile, scope = self.row().profile, self.scope()
        for extension, needed in self.spec.needs.items():
            if needed.holds(scope):
                profile = both(profile, ((extension,),))
        return profile


def _bind(spec: OperandSpec, operands: list[Operand], names: dict[str, Any]) -> None:
    """A name takes the value that it first meets."""
    if spec.loop:
        shapes = [operand.shape for operand in operands]
        whole = spec.axes == (f"*{spec.loop[0]}",)
        names[spec.loop[1]] = tuple(shape if whole else shape[0] for shape in shapes)
    for operand in operands:
        wanted = spec.type if spec.type in TYPES else names.setdefault(spec.type, operand.type)
        if operand.type != wanted:
            raise Mismatch(f'"{spec.name}" must be {wanted}, not {operand.type}')
    if spec.loop:
        return
    if spec.condition and not operands:
        names[f"{spec.name}.shape"] = ()
        return
    (operand,) = operands
    names[f"{spec.name}.shape"] = operand.shape
    if operand.value is not None:
        value = widen(operand.value)
        names[spec.name] = value.item() if spec.scalar and value.size == 1 else value
    _bind_axes(spec, operand.shape, names)


def _bind_axes(spec: OperandSpec, shape: Shape, names: dict[str, Any]) -> None:
    stars, spare = spec.stars, len(shape) - len(spec.axes)
    if spare < -len(stars) or (spare and not stars):
        raise Mismatch(f'"{spec.name}" must be {spec.text}, not of rank {len(shape)}', spec.name)
    sizes: list[Any] = list(shape)
    if len(stars) > 1:
        return
    for star in stars:
        sizes[star : star + spare + 1] = [shape[star : star + spare + 1]]
    for place, name in spec.named_axes:
        names.setdefault(name, sizes[place])
