"""The search: first shapes and parameters, then data sets, then values."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from tvcore.errors import UserError
from tvcore.model.case import Case, DataSet
from tvgen.build.job import Job
from tvgen.cases.assembly import finish
from tvgen.cases.drafts import Draft, draft
from tvgen.inspection.lookup import latest_plan
from tvgen.language.functions import put
from tvgen.plan.planner import LARGE
from tvgen.shrink import parameters, values
from tvgen.shrink.oracle import Failure, Oracle
from tvgen.spec.model import ROW
from tvref.bounded import Ambiguous
from tvref.undefined import Undefined

# One run of the checker tries at most this many cases, or this many elements.
_MOST_CASES = 100
_MOST_ELEMENTS = 2_000_000
_MOST_VALUE_RUNS = 60
# Few elements may miss the value that a fault needs, so small cases are drawn several times.
_DRAWS = 4


@dataclass(frozen=True)
class Found:
    """A case that fails, and how."""

    draft: Draft
    case: Case
    failure: Failure

    @property
    def data(self) -> DataSet | None:
        """The data set that failed."""
        named = [each for each in self.case.data if each.name == self.failure.data]
        return next(iter(named or self.case.data), None)


def shrink(
    job: Job, start: Draft, oracle: Oracle, tell: Callable[[Found], None]
) -> tuple[Found, Oracle]:
    """The smallest failure found, and the oracle that shows it. `tell` hears of each step."""
    job = replace(job, settings=replace(job.settings, hints=False))
    oracle = replace(oracle, settings=job.settings)
    case = finish(start, job.settings)
    if case is None or case.rule:
        raise UserError(f"{start.case.id} has no data to shrink; choose a valid case")
    oracle = replace(oracle, company=tuple(_company(job, start)))
    if case.freedoms and (declared := oracle.declarations(case)) != job.settings.precisions:
        job = replace(job, settings=replace(job.settings, precisions=declared))
        oracle = replace(oracle, settings=job.settings, company=tuple(_company(job, start)))
        case = start.with_data(case.data, job.settings)
    if not (failure := oracle.failures([case]).get(0)):
        raise UserError(
            f"the backend does not fail on {case.id}; give the id of a failing case, "
            "with the specs, --seed and --tile that its suite was built with"
        )
    company = oracle.company if failure.mode == "repeat" else ()
    oracle = replace(oracle, mode=failure.mode, status=failure.status, company=company)
    found = Found(start, case, failure)
    tell(found)
    while smaller := smaller_node(job, found, oracle, partial(_with_data, job, found)):
        found = smaller
        tell(found)
    found = _fewer_data_sets(found, oracle) or found
    return _plainer_values(found, oracle), oracle


def _company(job: Job, start: Draft) -> Iterator[Case]:
    others = [each for each in latest_plan(start.spec, job.settings) if not each.invalid]
    alike = [each for each in others if each.row[ROW] == start.planned.row[ROW]]
    middling = [each for each in alike if each.elements <= LARGE][len(alike) // 4 :][:2]
    return (case for _, case in job.cases(start.spec, middling) if case)


def smaller_node(
    job: Job,
    found: Found,
    oracle: Oracle,
    with_data: Callable[[Draft], Iterator[Case]],
    deadline: float = math.inf,
) -> Found | None:
    """The simplest case one step from `found` that still fails. `deadline` is on `monotonic`."""
    spec, settings = found.draft.spec, job.settings
    options = {each.id: each for each in parameters.simpler(spec, found.draft.planned, settings)}
    waiting = sorted(options.values(), key=lambda each: parameters.weight(spec, each, settings))
    while waiting and time.monotonic() < deadline:
        sizes = itertools.accumulate(each.elements for each in waiting[:_MOST_CASES])
        count = max(sum(size <= _MOST_ELEMENTS for size in sizes), 1)
        tried: list[tuple[Draft, Case]] = []
        for planned in waiting[:count]:
            with suppress(UserError):  # A simpler node may have no valid data.
                if drafted := draft(spec, planned, settings, job.catalog):
                    tried += [(drafted, case) for case in with_data(drafted)]
        if failures := oracle.failures([case for _, case in tried]):
            return Found(*tried[min(failures)], failures[min(failures)])
        waiting = waiting[count:]
    return None


def _with_data(job: Job, found: Found, drafted: Draft) -> Iterator[Case]:
    """The case with corners of the data that failed, and with data of its own."""
    sets: list[DataSet] = []
    if failing := found.data:
        for from_end in (False, True):
            if inputs := values.cropped(failing.inputs, drafted.case.subject.inputs, from_end):
                sets += _data_set(drafted, failing.name, inputs)
    for turn in range(_DRAWS if drafted.planned.elements < LARGE // 10 else 1):
        scope = drafted.scope.within()
        scope.seed = f"{drafted.scope.seed}/{turn}"
        if case := finish(replace(drafted, scope=scope), job.settings):
            sets += case.data
    if sets:
        numbered = (
            replace(each, name=f"{each.name.split('#')[0]}#{at}") for at, each in enumerate(sets)
        )
        yield drafted.with_data(list(numbered), job.settings)


def _data_set(drafted: Draft, name: str, inputs: values.Inputs) -> list[DataSet]:
    """None, if the inputs have no one right result."""
    try:
        return [DataSet(name, inputs, tuple(drafted.expect(inputs)))]
    except (Undefined, Ambiguous, UserError):
        return []


def _fewer_data_sets(found: Found, oracle: Oracle) -> Found | None:
    """The failing data set alone, or with one other: stale state needs two."""
    if not (failing := found.data):
        return None
    others = [each for each in found.case.data if each is not failing]
    options = [(failing,), *((other, failing) for other in others)]
    cases = [replace(found.case, data=data) for data in options if len(data) <= len(others)]
    if failures := oracle.failures(cases):
        return Found(found.draft, cases[min(failures)], failures[min(failures)])
    return None


def _plainer_values(found: Found, oracle: Oracle) -> Found:
    runs, changed = 0, True
    while changed and found.data and found.failure.mode != "validate":
        changed, place = False, found.case.data.index(found.data)
        for group in values.edits(found.data.inputs, found.case.subject.inputs):
            if group and (runs := runs + 1) > _MOST_VALUE_RUNS:
                return found
            if plainer := _with_edits(found, place, group, oracle):
                found, changed = plainer, True
                break
    return found


def _with_edits(found: Found, place: int, group: list[values.Edit], oracle: Oracle) -> Found | None:
    """As many of the edits as the failure survives: each alone, then ever more together."""
    data = found.case.data

    def attempt(choices: list[list[values.Edit]]) -> dict[int, Found]:
        cases = {
            at: found.draft.with_data(put(data, place, each), oracle.settings)
            for at, edits in enumerate(choices)
            for each in _data_set(
                found.draft, data[place].name, values.edited(data[place].inputs, edits)
            )
        }
        failures, places = oracle.failures(list(cases.values())), list(cases)
        return {places[at]: Found(found.draft, cases[places[at]], failures[at]) for at in failures}

    alone = attempt([[edit] for edit in group])
    harmless = [group[at] for at in sorted(alone)]
    if len(harmless) < 2:
        return next(iter(alone.values()), None)
    # With two causes, each edit is harmless alone; so try all but one, too.
    choices = [harmless[:count] for count in range(2, len(harmless))]
    choices += [harmless[:at] + harmless[at + 1 :] for at in range(len(harmless))] + [harmless]
    together = attempt(choices)
    return together[max(together)] if together else alone[min(alone)]
