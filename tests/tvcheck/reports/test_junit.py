"""A JUnit file stays within GitLab's limit, and shows as much as that allows."""

import re
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tiny_suites import ADD, write_suite
from tvcheck.config import RunConfig
from tvcheck.diagnosis.groups import group_by_operator
from tvcheck.reports import junit
from tvcheck.reports.report import Report
from tvcheck.results.outcome import PASS, Element, Mismatch, Outcome, Result, Run
from tvcore.suite.reader import Suite
from tvcore.suite.selection import MODES, Filter, select

WRONG = Element((0, 1, 2, 3), "-451161674", "-451140795")
FAIL = Outcome(
    "fail", "17 of 1,024 elements of output wrong", Mismatch("output", 17, 1024, WRONG, WRONG), "a"
)
UNSUPPORTED = Outcome("unsupported", "no kernel for this type")
# Each of these characters takes several bytes in the file.
CRASH = Outcome("crash", "<&\0é" * 100)
KNOWN = replace(FAIL, known="ticket 412")
MODES = MODES[:6]


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return Suite.open(write_suite(tmp_path_factory.mktemp("suite"), [ADD]))


def rendered(suite, cases, outcome_of, ops=2):
    """The file, for ids that are longer than the standard tier's mean."""
    (entry,) = select(suite, Filter())
    entries = [
        replace(entry, id=f"op_{n % ops}/{n}/".ljust(80, "x"), op=f"op_{n % ops}")
        for n in range(cases)
    ]
    results = tuple(
        Result(each, mode, outcome_of(n)) for n, each in enumerate(entries) for mode in MODES
    )
    groups = group_by_operator([each for each in results[-60:] if each.outcome.is_unexpected])
    run = Run("", MODES, {}, results)
    return junit.render(Report(RunConfig(suite, "mine.py:run"), run, groups)).encode()


def shown(root):
    """How many results the test cases of each kind say that they stand for."""
    found = Counter()
    for case in root.iterfind("testsuite/testcase"):
        tag = next((child.tag for child in case if child.tag != "system-out"), "pass")
        text = "".join(case.itertext())
        if counted := re.match(r"([\d,]+) results?, too many", text):
            found[tag] += int(counted[1].replace(",", ""))
        elif case.get("name") != "verdict":
            found[tag] += 1 + len(re.findall(r"\w+", "".join(re.findall("also in (.*)", text))))
    return found


def named(root, tag):
    return [case for case in root.iterfind(f".//testcase[{tag}]") if case.get("name")[-1] == "]"]


@pytest.mark.slow
def test_a_standard_run_that_fails_throughout_names_every_case(suite):
    text = rendered(suite, 55_000, lambda _: FAIL, ops=120)
    root = ElementTree.fromstring(text)
    assert len(text) < 21e6 and root.get("failures") == "330000"
    assert len(named(root, "failure")) == 55_000


@pytest.fixture
def small_limit(monkeypatch):
    """A hundredth of the limit, for a hundredth of a standard run."""
    monkeypatch.setattr(junit, "_MOST_BYTES", junit._MOST_BYTES // 100)


@pytest.mark.parametrize(
    ("outcome", "tag"),
    [
        (PASS, "pass"),
        (UNSUPPORTED, "skipped"),
        (KNOWN, "skipped"),
        (FAIL, "failure"),
        (CRASH, "error"),
    ],
)
def test_every_result_is_counted_once_within_the_limit(suite, small_limit, outcome, tag):
    text = rendered(suite, 550, lambda n: outcome if n else PASS)
    root = ElementTree.fromstring(text)
    assert len(text) < 210_000
    assert shown(root) == Counter({tag: 3294}) + Counter({"pass": 6})
    totals = [int(root.get(name)) for name in ("tests", "failures", "errors")]
    assert totals == [3300, 3294 * (tag == "failure"), 3294 * (tag == "error")]
    assert sum(int(each.get("skipped")) for each in root) == 3294 * (tag == "skipped")
    names = [case.get("name") for case in root.iter("testcase")]
    assert len(set(names)) == len(names), "GitLab drops a test whose name it has seen"


def test_a_run_that_fits_lists_every_result(suite, small_limit):
    root = ElementTree.fromstring(rendered(suite, 100, lambda _: PASS))
    assert len(root.findall(".//testcase")) == 600


def test_a_few_failures_among_many_results_keep_their_details(suite, small_limit):
    root = ElementTree.fromstring(rendered(suite, 550, lambda n: FAIL if n % 50 == 7 else PASS))
    texts = [case[0].text for case in named(root, "failure")]
    assert len(texts) == 66 and all("got -451140795\nrerun: tvcheck" in each for each in texts)


def test_the_smallest_case_of_each_cause_keeps_its_details(suite, small_limit):
    root = ElementTree.fromstring(rendered(suite, 2000, lambda _: FAIL))
    detailed = [case for case in named(root, "failure") if "rerun: " in case[0].text]
    assert [case.get("name").split("/")[1] for case in detailed] == ["1990", "1991"]
    assert shown(root) == {"failure": 12_000}


def test_a_count_gives_the_commonest_reasons(suite, small_limit):
    root = ElementTree.fromstring(rendered(suite, 550, lambda n: KNOWN if n else UNSUPPORTED, 1))
    assert {
        case.get("name"): case[0].text.splitlines()[-1]
        for case in root.iterfind(".//testcase[skipped]")
    } == {
        "op_0 (unsupported)": "6: no kernel for this type",
        "op_0 (excused)": "3,294: known failure: ticket 412",
    }
    assert root.find(".//testcase[@name='verdict']/failure") is not None
