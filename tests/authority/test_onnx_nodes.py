"""The references of the fused operators, on ONNX's own node tests."""

from collections import Counter

import numpy as np
import pytest

from onnx_nodes import Unfit, node_tests, restated
from tvcore import Node, Operand
from tvref.registry import references

pytestmark = pytest.mark.slow

UNFIT = {
    "a bias for each row": 1,
    "a cap after the mask": 2,
    "a factor alpha or beta": 3,
    "a length for each batch": 1,
    "the smallest values": 1,
    "top_k of integers": 4,
}


def operands(arrays):
    # The suite has no 64-bit types, and a reference computes in them whatever the node says.
    names = (
        {"float64": "float32", "int64": "int32"}.get(a.dtype.name, a.dtype.name) for a in arrays
    )
    return tuple(Operand("x", a.shape, name) for a, name in zip(arrays, names, strict=True))


def test_the_references_pass_each_node_test_that_fits():
    passed, unfit = Counter(), Counter()
    for test in node_tests():
        try:
            call = restated(test)
        except Unfit as reason:
            unfit[str(reason)] += 1
            continue
        node = Node(call.op, call.attrs, operands(call.inputs), operands(call.expected))
        results = references()[call.op](node, call.inputs)
        for ours, theirs in zip(results, call.expected, strict=True):
            assert ours.shape == theirs.shape, test.name
            np.testing.assert_allclose(ours, theirs, test.rtol, test.atol, err_msg=test.name)
        passed[call.op] += 1
    assert passed.total() >= 155 and len(passed) == 14
    assert unfit == UNFIT
