"""Our dot-product data sets beside those of Arm's data generator library."""

import math

import numpy as np
import pytest

from arm_graphs import nearest
from arm_tests import quick, sample
from arm_verifier import run
from nudging import binding_of
from tvcore.model.types import TYPES
from tvgen.bounds.operators import accuracy_of
from tvgen.cases.assembly import tosa_dot_sets
from tvgen.values.dot_sets import largest_factor

pytestmark = pytest.mark.tools

OPERATORS = [
    *("avg_pool2d", "conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"),
    *("fft2d", "rfft2d", "matmul", "reduce_sum"),
]


def arms_factor(binding, number, operand):
    """Where Arm's library departs from the text, it scales an operand by this."""
    source, target = TYPES[binding.node.inputs[0].type], TYPES[binding.node.outputs[0].type]
    if number == 5:
        length = accuracy_of(binding, binding.node.outputs[0]).dot_product.length.whole(
            binding.scope()
        )
        return math.sqrt(length / (length + 1))
    if number == 1 and operand.name == "bias":
        return (largest_factor(target, target) / largest_factor(source, target)) ** 2
    return 1


@pytest.mark.parametrize("op", OPERATORS)
def test_the_six_sets_hold_arms_numbers(op, monkeypatch):
    # A suite leaves out the sets that prove too little, and Arm's tests keep them.
    monkeypatch.setattr("tvgen.values.dot_sets.LEAST_OUTPUTS", 0)
    monkeypatch.setattr("tvgen.cases.assembly.zeros_wrongly_pass", lambda _: False)
    tests = [test for test in quick(op) if test.options["dg_type"].name == "DOT_PRODUCT"]
    chosen = list(sample(tests, 6, kind=lambda test: test.options["s"], most_size=0))
    assert {test.options["s"] for test in chosen} == set(range(6))
    for test in chosen:
        node, inputs = run(test)[0].last
        binding, number = binding_of(node, inputs), test.options["s"]
        ours = next(each for each in tosa_dot_sets(binding) if each.name == f"dot_product_{number}")
        for operand, mine, arms in zip(binding.node.inputs, ours.inputs, inputs, strict=True):
            factor = arms_factor(binding, number, operand)
            mine = nearest(mine.astype(float) * factor, operand.type).astype(float)
            arms = arms.astype(float)
            # The text leaves open how a set's formula is rounded; scaling rounds once more.
            steps = TYPES[operand.type].ulp(np.maximum(np.abs(mine), np.abs(arms)))
            assert (np.abs(mine - arms) <= steps * (1 if factor == 1 else 2)).all(), test.name
