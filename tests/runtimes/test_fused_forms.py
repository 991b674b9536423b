"""The forms that ONNX Runtime and LiteRT get for the fused operators, on results worked by hand."""

import numpy as np
import onnx
import pytest

from tvcheck.backends.litert import LiteRT
from tvcheck.backends.onnxruntime import OnnxRuntime
from tvcore.formats.onnx import to_model
from worked_examples import b, bf16, example, f32, i32, tensor

pytestmark = pytest.mark.tools

COLUMN = (1, 1, -1, 1)


def attention(right, mask=None, **band):
    """Equal scores, so that each of three queries gives the mean of the values that it sees."""
    inputs = [f32([0] * 3, COLUMN), f32([0] * 4, COLUMN), f32([2, 4, 12, 22], COLUMN)]
    attrs = {"scale": 1.0, "softcap": 0.0, "causal": True, "offset": 0, "window": 0} | band
    return example("attention", inputs + [mask] * bool(mask), f32(right, COLUMN), **attrs)


@pytest.mark.parametrize("backend", [OnnxRuntime, LiteRT])
@pytest.mark.parametrize(
    "worked",
    [
        attention([2, 3, 6]),
        attention([3, 6, 10], offset=1),
        attention([10, 10, 10], offset=9),
        attention([3, 8, 17], offset=1, window=2),
        attention([2, 12, 17], b([[1, 0, 1, 1]] * 3, (1, 1, 3, 4)), offset=1, window=2),
        attention([2, 12, 17], f32([[0, -np.inf, 0, 0]] * 3, (1, 1, 3, 4)), offset=1, window=2),
    ],
)
def test_a_query_sees_the_keys_in_its_band(backend, worked):
    np.testing.assert_allclose(worked.run(backend()), worked.expected, rtol=1e-6)


def test_a_negative_offset_leaves_the_first_query_no_key():
    worked = attention([0, 2, 3], offset=-1)
    worked.check(worked.run(OnnxRuntime()))


def test_only_the_delegate_has_attention():
    with pytest.raises(NotImplementedError, match="no delegate took this node"):
        attention([2, 3, 6]).run(LiteRT("builtin"))


@pytest.mark.parametrize("target", ["builtin", "xnnpack"])
def test_padding_that_no_window_reads_is_not_taken_for_same(target):
    # SAME would give as many results, but pads only on the right: 111 and 1000.
    weight = tensor("float32", [1] * 3, (1, 1, 3, 1), "weight")
    inputs = [f32([1, 10, 100, 1000], (1, 1, 4, 1)), weight, tensor("float32", [0], name="bias")]
    window = {"groups": 1, "pad": [0, 0, 1, 1], "stride": [1, 2], "dilation": [1, 1]}
    worked = example("grouped_conv2d", inputs, f32([11, 1110], (1, 1, 2, 1)), **window)
    worked.check(worked.run(LiteRT(target)))


@pytest.mark.parametrize(
    ("worked", "opset", "ir_version"),
    [
        (example("top_k", [f32([1, 2])], f32([2]), i32([1]), k=1), 22, 10),
        (attention([3, 6, 10], offset=1), 23, 11),
        (example("top_k", [bf16([1, 2])], bf16([2]), i32([1]), k=1), 24, 12),
        (example("silu", [f32([0])], f32([0])), 24, 12),
    ],
)
def test_a_model_has_the_least_opset_that_it_needs(worked, opset, ir_version):
    model = to_model(worked.node)
    onnx.checker.check_model(model, full_check=True)
    assert (model.opset_import[0].version, model.ir_version) == (opset, ir_version)
