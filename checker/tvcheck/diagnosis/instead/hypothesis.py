"""A guess at what a kernel computed, which predicts its output on any call."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from tvcheck.diagnosis.instead import block_formulas, formulas  # noqa: F401
from tvcheck.diagnosis.instead.computation import Computation, Edit, Step, stored
from tvcheck.diagnosis.instead.matching import outputs
from tvcheck.harness.observation import Observation
from tvcore.model.expected import Expected
from tvcore.model.types import Array

# What a changed node raises when it makes no sense, such as one with a stride of 0.
_NONSENSE = (ArithmeticError, LookupError, MemoryError, TypeError, ValueError)


@dataclass(frozen=True, eq=False)
class Hypothesis:
    words: str
    # How far-fetched it is. Among those that fit equally well, the cheapest is stated.
    cost: float
    compute: Callable[[Observation], Sequence[Array]]
    # It picks elements by their place, so to have picked the wrong ones is no great feat.
    is_by_place: bool = False
    # For one that looks at the kernel's output: the bits of evidence less those that it took.
    discount: Callable[[Observation, Array], Array] | None = None
    # About how often it computes the node for one prediction.
    evaluations: int = 1

    def predict(self, seen: Observation) -> Sequence[Array] | None:
        """Return the outputs that it predicts, or None if it says nothing of this call."""
        try:
            with np.errstate(all="ignore"):
                return self.compute(seen)
        except _NONSENSE:
            return None


def reproduces(predicted: Sequence[Array] | None, seen: Observation) -> bool:
    if predicted is None:
        return False
    pairs = zip(outputs(seen), predicted, strict=True)
    return all(output.is_reproduced_by(values) for output, values in pairs)


def edited(
    words: str, cost: float, edits: Mapping[str, Edit], is_by_place: bool = False
) -> Hypothesis:
    """The hypothesis that a kernel computes its node with these parts changed."""

    def compute(seen: Observation) -> Sequence[Array]:
        if steps_of(seen) is None:
            raise LookupError("the operator is unknown")
        computation = Computation(seen, edits)
        results = computation.run()
        if not computation.edited:
            raise LookupError("this node has no such part")
        return results

    return Hypothesis(f"the result, but {words}", cost, compute, is_by_place)


@lru_cache(maxsize=256)
def steps_of(seen: Observation) -> dict[str, Step] | None:
    """Return the steps of the right computation. None if the checker does not know the operator.

    A user's spec may give a built-in name another meaning, so the result is checked.
    """
    computation = Computation(seen, {})
    try:
        results = computation.run()
    except _NONSENSE:
        return None
    for output, result in zip(outputs(seen), results, strict=True):
        if not np.all(output.expected.accepts(stored(result, output.expected.type))):
            return None
    return computation.steps


def supposing(seen: Observation, inputs: Sequence[Array]) -> Observation:
    """Return the call of a right kernel on other inputs, as far as the checker can compute it."""
    if steps_of(seen) is None:
        return seen
    other = replace(seen, inputs=tuple(inputs), is_wrong=False)
    pairs = zip(seen.expected, Computation(other, {}).run(), strict=True)
    expected = tuple(Expected(e.name, e.type, stored(result, e.type)) for e, result in pairs)
    return replace(other, expected=expected, actual=tuple(each.value for each in expected))
