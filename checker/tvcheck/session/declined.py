"""Finds what a backend's member `takes` names, and its code then declines every time.

A run asks only about what it has seen declined. It then tries the cases that it left out, so a
shard or a filter neither hides such a kernel from the merge nor blames a right one.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tvcheck.config import RunConfig
from tvcheck.results.outcome import Result
from tvcheck.session.demands import Probe, sound_entries
from tvcore import Node
from tvcore.errors import UserError
from tvcore.model.case import GRAPH
from tvcore.model.interpreter import STRUCTURAL
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry
from tvcore.userfiles.takes import OUTSIDE, Takes, taker


class _Claim(NamedTuple):
    """That a kernel takes an operator; with a `type`, that it does so for that type."""

    kernel: Takes
    op: str
    operand: str = ""
    type: str = ""

    def __str__(self) -> str:
        what = f"{self.op} on {self.type}" if self.type else self.op
        return f"{self.kernel.name or 'the backend'} never runs for {what}"


def declined_kernels(
    config: RunConfig, kernels: Sequence[Takes], results: Sequence[Result], takes_any: Probe
) -> dict[str, str]:
    """The operators and types in `kernels` under which nothing runs, each with the reason."""
    ops = {op for kernel in kernels for op in kernel.ops} - STRUCTURAL - {GRAPH}
    ran, declined, words = set(), {}, {}
    for entry, mode, outcome in results:
        if entry.op not in ops or mode == "validate":
            continue
        if outcome.unjudged or not outcome.declined:
            ran.add(entry.address)
        elif OUTSIDE not in outcome.message:
            declined[entry.address] = entry
            if mode == "plain":
                words[entry.address] = outcome.message
    doubted = [entry for address, entry in declined.items() if address not in ran]
    cases: dict[_Claim, list[Entry]] = {
        claim: [] for claim, _ in _claims(config.suite, kernels, doubted)
    }
    near = (e for e in sound_entries(config, {claim.op for claim in cases}) if e.valid)
    for claim, entry in _claims(config.suite, kernels, near):
        cases.get(claim, []).append(entry)

    found = dict(_absent(config, kernels, ops))
    for claim, entries in cases.items():
        if str(_Claim(claim.kernel, claim.op)) in found or ran & {e.address for e in entries}:
            continue
        if not takes_any([entry for entry in entries if entry.address not in words]):
            said = next(filter(None, (words.get(entry.address) for entry in entries)), "")
            quoted = f" ({said.splitlines()[-1]})" if said else ""
            found[str(claim)] = (
                f"{claim}: the backend declines every such case{quoted}; "
                "correct its code, or take that out of `takes`"
            )
    return found


def _claims(
    suite: Suite, kernels: Sequence[Takes], entries: Iterable[Entry]
) -> Iterator[tuple[_Claim, Entry]]:
    """Yield what each case would prove by running: its operator first, and then its types."""
    read = lru_cache(maxsize=1)(suite.read)
    for entry in entries:
        part, index = entry.address
        node = read(suite.parts[part]).case(index, with_data=False).subject
        assert isinstance(node, Node)
        # The run stops at a mistake in a condition, if it selects this node.
        with suppress(NotImplementedError, UserError):
            kernel = kernels[taker(kernels, node)]
            for typed in ((), *kernel.listed_types(node)):
                yield _Claim(kernel, node.op, *typed), entry


def _absent(
    config: RunConfig, kernels: Sequence[Takes], ops: set[str]
) -> Iterator[tuple[str, str]]:
    """Yield the bare names that the suite lacks. Under `--op` it may be built without them."""
    if not (config.selection.ops or any(kernel.is_kernel for kernel in kernels)):
        for op in sorted(ops - {part.op for part in config.suite.parts}):
            reason = f"the suite has no {op}; correct `takes`, build a suite that has, or give --op"
            yield f"takes {op}", f"the backend never runs for {op}: {reason}"
