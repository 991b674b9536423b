import math
import sys
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[2]))

from benchmarks.fused.right import DROPPING, KERNELS
from benchmarks.fused.right.arithmetic import Arithmetic, Factors

TOLERANCES = {"float32": 2e-5, "float16": 6e-3, "bfloat16": 5e-2}
DECLARED = {"tf32": 6e-3, "bfloat16": 5e-2, "half": 2e-2, "winograd": 1e-4}
BY_NAME = {kernel.name: kernel for kernel in (*KERNELS, *DROPPING)}
CONV = {"pad": [1, 0, 2, 1], "stride": [1, 1], "dilation": [1, 1]}
STRIDED = {"pad": [0, 2, 1, 0], "stride": [2, 1], "dilation": [1, 2]}
ATTENTION = {"scale": 0.4, "softcap": 0.0, "causal": False, "offset": 0, "window": 0}
HEADS = [(2, 4, 5, 8), (2, 2, 70, 8), (2, 2, 70, 3)]

# For each operator, the shapes of the inputs and the attributes of a few cases.
CASES = {
    "softmax": [([(3, 37)], {"axis": 1}), ([(20, 2, 3)], {"axis": 0}), ([(1,)], {"axis": 0})],
    "log_softmax": [([(37,)], {"axis": 0}), ([(2, 20, 3)], {"axis": 1})],
    "layer_norm": [([shape, (37,), (37,)], {"epsilon": 0.1}) for shape in ((37,), (2, 3, 37))],
    "rms_norm": [([shape, (37,)], {"epsilon": 0.1}) for shape in ((37,), (2, 3, 37))],
    "group_norm": [([(2, 3, 4, 6), (6,), (6,)], {"groups": n, "epsilon": 0.1}) for n in (1, 3)],
    "gelu": [([shape], {"approximate": how}) for how in ("NONE", "TANH") for shape in ((), (99,))],
    "silu": [([(99,)], {}), ([(2, 9)], {})],
    "swiglu": [([(99,)] * 2, {}), ([(2, 9)] * 2, {})],
    "rope": [([(2, 3, 2, 8), (2, 3, 3), (2, 3, 3)], {"interleaved": on}) for on in (False, True)],
    "attention": [
        (HEADS, ATTENTION),
        ([*HEADS, (1, 4, 5, 70)], ATTENTION | {"softcap": 2.0}),
        ([*HEADS, (2, 1, 5, 70)], ATTENTION | {"causal": True, "offset": 60, "window": 30}),
        (HEADS, ATTENTION | {"causal": True, "offset": -1}),
    ],
    "linear": [([(3, 37), (5, 37), (5,)], {"activation": how}) for how in ("NONE", "RELU", "GELU")],
    "reduce_mean": [([(37,)], {"axis": 0}), ([(2, 20, 3)], {"axis": 1})],
    "cumsum": [
        ([(2, 70, 3)], {"axis": 1, "exclusive": exclusive, "reverse": reverse})
        for exclusive in (False, True)
        for reverse in (False, True)
    ],
    "top_k": [([(3, 99)], {"k": 40}), ([(5,)], {"k": 5})],
    "grouped_conv2d": [
        ([(2, 6, 7, 4), (6, 3, 3, 2), (6,)], CONV | {"groups": 2}),
        ([(1, 7, 6, 3), (3, 2, 3, 1), (3,)], STRIDED | {"groups": 3}),
    ],
    "conv2d": [
        ([(2, 6, 7, 3), (4, 3, 3, 3), (4,)], CONV),
        ([(1, 6, 6, 2), (3, 2, 3, 2), (1,)], STRIDED),
    ],
    "matmul": [([(2, 3, 37), (2, 37, 4)], {}), ([(1, 1, 1), (1, 1, 5)], {})],
}


def softmax(x, axis):
    weights = np.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def normalise(x, axes, epsilon):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def group_norm(x, scale, bias, groups, epsilon):
    grouped = x.reshape(*x.shape[:3], groups, -1)
    return normalise(grouped, (1, 2, 4), epsilon).reshape(x.shape) * scale + bias


def gelu(x, approximate="NONE"):
    if approximate == "TANH":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))


def rope(x, cos, sin, interleaved):
    result, half = x.copy(), cos.shape[-1]
    for pair in range(half):
        i, j = (2 * pair, 2 * pair + 1) if interleaved else (pair, pair + half)
        turned = (x[..., i] + 1j * x[..., j]) * (cos + 1j * sin)[..., pair, None]
        result[..., i], result[..., j] = turned.real, turned.imag
    return result


