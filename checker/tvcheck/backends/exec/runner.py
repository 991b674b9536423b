"""The runner program, with its nodes and buffers, which live as long as their local copies."""

import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import numpy as np

from tvcheck.api import allocation
from tvcheck.backends.exec import messages
from tvcheck.backends.exec.connection import Connection
from tvcheck.backends.exec.frames import Bytes, ProtocolError
from tvcheck.backends.exec.messages import MOST_SHORT, Reply, Request, View
from tvcheck.backends.exec.output_log import OutputLog
from tvcheck.backends.exec.sanitizer_reports import Findings
from tvcheck.results.outcome import OutcomeError
from tvcore import Node
from tvcore.model.types import Array, Shape


class Runner:
    """Sends requests to a runner. If it breaks, one call crashes and the next restarts it."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._findings = Findings()
        self._errors = OutputLog("standard error", self._findings)
        self._stray = OutputLog("stray output", self._findings)
        self._connection: Connection | None = None
        self._numbers = count(1)
        # What the present runner holds: each node's operator, and the buffers.
        self._nodes: dict[int, str] = {}
        self._buffers: set[int] = set()
        self._by_address: dict[tuple[int, int], int] = {}
        # The garbage collector adds to this, at any moment and in any thread.
        self._unused: deque[int] = deque()
        with self._translate_errors():
            self._start()
            self._findings.take()  # These are no reason not to start, and are reported at the end.

    def number_for(self, owner: object) -> int:
        """Allocate a number for a node or buffer, which is released when `owner` is collected."""
        number = next(self._numbers)
        weakref.finalize(owner, self._unused.append, number)
        return number

    def prepare(self, number: int, node: Node) -> None:
        with self._translate_errors():
            self._request(Request.PREPARE, messages.prepare(number, node))
            self._nodes[number] = node.op

    def infer(self, node: Node) -> list[Shape]:
        with self._translate_errors():
            return messages.read_shapes(self._request(Request.INFER, messages.describe(node)))

    def layouts(self, node: Node) -> dict[str, str]:
        with self._translate_errors():
            return messages.read_layouts(self._request(Request.LAYOUTS, messages.describe(node)))

    def run(self, number: int, node: Node, calls: Sequence[Sequence[Array]]) -> None:
        """Run the calls at once. Each is a node's inputs and then its outputs."""
        with self._translate_errors():
            self._release()
            if number not in self._nodes:  # It was lost with an earlier runner.
                self.prepare(number, node)
            buffers: dict[int, Array] = {}
            views = [[self._view(array, buffers) for array in call] for call in calls]
            size = sum(memory.size for memory in buffers.values())
            self._buffers.update(buffers)
            reply = self._request(Request.RUN, messages.run(number, buffers, views), size)
            if len(reply) != size:
                raise ProtocolError(f"the runner sends back {len(reply):,} of {size:,} bytes")
        for memory in buffers.values():
            memory[:], reply = np.frombuffer(reply, np.uint8, memory.size), reply[memory.size :]

    def finish(self) -> list[str]:
        """End the runner, and return a sentence for a bad end and for each sanitizer's finding."""
        connection, self._connection = self._connection, None
        ending = connection.finish() if connection else None
        self.close()
        return ([self._with_recent_output(ending)] if ending else []) + self._findings.all()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        self._nodes.clear()
        self._buffers.clear()
        if connection:
            connection.close()

    def _start(self) -> Connection:
        self._errors.clear_recent()
        self._stray.clear_recent()
        self._connection = Connection(self._words, self._errors, self._stray)
        self.hello = self._connection.greet()
        return self._connection

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Turn a broken runner into a crash, and a sanitizer's finding into a failure."""
        try:
            yield
        except ProtocolError as error:
            self.close()
            raise self._crash(self._with_recent_output(str(error))) from None
        except (OutcomeError, ValueError):  # A finding outweighs declining or refusing a node.
            self._fail_on_finding()
            raise
        self._fail_on_finding()

    def _fail_on_finding(self) -> None:
        if findings := self._findings.take():
            raise OutcomeError("fail", findings[0], symptom="sanitizer") from None

    def _crash(self, message: str) -> OutcomeError:
        return OutcomeError("crash", self._findings.quote_in(message))

    def _with_recent_output(self, cause: str) -> str:
        return "\n".join([cause, *self._stray.last_lines(), *self._errors.last_lines()])

    def _request(self, request: Request, payload: Sequence[Bytes], size: int = 0) -> memoryview:
        if request in (Request.PREPARE, Request.INFER):
            self._release()
        connection = self._connection or self._start()
        # What was found before this request is not its fault, and is reported at the end.
        connection.read_output()
        self._findings.take()
        kind, _, reply = connection.exchange(request, payload, max(size, MOST_SHORT))
        # The reply has a pipe of its own, and may be read before what was printed ahead of it.
        connection.read_output()
        if kind == Reply.OK:
            return reply
        if kind not in (Reply.UNSUPPORTED, Reply.REFUSED, Reply.ERROR):
            raise ProtocolError(f"the runner answers with a frame of the unknown kind {kind}")
        reason = messages.read_reason(reply)
        if kind == Reply.UNSUPPORTED:
            raise OutcomeError("unsupported", reason)
        if kind == Reply.REFUSED and request == Request.INFER:
            raise ValueError(reason)
        said = "refuses a valid node" if kind == Reply.REFUSED else "reports an error"
        raise self._crash(f"the runner {said}: {reason}")

    def _release(self) -> None:
        unused = [self._unused.popleft() for _ in range(len(self._unused))]
        nodes = {number: self._nodes.pop(number) for number in unused if number in self._nodes}
        buffers = [number for number in unused if number in self._buffers]
        self._buffers.difference_update(buffers)
        if not nodes and not buffers:
            return
        try:
            self._request(Request.RELEASE, messages.release(list(nodes), buffers))
        except (ProtocolError, OutcomeError) as error:
            what = f"nodes ({', '.join(sorted(set(nodes.values())))})" if nodes else "buffers"
            raise ProtocolError(f"{error}, while it released earlier {what}") from None

    def _view(self, array: Array, buffers: dict[int, Array]) -> View:
        """Map an array to a runner's buffer: one for each allocation, so that addresses repeat."""
        memory, offset, strides = allocation(array)
        key = memory.ctypes.data, memory.size
        if key not in self._by_address:
            self._by_address[key] = self.number_for(memory.base)
            weakref.finalize(memory.base, self._by_address.pop, key)
        buffers[self._by_address[key]] = memory
        steps = tuple(stride // array.itemsize for stride in strides)
        shape = array.shape if self.hello.states_layouts else None
        return View(self._by_address[key], offset, steps, shape)
