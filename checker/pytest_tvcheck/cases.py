"""A pytest test for each case and mode. The backend runs in a worker process, as ever."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import pytest

from tvcheck.children import Children
from tvcheck.cli import main
from tvcheck.planning import plan_cases
from tvcheck.pool import left_out
from tvcheck.reports.wording import details
from tvcheck.results import Result
from tvcheck.review import review
from tvcheck.selection import MODES, Entry
from tvcheck.settling import settle
from tvcore.errors import UserError, printable

_NAME = "tvcheck"
_NOT_HERE = (
    *("results", "merge", "audit", "jobs", "fail_fast", "cluster", "resume"),
    *("json_path", "junit_path", "html_path", "repro", "baseline"),
)


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:
        raise pytest.UsageError(f"--tvcheck: {error.format_message()}") from None
    except (UserError, OSError, ValueError) as error:
        raise pytest.UsageError(f"--tvcheck: {error}") from None


class Cases:
    """The hooks, and the one worker of this pytest process."""

    def __init__(self, arguments: str) -> None:
        with _usage_errors(), main.make_context(_NAME, shlex.split(arguments)) as context:
            options = settle(context, _NOT_HERE, "pytest runs the cases and writes the reports")
            self.plan, self.entries = plan_cases(options)
        self._children = Children(self.plan, 1)
        self.modes: list[str] = []
        self._outcomes: set[str] = set()

    def run(self, entry: Entry, mode: str) -> Result:
        try:
            [(_, outcome)] = self._children.run([[(entry.address, mode)]])
        except (UserError, OSError) as error:
            pytest.exit(str(error), pytest.ExitCode.INTERRUPTED)
        return review(self.plan, self.modes, Result(entry, mode, outcome))

    def pytest_report_header(self) -> str:
        defaults = f", defaults from {self.plan.config}" * bool(self.plan.config)
        return printable(f"{_NAME}: {self.plan.suite.folder} on {self.plan.backend}{defaults}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        """First, so that -k and --last-failed choose among these too."""
        with _usage_errors():
            others = left_out(self.plan, self._children.greet())
        self.modes = [mode for mode in MODES if mode not in others]
        parent = _Suite.from_parent(session, name=_NAME, nodeid=_NAME, cases=self)
        items.extend(session.genitems(parent))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.nodeid.startswith(f"{_NAME}::"):
            self._outcomes.add(report.outcome)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Unsupported is never a pass."""
        if self._outcomes == {"skipped"} and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._outcomes == {"skipped"}:
            terminalreporter.write_line(f"{_NAME}: nothing passed, so the run fails", red=True)

    def pytest_unconfigure(self) -> None:
        self._children.close()


class _Suite(pytest.Collector):
    def __init__(self, *, cases: Cases, **others: Any) -> None:
        super().__init__(**others)
        self._cases = cases

    def collect(self) -> Iterator[pytest.Item]:
        cases = self._cases
        for entry in cases.entries:
            for mode in (each for each in entry.modes if each in cases.modes):
                name = f"{entry.id}[{mode}]"
                yield _Test.from_parent(self, name=name, cases=cases, entry=entry, mode=mode)


class _Test(pytest.Item):
    def __init__(self, *, cases: Cases, entry: Entry, mode: str, **others: Any) -> None:
        super().__init__(**others)
        self._cases, self._entry, self._mode = cases, entry, mode

    def runtest(self) -> None:
        entry, mode, outcome = self._cases.run(self._entry, self._mode)
        if outcome.excuse:
            pytest.xfail(printable(outcome.excuse))
        if outcome.failed:
            lines = [*details(outcome), f"rerun: {self._cases.plan.rerun(entry.id, mode)}"]
            pytest.fail(printable("\n".join(lines)), pytrace=False)
        if outcome.status == "unsupported":
            pytest.skip(printable(f"unsupported: {outcome.message}"))

    def reportinfo(self) -> tuple[str, int, str]:
        return _NAME, 0, self.name
