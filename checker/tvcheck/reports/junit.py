"""The JUnit report: a test suite for each operator, and a test case for each result."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tvcheck.config import RunConfig
from tvcheck.reports.report import Report
from tvcheck.reports.wording import details, stale, would_pass
from tvcheck.results.outcome import Result
from tvcore.errors import printable

_NAME = "tvcheck"


def render(report: Report) -> str:
    config, run, verdict = report.config, report.run, report.verdict
    suites: dict[str, list[Element]] = {}
    for result in run.results:
        suites.setdefault(result.entry.op, []).append(_case(config, result))
    # A server knows only test cases, so whatever else fails the run needs one too.
    if verdict.reasons:
        case = Element("testcase", classname=_NAME, name="verdict")
        tag = "failure" if verdict.word == "FAIL" else "error"
        problem = SubElement(case, tag, type=verdict.word.lower(), message=verdict.reasons[0])
        problem.text = "\n".join([*verdict.reasons, str(verdict.scope)])
        suites.setdefault(_NAME, []).append(case)
    totals = _totals([case for cases in suites.values() for case in cases])
    del totals["skipped"]  # The schema allows it only further down.
    root = Element("testsuites", totals, name=_NAME, time=f"{run.seconds:.3f}")
    for name, cases in suites.items():
        suite = SubElement(root, "testsuite", _totals(cases), name=name)
        properties = SubElement(suite, "properties")
        for key, value in _properties(report).items():
            SubElement(properties, "property", name=key, value=value)
        suite.extend(cases)
    if lines := [stale(use) for use in report.uses if use.stale]:
        SubElement(root[0], "system-err").text = "\n".join(lines)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{printable(tostring(root, "unicode"))}\n'


def _totals(cases: Sequence[Element]) -> dict[str, str]:
    found = Counter(child.tag for case in cases for child in case)
    return {
        "tests": str(len(cases)),
        "failures": str(found["failure"]),
        "errors": str(found["error"]),
        "skipped": str(found["skipped"]),
    }


def _properties(report: Report) -> dict[str, str]:
    config, run, excuses = report.config, report.run, report.config.excuses
    facts = {
        "verdict": report.verdict.word,
        "scope": report.verdict.scope,
        "backend": config.title,
        "description": run.description,
        "suite": config.suite.digest,
        "changed_specs": ",".join(report.changed_specs),
        "modes_left_out": ",".join(run.left_out),
        "tolerances": excuses.tolerances,
        "precision": ",".join(excuses.precision),
        "config": config.settings_file,
        "require": ",".join(excuses.require),
        "expect": excuses.known and excuses.known.path,
        "not_run": run.not_run,
    }
    return {name: str(value) for name, value in facts.items() if value}


def _case(config: RunConfig, result: Result) -> Element:
    entry, mode, outcome = result
    case = Element("testcase", classname=entry.op, name=f"{entry.id} [{mode}]")
    if outcome.excuse:
        SubElement(case, "skipped", message=outcome.excuse)
    elif outcome.failed:
        tag = "failure" if outcome.status == "fail" else "error"
        problem = SubElement(case, tag, type=outcome.status, message=outcome.message)
        rerun = f"rerun: {config.rerun(entry.id, mode)}"
        problem.text = "\n".join([*details(outcome), *would_pass(outcome), rerun])
    elif outcome.status == "unsupported":
        SubElement(case, "skipped", message=outcome.message or "unsupported")
    elif outcome.tolerated and (tolerances := config.excuses.tolerances):
        SubElement(case, "system-out").text = f"passes only under {tolerances.path}"
    elif outcome.widened:
        declared = ",".join(config.excuses.precision)
        SubElement(case, "system-out").text = f"passes only under --precision {declared}"
    return case
