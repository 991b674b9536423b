"""The summary for a person. It stays short, however much has failed."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from tvcheck.plan import Plan
from tvcheck.reports.wording import count, details, printable
from tvcheck.results import Result, Run

_MOST_SHOWN = 6
_MOST_LISTED = 24
_MOST_DETAILS = 8
_LONGEST_DETAIL = 400
_WIDTH = 100
_INDENT = " " * 12


def summary(plan: Plan, run: Run) -> str:
    lines = [*_shape_values(run), *_failures(plan, run), *_facts(plan, run), _verdict(run)]
    return printable("\n".join(lines))


def _shape_values(run: Run) -> Iterator[str]:
    shown = set()
    for entry, mode, outcome in run.results:
        if outcome.shape_values and (key := (entry.id, *sorted(outcome.shape_values))) not in shown:
            shown.add(key)
            yield f"shape values in {entry.id}, mode {mode}"
            yield from (f"  {line}" for line in outcome.shape_values)


def _failures(plan: Plan, run: Run) -> Iterator[str]:
    groups: dict[str, list[Result]] = {}
    for result in run.results:
        if result.outcome.failed:
            groups.setdefault(result.entry.op, []).append(result)
    totals = _cases_by_operator(run.results)
    failing = _cases_by_operator(result for group in groups.values() for result in group)
    for op in list(groups)[:_MOST_SHOWN]:
        modes = ", ".join(f"{mode} {n:,}" for mode, n in _modes(run, groups[op]))
        yield f"FAIL {op}: {failing[op]:,} of {count(totals[op], 'case')} ({modes})"
        # A valid case says more than an invalid one, however small.
        smallest = min(groups[op], key=lambda r: (len(r.entry.modes) == 1, r.entry.elements))
        yield f"  smallest  {smallest.entry.id}, mode {smallest.mode}"
        lines = details(smallest.outcome)
        if len(lines) > _MOST_DETAILS:
            lines[_MOST_DETAILS - 3 : -2] = ["..."]
        yield from (_INDENT + _clipped(line) for line in lines)
        yield f"  rerun     {plan.rerun(smallest.entry.id, smallest.mode)}"
        yield ""
    if others := list(groups)[_MOST_SHOWN:]:
        yield f"FAIL {count(len(others), 'more operator')}; --op NAME shows one, --json all"
        yield _field("", _listing([f"{op} {failing[op]:,}/{totals[op]:,}" for op in others]))
        yield ""


def _facts(plan: Plan, run: Run) -> Iterator[str]:
    described = f": {run.description}" if run.description else ""
    yield f"{'backend':<12}{plan.backend}{described}{', under Oclgrind' if plan.sanitize else ''}"
    suite = plan.suite
    yield f"{'suite':<12}{suite.folder}: {suite.tier} tier, seed {suite.seed}, {suite.digest[:12]}"
    yield _field("modes", ", ".join(run.modes))
    for reason in dict.fromkeys(run.left_out.values()):
        modes = [mode for mode, why in run.left_out.items() if why == reason]
        yield _field("left out", f"{', '.join(modes)} ({reason})")
    unsupported = _cases_by_operator(r for r in run.results if r.outcome.status == "unsupported")
    if unsupported:
        cases = count(unsupported.total(), "case")
        listing = _listing([f"{op} {number:,}" for op, number in unsupported.most_common()])
        yield _field("unsupported", f"{cases}: {listing}")
    if plan.tolerances:
        tolerated = count(sum(result.outcome.tolerated for result in run.results), "result")
        yield _field("tolerances", f"not the specs', but from {plan.tolerances}")
        yield _field("", f"{tolerated} passed only thanks to them")
    if plan.dump:
        yield f"{'tensors':<12}{plan.dump}"


def _verdict(run: Run) -> str:
    counts = run.counts
    tally = [f"{number:,} {status}" for status, number in counts.items() if number]
    if not counts["pass"]:
        tally.insert(0, "nothing passed")
    if run.not_run:
        cause = "interrupted" if run.interrupted else "--fail-fast"
        tally.append(f"{run.not_run:,} not run ({cause})")
    word = "INTERRUPTED" if run.interrupted else "PASS" if run.succeeded else "FAIL"
    cases = count(_cases_by_operator(run.results).total(), "case")
    return f"{word}: {', '.join(tally)}; {cases} in {run.seconds:.1f} s"


def _modes(run: Run, results: list[Result]) -> list[tuple[str, int]]:
    found = Counter(result.mode for result in results)
    return [(mode, found[mode]) for mode in run.modes if found[mode]]


def _cases_by_operator(results: Iterable[Result]) -> Counter[str]:
    return Counter({result.entry.address: result.entry.op for result in results}.values())


def _listing(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def _field(name: str, text: str) -> str:
    first = f"{name:<{len(_INDENT)}}"
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=_INDENT,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _clipped(line: str) -> str:
    half = _LONGEST_DETAIL // 2
    return line if len(line) <= _LONGEST_DETAIL else f"{line[:half]} ... {line[-half:]}"
