"""Our judge beside Arm's verifier, at the ends of each bound."""

import pytest

from arm_tests import quick
from nudging import AGREE, UNEXPLAINED, judges, nudged_sample, spread_verdicts, verdicts

pytestmark = pytest.mark.tools

DOT_PRODUCTS = [
    *("avg_pool2d", "conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"),
    *("fft2d", "rfft2d", "matmul", "reduce_sum"),
]
OTHERS = [
    *("add", "sub", "mul", "pow", "ceil", "floor", "reciprocal", "rsqrt", "cos", "sin", "exp"),
    *("log", "erf", "sigmoid", "tanh", "cast", "rescale", "reduce_product", "resize"),
    *("abs", "negate", "clamp", "maximum", "reduce_min", "select", "identity", "reverse"),
]


@pytest.mark.parametrize("op", DOT_PRODUCTS + OTHERS)
def test_both_judges_draw_the_line_in_the_same_place(op):
    found = [
        (test.name, verdict)
        for test in nudged_sample(quick(op), cap=3)
        for verdict in verdicts(test, count=12)
    ]
    assert [pair for pair in found if pair[1].outcome == UNEXPLAINED] == []
    assert {verdict.ours for _, verdict in found if verdict.outcome == AGREE} == {True, False}


@pytest.mark.parametrize("number", range(6))
def test_variance_is_limited_on_every_data_set_and_bias_on_the_last_three(number):
    tests = (test for test in quick("reduce_sum") if test.name.endswith(f"_s{number}"))
    (both,) = judges(next(test for test in tests if "_f16_" in test.name))
    found = list(spread_verdicts(both))
    assert [(each.ours, each.outcome) for each in found] == [(True, AGREE), (False, AGREE)] * 3
    assert "mean squared error" in found[1].result
    assert ("biased" in found[3].result) == (number >= 3)
