"""Fused operators stay whole. Each test reads the node that the written case builds."""

import numpy as np
import onnxruntime
import pytest

pytestmark = pytest.mark.tools

RELU, RELU6 = 1, 3


def stated(found, op):
    """The shapes of the inputs of the one case for `op`, and its attributes."""
    (case,) = found.built(op)
    return [x.shape for x in case.subject.inputs], case.subject.attrs


def near(epsilon):
    return {"epsilon": float(np.float32(epsilon))}


@pytest.mark.parametrize(
    "x,node,op,shapes,attrs",
    [
        ("2,3,4", "LogSoftmax<axis=-2>(x)", "log_softmax", [(2, 3, 4)], {"axis": 1}),
        (
            "2,3,4",
            "LayerNormalization<axis=1>(x, s)",
            "layer_norm",
            [(2, 12), (12,), (12,)],
            near(1e-5),
        ),
        (
            "2,3,1,2,4",
            "RMSNormalization<epsilon=1e-6>(x, v)",
            "rms_norm",
            [(6, 1, 2, 4), (4,)],
            near(1e-6),
        ),
        ("3,4", "SimplifiedLayerNormalization(x, v)", "rms_norm", [(3, 4), (4,)], near(1e-5)),
        (
            "2,4,3,5",
            "GroupNormalization<num_groups=2>(x, v, v)",
            "group_norm",
            [(2, 3, 5, 4), (4,), (4,)],
            {"groups": 2, **near(1e-5)},
        ),
        (
            "2,4,7",
            "InstanceNormalization(x, v, v)",
            "group_norm",
            [(2, 1, 7, 4), (4,), (4,)],
            {"groups": 4, **near(1e-5)},
        ),
        ("5", 'Gelu<approximate="tanh">(x)', "gelu", [(5,)], {"approximate": "TANH"}),
        ("5", "com.microsoft.FastGelu(x)", "gelu", [(5,)], {"approximate": "TANH"}),
        ("5", "Swish(x)", "silu", [(5,)], {}),
        ("5", "com.microsoft.QuickGelu<alpha=1.0>(x)", "silu", [(5,)], {}),
        ("2,3", "Gemm(x, s, v)", "linear", [(2, 3), (4, 3), (4,)], {"activation": "NONE"}),
        ("2,3,4,5", "ReduceMean(x, axes)", "reduce_mean", [(2, 1, 12, 5)], {"axis": 2}),
        (
            "2,3",
            "CumSum<reverse=1>(x, one)",
            "cumsum",
            [(2, 3)],
            {"axis": 1, "exclusive": False, "reverse": True},
        ),
        (
            "2,3,16",
            "RotaryEmbedding<num_heads=2, rotary_embedding_dim=4>(x, t, t)",
            "rope",
            [(2, 3, 2, 8), (2, 3, 2), (2, 3, 2)],
            {"interleaved": False},
        ),
        (
            "1,2,16",
            "com.microsoft.RotaryEmbedding<interleaved=1>(x, one, s, s)",
            "rope",
            [(1, 2, 2, 8), (1, 2, 4), (1, 2, 4)],
            {"interleaved": True},
        ),
    ],
)
def test_an_onnx_node_gives_one_case(onnx_file, imported, x, node, op, shapes, attrs):
    weights = {"s": (3, 4), "v": (4,), "t": (2, 3, 2), "axes": [1, -2], "one": 1}
    found = imported(onnx_file(f"float[{x}] x", f"y = {node}", 24, **weights))
    assert found.cases.keys() == {op}
    assert stated(found, op) == (shapes, attrs)


def test_top_k_along_another_axis_is_transposed_first(onnx_file, imported):
    found = imported(onnx_file("float[2,9,3] x", "y, i = TopK<axis=1>(x, k)", k=[4]))
    assert found.cases["transpose"][0]["perms"] == [0, 2, 1]
    assert stated(found, "top_k") == ([(2, 3, 9)], {"k": 4})


def test_a_layer_norm_after_a_convolution_keeps_its_axis(onnx_file, imported):
    body = "c = Conv(x, w)  n = LayerNormalization(c, v)  y = Softmax<axis=1>(c)"
    cases = imported(onnx_file("float[1,3,5,7] x", body, w=(4, 3, 1, 1), v=(7,))).cases
    assert cases["layer_norm"][0]["outer"] == [1, 4, 5]
    assert (cases["softmax"][0]["shape"], cases["softmax"][0]["axis"]) == ([1, 5, 7, 4], 3)


def test_shapes_are_carried_through_onnx_runtimes_operators(onnx_file, imported):
    body = """
        n, , , sum = com.microsoft.SkipSimplifiedLayerNormalization(x, x, v)
        a, k, w = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1>(
            n, , , , , last, total, table, table)
        e = Exp(sum)  y = com.microsoft.QuickGelu(a)"""
    weights = {"v": (32,), "last": np.int32([2]), "total": np.int32(3), "table": (9, 4)}
    found = imported(onnx_file("float[1,3,32] x", body, **weights))
    assert found.cases.keys() == {"add", "rms_norm", "rope", "attention", "exp", "mul", "sigmoid"}
    assert found.cases["sigmoid"][0]["shape"] == [1, 3, 16]
    assert found.passes_on_cpu()


