from dataclasses import replace

import numpy as np
import pytest

from checking import check
from tiny_suites import ADD, RECIPROCAL
from tvcheck.compare.judge import Judge
from tvcheck.compare.tolerances import read_tolerances
from tvcore.errors import UserError
from tvcore.model.expected import Expected


def off_by(ulps):
    """1/3 and 1/5 round up by 1/3 and 1/5 ulp, so the error is that much more than `ulps`."""
    return lambda node, inputs: ((1 / inputs[0]).view(np.int32) + ulps).view(np.float32)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "own.yaml").write_text(text)
        return read_tolerances(tmp_path / "own.yaml")

    return read


def test_an_inexact_mismatch_shows_the_accepted_range():
    first = check(off_by(1), RECIPROCAL).mismatch.first
    assert (first.expected, first.actual) == ("0.333333333", "0.333333373")
    assert first.accepted == "0.333333304 to 0.333333363"


def test_a_refused_value_does_not_read_as_the_end_of_the_range():
    expected = Expected("output", "float32", np.array([2.0**30 + 1.5]), np.array([0.5]))
    first = Judge(expected).decide(np.float32([2**30]).tobytes()).mismatch.first
    assert (first.actual, first.accepted) == ("1073741824.0", "1073741825 to 1073741826")


@pytest.mark.parametrize(
    "text",
    [
        "reciprocal: {ulp: 4}",
        "reciprocal: {scale: 4}",
        "reciprocal: {absolute: 1.1e-7}",
        "reciprocal: {ulp: 100, float32: {ulp: 4}}",
        "reciprocal: {ulp: 4, float16: {ulp: 100}}",
    ],
)
def test_a_tolerance_moves_the_bound_and_marks_what_needs_it(text, read):
    outcomes = [check(off_by(ulps), RECIPROCAL, tolerances=read(text)) for ulps in (0, 3, 4)]
    found = [(each.status, each.tolerated) for each in outcomes]
    assert found == [("pass", False), ("pass", True), ("fail", False)]


@pytest.mark.parametrize(
    "entry", ["absolute: 1e-2", "ulp: 0.1", "ulp: 0", "scale: 0.01", "scale: 0"]
)
@pytest.mark.parametrize("variance", [None, 0.5])
def test_no_tolerance_fails_the_correctly_rounded_result(entry, variance, read):
    # Near 2**30, float32 has steps of 128. The exact result is 40 above one, and 88 below the next.
    exact, unit = np.array([2.0**30 + 40]), np.array([1000.0])
    expected = Expected("output", "float32", exact, unit, variance=variance)
    judge = Judge(expected, read(f"add: {{{entry}}}").find("add", "float32"))
    found = [judge.decide(np.float32([2**30 + step]).tobytes()).status for step in (0, 128, -64)]
    assert found == ["pass", "fail", "fail"]


def test_a_tolerance_is_for_its_own_operator(read):
    assert check(off_by(3), RECIPROCAL, tolerances=read("exp: {ulp: 4}")).status == "fail"


def test_a_tolerance_can_be_tighter(read):
    assert check(off_by(-1), RECIPROCAL).status == "pass"
    assert check(off_by(-1), RECIPROCAL, tolerances=read("reciprocal: {ulp: 0.1}")).failed


def test_an_exact_integer_is_loosened_only_by_name_and_its_ulp_is_one(read):
    def check_with(error, text):
        return check(lambda node, inputs: inputs[0] + inputs[1] + error, ADD, tolerances=read(text))

    named = "add: {int32: {ulp: 1}}"
    assert check_with(1, named).tolerated and check_with(2, named).failed
    assert check_with(1, "add: {ulp: 1}").failed and check_with(1, "add: {absolute: 5}").failed


def test_an_operators_tolerance_loosens_only_the_inexact_integers(read):
    expected = Expected("output", "int8", np.array([10.0, 10.0]), np.array([0.0, 1.0]))
    judge = Judge(expected, read("add: {ulp: 3}").find("add", "int8"))
    assert judge.decide(np.int8([10, 13]).tobytes()).tolerated
    assert judge.decide(np.int8([11, 10]).tobytes()).failed


def test_errors_in_range_fail_if_their_variance_is_too_large(read):
    loose = Expected("output", "float32", np.ones(4), np.full(4, 0.125), (8.0, 8.0))
    strict, actual = replace(loose, variance=2.0), np.float32([1.25, 0.75, 1.25, 0.75]).tobytes()
    assert Judge(loose).decide(actual).status == "pass"
    assert "the mean squared error is 4 units" in Judge(strict).decide(actual).message
    scaled = read("matmul: {scale: 1.5}").find("matmul", "float32")
    assert Judge(strict, scaled).decide(actual).tolerated


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("exp: {ulps: 2}", '1:7: unknown key "ulps"; did you mean "ulp"?'),
        ("exp:\n  float23: {ulp: 2}", '2:3: unknown key "float23"'),
        ("exp: {ulp: 2, scale: 3}", "1:15: give exp exactly one of ulp, absolute, scale"),
        ("exp:", "1:1: give exp exactly one of"),
        ("exp: {ulp: -1}", "1:12: expected a number of 0 or more"),
        ("exp: {ulp: inf}", "1:12: expected a number of 0 or more"),
        ("exp: {ulp: many}", "1:12: expected a number of 0 or more"),
        ("exp: 4", "1:6: expected a mapping"),
        ("exp:\nulp: 4", "2:1: ulp is no operator; indent it"),
        ("exp: {ulp: 4}\nFP16: {ulp: 1}", "2:1: FP16 is no operator; indent it"),
        ("{}", "1:1: no tolerance is set"),
    ],
)
def test_a_wrong_file_is_refused_at_its_place(text, message, read):
    with pytest.raises(UserError) as caught:
        read(text)
    assert f"own.yaml:{message}" in str(caught.value)
