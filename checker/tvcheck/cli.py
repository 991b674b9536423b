"""The command tvcheck."""

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from tvcheck.diagnosis.groups import diagnose
from tvcheck.history import Earlier, read_report
from tvcheck.journal import Journal, open_journal
from tvcheck.merging import merge
from tvcheck.offline import judge_results
from tvcheck.options import SECTIONS, Options, declare
from tvcheck.plan import Plan
from tvcheck.planning import plan_cases, with_demands
from tvcheck.pool import run_plan
from tvcheck.reports import as_json, files, junit, page, terminal
from tvcheck.reports.report import Report
from tvcheck.repro.folders import write_reproducers
from tvcheck.results import Run
from tvcheck.review import review
from tvcheck.selection import Entry, Filter, select
from tvcheck.settling import settle
from tvcore import commands
from tvcore.errors import UserError
from tvcore.helping import Command, examples
from tvcore.progress import progress
from tvcore.suite import Suite


@click.command(
    "tvcheck",
    cls=Command,
    sections=SECTIONS,
    context_settings=commands.SETTINGS,
    epilog=examples(
        "tvcheck --backend opencl --op conv2d --html report.html",
        "tvcheck --backend mine.py:run --expect known.yaml --junit report.xml",
        "tvcheck --backend litert --option target=builtin",
        "tvcheck --init opencl mine",
    ),
)
@declare
@click.version_option(package_name="tvgen")
def main(**_: Any) -> None:
    """Run the suite in the folder SUITE (default: vectors) on a backend, and explain mismatches.

    Exit status: 0 if something passed and nothing failed, 1 if not, and 2 if the command could
    not do its job.
    """
    with commands.clean_errors():
        options = settle(click.get_current_context())
        status = (_audit if options.audit else _merge if options.merge else _check)(options)
    sys.exit(status)


def _check(options: Options) -> int:
    plan, entries = plan_cases(options)
    baseline = read_report(options.baseline) if options.baseline else None
    _check_destinations(options)
    path = _journal_path(options)
    with open_journal(path, plan, entries, options.resume) if path else nullcontext() as journal:
        if journal and options.resume:
            click.echo(f"{path}: going on after {len(journal.earlier):,} results", err=True)
        run = _run(plan, entries, journal)
        status = _conclude(options, plan, run, baseline)
        if journal and not run.interrupted:
            journal.is_needed = False
    return status


def _run(plan: Plan, entries: Sequence[Entry], journal: Journal | None) -> Run:
    with progress("checking", len(entries)) as advance:
        if not plan.results:
            return run_plan(plan, entries, advance, journal)
        how = plan.fail_fast, plan.pictures, partial(review, plan, ["plain"])
        return judge_results(plan.suite, entries, plan.results, plan.tolerances, advance, *how)


def _merge(options: Options) -> int:
    baseline = read_report(options.baseline) if options.baseline else None
    _check_destinations(options)
    plan, run = merge(Suite.open(options.suite), options.merge)
    plan = with_demands(plan, options)
    run = replace(run, results=tuple(review(plan, run.modes, each) for each in run.results))
    return _conclude(options, plan, run, baseline)


def _audit(options: Options) -> int:
    from tvcheck.audit.command import run_audit

    suite = Suite.open(options.suite)
    _check_destinations(options)
    entries = select(suite, Filter(options.ops, options.text, options.profiles))
    return run_audit(suite, entries, options.jobs, options.json_path)


def _conclude(options: Options, plan: Plan, run: Run, baseline: Earlier | None) -> int:
    """Diagnose, report, and give the exit status."""
    # The causes of expected failures would crowd out the new ones.
    groups = diagnose(plan.suite, [each for each in run.results if not each.outcome.excuse])
    _publish(options, Report(plan, run, groups, baseline))
    if run.error:
        raise UserError(run.error)
    return commands.INTERRUPTED if run.interrupted else 0 if run.succeeded else 1


def _journal_path(options: Options) -> Path | None:
    """It lies beside the first report."""
    paths = [path for _, path, _ in _formats(options) if not files.is_stream(path)]
    if options.resume and not paths:
        raise UserError("--resume reads the journal beside a report; add --json FILE, as before")
    return Path(f"{paths[0]}.journal") if paths and not options.results else None


def _formats(options: Options) -> list[tuple[str, Path, Callable[[Report], str]]]:
    offered = (
        ("--json", options.json_path, as_json.render),
        ("--junit", options.junit_path, junit.render),
        ("--html", options.html_path, page.render),
    )
    return [(option, path, render) for option, path, render in offered if path]


def _check_destinations(options: Options) -> None:
    taken: dict[Path, str] = {}
    for option, path, _ in _formats(options):
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise UserError(f"{path}: {other} and {option} name the same file; give each its own")
        files.check_writable(path, option)
    for option, folder in (("--dump-intermediates", options.dump), ("--repro", options.repro)):
        if folder:
            nearest = next(each for each in (folder, *folder.resolve().parents) if each.exists())
            files.check_folder(nearest, folder, option)


def _publish(options: Options, report: Report) -> None:
    """Whatever goes wrong with one of these, the later ones still get the results."""
    try:
        if options.repro and not report.run.interrupted and not report.run.error:
            with progress("reproducing", len(report.groups)) as advance:
                written = write_reproducers(
                    options.repro, report.plan, report.run, report.groups, advance
                )
            report = replace(report, reproducers=written)
    finally:
        # The files come first, in case nobody reads the terminal to its end.
        with ExitStack() as last_first:
            last_first.callback(lambda: terminal.show(report))
            for _, path, render in reversed(_formats(options)):
                last_first.callback(_write, path, render, report)


def _write(path: Path, render: Callable[[Report], str], report: Report) -> None:
    files.write_report(path, render(report))
