"""Everything that decides what a run does."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from tvcheck.known import KnownFailures
from tvcheck.selection import Filter
from tvcheck.tolerances import Tolerances
from tvcore.suite import Suite

TIMEOUT = 60.0
# A right kernel must not be blamed for the simulator's pace.
_SANITIZER_SLOWNESS = 20


@dataclass(frozen=True)
class Plan:
    suite: Suite
    backend: str
    options: dict[str, str] = field(default_factory=dict)
    # Empty for those that the backend promises.
    modes: tuple[str, ...] = ()
    jobs: int = 1
    timeout: float = TIMEOUT
    fail_fast: bool = False
    device: str | None = None
    tolerances: Tolerances | None = None
    dump: Path | None = None
    sanitize: bool = False
    # Whether a failure brings a picture of its tensor.
    pictures: bool = False
    # A folder of outputs that were computed elsewhere, and stand in for a backend.
    results: Path | None = None
    # The address of a Dask scheduler.
    cluster: str | None = None
    known: KnownFailures | None = None
    # The profiles whose cases may not be unsupported.
    require: tuple[str, ...] = ()
    # None if an earlier report chose the cases.
    selection: Filter | None = field(default_factory=Filter)
    # The file that gave the defaults.
    config: Path | None = None

    @property
    def call_seconds(self) -> float:
        """The longest that one call to the backend may take."""
        return self.timeout * (_SANITIZER_SLOWNESS if self.sanitize else 1)

    @property
    def settings(self) -> dict[str, str]:
        """All that the backend is offered as keyword arguments."""
        return self.options | ({"device": self.device} if self.device else {})

    @property
    def option_words(self) -> list[str]:
        return [word for each in self.options.items() for word in ("--option", "=".join(each))]

    @property
    def title(self) -> str:
        """The backend with its options."""
        return " ".join([self.backend, *self.option_words])

    def rerun(self, id: str, mode: str) -> str:
        """The shell command that runs one case in one mode again."""
        folder = str(self.suite.folder)
        words = ["tvcheck", f"./{folder}" if folder.startswith("-") else folder]
        if self.results:
            words += ["--results", str(self.results)]
        else:
            words += ["--backend", self.backend, *self.option_words, "--mode", mode]
        if self.device:
            words += ["--device", self.device]
        if self.tolerances:
            words += ["--tolerances", str(self.tolerances.path)]
        if self.timeout != TIMEOUT:
            words += ["--timeout", f"{self.timeout:g}"]
        if self.sanitize:
            words.append("--sanitize")
        if self.require:
            words += ["--require", ",".join(self.require)]
        return shlex.join([*words, "-k", id])
