"""Faults in outputs whose type has no NaN, no zero, or spare bits."""

import numpy as np
import pytest

from checking import backend_file, check, reported, with_kernel
from tiny_suites import array, operand, write_suite
from tvcheck.compare.differences import covering
from tvcore import Node
from tvcore.model.case import Case, DataSet
from tvcore.model.expected import Expected
from tvcore.model.types import TYPES

LOW_BIT = "uint4", "float4_e2m1", "float6_e2m3", "float6_e3m2", "float8_e8m0"


def every_code(type):
    return np.arange(1 << TYPES[type].bits, dtype=np.uint8).view(TYPES[type].dtype)


def identity(type, values):
    ends = [(operand(name, values.shape, type),) for name in ("input1", "output")]
    expected = Expected("output", type, values, signed_zero=TYPES[type].is_float)
    data = DataSet("codes", (values,), (expected,))
    return Case(f"identity/{type}", Node("identity", {}, *ends), {}, (), (data,))


@pytest.mark.parametrize("mode", ["plain", "strided"])
@pytest.mark.parametrize("type", LOW_BIT)
def test_a_copy_of_every_code_passes(type, mode):
    backend = with_kernel(lambda inputs, outputs: np.copyto(outputs[0], inputs[0]))
    backend.modes = {"plain", "strided"}
    assert check(backend, identity(type, every_code(type)), mode).status == "pass"


@pytest.mark.parametrize("type", LOW_BIT)
def test_an_unwritten_output_is_wrong_whatever_its_right_value(type):
    idle = with_kernel(lambda inputs, outputs: None)
    outcome = check(idle, identity(type, every_code(type)), diagnose=True)
    assert outcome.symptoms == ("unwritten",)
    assert outcome.mismatch.wrong == outcome.mismatch.total
    assert outcome.mismatch.first.poison
    assert "never written" in outcome.evidence.how


def test_a_store_that_keeps_the_high_half_of_the_byte_fails():
    def kernel(inputs, outputs):
        target = outputs[0].view(np.uint8)
        target[...] = target & 0xF0 | inputs[0].view(np.uint8)

    assert check(with_kernel(kernel), identity("float4_e2m1", every_code("float4_e2m1"))).failed


SIGN_EXTENDS = """
    def run(node, inputs):
        return (inputs[0].view("i1") << 4 >> 4).view(inputs[0].dtype)
"""


def test_spare_bits_are_shown_as_a_byte_and_reproduced(tmp_path):
    case = identity("float4_e2m1", array([1, -3], "float4_e2m1"))
    options = "--backend", backend_file(tmp_path, SIGN_EXTENDS), "--repro", tmp_path / "bugs"
    result, report = reported(tmp_path, write_suite(tmp_path / "suite", [case]), *options)
    assert "expected -3.0, got 0xfd" in result.output
    assert "bits above the element's own are set" in report["groups"][0]["pattern"]
    assert report["groups"][0]["reproducer"]["confirmed"]


def test_no_stated_distance_covers_spare_bits():
    expected = Expected("output", "float4_e2m1", array([-3], "float4_e2m1"))
    claim = {"reason": "rounds otherwise", "source": "a manual", "within": 1.0}
    near, extended = np.uint8([[0x0E], [0xFD]]).view(expected.value.dtype)
    assert covering([claim], {0: (expected, near)})
    assert not covering([claim], {0: (expected, extended)})
