"""Measures how often the diagnosis is right. docs/diagnosis.md defines the figures.

tvgen build --precision int8
python -m benchmarks.diagnosis vectors
"""

import gc
import os
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import groupby, islice
from pathlib import Path

import click

from benchmarks.diagnosis.conditions import Verdict
from benchmarks.diagnosis.faults import SETS, UNSEEN, Planted, faults_in
from benchmarks.diagnosis.pairs import pairs_of
from benchmarks.diagnosis.runs import TRIGGERED, Cases, FaultRun, Ran
from benchmarks.diagnosis.singles import Score, score
from tvcheck.diagnosis.experiments.generator import Generator
from tvcheck.diagnosis.groups import Group
from tvcheck.diagnosis.search import FEW_FAILURES
from tvcore.errors import UserError
from tvcore.suite.reader import Suite

# If they are named, specs serve experiments even after they have been edited.
_SPECS = Path(__file__).parents[2] / "specs"
# A generator keeps all that it has built, so it serves only so many faults.
_A_GENERATOR = 25
_SCORED = "scored: fail at least two"
_FLAWS = "several causes", "no condition", "too narrow", "too wide", "needless term", "an error"
# For each row of the table: its count in each set.
_Tally = dict[str, Counter[str]]


def figures(found: Score) -> dict[str, bool]:
    """The rows that a scored fault counts in."""
    flaw, statements = found.condition.flaw, found.statements
    true = {each.kind for each in statements if each.is_true}
    false = {each.kind for each in statements if each.is_false}
    is_telling = any(each.is_true and not each.is_weak for each in statements)
    is_confirmed = len(found.groups) == 1 and found.groups[0].experiments.is_confirmed
    return {
        "**one cause, a true condition, no needless term**": not flaw,
        "- by the suite's cases alone": found.condition.is_borne_out,
        "- and nine in ten of its cases fail": not flaw and found.condition.is_exact,
        **{f"- missed: {name}": flaw == name for name in _FLAWS},
        "no experiment was made": not any(group.experiments.count for group in found.groups),
        "called confirmed": is_confirmed,
        "- but too narrow or too wide": is_confirmed and flaw.startswith("too "),
        '**a true pattern or "computed", and no false one**': bool(true) and not false,
        "- without the weak patterns": is_telling and not false,
        **{f"- true: {kind}": kind in true for kind in ("pattern", "computed", "impulses")},
        '**a false pattern or "computed"**': bool(false),
        **{f"- false: {kind}": kind in false for kind in ("pattern", "computed", "impulses")},
        "one that could not be checked": any(not each.tried for each in statements),
    }


def describe(groups: Sequence[Group]) -> Iterator[str]:
    for group in groups:
        doubt, tried = group.experiments.doubt or "confirmed", group.experiments.count
        yield f"{', '.join(group.ops)}, {group.failing} cases: {group.when} [{tried}: {doubt}]"


def show(fault: Planted, found: Score, verbose: bool) -> None:
    flaw, detail, *_ = found.condition
    if not (verbose or flaw or not all(each.is_true for each in found.statements)):
        return
    lines = [f"{fault.set} {fault.name}: {flaw or 'true condition'}{f' ({detail})' * bool(detail)}"]
    lines += describe(found.groups)
    for each in found.statements:
        word = "true" if each.is_true else "FALSE" if each.is_false else "UNCHECKED"
        lines.append(f"{word} {each.kind}, in {each.held} of {each.tried}: {each.text}")
    click.echo("\n    ".join(lines))