def joined(array):
    """[B, S, H * D], from [B, H, S, D]."""
    return array.swapaxes(1, 2).reshape(len(array), array.shape[2], -1)


@pytest.mark.parametrize(
    "groups,node",
    [
        (2, "Attention<q_num_heads=4, kv_num_heads=2, is_causal=1>(q, k, v, m, pk, pv)"),
        (2, "Attention<q_num_heads=4, kv_num_heads=2, scale=0.5, softcap=2.0>(q, k, v, , pk, pv)"),
        (
            4,
            "com.microsoft.MultiHeadAttention<num_heads=4, unidirectional=1>"
            "(q, k, v, , , m, pk, pv)",
        ),
        (
            2,
            "com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2, local_window_size=2>"
            "(q, k, v, pk, pv, last, total)",
        ),
    ],
)
def test_attention_with_a_cache_keeps_its_result(onnx_file, imported, groups, node):
    new, past = f"float[1,3,{8 * groups}]", f"float[1,{groups},4,8]"
    inputs = f"float[1,3,32] q, {new} k, {new} v, {past} pk, {past} pv, float[1,1,3,7] m"
    lengths = {"last": np.int32([6]), "total": np.int32(7)}
    model = onnx_file(inputs, f"y, k2, v2 = {node}", 23, **lengths)
    (case,) = imported(model).built("attention")
    q, k, v, *mask = case.data[0].inputs
    feeds = {"q": joined(q), "k": joined(k[:, :, 4:]), "v": joined(v[:, :, 4:])}
    feeds |= {
        "pk": k[:, :, :4],
        "pv": v[:, :, :4],
        "m": mask[0] if mask else np.zeros((1, 1, 3, 7), "f4"),
    }
    (y,) = onnxruntime.InferenceSession(model).run(["y"], feeds)
    np.testing.assert_allclose(joined(case.data[0].outputs[0].value), y, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    "node,reason",
    [
        ("y, i = TopK<largest=0>(x, one)", "not the smallest"),
        ("y = Attention(x, x, x, , , , one)", "one length for all batches"),
        ("y = Attention<q_num_heads=0, kv_num_heads=0>(v, v, v)", "shapes are not known"),
        ("y = com.microsoft.MultiHeadAttention<num_heads=0>(v, v, v)", "shapes are not known"),
        ("y = GroupNormalization<num_groups=3>(x, v, v)", "do not divide its channels"),
    ],
)
def test_what_a_fused_operator_lacks_is_named(onnx_file, imported, node, reason):
    model = onnx_file("float[1,2,3,4] x, float[1,3,4] v", f"e = Exp(x)  {node}", 24, one=[1])
    found = imported(model)
    assert found.cases.keys() == {"exp"} and reason in found.output


def test_tflites_operators_stay_whole(flat, imported):
    x, out = flat.input((2, 3, 5)), flat.tensor
    inputs = [x, flat.constant(np.ones((4, 5)), "float32"), -1]
    for name in RELU, RELU6:
        options = {"options": "FullyConnected", "fusedActivationFunction": name}
        flat.node("FULLY_CONNECTED", inputs, out((6, 4)), **options)
    flat.node("SOFTMAX", [x], out((2, 3, 5)), options="Softmax", beta=1.0)
    flat.node("GELU", [x], out((2, 3, 5)), options="Gelu", approximate=True)
    flat.node("MEAN", [x, flat.constant([0, 2])], out((3,)))
    flat.node("CUMSUM", [x, flat.constant(-2)], out((2, 3, 5)), options="Cumsum", exclusive=True)
    flat.node("TOPK_V2", [x, flat.constant(2)], out((2, 3, 2)), out((2, 3, 2), "int32"))
    found = imported(flat.save())
    cases, whole = found.cases, {"T": "float32", "shape": [2, 3, 5]}
    sizes = {"T": "float32", "M": 6, "K": 5, "N": 4}
    assert cases == {
        "linear": [sizes | {"activation": "RELU"}, sizes | {"activation": "NONE"}],
        "clamp": [{"T": "float32", "shape": [6, 4], "min_val": 0, "max_val": 6}],
        "softmax": [whole | {"axis": 2}],
        "gelu": [whole | {"approximate": "TANH"}],
        "reduce_mean": [whole | {"axis": 0}, whole | {"shape": [1, 3, 5], "axis": 2}],
        "cumsum": [whole | {"axis": 1, "exclusive": True, "reverse": False}],
        "top_k": [{"T": "float32", "outer": [2, 3], "C": 5, "wanted": 2}],
    }
    assert found.passes_on_cpu()
