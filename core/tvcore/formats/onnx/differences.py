"""Where a right ONNX runtime may miss TOSA's result: ONNX has another, or leaves it open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvcore.case import DataSet
from tvcore.flow import ENUM_TYPES, Walk
from tvcore.node import Graph, Node, Operand
from tvcore.types import TYPES, Array, widen

_OPERATORS = "https://onnx.ai/onnx/operators/onnx__{}.html"
_EPSILON = 2.0**-23


@dataclass(frozen=True)
class Difference:
    """Both functions take a node with one of `ops`, and its inputs as float64 or int64.

    `where` marks the elements that it can touch, and `within` is how far it can move them.
    """

    summary: str
    source: str
    ops: tuple[str, ...]
    where: Callable[[Node, list[Array]], Any]
    within: Callable[[Node, list[Array]], float] | None = None
    output: int = 0


def _reads_a_nan(node: Node, inputs: list[Array]) -> Any:
    attrs, nan = node.attrs, np.isnan(inputs[0])
    if "axis" in attrs:
        return nan.any(attrs["axis"]).reshape(node.outputs[0].shape)
    if "kernel" in attrs:
        padded = np.pad(nan, [(0, 0), attrs["pad"][:2], attrs["pad"][2:], (0, 0)])
        windows = sliding_window_view(padded, attrs["kernel"], (1, 2))  # type: ignore[call-overload]
        return windows[:, :: attrs["stride"][0], :: attrs["stride"][1]].any((-2, -1))
    return nan | np.isnan(inputs[-1])


def _casts_out_of_range(node: Node, inputs: list[Array]) -> Any:
    to_integer = TYPES[node.outputs[0].type].kind == "int" and TYPES[node.inputs[0].type].is_float
    return to_integer and _beyond(np.rint(inputs[0]), node)


def _rounds_twice(node: Node, inputs: list[Array]) -> Any:
    types = node.inputs[0].type, node.outputs[0].type
    return types == ("int32", "bfloat16") and np.abs(inputs[0]) > 2**24


def _overflows(node: Node, inputs: list[Array]) -> Any:
    if TYPES[node.outputs[0].type].is_float:
        return False
    if node.op == "mul":
        return _beyond(inputs[0] * inputs[1], node)
    # With a zero point the form ends in QuantizeLinear, which saturates.
    return not any(map(np.any, inputs[1:])) and _beyond(-inputs[0], node)


def _beyond(values: Array, node: Node) -> Array:
    kind = TYPES[node.outputs[0].type]
    return ~((values >= kind.lowest) & (values <= kind.highest))


def _accumulates_wider(node: Node, _: list[Array]) -> bool:
    output = TYPES[node.outputs[0].type]
    return output.is_float and TYPES[ENUM_TYPES[node.attrs["acc_type"]]].bits > output.bits


def _samples_a_tie(node: Node, inputs: list[Array]) -> Any:
    def ties(axis: int) -> Array:
        numerator, denominator = inputs[1].reshape(2, 2)[axis]
        common = np.gcd(numerator, denominator)
        inexact = any(int(each // common).bit_count() > 1 for each in (numerator, denominator))
        places = np.arange(node.outputs[0].shape[1 + axis]) * denominator + inputs[2][axis]
        return np.asarray(inexact & (places % numerator * 2 == numerator))

    return node.attrs["mode"] != "BILINEAR" and (ties(0)[:, None] | ties(1))[..., None]


def _real_terms(node: Node, _: list[Array]) -> Any:
    height, width = node.inputs[0].shape[1:]
    rows, columns = np.indices(node.outputs[0].shape[1:])
    return height * width > 1 and (2 * rows % height == 0) & (2 * columns % width == 0)


def _rounding_of_a_sum(_: Node, inputs: list[Array]) -> float:
    stages = inputs[0][0].size.bit_length()
    return float(np.abs(inputs[0]).sum((1, 2)).max() * stages * _EPSILON)


def _requantises(node: Node, inputs: list[Array]) -> Any:
    """It takes the sums to find the ties of a product or a pool, so those are not narrowed."""
    if node.op != "rescale":
        return node.outputs[0].type in ("int8", "uint8", "int16")
    input, multiplier, shift, zero = inputs[:4]
    if node.attrs["input_unsigned"]:
        input, zero = (each % 2 ** TYPES[node.inputs[0].type].bits for each in (input, zero))
    real = (input - zero) * (multiplier / 2.0**shift)
    early = 2.0 ** (30 - shift) * (shift > 31) * (node.attrs["rounding_mode"] == "DOUBLE_ROUND")
    near_a_tie = np.abs(real % 1 - 0.5) <= 2 * _EPSILON * np.abs(real) + early
    return (near_a_tie & (np.abs(real) < 2**16)).reshape(input.shape)


def _one_step(node: Node, _: list[Array]) -> float:
    """An unsigned output is stored as signed, where 127 and 128 lie a whole range apart."""
    return 2 ** TYPES[node.outputs[0].type].bits if node.attrs.get("output_unsigned") else 1


NARROW_ACCUMULATOR = Difference(
    "ONNX cannot ask for an accumulator that is wider than the result",
    f"{_OPERATORS.format('Conv')}, {_OPERATORS.format('AveragePool')}",
    ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d", "avg_pool2d"),
    _accumulates_wider,
)
DIFFERENCES = (
    Difference(
        "ONNX does not say how a NaN is ordered",
        f"{_OPERATORS.format('Max')}, https://github.com/onnx/onnx/issues/6003",
        ("maximum", "minimum", "clamp", "reduce_max", "reduce_min", "argmax", "max_pool2d"),
        _reads_a_nan,
    ),
    Difference(
        "ONNX leaves a cast of a float beyond an integer's range undefined",
        _OPERATORS.format("Cast"),
        ("cast",),
        _casts_out_of_range,
    ),
    Difference(
        "ONNX does not say how a cast rounds an integer, so it may round to float32 first",
        _OPERATORS.format("Cast"),
        ("cast",),
        _rounds_twice,
        lambda *_: 2**30 * _EPSILON / 2,
    ),
    Difference(
        "ONNX does not say what an integer overflow gives",
        f"{_OPERATORS.format('Mul')}, {_OPERATORS.format('Neg')}",
        ("mul", "negate"),
        _overflows,
    ),
    NARROW_ACCUMULATOR,
    Difference(
        "ONNX's Resize finds positions with a float scale, so a tie may fall either way",
        _OPERATORS.format("Resize"),
        ("resize",),
        _samples_a_tie,
    ),
    Difference(
        "ONNX's DFT does not promise that a real term's imaginary part is exactly zero",
        _OPERATORS.format("DFT"),
        ("rfft2d",),
        _real_terms,
        _rounding_of_a_sum,
        output=1,
    ),
    Difference(
        "ONNX requantises by a float scale, and rounds a tie to even",
        _OPERATORS.format("QuantizeLinear"),
        ("rescale", "gemmlowp", "avg_pool2d"),
        _requantises,
        _one_step,
    ),
)


def touched(
    node: Node, inputs: Sequence[Array]
) -> Iterator[tuple[Difference, Array, float | None]]:
    """Each difference that these inputs meet, with its `where` and its `within`."""
    for each in DIFFERENCES:
        if node.op in each.ops:
            with np.errstate(all="ignore"):
                wide = list(map(widen, inputs))
                where, within = each.where(node, wide), each.within and each.within(node, wide)
            if np.any(where):
                yield each, np.asarray(where), within


def differences(subject: Node | Graph, data: DataSet) -> list[Difference]:
    """Those that this data set meets, for a subject that `to_model` takes."""
    if isinstance(subject, Node):
        return [each for each, *_ in touched(subject, data.inputs)]
    walk = _Replay(subject, data)
    walk.call(data.inputs)
    return [each for each in DIFFERENCES if each in walk.met]


class _Replay(Walk[Array]):
    """Shows each node the inputs that it has in a right run."""

    def __init__(self, graph: Graph, data: DataSet) -> None:
        super().__init__(graph)
        self.met: set[Difference] = set()
        self._tensors = {each.name: each.value for each in data.outputs}

    def hold(self, array: Array) -> Array:
        return array

    def truth(self, condition: Array) -> bool:
        return bool(condition.item())

    def execute(self, node: Node, inputs: list[Array], names: list[str]) -> list[Array]:
        self.met.update(each for each, *_ in touched(node, inputs))
        return [self._tensors[name] for name in names]

    def observe(self, node: Node, name: str, operand: Operand, value: Array) -> None:
        """Only inputs matter here."""
