"""Restates ONNX's node tests as calls of our operators, changing only layouts and names."""

import importlib
from typing import Any, NamedTuple

import numpy as np
import onnx.backend.test.case.node
from onnx import helper

MODULES = """
    attention conv cumsum gelu gemm groupnormalization layernormalization logsoftmax reducemean
    rmsnormalization rotaryembedding softmax swish topk
""".split()  # noqa: SIM905


class Unfit(Exception):
    """The test asks for something that our operator does not have."""


class Call(NamedTuple):
    op: str
    inputs: list
    attrs: dict[str, Any]
    expected: list


def node_tests():
    """The tests of one node each. Importing a module makes them, in memory."""
    for name in MODULES:
        importlib.import_module(f"onnx.backend.test.case.node.{name}")
    made = onnx.backend.test.case.node._NodeTestCases
    return [test for test in made if "_expanded" not in test.name and _node(test).op_type in _FORMS]


def restated(test):
    node, ((inputs, outputs),) = _node(test), test.data_sets
    attrs = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    given = iter(inputs)
    inputs = [np.asarray(next(given)) if name else None for name in node.input]
    _unless(inputs[0].size == 0, "an empty tensor")
    return _FORMS[node.op_type](attrs, list(outputs), *inputs)


def _node(test):
    return test.model.graph.node[0]


def _unless(condition, reason):
    if condition:
        raise Unfit(reason)


def _along(op):
    return lambda attrs, ys, x: Call(op, [x], {"axis": attrs.get("axis", -1)}, ys)


def _norm(op):
    def restate(attrs, ys, x, *weights):
        shape = (*x.shape[: attrs.get("axis", -1)], -1)
        inputs = [x.reshape(shape), *(each.ravel() for each in weights)]
        return Call(op, inputs, {"epsilon": attrs.get("epsilon", 1e-5)}, [ys[0].reshape(shape)])

    return restate


def _last(array):
    return np.moveaxis(array, 1, -1)


def _group_norm(attrs, ys, x, scale, bias):
    ours = {"groups": attrs["num_groups"], "epsilon": attrs.get("epsilon", 1e-5)}
    return Call("group_norm", [_last(x), scale, bias], ours, [_last(ys[0])])


def _gelu(attrs, ys, x):
    return Call(
        "gelu", [x], {"approximate": attrs.get("approximate", b"none").decode().upper()}, ys
    )


def _swish(attrs, ys, x):
    _unless(attrs.get("alpha", 1) != 1, "a factor alpha or beta")
    return Call("silu", [x], {}, ys)


def _tokens_first(array, heads):
    """[B, S, H, D], from ONNX's [B, H, S, D] or [B, S, H * D]."""
    return array.swapaxes(1, 2) if array.ndim == 4 else array.reshape(*array.shape[:2], heads, -1)


def _rope(attrs, ys, x, cos, sin, positions=None):
    x, y = (_tokens_first(each, attrs.get("num_heads")) for each in (x, ys[0]))
    tables = [table if positions is None else table[positions] for table in (cos, sin)]
    return Call("rope", [x, *tables], {"interleaved": bool(attrs.get("interleaved"))}, [y])


def _attention(attrs, ys, q, k, v, mask=None, past_k=None, past_v=None, lengths=None):
    softcap, causal = attrs.get("softcap", 0.0), bool(attrs.get("is_causal"))
    _unless(lengths is not None, "a length for each batch")
    # ONNX corrected this order in 1.22 or 1.23, and ours is the corrected one.
    _unless(softcap and mask is not None, "a cap after the mask")
    q, y = (_tokens_first(each, attrs.get("q_num_heads")).swapaxes(1, 2) for each in (q, ys[0]))
    k, v = (_tokens_first(each, attrs.get("kv_num_heads")).swapaxes(1, 2) for each in (k, v))
    offset = past_k.shape[2] if causal and past_k is not None else 0
    if past_k is not None:
        k, v = np.concatenate([past_k, k], 2), np.concatenate([past_v, v], 2)
    masks = [] if mask is None else [mask.reshape((1,) * (4 - mask.ndim) + mask.shape)]
    scale = float(np.float32(attrs.get("scale", q.shape[3] ** -0.5)))
    ours = {"scale": scale, "softcap": softcap, "causal": causal, "offset": offset, "window": 0}
    return Call("attention", [q, k, v, *masks], ours, [y])


def _gemm(attrs, ys, a, b, c=None):
    _unless(attrs.get("alpha", 1) != 1 or attrs.get("beta", 1) != 1, "a factor alpha or beta")
    _unless(c is not None and c.ndim == 2 and len(c) > 1, "a bias for each row")
    a, b = a.T if attrs.get("transA") else a, b if attrs.get("transB") else b.T
    bias = np.broadcast_to(a.dtype.type(0) if c is None else c.ravel(), len(b))
    return Call("linear", [a, b, bias], {"activation": "NONE"}, ys)


def _mean(attrs, ys, x, axes):
    if not axes.size:
        x, axes = x.ravel(), np.zeros(1, int)
    axis = axes.item()
    shape = [1 if k == axis % x.ndim else size for k, size in enumerate(x.shape)]
    return Call("reduce_mean", [x], {"axis": axis}, [ys[0].reshape(shape)])


def _cumsum(attrs, ys, x, axis):
    flags = {name: bool(attrs.get(name)) for name in ("exclusive", "reverse")}
    return Call("cumsum", [x], {"axis": axis.item(), **flags}, ys)


def _top_k(attrs, ys, x, k):
    _unless(not attrs.get("largest", 1), "the smallest values")
    _unless(x.dtype.kind != "f", "top_k of integers")
    x, *ys = (np.moveaxis(each, attrs.get("axis", -1), -1) for each in (x, *ys))
    return Call("top_k", [x], {"k": k.item()}, ys)


def _conv(attrs, ys, x, weight):
    stride, sizes = attrs.get("strides", [1, 1]), (ys[0].shape[2:], weight.shape[2:], x.shape[2:])
    top, left, bottom, right = attrs.get("pads", [0] * 4)
    if attrs.get("auto_pad") == b"SAME_LOWER":
        spare = (np.array(sizes[0]) - 1) * stride + sizes[1] - sizes[2]
        (top, left), (bottom, right) = (spare - spare // 2).tolist(), (spare // 2).tolist()
    ours = {"pad": [top, bottom, left, right], "stride": stride, "dilation": [1, 1], "groups": 1}
    inputs = [_last(x), _last(weight), np.zeros(len(weight), x.dtype)]
    return Call("grouped_conv2d", inputs, ours, [_last(ys[0])])


_FORMS = {
    "Attention": _attention,
    "Conv": _conv,
    "CumSum": _cumsum,
    "Gelu": _gelu,
    "Gemm": _gemm,
    "GroupNormalization": _group_norm,
    "LayerNormalization": _norm("layer_norm"),
    "LogSoftmax": _along("log_softmax"),
    "ReduceMean": _mean,
    "RMSNormalization": _norm("rms_norm"),
    "RotaryEmbedding": _rope,
    "Softmax": _along("softmax"),
    "Swish": _swish,
    "TopK": _top_k,
}
