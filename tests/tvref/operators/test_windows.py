from math import inf, nan

import numpy as np
import pytest

from reference_calls import assert_same, call, ints
from tvref import windows
from tvref.undefined import Undefined


def naive_convolution(input, weight, shape, pad, stride, dilation):
    out = np.zeros(shape)
    for at in np.ndindex(shape[1:-1]):
        for tap in np.ndindex(weight.shape[1:-1]):
            source = np.multiply(at, stride) + np.multiply(tap, dilation) - pad[::2]
            if (source >= 0).all() and (source < input.shape[1:-1]).all():
                with np.errstate(invalid="ignore"):
                    out[:, *at] += (input[:, *source][:, None] * weight[:, *tap]).sum(axis=2)
    return out


@pytest.fixture(params=range(6))
def random(request, monkeypatch):
    """A seeded stream. With odd seeds, windows are gathered a few at a time, by three threads."""
    if request.param % 2:
        monkeypatch.setattr(windows, "_ELEMENTS_AT_ONCE", 200)
        monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    return np.random.default_rng(request.param)


def geometry(random, rank):
    """The spatial sizes of an input, a kernel and an output, and the attributes that join them."""
    kernel, stride, dilation = random.integers(1, 4, (3, rank))
    pad = random.integers(0, 4, 2 * rank)
    reach = (kernel - 1) * dilation + 1 - pad[::2] - pad[1::2]
    outputs = random.integers(1, 4, rank) + np.maximum(0, stride - reach) // stride
    attrs = {"pad": pad.tolist(), "stride": stride.tolist(), "dilation": dilation.tolist()}
    return (outputs - 1) * stride + reach, kernel, outputs.tolist(), attrs


@pytest.mark.parametrize(("op", "rank"), [("conv2d", 2), ("conv3d", 3)])
def test_integer_convolutions_match_a_naive_loop(random, op, rank):
    inputs, kernel, outputs, attrs = geometry(random, rank)
    input = random.integers(-128, 128, (2, *inputs, 3))
    weight, bias = random.integers(-128, 128, (5, *kernel, 3)), random.integers(-99, 99, 5)
    shape = (2, *outputs, 5)
    result = call(
        op, input, weight, bias, [7], [-9], type="int8", out="int32", shape=shape, **attrs
    )
    assert_same(result, naive_convolution(input - 7, weight + 9, shape, **attrs) + bias)


def test_a_large_convolution_of_bytes_pads_with_the_zero_point():
    random = np.random.default_rng(0)
    input, weight = (random.integers(-128, 128, (n, 3, 3, 64), np.int8) for n in (60, 64))
    attrs = {"pad": [1] * 4, "stride": [1, 1], "dilation": [1, 1], "shape": (60, 3, 3, 64)}
    result = call("conv2d", input, weight, ints(5), [7], [-9], type="int8", out="int32", **attrs)
    assert_same(result, naive_convolution(input - ints(7), weight + ints(9), **attrs) + 5)


def test_depthwise_convolution_with_an_infinite_weight_matches_a_naive_loop(random):
    inputs, kernel, outputs, attrs = geometry(random, 2)
    input = random.integers(1, 9, (2, *inputs, 3)).astype(np.float32)
    weight = random.integers(-9, 9, (*kernel, 3, 2)).astype(np.float32)
    weight[0, 0, 1, 0] = inf
    expected = [
        naive_convolution(
            input[..., [c]], weight[:, :, [c]].transpose(3, 0, 1, 2), (2, *outputs, 2), **attrs
        )
        for c in range(3)
    ]
    result = call("depthwise_conv2d", input, weight, [5], [0], [0], shape=(2, *outputs, 6), **attrs)
    assert_same(result, np.concatenate(expected, axis=3) + 5)


