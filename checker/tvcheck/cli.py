"""The command tvcheck."""

import math
import os
import re
import sys
from pathlib import Path

import click

from tvcheck.plan import TIMEOUT, Plan
from tvcheck.pool import run_plan
from tvcheck.reports import as_json, files, junit, terminal
from tvcheck.results import Run
from tvcheck.selection import MODES, Filter, select
from tvcheck.tolerances import Tolerances, read_tolerances
from tvcore import commands
from tvcore.errors import UserError, unknown
from tvcore.progress import progress
from tvcore.suite import Suite

_PATH = click.Path(path_type=Path)


def _modes(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> object:
    modes = commands.split_commas(context, option, given)
    for mode in modes:
        if mode not in MODES:
            raise click.BadParameter(unknown("mode", mode, MODES))
    return modes


def _shard(_: click.Context, __: click.Parameter, given: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", given.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f'expected I/N with I from 1 to N, as in 1/4; found "{given}"')
    return int(match[1]), int(match[2])


def _seconds(_: click.Context, __: click.Parameter, given: float) -> float:
    if math.isnan(given) or given <= 0:
        raise click.BadParameter("give a number of seconds above 0")
    return given


def _list_devices(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        with commands.clean_errors():
            from tvcheck.backends.opencl import devices

            click.echo("\n".join(devices.listing()))
        context.exit()


@click.command(context_settings=commands.SETTINGS)
@click.argument("folder", metavar="[SUITE]", type=_PATH, default="vectors")
@click.option(
    "--backend",
    metavar="BACKEND",
    help="cpu, opencl, tosa, another installed name, FILE.py:NAME or MODULE:NAME.",
)
@click.option("--audit", is_flag=True, help="Say which known faults the suite would miss.")
@commands.op_option
@click.option("-k", "text", metavar="TEXT", default="", help="Only cases whose id holds TEXT.")
@commands.profile_option
@click.option(
    "--mode",
    "modes",
    metavar="A,B",
    multiple=True,
    callback=_modes,
    help=f"Of {', '.join(MODES)}.  [default: those that the backend promises]",
)
@click.option("--shard", metavar="I/N", default="1/1", callback=_shard, help="Share I of N.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first failure.")
@click.option("--json", "json_path", metavar="FILE", type=_PATH, help="Write a JSON report.")
@click.option("--junit", "junit_path", metavar="FILE", type=_PATH, help="Write JUnit XML.")
@commands.jobs_option
@click.option(
    "--timeout",
    metavar="SECONDS",
    default=TIMEOUT,
    callback=_seconds,
    help=f"The longest that one call to the backend may take.  [default: {TIMEOUT:g}]",
)
@click.option("--tolerances", metavar="FILE", type=_PATH, help="Judge by your own bounds.")
@click.option(
    "--dump-intermediates",
    "dump",
    metavar="DIR",
    type=_PATH,
    help="Write every tensor as expected and as computed, and print shape values.",
)
@click.option("--sanitize", is_flag=True, help="Run an OpenCL backend under Oclgrind.")
@click.option("--device", metavar="TEXT", help="An OpenCL device's index, or part of its name.")
@click.option(
    "--list-devices",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_devices,
    help="List the OpenCL devices, and say which work.",
)
@click.version_option(package_name="tvgen")
def main(
    folder: Path,
    backend: str | None,
    audit: bool,
    ops: tuple[str, ...],
    text: str,
    profiles: tuple[str, ...],
    modes: tuple[str, ...],
    shard: tuple[int, int],
    fail_fast: bool,
    json_path: Path | None,
    junit_path: Path | None,
    jobs: int,
    timeout: float,
    tolerances: Path | None,
    dump: Path | None,
    sanitize: bool,
    device: str | None,
) -> None:
    """Run the suite in the folder SUITE (default: vectors) on a backend, and explain mismatches.

    Exit status: 0 if something passed and nothing failed, 1 if not, and 2 if the command could
    not do its job.
    """
    with commands.clean_errors():
        if audit:
            sys.exit(_audit(folder, Filter(ops, text, profiles), jobs, json_path))
        if backend is None:
            raise click.MissingParameter(param_type="option", param_hint="'--backend'")
        if sanitize and device:
            raise UserError("--sanitize runs on Oclgrind's own device; leave out --device")
        suite = Suite.open(folder)
        own = _tolerances(tolerances, suite) if tolerances else None
        device = None if sanitize else device or os.environ.get("TVCHECK_DEVICE")
        plan = Plan(suite, backend, modes, jobs, timeout, fail_fast, device, own, dump, sanitize)
        entries = select(suite, Filter(ops, text, profiles, shard))
        _check_destinations(json_path, junit_path, dump)
        with progress("checking", len(entries)) as advance:
            run = run_plan(plan, entries, advance)
        _report(plan, run, json_path, junit_path)
    sys.exit(commands.INTERRUPTED if run.interrupted else 0 if run.succeeded else 1)


def _audit(folder: Path, wanted: Filter, jobs: int, json_path: Path | None) -> int:
    from tvcheck.audit.command import refuse_other_options, run_audit

    refuse_other_options(click.get_current_context())
    suite = Suite.open(folder)
    _check_destinations(json_path, None, None)
    return run_audit(suite, select(suite, wanted), jobs, json_path)


def _tolerances(path: Path, suite: Suite) -> Tolerances:
    """One file may serve several suites, so an operator that this one lacks is only noted."""
    tolerances, known = read_tolerances(path), {part.op for part in suite.parts}
    for op, place in {rule.op: rule.place for rule in tolerances.rules.values()}.items():
        if op not in known:
            click.echo(f"{place}: not used here: {unknown('operator', op, known)}", err=True)
    return tolerances


def _check_destinations(json_path: Path | None, junit_path: Path | None, dump: Path | None) -> None:
    if json_path and junit_path and json_path.resolve() == junit_path.resolve():
        raise UserError(f"{json_path}: --json and --junit name the same file; give each its own")
    for path, option in ((json_path, "--json"), (junit_path, "--junit")):
        if path:
            files.check_writable(path, option)
    if dump:
        nearest = next(each for each in (dump, *dump.resolve().parents) if each.exists())
        files.check_folder(nearest, dump, "--dump-intermediates")


def _report(plan: Plan, run: Run, json_path: Path | None, junit_path: Path | None) -> None:
    # The files come first, in case nobody reads the terminal to its end.
    try:
        for path, render in ((json_path, as_json.render), (junit_path, junit.render)):
            if path:
                files.write_report(path, render(plan, run))
    finally:
        click.echo(terminal.summary(plan, run))
