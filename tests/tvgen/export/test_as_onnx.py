from dataclasses import replace

import numpy as np
import pytest

import onnx_tests
from exports import cases, exported, reasons
from tiny_suites import ADD, write_suite
from tvcore.formats import folders
from tvcore.model.expected import Expected
from tvgen.export.accepted import ends_of
from tvgen.export.allclose import tolerance

pytestmark = pytest.mark.tools


@pytest.fixture(scope="module")
def export(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("onnx")
    index = exported(sample, "onnx", folder)
    tests = {f"node/{test.name}": test for test in onnx_tests.listed(folder)}
    return index, {(each["id"], each["data"]): tests[each["path"]] for each in index["tests"]}


def test_onnx_runtime_passes_a_data_set_of_every_case(export):
    first = {id: test for (id, _), test in reversed(export[1].items())}
    ran = {id.split("/")[0] for id, test in first.items() if onnx_tests.passes(test)}
    assert ran == {id.split("/")[0] for id in first} >= {"conv2d", "graph", "cast", "resize"}


def test_a_wrong_expected_value_fails_on_onnx_runtime(tmp_path):
    swapped = replace(ADD.data[0], outputs=ADD.data[1].outputs)
    exported(
        write_suite(tmp_path / "suite", [replace(ADD, data=(swapped,))]), "onnx", tmp_path / "out"
    )
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        onnx_tests.passes(*onnx_tests.listed(tmp_path / "out"))


def test_onnxs_comparison_passes_both_ends_of_every_range(sample, export):
    compared = 0
    for case in cases(sample, "exp", "matmul", "cast", "avg_pool2d"):
        for data in case.data:
            (expected,) = folders.outputs(case, data)
            if test := export[1].get((case.id, data.name)):
                (right,) = onnx_tests.tensors(test, "output")
                for end in ends_of(expected):
                    onnx_tests.compare(test, [np.where(right != right, right, end)])
                    compared += 1
    assert compared > 500


def test_data_sets_that_onnx_leaves_open_are_left_out(export):
    counts = reasons(export[0])
    assert counts["ONNX does not say how a NaN is ordered"] > 0
    assert counts["ONNX leaves a cast of a float beyond an integer's range undefined"] > 0


def inexact(values, unit):
    return [Expected("output", "float32", np.array(values), np.array(unit))]


def test_an_exact_result_has_no_tolerance():
    assert tolerance(ADD.data[0].outputs) == (0, 0)


def test_a_relative_bound_becomes_rtol_and_an_absolute_one_atol():
    assert tolerance(inexact([1.0, 64, 4096], [1 / 16, 4, 256])) == pytest.approx((1 / 16, 1e-7))
    assert tolerance(inexact([0.0, 0, 1], 0.25)) == pytest.approx((1e-3, 0.25))


@pytest.mark.parametrize(
    ("outputs", "reason"),
    [
        (inexact([1.0, 2], [0.1, np.inf]), "finite or not"),
        (inexact([3.4e38], 1e37), "finite or not"),
        (inexact([0.0, 0, 0, 1], [8, 8, 8, 0.01]), "would pass zeros"),
    ],
)
def test_a_bound_that_no_tolerance_can_state_is_refused(outputs, reason):
    with pytest.raises(NotImplementedError, match=reason):
        tolerance(outputs)
