"""Scores, survivors, and whatever makes a run fail."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from tvcore.suite.reader import Suite

from .labels import EQUIVALENT
from .ledger import NOT_COMPILED, SANITIZED, SURVIVED, Result, title
from .mutator import Mutant

# The percentage of mutants, equivalents aside, that a tier must catch.
TARGETS = {"smoke": 90, "standard": 99, "full": 99}


@dataclass(frozen=True)
class Score:
    """What one suite made of the mutants."""

    suite: Suite
    results: Mapping[Mutant, Result]
    labels: Mapping[str, str]

    def verdict(self, mutant: Mutant) -> str:
        status = self.results[mutant].status
        if status == SURVIVED and self.labels.get(mutant.id) == EQUIVALENT:
            return EQUIVALENT
        return status

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(map(self.verdict, self.results))

    @property
    def faults(self) -> int:
        return len(self.results) - self.counts[NOT_COMPILED] - self.counts[EQUIVALENT]

    def percentage(self, *missed: str) -> float:
        return 100 - 100 * sum(self.counts[each] for each in missed) / max(self.faults, 1)

    def summary(self) -> str:
        tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(self.counts.items()))
        old = sum(each.suite_digest != self.suite.digest for each in self.results.values())
        return (
            f"{title(self.suite)}: catches {self.percentage(SURVIVED):.2f}% of {self.faults}, and "
            f"{self.percentage(SURVIVED, SANITIZED):.2f}% without Oclgrind ({tally})"
            + (f"; {old} results are from an earlier build" if old else "")
        )

    def complaints(self) -> Iterator[str]:
        if self.percentage(SURVIVED) < (target := TARGETS[self.suite.tier]):
            yield f"{title(self.suite)} is below its target of {target}%"
        for mutant, result in self.results.items():
            if self.labels.get(mutant.id) == EQUIVALENT and result.status != SURVIVED:
                yield (
                    f"listed as equivalent, but {title(self.suite)} gives "
                    f'"{result.status}" {result.case}: {mutant.id}'
                )


def survivors(scores: list[Score]) -> Iterator[str]:
    """Each mutant that some suite misses, under the names of those that do."""
    groups: dict[str, list[str]] = {}
    for mutant in scores[0].results:
        if missed := [title(each.suite) for each in scores if each.verdict(mutant) == SURVIVED]:
            heading = f"survived {', '.join(missed)}"
            groups.setdefault(heading, []).append(f"  {mutant.change.kind:10} {mutant.id}")
    for heading, lines in sorted(groups.items()):
        yield "\n".join([f"{heading} ({len(lines)}):", *sorted(lines), ""])
