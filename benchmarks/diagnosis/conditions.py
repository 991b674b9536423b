"""Holds a group's condition against what the backend does on cases that the diagnosis never saw."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from benchmarks.diagnosis.runs import FaultRun, Ran
from benchmarks.diagnosis.witnesses import built_witnesses
from tvcheck.diagnosis.experiments.generator import Generator
from tvcheck.diagnosis.groups import NO_CONDITION, Group
from tvcheck.diagnosis.terms import ALWAYS, Condition
from tvcore.suite.selection import MODES, Entry

CLOSE = 0.9
# So many cases are run that one term alone rules out.
_WITNESSES = 8


class Verdict(NamedTuple):
    # What is amiss: the first of "no condition", "too narrow", "too wide" and "needless term".
    flaw: str = ""
    detail: str = ""
    # Whether nine in ten of the cases that meet it do fail.
    is_exact: bool = False
    # Whether the suite's cases alone bear it out, with an empty condition true only if exact.
    is_borne_out: bool = False


def judge_condition(
    group: Group,
    run: FaultRun,
    seen: Collection[Entry],
    held_out: Sequence[Ran],
    generator: Generator | None = None,
) -> Verdict:
    """`seen` are the cases that were diagnosed. Any other may witness for or against a term.

    If the suite has no such witness, the generator builds some.
    """
    mode = min((result.mode for result in group.results), key=MODES.index)

    def meeting(condition: Condition) -> Iterator[Entry]:
        for operator in map(run.cases.operator, group.ops):
            for entry in operator.meeting(condition):
                has_data = not group.only_data or {*group.only_data} & {*operator.data[entry]}
                if has_data and mode in entry.modes and entry not in seen:
                    yield entry

    met = set(meeting(group.condition))
    inside = [ran for ran in held_out if ran.entry in met]
    is_exact = sum(bool(ran.failures) for ran in inside) >= CLOSE * len(inside) > 0
    if group.when == NO_CONDITION and not is_exact:
        return Verdict("no condition")
    failing = [ran for ran in held_out if ran.failures]
    if missed := _missed(group, run, failing):
        return Verdict("too narrow", missed)
    unwitnessed = []
    for words, other in _one_part_less(group.condition):
        changed = sorted(met ^ set(meeting(other)), key=lambda entry: (entry.elements, entry.id))
        witnesses = list(islice(run.on(_spread(changed)), _WITNESSES))
        for ran in witnesses:
            if ran.failures and ran.entry not in met:
                return Verdict("too narrow", f"{ran.entry.id} fails")
        unwitnessed += [(words, other)] * (not witnesses)
    if (triggered := sum(ran.is_triggered for ran in inside)) < CLOSE * len(inside):
        return Verdict("too wide", f"the fault acts on {triggered} of {len(inside)} such cases")
    needless = []
    for words, other in unwitnessed:
        built = dict(
            built_witnesses(generator, run, failing, group.condition, other) if generator else ()
        )
        if any(built.values()):
            return Verdict("too narrow", f"{max(built, key=built.__getitem__)} fails")
        needless += [words] * (not built)
    is_stated = bool(group.condition != ALWAYS or group.only_data or group.only_modes)
    is_borne_out = not unwitnessed and (is_stated or is_exact)
    return Verdict("needless term" * bool(needless), ", ".join(needless), is_exact, is_borne_out)


def _missed(group: Group, run: FaultRun, failing: Sequence[Ran]) -> str:
    """Word a failure that the condition leaves out, if there is one."""
    operators = map(run.cases.operator, run.fault.ops)
    met = {entry for operator in operators for entry in operator.meeting(group.condition)}
    for ran in failing:
        modes = {result.mode for result in ran.failures}
        if ran.entry not in met or not modes.issubset(group.only_modes or MODES):
            return f"{ran.entry.id} fails"
    # A report names the data sets that failed, and does not say that no other can.
    names = ({each.data for r in ran.failures for each in r.outcome.failures} for ran in failing)
    shown = sum(not own.isdisjoint(group.only_data) for own in names)
    if group.only_data and shown < CLOSE * len(failing):
        return f"{len(failing) - shown} of {len(failing)} cases fail only on other data sets"
    return ""


def _one_part_less(condition: Condition) -> Iterator[tuple[str, Condition]]:
    """Yield each term, and each side of an "or", with the condition that is left without it."""
    for term in dict.fromkeys(term for clause in condition for term in clause):
        yield str(term), tuple(tuple(t for t in clause if t != term) for clause in condition)
    for clause in condition if len(condition) > 1 else ():
        yield " and ".join(map(str, clause)), tuple(c for c in condition if c != clause)


def _spread(items: Sequence[Entry]) -> list[Entry]:
    """Reorder cases so that the first few span them all."""
    step = max(len(items) // _WITNESSES, 1)
    return [entry for start in range(step) for entry in items[start::step]]
