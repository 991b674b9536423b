"""Sorts failures into causes, and splits or joins those only on evidence."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tvcheck.diagnosis import patterns
from tvcheck.diagnosis.cause_split import Outcomes, one_condition, split_by_cause
from tvcheck.diagnosis.conditions import choose_condition, is_analogous_choice
from tvcheck.diagnosis.data_sets import CaseFailure, lacking_by_chance, needed_data, telling_data
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.harm import Harm, cause_harm, failure_kind
from tvcheck.diagnosis.search import Sample, best_clause, condition_cost
from tvcheck.diagnosis.terms import ALWAYS, Condition, Term, all_terms
from tvcheck.results.outcome import Outcome, Result
from tvcore.suite.selection import MODES, Entry

_MOSTLY = 0.9
# A joint condition may lose this share of what two separate ones explain.
_SLACK = 0.25
# What a shared pattern is worth, in bits.
_PATTERN_BITS = 30
# Each case's first failure, by its row.
_Failures = dict[int, Result]


class OperatorCases(NamedTuple):
    """One operator's cases: their facts, and for each its results by mode."""

    op: str
    table: FactTable
    results: Sequence[Mapping[str, Result]]
    # The names of each case's data sets.
    data: Sequence[Sequence[str]]

    @property
    def entries(self) -> list[Entry]:
        return [next(iter(by_mode.values())).entry for by_mode in self.results]

    def passing(self, mode: str) -> int:
        results = (by_mode.get(mode) for by_mode in self.results)
        passed = (result and result.outcome.status == "pass" for result in results)
        return sum(1 << row for row, true in enumerate(passed) if true)

    def returning(self, mode: str) -> int:
        """Return the cases whose calls all came back with values, right or wrong."""
        return sum(
            1 << row
            for row, by_mode in enumerate(self.results)
            if mode in by_mode
            and all(failure_kind(each) == "fail" for each in by_mode[mode].outcome.failures)
        )

    def having(self, names: Collection[str]) -> int:
        """Return the cases that have one of these data sets."""
        return sum(1 << row for row, own in enumerate(self.data) if any(x in names for x in own))


@dataclass(frozen=True, eq=False)
class Cause:
    """Failures with one explanation, by operator and row. `mode` is the first that shows it."""

    mode: str
    samples: dict[str, Sample]
    failures: dict[tuple[str, int], Result]
    condition: Condition
    # Whether its cases also ran in a simpler mode, or the mode is `validate`.
    needs_mode: bool
    # The data sets on which it shows in `plain`; empty if a case's first one will do.
    data: tuple[str, ...]

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [result.outcome for result in self.failures.values()]

    @cached_property
    def pattern(self) -> patterns.Pattern:
        return patterns.find_pattern(self.outcomes)

    @property
    def kind(self) -> str:
        return failure_kind(self.outcomes[0])

    @cached_property
    def harm(self) -> Harm:
        """The harm that it would do if all its data were ordinary."""
        return cause_harm([*self.failures.values()])

    @property
    def terms(self) -> set[Term]:
        return set(all_terms(self.condition))

    @cached_property
    def cost(self) -> float:
        return condition_cost(self.condition, self.samples.values())


def find_causes(operators: Sequence[OperatorCases]) -> list[Cause]:
    found: list[Cause] = []
    for cases in operators:
        outcomes = (result.outcome for by_mode in cases.results for result in by_mode.values())
        for kind in sorted({failure_kind(outcome) for outcome in outcomes if outcome.failed}):
            for cause in _operator_causes(cases, kind):
                _add_or_join(cause, found)
    return found


def _add_or_join(cause: Cause, found: list[Cause]) -> None:
    """Add a cause, or join it to an earlier one. The surer joint condition may join a third."""
    for other in found:
        if joined := _join_operators(other, cause):
            found.remove(other)
            _add_or_join(joined, found)
            return
    found.append(cause)


def _operator_causes(cases: OperatorCases, kind: str) -> list[Cause]:
    found: list[Cause] = []
    for mode, failures in _first_failures(cases, kind).items():
        earlier = len(found)
        for cause in _split(cases, mode, failures):
            for index in range(earlier):
                if _shows_again(found[index], cause, cases):
                    found[index] = _extended(found[index], cause, cases)
                    break
            else:
                found.append(cause)
    return found


def _extended(first: Cause, later: Cause, cases: OperatorCases) -> Cause:
    failures = {row: result for (_, row), result in (first.failures | later.failures).items()}
    condition = one_condition(_sample(cases, first.mode, failures), _outcomes(failures))
    return _cause(cases, first.mode, failures, condition)


def _first_failures(cases: OperatorCases, kind: str) -> dict[str, _Failures]:
    """Index each case's first failure of a kind by mode and row. Harder modes would repeat it."""
    failures: dict[str, _Failures] = {mode: {} for mode in MODES}
    for row, results in enumerate(cases.results):
        outcomes = ((mode, results[mode].outcome) for mode in MODES if mode in results)
        failed = [mode for mode, each in outcomes if each.failed and failure_kind(each) == kind]
        for mode in {*failed[:1], *{"validate"}.intersection(failed)}:
            failures[mode][row] = results[mode]
    return {mode: rows for mode, rows in failures.items() if rows}


