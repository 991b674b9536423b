"""What a worker sets up once, and uses for every case."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tvcheck.compare.excuses import Excuses
from tvcheck.harness.adapter import Backend
from tvcheck.harness.calls import Call
from tvcheck.harness.heartbeat import Heartbeat
from tvcheck.harness.partners import Partners
from tvcheck.harness.sanitizer import Findings
from tvcheck.results.outcome import Outcome


@dataclass(frozen=True)
class Harness:
    """A backend, and all around it that lasts from case to case."""

    backend: Backend
    heartbeat: Heartbeat = field(default_factory=Heartbeat)
    partners: Partners | None = None
    excuses: Excuses = field(default_factory=Excuses)
    dump: Path | None = None
    findings: Findings | None = None
    # Whether to gather evidence from wrong tensors, and with it a picture of each.
    diagnose: bool = False
    pictures: bool = False
    # Whether no `--mode` has asked for all of each mode's calls.
    is_default_run: bool = False
    # Told of each failure at once, in case the process does not live to the end of the mode.
    notify: Callable[[Outcome], None] = lambda _: None
    # Shown each call once it is judged, with the name of its data set.
    watch: Callable[[str, Call, Outcome], None] = lambda *_: None
