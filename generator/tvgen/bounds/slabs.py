"""Works out a huge elementwise result a slab at a time, or from one period of its inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.node import Operand
from tvcore.model.slabs import HUGE, SLAB, Slab, cut, shape_of, slabs
from tvcore.model.types import Array
from tvcore.suite.compact import period_of, repeated
from tvgen.bind.nodes import Binding


def is_worth_cutting(binding: Binding) -> bool:
    is_cuttable = binding.spec.reference.elementwise and not binding.spec.is_derived
    return is_cuttable and math.prod(binding.node.outputs[0].shape) > HUGE


def in_slabs(
    binding: Binding, inputs: Sequence[Array], compute: Callable[[Binding, list[Array]], Expected]
) -> Expected:
    node, shape, whole = binding.node, binding.node.outputs[0].shape, None
    for slab in slabs(shape, 2 * SLAB):
        smaller = replace(node, inputs=_cut(node.inputs, slab), outputs=_cut(node.outputs, slab))
        cut_down = replace(Binding.of(binding.spec, smaller), precision=binding.precision)
        part = compute(cut_down, [cut(each, slab) for each in inputs])
        if whole is None:
            whole = replace(part, value=np.empty(shape, part.value.dtype))
            if isinstance(part.unit, np.ndarray) and part.unit.ndim:
                whole = replace(whole, unit=np.empty(shape))
        whole.value[slab] = part.value
        if isinstance(whole.unit, np.ndarray) and whole.unit.ndim:
            whole.unit[slab] = part.unit
    assert whole
    return whole


def by_period(
    binding: Binding,
    inputs: Sequence[Array],
    compute: Callable[[Binding, Sequence[Array]], list[Expected]],
) -> list[Expected] | None:
    """Work out one period of an elementwise result, if all its inputs repeat with that period."""
    node = binding.node
    if not binding.spec.reference.elementwise or (shape := node.outputs[0].shape) == ():
        return None
    if math.prod(shape) < SLAB or any(x.shape != shape and x.size > 1 for x in inputs):
        return None
    periods = {period_of(array) for array in inputs if array.size > 1}
    if len(periods) > 1 or not (period := max(periods, default=0)):
        return None
    short = (*(1,) * (len(shape) - 1), period)

    def shortened(operands: Sequence[Operand]) -> tuple[Operand, ...]:
        return tuple(replace(x, shape=short) if x.shape == shape else x for x in operands)

    def whole(part: Expected) -> Expected:
        unit = part.unit
        if isinstance(unit, np.ndarray) and unit.ndim:
            unit = repeated(unit, shape)
        flushed = part.flushed and whole(part.flushed)
        return replace(part, value=repeated(part.value, shape), unit=unit, flushed=flushed)

    smaller = replace(node, inputs=shortened(node.inputs), outputs=shortened(node.outputs))
    cut_down = replace(Binding.of(binding.spec, smaller), precision=binding.precision)
    firsts = [x.ravel()[:period].reshape(short) if x.shape == shape else x for x in inputs]
    return list(map(whole, compute(cut_down, firsts)))


def _cut(operands: Sequence[Operand], slab: Slab) -> tuple[Operand, ...]:
    return tuple(
        replace(
            each,
            shape=shape_of(slab, each.shape),
            value=None if each.value is None else cut(each.value, slab),
        )
        for each in operands
    )
