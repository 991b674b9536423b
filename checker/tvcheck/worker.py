"""The process in which a backend runs: `python -m tvcheck.worker`, started by `tvcheck.child`."""

import faulthandler
import fcntl
import mmap
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from multiprocessing.connection import Connection

from tvcheck.beacon import Beacon
from tvcheck.child import Batch, Hello
from tvcheck.loading import load_backend
from tvcheck.modes import run_mode
from tvcheck.partners import Partners
from tvcheck.plan import Plan
from tvcheck.results import PASS, Outcome
from tvcheck.sanitizer import Findings
from tvcheck.trial import Bench, Trial
from tvcore.errors import UserError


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

    connection = Connection(channel)
    with suppress(EOFError, ConnectionError):
        try:
            _serve(connection, Beacon(mmap.mmap(position, 0)))
        except (EOFError, ConnectionError):
            raise
        except (UserError, OSError) as error:
            connection.send(error)
        except Exception:
            connection.send(UserError(f"tvcheck itself failed:\n{traceback.format_exc()}"))


def _serve(connection: Connection, beacon: Beacon) -> None:
    sys.path[:] = connection.recv()
    plan: Plan = connection.recv()
    backend = load_backend(plan.backend, plan.settings)
    partners = Partners(plan.suite, backend, beacon)
    findings = Findings() if plan.sanitize else None
    bench = Bench(backend, beacon, partners, plan.tolerances, plan.dump, findings)
    bench = replace(bench, diagnose=True, pictures=plan.pictures)
    bench = replace(bench, known=plan.known, require=plan.require)
    read = lru_cache(maxsize=2)(plan.suite.read)
    connection.send(Hello(backend.modes, backend.description))
    while True:
        batch: Batch = connection.recv()
        partners.deadly = batch.deadly
        for (part, index), tasks in groupby(batch.tasks, key=lambda task: task[0]):
            beacon.show()
            partners.part = part
            trial = Trial(bench, read(plan.suite.parts[part]).case(index))
            for outcome in _outcomes(trial, [mode for _, mode in tasks]):
                if outcome.failed:
                    outcome = replace(outcome, partners=tuple(dict.fromkeys(partners.met)))
                partners.met.clear()
                connection.send(None if outcome is PASS else outcome)


def _outcomes(trial: Trial, modes: list[str]) -> Iterator[Outcome]:
    unsupported = None
    for mode in modes:
        # What cannot be run plainly need not be tried in the harder ways.
        outcome = unsupported if unsupported and mode != "validate" else run_mode(trial, mode)
        if mode == "plain" and outcome.status == "unsupported":
            unsupported = outcome
        yield outcome


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
