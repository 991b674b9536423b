"""Runs a case and keeps what the kernel gave, for the diagnosis to look at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tvcheck.harness.calls import Call
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import Outcome
from tvcore import Node
from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES, Array

_MOST_CALLS = 4


@dataclass(frozen=True, eq=False)
class Observation:
    """One call of a node's kernel that gave wrong values. All tensors are in logical order."""

    node: Node
    data: str
    inputs: tuple[Array, ...]
    expected: tuple[Expected, ...]
    actual: tuple[Array, ...]
    # The inputs of the node's first call, and of the one before this. Empty in the first.
    earlier: tuple[Sequence[Array], ...] = ()

    @cached_property
    def arguments(self) -> tuple[Array, ...]:
        """The inputs, with floats of any type as float32."""
        pairs = zip(self.node.inputs, self.inputs, strict=True)
        return tuple(
            array.astype(np.float32) if TYPES[operand.type].is_float else array
            for operand, array in pairs
        )


def observe(harness: Harness, case: Case, mode: str) -> list[Observation]:
    """Run a case, and return its first few wrong calls, one for each data set.

    Of a graph, they are calls of its first wrong node.
    """
    found: dict[str, Observation] = {}
    history: dict[Node, list[Sequence[Array]]] = {}

    def keep(data: str, call: Call, outcome: Outcome) -> None:
        if not isinstance(node := call.subject, Node):
            return
        before = history.setdefault(node, [])
        is_first_wrong = all(other.node.op == node.op for other in found.values())
        if outcome.mismatch and is_first_wrong and data not in found and len(found) < _MOST_CALLS:
            pairs = zip(call.judges, call.contents, strict=True)
            actual = tuple(judge.array(bytes(contents)) for judge, contents in pairs)
            expected = tuple(judge.expected for judge in call.judges)
            earlier = (*before[:1], *before[-1:])
            found[data] = Observation(node, data, tuple(call.inputs), expected, actual, earlier)
        before.append(call.inputs)

    quiet = replace(harness, dump=None, diagnose=False, notify=lambda _: None, watch=keep)
    Trial(quiet, case).run(mode)
    return list(found.values())
