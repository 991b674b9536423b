"""One process of a runner, and the three pipes to it."""

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tvcheck.backends.exec.frames import Bytes, Frame, FrameReader, ProtocolError, frame
from tvcheck.backends.exec.messages import MOST_SHORT, Hello, Reply, Request, read_hello
from tvcheck.backends.exec.output_log import OutputLog

_CHUNK = 1 << 20
_GRACE = 1.0
# LeakSanitizer searches the whole heap before the runner exits.
_LAST_GRACE = 5.0
_SLOW_START = 10.0
_SSH_FAILED = 255


class Connection:
    """A running runner. It stays in the worker's process group, so it ends with the worker.

    All pipes are served at once: a runner that prints while we write cannot block us, or we it.
    """

    def __init__(self, words: Sequence[str], errors: OutputLog, strays: OutputLog) -> None:
        self._program = Path(words[0]).name
        self._errors, self._stray = errors, strays
        self._reader = FrameReader(strays.add)
        self._number = 0
        self._unsent = memoryview(b"")
        pipe = subprocess.PIPE
        self._process = process = subprocess.Popen(words, 0, stdin=pipe, stdout=pipe, stderr=pipe)
        assert process.stdin and process.stdout and process.stderr
        self._input, self._output, self._log = process.stdin, process.stdout, process.stderr
        os.set_blocking(self._input.fileno(), False)
        self._selector = selectors.PollSelector()
        for stream in (self._output, self._log):
            self._selector.register(stream, selectors.EVENT_READ)

    def greet(self) -> Hello:
        greeting = self._receive(MOST_SHORT, notice_at=time.monotonic() + _SLOW_START)
        if greeting.kind != Reply.HELLO:
            raise ProtocolError(f"the runner's first frame is of kind {greeting.kind}, not HELLO")
        return read_hello(greeting.payload)

    def exchange(self, request: Request, payload: Sequence[Bytes], most: int) -> Frame:
        self._number = (self._number + 1) % 2**32
        self._unsent = memoryview(frame(request, self._number, payload))
        self._selector.register(self._input, selectors.EVENT_WRITE)
        reply = self._receive(most)
        if reply.kind == Reply.HELLO:
            raise ProtocolError("the runner greets again, so it has been restarted")
        if reply.kind == request:
            raise ProtocolError("the connection echoes what is sent; turn its echo off")
        if reply.number != self._number:
            raise ProtocolError(f"the runner answers request {reply.number}, not {self._number}")
        if self._unsent:
            raise ProtocolError("the runner answers before it has read the whole request")
        return reply

    def read_output(self) -> None:
        """Read what the runner has printed so far, and the rest of a report that it has begun."""
        scanners = self._errors.scanner, self._stray.scanner
        deadline = time.monotonic() + _GRACE
        self._poll(0)
        self._reader.skip()
        while unfinished := [scanner for scanner in scanners if scanner.is_inside_report]:
            if (left := deadline - time.monotonic()) > 0 and self._poll(left):
                self._reader.skip()
            else:
                for scanner in unfinished:
                    scanner.finish()

    def finish(self) -> str | None:
        """End the runner in good order, and say how it ended if that was badly."""
        status = self.close(_LAST_GRACE)
        return self._cause(status, " at the end of the run") if status else None

    def close(self, seconds: float = _GRACE) -> int | None:
        """End the runner's input, and return its exit status, or None if it had to be killed."""
        self._stop_writing()
        self._input.close()
        status = self._wait_for_exit(seconds)
        self._process.kill()
        self._process.wait()
        self._output.close()
        self._log.close()
        return status

    def _receive(self, most: int, notice_at: float | None = None) -> Frame:
        while not (found := self._reader.take(most)):
            # A child of the runner may hold the pipes open after the runner has died.
            if self._output.closed or (not self._poll(_GRACE) and self._is_drained()):
                raise ProtocolError(self._describe_exit())
            if notice_at and time.monotonic() > notice_at:
                notice_at = None
                sys.stderr.write(f"still waiting for a greeting from {self._program}\n")
        for log in (self._errors, self._stray):
            log.flush()
            log.clear_recent()
        return found

    def _is_drained(self) -> bool:
        return self._process.poll() is not None and not self._selector.select(0)

    def _poll(self, seconds: float) -> bool:
        """Move bytes through each pipe that is ready, and say whether any was."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            if key.fileobj is self._input:
                self._write()
                continue
            pipe = self._output if key.fileobj is self._output else self._log
            if not (chunk := os.read(key.fd, _CHUNK)):
                self._selector.unregister(pipe)
                pipe.close()
            elif pipe is self._output:
                self._reader.feed(chunk)
            else:
                self._errors.add(chunk)
        return bool(ready)

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[self._input.write(self._unsent) or 0 :]
        except BrokenPipeError:
            self._stop_writing()  # Its output and its exit status will tell why.
        if not self._unsent:
            self._stop_writing()

    def _stop_writing(self) -> None:
        with suppress(KeyError, ValueError):
            self._selector.unregister(self._input)

    def _wait_for_exit(self, seconds: float) -> int | None:
        """Read the runner's remaining output, and return its exit status if it ends in time."""
        deadline = time.monotonic() + seconds
        while self._selector.get_map() and (left := deadline - time.monotonic()) > 0:
            if not self._poll(min(left, _GRACE)) and self._is_drained():
                break
            with suppress(ProtocolError):
                self._reader.take(0)  # Stray text is shown, and does not pile up.
        for log in (self._errors, self._stray):
            log.flush()
            log.scanner.finish()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0))
        return self._process.poll()

    def _describe_exit(self) -> str:
        where = " in the middle of a frame" if self._reader.is_inside_frame else ""
        return self._cause(self._wait_for_exit(_GRACE), where)

    def _cause(self, status: int | None, where: str) -> str:
        if status is None:
            return f"the connection was cut{where}: {self._program} closed its output"
        if status == _SSH_FAILED:
            return f"the connection was cut{where}: {self._program} exited with status {status}"
        if status >= 0:
            return f"the runner exited with status {status}{where}"
        names = {member.value: member.name for member in signal.Signals}
        return f"the runner died of {names.get(-status, f'signal {-status}')}{where}"
