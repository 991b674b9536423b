"""A case must compute what the model's node does, so the model's own runtime judges it."""

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

pytestmark = pytest.mark.tools

SAME, VALID = 0, 1


def first_set(found, op):
    """The inputs and the result of the one case for `op`."""
    (case,) = found.built(op)
    return case.data[0].inputs, case.data[0].outputs[0].value.astype(np.float32)


def uncut(found, x, shape):
    """The model's input. Pixels that the case cut off are huge, so no window may read them."""
    assert ("slice" in found.cases) == (x.shape != shape)
    whole = np.full(shape, 1e6, np.float32)
    whole[tuple(map(slice, x.shape))] = x
    return whole


def by_onnx(path, x, **others):
    feeds = {name: np.ascontiguousarray(each) for name, each in others.items()}
    (y,) = onnxruntime.InferenceSession(path).run(None, {"x": np.moveaxis(x, -1, 1), **feeds})
    return np.moveaxis(y, 1, -1)


def by_litert(path, *inputs):
    runtime = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    runtime.allocate_tensors()
    for details, each in zip(runtime.get_input_details(), inputs, strict=True):
        runtime.set_tensor(details["index"], np.ascontiguousarray(each))
    runtime.invoke()
    return runtime.get_tensor(runtime.get_output_details()[0]["index"])


def assert_same(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    "attrs",
    [
        "pads=[1, 0, 2, 1], dilations=[2, 1]",
        "strides=[2, 2], pads=[1, 1, 1, 1]",
        "strides=[3, 4]",
        'strides=[2, 2], auto_pad="SAME_UPPER"',
        'strides=[2, 2], auto_pad="SAME_LOWER"',
        'strides=[4, 5], auto_pad="SAME_UPPER"',
    ],
)
def test_an_onnx_convolution_keeps_its_result(onnx_file, imported, attrs):
    inputs = "float[1,3,8,9] x, float[4,3,3,2] w, float[4] b"
    found = imported(model := onnx_file(inputs, f"y = Conv<{attrs}>(x, w, b)"))
    (x, w, b, *_), y = first_set(found, "conv2d")
    assert_same(y, by_onnx(model, uncut(found, x, (1, 8, 9, 3)), w=np.moveaxis(w, -1, 1), b=b))


def test_a_grouped_convolution_keeps_the_pixels_that_it_does_not_read(onnx_file, imported):
    inputs = "float[1,4,8,9] x, float[6,2,3,2] w, float[6] b"
    model = onnx_file(inputs, "y = Conv<group=2, strides=[3, 4], pads=[1, 0, 0, 0]>(x, w, b)")
    (x, w, b), y = first_set(imported(model), "grouped_conv2d")
    assert_same(y, by_onnx(model, x, w=np.moveaxis(w, -1, 1), b=b))


def test_a_group_for_each_channel_is_depthwise(onnx_file, imported):
    inputs = "float[1,3,5,6] x, float[6,1,3,2] w, float[6] b"
    model = onnx_file(inputs, "y = Conv<group=3>(x, w, b)")
    (x, w, b, *_), y = first_set(imported(model), "depthwise_conv2d")
    assert_same(y, by_onnx(model, x, w=w.transpose(2, 3, 0, 1).reshape(6, 1, 3, 2), b=b))


@pytest.mark.parametrize(
    "attrs",
    [
        "pads=[1, 0, 0, 1], output_padding=[1, 0]",
        'auto_pad="SAME_UPPER"',
        'auto_pad="SAME_LOWER"',
        "output_shape=[8, 14]",
    ],
)
def test_an_onnx_transposed_convolution_keeps_its_result(onnx_file, imported, attrs):
    inputs = "float[1,3,4,5] x, float[3,2,3,4] w, float[2] b"
    model = onnx_file(inputs, f"y = ConvTranspose<strides=[2, 3], {attrs}>(x, w, b)")
    (x, w, b, *_), y = first_set(imported(model), "transpose_conv2d")
    assert_same(y, by_onnx(model, x, w=w.transpose(3, 0, 1, 2), b=b))


@pytest.mark.parametrize("node,op", [("MaxPool", "max_pool2d"), ("AveragePool", "avg_pool2d")])
@pytest.mark.parametrize("attrs", ["ceil_mode=0", "ceil_mode=1", "pads=[1, 1, 1, 1]"])
def test_an_onnx_pool_keeps_its_result(onnx_file, imported, node, op, attrs):
    body = f"y = {node}<kernel_shape=[3, 2], strides=[2, 2], {attrs}>(x)"
    found = imported(model := onnx_file("float[1,3,8,9] x", body))
    (x, *_), y = first_set(found, op)
    assert_same(y, by_onnx(model, uncut(found, x, (1, 8, 9, 3))))


@pytest.mark.parametrize("grid", ["half_pixel", "asymmetric", "align_corners"])
@pytest.mark.parametrize("how", ["linear", "floor", "ceil", "round_prefer_floor"])
def test_an_onnx_resize_keeps_its_result(onnx_file, imported, grid, how):
    mode = 'mode="linear"' if how == "linear" else f'nearest_mode="{how}"'
    body = f'y = Resize<{mode}, coordinate_transformation_mode="{grid}">(x, , , sizes)'
    model = onnx_file("float[1,2,5,6] x", body, sizes=[1, 2, 10, 3])
    (x, *_), y = first_set(imported(model), "resize")
    assert_same(y, by_onnx(model, x))


@pytest.mark.parametrize("padding,size", [(SAME, (4, 3)), (VALID, (3, 2))])
def test_a_tflite_convolution_keeps_its_result(flat, imported, padding, size):
    inputs = [flat.input(shape) for shape in ((1, 8, 9, 3), (4, 3, 3, 3), (4,))]
    window = {"padding": padding, "strideH": 2, "strideW": 3, "dilationWFactor": 2}
    flat.node("CONV_2D", inputs, flat.tensor((1, *size, 4)), options="Conv2D", **window)
    found = imported(flat.save())
    (x, w, b, *_), y = first_set(found, "conv2d")
    assert_same(y, by_litert(flat.save(), uncut(found, x, (1, 8, 9, 3)), w, b))


@pytest.mark.parametrize("padding,size", [(SAME, (8, 15)), (VALID, (9, 16))])
def test_a_tflite_transposed_convolution_keeps_its_result(flat, imported, padding, size):
    w, x, b = (flat.input(shape) for shape in ((2, 3, 4, 3), (1, 4, 5, 3), (2,)))
    shape, window = (1, *size, 2), {"padding": padding, "strideH": 2, "strideW": 3}
    inputs = [flat.constant(shape), w, x, b]
    flat.node("TRANSPOSE_CONV", inputs, flat.tensor(shape), options="TransposeConv", **window)
    (x, w, b, *_), y = first_set(imported(flat.save()), "transpose_conv2d")
    assert_same(y, by_litert(flat.save(), w, x, b))


@pytest.mark.parametrize("grid", [{}, {"alignCorners": True}, {"halfPixelCenters": True}])
@pytest.mark.parametrize("how", ["Bilinear", "Nearest_Neighbor"])
def test_a_tflite_resize_keeps_its_result(flat, imported, grid, how):
    inputs, y = [flat.input((1, 5, 6, 2)), flat.constant([10, 3])], flat.tensor((1, 10, 3, 2))
    flat.node(f"RESIZE_{how.upper()}", inputs, y, options=f"Resize{how.replace('_', '')}", **grid)
    (x, *_), y = first_set(imported(flat.save()), "resize")
    assert_same(y, by_litert(flat.save(), x))
