"""Chooses a run's suite: a stored one, or one that is built for the backend."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from tvcheck.cli.options import Options
from tvcheck.cli.settings_file import find_settings_file
from tvcheck.config import RunConfig
from tvcheck.functions.operators import built_in
from tvcheck.harness.misfit import digest_of_specs
from tvcheck.loading import backend_folders
from tvcheck.session.own_suite import Order, cached_suite
from tvcheck.workers.pool import Pool
from tvcore.cli.commands import DEFAULT_SUITE
from tvcore.errors import UserError, printable
from tvcore.suite.reader import Suite
from tvcore.suite.writer import copy_suite
from tvcore.userfiles.finds import found_folders, own_shapes
from tvcore.userfiles.spec_sources import (
    FOUND,
    copy_sources,
    has_ref,
    shown_path,
    specs_in,
    stored_specs,
)

# What a run has until its suite is chosen.
NO_SUITE = Suite(Path(), "", 0, "0" * 64, ())


def stored_suite(options: Options) -> Suite | None:
    """The suite that is named, or else the one in `vectors`. None if one is to be built."""
    if options.suite and (options.tier or options.build):
        option = "--tier" if options.tier else "--build"
        raise UserError(
            f"{option} has a suite built, and {options.suite} is taken for a stored one; "
            "leave one out, or put --kernels before a folder of OpenCL kernels"
        )
    folder = options.suite or DEFAULT_SUITE
    if options.merge and folder.is_file():
        raise UserError(f"{folder} is no suite; repeat --merge before each report")
    if "ops" in options.typed and not folder.exists() and built_in(str(folder)):
        raise UserError(f"{folder} is no suite; write --op {','.join(options.ops)},{folder}")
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
    own = _own_specs(options, near)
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
        list(dict.fromkeys([*own, *own_shapes(near), *found_folders(near)])),
        # A rerun line also names the specs that only a stored suite had brought.
        () if options.text else options.specs,
    )
    suite = cached_suite(order, options.jobs, lambda text: click.echo(printable(text), err=True))
    words = ["--tier", order.tier] + ["--op", ",".join(ops)] * bool(ops)
    words += [word for path in own for word in ("--specs", str(path))]
    suite = replace(suite, backend_specs=digest_of_specs(order.specs))
    return replace(config, suite=suite, suite_words=tuple(words))


def _own_specs(options: Options, near: list[Path]) -> list[Path]:
    """The specs of `--specs`, and those of the stored suites that the new one stands in for."""
    named, found = [path.resolve() for path in options.specs], list(options.specs)
    for folder, path in _stored_specs(options, near):
        files = specs_in(path) if path.is_dir() else [path]
        if any(map(path.resolve().is_relative_to, named)) or (
            path.name == FOUND.name and not path.exists()
        ):
            continue
        if not options.tier and not options.build:
            problem = "your own specs, and is not in the current folder; name it, or give --tier"
        elif not path.exists():
            problem = f"the cases of {path}, which is gone; bring that back, or remove the suite"
        elif any(map(has_ref, files)):
            # A suite may come from anywhere, so its record alone runs no code.
            problem = f"the cases of {path}, whose ref runs only if you give --specs {path}"
        else:
            found += [path] * bool(files)
            continue
        raise UserError(f"{shown_path(folder)}: this suite has {problem}")
    return list(dict.fromkeys(found))


def _stored_specs(options: Options, near: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Yield each suite around the run with each of the user's files and folders of specs in it."""
    starts = (path.resolve() for path in (Path(), *near))
    folders = [top / DEFAULT_SUITE for start in starts for top in (start, *start.parents)]
    file = find_settings_file() if options.settings_file else None
    others = options.build, file and file.table.get("suite")
    for folder in dict.fromkeys([*(Path(str(each)) for each in others if each), *folders]):
        yield from ((folder, path) for path in stored_specs(folder))


def store(suite: Suite, folder: Path) -> None:
    copy_suite(suite, folder, backend_specs=suite.backend_specs)
    # The backend's own specs lie in the cache, and `backend_specs` stands for them.
    copy_sources(suite, Suite.open(folder), suite.folder.parent)
    cases = sum(part.cases for part in suite.parts)
    click.echo(printable(f"{folder}: {cases:,} cases of the {suite.tier} tier"))
