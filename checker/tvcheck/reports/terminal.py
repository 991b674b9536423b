"""The summary for a person. It fits on one screen, however much has failed."""

import math
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

import click

from tvcheck.diagnosis.groups import Group
from tvcheck.reports import wording
from tvcheck.reports.report import Report
from tvcheck.reports.wording import clipped
from tvcheck.results.outcome import Run
from tvcore.cli.commands import discard_output
from tvcore.errors import count, listing, printable
from tvcore.userfiles.takes import OUTSIDE

HEIGHT, WIDTH = 40, 100
_MOST_DETAILS = 5
_MOST_BRIEF = 6
_MOST_STALE = _MOST_REASONS = 5
_MOST_DIFFERENCES = _MOST_UNTESTED = 3
_INDENT = " " * 12
_VERDICTS = re.compile(r"^(PASS|FAIL|STOPPED|INTERRUPTED)\b", re.MULTILINE)


def show(report: Report, to_errors: bool = False) -> None:
    """Print the summary, in colour on a terminal unless NO_COLOR is set."""

    def coloured(word: re.Match[str]) -> str:
        return click.style(word[0], "green" if word[0] == "PASS" else "red", bold=True)

    text = summary(report)
    text = text if os.environ.get("NO_COLOR") else _VERDICTS.sub(coloured, text)
    try:
        click.echo(text, err=to_errors)
    except BrokenPipeError:  # The exit status must still be the verdict's.
        discard_output()


def summary(report: Report) -> str:
    ending = [
        *_run_details(report),
        *_reasons(report),
        wording.last_line(report.verdict, report.run),
    ]
    lines = [
        *_shape_values(report.run),
        *_group_lines(report, HEIGHT - _count_rows(ending)),
        *ending,
    ]
    return printable("\n".join(lines))


def _shape_values(run: Run) -> Iterator[str]:
    shown = set()
    for entry, mode, outcome in run.results:
        if outcome.shape_values and (key := (entry.id, *sorted(outcome.shape_values))) not in shown:
            shown.add(key)
            yield f"shape values in {entry.id}, mode {mode}"
            yield from (f"  {line}" for line in outcome.shape_values)


def _group_lines(report: Report, room: int) -> list[str]:
    """Show as many groups in full as there is room for, and a line for each of the next."""
    lines: list[str] = []
    for index, group in enumerate(report.groups):
        full = [*_full_group(report, group), ""]
        if lines and _count_rows([*lines, *full, *_brief_groups(report, index + 1)]) > room:
            return lines + _brief_groups(report, index)
        lines += full
    return lines


def _full_group(report: Report, group: Group) -> Iterator[str]:
    entry, mode, outcome = group.smallest
    counts = f"{wording.case_counts(group)}; {group.harm.words}"
    yield clipped(f"FAIL {_listing(group.ops, 36)}: {counts}", WIDTH)
    yield _field("  when", group.when, 3)
    yield _field("", wording.support(group))
    if group.experiments.count:
        yield _field("", wording.experiments(group))
    yield _field("  pattern", group.pattern)
    if group.instead:
        yield _field("  computed", group.instead, 3)
    if group in report.remedies:
        yield _field("  precision", wording.remedy(report.remedies[group]))
    yield f"  smallest  {entry.id}, mode {mode}"
    lines = wording.details(outcome)
    if len(lines) > _MOST_DETAILS:
        # A compiler's log has its first error in the middle, and that outweighs a line of the end.
        error = [line for line in lines[_MOST_DETAILS - 3 : -1] if "error:" in line][:1]
        lines[_MOST_DETAILS - 3 : len(error) - 2] = [*error, "..."]
    yield from (_INDENT + clipped(line, 2 * WIDTH - len(_INDENT)) for line in lines)
    yield f"  rerun     {report.config.rerun(entry.id, mode)}"
    if group in report.reproducers:
        yield f"  repro     {wording.reproducer(*report.reproducers[group])}"


def _brief_groups(report: Report, start: int) -> list[str]:
    lines, groups = [], report.groups[start:]
    for group in groups[:_MOST_BRIEF]:
        cases = count(group.failing, "case")
        if found := report.remedies.get(group):
            cases += f" ({found.passing:,} would pass under --precision {found.name})"
        lines.append(clipped(f"FAIL {_listing(group.ops, 30)}: {cases}; {group.when}", WIDTH))
    if not lines:
        return []
    more = f"and {count(len(groups) - len(lines), 'more cause')}; " * (len(groups) > len(lines))
    return [*lines, f"     {more}--op NAME explains one operator, --html or --json all", ""]


