"""The command `tvgen export`."""

from collections.abc import Iterator
from pathlib import Path

import click

from tvcore.commands import clean_errors, op_option, profile_option, suite_argument, text_option
from tvcore.formats.folders import INDEX
from tvcore.helping import examples
from tvcore.progress import progress
from tvcore.suite import Suite
from tvgen.export.exporting import FORMATS, Account, export
from tvgen.export.selection import select

_PATH = click.Path(path_type=Path)
_MOST_REASONS = 12


@click.command("export", epilog=examples("tvgen export --format c --op add,matmul -o tests"))
@suite_argument
@click.option("--format", type=click.Choice(FORMATS), required=True, help="What to write.")
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=_PATH,
    required=True,
    help="A new or empty folder, or an earlier export to replace.",
)
@op_option()
@text_option
@profile_option
def export_command(
    suite: Path,
    format: str,
    output: Path,
    ops: tuple[str, ...],
    text: str,
    profiles: tuple[str, ...],
) -> None:
    """Write a suite as .npy files, as C, or as TOSA or ONNX tests."""
    with clean_errors():
        selection = select(Suite.open(suite), ops, text, profiles)
        with progress("exporting", len(selection)) as advance:
            account = export(selection, format, output, advance)
        cases = len({test["id"] for test in account.written})
        click.echo(
            f"{output}: {len(account.written):,} test{'s' * (len(account.written) != 1)} from "
            f"{cases:,} of {len(selection):,} case{'s' * (len(selection) != 1)}, as {format}"
        )
        click.echo("\n".join(_shortfall(account, output / INDEX)))


def _shortfall(account: Account, index: Path) -> Iterator[str]:
    if total := sum(map(len, account.left_out.values())):
        yield f"left out: {total:,} test{'s' * (total != 1)}, each named in {index}"
        reasons = list(account.reasons())
        yield from reasons[:_MOST_REASONS]
        if rest := sorted(map(len, account.left_out.values()))[:-_MOST_REASONS]:
            yield f"{sum(rest):>8,}  for rarer reasons"
    yield "not carried:"
    yield from (f"  {loss}" for loss in account.losses)
