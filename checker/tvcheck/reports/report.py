"""All that is known once a run has ended. Each format renders this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import Group
from tvcheck.diagnosis.precision import Remedy, remedy
from tvcheck.results.earlier import Changes
from tvcheck.results.outcome import Run
from tvcheck.session.demands import passes_gone
from tvcheck.session.stale_entries import Use, uses
from tvcheck.session.verdict import Verdict, decide


class Reproducer(NamedTuple):
    folder: Path
    # Whether its script failed when it was tried.
    confirmed: bool


@dataclass(frozen=True)
class Report:
    config: RunConfig
    run: Run
    groups: tuple[Group, ...]
    reproducers: Mapping[Group, Reproducer] = field(default_factory=dict)

    @cached_property
    def verdict(self) -> Verdict:
        return decide(self.config, self.run)

    @cached_property
    def changes(self) -> Changes | None:
        if not (baseline := self.config.baseline):
            return None
        return baseline.compare(self.run.results)._replace(passes_gone=passes_gone(self.config))

    @cached_property
    def uses(self) -> tuple[Use, ...]:
        return tuple(uses(self.config, self.run))

    @cached_property
    def remedies(self) -> dict[Group, Remedy]:
        """For each cause that a name of `--precision` would excuse in some case, that name."""
        found = ((group, remedy(self.config.excuses, group.results)) for group in self.groups)
        return {group: named for group, named in found if named}

    @property
    def changed_specs(self) -> tuple[str, ...]:
        return self.verdict.scope.changed_specs

    @cached_property
    def group_numbers(self) -> dict[tuple[str, str], int]:
        """The index in `groups` of each unexpected failure, by its id and mode."""
        return {
            (result.entry.id, result.mode): number
            for number, group in enumerate(self.groups)
            for result in group.results
        }
