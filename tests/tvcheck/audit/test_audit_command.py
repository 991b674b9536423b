"""tvcheck --audit, as a user runs it."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

import tiny_suites as tiny
from tvcheck.audit.faults import FAULTS
from tvcheck.cli import main
from tvcore import Node
from tvcore.model.case import Case, DataSet


def clz(label, values, counts):
    node = Node("clz", {}, (tiny.operand("input1", [2]),), (tiny.operand("output", [2]),))
    data = DataSet("values", (tiny.array(values),), (tiny.exact(counts),))
    return Case(f"clz/int32/{label}", node, {}, tiny.INT, (data,))


ZERO, LARGE = clz("zero", [0, 1], [32, 31]), clz("large", [2**24 - 1, 2**25 - 1], [8, 7])


def audit(tmp_path, cases, *options):
    folder = tiny.write_suite(tmp_path / "suite", cases)
    return CliRunner().invoke(main, [str(folder), "--audit", "-j", "1", *options])


def test_a_suite_passes_if_it_catches_every_fault_of_its_own_operators(tmp_path):
    result = audit(tmp_path, [ZERO, LARGE])
    assert result.exit_code == 0
    assert "PASS: 2 of 2 faults caught" in result.output
    assert f"{len(FAULTS) - 2} faults of operators that have no case" in result.output


def test_a_survivor_is_described_and_fails_the_audit(tmp_path):
    result = audit(tmp_path, [ZERO, LARGE, tiny.ADD], "--op", "clz", "-k", "large")
    assert result.exit_code == 1
    assert f"SURVIVED clz_of_zero (clz)\n  {FAULTS['clz_of_zero'].description}" in result.output
    assert "FAIL: 1 of 2 faults caught, 1 survived" in result.output


def test_the_json_report_names_the_case_that_caught_each_fault(tmp_path):
    audit(tmp_path, [ZERO], "--json", str(tmp_path / "audit.json"))
    report = json.loads((tmp_path / "audit.json").read_text())
    faults = {each["name"]: each for each in report["faults"]}
    assert report["summary"] == {"caught": 1, "survived": 1, "absent": len(FAULTS) - 2}
    assert faults["clz_of_zero"]["caught_by"]["id"] == ZERO.id
    assert faults["clz_from_float_exponent"]["status"] == "survived"


def test_a_suite_that_no_fault_applies_to_is_not_a_pass(tmp_path):
    result = audit(tmp_path, [replace(ZERO, subject=replace(ZERO.subject, op="mine"))])
    assert result.exit_code == 2
    assert "no fault for these operators" in result.output


@pytest.mark.parametrize("options", [["--backend", "cpu"], ["--mode", "plain"], ["--fail-fast"]])
def test_options_of_a_backends_run_are_refused(tmp_path, options):
    result = audit(tmp_path, [ZERO], *options)
    assert result.exit_code == 2
    assert f"leave out {options[0]}" in result.output
