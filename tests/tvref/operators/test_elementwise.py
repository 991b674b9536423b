import math
from math import inf, nan

import numpy as np
import pytest

from reference_calls import assert_same, call, ints
from tvref.undefined import Undefined

MIN, MAX = -(2**31), 2**31 - 1
IGNORE, PROPAGATE = {"nan_mode": "IGNORE"}, {"nan_mode": "PROPAGATE"}
ROUND, TRUNCATE = {"round": True}, {"round": False}
TRUTH = [[0, 0, 1, 1], [0, 1, 0, 1]]

# operator, type, inputs, attributes, result
BY_HAND = [
    ("add", "int32", [[[1], [MAX - 2]], [[1, 2]]], {}, [[2, 3], [MAX - 1, MAX]]),
    ("add", "float16", [[2048, -0.0, inf], [1, -0.0, -inf]], {}, [2049, -0.0, nan]),
    ("sub", "int32", [[-1, 5], [MAX, 7]], {}, [MIN, -2]),
    ("mul", "int8", [[-128, 127], [-128, -128], [0]], {}, [16384, -16256]),
    ("mul", "int32", [[65536, MAX], [32768, MAX], [0]], {}, [MIN, 1]),
    ("mul", "int32", [[5, -5, -7], [1, 1, 1], [1]], {}, [3, -2, -3]),
    ("mul", "int32", [MIN, MIN, [63]], {}, 1),
    ("mul", "float32", [[-0.0, 0, 3], [2, inf, 0.5], ints(0)], {}, [-0.0, nan, 1.5]),
    ("intdiv", "int32", [[7, -7, 7, -7, MIN], [2, 2, -2, -2, 1]], {}, [3, -3, -3, 3, MIN]),
    ("maximum", "float32", [[nan, 1, nan, 3], [2, nan, nan, 4]], PROPAGATE, [nan, nan, nan, 4]),
    ("maximum", "float32", [[nan, 1, nan, 5], [2, nan, nan, 4]], IGNORE, [2, 1, nan, 5]),
    ("minimum", "float32", [[nan, 1, nan, 3], [2, nan, nan, 4]], PROPAGATE, [nan, nan, nan, 3]),
    ("minimum", "float32", [[nan, 1, nan, 5], [2, nan, nan, 4]], IGNORE, [2, 1, nan, 4]),
    ("minimum", "int32", [[MIN, MAX], [0]], IGNORE, [MIN, 0]),
    ("pow", "float32", [[[4], [0]], [[0.5, 3]]], {}, [[2, 64], [0, 0]]),
    ("clamp", "int8", [[-128, 0, 127]], {"min_val": -3, "max_val": 5, **IGNORE}, [-3, 0, 5]),
    ("clamp", "float32", [[nan, inf]], {"min_val": -inf, "max_val": 5, **IGNORE}, [-inf, 5]),
    ("clamp", "float32", [[nan, 0]], {"min_val": 1.5, "max_val": 5, **PROPAGATE}, [nan, 1.5]),
    ("arithmetic_right_shift", "int8", [[-3, 127, -128], [1, 7, 7]], TRUNCATE, [-2, 0, -1]),
    ("arithmetic_right_shift", "int8", [[-3, 127, 5, 3], [1, 7, 0, 1]], ROUND, [-1, 1, 5, 2]),
    ("logical_left_shift", "int8", [[1, 127, -1], [7, 2, 0]], {}, [-128, -4, -1]),
    ("logical_left_shift", "int32", [[3], [31]], {}, [MIN]),
    ("logical_right_shift", "int16", [[-1, -1, -32768], [0, 1, 15]], {}, [-1, 32767, 1]),
    ("bitwise_and", "int8", [[-2, 12], [7, 10]], {}, [6, 8]),
    ("bitwise_or", "int8", [[-2, 12], [7, 10]], {}, [-1, 14]),
    ("bitwise_xor", "int8", [[-2, 12], [7, 10]], {}, [-7, 6]),
    ("bitwise_not", "int8", [[0, 127]], {}, [-1, -128]),
    ("clz", "int32", [[0, 1, 255, 256, MAX, -1, MIN]], {}, [32, 31, 24, 23, 1, 0, 0]),
    ("logical_and", "bool", TRUTH, {}, [0, 0, 0, 1]),
    ("logical_or", "bool", TRUTH, {}, [0, 1, 1, 1]),
    ("logical_xor", "bool", TRUTH, {}, [0, 1, 1, 0]),
    ("logical_not", "bool", [[0, 1]], {}, [1, 0]),
    ("equal", "float32", [[0, nan, inf, 1], [-0.0, nan, inf, 2]], {}, [1, 0, 1, 0]),
    ("greater", "float32", [[0, nan, inf, 3], [-0.0, 1, inf, 2]], {}, [0, 0, 0, 1]),
    ("greater_equal", "float32", [[-0.0, nan, 1, 3], [0, 1, 2, 2]], {}, [1, 0, 0, 1]),
    ("select", "bfloat16", [np.array([True, False]), [-0.0], [1, 2]], {}, [-0.0, 2]),
    ("abs", "int32", [[-MAX, 3]], {}, [MAX, 3]),
    ("abs", "float32", [[-0.0, -inf]], {}, [0, inf]),
    ("negate", "float32", [[0, -0.0, inf], [0], [0]], {}, [-0.0, 0, -inf]),
    ("negate", "int8", [[-128, 127, 4], [10], [-20]], {}, [118, -128, -14]),
    ("negate", "int16", [-32768, [0], [0]], {}, 32767),
    ("ceil", "float32", [[-0.5, 1.25, -inf]], {}, [-0.0, 2, -inf]),
    ("floor", "float32", [[-0.5, 1.75, -0.0]], {}, [-1, 1, -0.0]),
    ("reciprocal", "float32", [[-0.0, 4, -inf]], {}, [-inf, 0.25, -0.0]),
    ("rsqrt", "float32", [[-0.0, 0, 4, -1, inf]], {}, [-inf, inf, 0.5, nan, 0]),
    ("exp", "float32", [[-inf, 0, 1000, nan]], {}, [0, 1, inf, nan]),
    ("log", "float32", [[-0.0, 1, -1, inf]], {}, [-inf, 0, nan, inf]),
    ("sin", "float32", [[-0.0, inf]], {}, [-0.0, nan]),
    ("cos", "float32", [[-0.0, inf]], {}, [1, nan]),
    ("tanh", "float32", [[-0.0, -inf]], {}, [-0.0, -1]),
    ("erf", "float32", [[-0.0, -inf]], {}, [-0.0, -1]),
    ("sigmoid", "float32", [[-inf, -1000, 0, inf]], {}, [0, 0, 0.5, 1]),
    ("table", "int8", [[-128, 0, 127], np.arange(127, -129, -1)], {}, [127, -1, -128]),
    # Entry i is 3i. -32767 is 1/128 past entry 0, and 32767 is 127/128 past entry 511.
    ("table", "int16", [[-32767, 0, 32767], np.arange(513) * 3], {}, [3, 98304, 196605]),
]

