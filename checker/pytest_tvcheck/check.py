"""One backend's run under pytest: its worker process, its results and its verdict."""

from collections.abc import Sequence
from functools import cached_property

import pytest

from tvcheck.cli import main
from tvcheck.cli.configure import configure, selected_cases
from tvcheck.cli.defaults import settle
from tvcheck.cli.destinations import set_aside_earlier_reports
from tvcheck.results.outcome import Outcome, Result, Run
from tvcheck.session.run import Session
from tvcheck.session.verdict import Verdict, decide
from tvcheck.workers.pool import Pool
from tvcore.cli.help import only_one
from tvcore.errors import UserError
from tvcore.suite.selection import Task

NAME = "tvcheck"
_NOT_HERE = (
    *("results", "merge", "audit", "build", "jobs", "fail_fast", "cluster", "resume"),
    *("json_path", "junit_path", "html_path", "repro"),
)


class Check:
    """`words` are tvcheck's arguments. They are the last of the `given` ones, which must agree."""

    def __init__(self, words: list[str], given: Sequence[str] = ()) -> None:
        with main.make_context(NAME, words) as context:
            # This run writes none of the settings file's reports, and they would outlive it.
            set_aside_earlier_reports(context.params)
            only_one("it", given)
            options = settle(context, _NOT_HERE, "pytest runs the cases and writes the reports")
            self.config = configure(options)
            self._entries = selected_cases(self.config)
        self._pool = Pool(self.config)
        self._found: dict[Task, Result] = {}
        # What was wrong with the ends of its workers.
        self.endings: list[str] = []
        self._error = ""

    @cached_property
    def session(self) -> Session:
        return Session(self.config, self._entries, self._pool)

    @property
    def has_begun(self) -> bool:
        return bool(self._found or self._error)

    def run(self, task: Task) -> Result:
        try:
            [(_, outcome)] = self._pool.run([[task]])
        except (UserError, OSError) as error:
            self._error = str(error)
            pytest.exit(self._error, pytest.ExitCode.INTERRUPTED)
        return self.session.review(task, outcome)

    def note(self, task: Task, outcome: Outcome) -> None:
        self._found[task] = self.session.review(task, outcome)

    def rest(self) -> None:
        """End the worker, which may hold a GPU. The next task starts another."""
        hello = self.session.hello
        self.finish()
        self._pool.close()
        self._pool = self.session.workers = Pool(self.config, first=hello)

    def finish(self) -> list[str]:
        self.endings += self._pool.finish()
        return self.endings

    def close(self) -> None:
        self._pool.close()

    def conclude(self, interrupted: bool) -> tuple[Verdict, Run]:
        session, problems = self.session, {}
        try:
            if not interrupted:
                problems = session.problems(list(self._found.values()), self.endings)
        except (UserError, OSError) as error:
            self._error = str(error)
        is_narrowed = len(self._found) < len(session.tasks) and not interrupted
        if is_narrowed:
            session.tasks = [task for task in session.tasks if task in self._found]
        run = session.conclude(self._found, problems, interrupted, self._error)
        return decide(session.config, run, ["what pytest ran"] * is_narrowed), run
