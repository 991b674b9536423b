"""Which cases of a suite launch which kernel."""

import math
from collections import defaultdict
from contextlib import ExitStack
from typing import NamedTuple
from unittest.mock import patch

from tvcheck.backends.opencl import families, source
from tvcore import Node
from tvcore.suite.reader import Suite

from .mutator import Kernel

# The families whose sample has labels. More kernels would change the draw of shared helpers.
_LABELLED = "elementwise", "layout", "products", "reductions", "windows"


class Address(NamedTuple):
    """Where a case is. Sorting puts the smallest first."""

    elements: int
    part: int
    index_in_part: int
    id: str


class Launches:
    """The cases of each kernel, in each of some suites: of the fused kernels, or of the others."""

    def __init__(self, suites: list[Suite], fused: bool) -> None:
        self._cases: dict[tuple[str, str], dict[Suite, list[Address]]] = defaultdict(dict)
        self._names: dict[str, tuple[str, str]] = {}
        # A program does not say which template its source came from, so record each render.
        with ExitStack() as stack:
            for family in ("fused",) if fused else _LABELLED:
                stack.enter_context(patch(f"{families.__name__}.{family}.render", self._render))
            for suite in suites:
                self._add(suite)

    def kernels(self) -> list[Kernel]:
        return [Kernel(*self._names[text], entry, text) for text, entry in self._cases]

    def cases(self, kernel: Kernel, suite: Suite) -> list[Address]:
        return sorted(self._cases[kernel.source, kernel.entry].get(suite, ()))

    def _render(self, template: str, **types: str) -> str:
        text, name = source.render(template, **types), (template, "-".join(types.values()))
        # Types of one width may share a program, which goes by the first of their names.
        self._names[text] = min(name, self._names.get(text, name))
        return text

    def _add(self, suite: Suite) -> None:
        suite.verify(suite.parts)
        for number, part in enumerate(suite.parts):
            reader = suite.read(part)
            for index in range(part.cases):
                case = reader.case(index)
                if case.rule or not isinstance(node := case.subject, Node):
                    continue
                try:
                    program = families.program_for(node)
                except NotImplementedError:
                    continue
                if program.source not in self._names:
                    continue
                elements = sum(math.prod(each.shape) for each in node.inputs + node.outputs)
                for entry in {launch.entry for launch in program.launches if launch.items}:
                    cases = self._cases[program.source, entry].setdefault(suite, [])
                    cases.append(Address(elements, number, index, case.id))
