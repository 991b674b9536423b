"""The low-bit operators on `cpu` and `opencl`, and their shape inference."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from math import log

import gfloat
import gguf
import numpy as np
import pytest
from gfloat import formats

from tvcheck.backends.cpu import Cpu
from tvcheck.backends.opencl import OpenCL, compiler
from tvcheck.backends.opencl.families import program_for
from tvcheck.backends.shape_inference import infer
from tvcore.model.types import TYPES
from worked_examples import (
    bf16,
    constant,
    example,
    f16,
    f32,
    i8,
    i32,
    node_of,
    ones,
    tensor,
    u8,
    without_output_shapes,
)

CONV = {"groups": 2, "pad": [0, 0, 1, 0], "stride": [1, 2], "dilation": [1, 1]}
CONV |= {"rounding_mode": "SINGLE_ROUND", "min_val": 1, "max_val": 255}
# Less its zero point, the first channel is 1, 2, 3, 4, and the second 10, 20, 30, 40.
IMAGE = u8([101, 110, 102, 120, 103, 130, 104, 140], (1, 1, 4, 2))
ONE_PIXEL = [i8([1, -2], (2, 1, 1, 1)), i8([1], (1, 1, 1, 1)), i32([0]), constant("int8", 0)]
QUARTER = [constant("int32", 2**30), constant("int8", 32), constant("int8", 0)]
HUGE = 2.0**100


def block_of(*values):
    return [*values] + [0] * (32 - len(values))


def mx(values, rule, type, elements, scale):
    outputs = tensor(type, block_of(*elements)), tensor("float8_e8m0", [scale])
    return example("mx_quantize", [values], *outputs, scale_rule=rule)


def blocks(x, weight, scales, expected, *zero_points, block=2):
    return example("block_matmul", [x, weight, scales, *zero_points], expected, block=block)


# fmt: off
EXAMPLES = {
    # The sums are 2 and 8, halved; and -1280 and -3780 with a bias of 2000, over 4.
    "conv pads with the zero point": example(
        "quantized_conv2d",
        [IMAGE, i8([1, 2, 3, -128], (2, 1, 2, 1)), i32([0, 2000]), constant("uint8", 100),
         constant("int32", 2**30, 2**30), constant("int8", 31, 32), constant("uint8", 7)],
        u8([8, 187, 11, 1], (1, 1, 2, 2)), **CONV),
    "conv rounds twice": example(
        "quantized_conv2d", ONE_PIXEL + QUARTER, i8([1, -1], (2, 1, 1, 1)),
        **CONV | {"groups": 1, "pad": [0] * 4, "rounding_mode": "DOUBLE_ROUND", "min_val": -128,
                  "max_val": 127}),
    "softmax saturates": example(
        "quantized_softmax", [i8([[5, 6], [127, -128]])], i8([[-64, 64], [127, -128]]),
        input_scale=log(3)),
    "Q4_0 keeps a subnormal scale": example(
        "gguf_matmul", [f32([block_of(1, *[0] * 15, 10)]), u8([[3, 0x80, 0x9F, *[0] * 15]])],
        f32([[17 * -3 * 2.0**-24]]), format="Q4_0"),
    "MXFP4 keeps its least scale": example(
        "gguf_matmul", [f32([block_of(HUGE)]), u8([[0, 0x01, *[0] * 15]])],
        f32([[2.0**-28]]), format="MXFP4"),
    "uint4 with a short last block": blocks(
        f32([[1, 10, 100]]), tensor("uint4", [[9, 0, 15]]), f32([[2, -1]]), f32([[-858]])),
    "uint8 in one long block": blocks(
        f16([[1, 2]]), u8([[255, 0]]), f16([[2.0**-24]]), f16([[-129 * 2.0**-24]]), block=2**31),
    "zero points": blocks(
        f32([[1, 10, 100]]), u8([[0, 255, 7]]), f32([[1, 3]]), f32([[345]]), u8([[255, 5]])),
    "a subnormal bfloat16 scale": blocks(
        bf16([[HUGE]]), tensor("uint4", [[11]]), bf16([[-(2.0**-133)]]), bf16([[-3 * 2.0**-33]])),
    "MXFP8 at the least scale": blocks(
        f32([[HUGE]]), tensor("float8_e4m3", [[2.0**-9]]), tensor("float8_e8m0", [[2.0**-127]]),
        f32([[2.0**-36]])),
    "NVFP4": blocks(
        f32([[1, 10, 100]]), tensor("float4_e2m1", [[0.5, -6, 3]]),
        tensor("float8_e4m3", [[-448, 2.0**-9]]), f32([[59.5 * 448 + 300 / 512]])),
    "fp8 with a subnormal float32 scale": blocks(
        f32([[HUGE]]), tensor("float8_e4m3", [[-448]]), f32([[2.0**-149]]),
        f32([[-448 * 2.0**-49]])),
    "FLOOR saturates, and ties go to even": mx(
        f32(block_of(7.5, 2.5, -3.5, 0.25, -0.25, 0.75)), "FLOOR", "float4_e2m1",
        [6, 2, -4, 0, -0.0, 1], 1),
    "CEIL makes room": mx(f32(block_of(6.5, -0.0)), "CEIL", "float4_e2m1", [3, -0.0], 2),
    "CEIL leaves the largest element": mx(f32(block_of(-14)), "CEIL", "float8_e4m3", [-448], 2**-5),
    "zeros take the least scale": mx(f16(block_of()), "CEIL", "float6_e2m3", [], 2.0**-127),
    "scales stop at the least": mx(
        bf16(block_of(3 * 2.0**-133)), "FLOOR", "float8_e5m2", [3 / 64], 2.0**-127),
}
# fmt: on


def broken(name, inputs=None, **attrs):
    """An example's node with some attributes, or the shapes of some inputs, replaced."""
    node = without_output_shapes(EXAMPLES[name].node)
    operands = [
        replace(operand, shape=(inputs or {}).get(index, operand.shape))
        for index, operand in enumerate(node.inputs)
    ]
    return replace(node, inputs=tuple(operands), attrs=node.attrs | attrs)


