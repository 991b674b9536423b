import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest

from tvcheck.backends.opencl import OpenCL
from tvcheck.backends.opencl.families import program_for
from tvcheck.backends.opencl.source import render
from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES

NAN, INF = math.nan, math.inf
GUARD = 0x5A


@pytest.fixture(scope="module")
def backend():
    return OpenCL()


def tensor(type, values, shape=None):
    array = np.array(values).astype(TYPES[type].dtype)
    array = array if shape is None else array.reshape(shape)
    return Operand("input", array.shape, type, array)


def i8(values, shape=None):
    return tensor("int8", values, shape)


def i32(values, shape=None):
    return tensor("int32", values, shape)


def f32(values, shape=None):
    return tensor("float32", values, shape)


def dims(*values):
    return tensor("shape", values)


def padded(values):
    """A copy with guards, an odd offset, and three elements of padding after each row."""
    *outer, width = values.shape or (1,)
    count = math.prod(outer) * (width + 3)
    memory = np.full((count + 34) * values.itemsize, GUARD, np.uint8).view(values.dtype)
    rows = memory[17 : 17 + count].reshape(*outer, width + 3)
    view = rows[..., :width] if values.ndim else rows[:1].reshape(())
    view[...] = values
    return view


def node_of(op, inputs, outputs, **attrs):
    return Node(op, attrs, tuple(inputs), tuple(replace(each, value=None) for each in outputs))


def case(op, inputs, *outputs, **attrs):
    node = node_of(op, inputs, outputs, **attrs)
    return pytest.param(node, outputs, id="-".join([op, *(each.type for each in outputs[:1])]))


def compute(backend, node):
    outputs = [np.zeros(each.shape, each.dtype) for each in node.outputs]
    backend.prepare(node)([each.value.copy() for each in node.inputs], outputs)
    return outputs


def rescale(values, multiplier, shift, zero_points, expected, **attrs):
    inputs = [values, multiplier, i8(shift), tensor(values.type, zero_points[:1])]
    defaults = {"rounding_mode": "SINGLE_ROUND", "input_unsigned": False, "output_unsigned": False}
    output_zp = tensor(expected.type, zero_points[1:])
    return case("rescale", [*inputs, output_zp], expected, **defaults | attrs)


ZERO = i8([0])
GRID = i8([[1, 2, 3], [4, 5, 6]])
IMAGE = i8(range(1, 10), (1, 3, 3, 1))
GEMM = [tensor("uint8", [[[255, 130]], [[128, 129]]]), i8([[[1, 2], [3, 4]]]), i32([10, -10])]
GEMM += [tensor("uint8", [128]), i8([1])]
ENCODINGS = {"input1_scale": 0.5, "input1_zp": 128, "input2_scale": 0.25, "input2_zp": 0}

