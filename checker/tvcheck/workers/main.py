"""The program that a worker process runs: it loads the backend, and answers batches of tasks."""

import atexit
import faulthandler
import fcntl
import gc
import mmap
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path

from tvcheck.harness import fingerprint
from tvcheck.harness.adapter import Backend
from tvcheck.harness.heartbeat import Heartbeat
from tvcheck.harness.line_tracer import LineTracer
from tvcheck.harness.partners import Partners
from tvcheck.harness.sanitizer import Findings
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.harness.unchecked import unchecked_parts
from tvcheck.results.outcome import PASS, Outcome
from tvcheck.workers.protocol import (
    Answer,
    Batch,
    Errand,
    Failure,
    Files,
    Finish,
    Hello,
    Start,
    Unsound,
)
from tvcore.errors import UserError
from tvcore.model.case import Case
from tvcore.parallel.tuning import keep_freed_memory
from tvcore.suite.selection import Address, Task

# The device files of NVIDIA's, AMD's, Intel's, Arm's, Qualcomm's and WSL's drivers.
_GPU_FILES = ("/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/mali", "/dev/kgsl", "/dev/dxg")


def main(channel: int, lifeline: int, position: int, stack: int) -> None:
    for descriptor in (channel, lifeline, position, stack):
        os.set_inheritable(descriptor, False)
    # When the command ends, the system signals this process group. Unlike a watching thread,
    # that also ends a backend that hangs while it holds the interpreter's lock.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    faulthandler.enable(stack, all_threads=False)
    faulthandler.register(signal.SIGTERM, stack, chain=True)
    # The data holds infinities and NaN on purpose.
    warnings.filterwarnings("ignore", ".* encountered in ", RuntimeWarning)
    sys.stdout = sys.stderr
    keep_freed_memory()

    connection = Connection(channel)
    with suppress(EOFError, ConnectionError):
        try:
            sys.path[:] = connection.recv()
            _Worker(connection, Heartbeat(mmap.mmap(position, 0)), connection.recv()).serve()
        except (EOFError, ConnectionError):
            raise
        except (UserError, OSError) as error:
            connection.send(error)
        except Exception:
            connection.send(UserError(f"tvcheck itself failed:\n{traceback.format_exc()}"))


