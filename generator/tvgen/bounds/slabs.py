"""Works out a huge elementwise result a slab at a time, so that only the result takes memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.node import Operand
from tvcore.model.slabs import HUGE, SLAB, Slab, cut, shape_of, slabs
from tvcore.model.types import Array
from tvgen.bind.nodes import Bound


def is_worth_cutting(bound: Bound) -> bool:
    return bound.spec.reference.elementwise and math.prod(bound.node.outputs[0].shape) > HUGE


def in_slabs(
    bound: Bound, inputs: Sequence[Array], compute: Callable[[Bound, list[Array]], Expected]
) -> Expected:
    node, shape, whole = bound.node, bound.node.outputs[0].shape, None
    for slab in slabs(shape, 2 * SLAB):
        smaller = replace(node, inputs=_cut(node.inputs, slab), outputs=_cut(node.outputs, slab))
        part = compute(Bound.of(bound.spec, smaller), [cut(each, slab) for each in inputs])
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
