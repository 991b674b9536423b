"""Works out a huge elementwise result a slab at a time, so that only the result takes memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.node import Operand
from tvcore.model.slabs import HUGE, SLAB, Slab, cut, shape_of, slabs
from tvcore.model.types import Array
from tvgen.bind.nodes import Binding


def is_worth_cutting(binding: Binding) -> bool:
    return binding.spec.reference.elementwise and math.prod(binding.node.outputs[0].shape) > HUGE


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


def _cut(operands: Sequence[Operand], slab: Slab) -> tuple[Operand, ...]:
    return tuple(
        replace(
            each,
            shape=shape_of(slab, each.shape),
            value=None if each.value is None else cut(each.value, slab),
        )
        for each in operands
    )
