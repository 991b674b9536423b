"""Each stated difference of a runtime covers what its source allows, and nothing beside it."""

from math import inf, nan

import numpy as np
import pytest

from tiny_suites import exact
from tvcheck.backends.cpu import Cpu
from tvcheck.backends.litert import LiteRT
from tvcheck.backends.onnxruntime import OnnxRuntime, differences
from tvcheck.backends.torch import Torch
from tvcheck.compare.differences import covering
from tvcore.formats.alternatives import WINDOW_SUMS, window_sums
from tvcore.model.types import widen
from worked_examples import (
    CONV,
    POOL,
    QUARTER,
    RESCALE,
    ROW,
    TOSA,
    ZERO8,
    bf16,
    constant,
    example,
    f16,
    f32,
    i8,
    i32,
    node_of,
    tensor,
    u8,
)

pytestmark = pytest.mark.tools


class OnAGpu:
    def differences(self, node, inputs):
        return differences.differences(node, inputs, on_cpu=False)


def is_stated(backend, worked, values):
    """Say whether the backend's differences cover `values` in place of the example's result."""
    (right,), (output,) = worked.expected, worked.node.outputs
    wrong = {0: (exact(right, output.type), np.array(values, right.dtype).reshape(right.shape))}
    return covering(backend.differences(worked.node, worked.inputs), wrong) is not None


NANS = {"nan_mode": "PROPAGATE"}
PAIRS = {"kernel": [1, 2], "stride": [1, 2], "pad": [0, 0, 0, 0]}
ZERO, HALF_ZERO, UNSIGNED_ZERO = constant("float32", 0), constant("float16", 0), u8([0])
IN_FLOAT32 = CONV | {"acc_type": "FP32"}
HALVES = {"input1_scale": 0.5, "input2_scale": 0.5, "output_scale": 1}
HALVES |= {"input1_zp": 0, "input2_zp": 0, "output_zp": 0}
PRODUCT = {"rounding_mode": "SINGLE_ROUND", "min_val": -128, "max_val": 127}
NO_MARGIN = constant("shape", 0, 0)
ONLY_KEY = f32([3], (1, 1, 1, 1))


def convolved(input, filters, right, groups=1, shift=32):
    """A 1x1 quantized_conv2d with no bias and no zero points."""
    weight, zero = i8(filters, (len(filters), 1, 1, -1)), constant(input.type, 0)
    stage = zero, constant("int32", 2**30), constant("int8", shift), zero
    limits = np.iinfo(input.type)
    attrs = CONV | PRODUCT | {"groups": groups, "min_val": limits.min, "max_val": limits.max}
    inputs = [input, weight, i32([0] * len(filters)), *stage]
    return example("quantized_conv2d", inputs, right, **attrs)


# Each holds a worked example, a result that is allowed instead, and results that are not.
# fmt: off
BOTH = {
    "a NaN in a maximum": (
        example("maximum", [f32([nan, 1]), f32([2, 3])], f32([nan, 3]), **NANS),
        [2, 3], [12345, 3], [2, 1]),
    "a NaN in a clamp": (
        example("clamp", [f32([nan, 1])], f32([nan, 1]), min_val=0, max_val=6, **NANS),
        [6, 1], [5, 1], [6, 0]),
    "a NaN in a row": (
        example("reduce_max", [f32([[nan, 1], [2, 3]])], f32([[nan], [3]]), axis=1, **NANS),
        [1, 3], [2, 3], [1, 2]),
    "a NaN in argmax": (
        example("argmax", [f32([[nan, 1], [2, 3]])], i32([0, 1]), axis=1, **NANS),
        [1, 1], [2, 1], [1, 0]),
    "a NaN in a window": (
        example("max_pool2d", [f32([nan, 1, 2], ROW)], f32([nan, nan, 2, 2], ROW), **POOL, **NANS),
        [-inf, 1, 2, 2], [nan, 2, 2, 2], [nan, nan, nan, 2]),
    # The neighbours are 2**24 and 2**24 + 2**17, and the input is 1 past the middle.
    "two roundings": (
        example("cast", [i32([2**24 + 2**16 + 1])], bf16([2**24 + 2**17])),
        [2**24], [2**24 + 2**18]),
    "a mean of 2.5, and one of 4": (
        example("avg_pool2d", [i8([2, 3, 4, 4], ROW), ZERO8, ZERO8], i8([3, 4], ROW),
                acc_type="INT32", **PAIRS),
        [2, 4], [4, 4], [3, 3]),
    "0.5 and 1, rescaled": (
        example("rescale", [i8([2, 4]), *QUARTER, ZERO8, ZERO8], i8([1, 1]), **RESCALE),
        [0, 1], [2, 1], [1, 0]),
    # 127.5 becomes 128, which is stored as -128.
    "an unsigned tie": (
        example("rescale", [i32([510]), *QUARTER, constant("int32", 0), ZERO8], i8([-128]),
                **RESCALE | {"output_unsigned": True}),
        [127], [-127], [0]),
    "products of 2.5 and 5": (
        example("gemmlowp", [i8([[[2]]]), i8([[[5, 10]]]), i32([0, 0]), ZERO8, ZERO8, *QUARTER,
                             ZERO8], i8([[[3, 5]]]), **PRODUCT),
        [2, 5], [4, 5], [3, 4]),
    "convolved to 2.5 and 5": (convolved(i8([5, 10], ROW), [[2]], i8([3, 5], ROW)),
                               [2, 5], [4, 5], [3, 4]),
}
# In float16, 2048 + 1 + 1 stays 2048.
NARROW_SUM = (
    example("depthwise_conv2d", [f16([2048, 1, 1], ROW), f16([1, 1, 1], (1, 3, 1, 1)), f16([0]),
                                 HALF_ZERO, HALF_ZERO], f16([2050], ROW), **IN_FLOAT32),
    [2048], [2040], [inf])
