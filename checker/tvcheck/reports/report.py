"""All that is known once a run has ended. Each format renders this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tvcheck.diagnosis.groups import Group
from tvcheck.history import Changes, Earlier
from tvcheck.plan import Plan
from tvcheck.repro.folders import Reproducer
from tvcheck.results import Run
from tvcheck.review import Use, uses


@dataclass(frozen=True)
class Report:
    plan: Plan
    run: Run
    groups: tuple[Group, ...]
    baseline: Earlier | None = None
    reproducers: Mapping[Group, Reproducer] = field(default_factory=dict)

    @cached_property
    def changes(self) -> Changes | None:
        return self.baseline.compare(self.run.results) if self.baseline else None

    @cached_property
    def uses(self) -> tuple[Use, ...]:
        return tuple(uses(self.plan, self.run))

    @cached_property
    def group_numbers(self) -> dict[tuple[str, str], int]:
        """Each unexpected failure's place in `groups`, by its id and mode."""
        return {
            (result.entry.id, result.mode): number
            for number, group in enumerate(self.groups)
            for result in group.results
        }
