from math import inf, nan

import numpy as np
import pytest

from reference_calls import assert_same, call, ints
from tvref.undefined import Undefined


@pytest.mark.parametrize(
    ("source", "target", "values", "expected"),
    [
        ("float32", "int8", [0.5, 1.5, -2.5, 127.5, -inf], [0, 2, -2, 127, -128]),
        ("float32", "int32", [2.0**31, -3e38, inf], [2**31 - 1, -(2**31), 2**31 - 1]),
        ("int32", "int8", [128, -129, 256], [-128, 127, 0]),
        ("int32", "bool", [0, 256, -1], [0, 1, 1]),
        ("bool", "int16", [0, 1], [0, 1]),
        ("int32", "float16", [2**31 - 1], [2**31 - 1]),
        ("float32", "float8_e4m3", [1000, -0.0, nan], [1000, -0.0, nan]),
    ],
)
def test_cast_rounds_saturates_or_wraps_integers_only(source, target, values, expected):
    assert_same(call("cast", values, type=source, out=target), expected)


def test_cast_refuses_nan_as_an_integer():
    with pytest.raises(Undefined, match="NaN"):
        call("cast", nan, out="int32")


def rescale(values, multiplier, shift, zero_points=(0, 0), type="int32", **changes):
    attrs = {"scale32": True, "rounding_mode": "SINGLE_ROUND"}
    attrs |= {"input_unsigned": False, "output_unsigned": False, **changes}
    constants = [np.atleast_1d(each) for each in (multiplier, shift, *zero_points)]
    return call("rescale", values, *constants, type=type, **attrs)


def test_rescale_rounds_halves_up_and_keeps_rank_zero():
    assert_same(rescale([1, -1, 3, -3], 1 << 30, 31), [1, 0, 2, -1])
    assert_same(rescale(6, 1 << 30, 31), 3)


def test_double_rounding_differs_only_past_a_shift_of_31():
    # A quarter becomes a half and then one; minus a half moves away from zero.
    assert_same(rescale([1, -2], 1 << 30, 32), [0, 0])
    assert_same(rescale([1, -2], 1 << 30, 32, rounding_mode="DOUBLE_ROUND"), [1, -1])
    assert_same(rescale([1, -1], 1 << 30, 31, rounding_mode="DOUBLE_ROUND"), [1, 0])


def test_rescale_scales_the_last_axis_per_channel_and_saturates():
    result = rescale([[10, 10], [100, -100]], [1 << 30, 3 << 29], [31, 29], (0, 5), out="int8")
    assert_same(result, [[10, 35], [55, -128]])


def test_rescale_reads_and_writes_unsigned_bits():
    # 255, 0 and 128 about a zero point of 128; then about 32768, stored as -32768.
    unsigned = {"input_unsigned": True, "type": "int8", "out": "int16"}
    assert_same(rescale([-1, 0, -128], 1 << 30, 30, (-128, 0), **unsigned), [127, -128, 0])
    result = rescale([1, -1, 30000], 1 << 30, 29, (0, -32768), "int16", output_unsigned=True)
    assert_same(result, [32770 - 65536, 32766, -1])


def test_a_16_bit_multiplier_scales_48_bits_exactly():
    result = rescale([2**47 - 1, -(2**47)], 32767, 62, type="int48", out="int32", scale32=False)
    assert_same(result, [1, -1])


def test_inexact_rescale_is_neither_rounded_nor_saturated():
    result = rescale([1, 1001], 1 << 30, 32, (0, 3), out="int8", rounding_mode="INEXACT_ROUND")
    assert_same(result, [3.25, 253.25])


def test_rescale_takes_values_up_to_the_width_of_its_shift():
    assert_same(rescale([-512, 511], 1024, 10), [-512, 511])


@pytest.mark.parametrize(
    ("arguments", "changes", "why"),
    [
        ((1, -1, 30), {}, "negative"),
        ((0, 1, 1), {}, "2..62"),
        ((0, 1, 63), {"scale32": False}, "2..62"),
        ((512, 1, 10), {}, "more bits"),
        ((-513, 1, 10), {}, "more bits"),
        ((2**30, 8, 2), {"scale32": False}, "scaled value"),
        ((2**31 - 1, 4, 2, (0, 1)), {"scale32": False, "out": "int8"}, "result overflows"),
    ],
)
def test_rescale_refuses_undefined_inputs(arguments, changes, why):
    with pytest.raises(Undefined, match=why):
        rescale(*arguments, **changes)


@pytest.mark.parametrize(
    ("type", "values", "shape", "dtype"),
    [("bool", [True], (1,), bool), ("int4", -7, (), np.int64), ("float16", [[1]], (1, 1), float)],
)
def test_const_is_widened_by_its_type(type, values, shape, dtype):
    result = call("const", type=type, shape=shape, values=values)
    assert (result.dtype, result.tolist()) == (dtype, values)


def resize(rows, scale, offset, size, mode, type):
    image = np.array(rows)[None, :, :, None].tolist()
    constants = ints(*scale), ints(*offset), ints(0, 0)
    return call("resize", image, *constants, type=type, shape=(1, *size, 1), mode=mode)[0, :, :, 0]


def test_bilinear_resize_leaves_integers_scaled_and_repeats_the_edges():
    # Rows at 0, 1/2 and 1; columns at -1/4, 1/4, 3/4 and 5/4.
    arguments = [[0, 8], [16, 40]], (2, 1, 4, 2), (0, -1), (3, 4), "BILINEAR"
    expected = np.array([[0, 2, 6, 8], [8, 12, 20, 24], [16, 22, 34, 40]])
    assert_same(resize(*arguments, "float32"), expected)
    assert_same(resize(*arguments, "int8"), expected * 8)


def test_nearest_resize_takes_the_later_pixel_at_a_half():
    result = resize([[1, 2], [3, 4]], (2, 1, 3, 1), (0, 0), (3, 4), "NEAREST_NEIGHBOR", "int8")
    assert_same(result, [[1, 1, 2, 2], [3, 3, 4, 4], [3, 3, 4, 4]])