class _Worker:
    def __init__(self, connection: Connection, heartbeat: Heartbeat, start: Start) -> None:
        self._connection, self._heartbeat, self._start = connection, heartbeat, start
        config = start.config
        self._files = fingerprint.Fingerprint(config.suite, start.time, start.watches_files)
        self._tracer = LineTracer()
        self._backend = Backend.load(config.backend, config.keywords, self._watch_constructor)
        if self._files.own_sources(self._backend.target) and not start.is_for_experiments:
            self._backend.watch = self._tracer.traced
        self._partners = Partners(config.suite, self._backend, heartbeat)
        self._harness = Harness(
            self._backend,
            heartbeat,
            self._partners,
            config.declaring(self._backend.precision).excuses,
            config.dump,
            Findings() if config.sanitize else None,
            diagnose=True,
            pictures=config.pictures,
            is_default_run=not config.modes,
            notify=lambda failure: connection.send(Failure(failure)),
        )
        self._suite = config.suite
        self._read = lru_cache(maxsize=2)(lambda part: self._suite.read(part))
        # The case in hand, and what the backend said if it declined that in the mode plain.
        self._trial: tuple[Address, Trial] | None = None
        self._declined: Outcome | None = None

    def _watch_constructor(self, backend: type) -> Callable[..., object]:
        """It may choose the kernels. One of ours may import a library, which tracing would slow."""
        code = getattr(backend.__init__, "__code__", None)  # type: ignore[misc]
        is_own = code and fingerprint.is_own(code.co_filename)
        return self._tracer.traced(backend) if is_own else backend

    def serve(self) -> None:
        self._connection.send(self._hello())
        gc.freeze()  # All that has been imported would otherwise be searched for cycles again.
        atexit.register(gc.unfreeze)  # Or the backend's finalisers would never run.
        while isinstance(request := self._connection.recv(), Batch | Errand):
            if isinstance(request, Batch):
                self._run_batch(request)
            else:
                self._connection.send(Answer(request.function(self._harness)))
        self._heartbeat.show()
        edits = self._files.uncompiled_edits(self._backend.target)
        self._connection.send(Finish((*edits, *self._backend.close_runner())))

    def _hello(self) -> Hello:
        backend, start = self._backend, self._start
        opencl = sys.modules.get("tvcheck.backends.opencl.devices")
        if chosen := opencl and opencl.chosen:
            device, is_gpu = (chosen.number, chosen.name), chosen.is_gpu
        else:
            opened = fingerprint.open_files(Path("/proc/self"))
            device, is_gpu = None, any(name.startswith(_GPU_FILES) for name in opened)
        has_cases = bool(start.config.suite.parts) and not start.is_for_experiments
        with self._files.unwatched():
            is_due = start.is_first and has_cases
            unchecked = tuple(unchecked_parts(backend, self._files, start.config)) if is_due else ()
        return Hello(
            backend.modes,
            backend.description,
            device,
            is_gpu,
            self._files.digest(backend.target),
            fingerprint.is_hidden(backend.target),
            self._files.first_stamps(backend.target) if start.watches_files else None,
            tuple(backend.unused_kernels(start.config.suite)) if start.is_first else (),
            bool(start.config.device) and not chosen and not self._may_read_device(),
            backend.precision,
            states_layouts=bool(backend.layouts),
            takes=() if has_cases else tuple(backend.takes),
            specs=() if has_cases else tuple(backend.specs.items()),
            declinable=tuple(backend.declinable) if start.is_first else (),
            unchecked=unchecked,
        )

    def _may_read_device(self) -> bool:
        target = self._backend.target
        if "device" in self._backend.options or hasattr(target, "runner_build"):
            return True
        return self._files.mentions(target, "TVCHECK_DEVICE")

    def _run_batch(self, batch: Batch) -> None:
        self._suite = batch.suite or self._suite
        self._partners.deadly, control = batch.deadly, batch.control
        for task in batch.tasks:
            outcome = self._run(task, batch.skipped.get(task, frozenset()))
            if self._start.watches_files and (stamps := self._files.new_stamps()):
                self._connection.send(Files(stamps))
            if lines := self._tracer.take_new(self._backend.target):
                outcome = replace(outcome, lines=lines)
            has_crashed = any(failure.status == "crash" for failure in outcome.failures)
            self._connection.send(None if outcome is PASS else outcome)
            if outcome.status == "pass" and task[1] == "plain":
                control = task
            elif has_crashed and control and not self._passes(control):
                self._connection.send(Unsound())
                return

    def _run(self, task: Task, skipped: frozenset[tuple[str, str]]) -> Outcome:
        address, mode = task
        if self._trial is None or self._trial[0] != address:
            self._heartbeat.show()
            self._trial = self._declined = None  # The last case may be huge, so let it go first.
            self._trial = address, Trial(self._harness, self._case(address))
        # What cannot be run plainly need not be tried in the harder ways.
        if self._declined and mode != "validate":
            return self._declined
        self._partners.part = address[0]
        if self._start.is_for_experiments:
            self._partners.take_from(self._suite.parts[address[0]].op)
        self._partners.met.clear()
        outcome = self._trial[1].run(mode, skipped)
        if mode == "plain" and outcome.status == "unsupported" and not outcome.unjudged:
            self._declined = outcome
        if outcome.failed:
            return replace(outcome, partners=tuple(dict.fromkeys(self._partners.met)))
        return outcome

    def _passes(self, control: Task) -> bool:
        """Whether a task that passed before still does. A fault may have spoilt the device."""
        address, mode = control
        # If it kills the worker, no task is to blame.
        self._heartbeat.show("partner", partner=address)
        quiet = Harness(self._backend, excuses=self._harness.excuses)
        passes = Trial(quiet, self._case(address)).run(mode).status == "pass"
        self._heartbeat.show()
        return passes

    def _case(self, address: Address) -> Case:
        return self._read(self._suite.parts[address[0]]).case(address[1])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
