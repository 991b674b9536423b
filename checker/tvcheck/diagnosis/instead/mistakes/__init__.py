"""The mistakes that a kernel could make in one call, all derived from the node's own parts."""

from collections.abc import Iterator

from tvcheck.diagnosis.instead.hypothesis import Hypothesis, steps_of
from tvcheck.diagnosis.instead.mistakes import memory, padding, parameters, results, steps, tensors
from tvcheck.harness.observation import Observation


def possible_mistakes(seen: Observation, choices: parameters.Choices) -> Iterator[Hypothesis]:
    yield from results.mistakes(seen)
    if (found := steps_of(seen)) is not None:
        yield from parameters.mistakes(seen, choices)
        yield from tensors.mistakes(seen)
        yield from steps.mistakes(seen, found)
        yield from padding.mistakes(seen)
        yield from memory.mistakes(seen)
