"""Many cases, and large tensors."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed.rows import BIN, Row, run

_FEW, _MORE = 10, 10
_SPEC = """\
op: op{number}
ref: reference.py:add
types: [{{T: int32}}]
vary: {{H: 1..25, W: 1..40}}
inputs: {{input1: "T[H, W]", input2: "T[H, W]"}}
outputs: {{output: "T[H, W]"}}
limits: {{input1: -999..999, input2: -999..999}}
accuracy: exact
"""
_PYTHON = "def add(a, b): return a + b\ndef run(node, inputs): return add(*inputs)\n"
_LARGE = "extends: add\ncases: [{T: float32, shape1: [16384, 16384], shape2: [16384, 16384]}]\n"
_GB = 1024
# A child's peak starts at its parent's, so a small process starts the command.
_LAUNCHER = """\
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


class _Use(NamedTuple):
    """`peak` is that of the command's largest process, in MB."""

    seconds: float
    peak: float


def _use(program: str, *words: object) -> _Use:
    cost = run("python", "-S", "-c", _LAUNCHER, BIN / program, *words)
    return _Use(cost.seconds, int(cost.output.split()[-1]) / 1024)


def cases(folder: Path) -> Iterator[Row]:
    """Operators of a thousand cases each. The peer is the smaller suite."""
    (folder / "reference.py").write_text(_PYTHON)
    costs: list[tuple[_Use, _Use]] = []
    for count in (_FEW, _FEW * _MORE):
        for number in range(count):
            (folder / f"op{number}.yaml").write_text(_SPEC.format(number=number))
        suite, backend = folder.parent / "many", f"{folder / 'reference.py'}:run"
        built = _use("tvgen", "build", folder, "-o", suite)
        costs.append((built, _use("tvcheck", suite, "--backend", backend)))
        shutil.rmtree(suite)
    peer = f"{_FEW},000 cases"
    for name, few, many in zip(("building", "checking"), *costs, strict=True):
        name = f"{name} {_FEW * _MORE},000 cases"
        yield Row(name, many.seconds, peer, few.seconds, 1 / _MORE, "s")
        yield Row(f"{name}: peak memory", many.peak, peer, few.peak, 1 / _MORE, "MB")


def tensors(folder: Path) -> Iterator[Row]:
    """Peak memory, which counts the suite's mapped files too."""
    backend = f"{Path(__file__).with_name('in_place.py')}:InPlace"
    spec, suite = folder / "large.yaml", folder / "suite"
    spec.write_text(_LARGE)
    built = _use("tvgen", "build", spec, "-o", suite)
    checked = _use("tvcheck", suite, "--backend", backend, "--mode", "plain")
    for name, cost, target in (("building", built, None), ("checking", checked, 1 / 6)):
        name = f"{name} `add` of 1 GB, in {cost.seconds:.0f} s: peak memory"
        yield Row(name, cost.peak / _GB, "one tensor", 1, target, "GB")
