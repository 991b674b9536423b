"""Each wrong low-bit kernel is wrong on its witness, and the unfaulted and right ones are right."""

import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))

from benchmarks.low_bit import right, wrong
from benchmarks.low_bit.floats import ELEMENTS, FLOATS
from benchmarks.low_bit.weights import GGUF_BLOCKS, unpack
from benchmarks.low_bit.wrong import witnesses

WRONG = [(kernel, None) for kernel in wrong.KERNELS]
WRONG += [(kernel, "int8") for kernel in wrong.UNDER_INT8]
TYPES = ["float32", "float16", "bfloat16"]


def right_kernels(op):
    """List the name, declared precision and function of each kernel that must be right."""
    found = [(each.name, each.precision, each.run) for each in right.KERNELS if each.op == op]
    found.append(("unfaulted", None, wrong.UNFAULTED[op]))
    if op in wrong.UNFAULTED_INT8:
        found.append(("unfaulted_int8", "int8", wrong.UNFAULTED_INT8[op]))
    return found


def product_bound(inputs, attrs, precision):
    """Bound what the contract's roundings and flushes can do to each element of a product."""
    x, w, info = (
        np.abs(inputs[0].astype(float)),
        unpack(inputs, attrs),
        ml_dtypes.finfo(inputs[0].dtype),
    )
    size, depth, tiny = np.abs(w.decoded()), x.shape[1], float(info.tiny)
    uncentred = (np.abs(w.codes) + w.spread(w.zeros)) * np.abs(w.spread(w.scales))
    uncentred += np.abs(w.spread(w.minima))
    declared = {"tf32": 2**-9, "bfloat16": 2**-6, "half": depth * 2**-11}.get(precision, 0)
    lost = x * (x < tiny)
    if precision == "int8":
        lost = np.minimum(x, x.max(1, keepdims=True) / 254) + x * 2**-11
    spacing = tiny * float(info.eps) if inputs[0].dtype == np.float16 else tiny
    terms = (x > 0).sum(1, keepdims=True)
    bound = (float(info.eps) + declared) * x @ size.T + lost @ size.T + tiny
    return bound + (terms + 4) * 2**-24 * (x @ uncentred.T) + x @ (size < tiny).T * spacing


def assert_product_is_right(op, inputs, attrs, weight):
    due = inputs[0].astype(float) @ weight.T
    for name, precision, run in right_kernels(op):
        (got,) = run(inputs, attrs)
        assert (got.shape, got.dtype) == (due.shape, FLOATS[attrs["output_types"][0]]), name
        error = np.abs(got.astype(float) - due)
        assert (error <= product_bound(inputs, attrs, precision)).all(), name


def test_the_kernels_are_described():
    kernels = [*wrong.KERNELS, *wrong.UNDER_INT8, *right.KERNELS]
    assert len({kernel.name for kernel in kernels}) == len(kernels)
    assert all(kernel.what.endswith(".") for kernel in kernels)
    assert all(kernel.source.startswith(("https://", "modelled: ")) for kernel, _ in WRONG)


@pytest.mark.parametrize(("kernel", "precision"), WRONG, ids=[each.name for each, _ in WRONG])
def test_a_kernel_is_wrong_on_its_witness(kernel, precision):
    inputs, attrs = kernel.witness()
    for each in inputs:
        each.setflags(write=False)
    unfaulted = (wrong.UNFAULTED_INT8 if precision else wrong.UNFAULTED)[kernel.op]
    got, due = kernel.run(inputs, attrs), unfaulted(inputs, attrs)
    assert [(each.shape, each.dtype) for each in got] == [(each.shape, each.dtype) for each in due]
    assert np.isfinite(due[0].astype(float)).all()
    error = np.abs(got[0].astype(float) - due[0].astype(float))
    if kernel.op.endswith("matmul"):
        assert not (error <= 8 * product_bound(inputs, attrs, precision)).all()
    elif kernel.op == "quantized_softmax":
        assert error.max() >= 8
    else:
        assert [each.tobytes() for each in got] != [each.tobytes() for each in due]


@pytest.mark.tools
@pytest.mark.parametrize("t", TYPES[:2])
@pytest.mark.parametrize("name", GGUF_BLOCKS)
def test_gguf_products_agree_with_the_gguf_package(name, t):
    gguf = pytest.importorskip("gguf")
    inputs, attrs = witnesses.gguf(name, 3, 512, 5, t)
    weight = gguf.dequantize(inputs[1], gguf.GGMLQuantizationType[name])
    np.testing.assert_array_equal(unpack(inputs, attrs).decoded().astype(np.float32), weight)
    assert_product_is_right("gguf_matmul", inputs, attrs, weight.astype(float))


