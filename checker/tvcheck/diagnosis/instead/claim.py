"""What is said of a kernel, in a form that can be put to the test on any of its failures."""

from typing import Protocol

from tvcheck.harness.observation import Observation


class Claim(Protocol):
    @property
    def text(self) -> str:
        """What the kernel computed, as a phrase that follows the word "computed"."""

    def holds(self, seen: Observation) -> bool | None:
        """Whether it reproduces all wrong elements of a call. None if it is not about that call."""
