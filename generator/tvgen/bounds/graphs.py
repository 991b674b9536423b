"""Carries errors along a graph, so that those which rightly add up raise no alarm.

An inexact tensor is `Bounded`, as in a derived bound. A step's range holds its exact result for
any inputs within their ranges, and is then widened by the step's own accuracy.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.interpreter import Walk
from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES, Array
from tvgen.bind.graphs import GraphBinding
from tvgen.bind.nodes import Binding
from tvgen.bounds import derived, dot_products, operators
from tvgen.bounds.reference import results
from tvgen.spec.model import DotProduct, GraphSpec
from tvgen.spec.space import ACCUMULATOR
from tvref.bounded import Ambiguous, Arithmetic, Bounded
from tvref.bounded.arithmetic import FLOAT32
from tvref.bounded.steps import either

_MOST_TENSORS = 10_000
_NEAR_ZERO = 1e-300
# TOSA lets some sums of 16-bit values stay in 16 bits. Past this many terms, that would leave the
# rest of a graph all but unchecked, so it takes `--precision half` or the node's own `acc_type`.
_MOST_NARROW_TERMS = 32


@dataclass(frozen=True)
class _Tensor:
    """`range` is None where `value` is the one right result."""

    value: Array
    range: Bounded | None = None
    signed_zero: bool = True


def expect_graph(spec: GraphSpec, binding: GraphBinding, inputs: Sequence[Array]) -> list[Expected]:
    walk = _Reference(spec, binding)
    with np.errstate(all="ignore"):
        for _ in range(spec.calls):
            walk.call(inputs)
    return walk.expected


class _Reference(Walk[_Tensor]):
    def __init__(self, spec: GraphSpec, binding: GraphBinding) -> None:
        super().__init__(binding.graph)
        self._spec, self._binding = spec, binding
        self.expected: list[Expected] = []

    def hold(self, array: Array) -> _Tensor:
        return _Tensor(array)

    def truth(self, condition: _Tensor) -> bool:
        return bool(condition.value.item())

    def observe(self, node: Node, name: str, operand: Operand, value: _Tensor) -> None:
        if len(self.expected) == _MOST_TENSORS:
            self._spec.place.fail(
                f"a run makes over {_MOST_TENSORS:,} tensors; end its loop sooner"
            )
        if value.range is None:
            signed = value.signed_zero and TYPES[operand.type].is_float
            self.expected.append(Expected(name, operand.type, value.value, signed_zero=signed))
        else:
            self.expected.append(
                derived.within(name, operand.type, value.value, value.range.radius)
            )

    def execute(self, node: Node, inputs: list[_Tensor], names: list[str]) -> list[_Tensor]:
        binding = self._binding.bindings[node]
        accuracy = operators.accuracy_of(binding, node.outputs[0]) if node.outputs else None
        tensors = [each.value if each.range is None else each.range for each in inputs]
        if accuracy and accuracy.is_derived:
            found = map(derived.stored, node.outputs, derived.carry(binding, tensors))
            return list(map(_from_range, node.outputs, found))
        values = [each.value for each in inputs]
        centres = operators.unrounded(binding, values)
        operators.check_bounds(binding, values, centres)
        if any(centre.ties is not None for centre in centres):
            raise Ambiguous
        arithmetic = derived.arithmetic_of(binding, is_exact=True)
        ranges = [
            derived.loaded(*pair, arithmetic) for pair in zip(node.inputs, tensors, strict=True)
        ]
        if accuracy and accuracy.dot_product:
            return list(_through_sums(binding, accuracy.dot_product, centres, ranges))
        inexact = [
            operand
            for operand, each, loaded in zip(node.inputs, inputs, ranges, strict=True)
            if each.range is not None or not loaded.is_exact
        ]
        if not inexact or all(output.type == "shape" for output in node.outputs):
            signed = all(each.signed_zero for each in inputs)
            return [_tensor(centre, signed) for centre in centres]
        if not all(TYPES[operand.type].is_float for operand in inexact):
            self._spec.place.fail(
                f"{node.op} is given inexact integers, whose error cannot be carried through it; "
                "give it exact ones"
            )
        corners = [operators.unrounded(binding, each) for each in _corners(node, inexact, ranges)]
        hulls = [_hull(centre, others) for centre, *others in zip(centres, *corners, strict=True)]
        if binding.spec.monotonic:
            return hulls
        inner = derived.carry(binding, tensors, is_exact=True)
        return list(map(_with_interior, hulls, inner, zip(*corners, strict=True)))


def _tensor(centre: Expected, signed_zero: bool) -> _Tensor:
    if centre.unit is None:
        return _Tensor(operators.rounded(centre).value, None, signed_zero and centre.signed_zero)
    return _hull(centre, [])


def _from_range(output: Operand, found: Bounded) -> _Tensor:
    if TYPES[output.type].is_float:
        return _hull(Expected(output.name, output.type, found.value), [], found)
    return _Tensor(found.certain().astype(output.dtype))


def _range(expected: Expected) -> Bounded:
    ends = expected.range
    return Bounded(expected.reference, ends.low, ends.high, Arithmetic())


def _hull(centre: Expected, others: Sequence[Expected], *ranges: Bounded) -> _Tensor:
    """The range that holds all of these, with the overflow of the tensor's type."""
    if centre.unit is None and not TYPES[centre.type].is_float:
        if any(not np.array_equal(centre.value, other.value) for other in others):
            raise Ambiguous
        return _tensor(centre, True)
    ends = [replace(centre, value=end, unit=None) for x in ranges for end in (x.low, x.high)]
    whole = reduce(either, map(_range, (centre, *others, *ends)))
    return _Tensor(centre.reference, whole)


