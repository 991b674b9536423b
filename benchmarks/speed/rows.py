"""A measured row, and the two ways of measuring one."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, sleep

BIN = Path(sys.executable).parent
HEADING = (
    "| work | ours | peer | its cost | ratio | target | result |\n|---|--:|---|--:|--:|--:|---|"
)


@dataclass(frozen=True)
class Row:
    """Two costs in one unit. `target` is the least that the peer's over ours may be."""

    name: str
    ours: float
    peer_name: str
    peer: float
    target: float | None = None
    unit: str = "ms"

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.ratio < self.target

    def __str__(self) -> str:
        ours, peer = (f"{_digits(each)} {self.unit}" for each in (self.ours, self.peer))
        target = "" if self.target is None else _digits(self.target, 2)
        result = "missed" if self.is_missed else "met" if target else ""
        cells = self.name, ours, self.peer_name, peer, _digits(self.ratio), target, result
        return f"| {' | '.join(cells)} |"


def _digits(number: float, count: int = 3) -> str:
    return f"{float(f'{number:.{count}g}'):,g}"


def best_times(calls: Sequence[Callable[[], object]], rounds: int = 15) -> list[float]:
    """Each call's shortest time in ms. They take turns, so a change in load hits all."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            sleep(0.003)  # The previous call's threads go to sleep.
            start = perf_counter()
            call()
            best[index] = min(best[index], (perf_counter() - start) * 1e3)
    return best


@dataclass(frozen=True)
class Cost:
    """Of a command and all that it started."""

    seconds: float
    cpu_seconds: float
    output: str


def run(*words: object, **environment: object) -> Cost:
    """Run a program that is installed beside Python. It must succeed."""
    command = [str(BIN / str(words[0])), *map(str, words[1:])]
    variables = os.environ | {name: str(each) for name, each in environment.items()}
    start = perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=variables
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command, output[-2000:])
    return Cost(perf_counter() - start, usage.ru_utime + usage.ru_stime, output)
