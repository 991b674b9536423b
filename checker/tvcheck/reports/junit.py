"""The JUnit report: a test suite for each operator, and a test case for each result that fits."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape, quoteattr

from tvcheck.config import RunConfig
from tvcheck.reports.report import Report
from tvcheck.reports.wording import clipped, details, passes_only, stale, would_pass
from tvcheck.results.outcome import Outcome, Result
from tvcore.errors import count, printable

_NAME = "tvcheck"
# For the test cases that name a case. GitLab reads no file of 30 MB or more.
_MOST_BYTES = 20_000_000
# An element with each tag makes a test case count towards an attribute of its suite.
_TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}
_BRIEF, _MOST_NOTES = 80, 5

# A test case as XML, and the results that it stands for.
_Listed = tuple[str, list[Result]]


def render(report: Report) -> str:
    run, verdict = report.run, report.verdict
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for entry, _, outcome in run.results:
        tags[entry.op][_tag(outcome)] += 1
    cases = _test_cases(report)
    # A server knows only test cases, so whatever else fails the run needs one too.
    if verdict.reasons:
        tag = "failure" if verdict.word == "FAIL" else "error"
        text = escape("\n".join([*verdict.reasons, str(verdict.scope)]))
        problem = _element(tag, text, type=verdict.word.lower(), message=verdict.reasons[0])
        cases[_NAME].append(_test_case(_NAME, "verdict", problem))
        tags[_NAME][tag] += 1
    facts = [
        _element("property", name=key, value=text) for key, text in _properties(report).items()
    ]
    properties = _element("properties", _block(facts, 3))
    lines = [stale(use) for use in report.uses if use.stale]
    notes = [_element("system-err", escape("\n".join(lines)))] * bool(lines)
    suites = []
    for name, found in tags.items():
        children = _block([properties, *cases[name], *notes], 2)
        suites.append(_element("testsuite", children, **_totals(found), name=name))
        notes = []
    totals = _totals(sum(tags.values(), Counter()))
    del totals["skipped"]  # The schema allows it only further down.
    root = _element(
        "testsuites", _block(suites, 1), **totals, name=_NAME, time=f"{run.seconds:.3f}"
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{printable(root)}\n'


def _test_cases(report: Report) -> dict[str, list[str]]:
    """Return each operator's test cases: those that name a case, and then counts of the rest."""
    results = report.run.results
    listed = _one_each(report.config, results)
    if listed is None:
        failures = [result for result in results if result.outcome.is_unexpected]
        listed = _one_each(report.config, failures) or _one_a_case(report, failures)
    cases = defaultdict(list)
    named: set[int] = set()
    for text, members in listed:
        cases[members[0].entry.op].append(text)
        named.update(map(id, members))
    others = defaultdict(list)
    for result in results:
        if id(result) not in named:
            others[result.entry.op, _kind(result.outcome)].append(result.outcome)
    for (op, kind), outcomes in others.items():
        cases[op].append(_counted(report.config, op, kind, outcomes))
    return cases


def _one_each(config: RunConfig, results: Sequence[Result]) -> list[_Listed] | None:
    """Return a test case for each result, or None if those do not fit."""
    # Their names alone often show that, and far sooner.
    if sum(len(result.entry.id) for result in results) > _MOST_BYTES:
        return None
    listed, room = [], _MOST_BYTES
    for result in results:
        text = _in_full(config, result)
        if (room := room - _size(text)) < 0:
            return None
        listed.append((text, [result]))
    return listed


