"""The command: `python -m benchmarks.mutants SUITE...`."""

import sys
from pathlib import Path

import click

from tvcore.cli.commands import SETTINGS, clean_errors
from tvcore.errors import UserError
from tvcore.suite.reader import Suite

from .labels import PATH, UNSEEN, labels
from .launches import Launches
from .ledger import NOT_COMPILED, SURVIVED, Ledger, title
from .mutator import Mutant, sample
from .oclgrind import sanitize
from .report import Score, survivors
from .trials import Court

QUOTA, SEED = 50, 0


def _judge(
    mutant: Mutant, suites: list[Suite], launches: Launches, court: Court, ledger: Ledger
) -> None:
    if waiting := [suite for suite in suites if not ledger.find(mutant, suite)]:
        program = court.compile(mutant)
        for suite in waiting:
            if program:
                catch = court.judge(mutant, program, suite, launches.cases(mutant.kernel, suite))
                ledger.add(mutant, suite, *(catch or [SURVIVED]))
            else:
                ledger.add(mutant, suite, NOT_COMPILED)


def _sanitize(mutant: Mutant, suites: list[Suite], launches: Launches, ledger: Ledger) -> None:
    for suite in suites:
        survived = ledger.result(mutant, suite).status == SURVIVED
        if survived and (catch := sanitize(mutant, suite, launches.cases(mutant.kernel, suite))):
            ledger.add(mutant, suite, *catch)


@click.command(context_settings=SETTINGS)
@click.argument("folders", metavar="SUITE...", nargs=-1, required=True, type=Path)
@click.option(
    "-o",
    "--output",
    type=Path,
    default="build/mutants",
    show_default=True,
    metavar="FOLDER",
    help="Keeps results and compiled kernels, so that a run resumes.",
)
@click.option("-k", "text", default="", metavar="TEXT", help="Only mutants whose id holds TEXT.")
@click.option("--survivors", "again", is_flag=True, help="Keep the catches of earlier builds.")
@click.option("--seed", default=SEED, help="Draw another sample of mutants.")
@click.option("--fused", is_flag=True, help="Mutate the kernels of the fused operators instead.")
def main(
    folders: tuple[Path, ...], output: Path, text: str, again: bool, seed: int, fused: bool
) -> None:
    """Run mutants of the OpenCL kernels on suites. Exits 1 if a target is missed."""
    with clean_errors():
        suites = [Suite.open(folder) for folder in folders]
        if len(set(map(title, suites))) < len(suites):
            raise UserError("two suites have the same tier and seed; give each once")
        output.mkdir(parents=True, exist_ok=True)
        ledger, court = Ledger(output / "results.jsonl", again), Court(output.resolve() / "pocl")
        launches, listed = Launches(suites, fused), {} if fused else labels()
        drawn = [
            each for group in sample(launches.kernels(), QUOTA, seed).values() for each in group
        ]
        if not (chosen := [each for each in drawn if text in each.id]):
            raise UserError(f'no mutant\'s id holds "{text}"; shorten -k')
        with click.progressbar(chosen, show_pos=True, file=sys.stderr) as progress:
            for mutant in progress:
                _judge(mutant, suites, launches, court, ledger)
                if listed.get(mutant.id) == UNSEEN:
                    _sanitize(mutant, suites, launches, ledger)

    scores = [
        Score(suite, {mutant: ledger.result(mutant, suite) for mutant in chosen}, listed)
        for suite in suites
    ]
    stale = sorted(listed.keys() - {each.id for each in drawn}) if seed == SEED else []
    complaints = [f"stale in {PATH.name}, as it is not in the sample: {id}" for id in stale]
    complaints += [complaint for score in scores for complaint in score.complaints()]
    for line in (*survivors(scores), *(score.summary() for score in scores)):
        click.echo(line)
    for complaint in complaints:
        click.echo(f"FAIL {complaint}")
    sys.exit(bool(complaints))


if __name__ == "__main__":
    main()
