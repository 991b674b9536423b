"""The command `tvgen export`."""

from collections.abc import Collection, Iterator
from pathlib import Path

import click

from tvcore.cli.commands import (
    PATH,
    op_option,
    precision_option,
    profile_option,
    suite_argument,
    text_option,
)
from tvcore.cli.help import Command, examples
from tvcore.cli.progress import progress
from tvcore.errors import count, printable
from tvcore.formats.folders import INDEX
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, select
from tvcore.userfiles.finds import newer_specs, outdated_words, passed_over
from tvgen.export.exporting import FORMATS, Account, export
from tvgen.export.writer import Scope

_MOST_REASONS = 12


@click.command(
    "export", cls=Command, epilog=examples("tvgen export --format c --op add,matmul -o tests")
)
@suite_argument
@click.option("--format", type=click.Choice(FORMATS), required=True, help="What to write.")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=PATH,
    required=True,
    help="A new or empty folder, or an earlier export to replace.",
)
@op_option()
@text_option
@profile_option
@precision_option
def export_command(
    suite: Path,
    format: str,
    output: Path,
    ops: tuple[str, ...],
    text: str,
    profiles: tuple[str, ...],
    precisions: tuple[str, ...],
) -> None:
    """Write a suite as .npy files, as C, or as TOSA or ONNX tests."""
    opened, wanted = Suite.open(suite), Filter(ops, text, profiles)
    selection = select(opened, wanted)
    narrowing = " ".join(wanted.words)
    outdated = _outdated(opened, {entry.op for entry in selection})
    declared = f"with --precision {','.join(precisions)}" * bool(precisions)
    scope = Scope(ops, tuple(filter(None, [narrowing and f"only {narrowing}", declared, outdated])))
    with progress("exporting", len(selection)) as advance:
        account = export(opened, selection, format, output, advance, scope, precisions)
    cases = len({test["id"] for test in account.written})
    click.echo(
        f"{output}: {count(len(account.written), 'test')} from "
        f"{cases:,} of {count(len(selection), 'case')}, as {format}"
    )
    click.echo("\n".join(_shortfall(account, output / INDEX)))
    if outdated:
        click.echo(printable(f"{outdated}; run tvgen build, and export again"))


def _outdated(suite: Suite, ops: Collection[str]) -> str:
    specs = sorted({*newer_specs(suite), *passed_over(suite, ops)})
    return outdated_words(specs) if specs else ""


def _shortfall(account: Account, index: Path) -> Iterator[str]:
    if total := sum(map(len, account.left_out.values())):
        yield f"left out: {count(total, 'test')}, each named in {index}"
        reasons = list(account.reasons())
        yield from reasons[:_MOST_REASONS]
        if rest := sorted(map(len, account.left_out.values()))[:-_MOST_REASONS]:
            yield f"{sum(rest):>8,}  for rarer reasons"
    yield "not carried:"
    yield from (f"  {loss}" for loss in account.losses)
