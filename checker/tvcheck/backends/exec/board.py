"""The runner's nodes and buffers, which live as long as their twins in this process."""

import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

import numpy as np

from tvcheck.api import allocation
from tvcheck.backends.exec import messages
from tvcheck.backends.exec.chatter import Chatter
from tvcheck.backends.exec.findings import Findings
from tvcheck.backends.exec.frames import Bytes, ProtocolError
from tvcheck.backends.exec.link import Link
from tvcheck.backends.exec.messages import MOST_SHORT, Reply, Request, View
from tvcheck.results.outcome import OutcomeError
from tvcore import Node
from tvcore.model.types import Array, Shape


class Board:
    """A runner that breaks costs one crash. The next request starts another."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._findings = Findings()
        self._errors = Chatter("standard error", self._findings)
        self._strays = Chatter("stray output", self._findings)
        self._link: Link | None = None
        self._numbers = count(1)
        # What the present runner holds: each node's operator, and the buffers.
        self._nodes: dict[int, str] = {}
        self._buffers: set[int] = set()
        self._by_address: dict[tuple[int, int], int] = {}
        # The garbage collector adds to this, at any moment and in any thread.
        self._unused: deque[int] = deque()
        with self._speaking():
            self._start()
            self._findings.take()  # These are no reason not to start, and are reported at the end.

    def number_for(self, owner: object) -> int:
        """A number for a node or buffer, which is released when `owner` is gone."""
        number = next(self._numbers)
        weakref.finalize(owner, self._unused.append, number)
        return number

    def prepare(self, number: int, node: Node) -> None:
        with self._speaking():
            self._ask(Request.PREPARE, messages.prepare(number, node))
            self._nodes[number] = node.op

    def infer(self, node: Node) -> list[Shape]:
        with self._speaking():
            return messages.read_shapes(self._ask(Request.INFER, messages.describe(node)))

    def run(self, number: int, node: Node, calls: Sequence[Sequence[Array]]) -> None:
        """Run the calls at once. Each is a node's inputs and then its outputs."""
        with self._speaking():
            self._release()
            if number not in self._nodes:  # It was lost with an earlier runner.
                self.prepare(number, node)
            buffers: dict[int, Array] = {}
            views = [[self._view(array, buffers) for array in call] for call in calls]
            size = sum(memory.size for memory in buffers.values())
            self._buffers.update(buffers)
            reply = self._ask(Request.RUN, messages.run(number, buffers, views), size)
            if len(reply) != size:
                raise ProtocolError(f"the runner sends back {len(reply):,} of {size:,} bytes")
        for memory in buffers.values():
            memory[:], reply = np.frombuffer(reply, np.uint8, memory.size), reply[memory.size :]

    def finish(self) -> list[str]:
        """End the runner, and return a sentence for a bad end and for each sanitizer's finding."""
        link, self._link = self._link, None
        ending = link.finish() if link else None
        self.close()
        return ([self._with_last_words(ending)] if ending else []) + self._findings.all()

    def close(self) -> None:
        link, self._link = self._link, None
        self._nodes.clear()
        self._buffers.clear()
        if link:
            link.close()

    def _start(self) -> Link:
        self._errors.forget()
        self._strays.forget()
        self._link = Link(self._words, self._errors, self._strays)
        self.hello = self._link.greet()
        return self._link

    @contextmanager
    def _speaking(self) -> Iterator[None]:
        """Turn a broken runner into a crash, and a sanitizer's finding into a failure."""
        try:
            yield
        except ProtocolError as error:
            self.close()
            raise self._crash(self._with_last_words(str(error))) from None
        except (OutcomeError, ValueError):  # A finding outweighs declining or refusing a node.
            self._fail_on_finding()
            raise
        self._fail_on_finding()

    def _fail_on_finding(self) -> None:
        if findings := self._findings.take():
            raise OutcomeError("fail", findings[0], symptom="sanitizer") from None

    def _crash(self, message: str) -> OutcomeError:
        return OutcomeError("crash", self._findings.quote_in(message))

    def _with_last_words(self, cause: str) -> str:
        return "\n".join([cause, *self._strays.last_words(), *self._errors.last_words()])

    def _ask(self, request: Request, payload: Sequence[Bytes], size: int = 0) -> memoryview:
        if request in (Request.PREPARE, Request.INFER):
            self._release()
        link = self._link or self._start()
        # What was found before this request is not its fault, and is reported at the end.
        link.listen()
        self._findings.take()
        kind, _, reply = link.exchange(request, payload, max(size, MOST_SHORT))
        # The reply has a pipe of its own, and may be read before what was printed ahead of it.
        link.listen()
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
        nodes = {each: self._nodes.pop(each) for each in unused if each in self._nodes}
        buffers = [each for each in unused if each in self._buffers]
        self._buffers.difference_update(buffers)
        if not nodes and not buffers:
            return
        try:
            self._ask(Request.RELEASE, messages.release(list(nodes), buffers))
        except (ProtocolError, OutcomeError) as error:
            what = f"nodes ({', '.join(sorted(set(nodes.values())))})" if nodes else "buffers"
            raise ProtocolError(f"{error}, while it released earlier {what}") from None

    def _view(self, array: Array, buffers: dict[int, Array]) -> View:
        """One allocation here is one buffer there, so its address repeats when ours does."""
        memory, offset, strides = allocation(array)
        key = memory.ctypes.data, memory.size
        if key not in self._by_address:
            self._by_address[key] = self.number_for(memory.base)
            weakref.finalize(memory.base, self._by_address.pop, key)
        buffers[self._by_address[key]] = memory
        return View(self._by_address[key], offset, tuple(s // array.itemsize for s in strides))