def _sample(cases: OperatorCases, mode: str, failures: _Failures) -> Sample:
    failing = sum(1 << row for row in failures)
    # Wrong values show that a kernel did not crash, but a crash says nothing of its values.
    has_values = failure_kind(next(iter(failures.values())).outcome) == "fail"
    passing = cases.passing(mode) if has_values else cases.returning(mode)
    telling = telling_data((result.outcome, cases.data[row]) for row, result in failures.items())
    lacking = lacking_by_chance(cases.table, cases.having(telling))
    return Sample(cases.table, failing, passing & ~failing & ~lacking)


def _outcomes(failures: _Failures) -> Outcomes:
    return {row: result.outcome for row, result in failures.items()}


def _cause(cases: OperatorCases, mode: str, failures: _Failures, condition: Condition) -> Cause:
    named = {(cases.op, row): result for row, result in failures.items()}
    samples = {cases.op: _sample(cases, mode, failures)}
    ran = {name for row in failures for name in cases.results[row]}
    needs_mode = mode == "validate" or not ran.isdisjoint(MODES[: MODES.index(mode)])
    return Cause(mode, samples, named, condition, needs_mode, later_data([cases], named))


def trials(
    operators: Iterable[OperatorCases], failures: Mapping[tuple[str, int], Result]
) -> list[CaseFailure]:
    data = {cases.op: cases.data for cases in operators}
    return [(result.outcome, data[op][row]) for (op, row), result in failures.items()]


def later_data(
    operators: Iterable[OperatorCases], failures: Mapping[tuple[str, int], Result]
) -> tuple[str, ...]:
    """Name the data sets that a cause needs. A harder mode may fail on any, by its order."""
    is_plain = {result.mode for result in failures.values()} == {"plain"}
    return needed_data(trials(operators, failures)) if is_plain else ()


def _split(cases: OperatorCases, mode: str, failures: _Failures) -> Iterator[Cause]:
    sample = _sample(cases, mode, failures)
    for condition, failing in split_by_cause(sample, _outcomes(failures), cases.data):
        rows = {row: result for row, result in failures.items() if failing >> row & 1}
        if (own := _sample(cases, mode, rows)).passing != sample.passing:
            condition = one_condition(own, _outcomes(rows))
        yield _cause(cases, mode, rows, condition)


def _shows_again(first: Cause, later: Cause, cases: OperatorCases) -> bool:
    """Whether a harder mode has only caught more cases of the same cause."""
    if later.mode == "validate":
        return False
    if patterns.agree(first.outcomes, later.outcomes):
        return True
    failing = later.samples[cases.op].failing
    covered = (failing & cases.table.where(first.condition)).bit_count()
    is_remnant = len(later.failures) < (1 - _MOSTLY) * len(first.failures)
    is_unconditional = first.condition == ALWAYS
    if is_unconditional and not is_remnant and patterns.differ(first.outcomes, later.outcomes):
        return False
    return covered >= _MOSTLY * failing.bit_count()


def _join_operators(first: Cause, second: Cause) -> Cause | None:
    """Join two causes if one condition serves nearly as well as two, and not by accident."""
    if first.mode != second.mode or first.samples.keys() & second.samples.keys():
        return None
    if (first.kind, first.harm) != (second.kind, second.harm):
        return None
    described = all(cause.pattern.is_telling for cause in (first, second))
    alike = described and (
        patterns.fits(first.outcomes, second.pattern)
        or patterns.fits(second.outcomes, first.pattern)
    )
    if not alike and first.pattern.how and second.pattern.how:
        return None
    # Some condition fits any two causes. It counts only if each had led to it alone.
    needs_mode = first.needs_mode and second.needs_mode
    needs_link = not alike and not needs_mode
    if needs_link and not _may_be_linked(first, second):
        return None
    by_operator = first.samples | second.samples
    samples = list(by_operator.values())
    offered = (first.condition, second.condition, (best_clause(*samples),))
    condition = min(offered, key=lambda option: condition_cost(option, samples))
    apart = first.cost + second.cost
    gained = condition_cost(ALWAYS, samples) - apart
    if condition_cost(condition, samples) > apart + _SLACK * max(gained, 0) + _PATTERN_BITS * alike:
        return None
    if needs_link and not _takes_in_the_few(first, second, condition):
        return None
    either = tuple(dict.fromkeys(first.condition + second.condition))
    condition = choose_condition(samples, [*offered, *filter(is_analogous_choice, [either])])
    data = tuple(name for name in first.data if name in second.data)
    failures = first.failures | second.failures
    return Cause(first.mode, by_operator, failures, condition, needs_mode, data)


def _may_be_linked(first: Cause, second: Cause) -> bool:
    """Whether two causes share a specific term, or a type and a data set but the first."""
    both = first.terms and second.terms
    terms = first.terms & second.terms if both else first.terms | second.terms
    shares_data = not set(first.data).isdisjoint(second.data)
    return any(term.is_specific or shares_data for term in terms)


def _takes_in_the_few(first: Cause, second: Cause, joint: Condition) -> bool:
    """If one cause has too few failures for a condition, whether it fits the other's."""
    if bool(first.terms) == bool(second.terms):
        return True
    return (
        joint != ALWAYS
        and joint in (first.condition, second.condition)
        and not patterns.differ(first.outcomes, second.outcomes)
    )
