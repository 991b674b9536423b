"""Which name of `--precision` would let a cause's failures pass."""

from collections.abc import Iterable
from typing import NamedTuple

from tvcheck.compare.excuses import Excuses
from tvcheck.results.outcome import Outcome, Result
from tvcore.model.precision import NARROWEST_FIRST
from tvcore.suite.selection import Entry


class Remedy(NamedTuple):
    """A name, and what would become of a cause's cases under it."""

    name: str
    passing: int
    # Those with only wrong values, for which the suite holds no bounds under the name.
    untried: int
    failing: int


def names_that_pass(failures: Iterable[Outcome]) -> list[str]:
    """The names under each of which all these failures would pass, the narrowest first."""
    found = [failure.passes_under for failure in failures]
    return [name for name in NARROWEST_FIRST if found and all(name in names for names in found)]


def remedy(excuses: Excuses, results: Iterable[Result]) -> Remedy | None:
    """The name that lets the most cases pass, and of several the narrowest."""
    cases: dict[Entry, list[Outcome]] = {}
    for entry, _, outcome in results:
        cases.setdefault(entry, []).extend(part for part in outcome.failures if part.is_unexpected)
    names = {entry: names_that_pass(failures) for entry, failures in cases.items()}
    best = max(NARROWEST_FIRST, key=lambda name: sum(name in found for found in names.values()))
    rest = [entry for entry in cases if best not in names[entry]]
    if len(rest) == len(cases):
        return None
    untried = sum(
        not excuses.is_required(entry)
        and not entry.is_built_for({*excuses.precision, best})
        and all(failure.symptoms == ("values",) for failure in cases[entry])
        for entry in rest
    )
    return Remedy(best, len(cases) - len(rest), untried, len(rest) - untried)
