"""The rule that lowers each of ONNX's operators."""

import math
from dataclasses import replace
from functools import partial

from tvgen.importing.from_onnx.contrib import CONTRIB_RULES
from tvgen.importing.from_onnx.fused import FUSED_RULES
from tvgen.importing.from_onnx.images import IMAGE_RULES
from tvgen.importing.lowering import composite, elementwise, fused, layout, matrix
from tvgen.importing.lowering.elementwise import binary, binary_op, clamping, table_or, unary
from tvgen.importing.lowering.quantised import convert
from tvgen.importing.model import Entries, Layer, Quantisation, Rule, Unmapped, require_value

_UNARY = {
    **{"Abs": "abs", "Neg": "negate", "Ceil": "ceil", "Floor": "floor", "Identity": "identity"},
    **{"Dropout": "identity", "Not": "logical_not", "BitwiseNot": "bitwise_not"},
}
_CURVES = ("Exp", "Log", "Sin", "Cos", "Erf", "Sigmoid", "Tanh", "Reciprocal")
_BINARY = {
    **{"Add": "add", "Sum": "add", "Sub": "sub", "Mul": "mul", "Div": "div", "Pow": "pow"},
    **{"Max": "maximum", "Min": "minimum", "Equal": "equal", "Greater": "greater"},
    **{"GreaterOrEqual": "greater_equal", "Less": "less", "LessOrEqual": "less_equal"},
    **{op: f"logical_{op.lower()}" for op in ("And", "Or", "Xor")},
    **{f"Bitwise{op}": f"bitwise_{op.lower()}" for op in ("And", "Or", "Xor")},
}
_REDUCTIONS = {
    **{"ReduceSum": "reduce_sum", "ReduceMax": "reduce_max", "ReduceMin": "reduce_min"},
    **{"ReduceProd": "reduce_product", "ReduceMean": "mean"},
}


def _integers(layer: Layer, name: str, place: int) -> list[int] | None:
    """Read integers that are an attribute in early opsets, and an input in later ones."""
    given = layer.optional(place)
    return given.integers(f'"{name}"') if given else layer.attrs.get(name)


def _number(layer: Layer, name: str, place: int, default: float) -> float:
    given = layer.optional(place)
    value: float = (
        require_value(given.value, f'"{name}"').item() if given else layer.attrs.get(name, default)
    )
    return value


def _clip(layer: Layer) -> Entries:
    limits = [layer.optional(1), layer.optional(2)]
    if any(limit and limit.value is None for limit in limits):
        for op, given in zip(("maximum", "minimum"), limits, strict=True):
            yield from [binary_op(op, layer.x, layer.x.shape)] * bool(given)
    else:
        low, high = _number(layer, "min", 1, -math.inf), _number(layer, "max", 2, math.inf)
        yield from clamping(min(low, high), high)(layer)


def _gemm(layer: Layer) -> Entries:
    attrs, bias = layer.attrs, layer.optional(2)
    turned = (bool(attrs.get("transA")), bool(attrs.get("transB")))
    x, weight, y = layer.x, layer.inputs[1], layer.y
    # A constant is taken to be transposed before the model runs.
    is_linear = x.is_float and not turned[0] and (turned[1] or weight.constant)
    if is_linear and (not bias or bias.shape in (y.shape[1:], (1, y.shape[1]))):
        yield fused.linear(x, weight, y)
    else:
        yield from matrix.product(x, weight, y, bias, turned)
    if x.is_float and attrs.get("alpha", 1) != 1:
        yield binary_op("mul", y, (1, *y.shape))
    if bias and not bias.constant and attrs.get("beta", 1) != 1:
        yield binary_op("mul", bias, bias.shape)


def _axes(layer: Layer) -> list[int]:
    every = [] if layer.attrs.get("noop_with_empty_axes") else list(range(layer.x.rank))
    return _integers(layer, "axes", 1) or every


def _reduce(op: str, layer: Layer) -> Entries:
    return composite.reduce(op, layer.x, layer.y, _axes(layer))


def _reduce_l2(layer: Layer) -> Entries:
    yield binary_op("mul", layer.x, layer.x.shape, layer.x.shape)
    yield from _reduce("reduce_sum", layer)
    yield from composite.sqrt(replace(layer, inputs=layer.outputs))


