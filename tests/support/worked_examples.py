"""Nodes with results worked out by hand, and invalid nodes, for the tests of backends."""

from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np

from tvcore import Node, Operand
from tvcore.model.types import TYPES, widen

LOW, HIGH = -(2**31), 2**31 - 1


def tensor(type_name, values, shape=None, name="input"):
    """An operand whose `value` holds its data; `node_of` drops it unless it is a constant."""
    array = np.array(values, TYPES[type_name].dtype)
    array = array if shape is None else array.reshape(shape)
    return Operand(name, array.shape, type_name, array)


def constant(type_name, *values):
    return tensor(type_name, values, name="constant")


def ones(type_name, *shape):
    return tensor(type_name, np.ones(shape))


def _maker(type_name):
    return lambda values, shape=None: tensor(type_name, values, shape)


b, i8, u8, i16, i32, i48, f16, bf16, f32, dims = map(
    _maker,
    ["bool", "int8", "uint8", "int16", "int32", "int48", "float16", "bfloat16", "float32", "shape"],
)


def node_of(op, inputs, outputs, **attrs):
    return Node(
        op,
        attrs,
        tuple(each if each.name == "constant" else replace(each, value=None) for each in inputs),
        tuple(
            replace(each, name="output" + "_imag" * index, value=None)
            for index, each in enumerate(outputs)
        ),
    )


def without_output_shapes(node):
    return replace(node, outputs=tuple(replace(each, shape=None) for each in node.outputs))


@dataclass
class Example:
    node: Node
    inputs: list
    expected: list

    def run(self, backend):
        outputs = [np.full(each.shape, 5, each.dtype) for each in self.node.outputs]
        backend.prepare(self.node)([each.copy() for each in self.inputs], outputs)
        return outputs

    def check(self, outputs):
        for actual, expected in zip(outputs, self.expected, strict=True):
            np.testing.assert_array_equal(widen(actual), widen(expected), strict=True)


def example(op, inputs, *outputs, **attrs):
    arrays = [[each.value for each in operands] for operands in (inputs, outputs)]
    return Example(node_of(op, inputs, outputs, **attrs), *arrays)


ROW = (1, 1, -1, 1)
ZERO8, ZERO16, ZERO32 = (constant(each, 0) for each in ("int8", "int16", "int32"))
CONV = {
    "pad": [0, 0, 0, 0],
    "stride": [1, 1],
    "dilation": [1, 1],
    "acc_type": "INT32",
    "local_bound": False,
}
DECONV = {"out_pad": [0, 0, -1, 1], "stride": [1, 2], "acc_type": "INT32", "local_bound": False}
POOL = {"kernel": [1, 2], "stride": [1, 1], "pad": [0, 0, 1, 1]}
RESCALE = {
    "scale32": True,
    "rounding_mode": "SINGLE_ROUND",
    "per_channel": False,
    "input_unsigned": False,
    "output_unsigned": False,
}
QUANTIZED = {"input1_scale": 0.5, "input1_zp": 10, "input2_scale": 2.0, "input2_zp": 1}
QUARTER = [constant("int32", 2**30), constant("int8", 32)]
TWICE = [constant("shape", 1, 1, 2, 1), constant("shape", 0, -1), constant("shape", 0, 1)]

