"""Stated differences, and expected failures that must hide no others."""

import json
from importlib.resources import files

import jsonschema
import numpy as np
import pytest

from checking import backend_file, check, reported
from tiny_suites import ADD, CHAIN, write_suite
from tvcore.errors import UserError

STATED = {"reason": "the manual says so", "source": "manual, page 3"}


def adding(spoil, **claim):
    """A backend that lets `spoil` change each sum, and states `claim`."""

    class Mine:
        def prepare(self, node):
            def kernel(inputs, outputs):
                if node.op == "dim":
                    outputs[0][0] = len(inputs[0])
                    return
                getattr(np, {"sub": "subtract"}.get(node.op, node.op))(*inputs, out=outputs[0])
                spoil(node.op, inputs[0], outputs[0])

            return kernel

        def differences(self, node, inputs):
            if node.op == "add":
                yield STATED | {key: e(inputs) if callable(e) else e for key, e in claim.items()}

    return Mine


def up_where(value, by=1):
    """Too high where the first input is `value`: 1 is in both data sets of ADD, 7 in the second."""

    def spoil(op, first, output):
        output[np.isin(first, value)] += by * (op == "add")

    return spoil


@pytest.mark.parametrize(
    ("spoil", "claim", "is_covered"),
    [
        (up_where(1), {}, True),
        (up_where(1), {"where": lambda inputs: inputs[0] == 1}, True),
        (up_where([1, 2]), {"where": lambda inputs: inputs[0] == 1}, False),
        (up_where(1, by=-1), {"within": 1}, True),
        (up_where(1, by=2), {"within": 1}, False),
        (up_where(1), {"within": np.inf}, True),
        (up_where(1), {"within": lambda inputs: np.where(inputs[0] == 1, np.inf, 1)}, False),
        (up_where(1), {"within": 1e-6 * np.abs(np.array(-np.inf))}, False),
        (up_where(1), {"output": 1}, False),
        (up_where(1, by=2), {"within": lambda inputs: 2 * (inputs[0] == 1)}, True),
        (up_where(1, by=2), {"within": lambda inputs: 2 * (inputs[0] != 1)}, False),
        (up_where(1), {"values": lambda inputs: [np.nan, sum(inputs) + 1]}, True),
        (up_where(1, by=2), {"values": lambda inputs: [np.nan, sum(inputs) + 1]}, False),
        (up_where(1, by=2), {"between": lambda inputs: (-99, sum(inputs) + 2)}, True),
        (up_where(1, by=3), {"between": lambda inputs: (-99, sum(inputs) + 2)}, False),
        (up_where(1, by=2), {"between": (-999, 999), "within": 1}, False),
    ],
)
def test_a_difference_covers_only_the_elements_and_the_distance_it_names(spoil, claim, is_covered):
    outcome = check(adding(spoil, **claim), ADD)
    assert (outcome.status, outcome.data) == ("fail", "small")
    assert outcome.difference == (tuple(STATED.values()) if is_covered else None)


@pytest.mark.parametrize("mode", ["plain", "repeat", "concurrent", "strided", "inplace"])
def test_a_fault_on_a_later_data_set_is_still_found(mode):
    def where(inputs):
        return np.isin(inputs[0], [2, 4])  # Only "small" holds these.

    outcome = check(adding(up_where([2, 7]), where=where), ADD, mode)
    assert (outcome.status, outcome.data, outcome.difference) == ("fail", "signs", None)


def test_a_changed_input_is_never_a_difference():
    def spoil(op, first, output):
        first[0, 0] = output[0, 0] = 99

    assert check(adding(spoil), ADD).is_unexpected


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"source": ""}, "a reason and a source"),
        ({"witin": 1}, 'did you mean "within"'),
        ({"where": "False"}, "expected booleans"),
        ({"where": None}, "expected booleans"),
        ({"where": lambda inputs: np.isnan}, "expected booleans"),
        ({"where": np.ones(5, bool)}, r"for an output of \[2, 3\]"),
        ({"within": "1 ulp"}, "expected a number"),
        ({"values": 3}, "expected a list"),
        ({"between": [1, 2, 3]}, "expected two"),
        ({"output": "output"}, "an output's index"),
        ({"where": lambda inputs: inputs[7]}, "differences, for add: IndexError"),
    ],
)
def test_a_malformed_claim_stops_the_run_and_blames_no_kernel(keys, words):
    with pytest.raises(UserError, match=words):
        check(adding(up_where(1), **keys), ADD)


