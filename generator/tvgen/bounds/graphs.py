"""Carries errors along a graph, so that those which rightly add up raise no alarm.

Each tensor is a reference value with a radius that holds every right result. A node is judged
by its own bound, widened by the most that its inputs' radii can move its output.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.interpreter import Walk
from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES, Array, widen
from tvgen.bind.graphs import GraphBinding
from tvgen.bind.nodes import Binding
from tvgen.bounds import operators
from tvgen.spec.model import DotProduct, GraphSpec

_MOST_TENSORS = 10_000
_NEAR_ZERO = 1e-300


class Ambiguous(Exception):
    """Right backends could disagree on a comparison or a branch, so the data set is no test."""


@dataclass(frozen=True)
class _Tensor:
    value: Array
    radius: Array | None = None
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
        signed = value.signed_zero and value.radius is None and TYPES[operand.type].is_float
        self.expected.append(
            Expected(name, operand.type, value.value, value.radius, signed_zero=signed)
        )

    def execute(self, node: Node, inputs: list[_Tensor], names: list[str]) -> list[_Tensor]:
        binding = self._binding.bindings[node]
        values = [each.value for each in inputs]
        radii = [_flushable(o, each) for o, each in zip(node.inputs, inputs, strict=True)]
        centres = operators.unrounded(binding, values)
        operators.check_bounds(binding, values, centres)
        signed = all(each.signed_zero for each in inputs)
        if all(radius is None for radius in radii) or all(o.type == "shape" for o in node.outputs):
            return [_tensor(centre, signed) for centre in centres]
        accuracy = operators.accuracy_of(binding, node.outputs[0])
        if accuracy and accuracy.dot_product:
            return list(_through_sums(binding, accuracy.dot_product, centres, values, radii))
        inexact = [o for o, radius in zip(node.inputs, radii, strict=True) if radius is not None]
        if not binding.spec.monotonic or not all(TYPES[each.type].is_float for each in inexact):
            self._spec.place.fail(
                f"{node.op} is given an inexact input, whose error cannot be carried through it; "
                "give it exact inputs, or set monotonic in its spec if that is so"
            )
        corners = [operators.unrounded(binding, each) for each in _corners(node, values, radii)]
        return [_hull(centre, others) for centre, *others in zip(centres, *corners, strict=True)]


def _flushable(operand: Operand, tensor: _Tensor) -> Array | None:
    """The tensor's radius, widened to reach zero wherever it may be a subnormal."""
    element = TYPES[operand.type]
    if not element.may_flush:
        return tensor.radius
    size = np.abs(widen(tensor.value))
    radius = 0.0 if tensor.radius is None else tensor.radius
    widened = np.where(size - radius < element.smallest_normal, np.maximum(size, radius), radius)
    return widened if tensor.radius is not None or widened.any() else None


def _tensor(centre: Expected, signed_zero: bool) -> _Tensor:
    if centre.unit is None:
        return _Tensor(operators.rounded(centre).value, None, signed_zero and centre.signed_zero)
    return _hull(centre, [])


def _hull(centre: Expected, others: Sequence[Expected]) -> _Tensor:
    if centre.unit is None and not TYPES[centre.type].is_float:
        if any(not np.array_equal(centre.value, other.value) for other in others):
            raise Ambiguous
        return _tensor(centre, True)
    radius = np.zeros(centre.value.shape)
    for each in (centre, *others):
        for end in (each.range.low, each.range.high):
            same = (end == centre.reference) | (np.isnan(end) & np.isnan(centre.reference))
            radius = np.maximum(radius, np.where(same, 0.0, np.abs(end - centre.reference)))
    return _Tensor(centre.reference, np.where(np.isnan(radius), np.inf, radius))


def _corners(
    node: Node, values: Sequence[Array], radii: Sequence[Array | None]
) -> Iterator[list[Array]]:
    """Each inexact operand at either end, and on either side of zero if that lies between."""
    names = list({o.name: None for o, r in zip(node.inputs, radii, strict=True) if r is not None})
    for aims in itertools.product((-np.inf, -_NEAR_ZERO, _NEAR_ZERO, np.inf), repeat=len(names)):
        aim = dict(zip(names, aims, strict=True))
        yield [
            (widen(value) if o.name in aim else value)
            if radius is None
            else np.asarray(np.clip(aim[o.name], widen(value) - radius, widen(value) + radius))
            for o, value, radius in zip(node.inputs, values, radii, strict=True)
        ]


def _through_sums(
    binding: Binding,
    dot: DotProduct,
    centres: Sequence[Expected],
    values: Sequence[Array],
    radii: Sequence[Array | None],
) -> Iterator[_Tensor]:
    """A sum of products moves by at most as much as the sum of their magnitudes grows."""
    summed = [each.name in dot.operands for each in binding.node.inputs]
    sizes = [np.abs(widen(v)) if used else v for v, used in zip(values, summed, strict=True)]
    grown = [size if r is None else size + r for size, r in zip(sizes, radii, strict=True)]
    sums = (sizes, grown, operators.magnitudes(binding, dot, grown))
    for centre, before, after, total in zip(
        centres, *(operators.results(binding, each, magnitudes=True) for each in sums), strict=True
    ):
        own = operators.dot_product(binding, dot, centre, total)
        radius = np.asarray(own.units * own.limit[1] + (after - before))
        yield _hull(replace(centre, unit=radius, limit=(1.0, 1.0)), [])
