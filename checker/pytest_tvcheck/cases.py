"""A pytest test for each case and mode. The backend runs in a worker process, as ever."""

import shlex
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import click
import pytest

from tvcheck.cli import main
from tvcheck.cli.configure import configure, selected_cases
from tvcheck.cli.defaults import settle
from tvcheck.cli.destinations import set_aside_earlier_reports
from tvcheck.reports import wording
from tvcheck.results import records
from tvcheck.results.outcome import Result, Run
from tvcheck.session.run import Session
from tvcheck.session.verdict import Verdict, decide
from tvcheck.workers.pool import Pool
from tvcore.cli.help import only_one
from tvcore.errors import UserError, printable
from tvcore.suite.selection import Task

_NAME = "tvcheck"
_NOT_HERE = (
    *("results", "merge", "audit", "jobs", "fail_fast", "cluster", "resume"),
    *("json_path", "junit_path", "html_path", "repro"),
)
# A run that ended otherwise has a cause of its own, such as bad usage or no tests.
_ENDED = pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:
        raise pytest.UsageError(f"--tvcheck: {error.format_message()}") from None
    except click.exceptions.Exit:
        raise pytest.UsageError("--tvcheck: give this option to tvcheck itself") from None
    except (UserError, OSError, ValueError) as error:
        raise pytest.UsageError(f"--tvcheck: {error}") from None


class Cases:
    """The hooks, and the one worker of this pytest process.

    Outcomes travel on pytest's reports, so under pytest-xdist they all reach the main process.
    """

    def __init__(self, arguments: list[str]) -> None:
        with _usage_errors(), main.make_context(_NAME, shlex.split(arguments[-1])) as context:
            # This run writes none of the settings file's reports, and they would outlive it.
            set_aside_earlier_reports(context.params)
            only_one("it", arguments)
            options = settle(context, _NOT_HERE, "pytest runs the cases and writes the reports")
            self.config = configure(options)
            self._entries = selected_cases(self.config)
        self._pool = Pool(self.config)
        self._found: dict[Task, Result] = {}
        self._endings: list[str] = []
        self._error = ""
        self._conclusion: tuple[Verdict, Run] | None = None

    @cached_property
    def session(self) -> Session:
        return Session(self.config, self._entries, self._pool)

    def run(self, task: Task) -> Result:
        try:
            [(_, outcome)] = self._pool.run([[task]])
        except (UserError, OSError) as error:
            self._error = str(error)
            pytest.exit(self._error, pytest.ExitCode.INTERRUPTED)
        return self.session.review(task, outcome)

    def pytest_report_header(self) -> str:
        config = self.config
        defaults = f", defaults {wording.defaults(config)}" * bool(config.settings_file)
        return printable(f"{_NAME}: {config.suite.folder} on {config.backend}{defaults}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        """Add the cases' tests before other plug-ins run, so that -k and --lf see them."""
        with _usage_errors():
            tasks = self.session.tasks
        parent = _Suite.from_parent(session, name=_NAME, nodeid=_NAME, cases=self, tasks=tasks)
        items.extend(session.genitems(parent))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, _Test) and report.when == "call" and item.result:
            report.tvcheck = item.task, records.encode(item.result.outcome)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if sent := getattr(report, _NAME, None):
            ((part, index), mode), record = sent
            task = (part, index), mode
            self._found[task] = self.session.review(task, records.decode(record))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._endings += getattr(node, "workeroutput", {}).get(_NAME, [])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Decide the verdict, before pytest writes its own reports."""
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output[_NAME] = self._pool.finish()
        elif (self._found or self._error) and session.exitstatus in _ENDED:
            verdict, _ = self._conclusion = self._conclude(session.exitstatus)
            if verdict.reasons:
                _report_failure(session, printable("\n".join(verdict.reasons)))
            if verdict.word != "PASS" and session.exitstatus == pytest.ExitCode.OK:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._conclusion and (changed := self._conclusion[0].scope.changed_specs):
            terminalreporter.write_line(printable(f"{_NAME}: {wording.outdated(changed)}"))
        if self._conclusion:
            colour = "green" if self._conclusion[0].word == "PASS" else "red"
            line = f"{_NAME}: {wording.last_line(*self._conclusion)}"
            terminalreporter.write_line(printable(line), **{colour: True})
        else:
            terminalreporter.write_line(f"{_NAME}: no case ran, so there is no verdict")

    def pytest_unconfigure(self) -> None:
        self._pool.close()

    def _conclude(self, status: int) -> tuple[Verdict, Run]:
        session, problems = self.session, {}
        interrupted = status == pytest.ExitCode.INTERRUPTED
        try:
            if not interrupted:
                problems = session.problems(list(self._found.values()), self._endings)
        except (UserError, OSError) as error:
            self._error = str(error)
        is_narrowed = len(self._found) < len(session.tasks) and not interrupted
        if is_narrowed:
            session.tasks = [task for task in session.tasks if task in self._found]
        run = session.conclude(self._found, problems, interrupted, self._error)
        return decide(session.config, run, ["what pytest ran"] * is_narrowed), run


def _report_failure(session: pytest.Session, text: str) -> None:
    """Add a failed test for what fails the run apart from its results."""
    nodeid, location = f"{_NAME}::verdict", (_NAME, 0, "verdict")
    for report in (
        pytest.TestReport(nodeid, location, {}, "passed", None, "setup"),
        pytest.TestReport(nodeid, location, {}, "failed", text, "call"),
        pytest.TestReport(nodeid, location, {}, "passed", None, "teardown"),
    ):
        session.config.hook.pytest_runtest_logreport(report=report)


class _Suite(pytest.Collector):
    def __init__(self, *, cases: Cases, tasks: list[Task], **others: Any) -> None:
        super().__init__(**others)
        self._cases, self._tasks = cases, tasks

    def collect(self) -> Iterator[pytest.Item]:
        for task in self._tasks:
            name = f"{self._cases.session.entries[task[0]].id}[{task[1]}]"
            yield _Test.from_parent(self, name=name, cases=self._cases, task=task)


class _Test(pytest.Item):
    def __init__(self, *, cases: Cases, task: Task, **others: Any) -> None:
        super().__init__(**others)
        self._cases, self.task = cases, task
        self.result: Result | None = None

    def runtest(self) -> None:
        entry, mode, outcome = self.result = self._cases.run(self.task)
        if outcome.excuse:
            pytest.xfail(printable(outcome.excuse))
        if outcome.failed:
            lines = [
                *wording.details(outcome),
                *wording.would_pass(outcome),
                f"rerun: {self._cases.session.config.rerun(entry.id, mode)}",
            ]
            pytest.fail(printable("\n".join(lines)), pytrace=False)
        if outcome.status == "unsupported":
            pytest.skip(printable(f"unsupported: {outcome.message}"))

    def reportinfo(self) -> tuple[str, int, str]:
        return _NAME, 0, self.name