_CONV, _GGUF = "conv pads with the zero point", "Q4_0 keeps a subnormal scale"
_MX, _FP4 = EXAMPLES["CEIL makes room"].node, EXAMPLES["NVFP4"].node
INVALID = {
    "channels of one group": broken(_CONV, groups=1),
    "1 or 2 values": broken(_CONV, {4: (3,), 5: (3,)}),
    "with NC=2": broken(_CONV, {5: (1,)}),
    "min_val exceeds": broken(_CONV, max_val=0),
    "must be positive": broken("softmax saturates", input_scale=0.0),
    "multiple of 256": broken(_GGUF, format="Q6_K"),
    "has 34 bytes": broken(_GGUF, format="Q8_0"),
    "format must be": broken(_GGUF, format="Q5_0"),
    "block must be": broken("NVFP4", block=0),
    "has 3 scales": broken("NVFP4", block=1),
    "with B=2": broken("zero points", {3: (1, 1)}),
    "no zero_points": replace(_FP4, inputs=(*_FP4.inputs, ones("float4_e2m1", 1, 2))),
    "multiple of 32": broken("CEIL makes room", {0: (48,)}),
    r"must have \(1,\)": replace(_MX, outputs=(_MX.outputs[0], ones("float8_e8m0", 32))),
}


class Flushing(OpenCL):
    """Stands in for a device that has no subnormal floats."""

    def build(self, source):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(compiler, "_OPTIONS", [*compiler._OPTIONS, "-cl-denorms-are-zero"])
            return super().build(source)


@cache
def opened(backend):
    return backend()


# The built-in tiers run `opencl` as it is.
BACKENDS = pytest.mark.parametrize("backend", [Cpu, pytest.param(Flushing, marks=pytest.mark.slow)])


