"""From the options to a plan and its cases."""

import os
from dataclasses import replace
from pathlib import Path

import click

from tvcheck.history import read_report
from tvcheck.kernels_option import chosen_backend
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
    if options.results:
        backend = f"results:{options.results}"
    else:
        backend = chosen_backend(options.backend, options.kernels)
    if options.sanitize and options.device:
        raise UserError("--sanitize runs on Oclgrind's own device; leave out --device")
    has_device = not options.sanitize and not options.results
    suite = Suite.open(options.folder)
    plan = Plan(
        suite,
        backend,
        dict(options.backend_options),
        modes=options.modes,
        jobs=options.jobs,
        timeout=options.timeout,
        fail_fast=options.fail_fast,
        device=options.device or os.environ.get("TVCHECK_DEVICE") if has_device else None,
        tolerances=_tolerances(options.tolerances, suite) if options.tolerances else None,
        dump=options.dump,
        sanitize=options.sanitize,
        pictures=options.html_path is not None,
        results=options.results,
        cluster=options.cluster,
    )
    return with_demands(plan, options)


def _tolerances(path: Path, suite: Suite) -> Tolerances:
    """One file may serve several suites, so an operator that this one lacks is only noted."""
    tolerances, known = read_tolerances(path), {part.op for part in suite.parts}
    for op, place in {rule.op: rule.place for rule in tolerances.rules.values()}.items():
        if op not in known:
            click.echo(f"{place}: not used here: {unknown('operator', op, known)}", err=True)
    return tolerances