# fmt: off
TOSA = {
    "add broadcasts both ways": example(
        "add", [i32([[1], [2]]), i32([[10, 20]])], i32([[11, 21], [12, 22]])),
    "add at rank 0 rounds a tie to even": example("add", [f16(2048), f16(3)], f16(2052)),
    "mul keeps the low bits": example(
        "mul", [i32([65537]), i32([65537]), ZERO8], i32([131073])),
    "mul rounds ties upwards": example(
        "mul", [i32([3, -3]), i32([1]), constant("int8", 1)], i32([2, -1])),
    "mul keeps 64 bits": example(
        "mul", [i32([LOW]), i32([LOW, HIGH]), constant("int8", 62)], i32([1, -1])),
    "intdiv truncates": example(
        "intdiv", [i32([-7, 7, -7, LOW]), i32([2, -2, -2, 3])], i32([-3, -3, 3, -715827882])),
    "arithmetic shift rounds": example(
        "arithmetic_right_shift", [i8([127, -3, 5, -128]), i8([1, 1, 0, 7])], i8([64, -1, 5, -1]),
        round=True),
    "logical right shift fills with zeros": example(
        "logical_right_shift", [i16([-1, -2]), i16([15, 0])], i16([1, -2])),
    "logical left shift wraps": example("logical_left_shift", [i8([3]), i8([7])], i8([-128])),
    "clz": example("clz", [i32([0, 1, -1, HIGH, 65536])], i32([32, 31, 0, 1, 15])),
    "negate saturates": example(
        "negate", [i8([-128, 7]), constant("int8", 2), constant("int8", 1)], i8([127, -4])),
    "maximum ignores NaN": example(
        "maximum", [f32([nan, 1, nan]), f32([2, nan, nan])], f32([2, 1, nan]), nan_mode="IGNORE"),
    "minimum propagates NaN": example(
        "minimum", [bf16([nan, 1]), bf16([2])], bf16([nan, 1]), nan_mode="PROPAGATE"),
    "clamp turns an ignored NaN into its lower end": example(
        "clamp", [f16([nan, -inf, inf])], f16([-1.5, -1.5, inf]),
        min_val=-1.5, max_val=inf, nan_mode="IGNORE"),
    "clamp of integers": example(
        "clamp", [i16([-400, 0, 400])], i16([-300, 0, 7]),
        min_val=-300, max_val=7, nan_mode="PROPAGATE"),
    "sigmoid at the ends": example("sigmoid", [f32([-inf, 0, inf, nan])], f32([0, 0.5, 1, nan])),
    "erf at the ends": example("erf", [f32([-inf, 0, 1e30, nan])], f32([-1, 0, 1, nan])),
    "rsqrt of zeros": example("rsqrt", [f16([-0.0, 0, 4, -1])], f16([-inf, inf, 0.5, nan])),
    "select": example("select", [b([True, False]), i8([1]), i8([2, 3])], i8([1, 3])),
    "table of int8": example(
        "table", [i8([-128, 127]), constant("int8", *range(127, -129, -1))], i8([127, -128])),
    "table interpolates int16": example(
        "table", [i16([-32768, 1, 32767]), constant("int16", *range(0, 1026, 2))],
        i32([0, 65538, 131070])),
    "argmax takes the first NaN": example(
        "argmax", [f32([1, nan, inf, nan])], i32(1), axis=0, nan_mode="PROPAGATE"),
    "argmax puts an ignored NaN below all": example(
        "argmax", [f32([[nan, -inf], [nan, nan], [2, 2]])], i32([1, 0, 0]),
        axis=1, nan_mode="IGNORE"),
    "reduce_min of NaN alone": example(
        "reduce_min", [f16([[nan, nan], [nan, 3]])], f16([[nan, 3]]), axis=0, nan_mode="IGNORE"),
    "reduce_sum of bfloat16 is wide": example(
        "reduce_sum", [bf16([256, 1, 1])], bf16([258]), axis=0),
    "matmul subtracts zero points": example(
        "matmul", [i8([[[-128, 1]]]), i8([[[127], [2]]]), constant("int8", 127),
                   constant("int8", -128)], i32([[[-81405]]])),
    "matmul fills int48": example(
        "matmul", [i16([[[-32768] * 4]]), i16([-32768] * 4, (1, 4, 1)), ZERO16, ZERO16],
        i48([[[2**32]]])),
    "conv2d pads with the zero point": example(
        "conv2d", [i8([2, 3, 4], ROW), i8([1, 10], ROW), i32([100]), constant("int8", 1), ZERO8],
        i32([120, 131, 102], ROW), **CONV | {"pad": [0, 0, 1, 1], "dilation": [1, 2]}),
    "conv2d with int4 weights": example(
        "conv2d", [i8([2, 3], ROW), tensor("int4", [-7, 7], ROW), i32([0]), ZERO8,
                   constant("int4", 0)], i32([7], ROW), **CONV),
    "conv3d strides in depth": example(
        "conv3d", [i8([1, 2, 3], (1, 3, 1, 1, 1)), i8([2, 3], (2, 1, 1, 1, 1)), i32([1]), ZERO8,
                   ZERO8], i32([3, 4, 7, 10], (1, 2, 1, 1, 2)),
        **CONV | {"pad": [0] * 6, "stride": [2, 1, 1], "dilation": [1] * 3}),
    "depthwise_conv2d keeps a channel's results together": example(
        "depthwise_conv2d", [i8([[[[1, 10]]]]), i8([[[[2, 3], [4, 5]]]]), i32([0]), ZERO8, ZERO8],
        i32([[[[2, 3, 40, 50]]]]), **CONV),
    "transpose_conv2d overlaps, crops and pads": example(
        "transpose_conv2d", [i8([1, 10], ROW), i8([1, 2, 3], ROW), i32([100]), ZERO8, ZERO8],
        i32([102, 113, 120, 130, 100], ROW), **DECONV),
    "avg_pool2d counts no padding and rounds away from zero": example(
        "avg_pool2d", [i8([1, 2, -5], ROW), ZERO8, constant("int8", 10)], i8([11, 12, 8, 5], ROW),
        acc_type="INT32", **POOL),
    "max_pool2d sees no padding": example(
        "max_pool2d", [f32([nan, -3, -inf], ROW)], f32([nan, -3, -3, -inf], ROW),
        nan_mode="IGNORE", **POOL),
    "the inverse fft2d is not normalised": example(
        "fft2d", [f32([[[1, 0]]]), f32([[[2, 0]]])], f32([[[1, 1]]]), f32([[[2, 2]]]),
        inverse=True, local_bound=False),
    "rfft2d keeps half": example(
        "rfft2d", [f32([[[3, 0, 0, 0]]])], f32([[[3, 3, 3]]]), f32([[[0, 0, 0]]]),
        local_bound=False),
    "bilinear resize leaves integers scaled": example(
        "resize", [i8([10, 21], ROW), *TWICE], i32([20, 20, 31, 42, 42], ROW), mode="BILINEAR"),
    "nearest resize rounds a half up": example(
        "resize", [f16([1, 2], ROW), *TWICE], f16([1, 1, 2, 2, 2], ROW), mode="NEAREST_NEIGHBOR"),
    "cast to integers saturates and rounds to even": example(
        "cast", [f32([2.5, -3.5, 2**31, -inf])], i32([2, -4, HIGH, LOW])),
    "cast between integers wraps": example("cast", [i32([383, 128])], i8([127, -128])),
    "cast to bool sees every bit": example("cast", [i32([256, 0])], b([True, False])),
    "cast to fp8 does not saturate": example(
        "cast", [f32([464, 465, inf])], tensor("float8_e4m3", [448, nan, nan])),
    "rescale rounds once": example(
        "rescale", [i32([1, 2, -2, -3]), *QUARTER, ZERO32, ZERO8], i8([0, 1, 0, -1]), **RESCALE),
    "rescale rounds twice": example(
        "rescale", [i32([1, 2, -2, -3]), *QUARTER, ZERO32, ZERO8], i8([1, 1, -1, -1]),
        **RESCALE | {"rounding_mode": "DOUBLE_ROUND"}),
    "rescale reads unsigned bits": example(
        "rescale", [i16([-1, 0]), *QUARTER, constant("int16", -32768), ZERO16], i16([8192, -8192]),
        **RESCALE | {"input_unsigned": True}),
    "rescale saturates unsigned": example(
        "rescale", [i16([4000, -4000, 4]), *QUARTER, ZERO16, constant("int8", -56)],
        i8([-1, 0, -55]), **RESCALE | {"output_unsigned": True}),
    "rescale of int48 by channel": example(
        "rescale", [i48([2**40, -(2**40)]), constant("int16", 3, 5), constant("int8", 40, 39),
                    constant("int48", 0), ZERO8], i8([3, -10]),
        **RESCALE | {"scale32": False, "per_channel": True}),
    "pad": example(
        "pad", [i8([[1]]), constant("shape", 1, 0, 0, 1), constant("int8", 9)],
        i8([[9, 9], [1, 9]])),
    "reshape to rank 0": example("reshape", [f32([[4]]), constant("shape")], f32(4)),
    "slice": example(
        "slice", [i8([1, 2, 3, 4]), constant("shape", 1), constant("shape", 2)], i8([2, 3])),
    "tile": example("tile", [i8([[1, 2]]), constant("shape", 1, 2)], i8([[1, 2, 1, 2]])),
    "concat": example("concat", [i8([[1]]), i8([[2, 3]])], i8([[1, 2, 3]]), axis=1),
    "reverse": example("reverse", [i8([[1, 2], [3, 4]])], i8([[3, 4], [1, 2]]), axis=0),
    "transpose": example(
        "transpose", [i8([[[1, 2, 3], [4, 5, 6]]])], i8([[[1, 4]], [[2, 5]], [[3, 6]]]),
        perms=[2, 0, 1]),
    "gather": example(
        "gather", [i8([[[1], [2]], [[3], [4]]]), tensor("int32", [[1], [0]], name="indices")],
        i8([[[2]], [[3]]])),
    "scatter": example(
        "scatter", [i8([[[1], [2], [3]]]), tensor("int32", [[2, 0]], name="indices"),
                    i8([[[8], [9]]])], i8([[[9], [2], [8]]])),
    "const of int48": example("const", [], i48([-(2**47)]), values=[-(2**47)]),
    "const of fp8": example("const", [], tensor("float8_e5m2", -inf), values=-inf),
    "an empty const_shape": example("const_shape", [], dims([]), values=[]),
    "div_ceil_shape": example(
        "div_ceil_shape", [dims([0, 7, HIGH]), dims([3, 7, 2])], dims([0, 1, 2**30])),
    "log2_ceil_shape": example("log2_ceil_shape", [dims([1, 4, 5, HIGH])], dims([0, 2, 3, 31])),
    "log2_floor_shape": example("log2_floor_shape", [dims([1, 7, HIGH])], dims([0, 2, 30])),
    "concat_shape": example("concat_shape", [dims([1]), dims([2, 3])], dims([1, 2, 3])),
    "slice_shape": example(
        "slice_shape", [dims([4, 5, 6]), constant("int32", 1), constant("int32", 2)], dims([5, 6])),
    "dim": example("dim", [ones("int8", 2, 3)], dims([3]), axis=1),
    "assert_equal_shape lets 1 broadcast": example(
        "assert_equal_shape", [dims([1, 3]), dims([2, 1])], allow_broadcast=True),
}

