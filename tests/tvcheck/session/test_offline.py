import os
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest

from exports import exported
from tiny_suites import ADD, ADD_ROW, EVERYTHING, RECIPROCAL, binary, write_suite
from tvcheck.compare.excuses import Excuses
from tvcheck.compare.tolerances import read_tolerances
from tvcheck.config import RunConfig
from tvcheck.session.run import run_cases
from tvcore.errors import UserError
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, select

SUM = np.array([[11, 22, 33], [44, 55, 66]], np.int32)


def answered(tmp_path, cases):
    """An export with right results in it, and the path of the first."""
    out = tmp_path / "out"
    index = exported(write_suite(tmp_path / "suite", cases), "npy", out)
    for path in out.rglob("expected_*.npy"):
        shutil.copy(path, path.with_name(path.name.replace("expected", "output")))
    return out / index["tests"][0]["path"] / "output_0.npy"


def judged(tmp_path, tolerances=None, **options):
    suite = Suite.open(tmp_path / "suite")
    config = RunConfig(suite, f"results:{tmp_path}/out", excuses=Excuses(tolerances), **options)
    return run_cases(config, select(suite, Filter()))


def passes(tmp_path):
    return {result.outcome.status for result in judged(tmp_path).results} == {"pass"}


def test_right_results_pass_for_every_valid_node_and_graph(tmp_path):
    answered(tmp_path, EVERYTHING)
    run = judged(tmp_path)
    assert passes(tmp_path)
    assert (run.counts["pass"], {each.mode for each in run.results}) == (11, {"plain"})


def test_a_wrong_element_is_named(tmp_path):
    np.save(answered(tmp_path, [ADD]), SUM + (SUM == 55))
    (result,) = judged(tmp_path).results
    first = result.outcome.mismatch.first
    assert (result.outcome.data, first.index, first.actual) == ("small", (1, 1), "56")
    assert result.outcome.evidence


@pytest.mark.parametrize("array", [np.asfortranarray(SUM), SUM.astype(">i4")])
def test_the_order_of_axes_and_bytes_is_the_files_to_choose(tmp_path, array):
    np.save(answered(tmp_path, [ADD]), array)
    assert passes(tmp_path)


def test_bfloat16_is_read_as_bits_or_as_numpy_saves_it(tmp_path):
    case = binary("add", "1", {"only": ([1.5], [1], [2.5])}, "bfloat16")
    path = answered(tmp_path, [case])
    for array, right in [
        (np.array([0x4020], "u2"), True),
        (case.data[0].outputs[0].value, True),
        (np.array([2.5], "f2"), False),
    ]:
        np.save(path, array)
        assert passes(tmp_path) == right


def write_header(path, shape):
    with path.open("wb") as file:
        header = {"descr": "<i4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: (path.unlink(), os.mkfifo(path)), "is missing"),
        (lambda path: path.write_bytes(b""), "not a readable .npy file"),
        (lambda path: path.write_bytes(pickle.dumps(SUM)), "not a readable .npy file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "not a readable .npy file"),
        (lambda path: path.write_bytes(path.read_bytes() + b"0"), "not 24 bytes long"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"}", b"(")), "not a readable"),
        (lambda path: np.save(path, SUM.astype(object)), "Python objects in dtype"),
        (lambda path: write_header(path, (1 << 40,)), "not a readable .npy file"),
        (lambda path: write_header(path, (1 << 70, 3)), "not a readable .npy file"),
        (lambda path: np.save(path, SUM.astype("i8")), "holds int64; expected int32"),
        (lambda path: np.save(path, SUM.ravel()), "has shape [6]; expected [2, 3]"),
    ],
)
def test_a_bad_file_fails_its_case_alone(tmp_path, spoil, complaint):
    spoil(answered(tmp_path, [ADD, ADD_ROW]))
    first, second = (each.outcome for each in judged(tmp_path).results)
    assert (first.status, second.status) == ("fail", "pass")
    assert complaint in first.message


def test_fail_fast_counts_the_rest_as_not_run(tmp_path):
    answered(tmp_path, [ADD, ADD_ROW]).unlink()
    assert judged(tmp_path, fail_fast=True).not_run == 1


def test_a_vendors_tolerances_apply_and_are_marked(tmp_path):
    np.save(answered(tmp_path, [RECIPROCAL]), np.array([0.33, 0.2], "f4"))
    (tmp_path / "own.yaml").write_text("reciprocal: {absolute: 0.01}")
    assert not passes(tmp_path)
    (result,) = judged(tmp_path, tolerances=read_tolerances(tmp_path / "own.yaml")).results
    assert (result.outcome.status, result.outcome.tolerated) == ("pass", True)


def test_results_for_another_suite_are_refused_not_blamed(tmp_path):
    answered(tmp_path, [ADD])
    write_suite(tmp_path / "suite", [replace(ADD, data=ADD.data[::-1])])
    with pytest.raises(UserError, match="exported from another suite"):
        judged(tmp_path)


def test_a_missing_folder_is_a_usage_error(tmp_path):
    write_suite(tmp_path / "suite")
    with pytest.raises(UserError, match="no such folder"):
        judged(tmp_path)
