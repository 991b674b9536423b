"""Imitations of the usual checks: their data, and their one tolerance for a whole tensor.

Each gets every node of our suite, which is far more shapes than it has itself, and compares with
the correctly rounded result.
"""

import zlib
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.fused.judging import Trial
from tvcore.model.case import Case
from tvcore.model.node import Node, Operand
from tvcore.model.types import TYPES, Array, widen
from tvref.registry import references

Criterion = Callable[[Node, Array, Array], bool]

# The defaults of torch.testing.assert_close.
_RELATIVE = {"float32": 1.3e-6, "float16": 1e-3, "bfloat16": 1.6e-2, "int32": 0.0}
_ABSOLUTE = 1e-5
# The normalised mean squared errors that ggml's test-backend-ops allows.
_GGML = {"softmax": 1e-6, "log_softmax": 1e-6}
_GGML |= dict.fromkeys(("attention", "linear", "grouped_conv2d"), 5e-4)
_GGML_OTHERS = 1e-7


def _assert_close(node: Node, actual: Array, expected: Array) -> bool:
    return np.allclose(actual, expected, _RELATIVE[node.outputs[0].type], _ABSOLUTE)


def _allclose(node: Node, actual: Array, expected: Array) -> bool:
    return np.allclose(actual, expected, 1e-2, 1e-2)


def _ggml(node: Node, actual: Array, expected: Array) -> bool:
    error = np.square(actual - expected).sum()
    return bool(error <= _GGML.get(node.op, _GGML_OTHERS) * np.square(expected).sum())


# For each check: whether its data is normal, and not uniform from -1 to 1; and its criterion.
PEERS: dict[str, tuple[bool, Criterion]] = {
    "assert_close": (True, _assert_close),
    "allclose at 1e-2": (True, _allclose),
    "ggml's criterion": (False, _ggml),
}


def peer_trials(peer: str, case: Case) -> Iterator[Trial]:
    node, (is_normal, criterion) = case.subject, PEERS[peer]
    assert isinstance(node, Node)
    rng = np.random.default_rng(zlib.crc32(case.id.encode()))
    inputs = [_drawn(operand, rng, is_normal) for operand in node.inputs]
    expected = widen(references()[node.op](node, inputs)[0].astype(node.outputs[0].dtype))
    yield Trial(case.id, node, inputs, partial(_accepts, node, inputs, expected, criterion))


def _drawn(operand: Operand, rng: np.random.Generator, is_normal: bool) -> Array:
    shape = operand.shape
    values: Array = rng.standard_normal(shape) if is_normal else rng.uniform(-1, 1, shape)
    if operand.name in ("cos", "sin"):
        values = np.cos(rng.uniform(0, 2 * np.pi, shape))
    elif operand.name == "mask":
        is_seen = rng.random(shape) < 0.8
        values = is_seen if operand.type == "bool" else np.where(is_seen, values, -np.inf)
    elif not TYPES[operand.type].is_float:
        values = rng.integers(-100, 100, shape)
    return np.asarray(values).astype(operand.dtype)


def _accepts(
    node: Node, inputs: list[Array], expected: Array, criterion: Criterion, outputs: list[Array]
) -> bool:
    found = [widen(outputs[0])]
    if node.op == "top_k":  # Its indices are checked by what they pick, so that ties do no harm.
        indices = np.clip(outputs[1], 0, inputs[0].shape[-1] - 1)
        found.append(np.take_along_axis(widen(inputs[0]), indices, -1))
    with np.errstate(all="ignore"):
        return all(criterion(node, actual * 1.0, expected * 1.0) for actual in found)
