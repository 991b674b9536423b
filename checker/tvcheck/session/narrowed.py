"""Finds the cases that passed in a baseline, and that a narrower `when` has taken out of the suite.

In a general suite they would have become unsupported. A fitted one simply lacks them, as it also
lacks some after a `when` has been widened, so the two must be told apart.
"""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from tvcheck.config import RunConfig
from tvcheck.results.earlier import Earlier, Fit
from tvcore import Node
from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.suite.selection import entries
from tvcore.userfiles.document import Place
from tvcore.userfiles.takes import Takes, read_takes


def fit_of(suite: Suite) -> Fit:
    counts = Counter[str]()
    for why, number in suite.turned_away:
        counts[why.partition(",")[0]] += number
    return Fit(takes=list(suite.takes), turned_away=dict(counts))


def narrowed(config: RunConfig, baseline: Earlier) -> set[str]:
    """The ids of those cases, whatever the run selects."""
    suite, before, now = config.suite, baseline.fit, fit_of(config.suite)
    if not before or not suite.takes or suite.tier != baseline.tier:
        return set()
    passed = {
        id
        for (id, mode), status in baseline.statuses.items()
        if status == "pass" and mode != "validate"
    }
    found: set[str] = set()
    for op in {part.op for part in suite.parts}:
        # Only the selected parts must be sound.
        with suppress(UserError, OSError, ValueError, TypeError):
            old, new = (_kernels(fit, op, Place(baseline.path)) for fit in (before, now))
            if not new or (before["takes"] and old.keys() <= new.keys()):
                continue
            more_away = now["turned_away"].get(op, 0) > before["turned_away"].get(op, 0)
            if more_away or (old and not _has_other_node(suite, op, list(old.values()))):
                parts = (number for number, part in enumerate(suite.parts) if part.op == op)
                present = {entry.id for number in parts for entry in entries(suite, number)}
                found |= {id for id in passed - present if id.startswith(f"{op}/")}
    return found


def _kernels(fit: Fit, op: str, place: Place) -> dict[str, Takes]:
    kernels = {text: read_takes(json.loads(text), place)[0] for text in fit["takes"]}
    return {text: kernel for text, kernel in kernels.items() if op in kernel.ops}


def _has_other_node(suite: Suite, op: str, kernels: Sequence[Takes]) -> bool:
    """Whether the suite has a valid node that none of these kernels takes."""
    for part in (part for part in suite.parts if part.op == op):
        reader = suite.read(part)
        for index in (index for index in range(part.cases) if "rule" not in reader.record(index)):
            node = reader.case(index, with_data=False).subject
            if isinstance(node, Node) and not any(kernel.admits(node) for kernel in kernels):
                return True
    return False
