"""Tries one fault on a suite's cases, smallest first, until one of them catches it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from safetensors import safe_open

from tvcheck.audit.backend import Faulty
from tvcheck.audit.fault import Fault
from tvcheck.harness.adapter import Backend
from tvcheck.harness.heartbeat import Heartbeat
from tvcheck.harness.partners import Partners
from tvcheck.harness.setup import Harness
from tvcheck.harness.trial import Trial
from tvcheck.results.outcome import Outcome
from tvcore import Graph, Node
from tvcore.model.interpreter import STRUCTURAL
from tvcore.suite.reader import Suite
from tvcore.suite.records import Decoder
from tvcore.suite.selection import Address, Entry

# A fault is "absent" if the suite has no case of its operators.
Status = Literal["caught", "survived", "absent"]


@dataclass(frozen=True)
class Finding:
    """The result of auditing one fault, after `tried` cases on which it triggers."""

    name: str
    status: Status
    tried: int = 0
    # The case that caught it, and how.
    id: str = ""
    mode: str = ""
    outcome: Outcome | None = None
    # The first failure that was not the fault's own, and so did not count.
    accident: str = ""


class Auditor:
    def __init__(self, suite: Suite, entries: Sequence[Entry]) -> None:
        self._suite, self._entries = suite, sorted(entries, key=lambda entry: entry.elements)
        self._reader = cache(lambda part: suite.read(suite.parts[part]))
        self._subject = lru_cache(maxsize=2**15)(self._read_subject)
        self._decoder = cache(self._open_decoder)

    def try_fault(self, fault: Fault) -> Finding:
        ops = set(fault.ops)
        structural = ops & STRUCTURAL
        own = [
            entry
            for entry in self._entries
            if entry.op in ops or structural.intersection(entry.ops)
        ]
        if not own:
            return Finding(fault.name, "absent")
        faulty, right = self._harness(Faulty(fault)), self._harness(Faulty())
        # As in a run, first calls have a backend to themselves, which only threads have called.
        fresh = self._harness(Faulty(fault))
        tried, accident = 0, ""
        for entry in own:
            modes = [mode for mode in fault.modes if mode in entry.usual_modes]
            if not modes or not fault.triggers(self._subject(entry.address)):
                continue
            tried += 1
            for mode in modes:
                is_fresh = mode == "concurrent" and entry.is_first_call
                if mode == "concurrent" and not is_fresh:  # In a run, plain comes before it.
                    self._run(faulty, entry.address, "plain")
                outcome = self._run(fresh if is_fresh else faulty, entry.address, mode)
                if outcome.status == "pass":
                    continue
                if outcome.status != "fail":
                    problem = f"the faulty kernel did not run: {outcome.message}"
                elif self._run(right, entry.address, mode).status != "pass":
                    problem = "it fails without the fault too"
                else:
                    return Finding(fault.name, "caught", tried, entry.id, mode, outcome, accident)
                accident = accident or f"{entry.id}: {problem}"
        return Finding(fault.name, "survived", tried, accident=accident)

    def _harness(self, target: Faulty) -> Harness:
        backend, heartbeat = Backend(target), Heartbeat()
        partners = Partners(self._suite, backend, heartbeat)
        return Harness(backend, heartbeat, partners, is_default_run=True)

    def _run(self, harness: Harness, address: Address, mode: str) -> Outcome:
        assert harness.partners
        harness.partners.part, index = address
        return Trial(harness, self._reader(address[0]).case(index)).run(mode)

    def _read_subject(self, address: Address) -> Node | Graph:
        """Read a case's node or graph alone, since most cases do not trigger."""
        part, index = address
        return self._decoder(part).case(self._reader(part).record(index) | {"data": []}).subject

    def _open_decoder(self, part: int) -> Decoder:
        tensors = self._suite.folder / self._suite.parts[part].tensors
        return Decoder(safe_open(tensors, framework="numpy").get_tensor)
