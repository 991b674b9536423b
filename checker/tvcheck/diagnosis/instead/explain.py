"""Runs some failures of each cause again, and adds what the kernel computed in them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from tvcheck.compare.wrong_values import NOT_COMPUTED
from tvcheck.diagnosis.groups import Group
from tvcheck.diagnosis.instead import impulses, search
from tvcheck.diagnosis.instead.mistakes.parameters import Choices
from tvcheck.harness.observation import Observation, observe
from tvcheck.harness.setup import Harness
from tvcheck.results.outcome import Outcome, Result
from tvcore import Node
from tvcore.errors import count
from tvcore.model.case import Case
from tvcore.suite.reader import Suite

# Calls a function where the backend is, and returns its answer, or None if that went wrong.
Ask = Callable[[Callable[[Harness], Any]], Any]
# Failures, each with some of its calls. The one that the result reports comes first.
_Examined = list[tuple[Result, list[Observation]]]

_MOST_CAUSES = 16
# The failures that a hypothesis is sought on, and those that it must hold on in all.
_SOUGHT_ON, _TESTED_ON = 8, 24
# In elements: the largest case that is run again, and all those of a cause.
_LARGEST, _MOST_ELEMENTS = 1 << 20, 1 << 21
# The share of a cause's failures that must have computed something.
_LEAST_SHARE = 0.9
_RIGHT_CALLS = 2
_TRACED_CAUSES, _TRACED_FAILURES, _MOST_TRACED_WORK = 3, 3, 200_000
# An attribute's values are read from so many cases, and tried if there are no more than so many.
_CASES_READ, _MOST_CHOICES = 64, 6


def explained(suite: Suite, groups: Sequence[Group], ask: Ask) -> Iterator[Group]:
    """Yield the groups, with `instead` and `claim` set where something was found.

    For a backend in this process, `ask` is `lambda function: function(harness)`.
    """
    tried = traced = 0
    for group in groups:
        if tried < _MOST_CAUSES and (chosen := _chosen(group)):
            tried += 1
            with np.errstate(all="ignore"):
                examined = _examine(suite, chosen[:_SOUGHT_ON], ask)
                group = _with_finding(suite, group, examined, chosen[_SOUGHT_ON:], ask)
                if not group.claim and traced < _TRACED_CAUSES and (few := _traceable(examined)):
                    traced += 1
                    group = _with_terms(group, few, ask)
            search.forget()
        yield group


def _chosen(group: Group) -> list[Result]:
    """Choose the failures to run again: the smallest, and others of each operator and size."""
    cases = list({r.entry.address: r for r in reversed(group.results)}.values())
    # Errors that are too large only as a whole have no wrong element to speak for or against.
    cases = [r for r in cases if r.outcome.mismatch or r.outcome.symptoms != ("values",)]
    usable = [result for result in cases if _has_computed(result.outcome)]
    usable.sort(key=lambda result: (result.entry.elements, result.entry.address))
    if len(usable) < _LEAST_SHARE * len(cases):
        return []
    by_op: dict[str, list[Result]] = {}
    for result in usable:
        if result.entry.elements <= _LARGEST and _is_harmless(result.outcome):
            by_op.setdefault(result.entry.op, []).append(result)
    turns = chain.from_iterable(zip_longest(*map(_spread, by_op.values())))
    chosen: list[Result] = []
    room = _MOST_ELEMENTS
    for result in filter(None, turns):
        if len(chosen) < _TESTED_ON and result.entry.elements <= room:
            chosen.append(result)
            room -= result.entry.elements
    return chosen


def _has_computed(outcome: Outcome) -> bool:
    signs = outcome.evidence.how if outcome.evidence else {}
    is_written = "unwritten" not in outcome.symptoms and signs.keys().isdisjoint(NOT_COMPUTED)
    return bool(outcome.mismatch) and is_written


def _is_harmless(outcome: Outcome) -> bool:
    """Whether the case can run again without a crash, a hang or a stray write."""
    return all(f.status == "fail" and "overrun" not in f.symptoms for f in outcome.failures)


def _spread(results: Sequence[Result]) -> list[Result]:
    """Reorder failures so that the smallest come first, and any first few span all sizes."""
    steps = np.arange(1, 4 * _TESTED_ON) * (5**0.5 - 1) / 2 % 1
    order = dict.fromkeys([*range(min(3, len(results))), *(steps * len(results)).astype(int)])
    return [results[at] for at in order]


def _examine(suite: Suite, results: Sequence[Result], ask: Ask) -> _Examined:
    examined = []
    for result in results:
        calls = ask(
            partial(_observe_stored, suite, result.entry.address, result.mode, result.outcome.data)
        )
        if calls is None:
            break
        if calls:
            examined.append((result, calls))
    return examined


def _examples(group: Group, ask: Ask) -> list[Observation]:
    """Return the calls of some failing experiments. Many a mistake fits one failure or two."""
    found: list[Observation] = []
    for case, outcome in group.experiments.examples:
        if _has_computed(outcome) and _is_harmless(outcome):
            found += ask(partial(_observe, case, group.smallest.mode, outcome.data)) or ()
    return found


def _observe_stored(
    suite: Suite, address: tuple[int, int], mode: str, data: str, harness: Harness
) -> list[Observation]:
    if harness.partners:
        harness.partners.part = address[0]
    return _observe(suite.read(suite.parts[address[0]]).case(address[1]), mode, data, harness)


def _observe(case: Case, mode: str, data: str, harness: Harness) -> list[Observation]:
    """Return the call that a result reports, and its case's other calls on plain numbers.

    What becomes of a NaN or an infinity depends on details that no hypothesis speaks of.
    """
    calls = observe(harness, case, mode, right_calls=_RIGHT_CALLS)
    reported = [seen for seen in calls if seen.is_wrong and seen.data in data.split(", ")][:1]
    return reported and reported + [s for s in calls if s is not reported[0] and _is_finite(s)]


def _is_finite(seen: Observation) -> bool:
    return all(np.isfinite(x.astype(np.float64)).all() for x in (*seen.inputs, *seen.actual))


def _calls(examined: _Examined) -> list[Observation]:
    return [seen for _, calls in examined for seen in calls]


def _with_finding(
    suite: Suite, group: Group, examined: _Examined, others: Sequence[Result], ask: Ask
) -> Group:
    if not examined:
        return group
    choices = _choices(suite, examined[0][1][0].node.op)
    calls = _calls(examined) + _examples(group, ask)
    if hypotheses := search.fitting(calls, choices):
        calls += _calls(_examine(suite, others, ask))
    if not (finding := search.best(hypotheses, calls)):
        return group
    elements = count(finding.elements, "wrong element")
    proof = (
        f"{'all ' * (finding.elements > 1)}{elements} in {count(finding.calls, 'call')} examined"
    )
    return replace(group, instead=f"{finding.text}; this gives {proof}", claim=finding)


def _choices(suite: Suite, op: str) -> Choices:
    found: dict[str, dict[Any, None]] = {}
    for node in _some_nodes(suite, op):
        for name, value in node.attrs.items():
            if isinstance(value, str | float):
                found.setdefault(name, {})[value] = None
    return {name: list(values) for name, values in found.items() if len(values) <= _MOST_CHOICES}


def _some_nodes(suite: Suite, op: str) -> Iterator[Node]:
    parts = [part for part in suite.parts if part.op == op]
    step = max(sum(part.cases for part in parts) // _CASES_READ, 1)
    for part in parts:
        reader = suite.read(part)
        for index in range(0, part.cases, step):
            case = reader.case(index, with_data=False)
            if isinstance(case.subject, Node) and not case.rule:
                yield case.subject


def _traceable(examined: _Examined) -> _Examined:
    return [
        (result, calls)
        for result, calls in examined
        if result.mode == "plain"
        and impulses.is_product(calls[0])
        and search.work(calls[0]) <= _MOST_TRACED_WORK
    ][:_TRACED_FAILURES]


def _with_terms(group: Group, examined: _Examined, ask: Ask) -> Group:
    """Add the wrong terms of the first failure, if the others have wrong terms of that kind."""
    traces = []
    for _, calls in examined:
        if not (found := ask(partial(impulses.wrong_terms, calls[0]))):
            return group
        traces.append(impulses.WrongTerms(calls[0], *found))
    if not frozenset.intersection(*(trace.kinds for trace in traces)):
        return group
    result = examined[0][0]
    where = "the smallest case" if result is group.smallest else result.entry.id
    others = f", and such terms in {count(len(traces) - 1, 'other failure')}" * (len(traces) > 1)
    instead = f"{traces[0].text}; impulses show this in {where}{others}"
    return replace(group, instead=instead, claim=traces[0])