# In float16, 60000 + 60000 - 60000 overflows.
OVERFLOWING_SUM = (
    example("depthwise_conv2d", [f16([6e4, 6e4, -6e4], ROW), f16([1, 1, 1], (1, 3, 1, 1)), f16([0]),
                                 HALF_ZERO, HALF_ZERO], f16([6e4], ROW), **IN_FLOAT32),
    [inf])
ONNX = {
    "a cast out of range": (example("cast", [f32([200, 100])], i8([127, 100])),
                            [-56, 100], [-56, 101]),
    "an overflow": (example("negate", [i8([-128, 1]), ZERO8, ZERO8], i8([127, -1])),
                    [-128, -1], [0, -1]),
    "a small sigmoid": (example("sigmoid", [f32([-17, -inf])], f32([4.14e-8, 0])),
                        [0, 0], [1e-6, 0], [-1e-8, 0]),
    "no tie": (example("rescale", [i8([2, 5]), *QUARTER, ZERO8, ZERO8], i8([1, 1]), **RESCALE),
               [0, 1], [1, 2]),
    # The first group is level, and the second is not.
    "a lost variance": (
        example("group_norm", [f32([999, 999, 1, 3], (1, 1, 1, 4)), f32([1] * 4), f32([0] * 4)],
                f32([0, 0, -1, 1], (1, 1, 1, 4)), groups=2, epsilon=1e-12),
        [nan, nan, -1, 1], [5, 5, -1, 1], [0, 0, nan, nan]),
}
# 255 * 127 * 2 is 64770, which saturates to 32767. The second column stays within 16 bits.
SATURATED = example(
    "gemmlowp", [u8([[[255, 255]]]), i8([[[127, 1], [127, 1]]]), i32([0, 0]), UNSIGNED_ZERO, ZERO8],
    i32([[[64770, 510]]]))
LITERT = {
    "sums of 1.5 and 2": (
        example("quantized_add", [i8([1, 2]), i8([2, 2])], i8([2, 2]), **HALVES),
        [1, 2], [3, 2], [2, 1]),
    # The second window is inf * 0, and the first a plain infinity.
    "a clipped NaN": (
        example("conv2d", [f32([inf, 1, 1, inf], ROW), f32([1, 0], ROW), f32([0]), ZERO, ZERO],
                f32([inf, nan], ROW), **IN_FLOAT32 | {"stride": [1, 2]}),
        [inf, -inf], [inf, 0], [-inf, nan]),
    "a clipped NaN in linear": (
        example("linear", [f16([[inf]]), f16([[1], [0]]), f16([0, 0])], f16([[inf, nan]]),
                activation="NONE"),
        [inf, -inf], [inf, 0], [-inf, nan]),
    "a narrow sum": NARROW_SUM,
    "a float16 GELU": (example("gelu", [f16([-8, -20])], f16([0, 0]), approximate="TANH"),
                       [-0.004, 0], [-0.02, 0], [0, -0.004]),
    # The first query sees no key, and the second sees one.
    "no key": (
        example("attention", [f32([1, 1], (1, 1, 2, 1)), ONLY_KEY, ONLY_KEY],
                f32([0, 3], (1, 1, 2, 1)), scale=1, softcap=0, causal=True, offset=-1, window=0),
        [nan, 3], [3, 3], [0, nan]),
    "an overflowing sum": OVERFLOWING_SUM,
}
TORCH = {
    "two roundings": BOTH["two roundings"],
    "a cast out of range": ONNX["a cast out of range"],
    "an overflow": ONNX["an overflow"],
    "a cast that saturates": (
        example("cast", [f32([-500, nan])], tensor("float8_e4m3", [nan, nan])),
        [-448, nan], [448, nan], [-448, 448]),
    "a step that overflows": (
        example("gelu", [f32([2e38, 1e38])], f32([2e38, 1e38]), approximate="NONE"),
        [inf, 1e38], [nan, 1e38], [inf, inf]),
}
# fmt: on
CASES = [
    pytest.param(backend, worked, allowed, faulty, id=f"{backend.__name__}: {name}")
    for backend, table in {
        OnnxRuntime: BOTH | ONNX,
        LiteRT: BOTH | LITERT,
        Torch: TORCH,
        OnAGpu: {"a narrow sum": NARROW_SUM, "an overflowing sum": OVERFLOWING_SUM},
    }.items()
    for name, (worked, allowed, *faulty) in table.items()
]


