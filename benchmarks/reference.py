"""Time the reference's kernels beside their peers, at equal thread counts.

Exits 1 if a target is missed. docs/performance.md explains the method.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from time import perf_counter, sleep
from typing import Any

# OpenBLAS reads these as it loads. The first two can slow it down; the last stops its idle
# threads from spinning on the cores while the other side is timed.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "20"
os.environ["KMP_BLOCKTIME"] = "1"  # The same, for the OpenMP threads of Arm's model.

import numpy as np
from threadpoolctl import threadpool_limits

from tvcore.node import Node, Operand
from tvcore.types import Array, Shape
from tvref.registry import references


@dataclass(frozen=True)
class Contest:
    """Two ways to one result. `target` is the least that peer time over our time may be."""

    name: str
    ours: Callable[[], Array]
    peer_name: str
    peer: Callable[[], Array]
    target: float
    tolerance: float = 0.0


def registered(
    op: str, inputs: Sequence[Array], output_type: str, shape: Shape, **attrs: Any
) -> Callable[[], Array]:
    """A call of the operator as the generator makes it, from inputs as they are stored."""
    operands = tuple(Operand("input", each.shape, each.dtype.name) for each in inputs)
    node = Node(op, attrs, operands, (Operand("output", shape, output_type),))
    return lambda: references()[op](node, inputs)[0]


def arm_matmul(a: Array, b: Array, zero_point: Array) -> Callable[[], Array]:
    """An int8 matmul on Arm's reference model. The graph is serialised ahead of the timing."""
    import tosa_tools.tosa_reference_model as model
    import tosa_tools.tosa_serializer as tosa

    graph = tosa.TosaSerializer()
    block = graph.currRegion.currBasicBlock
    for name, array in (("a", a), ("b", b)):
        graph.addInputTensor(block.addTensor(name, array.shape, tosa.DType.INT8))
    graph.addConst([1], tosa.DType.INT8, zero_point, "zero_point")
    shape = (*a.shape[:2], b.shape[2])
    graph.addOutput(shape, tosa.DType.INT32, "output")
    attribute = tosa.TosaSerializerAttribute()
    attribute.MatMulAttribute()
    graph.addOperator(tosa.Op.MATMUL, ["a", "b", "zero_point", "zero_point"], ["output"], attribute)
    binary = graph.serialize()

    def run() -> Array:
        outputs, _ = model.run(binary, [a, b], threading_policy=model.ThreadingPolicy.INHERIT)
        return np.frombuffer(outputs[0], np.int32).reshape(shape)

    return run


def contests() -> Iterator[Contest]:
    """Every contest, with seeded inputs."""
    random = np.random.default_rng(0)

    a, b = random.random((2, 1, 1024, 1024), np.float32)
    zero = np.zeros(1, np.float32)
    ours = registered("matmul", [a, b, zero, zero], "float32", a.shape)
    peer = partial(np.matmul, a[0].astype(np.float64), b[0].astype(np.float64))
    yield Contest("matmul float32 1024^3", ours, "NumPy float64 @", peer, 0.7, tolerance=1e-12)

    if find_spec("tosa_tools"):
        a, b = random.integers(-128, 128, (2, 1, 512, 512), np.int8)
        zero_point = np.array([3], np.int8)
        ours = registered("matmul", [a, b, zero_point, zero_point], "int32", a.shape)
        yield Contest("matmul int8 512^3", ours, "Arm's model", arm_matmul(a, b, zero_point), 5)
    else:
        print("matmul int8 is not measured: install tvgen[tosa] for its peer", file=sys.stderr)

    square = random.random((4096, 4096), np.float32)
    ours = registered("transpose", [square], "float32", square.shape, perms=[1, 0])
    peer = partial(np.ascontiguousarray, square.T)
    yield Contest("transpose float32 4096^2", ours, "NumPy", peer, 3)

    parts = [random.random((64, 128, 128), np.float32) for _ in range(8)]
    for axis in range(4):
        peer = partial(np.stack, parts, axis)
        ours = registered("stack", parts, "float32", peer().shape, axis=axis)
        yield Contest(f"stack 8 x 64x128x128, axis {axis}", ours, "NumPy", peer, 1)


def best_times(calls: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Each call's shortest time in seconds. They take turns, so a change in load hits all."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            sleep(0.003)  # The previous call's threads go to sleep.
            start = perf_counter()
            call()
            best[index] = min(best[index], perf_counter() - start)
    return best


def measure(contest: Contest, threads: int, rounds: int) -> bool:
    """Print one row of the table, and return whether the target is met."""
    os.environ["NUMBA_NUM_THREADS"] = str(threads)
    with threadpool_limits(threads):
        if not np.allclose(contest.ours(), contest.peer(), rtol=contest.tolerance, atol=0):
            sys.exit(f"{contest.name}: the result differs from that of {contest.peer_name}")
        ours, peer = best_times([contest.ours, contest.peer], rounds)
    met = peer / ours >= contest.target
    print(
        f"| {contest.name:28} | {threads:7} | {ours * 1e3:7.1f} | {contest.peer_name:15} "
        f"| {peer * 1e3:7.1f} | {peer / ours:5.2f} | {contest.target:6.1f} "
        f"| {'met' if met else 'missed':6} |",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("-k", default="", metavar="TEXT", help="only the rows that contain TEXT")
    options = parser.parse_args()
    print(
        f"| {'kernel':28} | threads | ours ms | {'peer':15} | peer ms | ratio | target | result |"
    )
    print("|---|--:|--:|---|--:|--:|--:|---|")
    results = [
        measure(contest, threads, options.rounds)
        for contest in contests()
        if options.k in contest.name
        for threads in options.threads
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
