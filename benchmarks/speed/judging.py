"""How fast the checker judges a large result."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.speed.rows import Row, best_times
from tvcheck.compare.buffers import as_bytes
from tvcheck.compare.judge import Judge
from tvcore.model.expected import Expected
from tvcore.model.types import Array

_ELEMENTS = 1 << 24


def judging(_: Path) -> Iterator[Row]:
    random = np.random.default_rng(0)
    whole, real = random.integers(1 << 30, size=_ELEMENTS, dtype=np.int32), random.random(_ELEMENTS)
    near = real.astype(np.float32)
    in_ulp = Expected("output", "float32", real, "ulp", (2, 2))
    bounded = Expected("output", "float32", real, real * 1e-6)
    for name, expected, actual, target in (
        ("exact", Expected("output", "int32", whole), whole.copy(), None),
        ("within 2 ulp", in_ulp, np.nextafter(near, 0), None),
        ("a bound for each element", bounded, near, 0.4),
    ):
        ours, peer = best_times([partial(_judge, expected, actual), actual.copy])
        yield Row(f"judging 64 MB, {name}", ours, "a copy", peer, target)


def _judge(expected: Expected, actual: Array) -> None:
    assert Judge(expected).decide(as_bytes(actual)).status == "pass"