# fmt: off
CASES = [
    case("sub", [i32([[10], [20]]), i32([[1, 2, 3]])], i32([[9, 8, 7], [19, 18, 17]])),
    case("add", [i32(2), i32(3)], i32(5)),
    case("mul", [i32([-(2**31), 2**30]), i32([-(2**31), 4]), i8([63])], i32([1, 0])),
    case("mul", [i32([2**16 + 1]), i32([2**16]), ZERO], i32([2**16])),
    case("arithmetic_right_shift", [i8([-5, 5, 7]), i8([1, 1, 0])], i8([-2, 3, 7]), round=True),
    case("logical_right_shift", [i8([-128]), i8([7])], i8([1])),
    case("negate", [i8([-128, 5]), i8([1]), i8([2])], i8([127, -2])),
    case("table", [i8([-128, 127]), i8(range(127, -129, -1))], i8([127, -128])),
    case("maximum", [f32([NAN, 1, 2]), f32([3, NAN, 1])], f32([3, 1, 2]), nan_mode="IGNORE"),
    case("clamp", [f32([NAN, -INF, 7])], f32([NAN, 0, 6]),
         min_val=0, max_val=6, nan_mode="PROPAGATE"),
    case("reciprocal", [f32([4, 0, -INF])], f32([0.25, INF, 0])),
    case("pow", [f32([0, 5, 1]), f32([2, 0, 1e30])], f32([0, 1, 1])),
    case("logical_xor", [tensor("bool", [0, 1, 1]), tensor("bool", [1, 1, 0])],
         tensor("bool", [1, 0, 1])),
    case("quantized_add", [tensor("uint8", [130, 255, 0]), tensor("uint8", [8, 255, 0])],
         tensor("uint8", [16, 255, 0]), **ENCODINGS, output_scale=0.5, output_zp=10),
    case("cast", [f32([2.5, -3.5, 3e9, -INF])], i32([2, -4, 2**31 - 1, -(2**31)])),
    case("cast", [f32([17, 19, 464, 465, 3 * 2**-10, -INF])],
         tensor("float8_e4m3", [16, 20, 448, NAN, 2**-8, NAN])),
    case("cast", [tensor("float8_e5m2", [2**-16, -57344, INF, NAN])],
         f32([2**-16, -57344, INF, NAN])),
    case("cast", [i32([2**30 + 2**22 + 1, 257])], tensor("bfloat16", [2**30 + 2**23, 256])),
    rescale(i32([1, -1, 2**30]), i32([2**30]), [32], [0, 0], i8([1, 0, 127]),
            rounding_mode="DOUBLE_ROUND"),
    rescale(i8([[-1, -1]]), tensor("int16", [1, 8]), [2, 2], [-128, -56], i8([[-24, -1]]),
            input_unsigned=True, output_unsigned=True),
    case("div_ceil_shape", [dims(7, 2**31 - 1), dims(2, 2)], dims(4, 2**30)),
    case("log2_ceil_shape", [dims(1, 8, 9)], dims(0, 3, 4)),
    case("add_shape", [dims(), dims()], dims()),
    case("dim", [GRID], dims(3), axis=1),
    case("slice_shape", [dims(5, 6, 7), i32([1]), i32([2])], dims(6, 7)),
    case("const", [], GRID, values=[[1, 2, 3], [4, 5, 6]]),
    case("reshape", [GRID, dims(3, 2)], i8([[1, 2], [3, 4], [5, 6]])),
    case("reverse", [GRID], i8([[3, 2, 1], [6, 5, 4]]), axis=1),
    case("slice", [GRID, dims(1, 1), dims(1, 2)], i8([[5, 6]])),
    case("tile", [i8([[1, 2]]), dims(2, 2)], i8([[1, 2, 1, 2], [1, 2, 1, 2]])),
    case("pad", [i8([[1, 2]]), dims(1, 0, 0, 1), i8([9])], i8([[9, 9, 9], [1, 2, 9]])),
    case("concat", [i8([[k], [-k]]) for k in range(64)],
         i8([range(64), range(0, -64, -1)]), axis=1),
    case("stack", [i8([1, 2]), i8([3, 4])], i8([[1, 3], [2, 4]]), axis=1),
    case("select", [tensor("bool", [[1], [0]]), GRID, i8([[7]])], i8([[1, 2, 3], [7, 7, 7]])),
    case("gather", [i8(range(6), (1, 3, 2)), i32([[2, 0]])], i8([[[4, 5], [0, 1]]])),
    case("scatter", [i8(range(6), (1, 3, 2)), i32([[1]]), i8([[[8, 9]]])],
         i8([[[0, 1], [8, 9], [4, 5]]])),
    case("matmul", [tensor("float16", [[[1, 2]]]), tensor("float16", [[[3, 4], [5, 0.5]]]),
                    tensor("float16", [0]), tensor("float16", [0])], f32([[[13, 5]]])),
    case("gemmlowp", GEMM, i32([[[14, 123]], [[12, -7]]])),
    case("gemmlowp", [*GEMM, i32([2**30, 2**30]), i8([31, 30]), tensor("uint8", [3])],
         tensor("uint8", [[[10, 100]], [[9, 1]]]),
         rounding_mode="SINGLE_ROUND", min_val=1, max_val=100),
    case("conv2d", [IMAGE, i8([1, 2, 3, 4], (1, 2, 2, 1)), i32([100]), i8([1]), ZERO],
         i32([108, 163], (1, 2, 1, 1)), pad=[1, 0, 0, 0], stride=[2, 1], dilation=[1, 2]),
    case("conv3d", [i8([1, 2, 3], (1, 3, 1, 1, 1)), i8([2, 11], (1, 2, 1, 1, 1)), i32([0]), ZERO,
                    i8([1])], i32([21, 32, 3], (1, 3, 1, 1, 1)),
         pad=[0, 1, 0, 0, 0, 0], stride=[1, 1, 1], dilation=[1, 1, 1]),
    case("depthwise_conv2d", [i8([1, 10], (1, 1, 1, 2)), i8([1, 2, 3, 4], (1, 1, 2, 2)),
                              i32([0, 0, 0, 1]), ZERO, ZERO], i32([1, 2, 30, 41], (1, 1, 1, 4)),
         pad=[0, 0, 0, 0], stride=[1, 1], dilation=[1, 1]),
    case("transpose_conv2d", [i8([1, 10], (1, 1, 2, 1)), i8([1, 2, 3], (1, 1, 3, 1)), i32([0]),
                              ZERO, ZERO], i32([2, 13, 20, 30, 0], (1, 1, 5, 1)),
         out_pad=[0, 0, -1, 1], stride=[1, 2]),
    case("max_pool2d", [i8(range(-1, -10, -1), (1, 3, 3, 1))], i8([-1, -2, -4, -5], (1, 2, 2, 1)),
         kernel=[2, 2], stride=[2, 2], pad=[1, 0, 1, 0], nan_mode="PROPAGATE"),
    case("avg_pool2d", [IMAGE, i8([1]), i8([10])], i8([10, 12, 15, 16], (1, 2, 2, 1)),
         kernel=[2, 2], stride=[2, 2], pad=[1, 0, 1, 0]),
    case("resize", [i8([0, 8], (1, 1, 2, 1)), dims(1, 1, 4, 2), dims(0, -1), dims(0, 1)],
         i32([0, 8, 24, 32], (1, 1, 4, 1)), mode="BILINEAR"),
    case("resize", [i8([3, 8], (1, 1, 2, 1)), dims(1, 1, 2, 1), dims(0, 0), dims(0, 0)],
         i8([3, 8, 8], (1, 1, 3, 1)), mode="NEAREST_NEIGHBOR"),
    case("reduce_sum", [f32([[1, 2], [3, 4]])], f32([[4, 6]]), axis=0),
    case("argmax", [f32([[NAN, -INF, -INF], [1, NAN, 2]])], i32([1, 2]), axis=1, nan_mode="IGNORE"),
    case("argmax", [f32([INF, NAN, NAN])], i32(1), axis=0, nan_mode="PROPAGATE"),
    case("rfft2d", [f32([[[1, 2, 3, 4]]])], f32([[[10, -2, -2]]]), f32([[[0, 2, 0]]])),
    case("fft2d", [f32([0, 1, 0, 0], (1, 4, 1)), f32([0, 2, 0, 0], (1, 4, 1))],
         f32([1, -2, -1, 2], (1, 4, 1)), f32([2, 1, -2, -1], (1, 4, 1)), inverse=True),
]
# fmt: on


