"""A pytest test for each case and mode. The backend runs in a worker process, as ever."""

import re
import shlex
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import pytest

from pytest_tvcheck.check import NAME, Check
from tvcheck.functions.decorator import DECLARED, shown
from tvcheck.functions.imports import has_kernels
from tvcheck.reports import wording
from tvcheck.results import records
from tvcheck.results.outcome import Result, Run
from tvcheck.session.verdict import Verdict
from tvcore.errors import UserError, listing, printable
from tvcore.suite.selection import Task

# A run that ended otherwise has a cause of its own, such as bad usage or no tests.
_ENDED = pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED
_RELATIVE_IMPORT = re.compile(rb"^\s*from \.", re.MULTILINE)
# The name of the check that `--tvcheck` asks for. That of a file is its value of `--backend`.
_OF_ARGUMENTS = ""
_LEFT_OUT, _MOST_NAMED = "tvcheck_left_out", 5
_NOT_LOADED = "no test file has loaded these kernels; import them at the top of one, or --ignore it"
_MARKED = "a mark such as xfail hides cases that failed; remove it, and list them with --expect"
_ALL_SKIPPED = "pytest skipped every case, so no kernel ran; remove the mark, or tvcheck's options"


@contextmanager
def _errors_as(kind: Callable[[str], Exception], start: str) -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:
        raise kind(f"{start}: {error.format_message()}") from None
    except click.exceptions.Exit:
        raise kind(f"{start}: give this option to tvcheck itself") from None
    except (UserError, OSError, ValueError) as error:
        raise kind(f"{start}: {error}") from None


