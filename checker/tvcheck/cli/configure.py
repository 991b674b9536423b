"""From the options to a run's configuration and its cases."""

import os
from collections.abc import Collection, Mapping

import click

from tvcheck.cli.choose_suite import NO_SUITE, stored_suite, with_own_suite
from tvcheck.cli.options import Options
from tvcheck.compare.excuses import Excuses
from tvcheck.compare.known_failures import read_known_failures
from tvcheck.compare.tolerances import read_tolerances
from tvcheck.config import RunConfig
from tvcheck.reports import files
from tvcheck.results.earlier import Earlier, read_baseline, read_report
from tvcheck.session.unchecked import known_operators
from tvcore.errors import UserError, printable, unknown
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Entry, Filter, select
from tvcore.userfiles.declarations import refuse_misspelt
from tvcore.userfiles.document import Place
from tvcore.userfiles.finds import is_built
from tvcore.userfiles.spec_sources import operator_of, specs_in


def configure(options: Options) -> RunConfig:
    return with_suite(from_options(options), options)


def from_options(options: Options) -> RunConfig:
    """The configuration, with `NO_SUITE` if a suite is yet to be built."""
    backend, settings = _backend(options), dict(options.backend_options)
    named = settings.pop("device", None)
    device = options.device or named
    if options.sanitize and device:
        raise UserError("--sanitize runs on Oclgrind's own device; leave out --device")
    has_device = not options.sanitize and not options.results
    stored = stored_suite(options)
    earlier = read_report(options.rerun_failed) if options.rerun_failed else None
    # A mode that failed may be one that the backend does not promise.
    failed = earlier.modes_to_rerun if earlier and not options.results else ()
    return RunConfig(
        stored or NO_SUITE,
        backend,
        settings,
        device=device or os.environ.get("TVCHECK_DEVICE") if has_device else None,
        sanitize=options.sanitize,
        timeout=options.timeout,
        excuses=_excuses(options),
        modes=options.modes or tuple(mode for mode in MODES if mode in failed),
        selection=Filter(options.ops, options.text, options.profiles, options.shard),
        typed=options.typed,
        rerun_failed=earlier,
        baseline=_baseline(options),
        pictures=options.html_path is not None,
        dump=options.dump,
        jobs=options.jobs,
        fail_fast=options.fail_fast,
        cluster=options.cluster,
        settings_file=options.settings_file,
        settings_digest=options.settings_digest,
        unused_keys=options.unused_keys,
        has_settings_file=options.no_config or options.settings_file is not None,
    )


def with_suite(config: RunConfig, options: Options) -> RunConfig:
    if config.suite is NO_SUITE:
        config = with_own_suite(config, options)
    else:
        _refuse_unbuilt_specs(config.suite, options)
    refuse_misspelt(config.suite, options.precisions)
    _meet_suite(config.excuses, config.suite, options.ops)
    return config


def selected_cases(config: RunConfig) -> tuple[Entry, ...]:
    entries = select(config.suite, config.selection)
    return config.rerun_failed.narrow(entries) if config.rerun_failed else entries


def _refuse_unbuilt_specs(suite: Suite, options: Options) -> None:
    """`--specs` adds no case to a stored suite, which its user would not notice."""
    ops = {part.op for part in suite.parts}
    for path in options.specs if suite.specs else ():
        files = specs_in(path) or [path]
        # A settings file may serve a suite of other operators too.
        is_meant = "specs" in options.typed or not ops.isdisjoint(map(operator_of, files))
        if is_meant and not any(is_built(suite, file) for file in files):
            raise UserError(
                f"--specs {path}: the suite was not built from this, and the option adds no case; "
                f"to check its cases, give --tier, or first run: tvgen build {path}"
            )


def _backend(options: Options) -> str:
    if options.results:
        return f"results:{options.results}"
    if options.kernels is not None and options.backend is not None:
        raise click.UsageError("--kernels DIR is a backend of its own; leave out --backend")
    if options.kernels is not None:
        return f"kernels:{options.kernels}"
    if options.backend is None and not options.merge:
        raise click.UsageError("give --backend BACKEND or --kernels DIR; --init writes a starter")
    return options.backend or ""


def _baseline(options: Options) -> Earlier | None:
    """Read the baseline. It may have been moved aside, by this run or an earlier one."""
    if not (path := options.baseline):
        return None
    is_aside = not path.exists() and files.is_report(files.previous(path))
    return read_baseline(path, files.previous(path) if is_aside else path)


def _excuses(options: Options) -> Excuses:
    tolerances = read_tolerances(options.tolerances) if options.tolerances else None
    known = read_known_failures(options.expect) if options.expect else None
    return Excuses(tolerances, known, options.require, options.precisions)


def _meet_suite(excuses: Excuses, suite: Suite, selected: Collection[str]) -> None:
    """A file may serve several suites, so even an unknown operator is only noted."""
    tolerances, known = excuses.tolerances, excuses.known
    ops = known_operators(suite)

    def note(places: Mapping[str, Place], words: str) -> None:
        for op in sorted(places.keys() - ops):
            click.echo(
                printable(f"{places[op]}: {words}: {unknown('operator', op, ops)}"), err=True
            )

    if tolerances:
        note({rule.op: rule.place for rule in tolerances.rules.values()}, "not used here")
    if known:
        note({op: entry.place for entry in known.entries for op in entry.ops}, "no case here")
        known.settle_conditions(suite, selected)
