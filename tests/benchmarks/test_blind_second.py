"""Each of the second set of blind, model-written faults shows on its witness."""

import importlib
import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest

from tvcheck.audit.backend import Faulty
from tvcheck.audit.fault import FAULTS as LIBRARY
from tvcheck.backends.cpu import Cpu
from tvcore.model.types import widen

pytestmark = pytest.mark.slow


def _load(name):
    """Import the package by its path, as the benchmarks are not installed."""
    path = Path(__file__).parents[2] / "benchmarks/blind/second/__init__.py"
    spec = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package.FAULTS, importlib.import_module(f"{name}.witnesses").WITNESSES


FAULTS, WITNESSES = _load("blind_second")


def _is_far(wrong, right):
    """Whether an integer is off by 2, or a float by a tenth of the largest or in being finite."""
    wrong, right = widen(wrong), widen(right)
    if right.dtype != np.float64:
        return bool((np.abs(wrong - right) > 1).any())
    if (np.isnan(wrong) != np.isnan(right)).any() or (np.isinf(wrong) != np.isinf(right)).any():
        return True
    finite = np.isfinite(right)
    return bool((np.abs(wrong[finite] - right[finite]) > 0.1 * np.abs(right[finite]).max()).any())


def test_sixty_faults_have_a_witness_and_an_even_numbered_report_each():
    assert FAULTS.keys() == WITNESSES.keys()
    assert len(FAULTS) == len({fault.source for fault in FAULTS.values()}) == 60
    assert all(int(fault.source.rpartition("/")[2]) % 2 == 0 for fault in FAULTS.values())


def test_the_faults_stay_out_of_the_library():
    assert LIBRARY.keys().isdisjoint(FAULTS)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_far_from_right_on_its_witness(name):
    fault, witness = FAULTS[name], WITNESSES[name]
    assert Cpu().infer(witness.node) == [output.shape for output in witness.node.outputs]
    assert fault.triggers(witness.node)
    wrong, right = (witness.scenario(backend, witness) for backend in (Faulty(fault), Cpu()))
    assert any(map(_is_far, wrong, right))


@pytest.mark.parametrize("name", [name for name in FAULTS if FAULTS[name].modes != ("plain",)])
def test_a_fault_that_needs_a_circumstance_is_right_without_it(name):
    node, inputs = WITNESSES[name].node, WITNESSES[name].inputs
    results = [np.zeros(node.outputs[0].shape, node.outputs[0].dtype) for _ in range(2)]
    for backend, result in zip((Faulty(FAULTS[name]), Cpu()), results, strict=True):
        backend.prepare(node)(inputs, [result])
    np.testing.assert_array_equal(*results)
