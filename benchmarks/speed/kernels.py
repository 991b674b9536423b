"""The reference's kernels, called as the generator calls them."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.speed.rows import Row, best_times
from tvcore.model.node import Node, Operand
from tvcore.model.types import Array, Shape
from tvgen.bounds.derived import loaded
from tvref.bounded import Arithmetic, Bounded
from tvref.registry import references

Call = Callable[[], Any]

_BYTES = 64 << 20
_SHORT_ROUNDS = 200  # For calls of a few milliseconds.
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


@contextmanager
def _on_threads(count: int) -> Iterator[None]:
    with patch.dict(os.environ, NUMBA_NUM_THREADS=str(count)), threadpool_limits(count):
        yield


def _race(ours: Call, peer: Call, right: Array, threads: int, rounds: int = 15) -> list[float]:
    with _on_threads(threads):
        if right.dtype.kind == "f":
            assert np.allclose(ours(), right, rtol=1e-12, atol=1e-12)
        else:
            assert np.array_equal(ours(), right)
        return best_times([ours, peer], rounds)


def _labelled(name: str, threads: int) -> str:
    return f"{name}, {threads} thread{'s' * (threads > 1)}"


def _values(type: str, *shape: int) -> Array:
    if type == "float32":
        return _random.random(shape, np.float32)
    return _random.integers(-128, 128, shape).astype(type)


def _float_matmul(name: str, architecture: str | None = None) -> list[Row]:
    found = {pool.get("architecture") for pool in threadpool_info()}
    assert architecture is None or architecture in found, f"OpenBLAS is not held to {architecture}"
    a, b = _values("float32", 2, 1, 1024, 1024)
    inputs = [a, b, *np.zeros((2, 1), np.float32)]
    peer = partial(np.matmul, a.astype(np.float64), b.astype(np.float64))
    ours, rows = _ours(_node("matmul", inputs, "float32", a.shape), inputs), []
    for threads in (1, 2):
        times = _race(ours, peer, peer(), threads)
        rows.append(Row(_labelled(name, threads), times[0], "OpenBLAS in float64", times[1], 0.9))
    return rows


def _int8_matmul() -> Row:
    import torch

    a, b = _values("int8", 2, 1, 512, 512)
    inputs = [a, b, *np.full((2, 1), 3, np.int8)]
    peer = partial(torch._int_mm, torch.from_numpy(a[0]), torch.from_numpy(b[0]))
    torch.set_num_threads(1)
    assert np.array_equal(peer().numpy(), a[0].astype(np.float64) @ b[0])
    ours = _ours(_node("matmul", inputs, "int32", a.shape), inputs)
    times = _race(ours, peer, ((a - 3.0) @ (b - 3.0)).astype(np.int32), 1, _SHORT_ROUNDS)
    return Row("int8 matmul 512³, 1 thread", times[0], "oneDNN, by `torch._int_mm`", times[1], 0.7)


def _convolution(type: str, total: str, zero_point: int) -> Row:
    tensors = _values(type, 1, 56, 56, 64), _values(type, 64, 3, 3, 64), _values(total, 64)
    inputs = [*tensors, *np.full((2, 1), zero_point, type)]
    window = {"pad": [1, 1, 1, 1], "stride": [1, 1], "dilation": [1, 1]}
    ours = _ours(_node("conv2d", inputs, total, (1, 56, 56, 64), **window), inputs)

    def on(threads: int) -> Any:
        os.environ["NUMBA_NUM_THREADS"] = str(threads)
        return ours()

    with patch.dict(os.environ):
        assert np.array_equal(on(2), on(1))
        two, one = best_times([partial(on, 2), partial(on, 1)], _SHORT_ROUNDS)
    return Row(f"{type} conv2d 56×56×64, 3×3, 2 threads", two, "itself on 1 thread", one, 1.6)


def products(_: Path) -> Iterator[Row]:
    yield from _float_matmul("float32 matmul 1024³")
    context = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, _AVX2), ProcessPoolExecutor(1, context) as other:
        yield from other.submit(_float_matmul, "the same with AVX2 alone", "Haswell").result()
    yield _int8_matmul()
    yield _convolution("float32", "float32", 0)
    yield _convolution("int8", "int32", 3)


def attention(_: Path) -> Iterator[Row]:
    """From the stored float32 inputs to the value and both ends of each output's range."""
    import torch

    inputs = list(_random.standard_normal((3, 1, 8, 1024, 64), np.float32))
    attrs = {"scale": 1 / 8, "softcap": 0.0, "causal": False, "offset": 0, "window": 0}
    node = _node("attention", inputs, "float32", inputs[0].shape, **attrs)
    wide = [torch.from_numpy(each).double() for each in inputs]

    def ours() -> Array:
        arithmetic = Arithmetic()
        loads = [loaded(*pair, arithmetic) for pair in zip(node.inputs, inputs, strict=True)]
        result: Bounded = references()[node.op].call(node, loads)[0]
        return result.value

    def peer() -> Any:
        return torch.nn.functional.scaled_dot_product_attention(wide[0], wide[1], wide[2]).numpy()

    for threads in (1, 2):
        torch.set_num_threads(threads)
        times = _race(ours, peer, peer(), threads, 7)
        name = _labelled("attention with its bounds, 8 heads of 1,024 × 64", threads)
        yield Row(name, times[0], "PyTorch in float64, without", times[1], 1 / 5)


def copies(_: Path) -> Iterator[Row]:
    """On one thread, as a plain copy is. Of the axes of a stack, the slowest counts."""
    for type in ("int8", "int16", "int32", "int64"):
        whole = np.frombuffer(_random.bytes(_BYTES), type).reshape(4096, -1).copy()
        node = _node("transpose", [whole], type, whole.T.shape, perms=[1, 0])
        ours, peer = _race(_ours(node, [whole]), whole.copy, whole.T, 1)
        yield Row(f"transpose 64 MB, {whole.itemsize}-byte", ours, "a copy", peer, 0.6)

        parts, rows = list(whole.reshape(8, 64, 128, -1)), []
        for axis in range(4):
            right = np.stack(parts, axis)
            node = _node("stack", parts, type, right.shape, axis=axis)
            ours, peer = _race(_ours(node, parts), whole.copy, right, 1)
            name = f"stack of 8, 64 MB, {whole.itemsize}-byte, axis {axis}"
            rows.append(Row(name, ours, "a copy", peer, 0.6))
        yield min(rows, key=lambda row: row.ratio)
