"""Mistakes in the strides by which a kernel walks its tensors."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tvcheck.diagnosis.instead.hypothesis import Hypothesis, edited
from tvcheck.harness.observation import Observation
from tvcore.model.types import Array, Shape


def mistakes(seen: Observation) -> Iterator[Hypothesis]:
    if not seen.strides:
        return
    names = [operand.name for operand in seen.node.inputs + seen.node.outputs]
    for index, operand in enumerate(seen.node.inputs):
        if seen.strides[index] != _dense(operand.shape):
            words = f"with {operand.name} read as if it were contiguous"
            yield edited(words, 1, {operand.name: partial(_read, index, None)})
        for other, strides in enumerate(seen.strides):
            if len(strides) == len(operand.shape) and strides != seen.strides[index]:
                words = f"with {operand.name} read by the strides of {names[other]}"
                yield edited(words, 1.5, {operand.name: partial(_read, index, other)})


def _dense(shape: Shape) -> Shape:
    return tuple(int(np.prod(shape[axis + 1 :])) for axis in range(len(shape)))


def _offsets(shape: Shape, strides: Shape) -> Array:
    steps = zip(np.indices(shape, sparse=True), strides, strict=True)
    return np.asarray(sum(index * stride for index, stride in steps))


def _read(index: int, other: int | None, x: Array, seen: Observation) -> Array:
    """Read an input by other strides. What lies between its elements is unknown, and taken as 0."""
    own = _offsets(x.shape, seen.strides[index]).ravel()
    used = _offsets(x.shape, _dense(x.shape) if other is None else seen.strides[other])
    order = np.argsort(own)
    nearest = order.take(np.searchsorted(own[order], used), mode="clip")
    return np.where(own[nearest] == used, x.ravel()[nearest], np.zeros((), x.dtype))
