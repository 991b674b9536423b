"""Runs right and wrong fused kernels under a built suite, and under the usual checks.

tvgen build specs/fused -o fused
python -m benchmarks.fused compare fused
"""

from functools import partial
from pathlib import Path

import click

from benchmarks.fused import right, wrong
from benchmarks.fused.judging import our_trials
from benchmarks.fused.peers import PEERS, peer_trials
from benchmarks.fused.scores import Check, refused
from tvcore.suite.reader import Suite

OURS = "tvgen"
_CHECKS: dict[str, Check] = {OURS: our_trials} | {
    name: partial(peer_trials, name) for name in PEERS
}
_suite_argument = click.argument("folder", type=click.Path(path_type=Path))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@_suite_argument
@click.option("--check", "names", multiple=True, type=click.Choice(list(_CHECKS)))
@click.option("--only", type=click.Choice(["right", "wrong"]))
def compare(folder: Path, names: tuple[str, ...], only: str | None) -> None:
    """Count each check's misses and false alarms, and name ours."""
    suite = Suite.open(folder)
    ops = {part.op for part in suite.parts}
    rights = [k for k in right.KERNELS if k.op in ops and not k.precision and only != "wrong"]
    wrongs = [k for k in wrong.KERNELS if k.op in ops and only != "right"]
    click.echo(
        f"| check | misses of {len(wrongs)} | false alarms of {len(rights)} |\n|---|--:|--:|"
    )
    details = []
    for name in names or _CHECKS:
        caught = refused(suite, _CHECKS[name], wrongs, wrong.UNFAULTED)
        blamed = refused(suite, _CHECKS[name], rights)
        click.echo(f"| {name} | {len(wrongs) - len(caught)} | {len(blamed)} |")
        if name == OURS:
            details += [f"missed {k.name}: {k.what}" for k in wrongs if k.name not in caught]
            details += [f"blamed {kernel}: {trial}" for kernel, trial in blamed.items()]
    click.echo("\n".join(["", *details]))


@main.command()
@_suite_argument
@click.argument("name", type=click.Choice(["tf32", "bfloat16", "half", "winograd"]))
def declared(folder: Path, name: str) -> None:
    """Under --precision NAME, run the kernels that need it, whole and with one term dropped."""
    suite, check = Suite.open(folder), partial(our_trials, precision=name)
    ops = {part.op for part in suite.parts}
    rights, wrongs = (
        [kernel for kernel in kernels if kernel.precision == name and kernel.op in ops]
        for kernels in (right.KERNELS, right.DROPPING)
    )
    blamed, caught = refused(suite, check, rights), refused(suite, check, wrongs)
    click.echo(
        f"{name}: {len(rights) - len(blamed)} of {len(rights)} right kernels pass, "
        f"and {len(caught)} of {len(wrongs)} that drop a term fail"
    )
    details = [f"missed {kernel.name}" for kernel in wrongs if kernel.name not in caught]
    click.echo("\n".join(details + [f"blamed {kernel}: {at}" for kernel, at in blamed.items()]))


if __name__ == "__main__":
    main()