def _run_details(report: Report) -> Iterator[str]:
    config, run, suite = report.config, report.run, report.config.suite
    tolerances, known = config.excuses.tolerances, config.excuses.known
    described = f": {run.description}" if run.description else ""
    yield _field("backend", f"{config.title}{described}{', under Oclgrind' * config.sanitize}")
    about = f"{suite.folder}: {suite.tier} tier, seed {suite.seed}, {suite.digest[:12]}"
    yield f"{'suite':<12}{about if suite.parts else 'none was built'}"
    if report.changed_specs:
        yield _field("outdated", wording.outdated(report.changed_specs), 3)
    yield _field("modes", ", ".join(run.modes))
    yield from (_field("left out", line) for line in wording.left_out(run))
    if unsupported := wording.unsupported_cases(run):
        operators = _listing(wording.by_operator(unsupported), 140)
        yield _field("unsupported", f"{count(len(unsupported), 'case')}: {operators}")
        reasons = {outcome.message.partition("\n")[0] for _, _, outcome in unsupported}
        if len(reasons) == 1 and (reason := reasons.pop()) and not reason.startswith(OUTSIDE):
            yield _field("", reason, 1)
    for index, line in enumerate(wording.turned_away(suite, run)):
        yield _field("turned away" * (not index), line, 1)
    for index, line in enumerate(wording.untested(report.groups)[:_MOST_UNTESTED]):
        yield _field("conditions" * (not index), line)
    yield from (_field("hint", line) for line in wording.hints(suite, report.groups))
    if tolerances:
        tolerated = count(run.tolerated, "result")
        yield _field("tolerances", f"not the specs', but from {tolerances}")
        yield _field("", f"{tolerated} passed only thanks to them")
    if config.excuses.precision:
        yield _field("precision", wording.declared(config, run))
    if config.excuses.require:
        yield _field("required", wording.required(config, run))
    if known:
        yield _field("known", f"{count(run.known, 'failure')} that {known.path} expects")
    stated = [wording.difference(*pair) for pair in run.differences.items()]
    yield from (_field("differs", line, 1) for line in stated[:_MOST_DIFFERENCES])
    if stated:
        more = f"and {len(stated) - _MOST_DIFFERENCES:,} more; " * (len(stated) > _MOST_DIFFERENCES)
        yield _field("", f"{more}--html or --json gives the sources")
    stale = [use for use in report.uses if use.stale]
    yield from (_field("stale", wording.stale(use), 1) for use in stale[:_MOST_STALE])
    if len(stale) > _MOST_STALE:
        yield _field("stale", f"and {len(stale) - _MOST_STALE:,} more; --json has them all")
    if config.settings_file:
        yield _field("defaults", wording.defaults(config))
    if config.dump:
        yield f"{'tensors':<12}{config.dump}"
    if config.baseline and report.changes:
        changes = wording.baseline_changes(config.baseline, report.changes, suite)
        yield _field("baseline", changes, 4)
        for name, results in wording.changed(report.changes):
            if results:
                yield _field("", f"{name}: {_listing(wording.by_operator(results), 56)}")


def _reasons(report: Report) -> Iterator[str]:
    """Yield what fails the run apart from its results. An error is printed after the summary."""
    reasons = report.verdict.reasons if report.verdict.word == "FAIL" else ()
    yield from (_field("FAIL", reason, 4) for reason in reasons[:_MOST_REASONS])
    if len(reasons) > _MOST_REASONS:
        yield _field("", f"and {len(reasons) - _MOST_REASONS:,} more; --json has them all")


def _listing(items: Sequence[str], width: int) -> str:
    shown = 1
    while shown < len(items) and len(", ".join(items[: shown + 1])) <= width:
        shown += 1
    return listing(items, shown)


def _field(name: str, text: str, most_lines: int = 2) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=f"{name:<{len(_INDENT)}}",
        subsequent_indent=_INDENT,
        break_on_hyphens=False,
        max_lines=most_lines,
        placeholder=" ...",
    )


def _count_rows(lines: Iterable[str]) -> int:
    """Count the screen rows that lines fill. Ids and commands wrap, since they must stay whole."""
    rows = printable("\n".join(lines)).split("\n")
    return sum(max(1, math.ceil(len(row) / WIDTH)) for row in rows)
