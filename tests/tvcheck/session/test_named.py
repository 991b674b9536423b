"""What a backend's `takes` or the command line names must run, however the run is narrowed."""

import json
from pathlib import Path

import jsonschema
import pytest

from checking import check, reported, tvcheck
from tiny_suites import ADD, ADD_FLOAT, ADD_ROW, GREATER, write_suite
from tvcheck import reports
from tvcore.errors import UserError

MINE = """\
def run(node, inputs):
    if {declines}:
        raise NotImplementedError("not yet")
    return inputs[0] + inputs[1] if node.op == "add" else inputs[0] > inputs[1]

run.takes = {takes!r}
"""
BOTH = [{"op": "add", "types": ["int32", "float32"]}, {"op": "greater"}]
NO_GREATER, NO_FLOATS = "node.op != 'add'", "inputs[0].dtype.kind == 'f'"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(Path("vectors"), [ADD, ADD_FLOAT, ADD_ROW, GREATER])


def reasons(takes, declines, *words):
    Path("mine.py").write_text(MINE.format(takes=takes, declines=declines))
    result, report = reported(Path(), "mine.py:run", *words)
    assert result.exit_code == bool(report["verdict"]["reasons"])
    return report["verdict"]["reasons"]


@pytest.mark.parametrize(
    ("takes", "declines", "words"),
    [
        (BOTH, NO_GREATER, "for greater: the backend declines every such case (not yet)"),
        (BOTH, NO_FLOATS, "the kernel of add never runs for add on float32"),
        (["add", "greater"], NO_GREATER, "the backend never runs for greater"),
        (["add", "greater", "clamp"], False, "the suite has no clamp"),
        (["graeter", {"op": "add"}], False, 'did you mean "greater"'),
    ],
)
def test_what_takes_names_must_run(takes, declines, words):
    [reason] = reasons(takes, declines)
    assert words in reason


def test_a_shard_with_only_the_declined_cases_of_a_type_blames_nothing():
    assert reasons(BOTH, "inputs[0].ndim == 2", "--shard=1/3") == []


def test_a_merge_fails_as_the_whole_run_does():
    whole = reasons(BOTH, NO_FLOATS)
    Path("shards").mkdir()
    for index in (1, 2):
        tvcheck("mine.py:run", f"--shard={index}/2", f"--json=shards/{index}.json")
    result = tvcheck("--merge=shards", "--json=merged.json")
    assert result.exit_code == 1
    assert json.loads(Path("merged.json").read_text())["verdict"]["reasons"] == whole


def test_a_functions_modes_under_another_name_are_refused():
    def run(node, inputs):
        return inputs[0] + inputs[1]

    run.mode = {"plain", "views"}
    with pytest.raises(UserError, match="mode is never read"):
        check(run, ADD)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--op=add,graeter"], 'unknown operator "graeter"; did you mean "greater"?'),
        (["--op=add,graeter", "--tier=smoke"], 'unknown operator "graeter"'),
        (["--profile=EXT-FFT"], "no case belongs to --profile EXT-FFT"),
    ],
)
def test_a_name_with_no_case_fails_in_every_report_and_keeps_the_baseline(words, said):
    assert reasons(BOTH, False) == []
    written = "--junit=r.xml", "--html=r.html", "--baseline=report.json"
    [reason] = reasons(BOTH, False, *words, *written)
    assert said in reason and "<failure" in Path("r.xml").read_text()
    assert "FAIL" in Path("r.html").read_text()
    schema = json.loads(Path(reports.__file__).with_name("report.schema.json").read_text())
    jsonschema.validate(json.loads(Path("report.json").read_text()), schema)
    [reason] = reasons(BOTH, "inputs[0].ndim == 2", "--baseline=report.json")
    assert "now declines" in reason
