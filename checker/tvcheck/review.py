"""What `--require` and `--expect` make of the results."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from tvcheck.known import KnownFailure
from tvcheck.plan import Plan
from tvcheck.results import Result, Run
from tvcheck.selection import Entry, Filter
from tvcore.profiles import selects


class Use(NamedTuple):
    """What came of one known failure in a run."""

    entry: KnownFailure
    # The results that it excuses, and those of its cases and modes that pass.
    failing: int
    passing: int
    stale: bool


def is_required(plan: Plan, entry: Entry) -> bool:
    return bool(plan.require) and selects(plan.require, entry.profile)


def review(plan: Plan, modes: Collection[str], result: Result) -> Result:
    """`modes` are those of the run."""
    entry, mode, outcome = result
    # Only the simplest mode counts, since a profile does not ask for strides or threads.
    if (
        outcome.status == "unsupported"
        and is_required(plan, entry)
        and mode == next(each for each in entry.modes if each in modes)
    ):
        message = f"unsupported, but required by {','.join(plan.require)}\n{outcome.message}"
        outcome = replace(outcome, status="fail", message=message.strip())
    return Result(entry, mode, plan.known.mark(entry, mode, outcome) if plan.known else outcome)


def uses(plan: Plan, run: Run) -> Iterator[Use]:
    wanted = plan.selection
    # Any other run may have missed the very cases that fail.
    is_whole = wanted and not wanted.text and wanted.shard == (1, 1) and not run.not_run
    for entry in plan.known.entries if plan.known else ():
        concerned = [each for each in run.results if entry.concerns(*each)]
        failing = sum(_is_excused(each, entry) for each in concerned)
        passing = sum(result.outcome.status == "pass" for result in concerned)
        tried = wanted and is_whole and _was_tried(entry, wanted, run, bool(concerned))
        yield Use(entry, failing, passing, bool(tried) and not failing)


def _is_excused(result: Result, by: KnownFailure) -> bool:
    entry, mode, outcome = result
    names = outcome.data, *outcome.later_data
    return any(by.excuses(entry, mode, replace(outcome, data=name)) for name in names)


def _was_tried(entry: KnownFailure, wanted: Filter, run: Run, has_results: bool) -> bool:
    if not entry.modes.issubset(run.modes):
        return False
    if wanted.ops and entry.ops:
        return entry.ops.issubset(wanted.ops) and (has_results or not wanted.profiles)
    return has_results or not (wanted.ops or wanted.profiles)
