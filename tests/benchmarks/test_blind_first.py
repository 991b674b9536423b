"""Each fault of the first blind set is plainly wrong on its witness."""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from tvcheck.audit.backend import Faulty
from tvcheck.audit.fault import FAULTS as LIBRARY
from tvcheck.backends import shape_inference
from tvcheck.backends.cpu import Cpu
from tvcore.model.types import TYPES

pytestmark = pytest.mark.slow

# The benchmarks are not an installed package.
with pytest.MonkeyPatch.context() as patch:
    patch.setattr(sys, "path", [str(Path(__file__).parents[2]), *sys.path])
    FAULTS = import_module("benchmarks.blind.first").FAULTS
    WITNESSES = import_module("benchmarks.blind.first.witnesses").WITNESSES


def is_far(actual, expected, element_type):
    """Whether an integer differs at all, or a float by 32 steps and by a part in 10,000."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    tolerance = 0.0
    if element_type.is_float:
        tolerance = max(32 * 2.0**-element_type.fraction_bits, 1e-4)
    # The median stands for the size of the terms, where a result is small by cancellation.
    typical = np.median(np.nan_to_num(np.abs(expected))) if expected.size > 64 else 0.0
    return not np.allclose(actual, expected, tolerance, tolerance * typical, equal_nan=True)


def test_sixty_faults_follow_distinct_odd_reports():
    reports = {fault.source for fault in FAULTS.values()}
    assert len(FAULTS) == len(reports) == 60
    assert all(int(report.rpartition("/")[2]) % 2 for report in reports)
    assert FAULTS.keys() == WITNESSES.keys()


def test_the_faults_stay_out_of_the_library():
    assert not any(LIBRARY.get(name) is fault for name, fault in FAULTS.items())


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_shows_on_its_witness(name):
    fault, witness = FAULTS[name], WITNESSES[name]()
    assert shape_inference.is_valid(witness.node)
    assert fault.triggers(witness.node)
    expected, element_type = witness.run(Cpu()), TYPES[witness.node.outputs[0].type]
    # On a busy machine, threads may fail to meet.
    for _ in range(20 if "concurrent" in fault.modes else 1):
        pairs = zip(witness.run(Faulty(fault)), expected, strict=True)
        if any(is_far(actual, right, element_type) for actual, right in pairs):
            return
    pytest.fail("the faulty kernel agrees with the right one")
