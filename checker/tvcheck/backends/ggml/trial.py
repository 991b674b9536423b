"""Tries a new kind of graph in a child process, so that an abort does not cost a worker.

The CPU says that it supports nearly every type, and aborts on those that it lacks. That is a crash
either way, but here it takes milliseconds, and the report gets ggml's own words. Other devices'
drivers do not survive a fork.
"""

import faulthandler
import os
import re
import resource
import signal
from collections.abc import Hashable
from typing import NoReturn

from tvcheck.backends.ggml import memory
from tvcheck.backends.ggml.abi import Tensor
from tvcheck.backends.ggml.graph import Graph

# The kinds of graph that have come through.
_SURVIVORS: set[tuple[Hashable, ...]] = set()


def raise_if_aborts(graph: Graph) -> None:
    kind = tuple(_kind(graph, operation) for operation in graph.operations())
    if kind in _SURVIVORS:
        return
    reader, writer = os.pipe()
    if not (child := os.fork()):
        _try(graph, writer)
    os.close(writer)
    with os.fdopen(reader, errors="replace") as pipe:
        last_words = pipe.read().strip().rpartition("\n")[2]
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status in (-signal.SIGABRT, -signal.SIGSEGV):
        steps = ", ".join(dict.fromkeys(map(graph.signature, graph.operations())))
        cause = re.sub(r"^\S*/", "", last_words) or signal.Signals(-status).name
        raise RuntimeError(f"ggml aborts, though it says that it supports {steps}: {cause}")
    _SURVIVORS.add(kind)


def _kind(graph: Graph, operation: Tensor) -> Hashable:
    """Return what picks an operation's kernel: its types, and the order of its sources' strides."""
    orders = tuple(
        graph.api.is_contiguous(source)
        or (source.nb[0] < source.nb[1], source.nb[0] < source.nb[2])
        for source in operation.sources
    )
    return graph.signature(operation), operation.type, orders


def _try(graph: Graph, errors: int) -> NoReturn:
    try:
        os.dup2(errors, 2)
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        graph.device.leave_threads()
        memory.run(graph)
    finally:
        # The node's first call will raise any exception again.
        os._exit(0)