OURS = {
    "stack of scalars": example("stack", [u8(1), u8(200)], u8([1, 200]), axis=0),
    "gemmlowp shares B": example(
        "gemmlowp", [u8([[[255]], [[0]]]), i8([[[-128]]]), i32([1]), constant("uint8", 1),
                     constant("int8", 2)], i32([[[-33019]], [[131]]])),
    "gemmlowp requantises by column": example(
        "gemmlowp", [u8([[[10]]]), u8([[[1, 100]]]), i32([0, 0]), constant("uint8", 0),
                     constant("uint8", 0), constant("int32", 2**30, 2**30),
                     constant("int8", 32, 31), constant("uint8", 128)], u8([[[131, 250]]]),
        rounding_mode="SINGLE_ROUND", min_val=0, max_val=250),
    "quantized_sub saturates": example(
        "quantized_sub", [u8([0, 30, 255]), u8([3])], u8([0, 29, 255]),
        output_scale=0.25, output_zp=5, **QUANTIZED),
    "quantized_greater compares reals": example(
        "quantized_greater", [i8([14, 15]), i8([2])], b([False, True]), **QUANTIZED),
}
# fmt: on


def _broken(name, *, outputs=None, inputs=None, **attrs):
    """An example's node with some attributes, inputs (by position) or its outputs replaced."""
    node = (TOSA | OURS)[name].node
    operands = [(inputs or {}).get(index, each) for index, each in enumerate(node.inputs)]
    return node_of(node.op, operands, outputs or node.outputs, **node.attrs | attrs)


