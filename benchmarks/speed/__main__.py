"""Measure speed and memory beside peers. Exits 1 if a target is missed.

With no SECTIONS, all are run.
"""

import sys
import tempfile
from pathlib import Path

import click

from benchmarks.speed import judging, kernels, sizes, tiers
from benchmarks.speed.plot import plot
from benchmarks.speed.rows import HEADING

_SECTIONS = {
    each.__name__: each
    for each in (
        *(kernels.products, kernels.attention, kernels.copies),
        *(judging.judging, sizes.tensors, sizes.cases, tiers.tiers),
    )
}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(_SECTIONS)))
@click.option("--plot", "picture", type=click.Path(path_type=Path), help="Write a PNG file.")
def main(sections: tuple[str, ...], picture: Path | None) -> None:
    click.echo(HEADING)
    rows = []
    for name in sections or _SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, name)).mkdir()
            for row in _SECTIONS[name](folder):
                click.echo(row)
                rows.append(row)
    if picture:
        plot(rows, picture)
    sys.exit(any(row.is_missed for row in rows))


if __name__ == "__main__":
    main()
