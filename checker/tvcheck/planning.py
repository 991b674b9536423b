"""From the options to a plan and its cases."""

import os
from dataclasses import replace
from pathlib import Path

import click

from tvcheck.history import read_report
from tvcheck.known import read_known_failures
from tvcheck.options import Options
from tvcheck.plan import Plan
from tvcheck.selection import MODES, Entry, Filter, select
from tvcheck.tolerances import Tolerances, read_tolerances
from tvcore.errors import UserError, unknown
from tvcore.suite import Suite


def plan_cases(options: Options) -> tuple[Plan, tuple[Entry, ...]]:
    plan = _plan(options)
    wanted = Filter(options.ops, options.text, options.profiles, options.shard)
    if not options.rerun_failed:
        return replace(plan, selection=wanted), select(plan.suite, wanted)
    entries = read_report(options.rerun_failed).narrow(select(plan.suite, wanted))
    # A mode that failed may be one that the backend does not promise.
    failed = tuple(mode for mode in MODES if any(mode in entry.modes for entry in entries))
    return replace(plan, modes=plan.modes or failed, selection=None), entries


def with_demands(plan: Plan, options: Options) -> Plan:
    """Add what decides the verdict, once the results are there."""
    if plan.require and options.require and set(plan.require) != set(options.require):
        raise UserError(f"the shards ran with --require {','.join(plan.require)}; give the same")
    known = read_known_failures(options.expect) if options.expect else None
    return replace(
        plan, known=known, require=plan.require or options.require, config=options.config
    )


def _plan(options: Options) -> Plan:
    backend, settings = _backend(options), dict(options.backend_options)
    named = settings.pop("device", None)
    device = options.device or named
    if options.sanitize and device:
        raise UserError("--sanitize runs on Oclgrind's own device; leave out --device")
    has_device = not options.sanitize and not options.results
    suite = Suite.open(options.suite)
    plan = Plan(
        suite,
        backend,
        settings,
        modes=options.modes,
        jobs=options.jobs,
        timeout=options.timeout,
        fail_fast=options.fail_fast,
        device=device or os.environ.get("TVCHECK_DEVICE") if has_device else None,
        tolerances=_tolerances(options.tolerances, suite) if options.tolerances else None,
        dump=options.dump,
        sanitize=options.sanitize,
        pictures=options.html_path is not None,
        results=options.results,
        cluster=options.cluster,
    )
    return with_demands(plan, options)


def _backend(options: Options) -> str:
    if options.results:
        return f"results:{options.results}"
    if options.kernels is not None and options.backend is not None:
        raise click.UsageError("--kernels DIR is a backend of its own; leave out --backend")
    if options.kernels is not None:
        return f"kernels:{options.kernels}"
    if options.backend is None:
        raise click.UsageError("give --backend BACKEND or --kernels DIR; --init writes a starter")
    return options.backend


def _tolerances(path: Path, suite: Suite) -> Tolerances:
    """One file may serve several suites, so an operator that this one lacks is only noted."""
    tolerances, known = read_tolerances(path), {part.op for part in suite.parts}
    for op, place in {rule.op: rule.place for rule in tolerances.rules.values()}.items():
        if op not in known:
            click.echo(f"{place}: not used here: {unknown('operator', op, known)}", err=True)
    return tolerances
