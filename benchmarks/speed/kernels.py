"""The reference's kernels, called as the generator calls them."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.speed.rows import Row, best_times
from tvcore.formats.tosa import as_graph, serialize
from tvcore.model.node import Node, Operand
from tvcore.model.types import Array, Shape
from tvref.registry import references

Call = Callable[[], Array]

_BYTES = 64 << 20
_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
}
_random = np.random.default_rng(0)


def _node(op: str, inputs: Sequence[Array], type: str, shape: Shape, **attrs: Any) -> Node:
    """Inputs of one element are zero points, and so constants."""
    operands = tuple(
        Operand(f"input{at}", each.shape, each.dtype.name, each if each.size == 1 else None)
        for at, each in enumerate(inputs)
    )
    return Node(op, attrs, operands, (Operand("output", shape, type),))


def _ours(node: Node, inputs: Sequence[Array]) -> Call:
    return lambda: references()[node.op](node, inputs)[0]


def _arm(node: Node, inputs: Sequence[Array]) -> Call:
    """The graph is serialised ahead of the timing."""
    import tosa_tools.tosa_reference_model as model

    graph, passed = serialize(as_graph(node)), [each for each in inputs if each.size > 1]
    [output], threads = node.outputs, model.ThreadingPolicy.INHERIT
    return lambda: np.frombuffer(
        model.run(graph, passed, threading_policy=threads)[0][0], output.dtype
    ).reshape(output.shape)


def _race(ours: Call, peer: Call, right: Array, threads: int) -> list[float]:
    os.environ["NUMBA_NUM_THREADS"] = str(threads)
    try:
        with threadpool_limits(threads):
            assert np.allclose(ours(), right, rtol=1e-12 if right.itemsize == 8 else 1e-5, atol=0)
            return best_times([ours, peer])
    finally:
        del os.environ["NUMBA_NUM_THREADS"]


def _rows(name: str, ours: Call, peer_name: str, peer: Call, target: float) -> list[Row]:
    rows = []
    for threads in (1, 2):
        times = _race(ours, peer, peer(), threads)
        label = f"{name}, {threads} thread{'s' * (threads > 1)}"
        rows.append(Row(label, times[0], peer_name, times[1], target))
    return rows


def _float_matmul(name: str) -> list[Row]:
    a, b = _random.random((2, 1, 1024, 1024), np.float32)
    inputs = [a, b, *np.zeros((2, 1), np.float32)]
    peer = partial(np.matmul, a[0].astype(np.float64), b[0].astype(np.float64))
    ours = _ours(_node("matmul", inputs, "float32", a.shape), inputs)
    return _rows(name, ours, "NumPy's float64 `@`", peer, 0.85)


def _against_arm(name: str, node: Node, inputs: Sequence[Array]) -> list[Row]:
    from tvcheck.backends.tosa.model import output_to

    with Path(os.devnull).open("wb") as nowhere, output_to(nowhere):
        return _rows(name, _ours(node, inputs), "Arm's model", _arm(node, inputs), 10)


def _values(type: str, *shape: int) -> Array:
    if type == "float32":
        return _random.random(shape, np.float32)
    return _random.integers(-128, 128, shape).astype(type)


def products(_: Path) -> Iterator[Row]:
    yield from _float_matmul("float32 matmul 1024³")
    context = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, _AVX2), ProcessPoolExecutor(1, context) as other:
        yield from other.submit(_float_matmul, "the same with AVX2 alone").result()

    inputs = [*_values("int8", 2, 1, 512, 512), *np.full((2, 1), 3, np.int8)]
    node = _node("matmul", inputs, "int32", (1, 512, 512))
    yield from _against_arm("int8 matmul 512³", node, inputs)

    for type, total, zero_point in (("int8", "int32", 3), ("float32", "float32", 0)):
        tensors = _values(type, 1, 56, 56, 64), _values(type, 64, 3, 3, 64), _values(total, 64)
        inputs = [*tensors, *np.full((2, 1), zero_point, type)]
        window = {"pad": [1, 1, 1, 1], "stride": [1, 1], "dilation": [1, 1]}
        sums = {"acc_type": "INT32" if zero_point else "FP32", "local_bound": False}
        node = _node("conv2d", inputs, total, (1, 56, 56, 64), **window, **sums)
        yield from _against_arm(f"{type} conv2d 56×56×64, 3×3", node, inputs)


def copies(_: Path) -> Iterator[Row]:
    """On one thread, as a plain copy is. Of the axes of a stack, the slowest counts."""
    for type in ("int8", "int16", "int32", "int64"):
        whole = np.frombuffer(_random.bytes(_BYTES), type).reshape(4096, -1).copy()
        node = _node("transpose", [whole], type, whole.T.shape, perms=[1, 0])
        ours, peer = _race(_ours(node, [whole]), whole.copy, whole.T, 1)
        yield Row(f"transpose 64 MB, {whole.itemsize}-byte", ours, "a copy", peer, 0.5)

        parts, rows = list(whole.reshape(8, 64, 128, -1)), []
        for axis in range(4):
            right = np.stack(parts, axis)
            node = _node("stack", parts, type, right.shape, axis=axis)
            ours, peer = _race(_ours(node, parts), whole.copy, right, 1)
            name = f"stack of 8, 64 MB, {whole.itemsize}-byte, axis {axis}"
            rows.append(Row(name, ours, "a copy", peer, 0.5))
        yield min(rows, key=lambda row: row.ratio)