@pytest.mark.parametrize(("node", "expected"), CASES)
def test_gives_hand_computed_values_in_padded_rows_and_writes_nothing_else(backend, node, expected):
    inputs = [padded(each.value) for each in node.inputs]
    outputs = [padded(np.full(each.shape, 77).astype(each.dtype)) for each in expected]
    backend.prepare(node)(inputs, outputs)
    for actual, operand in zip(inputs + outputs, node.inputs + expected, strict=True):
        np.testing.assert_array_equal(actual.astype(float), operand.value.astype(float))
        assert actual.base.tobytes() == padded(actual).base.tobytes()


@pytest.mark.parametrize("perms", [(2, 1, 0), (0, 2, 1), (1, 2, 0), (1, 0, 2)])
def test_transpose_handles_tails_behind_full_tiles(backend, perms):
    values = np.arange(9 * 3 * 19).reshape(9, 3, 19)
    expected = i32(values.transpose(perms))
    node = node_of("transpose", [i32(values)], [expected], perms=list(perms))
    np.testing.assert_array_equal(compute(backend, node)[0], expected.value)


def test_matmul_handles_tails_behind_full_tiles(backend):
    random = np.random.default_rng(1)
    a, b = random.integers(-128, 128, (2, 9, 17)), random.integers(-128, 128, (2, 17, 23))
    expected = i32((a - 3) @ (b + 5))
    node = node_of("matmul", [i8(a), i8(b), i8([3]), i8([-5])], [expected])
    np.testing.assert_array_equal(compute(backend, node)[0], expected.value)


