import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from exports import exported, reasons
from tiny_suites import EVERYTHING, write_suite

pytestmark = pytest.mark.tools

TOOLS = Path(sys.executable).parent


def arms_failures(folders, tmp_path):
    """Arm's runner exits with 0 whatever happens, so its report is read."""
    report = tmp_path / "report.xml"
    command = [TOOLS / "tosa_verif_run_tests", "--xunit-file", report, "-t", *folders]
    quiet = {"TOSA_MODEL_NO_BACKTRACE": "1", "OMP_NUM_THREADS": "1"}
    subprocess.run(command, env=os.environ | quiet, check=True, capture_output=True)
    tests = list(ElementTree.parse(report).iter("testcase"))
    assert {each.get("name") for each in tests} == set(map(str, folders))
    return [each.get("name") for each in tests if len(each)]


def test_arms_runner_passes_a_test_of_each_operator_and_input_type(sample, tmp_path):
    out = tmp_path / "out"
    tests = exported(sample, "tosa", out, "--op", "matmul,exp,graph,add_shape,resize")["tests"]
    chosen = {tuple(test["id"].split("/")[:2]): out / test["path"] for test in tests[::-1]}
    assert len(chosen) > 20
    assert arms_failures(list(chosen.values()), tmp_path) == []


def test_arms_verifier_fails_a_result_beyond_the_bound(tmp_path):
    suite, out = write_suite(tmp_path / "suite"), tmp_path / "out"
    (test,) = exported(suite, "tosa", out, "--op", "reciprocal")["tests"]
    folder = out / test["path"]
    np.save(folder / "reference.npy", np.array([1 / 3, 1 / 5]))

    def status(first):
        np.save(folder / "mine.npy", np.array([first, 0x3E4CCCCD], "u4").view("f4"))
        files = ["--imp_result_file", "mine.npy", "--ref_result_file", "reference.npy"]
        command = [TOOLS / "tosa_verify", "--test_desc", "desc.json", *files]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode

    assert status(0x3EAAAAAA) == 0
    assert status(0x3EAAAAAC) != 0


def test_an_invalid_node_is_an_expected_failure_and_variables_are_left_out(tmp_path):
    out = tmp_path / "out"
    index = exported(write_suite(tmp_path / "suite", EVERYTHING), "tosa", out)
    assert reasons(index) == {"Arm's runner keeps no variables from call to call": 2}
    (invalid,) = (out / test["path"] for test in index["tests"] if "rule" in test)
    assert json.loads((invalid / "desc.json").read_text())["expected_failure"]
    assert arms_failures([invalid], tmp_path) == []
