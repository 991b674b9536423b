"""The command tvcheck."""

import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from tvcheck.cli.choose_suite import store, stored_suite
from tvcheck.cli.configure import configure, from_options, selected_cases, with_suite
from tvcheck.cli.defaults import settle
from tvcheck.cli.destinations import REPORTS, check_destinations, set_aside_earlier_reports
from tvcheck.cli.experiments import with_experiments
from tvcheck.cli.instead import with_instead
from tvcheck.cli.options import SECTIONS, Options, declare
from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import diagnose, group_by_operator
from tvcheck.reports import files, json_report, junit, page, terminal
from tvcheck.reports.report import Report
from tvcheck.repro.folders import write_reproducers
from tvcheck.results.outcome import Run
from tvcheck.session.journal import Journal, is_foreign, open_journal
from tvcheck.session.merge import merge
from tvcheck.session.run import run_cases
from tvcore.cli import commands
from tvcore.cli.help import Command, examples
from tvcore.cli.progress import progress
from tvcore.errors import NothingRuns, UserError, printable
from tvcore.parallel.processes import CORES
from tvcore.suite.selection import Filter, select
from tvcore.suite.writer import refuse_foreign
from tvcore.userfiles.declarations import misspelt


class _Check(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the command line. Even if that fails, move the earlier reports aside."""
        try:
            with commands.clean_errors():
                return super().parse_args(ctx, args[:])
        except click.UsageError as error:
            lenient = self.make_context(
                None, args[:], None, resilient_parsing=True, ignore_unknown_options=True
            )
            set_aside_earlier_reports(lenient.params)
            for option, values in self.single_options(lenient, args).items():
                for value in values[:-1] if option.name in REPORTS else ():
                    set_aside_earlier_reports(lenient.params | {str(option.name): Path(value)})
            if "extra argument" in error.message and ".py" in error.message:
                remedy = "give one backend, and after a suite write --backend before the file"
                raise click.UsageError(f"{error.message}; {remedy}", ctx) from None
            raise


@click.command(
    "tvcheck",
    cls=_Check,
    sections=SECTIONS,
    context_settings=commands.SETTINGS,
    epilog=examples(
        "tvcheck mine.py",
        "tvcheck --backend opencl --op conv2d --html report.html",
        "tvcheck --backend mine.py:run --expect known.yaml --junit report.xml",
        "tvcheck --backend litert --option target=builtin",
        "tvcheck --init opencl mine",
    ),
)
@declare
@click.version_option(package_name="tvgen")
def main(**_: Any) -> None:
    """Run a suite on a backend, and explain mismatches.

    SUITE is a folder from tvgen build; by default, vectors. If there is none, one is built for the
    backend, and cached. A Python file in its place is short for --backend FILE.py.

    Exit status: 0 if the run passes, 1 if it fails, and 2 if the command could not do its job.
    """
    with commands.clean_errors():
        context = click.get_current_context()
        set_aside_earlier_reports(context.params)
        options = check_destinations(settle(context))
        job = _audit if options.audit else _merge if options.merge else _check
        status = (_build if options.build else job)(options)
    sys.exit(status)


def _check(options: Options) -> int:
    config, path = from_options(options), _journal_path(options)
    try:
        config = with_suite(config, options)
        entries = selected_cases(config)
    except NothingRuns as error:
        return _conclude(options, config, Run("", (), {}, problems={"selection": str(error)}))
    if path and is_foreign(path):
        files.keep_foreign_file(path)
    with open_journal(path, options.resume, _say) if path else nullcontext() as journal:
        if journal:
            for report, _ in _formats(options):
                journal.outputs |= {report.resolve(), files.previous(report)}
        with progress("checking", len(entries)) as advance:
            run = run_cases(config, entries, advance, journal)
        config = replace(config, device=None) if run.ignores_device else config
        # A backend may serve several suites, so an operator that this one lacks is only noted.
        for complaint in misspelt(config.suite, run.precision):
            _say(f"the backend's precision: not used here: {complaint}")
        return _conclude(options, config.declaring(run.precision), run, journal)


def _build(options: Options) -> int:
    assert options.build
    refuse_foreign(options.build)
    store(configure(options).suite, options.build)
    return 0


def _merge(options: Options) -> int:
    return _conclude(options, *merge(configure(options), options.merge))


def _audit(options: Options) -> int:
    from tvcheck.audit.command import run_audit

    suite = stored_suite(options)
    assert suite
    entries = select(suite, Filter(options.ops, options.text, options.profiles))
    return run_audit(suite, entries, options.jobs or CORES, options.json_path)


def _conclude(options: Options, config: RunConfig, run: Run, journal: Journal | None = None) -> int:
    """Diagnose, report, and give the exit status.

    Whatever goes wrong with one of these steps, the later ones still get the results.
    """
    # The causes of expected failures would crowd out the new ones.
    results = [result for result in run.results if not result.outcome.excuse]
    try:
        groups = diagnose(config.suite, results)
    except KeyboardInterrupt:
        groups, run = group_by_operator(results), replace(run, interrupted=True)
    except Exception:
        _say(
            f"the diagnosis failed, so failures are grouped by operator:\n{traceback.format_exc()}"
        )
        groups = group_by_operator(results)
    groups = with_experiments(options, config, run, groups, _say)
    groups = with_instead(options, config, run, groups, _say)
    report, is_whole = Report(config, run, groups), not run.interrupted and not run.error
    # With no results, it must not cost the user the earlier reports and reproducers.
    is_whole &= bool(run.results)
    try:
        if options.repro and is_whole:
            with progress("reproducing", len(groups)) as advance:
                written = write_reproducers(options.repro, config, run, groups, advance)
            report = replace(report, reproducers=written)
    finally:
        # The files come first, in case nobody reads the terminal to its end.
        with ExitStack() as last_first:
            is_piped = any(files.is_standard_output(path) for path, _ in _formats(options))
            last_first.callback(terminal.show, report, to_errors=is_piped)
            for path, render in reversed(_formats(options)):
                last_first.callback(
                    _write, path, partial(render, report), is_whole and not run.not_run
                )
    if run.error:
        raise UserError(run.error)
    if journal and is_whole:
        journal.is_needed = False
    return report.verdict.exit_status


def _journal_path(options: Options) -> Path | None:
    """The journal's path, beside the first report. None if the run keeps no journal."""
    paths = [path for path, _ in _formats(options) if not files.is_stream(path)]
    if options.resume and not paths:
        raise UserError("--resume reads the journal beside a report; add --json FILE, as before")
    return Path(f"{paths[0]}.journal") if paths and not options.results else None


def _formats(options: Options) -> list[tuple[Path, Callable[[Report], str]]]:
    offered = (
        (options.json_path, json_report.render),
        (options.junit_path, junit.render),
        (options.html_path, page.render),
    )
    return [(path, render) for path, render in offered if path]


def _write(path: Path, render: Callable[[], str], is_whole: bool) -> None:
    files.write_report(path, render(), is_whole)


def _say(text: str) -> None:
    click.echo(printable(text), err=True)
