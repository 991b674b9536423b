"""Has Arm's verifier judge our reference's outputs on Arm's official tests.

With --nudge, it compares that verifier with our judge at the ends of each bound.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))

from arm_departures import UNDEFINED_TEST
from arm_tests import OPERATORS, Listed, official, quick, sample
from arm_verifier import ModelRefused, reference_passes
from nudging import AGREE, UNEXPLAINED, nudged_sample, verdicts
from tvref.undefined import Undefined

# Under a cap, tests with more elements than this are taken last.
_LARGE = 100_000
_NUDGED_ELEMENTS = 12

_Tests = Iterable[tuple[str, list[Listed]]]


def _row(name: str, cells: Iterable[object]) -> None:
    click.echo(f"{name:24}" + "".join(f"{cell:>12}" for cell in cells))


def _fault(test: Listed) -> str | None:
    try:
        return None if reference_passes(test) else "the verifier refuses our result"
    except Undefined as error:
        return f"our reference finds it undefined: {error}"
    except ModelRefused as error:
        return f"Arm's model gives no result: {error}"


def _references(operators: _Tests, cap: int | None) -> list[str]:
    _row("operator", ("listed", "types", "run", "pass", "fail"))
    rows, faults = [], []
    for op, tests in operators:
        chosen = list(sample(tests, cap, most_size=_LARGE))
        found = [f"{test.name}: {fault}" for test in chosen if (fault := _fault(test))]
        types = len({test.types for test in tests})
        rows.append((len(tests), types, len(chosen), len(chosen) - len(found), len(found)))
        faults += found
        _row(op, rows[-1])
    _row("all", map(sum, zip(*rows, strict=True)))
    return faults


def _bounds(operators: _Tests, cap: int | None) -> list[str]:
    _row("operator", ("tests", "verdicts", AGREE, UNEXPLAINED))
    total, faults = Counter[str](), []
    for op, tests in operators:
        if chosen := list(nudged_sample(tests, cap)):
            found = [(test, each) for test in chosen for each in verdicts(test, _NUDGED_ELEMENTS)]
            counts = Counter(each.outcome for _, each in found)
            faults += [f"{t.name}: {each}" for t, each in found if each.outcome == UNEXPLAINED]
            total += counts
            _row(op, (len(chosen), len(found), counts[AGREE], counts[UNEXPLAINED]))
    for outcome, count in [("verdicts", total.total()), *total.most_common()]:
        click.echo(f"{count:>10} {outcome}")
    return faults


@click.command(help=__doc__)
@click.option("--op", "ops", multiple=True, type=click.Choice(OPERATORS), metavar="NAME")
@click.option("--cap", type=click.IntRange(1), help="Most tests for each operator and type.")
@click.option("--nudge", is_flag=True, help="Compare the judges.")
@click.option("--quick", "few", is_flag=True, help="Draw on the small tests that pytest uses.")
def main(ops: tuple[str, ...], cap: int | None, nudge: bool, few: bool) -> None:
    operators = ((op, quick(op) if few else official(op)) for op in ops or OPERATORS)
    faults = (_bounds if nudge else _references)(operators, cap)
    click.echo("\n".join([*faults, f"{sum(os.times()[:4]):.0f} s of CPU"]))
    sys.exit(any(not fault.startswith(UNDEFINED_TEST) for fault in faults))


if __name__ == "__main__":
    main()
