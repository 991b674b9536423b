"""Runs right and wrong low-bit kernels under a built suite.

tvgen build specs/low_bit --precision int8 -o low_bit
python -m benchmarks.low_bit low_bit
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from benchmarks.fused.judging import Trial, our_trials
from benchmarks.fused.scores import refused
from benchmarks.low_bit import right, wrong
from tvcore.model.case import Case
from tvcore.model.precision import key_of
from tvcore.suite.reader import Suite


def typed_trials(precision: str, case: Case) -> Iterator[Trial]:
    """Tell the kernel its operands' types. A case that lacks the precision's bounds has none."""
    if key_of([precision], case.freedoms) in ("", *case.built_for):
        for trial in our_trials(case, precision):
            node = trial.node
            types = {
                "input_types": [operand.type for operand in node.inputs],
                "output_types": [operand.type for operand in node.outputs],
            }
            yield replace(trial, node=replace(node, attrs={**node.attrs, **types}))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--only", type=click.Choice(["right", "wrong"]))
def main(folder: Path, only: str | None) -> None:
    suite = Suite.open(folder)
    ops = {part.op for part in suite.parts}
    sets = {"": (wrong.KERNELS, wrong.UNFAULTED), "int8": (wrong.UNDER_INT8, wrong.UNFAULTED_INT8)}
    for precision, (kernels, unfaulted) in sets.items() if only != "right" else ():
        wrongs = [kernel for kernel in kernels if kernel.op in ops]
        caught = refused(suite, partial(typed_trials, precision), wrongs, unfaulted)
        click.echo(
            f"{precision or 'undeclared'}: {len(caught)} of {len(wrongs)} wrong kernels fail"
        )
        for kernel in wrongs:
            if kernel.name not in caught:
                click.echo(f"  missed {kernel.name}: {kernel.what}")
    for name in dict.fromkeys(k.precision for k in right.KERNELS) if only != "wrong" else ():
        rights = [k for k in right.KERNELS if k.op in ops and k.precision == name]
        blamed = refused(suite, partial(typed_trials, name or ""), rights)
        passed = len(rights) - len(blamed)
        click.echo(f"{name or 'undeclared'}: {passed} of {len(rights)} right kernels pass")
        for kernel_name, trial in blamed.items():
            click.echo(f"  blamed {kernel_name}: {trial}")


if __name__ == "__main__":
    main()
