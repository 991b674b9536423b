"""Runs a round of blind faults under a built suite, then lets `tvgen explore` look for the rest.

tvgen build
python -m benchmarks.blind second vectors --explore 10m
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import click

from benchmarks.blind.rounds import ROUNDS, faults_of
from tvcheck.audit.auditor import Auditor
from tvcheck.audit.fault import Fault
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, select

_TVGEN = (sys.executable, "-m", "tvgen")


def survivors(folder: Path, faults: Iterable[Fault]) -> list[Fault]:
    """A fault that raises an error is not caught by that."""
    suite, left = Suite.open(folder), []
    auditor = Auditor(suite, select(suite, Filter()))
    for fault in faults:
        if (finding := auditor.try_fault(fault)).status != "caught":
            left.append(fault)
            click.echo(f"  missed {fault.name}, in {finding.tried} cases: {fault.description}")
            if finding.accident:
                click.echo(f"    {finding.accident}")
    return left


def after_exploring(round: str, faults: list[Fault], time: str) -> list[Fault]:
    """Search all operators of one backend that has all these faults. Only saved cases count."""
    options = f"--option round={round} --option names={'+'.join(fault.name for fault in faults)}"
    backend = ("--backend", "benchmarks.blind.rounds:WithFaults", "--check-with", options)
    with tempfile.TemporaryDirectory() as name:
        found, vectors = Path(name, "found"), Path(name, "vectors")
        search = subprocess.run([*_TVGEN, "explore", *backend, "--for", time, "-o", found])
        if search.returncode > 1:
            raise click.ClickException("the search did not run")
        if not found.exists():
            return faults
        subprocess.run([*_TVGEN, "build", found, "-o", vectors], check=True)
        return survivors(vectors, faults)


@click.command(help=__doc__)
@click.argument("round", type=click.Choice(ROUNDS))
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--explore", metavar="TIME")
def main(round: str, folder: Path, explore: str | None) -> None:
    faults = faults_of(round)
    left = survivors(folder, faults.values())
    click.echo(f"the suite catches {len(faults) - len(left)} of {len(faults)}")
    if explore and left:
        left = after_exploring(round, left, explore)
        click.echo(f"with {explore} of explore, {len(faults) - len(left)} of {len(faults)}")


if __name__ == "__main__":
    main()
