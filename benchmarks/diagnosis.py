"""How well the checker diagnoses the faults in its library.

    python benchmarks/diagnosis.py SUITE [--every N] [--pairs N] [--draws N] [--cache DIR] [-v]

docs/diagnosis.md defines the figures.
"""

import argparse
import gc
import pickle
import random
import warnings
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tvcheck.audit.backend import Faulty
from tvcheck.audit.fault import Fault
from tvcheck.audit.faults import FAULTS
from tvcheck.diagnosis.fact_table import FactTable
from tvcheck.diagnosis.facts import case_facts, read_cases
from tvcheck.diagnosis.groups import Group, diagnose
from tvcheck.diagnosis.patterns import NO_PATTERN
from tvcheck.diagnosis.terms import ALWAYS, Facts
from tvcheck.harness.adapter import Backend
from tvcheck.harness.heartbeat import Heartbeat
from tvcheck.harness.partners import Partners
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import PASS, Outcome, Result
from tvcore.model.case import GRAPH, Case
from tvcore.model.interpreter import STRUCTURAL
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Entry, entries

CLOSE = 0.9
FEW = 3
HALVES = ("tuning", "held out")


class Known(NamedTuple):
    entry: Entry
    case: Case
    facts: Facts


class Agreement(NamedTuple):
    """Shares of the cases that meet a condition, and of those on which the fault triggers."""

    triggering: float
    failing: float
    covered: float

    @property
    def same(self) -> bool:
        return min(self.triggering, self.covered) >= CLOSE

    @property
    def true(self) -> bool:
        """A condition may be narrower than the trigger only if the failures bear that out."""
        return self.same or min(self.triggering, self.failing) >= CLOSE


class Library:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self._reader = cache(lambda part: suite.read(suite.parts[part]))
        self.known = cache(self._read)

    def cases(self, fault: Fault) -> list[Known]:
        ops = {GRAPH if op in STRUCTURAL else op for op in fault.ops}
        return [each for op in sorted(ops) for each in self.known(op)]

    def run(self, fault: Fault) -> list[Result]:
        """In `plain` and the fault's own modes. Where it does not trigger, the backend is right."""
        backend, heartbeat = Backend(Faulty(fault)), Heartbeat()
        partners = Partners(self.suite, backend, heartbeat)
        harness = Harness(backend, heartbeat, partners, diagnose=True)
        wanted = {*fault.modes} if "validate" in fault.modes else {"plain", *fault.modes}
        results = []
        for entry, case, _ in self.cases(fault):
            modes, trial = [mode for mode in entry.modes if mode in wanted], None
            if modes and fault.triggers(case.subject):
                partners.part, index = entry.address
                trial = Trial(harness, self._reader(partners.part).case(index))
            for mode in modes:
                outcome = trial.run(mode) if trial else PASS
                if outcome.failed:
                    outcome = replace(outcome, partners=tuple(dict.fromkeys(partners.met)))
                partners.met.clear()
                results.append(Result(entry, mode, outcome))
        return results

    def kept(self, fault: Fault, folder: Path | None) -> list[Result]:
        """As `run`, but from the folder if an earlier call left the results there."""
        if not folder:
            return self.run(fault)
        path = folder / f"{fault.name}-{self.suite.digest[-12:]}.pickle"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            (draft := path.with_suffix(".draft")).write_bytes(pickle.dumps(self.run(fault)))
            draft.rename(path)
        results: list[Result] = pickle.loads(path.read_bytes())
        return results

    def agreement(self, fault: Fault, results: Sequence[Result], group: Group) -> Agreement:
        """Of the cases that ran in the group's first mode. A missed failure spoils it all."""
        mode = min((result.mode for result in group.results), key=MODES.index)
        ran = {result.entry.id for result in results if result.mode == mode}
        own = [each for each in self.cases(fault) if each.entry.id in ran]
        failed = {result.entry.id for result in results if result.outcome.failed} & ran
        triggered = {each.entry.id for each in own if fault.triggers(each.case.subject)}
        met: set[str] = set()
        for op in group.ops:
            cases = [each for each in own if each.entry.op == op]
            rows = FactTable([each.facts for each in cases], ()).where(group.condition)
            met.update(each.entry.id for row, each in enumerate(cases) if rows >> row & 1)
        if not failed <= met:
            return Agreement(0, 0, 0)
        both = len(met & triggered)
        return Agreement(both / len(met), len(failed) / len(met), both / len(triggered))

    def _read(self, op: str) -> list[Known]:
        parts = [number for number, part in enumerate(self.suite.parts) if part.op == op]
        found = [entry for number in parts for entry in entries(self.suite, number)]
        cases = read_cases(self.suite, [entry.address for entry in found])
        return [Known(e, case, case_facts(case)) for e, (case, _) in zip(found, cases, strict=True)]


def failures(results: Sequence[Result]) -> set[tuple[str, str]]:
    return {(result.entry.id, result.mode) for result in results if result.outcome.failed}


def show(groups: Sequence[Group]) -> None:
    for group in groups:
        counts = f"{group.failing} fail, {group.passing} pass"
        print(f"       {','.join(group.ops)}: {group.when} [{counts}]: {group.pattern}")


def half(name: str) -> str:
    """The diagnosis is tuned on one half of the library, so leave the other's misses unread."""
    return HALVES[zlib.crc32(name.encode()) % 2]


