"""Trials of a kernel: inputs, and a check of its outputs. Ours come from a built suite."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.node import Node
from tvcore.model.precision import key_of
from tvcore.model.types import Array
from tvcore.suite.reader import Suite

Run = Callable[[list[Array], dict[str, Any]], list[Array]]


@dataclass(frozen=True)
class Trial:
    name: str
    node: Node
    inputs: Sequence[Array]
    accepts: Callable[[list[Array]], bool]

    def refuses(self, run: Run) -> bool:
        try:
            with np.errstate(all="ignore"):
                found = run([array.copy() for array in self.inputs], dict(self.node.attrs))
        except NotImplementedError:
            return False
        pairs = zip(found, self.node.outputs, strict=True)
        return not self.accepts([np.reshape(array, output.shape) for array, output in pairs])


def valid_cases(suite: Suite, op: str) -> Iterator[Case]:
    for part in (part for part in suite.parts if part.op == op):
        reader = suite.read(part)
        yield from (case for case in map(reader.case, range(part.cases)) if case.data)


def our_trials(case: Case, precision: str = "") -> Iterator[Trial]:
    """Judge each data set as `tvcheck --mode plain` does."""
    assert isinstance(case.subject, Node)
    if (key := key_of([precision], case.freedoms)) and key not in case.built_for:
        raise ValueError(f"the suite was built without --precision {precision}")
    for data in case.data:
        expected = [output.declared.get(key, output) for output in data.outputs]
        name = f"{case.id}, data set {data.name}"
        yield Trial(name, case.subject, data.inputs, partial(_accepts, expected))


def _accepts(expected: Sequence[Expected], outputs: list[Array]) -> bool:
    pairs = zip(expected, outputs, strict=True)
    return all(one.accepts_all(output) and not one.spread(output) for one, output in pairs)
