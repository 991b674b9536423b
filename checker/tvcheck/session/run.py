"""A run from its first case to its end: here or on a cluster, afresh or from a journal's end."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Protocol

from tvcheck.config import RunConfig
from tvcheck.harness.fingerprint import Stamps, joined
from tvcheck.results.outcome import NOT_CHOSEN, NOT_PROMISED, Outcome, Result, Run
from tvcheck.session import batches
from tvcheck.session.code_changes import own_files
from tvcheck.session.declined import declined_kernels
from tvcheck.session.demands import has_run, unmet
from tvcheck.session.journal import Journal
from tvcheck.session.saved_outputs import SavedOutputs
from tvcheck.workers.dask import DaskWorkers
from tvcheck.workers.pool import Pool
from tvcheck.workers.protocol import Hello
from tvcore.errors import UserError
from tvcore.parallel.cluster import connect
from tvcore.suite.selection import MODES, Address, Entry, Task, select
from tvcore.userfiles.declarations import how_to_build, lacks_bounds


class Workers(Protocol):
    """What gives a run its outcomes: processes here, a cluster, or a folder of saved outputs."""

    # The stamps of the files that the backend has used.
    files: list[Stamps]

    @property
    def jobs(self) -> int:
        """How many batches run at once."""

    @property
    def batches(self) -> int:
        """How many batches keep all the workers busy."""

    def greet(self) -> Hello: ...

    def run(
        self, batches: Iterable[list[Task]], fresh: Collection[Task] = ()
    ) -> Iterator[tuple[Task, Outcome]]:
        """Run the batches. One that holds `fresh` tasks gets a process in which nothing has run."""

    def finish(self) -> list[str]:
        """End the workers, and say what was wrong with their ends."""


class Session:
    """The tasks of a run, and what is made of their outcomes. pytest runs them one at a time."""

    def __init__(self, config: RunConfig, entries: Sequence[Entry], workers: Workers) -> None:
        self.workers, self._started = workers, time.monotonic()
        self.hello = workers.greet()
        self.config = config = config.declaring(self.hello.precision)
        if self.hello.ignores_device and "device" in config.typed:
            raise UserError("this backend takes no device; leave out --device, or see its --option")
        if self.hello.ignores_device:
            self.config = replace(config, device=None)
        self.earlier_files: list[Stamps] = []
        self._passes_elsewhere = False
        self._left_out = _left_out(config, self.hello)
        self._modes = tuple(mode for mode in MODES if mode not in self._left_out)
        self.entries = {entry.address: entry for entry in entries}
        self.tasks = [
            (entry.address, mode)
            for entry in entries
            for mode in config.modes_of(entry)
            if mode in self._modes
        ]
        if not self.tasks and not config.results:
            if not any(entry.valid for entry in entries):
                raise UserError(
                    "these cases are all invalid nodes, which only --mode validate runs; "
                    "select others, or see with tvgen build why it left out the valid ones"
                )
            wanted = ", ".join(
                mode for mode in MODES if any(mode in entry.modes for entry in entries)
            )
            raise UserError(f"no mode that is run applies to these cases; give --mode of {wanted}")
        self._refuse_missing_bounds()

    def review(self, task: Task, outcome: Outcome) -> Result:
        result = Result(self.entries[task[0]], task[1], outcome)
        return self.config.excuses.review(self._modes, result)

    def problems(self, results: Sequence[Result], endings: Iterable[str] = ()) -> dict[str, str]:
        """End the workers, and find what fails the run apart from its results.

        `endings` are the problems of workers that ended earlier.
        """
        found = {reason: reason for reason in self.hello.unused_kernels}
        found |= unmet(self.config, results, self._takes_any)
        found |= declined_kernels(self.config, self.hello.declinable, results, self._takes_any)
        if not any(has_run(self.config, r) and r.outcome.status == "pass" for r in results):
            self._passes_elsewhere = self._other_shard_passes()
        # A sanitizer's finding may be a result's failure already.
        shown = {failure.message for result in results for failure in result.outcome.failures}
        return found | {
            problem: problem
            for problem in (*endings, *self.workers.finish())
            if problem not in shown
        }

    def conclude(
        self,
        found: Mapping[Task, Result],
        problems: dict[str, str],
        interrupted: bool = False,
        error: str = "",
    ) -> Run:
        results = tuple(found[task] for task in self.tasks if task in found)
        return Run(
            self.hello.description,
            self._modes,
            self._left_out,
            results,
            len(self.tasks) - len(results),
            interrupted,
            time.monotonic() - self._started,
            error,
            problems,
            self.hello.code,
            own_files(joined([*self.earlier_files, *self.workers.files])),
            self.hello.ignores_device,
            self.hello.precision,
            tuple((self.entries[at], mode) for at, mode in self.tasks if (at, mode) not in found),
            states_layouts=self.hello.states_layouts,
            passes_elsewhere=self._passes_elsewhere,
            unchecked=self.hello.unchecked,
            lines=frozenset(line for result in results for line in result.outcome.lines),
        )

    def _refuse_missing_bounds(self) -> None:
        """Stop if the backend takes a case that was built without its declared bounds."""
        suite, excuses = self.config.suite, self.config.excuses
        if not excuses.precision:
            return
        judged = dict.fromkeys(address for address, mode in self.tasks if mode != "validate")
        lacking = [
            entry
            for entry in map(self.entries.__getitem__, judged)
            if lacks_bounds(suite, entry, excuses.declarations(entry))
        ]
        # A rerun has left each case only the modes in which it failed.
        if lacking and self._takes_any([replace(entry, modes=("plain",)) for entry in lacking]):
            raise UserError(how_to_build(suite, lacking, excuses.precision))

    def _takes_any(self, entries: Sequence[Entry]) -> bool:
        mode = "validate" if self._modes == ("validate",) else "plain"
        tried = self._tried([(entry, mode) for entry in entries if mode in entry.modes])
        return any(not result.outcome.declined for result in tried)

    def _other_shard_passes(self) -> bool:
        """Whether the backend passes a case of another shard, before it fails one."""
        config = self.config
        if config.selection.shard == (1, 1):
            return False
        whole = select(config.suite, replace(config.selection, shard=(1, 1)))
        modes = [mode for mode in self._modes if mode != "validate"] or self._modes
        cases = [
            (entry, mode)
            for entry in (config.rerun_failed.narrow(whole) if config.rerun_failed else whole)
            if entry.address not in self.entries
            for mode in [mode for mode in config.modes_of(entry) if mode in modes][:1]
        ]
        for result in self._tried(cases):
            outcome = config.excuses.review(self._modes, result).outcome
            if outcome.status == "pass" or outcome.is_unexpected:
                return outcome.status == "pass"
        return False

    def _tried(self, cases: Sequence[tuple[Entry, str]]) -> Iterator[Result]:
        """Try cases from outside the run, the smallest first. Their outcomes are not kept."""
        suite, tried = self.config.suite, 0
        sound = set()
        for part in {entry.address[0] for entry, _ in cases}:
            with suppress(UserError):
                suite.verify([suite.parts[part]])
                sound.add(part)
        entries = {
            (entry.address, mode): entry
            for entry, mode in sorted(cases, key=lambda case: case[0].elements)
            if entry.address[0] in sound
        }
        tasks = list(entries)
        while batch := tasks[tried : 4 * tried + 1]:
            outcomes = dict(self.workers.run([sorted(batch)]))
            yield from (Result(entries[task], task[1], outcomes[task]) for task in batch)
            tried += len(batch)


def run_cases(
    config: RunConfig,
    entries: Sequence[Entry],
    advance: Callable[[int], None] = lambda _: None,
    journal: Journal | None = None,
) -> Run:
    """Run the cases, and tell `advance` as each ends.

    Ctrl-C gives the results so far, and so does an error such as a backend that no longer loads.
    """
    with _workers(config, journal is not None) as workers:
        session = Session(config, entries, workers)
        config = config.declaring(session.hello.precision)
        earlier = journal.begin(config, session.hello, workers.files) if journal else {}
        session.earlier_files = journal.stamps if journal else []
        found = {
            task: session.review(task, earlier[task]) for task in session.tasks if task in earlier
        }
        todo: dict[Address, list[str]] = {}
        for address, mode in (task for task in session.tasks if task not in found):
            todo.setdefault(address, []).append(mode)
        advance(len(entries) - len(todo))
        first = batches.first_calls(entries, todo, workers.jobs)
        fresh = {task for batch in first for task in batch}
        rest = list(batches.others(entries, todo, fresh, workers.batches))
        # A run that stops at its first failure should find it in the simplest mode.
        ordered = rest + first if config.fail_fast else first + rest
        try:
            for task, outcome in workers.run(ordered, fresh):
                if journal:
                    journal.add(task, outcome)
                found[task] = session.review(task, outcome)
                if all((task[0], mode) in found for mode in todo[task[0]]):
                    advance(1)
                if config.fail_fast and found[task].outcome.is_unexpected:
                    return session.conclude(found, {})
            results = [found[task] for task in session.tasks]
            problems = session.problems(results, journal.problems if journal else ())
            if journal:
                journal.add_problems(problems.values())
            return session.conclude(found, problems)
        except KeyboardInterrupt:
            return session.conclude(found, {}, interrupted=True)
        except (UserError, OSError) as error:
            if not found:
                raise
            return session.conclude(found, {}, error=str(error))


def _left_out(config: RunConfig, hello: Hello) -> dict[str, str]:
    """The modes that are not run, and why."""
    reason = NOT_CHOSEN if config.modes else NOT_PROMISED
    reason = "they need a running backend" if config.results else reason
    found = {mode: reason for mode in MODES if mode not in (config.modes or hello.modes)}
    if config.sanitize:
        found.setdefault("concurrent", "Oclgrind cannot run under threads")
    return found


@contextmanager
def _workers(config: RunConfig, watches_files: bool) -> Iterator[Workers]:
    if config.results:
        yield SavedOutputs(config, config.results)
    elif config.cluster:
        suite = config.suite
        with connect(config.cluster, suite.folder / suite.parts[0].records) as cluster:
            yield DaskWorkers(config, watches_files, cluster)
    else:
        with closing(Pool(config, watches_files)) as pool:
            yield pool