def _with_interior(hull: _Tensor, inner: Bounded, corners: Sequence[Expected]) -> _Tensor:
    """Add the extremes that lie between the corners, with the largest error allowed at those."""
    if hull.range is None:
        inner.certain()
        return hull
    own = reduce(np.maximum, (corner.units * max(corner.limit) for corner in corners))
    return _hull(replace(corners[0], value=hull.value), corners, hull.range, inner.off_by(own))


def _corners(
    node: Node, inexact: Sequence[Operand], ranges: Sequence[Bounded]
) -> Iterator[list[Array]]:
    """Each inexact operand at either end, and on either side of zero if that lies between."""
    names = list(dict.fromkeys(operand.name for operand in inexact))
    for aims in itertools.product((-np.inf, -_NEAR_ZERO, _NEAR_ZERO, np.inf), repeat=len(names)):
        aim = dict(zip(names, aims, strict=True))
        yield [
            np.asarray(np.clip(aim[operand.name], x.low, x.high))
            if operand.name in aim
            else x.value
            for operand, x in zip(node.inputs, ranges, strict=True)
        ]


def _through_sums(
    binding: Binding, dot: DotProduct, centres: Sequence[Expected], ranges: Sequence[Bounded]
) -> Iterator[_Tensor]:
    accumulator = dot_products.accumulator_of(binding, dot)
    is_long = dot.length.whole(binding.scope()) > _MOST_NARROW_TERMS
    if is_long and ACCUMULATOR not in binding.node.attrs:
        accumulator = FLOAT32
    grown = [
        np.abs(x.value) + x.radius if operand.name in dot.operands else x.value
        for operand, x in zip(binding.node.inputs, ranges, strict=True)
    ]
    totals = results(binding, dot_products.magnitudes(binding, dot, grown), magnitudes=True)
    for index, (centre, total) in enumerate(zip(centres, totals, strict=True)):
        own = dot_products.dot_product(binding, dot, centre, total, accumulator)
        found = dot_products.carried(binding, dot, ranges, index).off_by(own.units * own.limit[1])
        yield _from_range(binding.node.outputs[index], found)
