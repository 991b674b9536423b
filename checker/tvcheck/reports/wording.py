"""Phrases that the terminal, JUnit and HTML reports share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import NO_CONDITION, Group
from tvcheck.diagnosis.precision import Remedy, names_that_pass
from tvcheck.layouts.packing import stored_place
from tvcheck.results.earlier import Changes, Earlier
from tvcheck.results.outcome import Difference, Element, Outcome, Result, Run
from tvcheck.session.stale_entries import Use
from tvcheck.session.verdict import Verdict
from tvcore.errors import count, listing
from tvcore.suite.reader import Suite
from tvcore.userfiles.takes import count_obstacles

_MOST_OBSTACLES = 6
_LONGEST_REASON = 160


def clipped(text: str, longest: int) -> str:
    """Shorten a text by cutting its middle, since its end often says where it came from."""
    half = longest // 2 - 3
    return text if len(text) <= longest else f"{text[:half]} ... {text[-half:]}"


def last_line(verdict: Verdict, run: Run) -> str:
    """Word the verdict, the count of each status, and what the run covered."""
    counts = run.counts
    tally = [f"{number:,} {status}" for status, number in counts.items() if number]
    if not counts["pass"]:
        is_excused = run.passes_elsewhere and verdict.word == "PASS"
        tally.insert(0, "passes only in other shards" if is_excused else "nothing passed")
    if run.known:
        tally.append(f"{count(run.known, 'failure')} known")
    if stated := sum(map(len, run.differences.values())):
        tally.append(count(stated, "stated difference"))
    if tolerated := run.tolerated:
        tally.append(f"{tolerated:,} tolerated")
    if run.not_run:
        tally.append(not_run(run))
    if verdict.word == "FAIL" and not verdict.failures and counts["pass"]:
        tally.append(f"but {clipped(verdict.reasons[0].splitlines()[0], _LONGEST_REASON)}")
    cases = count(len({result.entry.address for result in run.results}), "case")
    return f"{verdict.word}: {', '.join(tally)}; {cases} in {run.seconds:.1f} s; {verdict.scope}"


def not_run(run: Run) -> str:
    cause = "an error" if run.error else "interrupted" if run.interrupted else "--fail-fast"
    return f"{run.not_run:,} not run ({cause})" if run.not_run else ""


def left_out(run: Run) -> list[str]:
    lines = [
        f"{', '.join(mode for mode, why in run.left_out.items() if why == reason)} ({reason})"
        for reason in dict.fromkeys(run.left_out.values())
    ]
    spared = ", ".join(f"{mode} on {count(cases, 'case')}" for mode, cases in run.spared.items())
    return lines + [f"{spared} (--mode runs all)"] * bool(spared)


def unsupported_cases(run: Run) -> list[Result]:
    """Return one result for each case that is unsupported in some mode."""
    results = (result for result in run.results if result.outcome.status == "unsupported")
    return list({result.entry.id: result for result in results}.values())


def turned_away(suite: Suite, run: Run, most: int | None = _MOST_OBSTACLES) -> list[str]:
    """Word how many cases each of the kernels' conditions kept out of the plan, or of the run."""
    declined = ((entry.op, outcome.message) for entry, _, outcome in unsupported_cases(run))
    # What a fitted suite holds and no kernel takes is among its usual cases.
    counts = count_obstacles(declined) | Counter(dict(suite.turned_away))
    lines = [f"{count(number, 'case')} of {why}" for why, number in counts.most_common()]
    if most is None or len(lines) <= most:
        return lines
    return [*lines[:most], f"and more, by {count(len(lines) - most, 'other condition')}"]


def hints(suite: Suite, groups: Iterable[Group]) -> list[str]:
    is_due = suite.tier == "smoke" and any(group.when == NO_CONDITION for group in groups)
    return ["more cases may show a condition; the standard tier has them"] * is_due


