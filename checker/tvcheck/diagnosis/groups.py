"""The diagnosis of a run: its failures in groups, one for each cause."""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.causes import Cause, OperatorCases, find_causes, later_data, trials
from tvcheck.diagnosis.conditions import drop_weak_terms
from tvcheck.diagnosis.data_sets import telling_data
from tvcheck.diagnosis.experiments.record import Experiments
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.facts import case_facts, read_cases
from tvcheck.diagnosis.harm import Harm, Reader, cause_harm, failure_kind, harm_of
from tvcheck.diagnosis.instead.claim import Claim
from tvcheck.diagnosis.search import FEW_FAILURES, Sample
from tvcheck.diagnosis.terms import ALWAYS, Condition, expand_tail_terms, phrases
from tvcheck.results.outcome import Outcome, Result
from tvcore.model.case import GRAPH, Case
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Address, Entry

NO_CONDITION = "no condition found"
# A fault that shows on more data sets needs no rare values.
_MOST_DATA = 4
# One operator's results, by case and mode.
_Results = dict[Address, dict[str, Result]]


@dataclass(frozen=True, eq=False)
class Group:
    ops: tuple[str, ...]
    # The modes in which it fails; empty unless some simpler mode passes.
    only_modes: tuple[str, ...]
    condition: Condition
    # The data sets on which it fails; empty if a case's first one will do.
    only_data: tuple[str, ...]
    pattern: str
    # Counts of cases. Those that fail all meet the condition; `passing` meet it too, and pass.
    # A case that has none of `only_data` is in no count.
    failing: int
    passing: int
    passing_otherwise: int
    total: int
    # Every failed result. First comes the smallest case that does the group's harm.
    results: tuple[Result, ...]
    harm: Harm
    # Graphs that fail at one of these operators.
    graphs: int = 0
    # What the kernel computed in place of the right result, if that was found: in words, and in a
    # form that can be tested on other failures.
    instead: str = ""
    claim: Claim | None = None
    # For each operator: the evidence that the condition rests on, and the passes that are counted.
    samples: Mapping[str, Sample] = field(default_factory=dict)
    counted: Mapping[str, int] = field(default_factory=dict)
    # The case in each row of those.
    entries: Mapping[str, Sequence[Entry]] = field(default_factory=dict)
    # The data sets that show it most surely.
    telling_data: tuple[str, ...] = ()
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
    def outcomes(self) -> list[Outcome]:
        """The first failure of each case, but not of the graphs that joined."""
        own = (result for result in reversed(self.results) if result.entry.op in self.ops)
        return [*{result.entry: result.outcome for result in own}.values()]

    @property
    def kind(self) -> str:
        return failure_kind(self.smallest.outcome)

    @property
    def when(self) -> str:
        """The condition in words, with the modes and data sets that it needs."""
        words = phrases(self.condition, alone=not (self.only_modes or self.only_data))
        if self.only_modes:
            words.insert(0, f"mode is {_join_with_or(self.only_modes)}")
        if quoted := [f'"{name}"' for name in self.only_data]:
            words.append(f"the data set is {_join_with_or(quoted)}")
        if words or self.experiments.is_confirmed:
            return " and ".join(words) or "always"
        return "nearly always" if self.experiments.nearly_all_fail else NO_CONDITION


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
    """Group a run's failures by cause, the most harmful first."""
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
    return worst_first(groups)


def group_by_operator(results: Sequence[Result]) -> tuple[Group, ...]:
    """Group the failures by operator and kind, with no diagnosis and without reading the suite."""
    cases: dict[str, set[Address]] = {}
    failures: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        cases.setdefault(result.entry.op, set()).add(result.entry.address)
        if result.outcome.failed:
            failures.setdefault((result.entry.op, failure_kind(result.outcome)), []).append(result)
    groups = []
    for (op, _), failed in failures.items():
        failing, total = len({result.entry.address for result in failed}), len(cases[op])
        counts = failing, total - failing, 0, total
        groups.append(Group((op,), (), ALWAYS, (), patterns.NO_PATTERN, *counts, *_ranked(failed)))
    return worst_first(groups)


