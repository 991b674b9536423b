"""Decides which failures to run again in a fresh process.

On a GPU, one illegal address may spoil every later call of its process. So a failure that comes
after a crash counts only once a fresh process has shown it too.
"""

from dataclasses import replace

from tvcheck.config import RunConfig
from tvcheck.results.outcome import Outcome
from tvcore.suite.selection import Address, Entry, Task, entries

# After this many retries in a row have failed again, the failures are plainly the backend's own.
_PLAINLY_RECURRING = 4


class Retries:
    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.pending: set[Task] = set()
        # The expected crashes of tasks that run again without them, to reach what lies beyond.
        self._crashes: dict[Task, list[Outcome]] = {}
        self._recurred = 0
        self._unconfirmed: set[Address] = set()
        self._entries: dict[int, list[Entry]] = {}

    @property
    def skipped(self) -> dict[Task, frozenset[tuple[str, str]]]:
        return {
            task: frozenset((crash.data, crash.node) for crash in crashes)
            for task, crashes in self._crashes.items()
        }

    def settle(
        self, task: Task, outcomes: list[Outcome], after_crash: bool, has_died: bool
    ) -> Outcome | None:
        """The task's outcome, or None if it must run again.

        If the worker `has_died`, its death is the last of the `outcomes`.
        """
        earlier, was_retried = self._crashes.get(task, []), task in self.pending
        if not (was_retried or has_died or outcomes[0].failed):
            return outcomes[0]
        outcome = (
            self._combined(task, [*earlier, *outcomes]) if earlier or has_died else outcomes[0]
        )
        if after_crash and outcome.failed and self._is_worth_retrying(task):
            self.pending.add(task)
            return None
        spots = {(crash.data, crash.node) for crash in earlier} | {("", "")}
        expected = [
            failure
            for failure in outcome.failures
            if failure.status != "fail"
            and failure.known
            and (failure.data, failure.node) not in spots
        ]
        # What follows an expected death has not run. What follows an expected exception has run
        # in a process that may be spoilt.
        if expected and (not outcome.is_unexpected if has_died else self._doubts(task, outcome)):
            self._crashes[task] = earlier + expected
            self.pending.add(task)
            return None
        if was_retried and not earlier:
            self._recurred = self._recurred + 1 if outcome.failed else 0
        self.pending.discard(task)
        self._crashes.pop(task, None)
        if has_died and (outcomes[-1].data or outcomes[-1].node):
            return self._combined(task, [replace(outcome, unfinished=True)])
        return outcome

    def _doubts(self, task: Task, outcome: Outcome) -> bool:
        return outcome.is_unexpected and self._is_worth_retrying(task)

    def _is_worth_retrying(self, task: Task) -> bool:
        """Whether to retry. Once failures recur, only the 1st, 2nd, 4th... new case is."""
        if self._recurred < _PLAINLY_RECURRING:
            self._unconfirmed.clear()
            return True
        if task[0] in self._unconfirmed:
            return False
        self._unconfirmed.add(task[0])
        return len(self._unconfirmed).bit_count() == 1

    def _combined(self, task: Task, outcomes: list[Outcome]) -> Outcome:
        (part, index), mode = task
        if part not in self._entries:
            self._entries[part] = list(entries(self.config.suite, part))
        return self.config.excuses.combine(self._entries[part][index], mode, outcomes)