def by_operator(results: Iterable[Result]) -> list[str]:
    found = Counter(result.entry.op for result in results)
    return [f"{op} {number:,}" for op, number in found.most_common()]


def required(config: RunConfig, run: Run) -> str:
    cases = {entry.id for entry, _, _ in run.results if config.excuses.is_required(entry)}
    profiles = ",".join(config.excuses.require)
    return f"{profiles}, to which {count(len(cases), 'case')} of this run belong"


def declared(config: RunConfig, run: Run) -> str:
    words = [
        word + " (the backend's)" * (word in config.backend_precision)
        for word in config.excuses.precision
    ]
    return f"{', '.join(words)}; {count(run.widened, 'result')} would fail without"


def remedy(found: Remedy) -> str:
    """Word what would become of a cause's cases under a name of `--precision`."""
    name, passing, untried, failing = found
    cases = "this case" if passing == 1 else f"all {passing:,} cases"
    if untried or failing:
        cases = f"{passing:,} of these {passing + untried + failing:,} cases"
    text = f"{cases} would pass under --precision {name}"
    text += f"; {failing:,} would still fail" * bool(failing)
    return text + f"; to try {untried:,} more, give tvgen build that option" * bool(untried)


def would_pass(outcome: Outcome) -> list[str]:
    """Return a line with the narrowest name of `--precision` that excuses a result, if any does."""
    names = names_that_pass(failure for failure in outcome.failures if failure.is_unexpected)
    return [f"it would pass under --precision {name}" for name in names[:1]]


def passes_only(config: RunConfig, outcome: Outcome) -> str:
    """Word what a pass depends on, if it does not meet the spec's own bounds."""
    if outcome.tolerated and (tolerances := config.excuses.tolerances):
        return f"passes only under {tolerances.path}"
    if outcome.widened:
        return f"passes only under --precision {','.join(config.excuses.precision)}"
    return ""


def defaults(config: RunConfig) -> str:
    unused = f", but not its {', '.join(config.unused_keys)}" * bool(config.unused_keys)
    return f"from {config.settings_file}{unused}"


def outdated(changed_specs: Sequence[str]) -> str:
    return f"{listing(changed_specs, 1)} changed after the suite was built; run tvgen build again"


def difference(stated: Difference, results: Sequence[Result]) -> str:
    return f"{count(len(results), 'failure')}, as stated: {stated.reason}"


def stale(use: Use) -> str:
    why = f"{count(use.passing, 'result')} passed" if use.passing else "it matches no failure"
    return f"{use.entry.place.path}:{use.entry.place.line}: {why} ({use.entry.reason})"


def changed(changes: Changes) -> list[tuple[str, Sequence[Result]]]:
    return [
        ("newly failing", changes.newly_failing),
        ("fixed", changes.fixed),
        ("newly unsupported", changes.newly_unsupported),
    ]


def baseline_changes(baseline: Earlier, changes: Changes, suite: Suite) -> str:
    tally = [f"{len(results):,} {name}" for name, results in changed(changes)]
    tally.append(f"{changes.still_failing:,} still failing")
    if changes.not_run:
        tally.append(f"{count(changes.not_run, 'earlier failure')} not run")
    if changes.passes_gone:
        tally.append(f"{count(changes.passes_gone, 'passing case')} no longer in the suite")
    other = " (another suite)" * (baseline.digest != suite.digest)
    return f"{baseline.path}{other}: {', '.join(tally)}"


def case_counts(group: Group) -> str:
    graphs = f", and {count(group.graphs, 'graph')}" * bool(group.graphs)
    return f"{group.failing:,} of {count(group.total, 'case')}{graphs}"


def support(group: Group) -> str:
    """Word the counts of failing and passing cases that support a group's condition."""
    failing, passing, others = group.failing, group.passing, group.passing_otherwise
    if group.when == NO_CONDITION:
        if passing:
            return f"nothing simple parts the {failing:,} failing from the {passing:,} passing"
        return "no case passes, so there is nothing to compare with"
    if passing:
        rest = "values" if group.only_data else "values or other facts"
        text = f"{failing:,} of {failing + passing:,} such cases fail, so {rest} matter too"
    else:
        text = "the one such case fails" if failing == 1 else f"all {failing:,} such cases fail"
    return text + f"; {count(others, 'other')} passed" * bool(others)


