"""The command tvcheck."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from tvcheck.backends.kernels.option import chosen_backend
from tvcheck.diagnosis.groups import diagnose
from tvcheck.history import read_report
from tvcheck.offline import NEED_A_BACKEND, judge_results
from tvcheck.options import Options, declare, refuse
from tvcheck.plan import Plan
from tvcheck.pool import run_plan
from tvcheck.reports import as_json, files, junit, page, terminal
from tvcheck.reports.report import Report
from tvcheck.repro.folders import write_reproducers
from tvcheck.selection import MODES, Entry, Filter, select
from tvcheck.tolerances import Tolerances, read_tolerances
from tvcore import commands
from tvcore.errors import UserError, unknown
from tvcore.progress import progress
from tvcore.suite import Suite


@click.command(context_settings=commands.SETTINGS)
@declare
@click.version_option(package_name="tvgen")
def main(**given: Any) -> None:
    """Run the suite in the folder SUITE (default: vectors) on a backend, and explain mismatches.

    Exit status: 0 if something passed and nothing failed, 1 if not, and 2 if the command could
    not do its job.
    """
    options = Options(**given)
    with commands.clean_errors():
        status = _audit(options) if options.audit else _check(options)
    sys.exit(status)


def _check(options: Options) -> int:
    plan, entries = _select(options, _plan(options))
    baseline = read_report(options.baseline) if options.baseline else None
    _check_destinations(options)
    with progress("checking", len(entries)) as advance:
        if plan.results:
            how = plan.tolerances, advance, plan.fail_fast, plan.pictures
            run = judge_results(plan.suite, entries, plan.results, *how)
        else:
            run = run_plan(plan, entries, advance)
    _publish(options, Report(plan, run, diagnose(plan.suite, run.results), baseline))
    if run.error:
        raise UserError(run.error)
    return commands.INTERRUPTED if run.interrupted else 0 if run.succeeded else 1


def _audit(options: Options) -> int:
    from tvcheck.audit.command import refuse_other_options, run_audit

    refuse_other_options(click.get_current_context())
    suite = Suite.open(options.folder)
    _check_destinations(options)
    entries = select(suite, Filter(options.ops, options.text, options.profiles))
    return run_audit(suite, entries, options.jobs, options.json_path)


def _plan(options: Options) -> Plan:
    if options.results:
        refuse(NEED_A_BACKEND, "--results runs no backend")
        backend = f"results:{options.results}"
    else:
        backend = chosen_backend(options.backend, options.kernels)
    if options.sanitize and options.device:
        raise UserError("--sanitize runs on Oclgrind's own device; leave out --device")
    suite = Suite.open(options.folder)
    return Plan(
        suite,
        backend,
        modes=options.modes,
        jobs=options.jobs,
        timeout=options.timeout,
        fail_fast=options.fail_fast,
        device=None if options.sanitize else options.device or os.environ.get("TVCHECK_DEVICE"),
        tolerances=_tolerances(options.tolerances, suite) if options.tolerances else None,
        dump=options.dump,
        sanitize=options.sanitize,
        pictures=options.html_path is not None,
        results=options.results,
    )


def _tolerances(path: Path, suite: Suite) -> Tolerances:
    """One file may serve several suites, so an operator that this one lacks is only noted."""
    tolerances, known = read_tolerances(path), {part.op for part in suite.parts}
    for op, place in {rule.op: rule.place for rule in tolerances.rules.values()}.items():
        if op not in known:
            click.echo(f"{place}: not used here: {unknown('operator', op, known)}", err=True)
    return tolerances


def _select(options: Options, plan: Plan) -> tuple[Plan, tuple[Entry, ...]]:
    wanted = Filter(options.ops, options.text, options.profiles, options.shard)
    if not options.rerun_failed:
        return plan, select(plan.suite, wanted)
    entries = read_report(options.rerun_failed).narrow(select(plan.suite, wanted))
    # A mode that failed may be one that the backend does not promise.
    failed = tuple(mode for mode in MODES if any(mode in entry.modes for entry in entries))
    return replace(plan, modes=plan.modes or failed), entries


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
        try:
            for _, path, render in _formats(options):
                files.write_report(path, render(report))
        finally:
            click.echo(terminal.summary(report))
