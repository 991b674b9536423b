"""What experiments have shown of a group's condition."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tvcheck.diagnosis.terms import Clause, Term
from tvcheck.results.outcome import Outcome
from tvcore.model.case import Case

# How many experiments one cause may take, unless the user says otherwise.
A_CAUSE = 200
# So many experiments must fail for each that passes, if a fault is there nearly always.
_NEARLY_ALL = 20


class Gap(NamedTuple):
    """A limit that is not known exactly: the nearest values of its fact that pass and fail."""

    term: Term
    passing: int
    failing: int


@dataclass(frozen=True)
class Experiments:
    # Why the condition is not confirmed. Empty if it is.
    doubt: str = "no experiment was made"
    # The operators that were tried, and the spec's variables that were changed.
    ops: tuple[str, ...] = ()
    varied: tuple[str, ...] = ()
    # Counts of experiments, as a group has them of cases. The backend declined those that are
    # `inconclusive`, or failed them in another way.
    failing: int = 0
    passing: int = 0
    passing_otherwise: int = 0
    inconclusive: int = 0
    # The terms that an experiment broke alone, and then passed.
    needed: Clause = ()
    # The terms of the run's own condition that a failing experiment broke.
    dropped: Clause = ()
    # Further terms that a failure needs, and that exclude too few cases to be in the condition.
    corners: Clause = ()
    gaps: tuple[Gap, ...] = ()
    # Some failures with their data, on which to test what the kernel is said to compute.
    examples: tuple[tuple[Case, Outcome], ...] = field(default=(), compare=False, repr=False)

    @property
    def is_confirmed(self) -> bool:
        return not self.doubt

    @property
    def nearly_all_fail(self) -> bool:
        return self.failing >= _NEARLY_ALL * self.passing > 0

    @property
    def count(self) -> int:
        return self.failing + self.passing + self.passing_otherwise + self.inconclusive