STEEP = np.array([-1, 32767, *[0] * 511])

UNDEFINED = [
    ("add", "int32", [MAX, 1], {}, "overflows int32"),
    ("sub", "int32", [0, MIN], {}, "overflows int32"),
    ("mul", "int32", [65536, 65536, [1]], {}, "overflows int32"),
    ("mul", "int32", [1, 1, [64]], {}, "shift"),
    ("mul", "int32", [1, 1, [-1]], {}, "shift"),
    ("mul", "int16", [1, 1, [1]], {}, "shift"),
    ("intdiv", "int32", [1, 0], {}, "zero"),
    ("intdiv", "int32", [MIN, -1], {}, "overflows int32"),
    ("pow", "float32", [-1, 2], {}, "negative"),
    ("pow", "float32", [0, 0], {}, "not positive"),
    ("pow", "float32", [2, inf], {}, "not finite"),
    ("pow", "float32", [nan, 1], {}, "not finite"),
    ("arithmetic_right_shift", "int8", [1, 8], ROUND, "0..7"),
    ("logical_left_shift", "int16", [1, 16], {}, "0..15"),
    ("logical_right_shift", "int32", [1, -1], {}, "0..31"),
    ("abs", "int32", [MIN], {}, "overflows int32"),
    ("negate", "int32", [MIN, [0], [0]], {}, "overflows int32"),
    ("table", "int16", [-32768, STEEP], {}, "step"),
]


@pytest.mark.parametrize(("op", "type", "inputs", "attrs", "expected"), BY_HAND)
def test_gives_the_values_worked_by_hand(op, type, inputs, attrs, expected):
    assert_same(call(op, *inputs, type=type, **attrs), expected)


@pytest.mark.parametrize(("op", "type", "inputs", "attrs", "why"), UNDEFINED)
def test_refuses_undefined_inputs(op, type, inputs, attrs, why):
    with pytest.raises(Undefined, match=why):
        call(op, *inputs, type=type, **attrs)


def test_a_steep_step_in_a_table_matters_only_when_it_is_read():
    assert call("table", 0, STEEP, type="int16") == 0


@pytest.mark.parametrize("op", ["exp", "log", "sin", "cos", "tanh", "erf"])
def test_functions_have_the_bits_of_the_c_library(op):
    values = np.random.default_rng(0).uniform(0.01, 4, (5, 40)).astype(np.float32).T
    assert_same(call(op, values), [[getattr(math, op)(x) for x in row] for row in values.tolist()])
    assert_same(call(op, 0.5), getattr(math, op)(0.5))


# The inputs stand for [3, -1] and [1.5, -1].
@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("add", [128.25, 125]),
        ("sub", [126.75, 126]),
        ("mul", [128.25, 126.5]),
        ("div", [127, 126.5]),
        ("maximum", [127.5, 125.5]),
        ("minimum", [126.75, 125.5]),
        ("equal", [0, 1]),
        ("greater", [1, 0]),
    ],
)
def test_quantized_results_are_neither_rounded_nor_saturated(op, expected):
    assert_same(quantized(op, [16, 8], [2, -8]), expected)


def test_quantized_division_refuses_a_divisor_at_its_zero_point():
    with pytest.raises(Undefined, match="zero"):
        quantized("div", [1], [-4])


def quantized(op, first, second):
    scales = {"input1_scale": 0.5, "input2_scale": 0.25, "output_scale": 2.0}
    zero_points = {"input1_zp": 10, "input2_zp": -4, "output_zp": 126}
    return call(f"quantized_{op}", first, second, type="int8", **scales, **zero_points)
