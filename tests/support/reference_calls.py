"""Calling a reference operator the way the generator does."""

import numpy as np

from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES
from tvref.registry import references


def call(op, *inputs, type="float32", out=None, shape=(), bound=False, **attrs):
    """The output of `op`, or a list if there is not just one.

    `type` and `out` are the types of the first input and of the output. Arrays are passed as
    they are; anything else is stored as `type`.
    """
    arrays = [x if isinstance(x, np.ndarray) else np.array(x, TYPES[type].dtype) for x in inputs]
    operands = tuple(Operand("input", array.shape, type) for array in arrays)
    node = Node(op, attrs, operands, (Operand("output", tuple(shape), out or type),))
    results = references()[op](node, arrays, bound)
    return results[0] if len(results) == 1 else results


def ints(*values):
    """An integer operand of another type than the first."""
    return np.array(values, np.int64)


def assert_same(actual, expected):
    """Equal shapes and values, where NaN equals NaN and the sign of a zero counts."""
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    np.testing.assert_array_equal(actual, expected, strict=True)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))