def with_generators(
    suite: Suite, faults: Sequence[Planted], experiments: bool
) -> Iterator[tuple[Planted, Generator | None]]:
    batches = groupby(enumerate(faults), lambda each: (each[0] // _A_GENERATOR, each[1].precision))
    for (_, precision), batch in batches:
        with ExitStack() as stack:
            generator = None
            if experiments:
                generator = stack.enter_context(closing(Generator(suite, precision, [_SPECS])))
            yield from ((fault, generator) for _, fault in batch)


def show_table(tally: _Tally, sets: Sequence[str]) -> None:
    click.echo(f"\n| faults | all | {' | '.join(sets)} |\n|---|{'--:|' * (len(sets) + 1)}")
    is_share = False
    for words, counts in tally.items():
        cells = [f"{counts.total()}"] + [str(counts[name]) for name in sets]
        if is_share:
            cells[0] += f" ({counts.total() / tally[_SCORED].total():.1%})"
        click.echo(f"| {words} | {' | '.join(cells)} |")
        is_share |= words == _SCORED


def show_pairs(suite: Suite, samples: dict[Planted, list[Ran]], count: int) -> None:
    found = []
    for pair in islice(pairs_of(samples), count):
        groups, sizes = pair.diagnose(suite), [len(cases) for cases in pair.failing]
        found.append((pair.is_told_apart(groups), min(sizes) <= FEW_FAILURES))
        if not found[-1][0]:
            names = (f"{fault.name} ({n})" for fault, n in zip(pair.faults, sizes, strict=True))
            click.echo("\n    ".join([f"not told apart: {' and '.join(names)}", *describe(groups)]))
    apart, rare = [told for told, _ in found], [told for told, is_rare in found if is_rare]
    click.echo(
        f"\npairs in one operator that are told apart: {sum(apart)} of {len(apart)}; "
        f"where a fault fails at most {FEW_FAILURES} cases, {sum(rare)} of {len(rare)}"
    )


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--set", "sets", multiple=True, type=click.Choice(SETS), default=UNSEEN)
@click.option("--every", type=click.IntRange(1), default=1, help="Take every Nth fault.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Start from this fault.")
@click.option("-k", "text", default="", help="Take the faults whose name or operator holds this.")
@click.option(
    "--cases",
    "size",
    type=click.IntRange(2),
    default=TRIGGERED,
    help="End a fault's sample when it has triggered on so many.",
)
@click.option("--pairs", type=click.IntRange(0), default=100, help="The most pairs to diagnose.")
@click.option("--experiments/--no-experiments", default=True)
@click.option("-v", "--verbose", is_flag=True, help="Show the right diagnoses too.")
def main(
    folder: Path,
    sets: tuple[str, ...],
    every: int,
    offset: int,
    text: str,
    size: int,
    pairs: int,
    experiments: bool,
    verbose: bool,
) -> None:
    warnings.simplefilter("ignore", RuntimeWarning)
    try:
        cases = Cases(suite := Suite.open(folder))
    except UserError as error:
        raise click.ClickException(str(error)) from None
    faults = [fault for name in sets for fault in faults_in(name)][offset::every]
    faults = [fault for fault in faults if text in " ".join((fault.name, *fault.ops))]
    # The faults of one operator share its cases, which are kept for a while.
    faults = sorted(faults, key=lambda fault: (fault.precision, fault.ops))
    tally: _Tally = {}
    samples = {}
    for fault, generator in with_generators(suite, faults, experiments):
        run = FaultRun(cases, fault)
        samples[fault] = sample = run.sample(size)
        failing = sum(bool(ran.failures) for ran in sample)
        rows = {"fail no case of their sample": not failing, "fail one": failing == 1}
        rows[_SCORED] = failing > 1
        if failing > 1:
            try:
                found = score(run, sample, generator)
            except Exception:  # One fault must not cost the figures of all.
                found = Score((), Verdict("an error", traceback.format_exc()), [])
            show(fault, found, verbose)
            rows |= figures(found)
        for words, counts in rows.items():
            tally.setdefault(words, Counter())[fault.set] += counts
        gc.collect()
        gc.freeze()  # Or each collection would walk all the results so far.
    show_pairs(suite, samples, pairs)
    show_table(tally, sets)
    click.echo(f"\n{sum(os.times()[:4]) / 60:.1f} minutes of CPU time")


if __name__ == "__main__":
    main()
