"""Works out a derived bound once for rows that are equal, as most of a large case's are."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tvcore.model.expected import Expected
from tvcore.model.slabs import HUGE
from tvcore.model.types import Array, Shape
from tvcore.suite.compact import bits_of, different_rows
from tvgen.bind.nodes import Binding
from tvgen.spec.files import is_built_in
from tvref.rows import Rows

# In fewer elements, the search for equal rows costs more than it saves.
_LEAST_ELEMENTS, _LEAST_ROWS = 4096, 4


def without_equal_rows(
    binding: Binding,
    inputs: Sequence[Array],
    compute: Callable[[Binding, Sequence[Array]], list[Expected]],
) -> list[Expected]:
    """Give what `compute` would, but hand it each different row only once."""
    node, rows_of = binding.node, binding.spec.reference.rows
    sizes = [math.prod(operand.shape) for operand in node.inputs + node.outputs]
    if rows_of is None or sum(sizes) < _LEAST_ELEMENTS or max(sizes) > HUGE:
        return compute(binding, inputs)
    # A user's spec may give an operand other axes, and so other rows.
    if not all(is_built_in(operand.place.path) for operand in binding.spec.operands):
        return compute(binding, inputs)
    (output,), inputs = node.outputs, list(inputs)
    shape, steps = output.shape, []
    for rows in rows_of(node):
        if found := _different(rows, inputs, math.prod(shape[rows.output])):
            examples, picks = found
            for place, axes in rows.inputs.items():
                fewer = _with_rows(inputs[place].shape, axes, len(examples))
                inputs[place] = _taken(inputs[place], axes, examples, fewer)
            steps.append((rows.output, picks, shape))
            shape = _with_rows(shape, rows.output, len(examples))
    if not steps:
        return compute(binding, inputs)
    operands = [replace(x, shape=array.shape) for x, array in zip(node.inputs, inputs, strict=True)]
    smaller = replace(node, inputs=tuple(operands), outputs=(replace(output, shape=shape),))
    [expected] = compute(replace(binding, node=smaller), inputs)
    value, unit = expected.value, expected.unit
    for step in reversed(steps):
        value = _taken(value, *step)
        unit = _taken(unit, *step) if isinstance(unit, np.ndarray) else unit
    return [replace(expected, value=value, unit=unit)]


def _different(rows: Rows, inputs: Sequence[Array], count: int) -> tuple[Array, Array] | None:
    """The places of the different rows and each row's number, if they are at most half."""
    if count < _LEAST_ROWS:
        return None
    numbers = []
    for place, axes in rows.inputs.items():
        table = _folded(bits_of(inputs[place]), inputs[place].shape, axes).swapaxes(0, 1)
        if len(table) != count or not (found := different_rows(table.reshape(count, -1))):
            return None
        numbers.append(found[1].astype(np.uint32))
    if len(numbers) > 1 and not (found := different_rows(np.stack(numbers, 1))):
        return None
    assert found
    examples, picks = found
    # NumPy would drop an axis of 1, and then add the terms of a sum in another order.
    return examples.repeat(2) if len(examples) == 1 else examples, picks


def _folded(array: Array, shape: Shape, axes: slice) -> Array:
    """The array with three axes: all those before `axes`, those, and all after."""
    return array.reshape(math.prod(shape[: axes.start]), math.prod(shape[axes]), -1)


def _taken(array: Array, axes: slice, rows: Array, shape: Shape) -> Array:
    return _folded(array, array.shape, axes).take(rows, 1).reshape(shape)


def _with_rows(shape: Shape, axes: slice, count: int) -> Shape:
    """The shape of the same rank with `count` rows."""
    sizes = list(shape)
    sizes[axes] = [1] * (len(shape[axes]) - 1) + [count]
    return tuple(sizes)
