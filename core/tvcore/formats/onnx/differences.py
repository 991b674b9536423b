"""Where a right ONNX runtime may miss TOSA's result, because ONNX leaves the matter open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tvcore.case import DataSet
from tvcore.flow import ENUM_TYPES, Walk
from tvcore.node import Graph, Node, Operand
from tvcore.types import TYPES, Array, widen

_OPERATORS = "https://onnx.ai/onnx/operators/onnx__{}.html"


@dataclass(frozen=True)
class Difference:
    """`applies` takes a node with one of `ops`, and its inputs as float64 or int64."""

    summary: str
    source: str
    ops: tuple[str, ...]
    applies: Callable[[Node, list[Array]], bool]


def _has_nan(_: Node, inputs: list[Array]) -> bool:
    return any(np.isnan(each).any() for each in inputs)


def _casts_out_of_range(node: Node, inputs: list[Array]) -> bool:
    target = TYPES[node.outputs[0].type]
    if target.kind != "int" or not TYPES[node.inputs[0].type].is_float:
        return False
    return not _within(np.rint(inputs[0]), node)


def _overflows(node: Node, inputs: list[Array]) -> bool:
    if TYPES[node.outputs[0].type].is_float:
        return False
    return not _within(inputs[0] * inputs[1] if node.op == "mul" else -inputs[0], node)


def _within(values: Array, node: Node) -> bool:
    kind = TYPES[node.outputs[0].type]
    return bool(((values >= kind.lowest) & (values <= kind.highest)).all())


def _accumulates_wider(node: Node, _: list[Array]) -> bool:
    output = TYPES[node.outputs[0].type]
    return output.is_float and TYPES[ENUM_TYPES[node.attrs["acc_type"]]].bits > output.bits


def _samples_a_tie(node: Node, inputs: list[Array]) -> bool:
    if node.attrs["mode"] == "BILINEAR":
        return False
    axes = zip(node.outputs[0].shape[1:3], inputs[1].reshape(2, 2), inputs[2], strict=True)
    for size, (numerator, denominator), offset in axes:
        common = np.gcd(numerator, denominator)
        inexact = any(int(each // common).bit_count() > 1 for each in (numerator, denominator))
        if (
            inexact
            and ((np.arange(size) * denominator + offset) % numerator * 2 == numerator).any()
        ):
            return True
    return False


DIFFERENCES = (
    Difference(
        "ONNX does not say how a NaN is ordered",
        f"{_OPERATORS.format('Max')}, https://github.com/onnx/onnx/issues/6003",
        ("maximum", "minimum", "clamp", "reduce_max", "reduce_min", "argmax", "max_pool2d"),
        _has_nan,
    ),
    Difference(
        "ONNX leaves a cast of a float beyond an integer's range undefined",
        _OPERATORS.format("Cast"),
        ("cast",),
        _casts_out_of_range,
    ),
    Difference(
        "ONNX does not say what an integer overflow gives",
        f"{_OPERATORS.format('Mul')}, {_OPERATORS.format('Neg')}",
        ("mul", "negate"),
        _overflows,
    ),
    Difference(
        "ONNX cannot ask for an accumulator that is wider than the result",
        f"{_OPERATORS.format('Conv')}, {_OPERATORS.format('AveragePool')}",
        ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d", "avg_pool2d"),
        _accumulates_wider,
    ),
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
        lambda node, _: max(node.inputs[0].shape[1:]) > 2,
    ),
)


def differences(subject: Node | Graph, data: DataSet) -> list[Difference]:
    """Those that this data set meets, for a subject that `to_model` takes."""
    if isinstance(subject, Node):
        return _met(subject, data.inputs)
    walk = _Replay(subject, data)
    walk.call(data.inputs)
    return [each for each in DIFFERENCES if each in walk.met]


def _met(node: Node, inputs: Sequence[Array]) -> list[Difference]:
    with np.errstate(invalid="ignore"):
        return [
            each
            for each in DIFFERENCES
            if node.op in each.ops and each.applies(node, list(map(widen, inputs)))
        ]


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
        self.met.update(_met(node, inputs))
        return [self._tensors[name] for name in names]

    def observe(self, node: Node, name: str, operand: Operand, value: Array) -> None:
        """Only inputs matter here."""
