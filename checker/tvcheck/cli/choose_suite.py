"""Chooses a run's suite: a stored one, or one that is built for the backend."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import click

from tvcheck.cli.options import Options
from tvcheck.config import RunConfig
from tvcheck.harness.misfit import digest_of_specs
from tvcheck.loading import backend_folders
from tvcheck.session.own_suite import Order, cached_suite
from tvcheck.workers.pool import Pool
from tvcore.cli.commands import DEFAULT_SUITE
from tvcore.errors import UserError, printable
from tvcore.suite.reader import Suite
from tvcore.suite.writer import copy_suite
from tvcore.userfiles.finds import found_folders
from tvcore.userfiles.spec_sources import copy_sources, own_specs, shown_path

# What a run has until its suite is chosen.
NO_SUITE = Suite(Path(), "", 0, "0" * 64, ())


def stored_suite(options: Options) -> Suite | None:
    """The suite that is named, or else the one in `vectors`. None if one is to be built."""
    if options.suite and (options.tier or options.build):
        option = "--tier" if options.tier else "--build"
        raise UserError(f"{option} has a suite built, and {options.suite} is one; leave one out")
    folder = options.suite or DEFAULT_SUITE
    reasons = {
        "--shard": options.shard != (1, 1) or "shard" in options.typed,
        "--merge": options.merge,
        "--results": options.results,
        "--audit": options.audit,
    }
    stored_only = next((option for option, is_given in reasons.items() if is_given), None)
    is_there = folder.exists() and not (folder.is_dir() and not any(folder.iterdir()))
    if options.suite or (is_there and not options.tier and not options.build):
        return Suite.open(folder)
    if stored_only:
        # Otherwise a suite that was lost on its way would turn into another.
        problem = "leave out --tier and --build" if is_there else f"there is none in {folder}"
        raise UserError(
            f"{stored_only} needs a stored suite, and {problem}; "
            "build one with: tvgen build, or: tvcheck --backend BACKEND --build FOLDER"
        )
    return None


def with_own_suite(config: RunConfig, options: Options) -> RunConfig:
    """Ask the backend what it takes, and give the configuration a suite for that."""
    near = backend_folders(config.backend)
    if not options.tier and not options.build:
        _refuse_suite_elsewhere(near)
    with closing(Pool(config)) as pool:
        hello = pool.greet()
    # A kernel under which nothing runs is found in the whole suite, so --op may not shorten that.
    is_judged = any(each.is_kernel for each in hello.takes)
    ops = () if is_judged or options.require else options.ops
    order = Order(
        options.tier or "standard",
        hello.takes,
        dict(hello.specs),
        ops,
        options.require,
        sorted({*options.precisions, *hello.precision}),
        found_folders(near),
    )
    suite = cached_suite(order, options.jobs, lambda text: click.echo(printable(text), err=True))
    words = ["--tier", order.tier] + ["--op", ",".join(ops)] * bool(ops)
    suite = replace(suite, backend_specs=digest_of_specs(order.specs))
    return replace(config, suite=suite, suite_words=tuple(words))


def _refuse_suite_elsewhere(near: list[Path]) -> None:
    """A suite of the user's own specs, above or beside the backend, has cases that ours lacks."""
    starts = (path.resolve() for path in (Path(), *near))
    for folder in (top / DEFAULT_SUITE for start in starts for top in (start, *start.parents)):
        has_own = False
        with suppress(UserError, OSError):
            suite = Suite.open(folder)
            has_own = bool(own_specs(suite, {name for name, _ in suite.specs})[0])
        if has_own:
            raise UserError(
                f"{shown_path(folder)}: this suite has your own specs, and is not in the current "
                "folder; name it, or give --tier to do without it"
            )


def store(suite: Suite, folder: Path) -> None:
    copy_suite(suite, folder, backend_specs=suite.backend_specs)
    # The backend's own specs lie in the cache, and `backend_specs` stands for them.
    copy_sources(suite, Suite.open(folder), suite.folder.parent)
    cases = sum(part.cases for part in suite.parts)
    click.echo(printable(f"{folder}: {cases:,} cases of the {suite.tier} tier"))