@pytest.mark.parametrize("t", TYPES)
@pytest.mark.parametrize("name", witnesses.BLOCK_FORMATS)
def test_block_products_agree_with_float64(name, t):
    inputs, attrs = witnesses.blocked(name, 3, 141, 5, t, 16, zeros=t != "float16")
    scales, *zeros = (each.astype(float).repeat(attrs["block"], 1)[:, :141] for each in inputs[2:])
    zero = zeros[0] if zeros else {"uint4": 8, "uint8": 128}.get(name, 0)
    assert_product_is_right(
        "block_matmul", inputs, attrs, (inputs[1].astype(float) - zero) * scales
    )


@pytest.mark.parametrize("t", ["int8", "uint8"])
@pytest.mark.parametrize("mode", ["SINGLE_ROUND", "DOUBLE_ROUND"])
@pytest.mark.parametrize("shift", [None, 31, 33])
def test_convolutions_agree_with_a_loop(t, mode, shift):
    shape = {"groups": 2, "pad": [1, 2, 3, 0], "stride": [2, 1], "dilation": [1, 2]}
    inputs, attrs = witnesses.conv((2, 5, 4, 4), (6, 3, 2), t, shift, rounding_mode=mode, **shape)
    if shift:
        inputs[1] //= 64
        inputs[2] //= 64
    x, weight, bias, input_zp, multiplier, shifts, output_zp = (each.astype(int) for each in inputs)
    padded = np.pad(x - input_zp, ((0, 0), (1, 2), (3, 0), (0, 0)))
    due = np.zeros((2, 3, 5, 6), t)
    for n, row, column, oc in np.ndindex(due.shape):
        seen = padded[n, 2 * row : 2 * row + 3, column : column + 3 : 2].reshape(3, 2, 2, 2)
        total = (seen[:, :, oc // 3] * weight[oc]).sum() + bias[oc]
        bits = shifts[oc % len(shifts)]
        product = total * multiplier[oc % len(shifts)] + 2 ** (bits - 1)
        if mode == "DOUBLE_ROUND" and bits > 31:
            product += 2**30 if total >= 0 else -(2**30)
        value = product // 2**bits + output_zp[0]
        due[n, row, column, oc] = min(max(value, attrs["min_val"]), attrs["max_val"])
    for name, _, run in right_kernels("quantized_conv2d"):
        np.testing.assert_array_equal(run(inputs, attrs)[0], due, name, strict=True)


@pytest.mark.parametrize("scale", [0.001, 0.03, 0.06, 0.7, 100.0])
@pytest.mark.parametrize("classes", [1, 2, 10, 1024, 2048, 9000])
def test_softmaxes_are_within_one_step(classes, scale):
    x = np.random.default_rng(0).integers(-128, 128, (8, classes))
    x[0], x[0, 0] = -128, 127
    exps = np.exp(scale * (x - x.max(1, keepdims=True)))
    due = np.minimum(np.rint(256 * exps / exps.sum(1, keepdims=True)) - 128, 127)
    for name, _, run in right_kernels("quantized_softmax"):
        assert np.abs(run(*witnesses.logits(x, scale))[0] - due).max() <= 1, name


@pytest.mark.parametrize("t", TYPES)
@pytest.mark.parametrize("rule", ["FLOOR", "CEIL"])
@pytest.mark.parametrize("element", ELEMENTS)
def test_mx_quantizers_agree_with_logarithms_and_a_cast(element, rule, t):
    info, largest = ml_dtypes.finfo(FLOATS[t]), float(ml_dtypes.finfo(FLOATS[element]).max)
    sizes = np.geomspace(float(info.smallest_subnormal), float(info.max) / 8, 64)
    values = witnesses.noise(64, 32) * sizes[:, None]
    values[1], values[2] = -0.0, np.linspace(-largest, largest, 33)[:32]
    inputs, attrs = witnesses.mx(values, element, rule, t)
    x = inputs[0].astype(float)
    peak = np.maximum(np.abs(x).max(1, keepdims=True), 2.0**-200)
    floor = np.floor(np.log2(peak)) - np.floor(np.log2(largest))
    scales = 2 ** np.clip(floor if rule == "FLOOR" else np.ceil(np.log2(peak / largest)), -127, 127)
    due = np.clip(x / scales, -largest, largest).astype(FLOATS[element])
    for name, _, run in right_kernels("mx_quantize"):
        elements, got_scales = run(inputs, attrs)
        assert elements.tobytes() == due.tobytes(), name
        np.testing.assert_array_equal(got_scales.astype(float), scales, name)