_ADD, _CONV = "add broadcasts both ways", "conv2d pads with the zero point"
_POOL, _RESIZE = "max_pool2d sees no padding", "bilinear resize leaves integers scaled"

# Each with a part of the reason that our own inference gives.
INVALID_TOSA = {
    "differ in rank": _broken(_ADD, inputs={0: i32([1, 2])}),
    "do not broadcast": _broken(_ADD, inputs={0: ones("int32", 2, 3)}),
    "but must have": _broken(_ADD, outputs=[ones("int32", 2, 3)]),
    "neither may be NaN": _broken("clamp turns an ignored NaN into its lower end", min_val=nan),
    "axis 1 is outside": _broken("argmax takes the first NaN", axis=1),
    "with C=2": _broken("matmul subtracts zero points", inputs={1: ones("int8", 1, 3, 1)}),
    "0 unless it is int8": _broken("matmul fills int48", inputs={2: constant("int16", 1)}),
    "stride must be 1 or more": _broken(_CONV, stride=[0, 1]),
    "do not end on the last position": _broken(_CONV, stride=[1, 3], outputs=[i32([0], ROW)]),
    "bias must have": _broken(_CONV, inputs={2: i32([1, 2])}),
    "smaller than the kernel": _broken(_POOL, pad=[0, 0, 2, 0]),
    "cut off a whole kernel": _broken(
        "transpose_conv2d overlaps, crops and pads", out_pad=[0, 0, -3, 3]
    ),
    "powers of two": _broken("rfft2d keeps half", inputs={0: ones("float32", 1, 1, 5)}),
    "an offset must be": _broken(
        _RESIZE, inputs={2: constant("shape", 0, -3), 3: constant("shape", 0, -1)}
    ),
    "DOUBLE_ROUND needs scale32": _broken(
        "rescale of int48 by channel", rounding_mode="DOUBLE_ROUND"
    ),
    "0 or 32768": _broken("rescale reads unsigned bits", inputs={3: constant("int16", 1)}),
    "both be unsigned": _broken("rescale reads unsigned bits", output_unsigned=True),
    "must not be negative": _broken("pad", inputs={1: constant("shape", 2, -1, 0, 1)}),
    "differ in size": _broken("reshape to rank 0", inputs={0: f32([1, 2])}),
    "leave an axis": _broken("slice", inputs={1: constant("shape", 3)}),
    "each axis once": _broken("transpose", perms=[2, 0, 0]),
    r"must be \[1, any\]": _broken("concat", inputs={1: ones("int8", 2, 2)}),
    "with L=3": _broken("div_ceil_shape", inputs={1: dims([1, 2])}),
    "leave a shape": _broken("slice_shape", inputs={1: constant("int32", 2)}),
}

INVALID_OURS = {
    "differ in shape": _broken("stack of scalars", inputs={1: u8([1])}),
    "B's batch": _broken("gemmlowp shares B", inputs={1: ones("int8", 3, 1, 1)}),
    "min_val exceeds": _broken("gemmlowp requantises by column", min_val=251),
    "scale must be positive": _broken("quantized_sub saturates", output_scale=0.0),
    "zp is outside int8": _broken("quantized_greater compares reals", input2_zp=128),
}
