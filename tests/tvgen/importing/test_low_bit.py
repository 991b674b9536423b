"""Quantised nodes that stay whole."""

import numpy as np
import pytest

SCALES = {"xs": np.float32(0.5), "xz": np.uint8(3), "ys": np.float32(1 / 256), "yz": np.uint8(0)}


def n_bits(onnx_file, inputs, bits=4):
    node = f"com.microsoft.MatMulNBits<K=40, N=6, bits={bits}, block_size=16>({inputs})"
    weights = {"w": np.ones((6, 3, 2 * bits), np.uint8), "s": (6, 3), "bias": (6,)}
    weights |= {"z": np.ones((6, 2), np.uint8), "order": np.zeros(40, np.int32)}
    return onnx_file("float[2,5,40] x", f"p = {node}  y = Exp(p)", **weights)


def test_mat_mul_n_bits_is_a_block_product(onnx_file, imported):
    case = {"T": "float32", "TS": "float32", "M": 10, "K": 40, "N": 6, "block": 16}
    assert imported(n_bits(onnx_file, "x, w, s", 8)).cases == {
        "block_matmul": [case | {"TW": "uint8", "zero_pointed": False}],
        "exp": [{"T": "float32", "shape": [2, 5, 6]}],
    }
    found = imported(n_bits(onnx_file, "x, w, s, z, , bias"))
    assert found.cases["block_matmul"] == [case | {"TW": "uint4", "zero_pointed": True}]
    assert found.cases["add"] == [{"T": "float32", "shape1": [2, 5, 6], "shape2": [1, 1, 6]}]
    assert len(found.built("block_matmul")[0].subject.inputs) == 4


@pytest.mark.parametrize(
    ("inputs", "bits", "reason"), [("x, w, s", 2, "4 or 8 bits"), ("x, w, s, z, order", 4, "g_idx")]
)
def test_other_forms_of_it_are_named(onnx_file, imported, inputs, bits, reason):
    found = imported(n_bits(onnx_file, inputs, bits))
    assert found.cases.keys() == {"exp"} and reason in found.output


@pytest.mark.parametrize(
    "body",
    [
        "y = com.microsoft.QLinearSoftmax<axis=1, opset=13>(p, xs, xz, ys, yz)",
        "a = DequantizeLinear(p, xs, xz)  s = Softmax<axis=1>(a)  y = QuantizeLinear(s, ys, yz)",
    ],
)
def test_a_quantised_softmax_has_its_axis_last(onnx_file, imported, body):
    body = f"p = MaxPool<kernel_shape=[1, 1]>(x)  {body}"
    found = imported(onnx_file("uint8[1,3,5,7] x", body, outputs="uint8 y", **SCALES))
    assert found.cases["quantized_softmax"] == [{"outer": [1, 5, 7], "C": 3, "input_scale": 0.5}]


def test_weights_with_a_zero_point_leave_a_convolution_in_steps(onnx_file, imported):
    weights = SCALES | {"w": np.ones((4, 3, 1, 1), np.uint8)}
    body = "y = QLinearConv(x, xs, xz, w, ys, xz, xs, yz)"
    cases = imported(onnx_file("uint8[1,3,5,7] x", body, outputs="uint8 y", **weights)).cases
    assert cases.keys() == {"conv2d", "rescale"} and cases["conv2d"][0]["weight_zp"] == 3 - 128


@pytest.mark.tools
def test_a_grouped_uint8_convolution_keeps_its_groups_and_its_activation(flat, imported):
    x, y = flat.input((1, 6, 6, 4), "uint8", 0.5, 200), flat.tensor((1, 2, 2, 6), "uint8", 0.25, 9)
    weight = flat.constant(np.ones((6, 3, 3, 2)), "uint8", scale=2**-7, zero_point=128)
    window = {"options": "Conv2D", "padding": 1, "strideH": 2, "strideW": 2}
    flat.node("CONV_2D", [x, weight, -1], y, **window, fusedActivationFunction=3)
    found = imported(flat.save())
    (case,) = found.built("quantized_conv2d")
    attrs, inputs = case.subject.attrs, case.subject.inputs
    # ReLU6 ends 24 steps of 0.25 above the zero point, and 0.5 * 2**-7 / 0.25 is 2**-6.
    assert (attrs["groups"], attrs["min_val"], attrs["max_val"]) == (2, 9, 33)
    assert [operand.value.item() for operand in inputs[3:]] == [200, 2**30, 36, 9]
    assert (str(inputs[0]), found.cases.keys()) == ("uint8[1, 6, 6, 4]", {"quantized_conv2d"})
