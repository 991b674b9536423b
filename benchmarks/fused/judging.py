"""Runs kernels on a built suite, and judges them as `tvcheck` does in the mode `plain`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from tvcore.model.case import Case
from tvcore.model.expected import Expected
from tvcore.model.node import Node
from tvcore.model.precision import FINITE, key_of
from tvcore.model.types import Array
from tvcore.suite.reader import Suite

Run = Callable[[list[Array], dict[str, Any]], list[Array]]


def valid_cases(suite: Suite, op: str) -> Iterator[Case]:
    for part in (part for part in suite.parts if part.op == op):
        reader = suite.read(part)
        yield from (case for case in map(reader.case, range(part.cases)) if case.data)


def outputs_of(run: Run, node: Node, inputs: Iterable[Array]) -> list[Array]:
    with np.errstate(all="ignore"):
        outputs = run([array.copy() for array in inputs], dict(node.attrs))
    return [np.asarray(got).reshape(o.shape) for got, o in zip(outputs, node.outputs, strict=True)]


def failure(run: Run, case: Case, precision: str | None = None) -> str | None:
    """Describe the first data set that the kernel fails, if it fails one."""
    assert isinstance(case.subject, Node) and precision != FINITE
    key = key_of([precision or ""], case.freedoms)
    if key and key not in case.built_for:
        raise ValueError(f"the suite lacks the bounds for --precision {precision}")
    for data in case.data:
        try:
            outputs = outputs_of(run, case.subject, data.inputs)
        except NotImplementedError:
            return None
        for plain, actual in zip(data.outputs, outputs, strict=True):
            expected = plain.declared.get(key, plain)
            if not expected.accepts_all(actual) or expected.spread(actual):
                return f"{case.id}, data set {data.name}: {_first_wrong(expected, actual)}"
    return None


def _first_wrong(expected: Expected, actual: Array) -> str:
    at = np.unravel_index(np.argmin(expected.accepts(actual)), actual.shape)
    return f"expected {expected.reference[at]:.9g} ± {expected.units[at]:.3g}, got {actual[at]}"
