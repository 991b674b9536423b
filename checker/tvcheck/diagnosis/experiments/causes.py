"""Tests the conditions of a run's causes, within the counts for one cause and for all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tvcheck.diagnosis.experiments.generator import Generator, Untestable
from tvcheck.diagnosis.experiments.inquiry import Inquiry
from tvcheck.diagnosis.experiments.lab import Lab
from tvcheck.diagnosis.experiments.record import A_CAUSE, Experiments
from tvcheck.diagnosis.experiments.runners import Runner
from tvcheck.diagnosis.groups import Group

# All the causes of a run together get the count of so many.
_CAUSES_IN_FULL = 5


def tested_groups(
    groups: Sequence[Group], generator: Generator, runner: Runner, count: int = A_CAUSE
) -> Iterator[Group]:
    """Yield each group with its condition tested, or with the reason why it was not."""
    left = _CAUSES_IN_FULL * count
    for group in groups:
        if obstacle := obstacle_to(group):
            yield inferred(group, obstacle)
        elif left < count / 2:
            yield inferred(group, "earlier causes took all the experiments; give --op to test it")
        else:
            lab = Lab(generator, runner, group, allowed := min(count, left))
            try:
                yield Inquiry(lab, group, [other for other in groups if other is not group]).run()
            except Untestable as error:
                yield inferred(group, str(error))
            left -= allowed - lab.left


def obstacle_to(group: Group) -> str:
    """Why no experiment can be made on a group, whatever the backend and the specs."""
    if not group.samples:
        return "there is no diagnosis to test"
    if not group.smallest.entry.valid:
        return "only valid nodes are varied"
    return "the backend declined these cases" * group.smallest.outcome.declined


def inferred(group: Group, why: str) -> Group:
    return replace(group, experiments=Experiments(why))
