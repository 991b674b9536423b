"""Judges a mutant on a suite, in a process of its own: a mutant may write anywhere."""

import os
import resource
import signal
import time
import warnings
from collections.abc import Sequence
from functools import cache
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import pyopencl as cl

from tvcheck.backends.opencl import OpenCL
from tvcheck.config import TIMEOUT
from tvcheck.harness.adapter import Backend
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcore.errors import UserError
from tvcore.suite.reader import Suite

from .launches import Address
from .mutator import Mutant

_MODES = "plain", "strided", "inplace"
# A mutant hangs if one mode takes this much CPU time, and this many times the original's.
_SECONDS, _SLOWDOWN = 2.0, 5


class Catch(NamedTuple):
    status: str
    case: str
    mode: str
    data: str = ""


class _Prebuilt(OpenCL):
    """Runs `program` in place of whatever source a node's config has."""

    program: cl.Program

    def build(self, source: str) -> cl.Program:
        return self.program


class _Run(NamedTuple):
    catch: Catch | None
    # Of the case at which it ended.
    position: int
    # The longest that a mode took.
    seconds: float


class Court:
    """Compiles in this process, and launches kernels only in forks of it."""

    def __init__(self, cache_folder: Path) -> None:
        # PoCL's device without threads is the one that still works after a fork.
        os.environ |= {"POCL_DEVICES": "basic", "TVCHECK_DEVICE": "portable computing language"}
        os.environ |= {"POCL_CACHE_DIR": str(cache_folder), "PYOPENCL_NO_CACHE": "1"}
        self._backend = _Prebuilt()
        self._original = cache(self._build)
        self._controls: dict[tuple[Suite, Address], float] = {}

    def compile(self, mutant: Mutant) -> cl.Program | None:
        # The compiler counts its errors on standard error.
        with os.fdopen(os.dup(2), "w") as stderr, Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            try:
                return self._build(mutant.source)
            except cl.RuntimeError as error:
                if error.code != cl.status_code.BUILD_PROGRAM_FAILURE:
                    raise
                return None
            finally:
                os.dup2(stderr.fileno(), 2)

    def judge(
        self, mutant: Mutant, program: cl.Program, suite: Suite, cases: Sequence[Address]
    ) -> Catch | None:
        """The first failure, on a case that the original passes."""
        limit = _SECONDS
        while (run := self._run(program, suite, cases, limit)).catch:
            needed = _SLOWDOWN * self._control(mutant.kernel.source, suite, cases[run.position])
            if run.catch.status != "timeout" or needed <= limit:
                break
            cases, limit = cases[run.position :], needed
        return run.catch

    def _build(self, source: str) -> cl.Program:
        return OpenCL.build(self._backend, source)

    def _control(self, source: str, suite: Suite, case: Address) -> float:
        if (suite, case) not in self._controls:
            run = self._run(self._original(source), suite, [case], TIMEOUT)
            if run.catch:
                raise UserError(
                    f"{suite.folder}: the unchanged kernel does not pass {case.id} "
                    f"({run.catch.status} in {run.catch.mode}); see why with tvcheck -k"
                )
            self._controls[suite, case] = run.seconds
        return self._controls[suite, case]

    def _run(
        self, program: cl.Program, suite: Suite, cases: Sequence[Address], limit: float
    ) -> _Run:
        self._backend.program = program
        context = get_context("fork")
        reports, far_end = context.Pipe(duplex=False)
        child = context.Process(
            target=self._serve, args=(suite, cases, limit, far_end), daemon=True
        )
        child.start()
        far_end.close()
        run: _Run | None = None
        with reports:
            try:
                # A damaged heap can leave a process asleep on a lock, using no CPU time.
                while reports.poll(TIMEOUT + _SLOWDOWN * limit):
                    run = reports.recv()
                child.kill()
            except EOFError:
                pass
        child.join()
        if run is None:
            raise UserError(f"{suite.folder}: a trial ended before its first case")
        if run.catch and child.exitcode in (-signal.SIGPROF, -signal.SIGKILL):
            return run._replace(catch=run.catch._replace(status="timeout"))
        return run

    def _serve(
        self, suite: Suite, cases: Sequence[Address], limit: float, reports: Connection
    ) -> None:
        """Before each step, report the crash that it will be if no report follows."""
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        warnings.filterwarnings("ignore", ".* encountered in ", RuntimeWarning)
        harness = Harness(Backend(self._backend), is_default_run=True)
        read, longest = cache(suite.read), 0.0
        for position, address in enumerate(cases):
            trial = Trial(harness, read(suite.parts[address.part]).case(address.index_in_part))
            for mode in _MODES:
                reports.send(_Run(Catch("crash", address.id, mode), position, longest))
                signal.setitimer(signal.ITIMER_PROF, limit)
                started = time.process_time()
                outcome = trial.run(mode)
                longest = max(longest, time.process_time() - started)
                if outcome.failed:
                    catch = Catch(outcome.status, address.id, mode, outcome.data)
                    reports.send(_Run(catch, position, longest))
                    os._exit(0)  # Tidying up a damaged heap could hang.
        reports.send(_Run(None, len(cases), longest))
