"""examples/armnn, on Debian's Arm NN 20.08."""

import pytest

from arm_examples import Example, passes

pytestmark = pytest.mark.tools

OPS = """
    add sub mul intdiv maximum minimum equal greater greater_equal abs exp negate rsqrt floor
    sigmoid tanh clamp avg_pool2d max_pool2d conv2d depthwise_conv2d transpose_conv2d argmax
    pad reshape slice transpose stack concat quantized_add quantized_sub quantized_mul
    quantized_div quantized_maximum quantized_minimum quantized_equal quantized_greater
""".split()  # noqa: SIM905


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # For any core file.
    return Example("armnn", tmp_path)


def test_the_smoke_tier_has_no_failure_but_the_known_ones(example, smoke):
    result, results = example.check(smoke, OPS, "--mode=plain,repeat")
    assert result.exit_code == 0, result.output
    assert set(passes(results, "op")) == set(OPS)
    modes = passes(results, "mode")
    assert set(modes) == {"plain", "repeat"} and min(modes.values()) >= 450


def test_each_finding_shows_its_fault(example):
    assert example.findings() == {
        "compare_int32": (1, "right 0, actual 1"),
        "max_pool_infinity": (1, "right -inf, actual -3.402823466e+38"),
        "pad_five_axes": (1, "right 7, actual 0"),
        "stack_first_axis": (1, "right 2, actual 0"),
        "transpose_conv_batch": (1, "right 2, actual 1"),
        "unary_int32": (1, "right 16777217, actual 16777216"),
    }
