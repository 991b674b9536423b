"""Whether each fault's reproducers fail on the faulty backend and pass on the right one.

    python -m benchmarks.reproducers SUITE [SUITE ...] [--every N] [-k TEXT]

A fault is taken from the first suite on which it fails, so name the smallest first.
"""

import argparse
import math
import multiprocessing
import os
import runpy
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from benchmarks.diagnosis.faults import from_library
from benchmarks.diagnosis.runs import Cases, FaultRun, results_of
from tvcheck.audit.faults import FAULTS
from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import Group, diagnose
from tvcheck.repro.folders import write_script
from tvcheck.repro.replay import FAILED, PASSED
from tvcheck.results.outcome import Result
from tvcore.suite.reader import Suite

BACKEND = """
from tvcheck.audit.backend import Faulty
from tvcheck.audit.faults import FAULTS

class Planted(Faulty):
    def __init__(self, fault):
        super().__init__(FAULTS[fault])
"""


def status(script: Path, backend: str) -> int | None:
    """Run the script's worker from an empty folder. A fork spares it a second of imports."""

    def work() -> None:
        os.chdir(empty)
        sys.argv = [str(script), "--child", backend]
        with redirect_stdout(StringIO()):
            runpy.run_path(str(script), run_name="__main__")

    with tempfile.TemporaryDirectory() as empty:
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()
    return worker.exitcode


def problem(name: str, suite: Suite, group: Group) -> str:
    """What is amiss with a group's reproducer, if anything. An exception is no failure."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "planted.py").write_text(BACKEND)
        config = RunConfig(suite, f"{folder}/planted.py:Planted", {"fault": name})
        result, _ = write_script(
            folder, config, group, lambda script: status(script, config.backend) == FAILED
        )
        case = f"{result.entry.id}, mode {result.mode},"
        if status(folder / "repro.py", config.backend) != FAILED:
            return f"{case} does not fail on the faulty backend"
        if status(folder / "repro.py", "cpu") != PASSED:
            return f"{case} does not pass on the right backend"
    return ""


def results(cases: Cases, name: str) -> list[Result]:
    run = FaultRun(cases, fault := from_library("audit", FAULTS[name]))
    return results_of(run.on(entry for op in fault.ops for entry in cases.operator(op).entries))


def main() -> int:
    parser = argparse.ArgumentParser(description="Try the reproducers of known faults.")
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1, help="take every Nth fault")
    parser.add_argument("-k", default="", metavar="TEXT", help="take faults whose names hold this")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)
    suites = [Cases(Suite.open(each), math.inf) for each in options.suites]
    names = [name for name in FAULTS if options.k in name][:: options.every]
    caught: Counter[Path] = Counter()
    verdicts: list[bool] = []
    for name in names:
        runs = ((each.suite, results(each, name)) for each in suites)
        failing = (run for run in runs if any(result.outcome.failed for result in run[1]))
        if not (found := next(failing, None)):
            continue
        caught[found[0].folder] += 1
        for group in diagnose(*found):
            if amiss := problem(name, found[0], group):
                print(f"MISS {name}: {amiss}", flush=True)
            verdicts.append(not amiss)
    shares = ", ".join(f"{count} on {folder}" for folder, count in caught.items())
    print(f"{caught.total()} of {len(names)} faults fail: {shares or 'none'}")
    print(f"{sum(verdicts)} of {len(verdicts)} reproducers fail on the fault, and pass without it")
    return int(not verdicts or not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
