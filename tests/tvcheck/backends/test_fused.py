"""The fused operators on `cpu` and `opencl`, and their shape inference."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from math import inf, log, nan

import numpy as np
import pytest

from tvcheck.backends.cpu import Cpu
from tvcheck.backends.opencl import OpenCL
from tvcheck.backends.opencl.families import program_for
from tvcheck.backends.shape_inference import infer
from worked_examples import b, bf16, example, f32, i32, node_of, ones, without_output_shapes

TINY = 2.0**-133  # The least bfloat16.
ATTENTION = {"scale": 1.0, "softcap": 0.0, "causal": False, "offset": 0, "window": 0}
CONV = {"groups": 2, "pad": [0, 0, 1, 0], "stride": [1, 2], "dilation": [1, 1]}
# Three queries whose scores are all 0, so each takes the mean of the values that it sees.
EVEN = [f32([0] * 3, (1, 1, 3, 1)), f32([5, 6, 7], (1, 1, 3, 1)), f32([2, 4, 12], (1, 1, 3, 1))]
HEAD = [f32([1, 2, 3, 4, 5], (1, 1, 1, 5)), f32([[[0, 2]]]), f32([[[1, 3]]])]
PRODUCT = [f32([[1, 2]]), f32([[3, 4], [-5, 1]]), f32([1, 2])]


def attention(inputs, expected, **attrs):
    shape = (*inputs[0].shape[:3], inputs[2].shape[3])
    return example("attention", inputs, f32(expected, shape), **ATTENTION | attrs)


# fmt: off
EXAMPLES = {
    "softmax": example(
        "softmax", [f32([[0, 200], [log(3), 200], [-inf, -200]])],
        f32([[0.25, 0.5], [0.75, 0.5], [0, 0]]), axis=-2),
    "softmax of rows without a finite peak": example(
        "softmax", [f32([[-inf, -inf], [1, inf], [nan, 1]])], f32([[nan, nan]] * 3), axis=1),
    "log_softmax": example(
        "log_softmax", [f32([-inf, 7, 7, -293])],
        f32([-inf, -log(2), -log(2), -300 - log(2)]), axis=0),
    "layer_norm": example(
        "layer_norm", [f32([[1, 7]]), f32([5, 10]), f32([1, 2])], f32([[-2, 8]]), epsilon=16.0),
    "rms_norm": example("rms_norm", [f32([1, -7]), f32([6, 12])], f32([1, -14]), epsilon=11.0),
    "group_norm": example(
        "group_norm", [f32([0, 2, 5, 5, 2, 0, 9, 9], (1, 2, 1, 4)), f32([1, 2, 3, 4]),
                       f32([0, 0, 0, 10])],
        f32([-1, 2, -3, 6, 1, -2, 3, 14], (1, 2, 1, 4)), groups=2, epsilon=0.0),
    "gelu": example("gelu", [f32([1, -1])], f32([0.8413447, -0.1586553]), approximate="NONE"),
    "gelu by tanh": example("gelu", [f32([1, 3e38])], f32([0.841192, 3e38]), approximate="TANH"),
    "silu": example("silu", [f32(log(3))], f32(0.75 * log(3))),
    "swiglu": example("swiglu", [f32([log(3), -200]), f32([4, 1])], f32([3 * log(3), 0])),
    "rope by halves": example(
        "rope", HEAD, f32([-3, -8, 1, 14, 5], (1, 1, 1, 5)), interleaved=False),
    "rope by neighbours": example(
        "rope", HEAD, f32([-2, 1, -6, 17, 5], (1, 1, 1, 5)), interleaved=True),
    "attention shares keys between neighbouring heads": attention(
        [f32([0, 2, 2, 0], (1, 4, 1, 1)), f32([0, log(3), log(3), 0], (1, 2, 2, 1)),
         f32([0, 4, 40, 80], (1, 2, 2, 1))], [2, 3, 50, 60], scale=0.5),
    "attention caps scores before it adds the mask": attention(
        [f32([1], (1, 1, 1, 1)), f32([0, 99], (1, 1, 2, 1)), f32([0, 7], (1, 1, 2, 1)),
         f32([0, log(2)], (1, 1, 1, 2))], [6], softcap=log(3)),
    "attention under a bool mask": attention(
        [*EVEN, b([1, 0, 1, 0, 0, 0, 0, 1, 0], (1, 1, 3, 3))], [7, 0, 4]),
    "attention with a negative offset": attention(EVEN, [0, 2, 3], causal=True, offset=-1),
    "attention in a window": attention(EVEN, [3, 8, 12], causal=True, offset=1, window=2),
    "linear": example("linear", PRODUCT, f32([[12, -1]]), activation="NONE"),
    "linear with relu": example("linear", PRODUCT, f32([[12, 0]]), activation="RELU"),
    "linear with gelu": example("linear", PRODUCT, f32([[12, -0.1586553]]), activation="GELU"),
    "reduce_mean": example("reduce_mean", [f32([[1, 2], [4, 8]])], f32([[1.5], [6]]), axis=-1),
    "cumsum": example(
        "cumsum", [i32([[2**30, 1], [-1, 2]])], i32([[2**30, 1], [2**30 - 1, 3]]),
        axis=0, exclusive=False, reverse=False),
    "exclusive cumsum keeps a small sum before a large term": example(
        "cumsum", [f32([5, inf, 2, 1])], f32([inf, 3, 1, 0]), axis=0, exclusive=True, reverse=True),
    "top_k orders subnormals": example(
        "top_k", [bf16([-TINY, TINY, -inf, 0, 2 * TINY, inf])],
        bf16([inf, 2 * TINY, TINY, 0, -TINY]), i32([5, 4, 1, 3, 0]), k=5),
    "grouped_conv2d leaves an uneven end out": example(
        "grouped_conv2d", [f32([1, 10, 2, 20, 3, 30, 4, 40], (1, 1, 4, 2)),
                           f32([1, 2, 3, 4], (2, 1, 2, 1)), f32([0, 1])],
        f32([2, 41, 8, 181], (1, 1, 2, 2)), **CONV),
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


_MASKED, _CONV = "attention under a bool mask", "grouped_conv2d leaves an uneven end out"
INVALID = {
    "axis -3 is outside": broken("softmax", axis=-3),
    "axis 2 is outside": broken("reduce_mean", axis=2),
    r"must be \[2\]": broken("layer_norm", {2: (1,)}),
    "rank of 1 or more": broken("rms_norm", {0: ()}),
    "groups must be 1": broken("group_norm", groups=0),
    "3 groups do not divide 4": broken("group_norm", groups=3),
    "differ in shape": broken("swiglu", {1: (1,)}),
    "2 pairs do not fit": broken("rope by halves", {0: (1, 1, 1, 3)}),
    "key heads must divide": broken(_MASKED, {1: (1, 2, 3, 1), 2: (1, 2, 3, 1)}),
    "mask's batch": broken(_MASKED, {3: (2, 1, 3, 3)}),
    "mask's heads": broken(_MASKED, {3: (1, 2, 3, 3)}),
    "with S=3": broken(_MASKED, {3: (1, 1, 1, 3)}),
    "window must be": broken(_MASKED, causal=True, window=-1),
    "need causal": broken(_MASKED, offset=1),
    "with K=2": broken("linear", {1: (2, 3)}),
    "k must be from 1 to 6": broken("top_k orders subnormals", k=7),
    "2 groups do not divide 3": broken(_CONV, {1: (3, 1, 2, 1), 2: (3,)}),
    "channels of one group": broken(_CONV, groups=1),
    "with no elements": broken(_CONV, dilation=[1, 5]),
}


@cache
def opened(backend):
    return backend()


@pytest.mark.parametrize("backend", [Cpu, pytest.param(OpenCL, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", EXAMPLES)
def test_results_are_those_worked_out_by_hand(backend, name):
    outputs = EXAMPLES[name].run(opened(backend))
    for actual, expected in zip(outputs, EXAMPLES[name].expected, strict=True):
        tolerance = {"rtol": 2e-6, "atol": 1e-60} if actual.dtype == np.float32 else {"rtol": 0}
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), **tolerance)


@pytest.mark.parametrize("name", EXAMPLES)
def test_shapes_are_inferred_whether_or_not_they_are_set(name):
    node, expected = EXAMPLES[name].node, [array.shape for array in EXAMPLES[name].expected]
    assert infer(node) == infer(without_output_shapes(node)) == expected


@pytest.mark.parametrize("reason", INVALID)
def test_an_invalid_node_is_refused_with_its_reason(reason):
    with pytest.raises(ValueError, match=reason):
        infer(INVALID[reason])


def test_a_long_row_takes_a_smaller_work_group_where_the_device_has_a_limit():
    rows = ones("float32", 3, 4096)
    (launch,) = program_for(node_of("softmax", [rows], [rows], axis=1)).launches
    fitted = [launch.within(limit) for limit in (1024, 100)]
    assert [(each.group_size, each.global_size) for each in fitted] == [(128, 384), (64, 192)]


@pytest.mark.slow
def test_work_groups_that_run_at_once_have_their_own_local_memory():
    rows = np.random.default_rng(0).permuted(np.tile([1, 2, 3], (60_000, 1)), axis=1)
    values, indices = f32([[3, 2]] * len(rows)), i32(np.argsort(-rows)[:, :2])
    each = example("top_k", [f32(rows)], values, indices, k=2)
    each.check(each.run(opened(OpenCL)))


def compare_across_tiles():
    """Hold `opencl` against `cpu` on sizes just past the kernels' tiles."""
    random = np.random.default_rng(0)

    def drawn(*shape):
        return f32(random.standard_normal(shape))

    row, ties = drawn(1, 1031), f32(random.integers(-9, 9, (2, 531)))
    heads = [drawn(1, 2, 2, 3), drawn(1, 1, 70, 3), drawn(1, 1, 70, 259), drawn(1, 1, 2, 70)]
    for each in (
        example("softmax", [row], row, axis=1),
        example("layer_norm", [row, drawn(1031), drawn(1031)], row, epsilon=0.5),
        example("cumsum", [row], row, axis=1, exclusive=True, reverse=True),
        example("top_k", [ties], drawn(2, 131), ones("int32", 2, 131), k=131),
        attention(heads, np.zeros(4 * 259), causal=True, offset=67, window=66),
        example(
            "linear", [drawn(9, 17), drawn(10, 17), drawn(10)], drawn(9, 10), activation="GELU"
        ),
    ):
        actual, *indices = each.run(opened(OpenCL))
        np.testing.assert_allclose(actual, each.run(Cpu())[0], atol=1e-4)
        for chosen in indices:
            assert (np.take_along_axis(each.inputs[0], chosen, 1) == actual).all()
            assert np.diff(np.sort(chosen)).all()


def compare_in_new_process(*launcher, **variables):
    environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [*launcher, sys.executable, __file__]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_opencl_is_right_on_a_device_with_the_smallest_work_groups():
    ran = compare_in_new_process(POCL_MAX_WORK_GROUP_SIZE="64")
    assert ran.returncode == 0, ran.stderr


@pytest.mark.tools
def test_opencl_has_no_race_and_fits_the_least_local_memory():
    ran = compare_in_new_process(
        shutil.which("oclgrind"), "--data-races", "--local-mem-size", "1024"
    )
    assert (ran.returncode, ran.stderr) == (0, "")


if __name__ == "__main__":
    compare_across_tiles()