class Cases:
    """The hooks, and the checks of this pytest process: that of `--tvcheck`, and one a file.

    Outcomes travel on pytest's reports, so under pytest-xdist they all reach the main process.
    """

    def __init__(self, config: pytest.Config, is_asked: bool) -> None:
        self._is_asked, self._has_skipped = is_asked, False
        self._options: list[str] = config.getoption("--tvcheck-options")
        self._checks: dict[str, Check] = {}
        self._left_out: list[str] = []
        self._busy: Check | None = None
        self._conclusions: dict[str, tuple[Verdict, Run]] = {}

    def add_arguments(self, arguments: list[str]) -> None:
        with _errors_as(pytest.UsageError, "--tvcheck"):
            self._checks[_OF_ARGUMENTS] = Check(shlex.split(arguments[-1]), arguments)

    def collector_of(self, module: pytest.Module) -> pytest.Collector:
        path, here = module.path, Path.cwd()
        backend = str(path.relative_to(here) if path.is_relative_to(here) else path)
        if module.obj.__package__ and _RELATIVE_IMPORT.search(path.read_bytes()):
            backend = f"{module.obj.__name__}:"
        return _Suite.from_parent(module, name=NAME, cases=self, check_name=backend)

    def left_out(self, session: pytest.Session, files: list[Path]) -> Iterator[pytest.Item]:
        """Yield a test for each of these files that has kernels, and that nothing has loaded."""
        loaded = {Path(each.file).resolve() for each in DECLARED}
        for file in dict.fromkeys(files):
            if file.resolve() not in loaded and has_kernels(str(file)):
                nodeid = f"{shown(str(file))}::{_LEFT_OUT}"
                yield _LeftOut.from_parent(
                    session, name=_LEFT_OUT, nodeid=nodeid, path=file, fails=self._is_asked
                )

    def check(self, name: str) -> Check:
        if name not in self._checks:
            words = [word for text in self._options for word in shlex.split(text)]
            self._checks[name] = Check([f"--backend={name}", *words])
        return self._checks[name]

    def turn_to(self, name: str) -> Check:
        """Return a check to run or to collect. However many there are, only one has a worker."""
        if self._busy and self._busy is not self._checks.get(name):
            self._busy.rest()
        self._busy = None
        check = self.check(name)
        _ = check.session
        self._busy = check
        return check

    def pytest_report_header(self) -> str | None:
        if not (check := self._checks.get(_OF_ARGUMENTS)):
            return None
        config = check.config
        defaults = f", defaults {wording.defaults(config)}" * bool(config.settings_file)
        return printable(f"{NAME}: {config.suite.folder} on {config.backend}{defaults}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        """Add the cases' tests before other plug-ins run, so that -k and --lf see them."""
        if _OF_ARGUMENTS in self._checks:
            with _errors_as(pytest.UsageError, "--tvcheck"):
                self.turn_to(_OF_ARGUMENTS)
            parent = _Suite.from_parent(
                session, name=NAME, nodeid=NAME, cases=self, check_name=_OF_ARGUMENTS
            )
            items.extend(session.genitems(parent))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, _Test) and report.when == "call" and item.result:
            record = records.encode(item.result.outcome, is_whole=True)
            report.tvcheck = item.check_name, item.task, record
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_skipped |= report.skipped and f"{NAME}::" in report.nodeid
        if report.nodeid.endswith(f"::{_LEFT_OUT}") and not report.passed:
            self._left_out.append(report.nodeid.rpartition("::")[0])
        if sent := getattr(report, NAME, None):
            name, ((part, index), mode), record = sent
            check = self._checks.get(name) or self.turn_to(name)
            check.note(((part, index), mode), records.decode(record))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        for name, endings in getattr(node, "workeroutput", {}).get(NAME, {}).items():
            if endings:
                self.check(name).endings += endings

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Decide the verdicts, before pytest writes its own reports."""
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output[NAME] = {name: check.finish() for name, check in self._checks.items()}
            return
        status = session.exitstatus
        for name, check in self._checks.items():
            if check.has_begun and status in _ENDED:
                conclusion = check.conclude(status == pytest.ExitCode.INTERRUPTED)
                verdict, _ = self._conclusions[name] = conclusion
                _add_junit_property(session, f"{NAME} {name}".rstrip(": "), *conclusion)
                is_hidden = verdict.word != "PASS" and status == pytest.ExitCode.OK
                if reasons := verdict.reasons or [_MARKED] * is_hidden:
                    _report_failure(session, name, printable("\n".join(reasons)))
                if is_hidden:
                    session.exitstatus = pytest.ExitCode.TESTS_FAILED
        is_idle = self._is_asked and self._has_skipped and not self._conclusions
        if is_idle and status == pytest.ExitCode.OK:
            _report_failure(session, _OF_ARGUMENTS, _ALL_SKIPPED)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for name in self._checks:
            start = f"{NAME} {name}".rstrip(": ")
            if not (conclusion := self._conclusions.get(name)):
                terminalreporter.write_line(
                    printable(f"{start}: no case ran, so there is no verdict")
                )
                continue
            if changed := conclusion[0].scope.changed_specs:
                terminalreporter.write_line(printable(f"{start}: {wording.outdated(changed)}"))
            colour = "green" if conclusion[0].word == "PASS" else "red"
            line = f"{start}: {wording.last_line(*conclusion)}"
            terminalreporter.write_line(printable(line), **{colour: True})
        if self._left_out:
            files = listing(self._left_out, _MOST_NAMED)
            terminalreporter.write_line(printable(f"{NAME}: not checked: the kernels in {files}"))

    def pytest_unconfigure(self) -> None:
        for check in self._checks.values():
            check.close()


def _add_junit_property(session: pytest.Session, name: str, verdict: Verdict, run: Run) -> None:
    """Give pytest's own XML the verdict's scope. Only a fixture offers that publicly."""
    for plugin in session.config.pluginmanager.get_plugins():
        if add := getattr(plugin, "add_global_property", None):
            add(name, printable(wording.last_line(verdict, run)))


def _report_failure(session: pytest.Session, name: str, text: str) -> None:
    """Add a failed test for what fails the run apart from its results."""
    nodeid = "::".join(filter(None, [name.rstrip(":"), NAME, "verdict"]))
    location = name or NAME, 0, "verdict"
    for report in (
        pytest.TestReport(nodeid, location, {}, "passed", None, "setup"),
        pytest.TestReport(nodeid, location, {}, "failed", text, "call"),
        pytest.TestReport(nodeid, location, {}, "passed", None, "teardown"),
    ):
        session.config.hook.pytest_runtest_logreport(report=report)


class _Suite(pytest.Collector):
    def __init__(self, *, cases: Cases, check_name: str, **others: Any) -> None:
        super().__init__(**others)
        self._cases, self._check_name = cases, check_name

    def collect(self) -> Iterator[pytest.Item]:
        cases, check_name = self._cases, self._check_name
        with _errors_as(self.CollectError, NAME):
            session = cases.turn_to(check_name).session
        for task in session.tasks:
            entry = session.entries[task[0]]
            name = f"{entry.id}[{task[1]}]"
            test = _Test.from_parent(self, name=name, cases=cases, check_name=check_name, task=task)
            # So -k with a kernel's name selects the cases of its operator.
            test.extra_keyword_matches.update(each.name for each in DECLARED if each.op == entry.op)
            yield test


class _LeftOut(pytest.Item):
    """Stands for a file's kernels that would go unchecked."""

    def __init__(self, *, fails: bool, **others: Any) -> None:
        super().__init__(**others)
        self._fails = fails

    def runtest(self) -> None:
        if self._fails:
            pytest.fail(_NOT_LOADED, pytrace=False)
        pytest.skip(_NOT_LOADED)

    def reportinfo(self) -> tuple[str, int, str]:
        return str(self.path), 0, self.name


class _Test(pytest.Item):
    def __init__(self, *, cases: Cases, check_name: str, task: Task, **others: Any) -> None:
        super().__init__(**others)
        self._cases, self.check_name, self.task = cases, check_name, task
        self.result: Result | None = None

    def runtest(self) -> None:
        check = self._cases.turn_to(self.check_name)
        entry, mode, outcome = self.result = check.run(self.task)
        if outcome.excuse:
            pytest.xfail(printable(outcome.excuse))
        if outcome.failed:
            lines = [
                *wording.details(outcome),
                *wording.would_pass(outcome),
                f"rerun: {check.session.config.rerun(entry.id, mode)}",
            ]
            pytest.fail(printable("\n".join(lines)), pytrace=False)
        if outcome.status == "unsupported":
            pytest.skip(printable(f"unsupported: {outcome.message}"))

    def reportinfo(self) -> tuple[str, int, str]:
        return str(self.path) if self.check_name else NAME, 0, self.name
