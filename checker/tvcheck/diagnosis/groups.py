"""The diagnosis of a run: its failures in groups, one for each cause."""

import gc
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.causes import Cause, OperatorCases, find_causes
from tvcheck.diagnosis.conditions import drop_weak_terms
from tvcheck.diagnosis.experiments.record import Experiments
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.facts import case_facts, read_cases
from tvcheck.diagnosis.instead.claim import Claim
from tvcheck.diagnosis.search import FEW_FAILURES, Sample
from tvcheck.diagnosis.terms import ALWAYS, Condition, expand_tail_terms, phrases
from tvcheck.results.outcome import Result
from tvcore.model.case import GRAPH
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Address

NO_CONDITION, _ALWAYS = "no condition found", "always"
# One operator's results, by case and mode.
_Results = dict[Address, dict[str, Result]]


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
    # What the kernel computed in place of the right result, if that was found: in words, and in a
    # form that can be tested on other failures.
    instead: str = ""
    claim: Claim | None = None
    # For each operator: the evidence that the condition rests on, and the passes that are counted.
    samples: Mapping[str, Sample] = field(default_factory=dict)
    counted: Mapping[str, int] = field(default_factory=dict)
    experiments: Experiments = field(default_factory=Experiments)

    def under(self, condition: Condition) -> "Group":
        """The group with another condition, and with the counts of passes for that."""
        met = (self.samples[op].table.where(condition) & rows for op, rows in self.counted.items())
        passing = sum(rows.bit_count() for rows in met)
        otherwise = sum(rows.bit_count() for rows in self.counted.values()) - passing
        plain = expand_tail_terms(condition)
        return replace(self, condition=plain, passing=passing, passing_otherwise=otherwise)

    @property
    def smallest(self) -> Result:
        return self.results[0]

    @property
    def when(self) -> str:
        """The condition in words, with the modes and data sets that it needs."""
        words = phrases(self.condition, alone=not (self.only_modes or self.only_data))
        if self.only_modes:
            words.insert(0, f"mode is {_join_with_or(self.only_modes)}")
        if quoted := [f'"{name}"' for name in self.only_data]:
            words.append(f"the data set is {_join_with_or(quoted)}")
        return " and ".join(words) or (_ALWAYS if self.experiments.is_confirmed else NO_CONDITION)


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause the garbage collector, which would walk all results many times as cases are read."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_gc_paused()
def diagnose(suite: Suite, results: Sequence[Result]) -> tuple[Group, ...]:
    """Group a run's failures by cause, the group with the most cases first."""
    by_operator: dict[str, _Results] = {}
    failing = {result.entry.op for result in results if result.outcome.failed}
    for result in results:
        if result.entry.op in failing and result.outcome.status != "unsupported":
            cases = by_operator.setdefault(result.entry.op, {})
            cases.setdefault(result.entry.address, {})[result.mode] = result
    graphs = by_operator.pop(GRAPH, {})
    groups = _diagnose_operators(suite, by_operator)
    unexplained = _attach_graphs(groups, graphs)
    groups += _diagnose_operators(suite, {GRAPH: unexplained}) if unexplained else []
    return tuple(sorted(groups, key=lambda group: -group.failing))


def group_by_operator(results: Sequence[Result]) -> tuple[Group, ...]:
    """Group the failures by operator alone, with no diagnosis and without reading the suite."""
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
        ordered = tuple(sorted(failed, key=_size_order))
        groups.append(Group((op,), (), ALWAYS, (), patterns.NO_PATTERN, *counts, ordered))
    return tuple(groups)


def _diagnose_operators(suite: Suite, by_operator: dict[str, _Results]) -> list[Group]:
    operators = {}
    for op, results in by_operator.items():
        rows, data = [], []
        for case, names in read_cases(suite, results):
            rows.append(case_facts(case))
            data.append(names)
        operators[op] = OperatorCases(op, FactTable(rows, suite.tiles), [*results.values()], data)
    return [_describe_cause(cause, operators) for cause in find_causes([*operators.values()])]


def _describe_cause(cause: Cause, operators: dict[str, OperatorCases]) -> Group:
    results = sorted(_failed_results(cause, operators), key=_size_order)
    modes = tuple(mode for mode in MODES if any(result.mode == mode for result in results))
    condition = drop_weak_terms(cause.condition, list(cause.samples.values()))
    counted = {
        op: operators[op].passing(cause.mode) & ~sample.failing
        for op, sample in cause.samples.items()
    }
    simpler = MODES[: MODES.index(cause.mode)]
    ran = {mode for op, row in cause.failures for mode in operators[op].results[row]}
    return Group(
        ops=tuple(cause.samples),
        only_modes=modes if cause.mode == "validate" or ran.intersection(simpler) else (),
        condition=ALWAYS,
        only_data=_only_data(cause, operators),
        pattern=cause.pattern.text,
        failing=len(cause.failures),
        passing=0,
        passing_otherwise=0,
        total=sum(operators[op].table.size for op in cause.samples),
        results=tuple(results),
        samples=cause.samples,
        counted=counted,
    ).under(condition)


def _failed_results(cause: Cause, operators: dict[str, OperatorCases]) -> Iterator[Result]:
    for op, row in cause.failures:
        for mode, result in operators[op].results[row].items():
            if result.outcome.failed and (mode == "validate") == (cause.mode == "validate"):
                yield result


def _size_order(result: Result) -> tuple[bool, int, Address, int]:
    """Sort key for the smallest case first. Valid cases say more, so they precede invalid ones."""
    entry = result.entry
    return not entry.valid, entry.elements, entry.address, MODES.index(result.mode)


def _only_data(cause: Cause, operators: dict[str, OperatorCases]) -> tuple[str, ...]:
    """Name the data sets that fail in `plain`, if every case passed its first one before them."""
    modes = {result.mode for result in cause.failures.values()}
    if len(cause.failures) < FEW_FAILURES or modes != {"plain"}:
        return ()
    # A result names only its first failure, so later data sets are not known to pass.
    failed = Counter(outcome.data for outcome in cause.outcomes)
    for (op, row), result in cause.failures.items():
        names = operators[op].data[row]
        if result.outcome.data not in names or names[0] in failed:
            return ()
    return tuple(name for name, _ in failed.most_common())


def _attach_graphs(groups: list[Group], graphs: _Results) -> _Results:
    """Add each failed graph to a group of its first wrong node. Returns the graphs that remain."""
    remaining = {}
    for address, results in graphs.items():
        failed = [result for result in results.values() if result.outcome.failed]
        op = failed[0].outcome.node.rpartition(" ")[2] if failed else ""
        fitting = [
            index
            for index, group in enumerate(groups)
            if op in group.ops and failed[0].mode in (group.only_modes or MODES)
        ]
        if not fitting:
            remaining[address] = results
            continue
        index = max(fitting, key=lambda index: _similarity(groups[index], failed[0]))
        joined = (*groups[index].results, *failed)
        groups[index] = replace(groups[index], results=joined, graphs=groups[index].graphs + 1)
    left = (result for results in remaining.values() for result in results.values())
    return remaining if any(result.outcome.failed for result in left) else {}


def _similarity(group: Group, result: Result) -> tuple[bool, bool, int]:
    types = any(member.entry.types <= result.entry.types for member in group.results)
    outcomes = [member.outcome for member in group.results]
    return types, patterns.agree(outcomes, [result.outcome]), group.failing


def _join_with_or(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
