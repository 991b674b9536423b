"""Runs a case and keeps what the kernel gave, for the diagnosis to look at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tvcheck.compare.judge import Judge
from tvcheck.harness.calls import Call
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import Outcome, OutcomeError
from tvcore import Node
from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array, Shape

_MOST_CALLS = 4


@dataclass(frozen=True, eq=False)
class Observation:
    """One call of a node's kernel. All tensors are in logical order."""

    node: Node
    data: str
    inputs: tuple[Array, ...]
    expected: tuple[Expected, ...]
    actual: tuple[Array, ...]
    # The inputs of the node's first call, and of the one before this. Empty in the first.
    earlier: tuple[Sequence[Array], ...] = ()
    # Those of the inputs and then the outputs, in elements. Empty under a layout.
    strides: tuple[Shape, ...] = ()
    is_wrong: bool = True

    @cached_property
    def arguments(self) -> tuple[Array, ...]:
        """The inputs, with floats of any type as float32."""
        pairs = zip(self.node.inputs, self.inputs, strict=True)
        return tuple(
            array.astype(np.float32) if TYPES[operand.type].is_float else array
            for operand, array in pairs
        )


def observe(harness: Harness, case: Case, mode: str, right_calls: int = 0) -> list[Observation]:
    """Run a case, and return its first few wrong calls, one for each data set.

    Of a graph, they are calls of its first wrong node. Of a node, some right calls may follow.
    """
    found: dict[str, Observation] = {}
    passed: dict[str, Observation] = {}
    history: dict[Node, list[Sequence[Array]]] = {}

    def keep(data: str, call: Call, outcome: Outcome) -> None:
        if not isinstance(node := call.subject, Node):
            return
        before = history.setdefault(node, [])
        is_first_wrong = all(other.node.op == node.op for other in found.values())
        if outcome.mismatch and is_first_wrong and len(found) < _MOST_CALLS and data not in found:
            found[data] = _observation(node, data, call, before)
        elif not outcome.failed and node is case.subject and len(passed) < right_calls:
            passed[data] = replace(_observation(node, data, call, before), is_wrong=False)
        before.append(call.inputs)

    quiet = replace(harness, dump=None, diagnose=False, notify=lambda _: None, watch=keep)
    Trial(quiet, case).run(mode)
    return [*found.values(), *(seen for data, seen in passed.items() if data not in found)]


def _observation(node: Node, data: str, call: Call, before: list[Sequence[Array]]) -> Observation:
    pairs = zip(call.judges, call.contents, strict=True)
    arrays = () if call.storage.packings else call.arrays
    return Observation(
        node,
        data,
        tuple(call.inputs),
        tuple(judge.expected for judge in call.judges),
        tuple(judge.array(bytes(contents)) for judge, contents in pairs),
        (*before[:1], *before[-1:]),
        tuple(tuple(step // x.itemsize for step in x.strides) for x in arrays),
    )


def kernel_of(harness: Harness, seen: Observation) -> Callable[[Sequence[Array]], list[Array]]:
    """Prepare a call's node again. Return a function from other inputs to the kernel's outputs.

    Whatever the backend raises becomes an OutcomeError.
    """

    def attempt(function: Callable[[Any], Any], argument: Any) -> Any:
        harness.heartbeat.show("run")
        try:
            return function(argument)
        except (Exception, SystemExit) as error:
            raise OutcomeError("crash", str(error)) from None
        finally:
            harness.heartbeat.show()

    def run(inputs: Sequence[Array]) -> list[Array]:
        call.load(inputs, judges, 0)
        attempt(call.invoke, kernel)
        return [judge.array(bytes(data)) for judge, data in zip(judges, call.read(), strict=True)]

    kernel, judges = attempt(harness.backend.prepare, seen.node), list(map(Judge, seen.expected))
    call = Call(seen.node, storage=harness.backend.layouts.storage(seen.node))
    return run
