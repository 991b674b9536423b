"""Judges a mutant as `tvcheck --sanitize` does, for the faults that change no result on PoCL."""

import os
from collections.abc import Sequence
from functools import cache

from tvcheck.config import RunConfig
from tvcheck.session.run import run_cases
from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Entry, entries

from .launches import Address
from .ledger import SANITIZED
from .mutator import Mutant
from .trials import Catch

# Oclgrind is slow, so it gets only a kernel's smallest cases.
_MOST_CASES = 200


@cache
def _entries(suite: Suite, part: int) -> list[Entry]:
    return list(entries(suite, part))


@cache
def _first_failure(suite: Suite, backend: str, cases: tuple[Entry, ...], id: str) -> Entry | None:
    os.environ["MUTANT"] = id
    config = RunConfig(suite, backend, modes=("plain",), fail_fast=True, sanitize=True)
    run = run_cases(config, cases)
    if run.interrupted:
        raise KeyboardInterrupt
    return next((each.entry for each in run.results if each.outcome.failed), None)


def sanitize(mutant: Mutant, suite: Suite, cases: Sequence[Address]) -> Catch | None:
    """The first failure, on a case on which the original is clean."""
    chosen = tuple(_entries(suite, each.part)[each.index_in_part] for each in cases[:_MOST_CASES])
    failed = chosen and _first_failure(suite, f"{__package__}.replay:Replay", chosen, mutant.id)
    if not failed:
        return None
    if _first_failure(suite, "opencl", (failed,), ""):
        raise UserError(
            f"{suite.folder}: the unchanged kernel does not pass {failed.id} under Oclgrind; "
            "see why with tvcheck --sanitize -k"
        )
    return Catch(SANITIZED, failed.id, "plain")
