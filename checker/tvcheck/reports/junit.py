"""The report for CI servers: a test suite for each operator, a test case for each result."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tvcheck.plan import Plan
from tvcheck.reports.report import Report
from tvcheck.reports.wording import details, stale
from tvcheck.results import Outcome, Result, Run
from tvcore.errors import printable

_TAGS = {"fail": "failure", "crash": "error", "timeout": "error", "unsupported": "skipped"}


def render(report: Report) -> str:
    plan, run = report.plan, report.run
    by_operator: dict[str, list[Result]] = {}
    for result in run.results:
        by_operator.setdefault(result.entry.op, []).append(result)
    totals = _totals(run.results)
    del totals["skipped"]  # The schema allows it only further down.
    root = Element("testsuites", totals, name="tvcheck", time=f"{run.seconds:.3f}")
    for op, results in by_operator.items():
        suite = SubElement(root, "testsuite", _totals(results), name=op)
        properties = SubElement(suite, "properties")
        for name, value in _properties(plan, run).items():
            SubElement(properties, "property", name=name, value=value)
        suite.extend(_case(plan, result) for result in results)
    if len(root) and (lines := [stale(use) for use in report.uses if use.stale]):
        SubElement(root[0], "system-err").text = "\n".join(lines)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{printable(tostring(root, "unicode"))}\n'


def _totals(results: Sequence[Result]) -> dict[str, str]:
    found = Counter(_tag(result.outcome) for result in results)
    return {
        "tests": str(len(results)),
        "failures": str(found["failure"]),
        "errors": str(found["error"]),
        "skipped": str(found["skipped"]),
    }


def _tag(outcome: Outcome) -> str | None:
    return "skipped" if outcome.excuse else _TAGS.get(outcome.status)


def _properties(plan: Plan, run: Run) -> dict[str, str]:
    facts = {
        "backend": plan.title,
        "description": run.description,
        "suite": plan.suite.digest,
        "modes_left_out": ",".join(run.left_out),
        "tolerances": plan.tolerances,
        "config": plan.config,
        "require": ",".join(plan.require),
        "expect": plan.known and plan.known.path,
        "not_run": run.not_run,
    }
    return {name: str(value) for name, value in facts.items() if value}


def _case(plan: Plan, result: Result) -> Element:
    entry, mode, outcome = result
    case = Element("testcase", classname=entry.op, name=f"{entry.id} [{mode}]")
    if outcome.excuse:
        SubElement(case, "skipped", message=outcome.excuse)
    elif outcome.failed:
        problem = SubElement(case, _TAGS[outcome.status], type=outcome.status)
        problem.set("message", outcome.message)
        problem.text = "\n".join([*details(outcome), f"rerun: {plan.rerun(entry.id, mode)}"])
    elif outcome.status == "unsupported":
        SubElement(case, "skipped", message=outcome.message or "unsupported")
    elif outcome.tolerated and plan.tolerances:
        SubElement(case, "system-out").text = f"passes only under {plan.tolerances.path}"
    return case
