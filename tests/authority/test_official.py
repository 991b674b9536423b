"""Our reference on a sample of Arm's official tests; benchmarks/authority.py runs the rest."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from arm_departures import UNDEFINED_TEST
from arm_tests import OPERATORS, PROFILES, official, quick, sample
from arm_verifier import reference_passes, run
from operator_table import FUSED, LISTED
from tvref.registry import references
from tvref.undefined import Undefined

pytestmark = pytest.mark.tools


@pytest.mark.parametrize("op", OPERATORS)
def test_arms_verifier_passes_our_reference(op):
    defined = [test for test in quick(op) if test.name != UNDEFINED_TEST]
    tests = list(sample(defined, cap=2, most_size=3000))
    assert tests
    assert [test.name for test in tests if not reference_passes(test)] == []


def test_one_of_arms_tests_is_undefined():
    (test,) = (test for test in official("div_ceil_shape") if test.name == UNDEFINED_TEST)
    with pytest.raises(Undefined, match="negative"):
        run(test)


def test_only_our_own_operators_and_const_shape_lack_official_tests():
    untested = (references().keys() & LISTED) - FUSED - set(OPERATORS)
    missing = {op for op in untested if not op.startswith("quantized_")}
    assert missing == {"const_shape", "gemmlowp", "stack"}


def test_our_list_is_that_of_arms_conformance_generator(tmp_path):
    ops, programs = ["clamp", "transpose_conv2d"], Path(sys.executable).parent
    command = [programs / "tosa_verif_conformance_generator", "--tosa-version", "1.0.2", "-j", "1"]
    command += ["--operators", *ops, "--test-type", "positive", "--list-tests-to-file", "list"]
    # One extension keeps it short. Its batches for convolutions name the version in another way.
    command += ["--profile", PROFILES[0], "--extension", "tosa-ext-int4"]
    path = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(command, cwd=tmp_path, env=os.environ | path, check=True, capture_output=True)
    ours = {
        test.name
        for op in ops
        for test in official(op)
        if PROFILES[0] in test.options["profiles_supported"]
        and set(test.options.get("extensions_required", ())) <= {"tosa-ext-int4"}
    }
    assert ours and ours == set((tmp_path / "list").read_text().split())


@pytest.mark.parametrize("op", ["add", "exp", "matmul", "transpose"])
def test_arms_verifier_refuses_a_result_with_its_elements_reversed(op):
    tests = [test for test in quick(op) if test.size > 100 and not test.test.isSpecialTest()]
    for test in sample(tests, cap=1, most_size=0):
        ours, (verifier,) = run(test)
        assert not verifier.passes(np.flip(ours.outputs[0]).copy()), test.name
