import json
from importlib import resources

import pytest
from jsonschema import Draft202012Validator

from checking import backend_file, reported, tvcheck
from tiny_suites import ADD, ADD_FLOAT, ADD_ROW, ADD_SCALAR, write_suite

SCHEMA = json.loads((resources.files("tvcheck.reports") / "report.schema.json").read_text())
ADDS = """
    def run(node, inputs):
        shape = inputs[0].shape
        if node.op != "add" or shape in {unsupported}:
            raise NotImplementedError
        return inputs[0] + inputs[1] + (shape in {wrong})
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("suite"))


@pytest.fixture(scope="module")
def earlier(suite, tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    backend = backend_file(folder, ADDS.format(wrong=[(2,), (2, 3)], unsupported=[]))
    reported(folder, suite, "--backend", backend, "--mode", "strided")
    return folder / "report.json"


def test_only_the_cases_and_modes_that_failed_are_run_again(suite, earlier, tmp_path):
    backend = backend_file(tmp_path, ADDS.format(wrong=[], unsupported=[]))
    result, report = reported(tmp_path, suite, "--backend", backend, "--rerun-failed", earlier)
    ran = [(each["id"], each["mode"]) for each in report["results"]]
    assert ran == [("add/int32/2x3", "strided"), (ADD_ROW.id, "strided")]
    assert (result.exit_code, report["groups"]) == (0, [])
    again = tvcheck(suite, "--backend", backend, "--rerun-failed", tmp_path / "report.json")
    assert again.exit_code == 2 and "nothing failed there" in again.output


def test_a_baseline_shows_what_changed_in_a_report_that_meets_the_schema(suite, earlier, tmp_path):
    backend = backend_file(tmp_path, ADDS.format(wrong=[(2, 3), (3,)], unsupported=[()]))
    options = "--backend", backend, "--mode", "strided", "--baseline", earlier
    result, report = reported(tmp_path, suite, *options, "--repro", tmp_path / "repro")
    changes = report["baseline"]
    for name, case in {
        "newly_failing": ADD_FLOAT,
        "fixed": ADD_ROW,
        "newly_unsupported": ADD_SCALAR,
    }.items():
        assert changes[name] == [{"id": case.id, "mode": "strided"}]
    words = " ".join(result.stdout.split())
    assert "1 newly failing, 1 fixed, 1 newly unsupported, 1 still failing" in words
    assert result.exit_code == 1 and report["groups"][0]["op"] == "add"

    Draft202012Validator.check_schema(SCHEMA)
    validator = Draft202012Validator(SCHEMA)
    validator.validate(report)
    assert report.keys() == SCHEMA["properties"].keys()
    # No precision would let these wrong values pass.
    assert {*report["groups"][0], "precision"} == SCHEMA["$defs"]["group"]["properties"].keys()
    assert set().union(*report["results"]) <= SCHEMA["$defs"]["result"]["properties"].keys()
    del report["groups"][0]["pattern"]
    assert not validator.is_valid(report)


@pytest.mark.parametrize("option", ["--baseline", "--rerun-failed"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{\n oops", "old.json:2:2: not a report"),
        (b"[]", "not a report"),
        (b"\xff\xfe\xfd", "not a report"),
        (b'{"version": 1}', "no 'results'"),
        (b'{"version": 2}', "upgrade tvgen"),
        (b'{"version": 1, "results": [{"id": "a", "mode": "plain", "status": []}]}', "status []"),
    ],
)
def test_a_file_that_is_no_report_exits_2(option, content, message, suite, tmp_path):
    (tmp_path / "old.json").write_bytes(content)
    result = tvcheck(suite, "--backend", "cpu", option, tmp_path / "old.json")
    assert result.exit_code == 2 and message in result.output


def test_results_are_kept_if_the_backend_stops_loading(suite, tmp_path):
    source = """
        import os, pathlib
        pathlib.Path(__file__ + ".loaded").touch(exist_ok=False)

        def run(node, inputs):
            return os._exit(1) if inputs[0].shape == (2,) else inputs[0] + inputs[1]
    """
    options = "--backend", backend_file(tmp_path, source), "--mode", "plain"
    result, report = reported(tmp_path, suite, *options)
    assert result.exit_code == 2 and "cannot be loaded: FileExistsError" in report["error"]
    assert [each["status"] for each in report["results"]] == ["pass", "crash"]
    assert report["partial"] and "STOPPED: 1 pass, 1 crash" in result.stdout


def test_a_baseline_counts_the_passing_cases_that_have_left_the_suite(earlier, tmp_path):
    before = json.loads(earlier.read_text())["results"]
    passed = [each["id"] for each in before if each["status"] == "pass"]
    assert passed == [ADD_SCALAR.id, ADD_FLOAT.id]
    smaller = write_suite(tmp_path / "smaller", [ADD, ADD_ROW, ADD_FLOAT])
    backend = backend_file(tmp_path, ADDS.format(wrong=[], unsupported=[]))
    options = "--backend", backend, "--mode=strided", "--baseline", earlier
    result, report = reported(tmp_path, smaller, *options)
    assert report["baseline"]["passes_gone"] == 1
    assert "1 passing case no longer in the suite" in " ".join(result.stdout.split())
