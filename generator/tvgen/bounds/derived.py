"""Runs a reference on values that carry their error, and stores the ranges that come out."""

from collections.abc import Sequence

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.node import Operand
from tvcore.model.types import TYPES, Array, binade, widen
from tvgen.bind.nodes import Binding
from tvgen.bounds.reference import check_outputs, explained
from tvgen.bounds.subnormals import has_subnormals
from tvref.bounded import Ambiguous, Arithmetic, Bounded
from tvref.bounded.arithmetic import FLOAT32
from tvref.bounded.steps import operand

# A bound is stored with so few bits of fraction that a table of 256 usually holds all of them.
_BOUND_BITS = 4
_LEAST_BOUND = 2.0**-149


def arithmetic_of(binding: Binding, is_exact: bool = False) -> Arithmetic:
    """The kernel's type is `T`, or failing that the first float among its outputs and inputs."""
    node = binding.node
    names = [binding.names.get("T"), *(tensor.type for tensor in node.outputs + node.inputs)]
    types = (TYPES[name] for name in names if isinstance(name, str) and name in TYPES)
    type = next((type for type in types if type.is_float), FLOAT32)
    every_step = not (is_exact or binding.spec.reference.states_roundings)
    return Arithmetic(type, binding.precision, every_step, is_exact)


def loaded(input: Operand, tensor: Array | Bounded, arithmetic: Arithmetic) -> Bounded:
    """An input as a kernel reads it: a subnormal may have become zero."""
    element = TYPES[input.type]
    if isinstance(tensor, Bounded):
        may_change = element.may_flush
        tensor = Bounded(tensor.value, tensor.low, tensor.high, arithmetic).map(np.copy)
    else:
        may_change = has_subnormals(input, tensor)
        tensor = Bounded.exactly(tensor, arithmetic)
    return tensor.flushable(element.smallest_normal) if may_change else tensor


def carry(
    binding: Binding, inputs: Sequence[Array | Bounded], is_exact: bool = False
) -> list[Bounded]:
    """The range of each output before it is stored. With `is_exact`, steps add no error."""
    arithmetic = arithmetic_of(binding, is_exact)
    pairs = zip(binding.node.inputs, inputs, strict=True)
    arguments = [loaded(input, tensor, arithmetic) for input, tensor in pairs]
    with explained(binding):
        found = binding.spec.reference.call(binding.node, arguments)
        found = [each if isinstance(each, Bounded) else np.asarray(each) for each in found]
    check_outputs(binding, found)
    return [
        operand(each, arithmetic) if TYPES[output.type].is_float else _whole(each, arithmetic)
        for output, each in zip(binding.node.outputs, found, strict=True)
    ]


def _whole(found: Array | Bounded, arithmetic: Arithmetic) -> Bounded:
    return found if isinstance(found, Bounded) else Bounded.exactly(found, arithmetic)


def stored(output: Operand, result: Bounded) -> Bounded:
    """The range once a kernel has rounded its result to the nearest value of the output's type."""
    element = TYPES[output.type]
    if not element.is_float:
        return result
    # What lies beyond the type's range stays there, since `Expected` knows how it overflows.
    low, high = map(element.nearest, (result.low, result.high))
    return Bounded(result.value, low, high, result.arithmetic)


def expected_of(output: Operand, result: Bounded) -> Expected:
    """Accept the range of a stored result, in a form that takes little room."""
    element = TYPES[output.type]
    if not element.is_float:
        if result.is_exact:
            return Expected(output.name, output.type, result.value)
        if element.kind == "bool":
            raise Ambiguous
    value = result.value.astype(np.float64, copy=False)
    if element.is_float:
        short = widen(value.astype(np.float32))
        overflows = np.isinf(short)
        value = np.where(overflows, value, short) if np.count_nonzero(overflows) else short
    radius = Bounded(value, result.low, result.high, result.arithmetic).radius
    return within(output.name, output.type, value, shortened(radius))


def within(name: str, type: str, value: Array, radius: Array) -> Expected:
    """Accept anything where the radius is infinite, even if the value is NaN."""
    if np.count_nonzero(is_nan := np.isnan(value)):
        value = np.where(is_nan & np.isinf(radius), 0.0, value)
    return Expected(name, type, value, radius)


def shortened(bound: Array) -> Array:
    """Round a bound up to a few bits."""
    spacing = np.maximum(binade(np.asarray(bound)) * 2.0**-_BOUND_BITS, _LEAST_BOUND)
    return np.where(bound <= FLOAT32.highest / 2, np.ceil(bound / spacing) * spacing, np.inf)