def _one_a_case(report: Report, failures: Sequence[Result]) -> list[_Listed]:
    """Name as many failing cases as fit, and spend any room that is left on their details.

    The smallest case of each cause comes first, with its details.
    """
    by_case = defaultdict(list)
    for result in failures:
        by_case[result.entry.id, result.outcome.status].append(result)
    leading = {(group.smallest.entry.id, group.smallest.outcome.status) for group in report.groups}
    others = [key for key in by_case if key not in leading]
    texts: dict[tuple[str, str], str] = {}

    def candidates() -> Iterator[tuple[tuple[str, str], str]]:
        yield from ((key, _in_full(report.config, *by_case[key])) for key in sorted(leading))
        yield from ((key, _in_brief(*by_case[key])) for key in others)
        yield from ((key, _in_full(report.config, *by_case[key])) for key in others)

    room = _MOST_BYTES
    for key, text in candidates():
        if (room := room - _size(text) + (_size(texts[key]) if key in texts else 0)) < 0:
            break
        texts[key] = text
    return [(texts[key], results) for key, results in by_case.items() if key in texts]


def _in_full(config: RunConfig, result: Result, *in_other_modes: Result) -> str:
    entry, mode, outcome = result
    tag, note, child = _tag(outcome), _note(config, outcome), ""
    if outcome.is_unexpected:
        rerun = f"rerun: {config.rerun(entry.id, mode)}"
        lines = [*details(outcome), *would_pass(outcome), *_also(in_other_modes), rerun]
        child = _element(tag, escape("\n".join(lines)), type=outcome.status, message=note)
    elif tag == "skipped":
        child = _element(tag, message=note)
    elif note:
        child = _element(tag, escape(note))
    return _test_case(entry.op, f"{entry.id} [{mode}]", child)


def _in_brief(result: Result, *in_other_modes: Result) -> str:
    entry, mode, outcome = result
    text = escape("\n".join([clipped(outcome.message, _BRIEF), *_also(in_other_modes)]))
    child = _element(_tag(outcome), text, type=outcome.status)
    return _test_case(entry.op, f"{entry.id} [{mode}]", child)


def _also(results: Sequence[Result]) -> list[str]:
    return [f"also in {', '.join(result.mode for result in results)}"] if results else []


def _counted(config: RunConfig, op: str, kind: str, outcomes: Sequence[Outcome]) -> str:
    """Return one test case for many results. Its name holds no count, so servers can follow it."""
    tag, message = _tag(outcomes[0]), f"{count(len(outcomes), 'result')}, too many to list"
    notes = Counter(filter(None, (_note(config, outcome) for outcome in outcomes)))
    lines = [f"{n:,}: {clipped(note, 2 * _BRIEF)}" for note, n in notes.most_common(_MOST_NOTES)]
    attributes = {"message": message} if tag in _TOTALS else {}
    child = _element(tag, escape("\n".join([message, *lines])), **attributes)
    return _test_case(op, f"{op} ({kind})", child)


def _kind(outcome: Outcome) -> str:
    return "excused" if outcome.excuse else outcome.status


def _tag(outcome: Outcome) -> str:
    if outcome.is_unexpected:
        return "failure" if outcome.status == "fail" else "error"
    return "system-out" if outcome.status == "pass" else "skipped"


def _note(config: RunConfig, outcome: Outcome) -> str:
    if outcome.status != "pass":
        return outcome.excuse or outcome.message or outcome.status
    return passes_only(config, outcome)


def _totals(tags: Counter[str]) -> dict[str, str]:
    return {"tests": str(tags.total())} | {name: str(tags[tag]) for tag, name in _TOTALS.items()}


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


def _test_case(op: str, name: str, child: str) -> str:
    return _element("testcase", child, classname=op, name=name)


def _element(tag: str, content: str = "", **attributes: str) -> str:
    """Write an element around `content`, which is XML. As text, its size is known at once."""
    start = tag + "".join([f" {name}={quoteattr(value)}" for name, value in attributes.items()])
    return f"<{start}>{content}</{tag}>" if content else f"<{start} />"


def _block(children: Sequence[str], depth: int) -> str:
    margin = "\n" + "  " * depth
    return margin + margin.join(children) + margin[:-2] if children else ""


def _size(test_case: str) -> int:
    """Count a test case's bytes in the file, with its margin."""
    return len(printable(test_case).encode()) + 5
