"""What the checker adds to a backend's own time."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.speed.rows import Row, best_times, run
from tvcheck.backends.cpu import Cpu
from tvcheck.compare.buffers import as_bytes
from tvcheck.compare.judge import Judge
from tvcheck.harness.adapter import Backend
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcore import Node
from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.types import Array
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, select

_SMALL = 4096
_ELEMENTS = 1 << 24


def judging(folder: Path) -> Iterator[Row]:
    run("tvgen", "build", "--tier", "smoke", "-o", folder / "smoke")
    with np.errstate(all="ignore"):
        yield _small(Suite.open(folder / "smoke"))
    random = np.random.default_rng(0)
    whole, real = random.integers(1 << 30, size=_ELEMENTS, dtype=np.int32), random.random(_ELEMENTS)
    near = real.astype(np.float32)
    for name, expected, actual in (
        ("exact", Expected("output", "int32", whole), whole.copy()),
        ("rounded to nearest", Expected("output", "float32", real, "ulp", (0.5, 0.5)), near),
        ("within 2 ulp", Expected("output", "float32", real, "ulp", (2, 2)), np.nextafter(near, 0)),
        ("a bound for each element", Expected("output", "float32", real, real * 1e-6), near),
    ):
        ours, peer = best_times([partial(_judge, expected, actual), actual.copy])
        yield Row(f"judging 64 MB, {name}", ours, "a copy", peer, 1 / 3)


def _judge(expected: Expected, actual: Array) -> None:
    assert Judge(expected).decide(as_bytes(actual)).status == "pass"


def _small(suite: Suite) -> Row:
    """Ours also reads each case from the suite, poisons, and runs a case at least three times."""
    found = select(suite, Filter())
    places = [
        each.address for each in found if each.valid and each.elements <= _SMALL and not each.ops
    ]
    read, backend = cache(suite.read), Cpu()
    harness = Harness(Backend(backend))

    def cases() -> Iterator[Case]:
        return (read(suite.parts[part]).case(index) for part, index in places)

    def ours() -> None:
        assert all(Trial(harness, case).run("plain").status == "pass" for case in cases())

    def peer() -> None:
        for case in loaded:
            assert isinstance(case.subject, Node)
            kernel = backend.prepare(case.subject)
            for data in case.data:
                outputs = [np.empty(each.shape, each.dtype) for each in case.subject.outputs]
                kernel(list(data.inputs), outputs)
                for actual, expected in zip(outputs, data.outputs, strict=True):
                    # No one tolerance suits all, and a failure would be slow to put into words.
                    with suppress(AssertionError):
                        wide = actual.astype(np.float64)
                        np.testing.assert_allclose(wide, expected.reference, 1e9, 1e300)

    loaded = list(cases())
    count = sum(len(case.data) for case in loaded)
    times = [each * 1e3 / count for each in best_times([ours, peer], rounds=3)]
    peer_name = "the `cpu` kernel and `assert_allclose`"
    return Row("checking a small data set", times[0], peer_name, times[1], 1 / 3, "µs")
