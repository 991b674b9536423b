"""Where a right ONNX runtime may miss TOSA's result: ONNX has another, or leaves it open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tvcore.formats import alternatives
from tvcore.model.case import DataSet
from tvcore.model.interpreter import Walk
from tvcore.model.node import Graph, Node
from tvcore.model.types import TYPES, Array, widen

_OPERATORS = "https://onnx.ai/onnx/operators/onnx__{}.html"


@dataclass(frozen=True)
class Difference:
    """One way in which a right ONNX runtime may miss TOSA's result for one of `ops`.

    Given a node and its inputs as float64 or int64, `where` marks the elements that it can touch,
    and `limits` says what they may become, in the keys of a backend's stated differences.
    """

    summary: str
    source: str
    ops: tuple[str, ...]
    where: Callable[[Node, list[Array]], Any]
    limits: Callable[[Node, list[Array]], dict[str, Any]]


def _casts_out_of_range(node: Node, inputs: list[Array]) -> Any:
    source, target = TYPES[node.inputs[0].type], TYPES[node.outputs[0].type]
    return source.is_float and target.kind == "int" and ~target.spans(np.rint(inputs[0]))


def _overflows(node: Node, inputs: list[Array]) -> Any:
    output = TYPES[node.outputs[0].type]
    # With a zero point, negate ends in QuantizeLinear, which saturates.
    saturates = node.op == "negate" and any(map(np.any, inputs[1:]))
    return not (output.is_float or saturates) and ~output.spans(_unbounded(node, inputs))


def _unbounded(node: Node, inputs: list[Array]) -> Array:
    return np.asarray(inputs[0] * inputs[1] if node.op == "mul" else -inputs[0])


def _wrapped_or_saturated(node: Node, inputs: list[Array]) -> dict[str, Any]:
    exact, traits = _unbounded(node, inputs), TYPES[node.outputs[0].type]
    return {"values": [exact.astype(traits.dtype), exact.clip(traits.lowest, traits.highest)]}


def _neighbours(node: Node, inputs: list[Array], axis: int) -> tuple[Array, Array]:
    """Find the lowest and the highest index that each sample of `resize` may read on an axis."""
    numerator, denominator = inputs[1].reshape(2, 2)[axis]
    common = np.gcd(numerator, denominator)
    inexact = any(int(term // common).bit_count() > 1 for term in (numerator, denominator))
    places = np.arange(node.outputs[0].shape[1 + axis]) * denominator + inputs[2][axis]
    nearest, rest = np.divmod(2 * places + numerator, 2 * numerator)
    last = node.inputs[0].shape[1 + axis] - 1
    return (nearest - (inexact & (rest == 0))).clip(0, last), nearest.clip(0, last)


def _samples_a_tie(node: Node, inputs: list[Array]) -> Any:
    rows, columns = (np.not_equal(*_neighbours(node, inputs, axis)) for axis in (0, 1))
    return node.attrs["mode"] != "BILINEAR" and (rows[:, None] | columns)[..., None]


def _either_neighbour(node: Node, inputs: list[Array]) -> dict[str, Any]:
    down, across = (_neighbours(node, inputs, axis) for axis in (0, 1))
    return {"values": [inputs[0][:, rows][:, :, columns] for rows in down for columns in across]}


def _real_terms(node: Node, _: list[Array]) -> Any:
    height, width = node.inputs[0].shape[1:]
    rows, columns = np.indices(node.outputs[0].shape[1:])
    return height * width > 1 and (2 * rows % height == 0) & (2 * columns % width == 0)


def _rounding_of_a_sum(_: Node, inputs: list[Array]) -> dict[str, Any]:
    stages, total = inputs[0][0].size.bit_length(), np.abs(inputs[0]).sum((1, 2), keepdims=True)
    return {"output": 1, "within": total * stages * alternatives.EPSILON}


def _variance_is_lost(node: Node, inputs: list[Array]) -> Array:
    """Mark the groups whose variance and epsilon are within the rounding of their mean square."""
    batches, height, width, channels = inputs[0].shape
    run = channels // node.attrs["groups"]
    groups = inputs[0].reshape(batches, height * width, -1, run)
    error = 2 * (height * width * run + 1) * alternatives.EPSILON * (groups**2).mean((1, 3))
    lost = groups.var((1, 3)) + node.attrs["epsilon"] <= error
    return np.repeat(lost, run, axis=1)[:, None, None]


def _may_round_apart(node: Node, inputs: list[Array]) -> Any:
    if node.op != "quantized_conv2d":
        return alternatives.is_requantised(node)
    # Its other data sets can be exported. The first of two roundings may move a value to a tie.
    shift = inputs[-2]
    slack = (node.attrs["rounding_mode"] == "DOUBLE_ROUND") * (shift > 31) * 2.0 ** (30 - shift)
    results = alternatives.requantised(node, inputs, slack)
    return results[0] != results[-1]


NARROW_ACCUMULATOR = Difference(
    "ONNX cannot ask for an accumulator that is wider than the result",
    f"{_OPERATORS.format('Conv')}, {_OPERATORS.format('AveragePool')}",
    alternatives.WINDOW_SUMS,
    lambda node, _: alternatives.accumulates_wider(node),
    lambda node, inputs: {"within": alternatives.narrow_sum_error(node, inputs)},
)
DIFFERENCES = (
    Difference(
        "ONNX does not say how a NaN is ordered",
        f"{_OPERATORS.format('Max')}, https://github.com/onnx/onnx/issues/6003",
        ("maximum", "minimum", "clamp", "reduce_max", "reduce_min", "argmax", "max_pool2d"),
        alternatives.reads_a_nan,
        lambda node, inputs: {"values": alternatives.unordered_results(node, inputs)},
    ),
    Difference(
        "ONNX leaves a cast of a float beyond an integer's range undefined",
        _OPERATORS.format("Cast"),
        ("cast",),
        _casts_out_of_range,
        lambda *_: {},
    ),
    Difference(
        "ONNX does not say how a cast rounds an integer, so it may round to float32 first",
        _OPERATORS.format("Cast"),
        ("cast",),
        lambda node, inputs: alternatives.may_round_twice(node) and np.abs(inputs[0]) > 2**24,
        lambda node, inputs: {"values": [alternatives.by_way_of_float32(node, inputs[0])]},
    ),
    Difference(
        "ONNX does not say what an integer overflow gives",
        f"{_OPERATORS.format('Mul')}, {_OPERATORS.format('Neg')}",
        ("mul", "negate"),
        _overflows,
        _wrapped_or_saturated,
    ),
    NARROW_ACCUMULATOR,
    Difference(
        "ONNX's Resize finds positions with a float scale, so a tie may fall either way",
        _OPERATORS.format("Resize"),
        ("resize",),
        _samples_a_tie,
        _either_neighbour,
    ),
    Difference(
        "ONNX's DFT does not promise that a real term's imaginary part is exactly zero",
        _OPERATORS.format("DFT"),
        ("rfft2d",),
        _real_terms,
        _rounding_of_a_sum,
    ),
    Difference(
        "ONNX defines a group's variance as a difference of two means, which may fall below zero",
        _OPERATORS.format("GroupNormalization"),
        ("group_norm",),
        _variance_is_lost,
        lambda *_: {"values": [np.nan]},
    ),
    Difference(
        "ONNX requantises by a float scale, and rounds a tie to even",
        _OPERATORS.format("QuantizeLinear"),
        ("rescale", "gemmlowp", "avg_pool2d", "quantized_conv2d"),
        _may_round_apart,
        lambda node, inputs: {"values": alternatives.requantised(node, inputs)},
    ),
)


def touched(node: Node, inputs: Sequence[Array]) -> Iterator[tuple[Difference, Array]]:
    """Yield each difference that these inputs meet, with the elements that it can touch."""
    for difference in DIFFERENCES:
        if node.op in difference.ops:
            with np.errstate(all="ignore"):
                where = difference.where(node, list(map(widen, inputs)))
            if np.any(where):
                yield difference, np.asarray(where)


def differences(subject: Node | Graph, data: DataSet) -> list[Difference]:
    """List the differences that a data set meets, for a subject that `to_model` takes."""
    if isinstance(subject, Node):
        return [difference for difference, _ in touched(subject, data.inputs)]
    walk = _Replay(subject, data)
    walk.call(data.inputs)
    return [difference for difference in DIFFERENCES if difference in walk.met]


class _Replay(Walk[Array]):
    """Shows each node the inputs that it has in a right run."""

    def __init__(self, graph: Graph, data: DataSet) -> None:
        super().__init__(graph)
        self.met: set[Difference] = set()
        self._tensors = {output.name: output.value for output in data.outputs}

    def hold(self, array: Array) -> Array:
        return array

    def truth(self, condition: Array) -> bool:
        return bool(condition.item())

    def execute(self, node: Node, inputs: list[Array], names: list[str]) -> list[Array]:
        self.met.update(difference for difference, _ in touched(node, inputs))
        return [self._tensors[name] for name in names]