def attention(query, key, value, mask=0.0, *, scale, softcap, causal, offset, window):
    heads = np.arange(query.shape[1]) // (query.shape[1] // key.shape[1])
    scores = scale * query @ key[:, heads].swapaxes(2, 3)
    scores = softcap * np.tanh(scores / softcap) if softcap else scores
    scores = scores + (np.where(mask, 0, -np.inf) if np.asarray(mask).dtype == bool else mask)
    i, j = np.indices(scores.shape[2:])
    if causal:
        scores[..., (j > i + offset) | ((window > 0) & (j <= i + offset - window))] = -np.inf
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(softmax(scores, 3)) @ value[:, heads]


def linear(x, weight, bias, activation):
    result = x @ weight.T + bias
    return {"NONE": result, "RELU": np.maximum(result, 0), "GELU": gelu(result)}[activation]


def cumsum(x, axis, exclusive, reverse):
    sums = np.flip(np.flip(x, axis).cumsum(axis), axis) if reverse else x.cumsum(axis)
    return sums - x if exclusive else sums


def conv(x, weight, bias, *zero_points, pad, stride, dilation, groups=1):
    x = np.pad(x, ((0, 0), pad[:2], pad[2:], (0, 0)))
    spans = [(weight.shape[1 + axis] - 1) * dilation[axis] + 1 for axis in (0, 1)]
    size = [(x.shape[1 + axis] - spans[axis]) // stride[axis] + 1 for axis in (0, 1)]
    result = np.zeros((len(x), *size, len(weight)))
    for row, column, channel in np.ndindex(*result.shape[1:]):
        window = x[:, row * stride[0] :, column * stride[1] :]
        window = window[:, : spans[0] : dilation[0], : spans[1] : dilation[1]]
        group = np.split(window, groups, 3)[channel // (len(weight) // groups)]
        result[:, row, column, channel] = (group * weight[channel]).sum((1, 2, 3))
    return result + bias


FORMULAS = {
    "softmax": softmax,
    "log_softmax": lambda x, axis: np.log(softmax(x, axis)),
    "layer_norm": lambda x, scale, bias, epsilon: normalise(x, -1, epsilon) * scale + bias,
    "rms_norm": lambda x, scale, epsilon: (
        x / np.sqrt((x * x).mean(-1)[..., None] + epsilon) * scale
    ),
    "group_norm": group_norm,
    "gelu": gelu,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "swiglu": lambda gate, up: gate / (1 + np.exp(-gate)) * up,
    "rope": rope,
    "attention": attention,
    "linear": linear,
    "reduce_mean": lambda x, axis: x.mean(axis, keepdims=True),
    "cumsum": cumsum,
    "top_k": lambda x, k: -np.sort(-x)[..., :k],
    "grouped_conv2d": conv,
    "conv2d": conv,
    "matmul": lambda left, right, *zero_points: left @ right,
}


def formula(op, inputs, attrs):
    return FORMULAS[op](*(x if x.dtype == bool else x.astype(np.float64) for x in inputs), **attrs)


def zero_points(op):
    return [np.zeros(1, np.float32)] * 2 if op in ("conv2d", "matmul") else []


@cache
def seeded_cases(op, dtype):
    """List the inputs, attributes and float64 result of each of an operator's cases."""
    cases = []
    for seed, (shapes, attrs) in enumerate(CASES[op]):
        rng = np.random.default_rng(seed)
        inputs = [np.asarray(rng.normal(0.2, 1, shape)).astype(dtype) for shape in shapes]
        if len(inputs) == 4:
            seen = rng.random(shapes[3]) < 0.7
            seen[:, :, 0] = False
            inputs[3] = (
                seen if attrs["causal"] else np.where(seen, inputs[3], -np.inf).astype(dtype)
            )
        inputs += zero_points(op)
        cases.append((inputs, attrs, formula(op, inputs, attrs)))
    return cases


def long_sum(kernel, channels):
    """Make a case whose long sum has 9 * channels equal terms, which no declaration rounds."""
    terms = 9 * channels
    one_window = [(1, 3, 3, channels), (1, 3, 3, channels), (1,)], CONV | {"pad": [0] * 4}
    shapes, attrs = {
        "softmax": ([(terms,)], {"axis": 0}),
        "reduce_mean": ([(terms,)], {"axis": 0}),
        "rms_norm": ([(terms,)] * 2, {"epsilon": 0.0}),
        "attention": ([(1, 1, 1, 2), (1, 1, terms, 2), (1, 1, terms, 1)], ATTENTION),
        "linear": ([(1, terms), (1, terms), (1,)], {"activation": "NONE"}),
        "matmul": ([(1, 1, terms), (1, terms, 1)], {}),
        "conv2d": one_window,
        "grouped_conv2d": (one_window[0], one_window[1] | {"groups": 1}),
    }[kernel.op]
    dtype = np.float16 if kernel.precision == "half" else np.float32
    inputs = [np.ones(shape, dtype) for shape in shapes]
    if kernel.op == "rms_norm":
        inputs[1] *= 1.875  # Half a term of 1,026 shows in float16 only just below a power of two.
    return inputs + zero_points(kernel.op), attrs


def named(kernels):
    return pytest.mark.parametrize("kernel", kernels, ids=lambda kernel: kernel.name)


def test_names_are_unique_and_every_operator_has_a_kernel():
    assert len(BY_NAME) == len(KERNELS) + len(DROPPING)
    assert {kernel.op for kernel in KERNELS} == set(FORMULAS)


@named(KERNELS)
def test_a_right_kernel_agrees_with_float64(kernel):
    for dtype in ["float32"] if zero_points(kernel.op) else TOLERANCES:
        tolerance = max(TOLERANCES[dtype], DECLARED.get(kernel.precision, 0))
        for inputs, attrs, expected in seeded_cases(kernel.op, dtype):
            result, *indices = kernel.run(inputs, attrs)
            assert (result.dtype, result.shape) == (dtype, expected.shape)
            error = np.abs(result.astype(np.float64) - expected).max()
            assert error <= tolerance * np.abs(expected).max()
            if kernel.op == "top_k":
                assert indices[0].dtype == np.int32
                assert (np.take_along_axis(inputs[0], indices[0], -1) == result).all()


@named(DROPPING)
def test_a_dropping_kernel_loses_one_term(kernel):
    right = BY_NAME[kernel.name.partition("_drops_")[0]]
    power = {"softmax": -1, "rms_norm": -0.5}.get(kernel.op, 1)
    for channels in (2, 114):
        case = long_sum(kernel, channels)
        ratio = float(kernel.run(*case)[0].flat[0]) / float(right.run(*case)[0].flat[0])
        lost = (1 - ratio ** (1 / power)) * 9 * channels
        if channels == 2:
            assert round(lost) == (0 if kernel.name.endswith("_if_long") else 1)
        else:
            assert 0.5 < lost < 2.5  # A float16 result hardly resolves one term of 1,026.


@named([kernel for kernel in KERNELS if kernel.op in ("softmax", "layer_norm", "rms_norm")])
def test_a_long_float16_row_of_large_values_stays_finite(kernel):
    x = np.random.default_rng(0).normal(0, 300, 70_000).astype(np.float16)
    inputs = {"softmax": [x * 0], "rms_norm": [x, x / 300], "layer_norm": [x, x / 300, x / 300]}
    attrs = {"axis": 0} if kernel.op == "softmax" else {"epsilon": 1e-5}
    expected = formula(kernel.op, inputs[kernel.op], attrs)
    result = kernel.run(inputs[kernel.op], attrs)[0]
    np.testing.assert_allclose(result.astype(np.float64), expected, rtol=0.01, atol=0.01)


@named([kernel for kernel in KERNELS if kernel.op == "softmax"])
def test_only_a_finite_kernel_misreads_infinities(kernel):
    x = np.array([[-np.inf, 0], [-np.inf, -np.inf], [np.inf, 0], [np.nan, 0]], np.float32)
    result = kernel.run([x], {"axis": 1})[0]
    assert result[0].tolist() == [0, 1]
    assert np.isnan(result[1:]).all() == (kernel.precision != "finite")


@named([kernel for kernel in KERNELS if kernel.op == "cumsum"])
def test_cumsum_of_integers_is_exact(kernel):
    x = np.random.default_rng(0).integers(-(2**25), 2**25, 70, np.int32)
    result = kernel.run([x], {"axis": 0, "exclusive": False, "reverse": False})[0]
    assert (result.dtype, result.tolist()) == (np.int32, x.cumsum().tolist())


@pytest.mark.parametrize("errs", ["up", "down", "both"])
@pytest.mark.parametrize("name", ["exp", "tanh", "erf", "rsqrt"])
def test_functions_reach_opencl_limits_and_stay_within_them(name, errs):
    function, limit = {
        "exp": (np.exp, 3),
        "tanh": (np.tanh, 5),
        "erf": (np.vectorize(math.erf), 16),
        "rsqrt": (lambda x: x**-0.5, 2),
    }[name]
    x = np.random.default_rng(0).uniform(0.01, 3, 999).astype(np.float32)
    exact = function(x.astype(np.float64))
    ulps = np.abs(getattr(Arithmetic(errs=errs), name)(x) - exact) / 2 ** (np.log2(exact) // 1 - 23)
    assert limit - 0.1 < ulps.max() <= limit


def test_factors_round_as_bfloat16_does():
    x = np.random.default_rng(0).normal(size=999).astype(np.float32)
    assert (Factors(7, cut=False)(x) == x.astype(ml_dtypes.bfloat16).astype(np.float32)).all()
