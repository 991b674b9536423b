"""Kernels that lose most of their cases to an earlier one, as a fast path behind its fallback."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import combinations

from tvcore import Node
from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.userfiles.takes import Takes


def shadowed_kernels(kernels: Sequence[Takes], suite: Suite, ops: Collection[str]) -> Iterator[str]:
    """Yield words for each. `ops` are the run's operators, or empty for all."""
    # A kernel behind one with no condition loses whole types, and that fails the run.
    shared = {op for a, b in combinations(kernels, 2) if a.when for op in a.ops if op in b.ops}
    for op in sorted(shared.intersection(ops or shared)):
        offered, lost = Counter[Takes](), Counter[Takes]()
        # The run stops at damage or at a mistake in a condition, if it selects that case.
        with suppress(UserError, OSError):
            for node in _valid_nodes(suite, op):
                takers = [kernel for kernel in kernels if kernel.admits(node)]
                offered.update(takers)
                lost.update(each for each in takers[1:] if not _is_fallback(each, takers[0]))
        for kernel, number in lost.items():
            if offered[kernel] / 2 < number < offered[kernel]:
                share = f"{number:,} of its {offered[kernel]:,} {op} cases"
                yield f"{kernel.name} on {share}, which an earlier kernel takes"


def _is_fallback(kernel: Takes, earlier: Takes) -> bool:
    return {each.text for each in kernel.when} <= {each.text for each in earlier.when}


def _valid_nodes(suite: Suite, op: str) -> Iterator[Node]:
    for part in (part for part in suite.parts if part.op == op):
        reader = suite.read(part)
        for index in range(part.cases):
            if "rule" not in reader.record(index):
                node = reader.case(index, with_data=False).subject
                yield from [node] if isinstance(node, Node) else ()
