"""Each wrong fused kernel is wrong on its witness, and the unfaulted ones are right."""

import importlib.util
import math
import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest


def load():
    path = Path(__file__).parents[2] / "benchmarks/fused/wrong/__init__.py"
    spec = importlib.util.spec_from_file_location("wrong_fused", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


wrong = load()
INF, NAN, LOG3 = math.inf, math.nan, math.log(3)


def far_apart(got, due):
    """Whether they differ by 16 steps of a 16-bit type, or 500 of float32, at the largest value."""
    if due.dtype == np.int32:
        return not np.array_equal(got, due)
    margin = float(ml_dtypes.finfo(due.dtype).eps) * (500 if due.dtype == np.float32 else 16)
    got, due = got.astype(np.float64), due.astype(np.float64)
    largest = np.abs(due[np.isfinite(due)]).max(initial=0)
    return not np.allclose(got, due, rtol=0, atol=margin * largest, equal_nan=True)


def is_top_k(x, values, indices, due):
    rising = np.sort(indices, axis=-1)
    if rising.min() < 0 or rising.max() >= x.shape[-1] or (np.diff(rising) == 0).any():
        return False
    return np.array_equal(values, due) and np.array_equal(np.take_along_axis(x, indices, -1), due)


def test_the_kernels_are_described():
    assert len({kernel.name for kernel in wrong.KERNELS}) == len(wrong.KERNELS) >= 100
    assert {kernel.op for kernel in wrong.KERNELS} == set(wrong.UNFAULTED)
    for kernel in wrong.KERNELS:
        assert re.fullmatch(r"[a-z0-9_]+", kernel.name)
        assert kernel.what.endswith(".")
        assert kernel.source.startswith(("https://", "class: "))


@pytest.mark.parametrize("kernel", wrong.KERNELS, ids=lambda kernel: kernel.name)
def test_a_kernel_is_wrong_on_its_witness(kernel):
    inputs, attrs = kernel.witness()
    for each in inputs:
        each.setflags(write=False)
    got, due = kernel.run(inputs, attrs), wrong.UNFAULTED[kernel.op](inputs, attrs)
    assert [(each.shape, each.dtype) for each in got] == [(each.shape, each.dtype) for each in due]
    if kernel.op == "top_k":
        assert is_top_k(inputs[0], *due, due[0])
        assert not is_top_k(inputs[0], *got, due[0])
    else:
        assert far_apart(got[0], due[0])


PLAIN = {"scale": 1.0, "softcap": 0.0, "causal": False, "offset": 0, "window": 0}
KEYS, VALUES = [[[[0], [LOG3], [0]]]], [[[[5], [10], [20]]]]
BY_HAND = [
    ("softmax", [[[0, -INF], [LOG3, -INF]]], {"axis": 0}, [[0.25, NAN], [0.75, NAN]]),
    ("log_softmax", [[7, 7, -INF]], {"axis": 0}, [-math.log(2), -math.log(2), -INF]),
    ("layer_norm", [[1, 7], [5, 10], [1, 2]], {"epsilon": 16.0}, [-2, 8]),
    ("rms_norm", [[1, 7], [6, 12]], {"epsilon": 11.0}, [1, 14]),
    (
        "group_norm",
        [[[[[0, 2, 5, 5]], [[0, 2, 9, 9]]]], [1, 2, 3, 4], [0, 0, 0, 1]],
        {"groups": 2, "epsilon": 0.0},
        [[[[-1, 2, -3, -3]], [[-1, 2, 3, 5]]]],
    ),
    ("gelu", [[1, -2, 30]], {"approximate": "NONE"}, [0.8413447, -0.0455003, 30]),
    ("gelu", [[1, -30]], {"approximate": "TANH"}, [0.8411920, 0]),
    ("silu", [[LOG3, -200]], {}, [0.75 * LOG3, 0]),
    ("swiglu", [[LOG3], [4]], {}, [3 * LOG3]),
    (
        "rope",
        [[[[[1, 2, 3, 4, 5]]]], [[[0, 1]]], [[[1, 0]]]],
        {"interleaved": False},
        [[[[-3, 2, 1, 4, 5]]]],
    ),
    (
        "rope",
        [[[[[1, 2, 3, 4, 5]]]], [[[0, 1]]], [[[1, 0]]]],
        {"interleaved": True},
        [[[[-2, 1, 3, 4, 5]]]],
    ),
    ("attention", [[[[[1]], [[0]]]], KEYS, VALUES], PLAIN, [[[[11]], [[35 / 3]]]]),
    ("attention", [[[[[1]]]], KEYS, VALUES, [[[[0, -LOG3, -INF]]]]], PLAIN, [[[[7.5]]]]),
    (
        "attention",
        [[[[[900]]]], KEYS, VALUES],
        PLAIN | {"softcap": math.log(8)},
        [[[[10.5]]]],
    ),
    (
        "attention",
        [[[[[1]] * 4]], KEYS, VALUES],
        PLAIN | {"causal": True, "offset": -1, "window": 2},
        [[[[0], [5], [8.75], [12.5]]]],
    ),
    ("linear", [[[1, 2]], [[3, 4], [-5, 1]], [1, 2]], {"activation": "RELU"}, [[12, 0]]),
    ("reduce_mean", [[[1, 2], [3, 8]]], {"axis": 0}, [[2, 5]]),
    ("cumsum", [[1, 2, 4]], {"axis": 0, "exclusive": True, "reverse": True}, [6, 4, 0]),
    ("top_k", [[1, 5, -INF, 3]], {"k": 2}, [5, 3]),
    (
        "grouped_conv2d",
        [[[[[1, 10], [2, 20], [3, 30], [4, 40]]]], [[[[1], [2]]], [[[3], [4]]]], [0, 1]],
        {"groups": 2, "pad": [0, 0, 1, 1], "stride": [1, 2], "dilation": [1, 2]},
        [[[[4, 81], [10, 221]]]],
    ),
]


@pytest.mark.parametrize(("op", "inputs", "attrs", "due"), BY_HAND, ids=[row[0] for row in BY_HAND])
def test_an_unfaulted_kernel_gives_values_worked_by_hand(op, inputs, attrs, due):
    got = wrong.UNFAULTED[op]([np.array(each, np.float32) for each in inputs], attrs)[0]
    np.testing.assert_allclose(got, np.array(due, np.float32), rtol=1e-6, atol=1e-6, strict=True)
