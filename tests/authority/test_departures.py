"""Each place where Arm's verifier and the text of TOSA 1.0.2 differ, on the smallest input.

Arm's parameters come from one of its tests. Its float64 results are worked out by hand.
"""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

from arm_tests import quick
from arm_verifier import Verifier
from nudging import binding_of, judges
from tvcore import Node, Operand
from tvcore.model.types import TYPES
from tvgen.bounds.operators import expect

pytestmark = pytest.mark.tools


def arms_test(op, pattern):
    matching = (test for test in quick(op) if re.search(pattern, test.name))
    return judges(min(matching, key=lambda test: test.size))[0]


def both_verdicts(op, pattern, inputs, reference, result, bounds=None):
    """(Ours, Arm's) on the one-element `result` of an operator with one-element `inputs`."""
    like = arms_test(op, pattern)
    node = like.binding.node
    arrays = [
        np.array([value], each.dtype) for value, each in zip(inputs, node.inputs, strict=True)
    ]
    operands = tuple(Operand(each.name, (1,), each.type) for each in node.inputs)
    output = replace(node.outputs[0], shape=(1,))
    small = Node(
        op, node.attrs | ({"axis": 0} if "axis" in node.attrs else {}), operands, (output,)
    )
    (ours,) = expect(binding_of(small, arrays), arrays)
    arms = Verifier(
        like.arms.rule, np.array([reference], float), None if bounds is None else np.array([bounds])
    )
    actual = np.array([result], output.dtype)
    return bool(ours.accepts(actual).all()), arms.passes(actual)


@pytest.mark.parametrize(
    ("op", "pattern", "inputs", "reference", "result", "bounds"),
    [
        ("add", "_bf16", [1, 2], 3, 3 + 2**-6, None),
        ("sub", "_bf16", [4, 1], 3, 3 + 2**-6, None),
        ("mul", "_bf16", [1, 3, 0], 3, 3 + 2**-6, None),
        ("cast", "_i32_outf32", [3], 3, 3 - 2**-22, None),
        ("negate", "_f32", [0, 0, 0], -0.0, 0.0, None),
        ("reverse", "_f32", [-0.0], -0.0, 0.0, None),
        ("tanh", "_f32", [math.inf], 1, math.nan, math.inf),
        ("log", "_f32", [0], -math.inf, 7, 5.0),
        ("cos", "_f32", [0], 1, 1 - 2**-24, 1.0),
    ],
)
def test_arm_accepts_what_the_text_refuses(op, pattern, inputs, reference, result, bounds):
    assert both_verdicts(op, pattern, inputs, reference, reference, bounds) == (True, True)
    assert both_verdicts(op, pattern, inputs, reference, result, bounds) == (False, True)


def test_arm_refuses_a_result_from_flushed_inputs():
    assert both_verdicts("ceil", "_f16", [2**-20], 1, 0) == (True, False)


@pytest.mark.parametrize("op", ["reverse", "identity"])
def test_both_let_a_move_flush_a_subnormal_but_not_in_fp8(op):
    assert both_verdicts(op, "_f32", [2**-130], 2**-130, 0) == (True, True)
    assert both_verdicts(op, "_f8e4m3", [2**-8], 2**-8, 0) == (False, False)


def test_arm_triples_the_limit_of_a_float32_dot_product():
    both = arms_test("matmul", "f32xf32.*_s2")
    length = both.inputs[0].shape[2]
    assert both.ours.limit == (2 * length, 2 * length)
    assert both.arms.rule["dot_product_info"]["abs_bound"] == 6 * length


def test_arm_allows_no_rounding_for_a_bias_of_zeros():
    both = arms_test("depthwise_conv2d", "_f16xf16_accf16.*_s2")
    length = math.prod(both.inputs[1].shape[:2])
    assert both.ours.limit == (2 * (length + 1), 2 * (length + 1))
    assert both.arms.rule["dot_product_info"]["abs_bound"] == 2 * length


def test_arm_floors_the_bias_by_the_output_type():
    both = arms_test("depthwise_conv2d", "f8e4m3xf8e4m3.*_s3")
    ours = both.ours.units * 2 ** (1 + TYPES["float16"].fraction_bits)
    large = both.arms.bounds > 1
    assert large.any()
    np.testing.assert_allclose((ours - both.arms.bounds)[large], 2**-6 - 2**-14)


def test_arm_scales_the_bound_of_resize_by_the_range_of_its_generator():
    both = arms_test("resize", r"_f32_.*_bor[\dx-]+$")
    largest = float(np.abs(both.inputs[0]).max())
    assert both.ours.units.flat[0] == pytest.approx(0.006 * largest)
    assert both.arms.rule["max_relative_info"]["max"] > largest


def test_arm_checks_only_the_sign_of_a_finite_sum_in_its_special_tests():
    pattern = "_f32_.*_fs"
    assert both_verdicts("reduce_sum", pattern, [1], 1, 1000, 1.0) == (False, True)
    assert both_verdicts("reduce_sum", pattern, [0], 0, -(2**-126), 2.0**-126) == (True, False)


def test_arm_takes_a_maximum_for_each_input_of_fft2d():
    both = arms_test("fft2d", "lclbnd0_s5")
    real, imag = (float(np.abs(each).max()) for each in both.inputs)
    terms = both.inputs[0][0].size
    assert real < imag
    assert both.arms.bounds.flat[0] == pytest.approx(terms * real, rel=1e-12)
    assert both.ours.units.flat[0] * 2**24 == pytest.approx(terms * imag, rel=1e-12)
