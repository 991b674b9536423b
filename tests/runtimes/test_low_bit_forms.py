"""The forms that ONNX and LiteRT get for the low-bit operators, on results worked by hand."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from tvcheck.backends.litert import LiteRT
from tvcheck.backends.onnxruntime import OnnxRuntime
from tvcore.formats.onnx import differences, feeds, to_model
from tvcore.model.case import DataSet
from worked_examples import constant, example, f32, i8, tensor

pytestmark = pytest.mark.tools

ROW = (1, 1, -1, 2)
BACKENDS = {
    "onnx": OnnxRuntime,
    "xnnpack": LiteRT,
    "builtin": lambda: LiteRT("builtin"),
}


def convolution(type, groups, shifts, right, bias=(4, -8), **more):
    """Less the zero point, the pixels are (4, 8) and (12, 16), after one pixel of padding."""
    zero = 100 if type == "uint8" else -28
    weight = np.reshape([[1, 2, 3, 4], [-1, 0, 0, 2]], (2, 1, 2, 2))[..., : 2 // groups]
    inputs = [
        tensor(type, np.add([4, 8, 12, 16], zero), ROW),
        tensor("int8", weight, name="weight"),
        tensor("int32", bias, name="bias"),
        constant(type, zero),
        constant("int32", *[2**30] * len(shifts)),
        constant("int8", *shifts),
        constant(type, 10),
    ]
    limits = np.iinfo(type)
    attrs = {"groups": groups, "pad": [0, 0, 1, 0], "stride": [1, 1], "dilation": [1, 1]}
    attrs |= {"rounding_mode": "SINGLE_ROUND", "min_val": limits.min, "max_val": limits.max}
    return example("quantized_conv2d", inputs, tensor(type, right, ROW), **attrs | more)


# With the bias, the sums are (48, 8) and (124, 20); depthwise, (16, -8) and (44, -16).
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("type", ["int8", "uint8"])
@pytest.mark.parametrize(
    ("groups", "shifts", "right", "limits"),
    [
        (1, [32], [22, 12, 41, 15], {}),
        (1, [32, 31], [22, 14, 41, 20], {}),
        (2, [32, 31], [14, 6, 21, 2], {}),
        (2, [32], [14, 10, 21, 10], {"min_val": 10}),
    ],
)
def test_a_convolution_pads_with_its_zero_point_and_requantises(
    backend, type, groups, shifts, right, limits
):
    worked = convolution(type, groups, shifts, right, **limits)
    worked.check(worked.run(BACKENDS[backend]()))


def test_limits_that_no_activation_has_are_a_clamp_of_their_own():
    worked = convolution("int8", 2, [32], [14, 8, 20, 7], min_val=7, max_val=20)
    for backend in OnnxRuntime(), LiteRT("builtin"):
        worked.check(worked.run(backend))
    with pytest.raises(NotImplementedError, match="does not take MAXIMUM, MINIMUM"):
        worked.run(LiteRT())


@pytest.mark.parametrize(
    ("bias", "rounding_mode", "met"),
    [
        (5, "SINGLE_ROUND", 0),
        (6, "SINGLE_ROUND", 1),
        (5, "DOUBLE_ROUND", 1),
        (4, "DOUBLE_ROUND", 0),
    ],
)
def test_a_convolution_is_exported_unless_a_result_may_round_another_way(bias, rounding_mode, met):
    # The first channel's results are (44 + bias) / 4 and (120 + bias) / 4.
    worked = convolution("int8", 1, [32], [0] * 4, (bias, -8), rounding_mode=rounding_mode)
    assert len(differences(worked.node, DataSet("", tuple(worked.inputs), ()))) == met


# At this scale one step doubles a weight, so the shares are 1/2, 1/4, 1/8 and 1/8.
SOFTMAX = example(
    "quantized_softmax", [i8([[7, 6, 5, 5]])], i8([[0, -64, -96, -96]]), input_scale=0.6931472
)


@pytest.mark.parametrize("backend", ["onnx", "builtin"])
def test_a_softmax_is_in_steps_of_one_256th(backend):
    SOFTMAX.check(SOFTMAX.run(BACKENDS[backend]()))


def product(type, codes, scale_type, zero_points, right, block=16):
    """Three inputs of 127 meet three codes: two in the first block, one in a short third."""
    input, weight = np.zeros((2, 1, 2 * block + 1))
    input[0, [0, 1, -1]], weight[0, [0, 1, -1]] = 127, codes
    inputs = [f32(input), tensor(type, weight), tensor(scale_type, [[0.5, 8, 2]])]
    inputs += [tensor(type, [zero_points])] if zero_points else []
    return example("block_matmul", inputs, f32([[127 * right]]), block=block)


INTEGER_PRODUCTS = [
    product("uint4", [1, 15, 9], "float32", None, (-7 + 7) / 2 + 2),
    product("uint4", [1, 15, 9], "float32", [2, 0, 12], (-1 + 13) / 2 - 3 * 2),
    product("uint8", [0, 130, 255], "float32", None, (-128 + 2) / 2 + 127 * 2, block=32),
    product("uint8", [0, 130, 255], "float32", [2, 0, 250], (-2 + 128) / 2 + 5 * 2),
]


@pytest.mark.parametrize("level", ["0", "4"])
@pytest.mark.parametrize("worked", INTEGER_PRODUCTS)
def test_mat_mul_n_bits_gets_packed_codes(worked, level):
    worked.check(worked.run(OnnxRuntime(accuracy_level=level)))


def test_level_four_quantises_the_input_and_declares_it():
    worked = product("uint4", [8, 9, 8], "float32", None, 0)
    worked.inputs[0][0, 1] = 0.25  # Beside 127, eight bits lose it.
    exact, coarse = OnnxRuntime(), OnnxRuntime(accuracy_level="4")
    assert (exact.precision, worked.run(exact)[0].item()) == ([], 0.125)
    assert (coarse.precision, worked.run(coarse)[0].item()) == (["block_matmul=int8"], 0)
    assert coarse.describe().endswith("accuracy_level=4")


@pytest.mark.parametrize(
    "worked",
    [
        SOFTMAX,
        convolution("uint8", 1, [32, 31], [22, 14, 41, 20]),
        *INTEGER_PRODUCTS,
        product("float4_e2m1", [0.5, -6, 3], "float8_e8m0", None, -5.5 / 2 + 6, block=32),
        product("float8_e4m3", [0.5, -6, 448], "float32", None, -5.5 / 2 + 896, block=3),
    ],
)
def test_an_exported_model_has_only_onnxs_own_operators(worked):
    model = to_model(worked.node)
    onnx.checker.check_model(model, full_check=True)
    assert {node.domain for node in model.graph.node} == {""}
    worked.check(ReferenceEvaluator(model).run(None, feeds(worked.node, worked.inputs)))