def experiments(group: Group) -> str:
    """Word what experiments have shown of a group's condition, or why there were none."""
    found = group.experiments
    if not found.count:
        return f"inferred, and not tested: {found.doubt}"
    made = count(found.count - found.inconclusive, "experiment")
    made += f" on {', '.join(found.ops)}" * (len(found.ops) < len(group.ops))
    if not found.is_confirmed:
        parts = [f"not confirmed by {made}: {found.doubt}"]
    elif found.passing_otherwise:
        tally = f"{found.failing:,} fail and {found.passing_otherwise:,} pass"
        parts = [f"confirmed by {made}: {tally}, as predicted"]
    else:
        parts = [f"confirmed by {made}: no change of {', '.join(found.varied)} made it pass"]
    parts += [f"it shows only if {' and '.join(map(str, found.corners))}"] * bool(found.corners)
    parts += [
        f"{g.term.fact} passes at {g.passing:,} and fails at {g.failing:,}" for g in found.gaps
    ]
    return "; ".join(parts)


def untested(groups: Sequence[Group]) -> list[str]:
    """Return a line for each reason why conditions were not tested, the commonest first."""
    reasons = Counter(group.experiments.doubt for group in groups if not group.experiments.count)
    return [
        f"{n:,} of {len(groups):,} " * (n < len(groups)) + f"inferred, and not tested: {why}"
        for why, n in reasons.most_common()
    ]


def reproducer(folder: Path, confirmed: bool) -> str:
    return f"{folder}" + " (its script did not fail when tried)" * (not confirmed)


def details(outcome: Outcome) -> list[str]:
    """Return lines that say where a failure happened, and then what it was."""
    where = [f'data set "{outcome.data}"'] if outcome.data else []
    if outcome.phase != "run":
        where.append(outcome.phase)
    lines = [", ".join(where)]
    if outcome.node:
        lines.append(f"first wrong node: {outcome.node}")
    prefix = "" if outcome.status == "fail" else f"{outcome.status}: "
    lines += f"{prefix}{outcome.message}".splitlines()
    if mismatch := outcome.mismatch:
        is_unwritten = "unwritten" in outcome.symptoms
        note = "poison: never written" if is_unwritten else "the value of the poison"
        lines.append(_element(mismatch.tensor, mismatch.first, note))
        if mismatch.worst != mismatch.first:
            lines[-1] = f"first {lines[-1]}"
            lines.append(f"worst {_element(mismatch.tensor, mismatch.worst, note)}")
    # The diagnosis speaks of the first failure, so say if something worse came after it.
    worse = [other for other in outcome.others if other.is_unexpected and _is_worse(other, outcome)]
    for other in worse[:1]:
        prefix = "" if other.status == "fail" else f"{other.status}: "
        lines.append(f'then on "{other.data}": {prefix}{other.message.partition(chr(10))[0]}')
    return [line for line in lines if line]


def _is_worse(later: Outcome, first: Outcome) -> bool:
    has_strayed = "overrun" in later.symptoms and "overrun" not in first.symptoms
    return first.status == "fail" and (later.status != "fail" or has_strayed)


def _element(tensor: str, element: Element, note: str) -> str:
    accepted = f" ({element.accepted})" if element.accepted else ""
    poison = f" ({note})" if element.poison else ""
    values = f"expected {element.expected}{accepted}, got {element.actual}{poison}"
    if element.stored_index is None:
        return f"{tensor}{list(element.index)}: {values}"
    stored = stored_place(element.stored_index, element.nibble)
    return f"{tensor}{stored} (logical {list(element.index)}): {values}"