def singles(library: Library, runs: dict[str, list[Result]], verbose: bool) -> None:
    tally: Counter[tuple[str, str]] = Counter()
    lengths: Counter[int] = Counter()
    for name, results in runs.items():
        groups = diagnose(library.suite, results)
        agreement = library.agreement(FAULTS[name], results, groups[0])
        one, is_stated = len(groups) == 1, groups[0].condition != ALWAYS
        lengths[len({term for clause in groups[0].condition for term in clause})] += 1
        is_right, is_few = one and agreement.true, sum(each.failing for each in groups) <= FEW
        found = {
            "faults": True,
            "one group": one,
            "one group, with a condition that is true of the fault": is_right,
            "one group, with a condition that matches the trigger": one and agreement.same,
            "one group, with a pattern": one and groups[0].pattern != NO_PATTERN,
            "missed: no condition": one and not is_right and not is_stated,
            "missed: wider than the trigger": (
                one and is_stated and not is_right and agreement.triggering < CLOSE
            ),
            "missed: narrower than the trigger": (
                one and is_stated and not is_right and agreement.triggering >= CLOSE
            ),
            f"faults that fail at most {FEW} cases": is_few,
            "those of them that are missed": is_few and not is_right,
        }
        for words, true in found.items():
            tally[words, half(name)] += true
        if verbose or (not is_right and half(name) == "tuning"):
            shares = " ".join(f"{share:.2f}" for share in agreement)
            print(f"{'ok  ' if is_right else 'MISS'} {name} ({shares})")
            show(groups)
    for words in dict.fromkeys(words for words, _ in tally):
        counts = {each: (tally[words, each], tally["faults", each]) for each in HALVES}
        counts["all"] = sum(tally[words, each] for each in HALVES), len(runs)
        figures = [f"{each} {n} ({n / max(total, 1):.1%})" for each, (n, total) in counts.items()]
        print(f"{words}: {', '.join(figures)}")
    print("conditions by their terms:", ", ".join(f"{n}: {lengths[n]}" for n in sorted(lengths)))


def pairs(library: Library, runs: dict[str, list[Result]], count: int, shared: bool) -> None:
    """Faults that fail no case in common leave each other alone, so their results are merged."""
    ops = {name: {result.entry.op for result in results} for name, results in runs.items()}
    failed = {name: failures(results) for name, results in runs.items()}
    cases = {name: {id for id, _ in each} for name, each in failed.items()}
    offered = [
        (a, b)
        for a in runs
        for b in runs
        if a < b and bool(ops[a] & ops[b]) == shared and cases[a].isdisjoint(cases[b])
    ]
    chosen = random.Random(0).sample(offered, min(count, len(offered)))
    tally: Counter[tuple[str, bool]] = Counter()
    for a, b in chosen:
        both = sorted(runs[a] + runs[b], key=lambda result: result.outcome.failed)
        merged = {(result.entry.address, MODES.index(result.mode)): result for result in both}
        groups = diagnose(library.suite, [merged[key] for key in sorted(merged)])
        found = [failures(group.results) for group in groups]
        is_right = len(found) == 2 and all(
            any(len(own & each) >= CLOSE * len(own | each) for each in found)
            for own in (failed[a], failed[b])
        )
        halves = half(a) if half(a) == half(b) else "mixed"
        is_few = min(len(cases[a]), len(cases[b])) <= FEW
        tally.update((each, is_right) for each in ("all", halves, *["with a rare fault"] * is_few))
        if not is_right and halves == "tuning":
            print(f"MISS {a} and {b}")
            show(groups)
    where = "the same operator" if shared else "different operators"
    figures = [
        f"{each} {tally[each, True]} of {tally[each, True] + tally[each, False]}"
        for each in ("all", *HALVES, "mixed", "with a rare fault")
    ]
    print(f"pairs of faults in {where} that are two groups, one for each: {', '.join(figures)}")


def chance(library: Library, count: int) -> None:
    """Failures that are drawn at random have no condition, so any that is stated is false."""
    draw, failure = random.Random(0), Outcome("fail", "drawn at random")
    ops = sorted({part.op for part in library.suite.parts})
    for size in (1, 2, 3, 10):
        stated = 0
        for _ in range(count):
            cases = [each.entry for each in library.known(draw.choice(ops)) if each.entry.valid]
            failed = {each.id for each in draw.sample(cases, min(size, len(cases) // 2))}
            results = [Result(e, "plain", failure if e.id in failed else PASS) for e in cases]
            stated += any(each.condition != ALWAYS for each in diagnose(library.suite, results))
        print(f"{stated} of {count} sets of {size} random failures get a condition")


def main() -> None:
    parser = argparse.ArgumentParser(description="How well the checker diagnoses known faults.")
    parser.add_argument("suite", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth fault")
    parser.add_argument("--pairs", type=int, default=100, help="how many pairs of each sort")
    parser.add_argument("--draws", type=int, default=50, help="how many sets of random failures")
    parser.add_argument("--cache", type=Path, help="keep the faults' results in this folder")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every diagnosis")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)
    library = Library(Suite.open(options.suite))
    names = list(FAULTS)[:: options.every]
    runs = {name: library.kept(FAULTS[name], options.cache) for name in names}
    gc.freeze()  # Or each collection walks millions of results.
    caught = {name: results for name, results in runs.items() if failures(results)}
    print(f"{len(caught)} of {len(runs)} faults fail on this suite")
    singles(library, caught, options.verbose)
    for shared in (False, True):
        pairs(library, caught, options.pairs, shared)
    chance(library, options.draws)


if __name__ == "__main__":
    main()
