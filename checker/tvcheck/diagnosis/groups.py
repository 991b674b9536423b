"""The diagnosis of a run: its failures in groups, one for each cause."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.causes import Cases, Cause, causes
from tvcheck.diagnosis.conditions import trimmed
from tvcheck.diagnosis.facts import facts, read_cases
from tvcheck.diagnosis.search import FEW
from tvcheck.diagnosis.table import Table
from tvcheck.diagnosis.terms import ALWAYS, Condition, phrases, spelt_out
from tvcheck.results.outcome import Result
from tvcore.model.case import GRAPH
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Address

NO_CONDITION = "no condition found"


@dataclass(frozen=True, eq=False)
class Group:
    ops: tuple[str, ...]
    # The modes in which it fails; empty unless some simpler mode passes.
    only_modes: tuple[str, ...]
    condition: Condition
    # The data sets on which it fails; empty unless some other always passes first.
    only_data: tuple[str, ...]
    pattern: str
    # Counts of cases. Those that fail all meet the condition; `passing` meet it too, and pass.
    failing: int
    passing: int
    passing_otherwise: int
    total: int
    # Every failed result, the smallest case first.
    results: tuple[Result, ...]
    # Graphs that fail at one of these operators.
    graphs: int = 0

    @property
    def smallest(self) -> Result:
        return self.results[0]

    @property
    def when(self) -> str:
        """The condition in words."""
        words = phrases(self.condition, alone=not (self.only_modes or self.only_data))
        if self.only_modes:
            words.insert(0, f"mode is {_either(self.only_modes)}")
        if quoted := [f'"{name}"' for name in self.only_data]:
            words.append(f"the data set is {_either(quoted)}")
        return " and ".join(words) or NO_CONDITION


@contextmanager
def _uncollected() -> Iterator[None]:
    """Reading cases makes millions of objects, and each collection would walk all the results."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_uncollected()
def diagnose(suite: Suite, results: Sequence[Result]) -> tuple[Group, ...]:
    """The groups, those with the most cases first."""
    by_operator: dict[str, dict[Address, dict[str, Result]]] = {}
    failing = {result.entry.op for result in results if result.outcome.failed}
    for result in results:
        if result.entry.op in failing and result.outcome.status != "unsupported":
            cases = by_operator.setdefault(result.entry.op, {})
            cases.setdefault(result.entry.address, {})[result.mode] = result
    graphs = by_operator.pop(GRAPH, {})
    groups = _groups(suite, by_operator)
    unexplained = _with_graphs(groups, graphs)
    groups += _groups(suite, {GRAPH: unexplained}) if unexplained else []
    return tuple(sorted(groups, key=lambda group: -group.failing))


def group_by_operator(results: Sequence[Result]) -> tuple[Group, ...]:
    """A group for each operator that fails, with no diagnosis. It reads nothing from the suite."""
    cases: dict[str, set[Address]] = {}
    failures: dict[str, list[Result]] = {}
    for result in results:
        cases.setdefault(result.entry.op, set()).add(result.entry.address)
        if result.outcome.failed:
            failures.setdefault(result.entry.op, []).append(result)
    groups = []
    for op, failed in failures.items():
        failing, total = len({result.entry.address for result in failed}), len(cases[op])
        counts = failing, total - failing, 0, total
        ordered = tuple(sorted(failed, key=_size))
        groups.append(Group((op,), (), ALWAYS, (), patterns.NO_PATTERN, *counts, ordered))
    return tuple(groups)


def _groups(suite: Suite, found: dict[str, dict[Address, dict[str, Result]]]) -> list[Group]:
    operators, data = {}, {}
    for op, results in found.items():
        rows, sets = [], []
        for case, names in read_cases(suite, results):
            rows.append(facts(case))
            data[case.id] = names
            sets.append(names)
        operators[op] = Cases(op, Table(rows, suite.tiles), list(results.values()), sets)
    return [_group(cause, operators, data) for cause in causes(list(operators.values()))]


def _group(cause: Cause, operators: dict[str, Cases], data: dict[str, list[str]]) -> Group:
    results = sorted(_results(cause, operators), key=_size)
    modes = tuple(mode for mode in MODES if any(result.mode == mode for result in results))
    condition = trimmed(cause.condition, list(cause.samples.values()))
    passing = otherwise = 0
    for op, (table, failed, _) in cause.samples.items():
        passed = operators[op].passing(cause.mode) & ~failed
        met = table.where(condition)
        passing += (passed & met).bit_count()
        otherwise += (passed & ~met).bit_count()
    leads = list(cause.leads.values())
    simpler = MODES[: MODES.index(cause.mode)]
    ran = {mode for op, row in cause.leads for mode in operators[op].results[row]}
    return Group(
        ops=tuple(cause.samples),
        only_modes=modes if cause.mode == "validate" or ran.intersection(simpler) else (),
        condition=spelt_out(condition),
        only_data=_only_data(leads, data) if {r.mode for r in leads} == {"plain"} else (),
        pattern=cause.pattern.text,
        failing=len(leads),
        passing=passing,
        passing_otherwise=otherwise,
        total=sum(operators[op].table.size for op in cause.samples),
        results=tuple(results),
    )


def _results(cause: Cause, operators: dict[str, Cases]) -> Iterator[Result]:
    for op, row in cause.leads:
        for mode, result in operators[op].results[row].items():
            if result.outcome.failed and (mode == "validate") == (cause.mode == "validate"):
                yield result


def _size(result: Result) -> tuple[bool, int, Address, int]:
    """A valid case says more than an invalid one, however small."""
    entry = result.entry
    return not entry.valid, entry.elements, entry.address, MODES.index(result.mode)


def _only_data(leads: Sequence[Result], data: dict[str, list[str]]) -> tuple[str, ...]:
    """A result names its first failure, so a data set is cleared only by passing before that."""
    if len(leads) < FEW:
        return ()
    failed = Counter(lead.outcome.data for lead in leads)
    for lead in leads:
        names = data[lead.entry.id]
        if lead.outcome.data not in names or names[0] in failed:
            return ()
    return tuple(name for name, _ in failed.most_common())


def _with_graphs(
    groups: list[Group], graphs: dict[Address, dict[str, Result]]
) -> dict[Address, dict[str, Result]]:
    """Add each failed graph to a group of its first wrong node. Returns the graphs that remain."""
    remaining = {}
    for address, results in graphs.items():
        failed = [result for result in results.values() if result.outcome.failed]
        op = failed[0].outcome.node.rpartition(" ")[2] if failed else ""
        fitting = [
            at
            for at, group in enumerate(groups)
            if op in group.ops and failed[0].mode in (group.only_modes or MODES)
        ]
        if not fitting:
            remaining[address] = results
            continue
        at = max(fitting, key=lambda at: _likeness(groups[at], failed[0]))
        joined = (*groups[at].results, *failed)
        groups[at] = replace(groups[at], results=joined, graphs=groups[at].graphs + 1)
    failing = any(r.outcome.failed for results in remaining.values() for r in results.values())
    return remaining if failing else {}


def _likeness(group: Group, result: Result) -> tuple[bool, bool, int]:
    types = any(each.entry.types <= result.entry.types for each in group.results)
    outcomes = [each.outcome for each in group.results]
    return types, patterns.agree(outcomes, [result.outcome]), group.failing


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