def check_bits(each, backend):
    for actual, expected in zip(each.run(opened(backend)), each.expected, strict=True):
        assert actual.tobytes() == expected.tobytes(), (actual, expected)


@BACKENDS
@pytest.mark.parametrize("name", EXAMPLES)
def test_results_are_those_worked_out_by_hand(backend, name):
    check_bits(EXAMPLES[name], backend)


@BACKENDS
@pytest.mark.parametrize("format", ["Q4_0", "Q8_0", "Q4_K", "Q6_K", "MXFP4"])
def test_weights_are_decoded_as_the_gguf_package_does(backend, format):
    kind = gguf.GGMLQuantizationType[format]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    rows = np.random.default_rng(0).integers(0, 256, (40, 2 * size), np.uint8)
    with np.errstate(all="ignore"):
        decoded = gguf.dequantize(rows, kind)
    is_usual = (np.isfinite(decoded) & ((decoded == 0) | (abs(decoded) > 1e-37))).all(1)
    assert is_usual.sum() > 30
    inputs, expected = [f32(np.eye(2 * weights)), u8(rows[is_usual])], f32(decoded[is_usual].T)
    each = example("gguf_matmul", inputs, expected, format=format)
    each.check(each.run(opened(backend)))


@BACKENDS
@pytest.mark.parametrize(
    ("type", "format"),
    [
        ("float4_e2m1", formats.format_info_mxfp4_e2m1),
        ("float6_e2m3", formats.format_info_mxfp6_e2m3),
        ("float6_e3m2", formats.format_info_mxfp6_e3m2),
        ("float8_e4m3", formats.format_info_mxfp8_e4m3),
        ("float8_e5m2", formats.format_info_mxfp8_e5m2),
    ],
)
def test_mx_blocks_are_those_of_the_gfloat_package(backend, type, format):
    random = np.random.default_rng(0)
    exponents = np.linspace(-141, 121, 12, dtype=int)[:, None] - random.integers(0, 9, (12, 32))
    values = np.ldexp(random.integers(-63, 64, (12, 32)).astype(float), exponents)
    codes = []
    for block in values:
        scale = float(gfloat.compute_scale_amax(format.etype.emax, block))
        codes.append(list(gfloat.encode_block(format, scale, (block / scale).tolist())))
    scales, elements = np.split(np.uint8(codes), [1], 1)
    outputs = [
        tensor(name, bits.view(TYPES[name].dtype))
        for name, bits in ((type, elements), ("float8_e8m0", scales))
    ]
    check_bits(example("mx_quantize", [f32(values)], *outputs, scale_rule="FLOOR"), backend)


@pytest.mark.parametrize("name", EXAMPLES)
def test_shapes_are_inferred_whether_or_not_they_are_set(name):
    node, expected = EXAMPLES[name].node, [array.shape for array in EXAMPLES[name].expected]
    assert infer(node) == infer(without_output_shapes(node)) == expected


@pytest.mark.parametrize("reason", INVALID)
def test_an_invalid_node_is_refused_with_its_reason(reason):
    with pytest.raises(ValueError, match=reason):
        infer(INVALID[reason])


def test_opencl_declines_types_that_its_kernels_would_misread():
    fp4, fp6 = ones("float4_e2m1", 1, 1), ones("float6_e2m3", 1, 1)
    for node in (
        node_of("add", [fp4, fp4], [fp4]),
        node_of("block_matmul", [f32([[1]]), fp6, f32([[1]])], [f32([[1]])], block=1),
        replace(_MX, outputs=(ones("float16", 32), _MX.outputs[1])),
    ):
        with pytest.raises(NotImplementedError, match="float"):
            program_for(node)


@pytest.mark.tools
def test_opencl_has_no_race_and_no_stray_access():
    command = [shutil.which("oclgrind"), "--data-races", sys.executable, __file__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (ran.returncode, ran.stderr) == (0, "")


if __name__ == "__main__":
    for name in (_CONV, _GGUF, "softmax saturates", "zero points", "CEIL makes room"):
        check_bits(EXAMPLES[name], OpenCL)
