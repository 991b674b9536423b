"""The fused operators, which a node keeps whole."""

import math
from collections.abc import Iterable

import numpy as np

from tvcore.model.types import Shape
from tvgen.importing.lowering.elementwise import binary_op, unary_op
from tvgen.importing.lowering.layout import transpose
from tvgen.importing.lowering.quantised import deviations, needs_floats
from tvgen.importing.model import CaseEntry, Entries, Tensor, Unmapped, entry

_MOST_OUTER = 3


def float32(number: float) -> float:
    """Return the shortest decimal that reads back as the same float32."""
    return float(str(np.float32(number)))


def softmax(x: Tensor, y: Tensor, axis: int, log: bool = False, beta: float = 1) -> Entries:
    if x.type == y.type == "int8" and not log:
        yield _quantised_softmax(x, y, x.axis(axis), beta)
        return
    needs_floats(x)
    yield from [binary_op("mul", x, x.shape)] * (beta != 1)
    yield entry("log_softmax" if log else "softmax", T=x.type, shape=x.shape, axis=x.axis(axis))


def _quantised_softmax(x: Tensor, y: Tensor, axis: int, beta: float) -> CaseEntry:
    """Make the case with its axis last. The input's zero point does not change a softmax."""
    if not 0 < (scale := float32(x.scale * beta)) < math.inf:
        raise Unmapped("its scale times its beta is not a positive number")
    outer = _outer(x.shape[:axis] + x.shape[axis + 1 :])
    note = "its own output has other steps" * ((y.scale, y.zero_point) != (1 / 256, -128))
    return entry("quantized_softmax", note, outer=outer, C=x.shape[axis], input_scale=scale)


def _outer(sizes: Shape) -> Shape:
    """Join the first of the axes that count rows, if there are too many."""
    joined = len(sizes) - _MOST_OUTER + 1
    return (math.prod(sizes[:joined]), *sizes[joined:]) if joined > 1 else sizes


def row_norm(op: str, x: Tensor, axis: int, epsilon: float) -> Entries:
    """Make a `layer_norm` or an `rms_norm` over all the axes from `axis` on."""
    needs_floats(x)
    axis = x.axis(axis)
    outer, length = _outer(x.shape[:axis]), math.prod(x.shape[axis:])
    yield entry(op, T=x.type, outer=outer, C=length, epsilon=float32(epsilon))


def group_norm(x: Tensor, groups: int, epsilon: float) -> Entries:
    """Normalise a tensor that has its channels last, and any number of spatial axes."""
    needs_floats(x)
    batches, *others, width, channels = x.shape if x.rank > 2 else (x.shape[0], 1, x.shape[1])
    if channels % groups:
        raise Unmapped("its groups do not divide its channels")
    sizes = {"N": batches, "H": math.prod(others), "W": width}
    sizes |= {"groups": groups, "run": channels // groups}
    yield entry("group_norm", T=x.type, **sizes, epsilon=float32(epsilon))


def gelu(x: Tensor, by_tanh: bool) -> Entries:
    yield entry("gelu", T=x.type, shape=x.shape, approximate="TANH" if by_tanh else "NONE")


def swish(x: Tensor, alpha: float) -> Entries:
    """Lower x * sigmoid(alpha * x)."""
    if alpha == 1:
        yield unary_op("silu", x)
    else:
        yield from (binary_op("mul", x, x.shape), unary_op("sigmoid", x))
        yield binary_op("mul", x, x.shape, x.shape)


def mean(x: Tensor, axes: Iterable[int]) -> Entries:
    """Take a float mean, with one case for each run of neighbouring axes. The rank is kept."""
    shape, chosen = list(x.shape), set(map(x.axis, axes))
    for axis in sorted(chosen):
        if axis + 1 in chosen:
            shape[axis + 1] *= shape[axis]
        else:
            yield entry("reduce_mean", T=x.type, shape=tuple(shape), axis=axis)
        shape[axis] = 1


def cumsum(x: Tensor, axis: int, exclusive: bool, reverse: bool) -> Entries:
    flags = {"exclusive": bool(exclusive), "reverse": bool(reverse)}
    yield entry("cumsum", T=x.type, shape=x.shape, axis=x.axis(axis), **flags)


def top_k(x: Tensor, y: Tensor, axis: int = -1) -> Entries:
    axis = x.axis(axis)
    others = [other for other in range(x.rank) if other != axis]
    if axis != x.rank - 1:
        yield transpose(x, [*others, axis])
    outer = _outer(tuple(x.shape[other] for other in others))
    yield entry("top_k", T=x.type, outer=outer, C=x.shape[axis], wanted=y.shape[axis])


def linear(x: Tensor, weight: Tensor, y: Tensor, activation: str = "NONE") -> CaseEntry:
    """Make a float `linear`. Every axis of `y` but its last counts as rows."""
    rows = math.prod(y.shape[:-1])
    sizes = {"M": rows, "K": math.prod(x.shape) // rows, "N": y.shape[-1]}
    note = ", ".join(deviations(x, weight))
    return entry("linear", note, T=x.type, **sizes, activation=activation)