def worst_first(groups: Iterable[Group]) -> tuple[Group, ...]:
    return tuple(sorted(groups, key=lambda group: (group.harm, -group.failing)))


def _ranked(
    failures: Iterable[Result], read: Reader | None = None
) -> tuple[tuple[Result, ...], Harm]:
    """Return a cause's results in order, and its harm. A milder failure must not stand for it."""
    results = sorted(failures, key=_size_order)
    harm = cause_harm(results, read)
    shown = next(index for index, result in enumerate(results) if harm_of(result, read) <= harm)
    return (results.pop(shown), *results), harm


def _diagnose_operators(suite: Suite, by_operator: dict[str, _Results]) -> list[Group]:
    operators = {}
    for op, results in by_operator.items():
        rows, data = [], []
        for case, names in read_cases(suite, results):
            rows.append(case_facts(case))
            data.append(names)
        operators[op] = OperatorCases(op, FactTable(rows, suite.tiles), [*results.values()], data)
    part = lru_cache(maxsize=8)(lambda number: suite.read(suite.parts[number]))

    def read(entry: Entry) -> Case:
        return part(entry.address[0]).case(entry.address[1])

    return [_describe_cause(cause, operators, read) for cause in find_causes([*operators.values()])]


def _describe_cause(cause: Cause, operators: dict[str, OperatorCases], read: Reader) -> Group:
    results, harm = _ranked(_failed_results(cause, operators), read)
    modes = tuple(mode for mode in MODES if any(result.mode == mode for result in results))
    condition = drop_weak_terms(cause.condition, list(cause.samples.values()))
    own = [operators[op] for op in cause.samples]
    data = later_data(own, cause.failures) if len(cause.failures) >= FEW_FAILURES else ()
    data = data if len(data) <= _MOST_DATA or condition == ALWAYS else ()
    tried = {cases.op: cases.having(data) if data else cases.table.all for cases in own}
    counted = {
        op: operators[op].passing(cause.mode) & tried[op] & ~sample.failing
        for op, sample in cause.samples.items()
    }
    return Group(
        ops=tuple(cause.samples),
        only_modes=modes if cause.needs_mode else (),
        condition=ALWAYS,
        only_data=data,
        pattern=cause.pattern.text,
        failing=len(cause.failures),
        passing=0,
        passing_otherwise=0,
        total=sum(rows.bit_count() for rows in tried.values()),
        results=results,
        harm=harm,
        samples=cause.samples,
        counted=counted,
        entries={op: operators[op].entries for op in cause.samples},
        telling_data=telling_data(trials(own, cause.failures)),
    ).under(condition)


def _failed_results(cause: Cause, operators: dict[str, OperatorCases]) -> Iterator[Result]:
    for op, row in cause.failures:
        for mode, result in operators[op].results[row].items():
            is_own = result.outcome.failed and failure_kind(result.outcome) == cause.kind
            if is_own and (mode == "validate") == (cause.mode == "validate"):
                yield result


def _size_order(result: Result) -> tuple[bool, int, Address, int]:
    """Sort key for the smallest case first. Valid cases say more, so they precede invalid ones."""
    entry = result.entry
    return not entry.valid, entry.elements, entry.address, MODES.index(result.mode)


def _attach_graphs(groups: list[Group], graphs: _Results) -> _Results:
    """Add each failed graph to a group of its first wrong node. Returns the graphs that remain."""
    remaining = {}
    for address, results in graphs.items():
        failed = [result for result in results.values() if result.outcome.failed]
        op = failed[0].outcome.node.rpartition(" ")[2] if failed else ""
        fitting = [
            index
            for index, group in enumerate(groups)
            if op in group.ops
            and failed[0].mode in (group.only_modes or MODES)
            and {failure_kind(each.outcome) for each in failed} == {group.kind}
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