def test_erf_is_within_five_ulp(backend):
    values = f32(np.concatenate([np.linspace(-5, 5, 20001), np.geomspace(1e-37, 1e38, 2000)]))
    exact = np.array([math.erf(each) for each in values.value])
    (actual,) = compute(backend, node_of("erf", [values], [values]))
    assert (abs(actual - exact) <= 5 * TYPES["float32"].ulp(exact)).all()


def test_an_output_may_be_an_input(backend):
    node = node_of("sub", [i32([[10, 20]]), i32([[1, 2], [3, 4]])], [i32([[0, 0], [0, 0]])])
    first, second = (padded(each.value) for each in node.inputs)
    backend.prepare(node)([first, second], [second])
    assert second.tolist() == [[9, 18], [7, 16]]


def test_threads_share_one_prepared_kernel(backend):
    kernel = backend.prepare(node_of("add", [i32([0]), i32([0])], [i32([0])]))

    def double(value):
        result = np.zeros(1, np.int32)
        kernel([np.int32([value]), np.int32([value])], [result])
        return result[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(double, range(500))) == list(range(0, 1000, 2))


def test_assert_equal_shape_raises_unless_the_shapes_broadcast(backend):
    inputs = [dims(2, 1), dims(2, 5)]
    assert compute(backend, node_of("assert_equal_shape", inputs, [], allow_broadcast=True)) == []
    with pytest.raises(ValueError, match="shapes differ"):
        compute(backend, node_of("assert_equal_shape", inputs, [], allow_broadcast=False))


def test_refuses_an_array_that_is_not_rows_of_one_pitch(backend):
    kernel = backend.prepare(node_of("identity", [GRID], [GRID]))
    with pytest.raises(ValueError, match="not dense rows"):
        kernel([np.asfortranarray(GRID.value)], [GRID.value.copy()])


def test_an_unknown_operator_is_unsupported(backend):
    with pytest.raises(NotImplementedError, match="custom"):
        backend.prepare(node_of("custom", [], []))


def test_sizes_and_types_of_one_width_share_a_source():
    small, large = f32([1]), i32(np.zeros((3, 70)))
    programs = [program_for(node_of("identity", [each], [each])) for each in (small, large)]
    assert programs[0].source == programs[1].source
    assert [each.launches[0].global_size for each in programs] == [64, 256]


def altered(old, new):
    class Altered(OpenCL):
        def build(self, source):
            return super().build(source.replace(old, new))

    return Altered()


def test_a_kernels_stray_writes_reach_the_host():
    copy = "output[at(output_rows, i)] = input[at(input_rows, i)];"
    stray = "output[at(output_rows, 0) - 1] = 1; ((global word_t *)input)[at(input_rows, 0)] = 2;"
    values, result = padded(np.int8([7])), padded(np.int8([7]))
    altered(copy, stray).prepare(node_of("identity", [ZERO], [ZERO]))([values], [result])
    assert (result.base[16], values[0]) == (1, 2)


def test_a_failed_build_carries_the_compilers_log():
    with pytest.raises(cl.Error, match="misspelt"):
        altered("get_global_id(0)", "misspelt").prepare(node_of("identity", [ZERO], [ZERO]))


@pytest.mark.parametrize("template", ["integer", "rescale"])
def test_the_integer_templates_compile_for_an_unsigned_type(template):
    assert OpenCL().build(render(template, T="uint8", M="int32")).num_kernels