@pytest.mark.parametrize(("backend", "worked", "allowed", "faulty"), CASES)
def test_a_difference_does_not_cover_a_fault_beside_it(backend, worked, allowed, faulty):
    assert is_stated(backend(), worked, allowed)
    assert [values for values in faulty if is_stated(backend(), worked, values)] == []


@pytest.mark.parametrize("backend", [OnnxRuntime(), LiteRT("builtin")], ids=["onnx", "litert"])
def test_kernels_that_sum_in_float32_get_no_excuse_for_a_narrow_sum(backend):
    assert not is_stated(backend, *NARROW_SUM[:2])


def test_a_quantised_comparison_has_no_rounding_to_excuse():
    worked = example("quantized_equal", [i8([1]), i8([2])], i8([0]), **HALVES)
    assert not is_stated(LiteRT(), worked, [1])


def test_a_tie_in_resize_excuses_only_its_two_neighbours():
    # A scale of 2/3 samples at 0, 1.5 and 3. One of 2 has a tie too, but is exact as a float.
    def resized(scale, right):
        inputs = [f32([1, 2, 3, 4], ROW), constant("shape", 1, 1, *scale), NO_MARGIN, NO_MARGIN]
        return example("resize", inputs, f32(right, ROW), mode="NEAREST_NEIGHBOR")

    assert is_stated(OnnxRuntime(), resized((2, 3), [1, 3, 4]), [1, 2, 4])
    assert not is_stated(OnnxRuntime(), resized((2, 3), [1, 3, 4]), [1, 4, 4])
    assert not is_stated(OnnxRuntime(), resized((2, 1), [1, 2, 2]), [1, 1, 2])


def test_a_half_turn_excuses_only_an_epsilon_of_the_other_part():
    # The transform of 1, 1 is 2, 0. Only its second term has a half turn.
    parts = [f32([1, 1], (1, 1, 2)), f32([0, 0], (1, 1, 2))]
    node = node_of("fft2d", parts, parts, inverse=False, local_bound=True)
    claims = OnnxRuntime().differences(node, [np.float32([[[1, 1]]]), np.float32([[[0, 0]]])])

    def covers(output, right, values):
        wrong = exact(np.float32([[right]]), "float32"), np.float32([[values]])
        return covering(claims, {output: wrong}) is not None

    assert covers(1, [0, 0], [0, np.sin(np.float32(np.pi))])
    assert not covers(1, [0, 0], [0, 1e-6]) and not covers(1, [0, 0], [1e-8, 0])
    assert not covers(0, [2, 0], [2, 1e-8])


def test_saturation_covers_what_the_pairs_lose_and_only_without_vnni(monkeypatch):
    monkeypatch.setattr(differences, "lacks_vnni", lambda: True)
    assert is_stated(OnnxRuntime(), SATURATED, [32767, 510])
    for values in [32766, 510], [64771, 510], [32767, 509]:
        assert not is_stated(OnnxRuntime(), SATURATED, values)
    assert not is_stated(OnAGpu(), SATURATED, [32767, 510])
    monkeypatch.setattr(differences, "lacks_vnni", lambda: False)
    assert not is_stated(OnnxRuntime(), SATURATED, [32767, 510])


def test_a_convolution_saturates_only_in_the_group_that_has_such_a_pair(monkeypatch):
    monkeypatch.setattr(differences, "lacks_vnni", lambda: True)
    pixel = 1, 1, 1, -1
    # In steps of 512, the sums 64770 and 510 are 127 and 1, and a saturated one is 64.
    worked = convolved(u8([255] * 4, pixel), [[127, 127], [1, 1]], u8([127, 1], pixel), 2, 39)
    assert is_stated(OnnxRuntime(), worked, [64, 1])
    assert not any(is_stated(OnnxRuntime(), worked, values) for values in ([63, 1], [64, 0]))


@pytest.mark.parametrize("op", WINDOW_SUMS[:-1])
def test_window_sums_agree_with_the_cpu_backend(op):
    worked = next(worked for worked in TOSA.values() if worked.node.op == op)
    worked = example(op, worked.node.inputs, *worked.node.outputs, **worked.node.attrs)
    random = np.random.default_rng(0)
    worked.inputs = [
        (random.integers(-7, 8, operand.shape) * (place < 3)).astype(operand.dtype)
        for place, operand in enumerate(worked.node.inputs)
    ]
    sums = window_sums(worked.node, [widen(array) for array in worked.inputs])
    assert sums.tolist() == worked.run(Cpu())[0].tolist()