def test_transposed_convolution_matches_scattered_kernels(random):
    (height, width), (down, across) = random.integers(3, 5, 2), random.integers(1, 5, 2).tolist()
    input = random.integers(-128, 128, (2, height, width, 3))
    weight = random.integers(-128, 128, (4, 2, 3, 3))
    top, bottom, left, right = out_pad = random.integers(-1, 3, 4).tolist()
    full = np.zeros((2, (height - 1) * down + 2 + 6, (width - 1) * across + 3 + 6, 4))
    for y, x, ky, kx in np.ndindex(height, width, 2, 3):
        products = (input[:, y, x] - 1) @ (weight[:, ky, kx] - 2).T
        full[:, 3 + y * down + ky, 3 + x * across + kx] += products
    expected = full[:, 3 - top : bottom - 3, 3 - left : right - 3] + 6
    attrs = {"out_pad": out_pad, "stride": [down, across], "shape": expected.shape}
    result = call("transpose_conv2d", input, weight, [6], [1], [2], type="int32", **attrs)
    assert_same(result, expected)


def row(*values, dtype=np.float32):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


@pytest.mark.parametrize(("bound", "expected"), [(False, [1, 7, inf]), (True, [nan, nan, inf])])
def test_only_the_bound_multiplies_padding(bound, expected):
    attrs = {"pad": [0, 0, 2, 0], "stride": [1, 1], "dilation": [1, 1], "shape": (1, 1, 3, 1)}
    result = call("conv2d", row(2, 5), row(inf, 3), [1], [0], [0], bound=bound, **attrs)
    assert_same(result, row(*expected))


@pytest.mark.parametrize(("bound", "expected"), [(False, [inf, 6, inf]), (True, [inf, nan, inf])])
def test_only_the_bound_multiplies_fractional_positions(bound, expected):
    attrs = {"out_pad": [0, 0, 0, -1], "stride": [1, 2], "shape": (1, 1, 3, 1)}
    result = call("transpose_conv2d", row(2, 5), row(inf, 3), [0], [0], [0], bound=bound, **attrs)
    assert_same(result, row(*expected))


def test_a_bias_may_reach_the_end_of_the_range_but_not_pass_it():
    attrs = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], "shape": (1, 1, 1, 1)}

    def convolve(bias):
        one = row(1, dtype=np.int8)
        return call("conv2d", one, one, ints(bias), [0], [0], type="int8", out="int32", **attrs)

    assert convolve(2**31 - 2) == 2**31 - 1
    with pytest.raises(Undefined, match="overflows int32"):
        convolve(2**31 - 1)


PAIRS = {"kernel": [1, 2], "stride": [1, 1], "pad": [0, 0, 1, 1], "shape": (1, 1, 4, 1)}


@pytest.mark.parametrize(
    ("type", "values", "nan_mode", "expected"),
    [
        ("int8", [-128, -7, -9], "IGNORE", [-128, -7, -7, -9]),
        ("float32", [nan, -2, -inf], "IGNORE", [nan, -2, -2, -inf]),
        ("float32", [nan, -2, -inf], "PROPAGATE", [nan, nan, -2, -inf]),
    ],
)
def test_padding_never_wins_a_max_pool(type, values, nan_mode, expected):
    image = row(*values).tolist()
    assert_same(call("max_pool2d", image, type=type, nan_mode=nan_mode, **PAIRS), row(*expected))


def test_max_pool_tells_rows_from_columns():
    image = np.arange(15.0).reshape(1, 3, 5, 1)
    attrs = {"kernel": [2, 3], "stride": [1, 2], "pad": [1, 0, 0, 0], "shape": (1, 3, 2, 1)}
    result = call("max_pool2d", image, nan_mode="IGNORE", **attrs)
    assert_same(result[0, :, :, 0], [[2, 4], [7, 9], [12, 14]])


def test_average_pool_does_not_count_padding():
    assert_same(call("avg_pool2d", row(1, 2, 6), [0], [0], **PAIRS), row(1, 1.5, 4, 6))


def test_integer_average_rounds_halves_away_from_zero_and_saturates():
    # Less the zero point, the means are -1, -1.5, 67.5 and 137.
    image = row(-11, -12, 127, dtype=np.int8)
    assert_same(call("avg_pool2d", image, [-10], [3], type="int8", **PAIRS), row(2, 1, 71, 127))


def test_average_pool_refuses_a_sum_past_its_accumulator():
    image = np.full((1, 257, 256, 1), 32767, np.int16)
    attrs = {"kernel": [257, 256], "stride": [1, 1], "pad": [0] * 4, "shape": (1, 1, 1, 1)}
    with pytest.raises(Undefined, match="partial sum"):
        call("avg_pool2d", image, [0], [0], type="int16", **attrs)
