"""What the inputs are at the wrong elements, where each element has its own.

Signs and weights are as in `wrong_places`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from tvcore import Node
from tvcore.model.types import TYPES, Array, ElementType

ONLY_WHERE = "wrong only where"
_LARGE = {"4": 4, "64": 64, "2**15": 2**15, "2**24": 2**24}
# Neighbours are alike in many data sets, so more of them prove no more.
_MOST_HITS = 4
_MOST_ELEMENTS = 1 << 22

_Test = Callable[[Array], Array]


def inputs_at(node: Node, inputs: Sequence[Array], wrong: Array) -> dict[str, float]:
    """The signs that the inputs bear at all the wrong elements."""
    pairs = zip(node.inputs, inputs, strict=True)
    tensors = [
        (operand.type, x)
        for operand, x in pairs
        if operand.value is None and not operand.name.endswith("_zp")
    ]
    if not tensors or "axis" in node.attrs or not _are_elementwise([x for _, x in tensors], wrong):
        return {}
    numbers = [(name, x) for name, x in tensors if name != "bool"]
    if not numbers or wrong.size > _MOST_ELEMENTS:
        return {}
    stacked = np.empty((len(numbers), *wrong.shape))
    for row, (_, x) in enumerate(numbers):
        stacked[row] = x
    # Most tests fail on the first wrong element, which is much quicker to look at.
    at = stacked[:, wrong]
    signs, first = {}, at[:, :1]
    for words, test in _tests(TYPES[numbers[0][0]], len(numbers)):
        if test(first).any() and test(at).any(0).all():
            share = test(stacked).any(0).mean()
            signs[f"{ONLY_WHERE} {words}"] = min(at.shape[1], _MOST_HITS) * math.log2(1 / share)
    return signs


def _are_elementwise(arrays: Sequence[Array], wrong: Array) -> bool:
    if any(x.ndim != wrong.ndim for x in arrays):
        return False
    sizes = zip(wrong.shape, *(x.shape for x in arrays), strict=True)
    return all(max(own) == size and {*own} <= {1, size} for size, *own in sizes)


def _tests(traits: ElementType, count: int) -> Iterator[tuple[str, _Test]]:
    one = "an input" if count > 1 else "the input"
    if traits.is_float:
        yield f"{one} is NaN", np.isnan
        yield f"{one} is infinite", np.isinf
        yield f"{one} is NaN or infinite", lambda x: ~np.isfinite(x)
        yield f"{one} is subnormal", lambda x: (x != 0) & (np.abs(x) < traits.smallest_normal)
        yield f"{one} is below 1/16 in magnitude", lambda x: np.abs(x) < 1 / 16
    else:
        yield f"{one} is its type's lowest", lambda x: x == traits.lowest
        yield f"{one} is its type's highest", lambda x: x == traits.highest
    yield f"{one} is zero", lambda x: x == 0
    yield f"{one} is negative", lambda x: x < 0
    if count == 2:
        yield "the inputs are equal", lambda x: x[:1] == x[1:]
    for words, limit in _LARGE.items():
        yield f"{one} is at least {words} in magnitude", partial(_is_large, limit)


def _is_large(limit: int, x: Array) -> Array:
    return np.asarray(np.abs(x) >= limit)


def picks_an_equal(node: Node, inputs: Sequence[Array], right: Array, actual: Array) -> bool:
    """Whether each index from `argmax` is that of an element as large as the right one."""
    if node.op != "argmax" or not isinstance(axis := node.attrs.get("axis"), int):
        return False
    x = inputs[0].astype(np.float64)
    if x.ndim != actual.ndim + 1 or not ((actual >= 0) & (actual < x.shape[axis])).all():
        return False
    a, b = (np.take_along_axis(x, np.expand_dims(at, axis), axis) for at in (right, actual))
    return np.array_equal(a, b, equal_nan=True)
