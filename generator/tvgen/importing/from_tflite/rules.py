"""The rule that lowers each of TFLite's operators."""

import math
from dataclasses import replace
from functools import partial

from ai_edge_litert.schema_py_generated import Padding

from tvcore.model.types import Shape
from tvgen.importing.lowering import composite, elementwise, fused, layout, matrix, windows
from tvgen.importing.lowering.elementwise import binary, clamping, table_or, unary
from tvgen.importing.lowering.quantised import convert
from tvgen.importing.lowering.resize import resize
from tvgen.importing.lowering.windows import Window
from tvgen.importing.model import Entries, Layer, Rule, Tensor, Unmapped, entry, require_value

_UNARY = {"NEG": "negate", "CEIL": "ceil", "FLOOR": "floor", "LOGICAL_NOT": "logical_not"}
_CURVES = ("ABS", "EXP", "LOG", "SIN", "COS", "TANH", "RSQRT")
_BINARY = (
    *("ADD", "SUB", "MUL", "DIV", "POW", "MAXIMUM", "MINIMUM", "LOGICAL_AND", "LOGICAL_OR"),
    *("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "BITWISE_XOR"),
)
_REDUCTIONS = {
    **{"SUM": "reduce_sum", "MEAN": "mean", "REDUCE_PROD": "reduce_product"},
    **{name: name.lower() for name in ("REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL")},
}
_CLAMPS = {"RELU": (0, math.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1), "RELU_0_TO_1": (0, 1)}
_CALLS = ("IF", "WHILE", "CALL_ONCE", "STABLEHLO_COMPOSITE")


def _activated(rule: Rule, layer: Layer) -> Entries:
    yield from rule(layer)
    if (name := layer.attrs["activation"]) in _CLAMPS:
        yield from elementwise.clamp(layer.y, *_CLAMPS[name])
    elif name == "TANH":
        yield from table_or(unary("tanh"))(replace(layer, inputs=layer.outputs))
    elif name != "NONE":
        raise Unmapped("TOSA has no operator for its fused activation")


def _window(layer: Layer, kernel: Shape, image: Tensor, positions: Tensor) -> Window:
    axes, attrs = "DHW"[-len(kernel) :], layer.attrs
    stride = tuple(attrs[f"stride{axis}"] for axis in axes)
    dilation = tuple(attrs.get(f"dilation{axis}Factor", 1) for axis in axes)
    window = Window(kernel, stride, dilation, (0,) * len(kernel))
    return window.centred(image, positions) if attrs["padding"] == Padding.SAME else window


def _conv(layer: Layer) -> Entries:
    x, weight, y = layer.x, layer.inputs[1], layer.y
    if layer.op == "CONV_3D":
        kernel, groups = weight.shape[:3], 1
    else:
        per_group = weight.shape[3] if layer.op == "CONV_2D" else 1
        kernel, groups = weight.shape[1:3], x.shape[3] // per_group
    window = _window(layer, kernel, x, y)
    return windows.convolution(x, weight, layer.optional(2), y, window, groups)


def _activated_conv(layer: Layer) -> Entries:
    cases, limits, y = list(_conv(layer)), _CLAMPS.get(layer.attrs["activation"]), layer.y
    if not (limits and cases[0].spec == "quantized_conv2d"):
        return _activated(lambda _: cases, layer)
    offset = y.stored_zero_point - y.zero_point
    least, most = (end + offset for end in elementwise.integer_limits(y, *limits))
    return iter([replace(cases[0], values=cases[0].values | {"min_val": least, "max_val": most})])


def _transpose_conv(layer: Layer) -> Entries:
    _, weight, x, *_ = layer.inputs
    window = _window(layer, weight.shape[1:3], layer.y, x)
    return windows.convolution(x, weight, layer.optional(3), layer.y, window, transposed=True)


def _pool(op: str, layer: Layer) -> Entries:
    kernel = (layer.attrs["filterHeight"], layer.attrs["filterWidth"])
    return windows.pool(op, layer.x, layer.y, _window(layer, kernel, layer.x, layer.y))


def _fully_connected(layer: Layer) -> Entries:
    if layer.x.is_float and layer.attrs["activation"] == "RELU":
        return iter([fused.linear(layer.x, layer.inputs[1], layer.y, "RELU")])
    return _activated(_product, layer)


def _product(layer: Layer) -> Entries:
    weight = layer.inputs[1]
    if layer.x.is_float:
        return iter([fused.linear(layer.x, weight, layer.y)])
    rows = replace(layer.x, shape=(math.prod(layer.x.shape) // weight.shape[1], weight.shape[1]))
    return matrix.product(rows, weight, layer.y, layer.optional(2), (False, True))


def _batch_matmul(layer: Layer) -> Entries:
    turned = (bool(layer.attrs.get("adjX")), bool(layer.attrs.get("adjY")))
    return matrix.product(layer.x, layer.inputs[1], layer.y, None, turned)


def _resize(layer: Layer) -> Entries:
    grid = "align_corners" if layer.attrs.get("alignCorners") else "asymmetric"
    grid = "half_pixel" if layer.attrs.get("halfPixelCenters") else grid
    rounding = "floor" if grid == "asymmetric" else "round_prefer_ceil"
    return resize(layer.x, layer.y, grid, None if layer.op == "RESIZE_BILINEAR" else rounding)


def _second(layer: Layer, what: str = "the axes") -> list[int]:
    return layer.inputs[1].integers(what)


def _reduce(op: str, layer: Layer) -> Entries:
    return composite.reduce(op, layer.x, layer.y, _second(layer))


def _cumsum(layer: Layer) -> Entries:
    (axis,), attrs = _second(layer, "the axis"), layer.attrs
    return fused.cumsum(layer.x, axis, attrs.get("exclusive", 0), attrs.get("reverse", 0))


def _pad(layer: Layer) -> Entries:
    x, pads, fill = layer.x, tuple(_second(layer, "the padding")), layer.optional(2)
    value = x.zero_point
    if fill:
        value += require_value(fill.value, "the value to pad with").item() - x.stored_zero_point
    return layout.pad(x, pads[::2], pads[1::2], value)


def _slice(layer: Layer) -> Entries:
    ends = zip(_second(layer, "the start"), layer.y.shape, strict=True)
    return layout.sliced(layer.x, {k: slice(start, start + n) for k, (start, n) in enumerate(ends)})


def _strided_slice(layer: Layer) -> Entries:
    attrs, slices = layer.attrs, {}
    if attrs.get("ellipsisMask") or attrs.get("newAxisMask") or attrs.get("offset"):
        raise Unmapped("an ellipsis, a new axis or an offset in a slice is not read")
    ranges = zip(*(x.integers("the bounds") for x in layer.inputs[1:]), strict=True)
    for axis, (start, end, step) in enumerate(ranges):
        from_first, to_last, shrunk = (
            attrs.get(name, 0) >> axis & 1 for name in ("beginMask", "endMask", "shrinkAxisMask")
        )
        slices[axis] = slice(None if from_first else start, None if to_last else end, step)
        if shrunk:
            first = 0 if from_first else start
            slices[axis] = slice(first, first + 1 or None)
    return layout.sliced(layer.x, slices)


def _split(data: int, axis_at: int, layer: Layer) -> Entries:
    (axis,) = layer.inputs[axis_at].integers("the axis")
    return layout.split(layer.inputs[data], axis, [y.shape[axis] for y in layer.outputs])


def _pack(layer: Layer) -> Entries:
    x, axis = layer.x, layer.y.axis(layer.attrs.get("axis", 0))
    type = x.element if x.element == "uint8" else x.type
    yield entry("stack", T=type, shape=x.shape, axis=axis, count=len(layer.inputs))


def _gather(layer: Layer) -> Entries:
    attrs = layer.attrs
    return layout.gather(layer.x, layer.inputs[1], attrs.get("axis", 0), attrs.get("batchDims", 0))


def _reverse(layer: Layer) -> Entries:
    return layout.sliced(layer.x, dict.fromkeys(_second(layer), slice(None, None, -1)))


_PLAIN: dict[str, Rule] = {
    **{name: unary(op) for name, op in _UNARY.items()},
    **{name: table_or(unary(name.lower())) for name in _CURVES},
    **{name: binary(name.lower()) for name in _BINARY},
    **{name: partial(_reduce, op) for name, op in _REDUCTIONS.items()},
    **{name: clamping(*limits) for name, limits in _CLAMPS.items()},
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), layout.reshape),
    **dict.fromkeys(("TILE", "BROADCAST_TO"), layout.tile),
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE"), convert),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), _resize),
    **dict.fromkeys(("PAD", "PADV2"), _pad),
    **dict.fromkeys(("SELECT", "SELECT_V2"), elementwise.select),
    "ADD_N": binary("add"),
    "ARG_MAX": lambda n: composite.along("argmax", n.x, _second(n)),
    "AVERAGE_POOL_2D": partial(_pool, "avg_pool2d"),
    "BATCH_MATMUL": _batch_matmul,
    "CAST": elementwise.cast,
    "CONCATENATION": lambda n: layout.concat(n.inputs, n.y, n.attrs.get("axis", 0)),
    "CUMSUM": _cumsum,
    "DEPTH_TO_SPACE": lambda n: [layout.depth_to_space(n.x, n.attrs["blockSize"])],
    "ELU": table_or(composite.elu),
    "EMBEDDING_LOOKUP": lambda n: layout.gather(n.inputs[1], n.x, 0),
    "GATHER": _gather,
    "GELU": table_or(lambda n: fused.gelu(n.x, bool(n.attrs.get("approximate")))),
    "HARD_SWISH": table_or(composite.hard_swish),
    "L2_NORMALIZATION": composite.l2_normalise,
    "LEAKY_RELU": table_or(composite.leaky_relu),
    "LOGISTIC": table_or(unary("sigmoid")),
    "LOG_SOFTMAX": lambda n: fused.softmax(n.x, n.y, -1, log=True),
    "MAX_POOL_2D": partial(_pool, "max_pool2d"),
    "PACK": _pack,
    "PRELU": composite.leaky_relu,
    "REVERSE_V2": _reverse,
    "SLICE": _slice,
    "SOFTMAX": lambda n: fused.softmax(n.x, n.y, -1, beta=n.attrs.get("beta", 1)),
    "SPACE_TO_DEPTH": lambda n: [layout.space_to_depth(n.x, n.attrs["blockSize"])],
    "SPLIT": partial(_split, 1, 0),
    "SPLIT_V": partial(_split, 0, 2),
    "SQRT": table_or(composite.sqrt),
    "SQUARE": table_or(composite.square),
    "SQUARED_DIFFERENCE": composite.squared_difference,
    "STRIDED_SLICE": _strided_slice,
    "TOPK_V2": lambda n: fused.top_k(n.x, n.y),
    "TRANSPOSE": lambda n: [layout.transpose(n.x, _second(n))],
    "TRANSPOSE_CONV": _transpose_conv,
    "UNPACK": lambda n: layout.split(n.x, n.attrs.get("axis", 0), [1] * len(n.outputs)),
}
RULES: dict[str, Rule | str] = {
    **{name: partial(_activated, rule) for name, rule in _PLAIN.items()},
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D"), _activated_conv),
    "FULLY_CONNECTED": _fully_connected,
    **dict.fromkeys(_CALLS, "it calls a subgraph, whose nodes are counted apart"),
}
