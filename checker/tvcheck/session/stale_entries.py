"""What came of each known failure in a run, and which of them no longer excuse anything."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tvcheck.compare.known_failures import KnownFailure
from tvcheck.config import RunConfig
from tvcheck.results.outcome import Run
from tvcore.suite.selection import Filter


class Use(NamedTuple):
    entry: KnownFailure
    # The results that it excuses, and those of its cases and modes that pass.
    failing: int
    passing: int
    stale: bool


def uses(config: RunConfig, run: Run) -> Iterator[Use]:
    if not (known := config.excuses.known):
        return
    concerned, failing, passing = (Counter[KnownFailure]() for _ in range(3))
    for case, mode, outcome in run.results:
        entries = known.concerning(case, mode, outcome)
        concerned.update(entries)
        passing.update(entries if outcome.status == "pass" else ())
        covering = (config.excuses.covering(case, mode, failure) for failure in outcome.failures)
        failing.update(set().union(*covering))
    wanted = config.selection
    # Any other run may have missed the very cases that fail.
    is_whole = not (config.rerun_failed or wanted.text or wanted.shard != (1, 1) or run.not_run)
    for entry in known.entries:
        was_tried = is_whole and _was_tried(entry, wanted, run, entry in concerned)
        yield Use(entry, failing[entry], passing[entry], was_tried and not failing[entry])


def _was_tried(entry: KnownFailure, wanted: Filter, run: Run, has_results: bool) -> bool:
    # Only the mode plain runs every data set.
    if not (entry.modes or {"plain"}).issubset(run.modes - run.spared.keys()):
        return False
    if wanted.ops and entry.ops:
        return entry.ops.issubset(wanted.ops) and (has_results or not wanted.profiles)
    return has_results or not (wanted.ops or wanted.profiles)
