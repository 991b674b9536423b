"""Exports carry the bounds of `--precision` and tied indices, or count what they leave out."""

import json

import numpy as np
import pytest

from c_programs import STRICT, compiled, run
from checking import tvcheck
from declared_cases import ALL_NAN, LARGE, SMALL, TOP_K
from exports import export, exported, reasons
from tiny_suites import ADD_FLOAT, write_suite
from tvcore.model.declared import LEFT_OPEN
from tvgen.export.allclose import tolerance

PICKER = r"""
#include "tvrunner.h"
static tv_status run(const tv_node *node, const tv_tensor *in, const tv_tensor *out) {
  const int32_t picks[] = {PICKS};
  for (int i = 0; i < 3; i++) {
    ((int32_t *)out[1].data)[i] = picks[i];
    ((float *)out[0].data)[i] = ((const float *)in[0].data)[picks[i]];
  }
  return (void)node, tv_ok();
}
int main(void) {
  tv_backend backend = {.run = run};
  return tv_serve(&backend);
}
"""


def test_the_declared_bounds_are_exported(tmp_path):
    suite, out = write_suite(tmp_path / "suite", SMALL), tmp_path / "out"
    index = exported(suite, "npy", out, "--precision", "tf32")
    folder = out / index["tests"][0]["path"]
    assert index["precision"] == ["tf32"]
    assert [np.load(folder / f"{end}_0.npy").item() for end in ("low", "high")] == [2, 4]


def test_an_export_says_how_to_build_the_bounds_that_it_lacks(tmp_path):
    suite = write_suite(tmp_path / "suite", [LARGE])
    result = export(suite, "npy", tmp_path / "out", "--precision", "tf32")
    assert (result.exit_code, "build them with: tvgen build" in result.stderr) == (2, True)


def test_data_that_finite_leaves_open_is_no_test_unless_tvcheck_is_to_judge_it(tmp_path):
    suite, options = (
        write_suite(tmp_path / "suite", [ADD_FLOAT, ALL_NAN]),
        ("--precision", "finite"),
    )
    assert reasons(exported(suite, "c", tmp_path / "c", *options)) == {LEFT_OPEN: 2}
    assert reasons(exported(suite, "npy", tmp_path / "npy", *options)) == {}


@pytest.mark.tools
def test_the_c_programs_last_line_names_the_precision(tmp_path):
    suite = write_suite(tmp_path / "suite", [TOP_K])
    exported(suite, "c", tmp_path / "out", "--precision", "finite")
    done = run(compiled(tmp_path / "out", PICKER, *STRICT, "-DPICKS=2,0,4"))
    assert done.stdout.endswith("(top_k); with --precision finite\n")


@pytest.mark.tools
def test_arms_runner_gets_no_test_whose_bound_was_declared(tmp_path):
    suite = write_suite(tmp_path / "suite", [*SMALL, ADD_FLOAT])
    index = exported(suite, "tosa", tmp_path / "out", "--precision", "tf32")
    assert {test["id"] for test in index["tests"]} == {ADD_FLOAT.id}
    assert list(reasons(index).values()) == [4]


def test_ties_go_into_npy_files_and_come_back(tmp_path):
    suite, out = write_suite(tmp_path / "suite", [TOP_K]), tmp_path / "out"
    folder = out / exported(suite, "npy", out)["tests"][0]["path"]
    _, indices = json.loads((folder / "data.json").read_text())["outputs"]
    assert np.load(folder / indices["ties"]).tolist() == [0, 1, 0, 1, 1]
    np.save(folder / "output_0.npy", np.float32([9, 9, 5]))
    for picks, status in (([2, 0, 4], 0), ([2, 2, 4], 1)):
        np.save(folder / "output_1.npy", np.int32(picks))
        assert tvcheck(suite, "--results", out).exit_code == status


def test_no_tolerance_stands_for_ties():
    with pytest.raises(NotImplementedError, match="tied"):
        tolerance(TOP_K.data[0].outputs)


@pytest.mark.parametrize(
    ("picks", "words"),
    [("2,0,4", "PASS: 1 pass"), ("2,2,4", "0x00000002, which its row has twice")],
)
def test_the_c_program_takes_any_tied_index_once(tmp_path, picks, words):
    exported(write_suite(tmp_path / "suite", [TOP_K]), "c", tmp_path / "out")
    assert words in run(compiled(tmp_path / "out", PICKER, *STRICT, f"-DPICKS={picks}")).stdout
