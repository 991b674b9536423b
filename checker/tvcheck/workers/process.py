"""A worker process as the command sees it: started, fed, watched and ended."""

import mmap
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NamedTuple

from tvcheck.harness import heartbeat, sanitizer
from tvcheck.harness.fingerprint import Stamps
from tvcheck.harness.frames import backend_line
from tvcheck.results.outcome import PASS, Outcome, Status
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
from tvcore.errors import writing_to
from tvcore.suite.selection import Address, Task

# Loading a backend, reading a case and judging it are not what --timeout is for.
_PATIENCE = 300.0
_GRACE = 2.0
_LAST_WORDS = 30.0
_AMPLE_TASKS = 32
_FRAME = re.compile(r'File "(.*)", line (\d+)')


class Death(NamedTuple):
    outcome: Outcome
    # The partner that was running, if one was.
    partner: Address | None
    # Not so if the late answer came just as the worker was being ended.
    task_at_fault: bool


class WorkerProcess:
    """One worker. It is a fresh interpreter, since OpenCL drivers hang after a fork.

    It has a session of its own, so Ctrl-C reaches only the command, and ending it ends all that
    the backend started. What the backend prints goes to the descriptor `output`, and
    the stamps of the files that it uses are added to `files`.
    """

    def __init__(self, start: Start, device: str | None, output: int, files: list[Stamps]) -> None:
        self._config = config = start.config
        self._files = files
        self.hello: Hello | None = None
        self.tasks: deque[Task] = deque()
        # What has failed so far in the first of the tasks.
        self.failures: list[Outcome] = []
        self.is_unsound = self._hung_up = self._is_asked = False
        # What the last errand gave.
        self.answer: Any = None
        self._finish: Finish | None = None
        command = [sys.executable, "-P", "-m", "tvcheck.workers.main"]
        environment = dict(os.environ)
        if device:
            environment["TVCHECK_DEVICE"] = device
        if config.sanitize:
            command = sanitizer.launcher() + command
            environment.pop("TVCHECK_DEVICE", None)
            # A program from pyopencl's cache has lost the source that findings quote.
            environment["PYOPENCL_NO_CACHE"] = "1"

        with ExitStack() as ours, ExitStack() as theirs:
            self.connection, far_end = Pipe()
            lifeline, held = os.pipe()
            ours.callback(os.close, held)
            theirs.callback(os.close, lifeline)
            theirs.enter_context(far_end)
            position = theirs.enter_context(tempfile.TemporaryFile())
            # On a full disk, a hole in the file would be a bus error once it is touched.
            with writing_to(Path(tempfile.gettempdir())):
                os.write(position.fileno(), bytes(heartbeat.SIZE))
            self._heartbeat = heartbeat.Heartbeat(
                ours.enter_context(mmap.mmap(position.fileno(), 0))
            )
            self._heartbeat.show()
            self._stack = ours.enter_context(tempfile.TemporaryFile())
            passed = far_end.fileno(), lifeline, position.fileno(), self._stack.fileno()
            self._process = subprocess.Popen(
                [*command, *map(str, passed)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                pass_fds=passed,
                start_new_session=True,
            )
            self._resources = ours.pop_all()
        self.pid = self._process.pid
        # The connection's own `poll` sets this up again for each message.
        self._arrivals = select.poll()
        self._arrivals.register(self.connection, select.POLLIN)
        self._send(sys.path)
        self._send(start)

    @property
    def is_idle(self) -> bool:
        return self.hello is not None and not self.tasks and not self._is_asked

    @property
    def has_work_ahead(self) -> bool:
        """Whether it will stay busy for some milliseconds without the command."""
        return len(self.tasks) >= _AMPLE_TASKS

    def ask(self, errand: Errand) -> None:
        self._heartbeat.show()
        self._is_asked = True
        self._send(errand)

    def give(self, batch: Batch) -> None:
        self._heartbeat.show()
        self.tasks.extend(batch.tasks)
        self._send(batch)

    def outcomes(self) -> Iterator[tuple[Task, Outcome]]:
        """Yield the outcomes that have arrived, and note the worker's other messages."""
        while not self._hung_up and self._arrivals.poll(0):
            try:
                message = self.connection.recv()
            except (EOFError, OSError):
                self._hung_up = True
                return
            if isinstance(message, Exception):
                raise message
            if isinstance(message, Hello):
                self.hello = message
            elif isinstance(message, Failure):
                self.failures.append(message.outcome)
            elif isinstance(message, Files):
                self._files.append(message.stamps)
            elif isinstance(message, Unsound):
                self.is_unsound = True
            elif isinstance(message, Answer):
                self.answer, self._is_asked = message.value, False
            elif isinstance(message, Finish):
                self._finish = message
            else:
                self.failures = []
                yield self.tasks.popleft(), message or PASS

    def death(self) -> Death | None:
        """If the worker has died or hangs, end it and say how. Its last outcomes may still wait."""
        status: Status
        seen = self._heartbeat.read()
        limit = max(self._config.call_seconds, 0 if seen.phase else _PATIENCE)
        if self._hung_up or self._process.poll() is not None:
            status, message = "crash", _ending(self._wait())
        elif not self.is_idle and time.monotonic() - seen.since > limit:
            status, message = "timeout", f"no answer within {limit:g} s"
            self._process.terminate()  # It writes its stack first.
            self._wait()
        else:
            return None
        earlier, seen = seen, self._heartbeat.read()
        self._stack.seek(0)
        frames = _FRAME.findall(self._stack.read().decode(errors="replace"))
        if place := backend_line([(file, int(line)) for file, line in reversed(frames)]):
            message += f" (at {place})"
        phase = seen.phase or "between calls"
        outcome = Outcome(status, message, None, seen.data, phase, seen.node)
        if status == "timeout" and seen != earlier:
            return Death(outcome, None, task_at_fault=False)
        return Death(outcome, seen.partner, task_at_fault=seen.partner is None)

    def ask_to_finish(self) -> None:
        self._send(Finish())

    def ending(self) -> list[str]:
        """Wait for an idle worker that was asked to finish, and say what was wrong with its end."""
        deadline = time.monotonic() + _LAST_WORDS
        while not (self._finish or self._hung_up or self._process.poll() is not None):
            if time.monotonic() > deadline:
                return []
            self.connection.poll(_GRACE)
            deque(self.outcomes(), maxlen=0)
        deque(self.outcomes(), maxlen=0)
        problems = list(self._finish.problems) if self._finish else []
        # A backend may leave a thread that never ends, which is no sign of a wrong kernel.
        with suppress(subprocess.TimeoutExpired):
            if status := self._process.wait(_GRACE):
                problems.append(f"after its last case, {_ending(status)}")
        return problems

    def close(self) -> None:
        """End the worker and all that it started. An idle one has a moment to tidy up."""
        self.connection.close()
        if self.is_idle:
            self._wait()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._resources.close()

    def _send(self, message: object) -> None:
        with suppress(ConnectionError):  # `death` will tell.
            self.connection.send(message)

    def _wait(self) -> int:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(_GRACE)
        self._process.kill()
        return self._process.wait()


def _ending(status: int) -> str:
    if status >= 0:
        return f"the process exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"the process died of {names.get(-status, f'signal {-status}')}"