def test_in_a_graph_a_difference_ends_only_its_own_data_set():
    assert check(adding(up_where(1)), CHAIN).difference

    def spoil(op, first, output):
        output[first == (1 if op == "add" else -4)] += 1

    outcome = check(adding(spoil), CHAIN)
    assert (outcome.data, outcome.node, outcome.difference) == ("signs", "rest = sub", None)


SOURCE = """
    class Mine:
        def __init__(self, wrong="2"):
            self.wrong = [int(each) for each in wrong.split(",")]

        def prepare(self, node):
            def kernel(inputs, outputs):
                outputs[0][...] = inputs[0] + inputs[1]
                for value in self.wrong:
                    outputs[0][inputs[0] == value] += 1
            return kernel

    class Stating(Mine):
        def differences(self, node, inputs):
            return [{"reason": "twos round up", "source": "page 3", "where": inputs[0] == 2}]

    def run(node, inputs, extra="0"):
        return inputs[0] + inputs[1] + int(extra)
"""


@pytest.fixture
def run(tmp_path):
    suite = write_suite(tmp_path / "suite", [ADD])

    def run(name, *words, expect=None):
        if expect:
            (tmp_path / "known.yaml").write_text(expect)
            words = (*words, "--expect", tmp_path / "known.yaml")
        (tmp_path / "report.json").write_text("null")
        backend = backend_file(tmp_path, SOURCE, name)
        return reported(tmp_path, suite, "--backend", backend, "--mode", "plain", *words)

    return run


def test_reports_keep_a_difference_apart_from_faults(run, tmp_path):
    result, report = run("Stating", "--junit", tmp_path / "r.xml", "--html", tmp_path / "r.html")
    schema = (files("tvcheck.reports") / "report.schema.json").read_text()
    jsonschema.validate(report, json.loads(schema))
    assert (result.exit_code, report["summary"]["fail"], report["groups"]) == (1, 1, [])
    stated = {"reason": "twos round up", "source": "page 3"}
    assert report["results"][0]["difference"] == stated
    assert report["differences"] == [stated | {"ops": ["add"], "results": 1}]
    assert "nothing passed, 1 fail, 1 stated difference" in result.stdout
    for name in ("r.xml", "r.html"):
        assert "stated difference: twos round up (page 3)" in (tmp_path / name).read_text()


def test_a_required_profile_allows_no_difference(run):
    _, report = run("Stating", "--require", "PRO-INT")
    assert (report["differences"], len(report["groups"])) == ([], 1)


def test_an_expected_failure_with_a_source_is_a_difference(run):
    _, report = run("Mine", expect="- {reason: why, source: page 4, op: add}")
    assert report["results"][0]["difference"] == {"reason": "why", "source": "page 4"}
    assert "known" not in report["results"][0]


def test_a_known_failure_hides_none_on_a_later_data_set(run):
    first, second = "- {reason: twos, data: small}\n", "- {reason: sevens, data: signs}\n"
    _, report = run("Mine", "--option", "wrong=2,7", expect=first)
    assert (report["results"][0]["data"], len(report["groups"])) == ("signs", 1)
    _, report = run("Mine", "--option", "wrong=2,7", expect=first + second)
    assert report["results"][0]["known"] == "twos"
    assert [each["stale"] for each in report["expect"]["entries"]] == [False, False]


def test_options_reach_the_backend_the_rerun_command_and_the_reproducer(run, tmp_path):
    assert run("run")[0].exit_code == run("Mine", "--option", "wrong=100")[0].exit_code == 0
    _, report = run("run", "--option", "extra = 5", "--repro", tmp_path / "repro")
    assert report["backend"]["options"] == {"extra": "5"}
    assert (report["results"][0]["expected"], report["results"][0]["actual"]) == ("11", "16")
    assert "--option extra=5" in report["groups"][0]["rerun"]
    assert report["groups"][0]["reproducer"]["confirmed"]


@pytest.mark.parametrize(
    ("option", "message"),
    [("wrnog=1", 'unknown option "wrnog"; did you mean "wrong"?'), ("wrong", "expected KEY=VALUE")],
)
def test_a_bad_option_is_refused(run, option, message):
    result, _ = run("Mine", "--option", option)
    assert result.exit_code == 2
    assert message in result.output
