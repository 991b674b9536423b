"""A built-in operator is a spec and a reference, and needs no edit to any other file."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tvcore
import tvgen
import tvref
from checking import backend_file, reported
from operator_table import required_results
from tvcore.suite.reader import Suite
from tvcore.userfiles.spec_sources import built_in_folder

SPEC = """\
op: made_up_halve
summary: Half of each element.
extends: _unary
types:
  - {T: [float32, float16]}
accuracy: {ulp: 0.5}
"""
REFERENCE = """\
from tvref.registry import elementwise_operator

@elementwise_operator
def made_up_halve(input1):
    return input1 / 2
"""
BACKEND = """
    def run(node, inputs):
        if node.op != "made_up_halve":
            raise NotImplementedError
        return inputs[0] / {divisor}
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """The new operator and `abs`, built by a copy of the generator that has the two new files."""
    root = tmp_path_factory.mktemp("copy")
    for package in (tvcore, tvref, tvgen):
        shutil.copytree(Path(package.__file__).parent, root / package.__name__)
    specs = shutil.copytree(built_in_folder(), root / "tvgen" / "specs", dirs_exist_ok=True)
    (specs / "made_up").mkdir()
    (specs / "made_up" / "made_up_halve.yaml").write_text(SPEC)
    (root / "tvref" / "operators" / "made_up.py").write_text(REFERENCE)
    command = [sys.executable, "-c", "import tvgen.cli; tvgen.cli.main()", "build", "-j1"]
    command += ["--tier=smoke", "--op=abs,made_up_halve"]
    subprocess.run(command, cwd=root, env=os.environ | {"PYTHONPATH": str(root)}, check=True)
    return Suite.open(root / "vectors")


def statuses(results):
    return {(result["op"], result["status"]) for result in results}


@pytest.mark.parametrize(("divisor", "exit_code", "status"), [(2, 0, "pass"), (3, 1, "fail")])
def test_its_vectors_judge_a_kernel(suite, tmp_path, divisor, exit_code, status):
    backend = backend_file(tmp_path, BACKEND.format(divisor=divisor))
    result, report = reported(tmp_path, suite.folder, "--backend", backend, "--mode=plain")
    assert result.exit_code == exit_code
    assert ("made_up_halve", status) in statuses(report["results"])
    # A listed operator that a backend declines is still held against it.
    assert ("abs", "unsupported") in statuses(required_results(suite, report["results"]))


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_our_backends_decline_it_and_still_pass(suite, tmp_path, backend):
    result, report = reported(tmp_path, suite.folder, "--backend", backend, "--mode=plain,validate")
    assert result.exit_code == 0
    assert statuses(report["results"]) == {("abs", "pass"), ("made_up_halve", "unsupported")}
    assert statuses(required_results(suite, report["results"])) == {("abs", "pass")}