def _argmax(layer: Layer) -> Entries:
    if layer.attrs.get("select_last_index"):
        raise Unmapped("TOSA's argmax gives the first of equal values, not the last")
    return composite.along("argmax", layer.x, [layer.attrs.get("axis", 0)])


def _batch_norm(layer: Layer) -> Entries:
    x = layer.x
    if layer.attrs.get("training_mode"):
        raise Unmapped("it is in training mode")
    return composite.affine(x, (*x.shape[1:2], *[1] * (x.rank - 2)))


def _dynamic_quantise(layer: Layer) -> Entries:
    flat = replace(layer.x, shape=(math.prod(layer.x.shape),))
    yield from composite.along("reduce_min", flat, [0])
    yield from composite.along("reduce_max", flat, [0])
    stored = replace(layer.y, quantisation=Quantisation(None, None))
    yield from convert(replace(layer, outputs=(stored,)))


def _slice(layer: Layer) -> Entries:
    starts, ends = _integers(layer, "starts", 1) or [], _integers(layer, "ends", 2) or []
    axes = _integers(layer, "axes", 3) or range(len(starts))
    steps = _integers(layer, "steps", 4) or [1] * len(starts)
    return layout.sliced(layer.x, dict(zip(axes, map(slice, starts, ends, steps), strict=True)))


def _split(layer: Layer) -> Entries:
    axis = layer.attrs.get("axis", 0)
    return layout.split(layer.x, axis, [y.shape[axis] for y in layer.outputs])


def _pad(layer: Layer) -> Entries:
    if layer.attrs.get("mode", "constant") != "constant":
        raise Unmapped("TOSA pads only with a constant")
    x, pads = layer.x, _integers(layer, "pads", 1) or []
    axes = _integers(layer, "axes", 3) or range(x.rank)
    before, after = [0] * x.rank, [0] * x.rank
    for k, axis in enumerate(axes):
        before[axis], after[axis] = pads[k], pads[k + len(axes)]
    value = _number(layer, "value", 2, 0)
    return layout.pad(x, tuple(before), tuple(after), value + x.zero_point)


RULES: dict[str, Rule | str] = {
    **IMAGE_RULES,
    **FUSED_RULES,
    **CONTRIB_RULES,
    **{name: unary(op) for name, op in _UNARY.items()},
    **{name: table_or(unary(name.lower())) for name in _CURVES},
    **{name: binary(op) for name, op in _BINARY.items()},
    **{name: partial(_reduce, op) for name, op in _REDUCTIONS.items()},
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze"), layout.reshape),
    **dict.fromkeys(("Tile", "Expand"), layout.tile),
    **dict.fromkeys(("Cast", "CastLike"), elementwise.cast),
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), convert),
    **dict.fromkeys(("If", "Loop", "Scan"), "control flow; the nodes inside it are not read"),
    **dict.fromkeys(("Shape", "Size", "Range", "ConstantOfShape"), "its sizes depend on the data"),
    "ArgMax": _argmax,
    "BatchNormalization": _batch_norm,
    "Clip": _clip,
    "Concat": lambda n: layout.concat(n.inputs, n.y, n.attrs["axis"]),
    "DynamicQuantizeLinear": _dynamic_quantise,
    "Elu": composite.elu,
    "Gather": lambda n: layout.gather(n.x, n.inputs[1], n.attrs.get("axis", 0)),
    "Gemm": _gemm,
    "HardSigmoid": table_or(composite.hard_sigmoid),
    "HardSwish": table_or(composite.hard_swish),
    "LeakyRelu": table_or(composite.leaky_relu),
    "MatMul": lambda n: matrix.product(n.x, n.inputs[1], n.y),
    "Pad": _pad,
    "PRelu": composite.leaky_relu,
    "ReduceL2": _reduce_l2,
    "Relu": clamping(0),
    "Slice": _slice,
    "Softplus": composite.softplus,
    "Split": _split,
    "Sqrt": composite.sqrt,
    "Transpose": lambda n: [layout.transpose(n.x, n.attrs.get("perm", range(n.x.rank)[::-1]))],
    "Where": elementwise.select,
}
