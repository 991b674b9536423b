"""A row of traits is all that a new element type needs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from trial_types import TRIAL_TYPES, core_with_trial_types
from tvcore.model.types import TYPES

# The low-bit types have traits that no trial type has: no NaN, or no sign and no zero.
LOW_BIT = {name: TYPES[name] for name in ("float4_e2m1", "float6_e3m2", "float8_e8m0")}
TRIED = TRIAL_TYPES | LOW_BIT
SPEC = """
op: triple
ref: mine.py:reference
types: [{T: [uint2, uint16, float8_e3m4, float4_e2m1, float6_e3m2, float8_e8m0]}]
inputs: {x: "T[70]"}
outputs: {y: "T[70]"}
accuracy: [{when: "T != uint2 and T != uint16", ulp: 0.5}]
limits:
  x: {when: "T == uint2 or T == uint16", range: "0..highest(T) // 3"}
data: [random, wide, specials, rare_specials, any_nans, runs, extremes, edges, close, halves]
"""
CODE = """
import numpy as np

def reference(x):
    return 3 * x

def right(node, inputs):
    with np.errstate(all="ignore"):
        return (3 * inputs[0].astype(np.float64)).astype(inputs[0].dtype)

def wrong(node, inputs):
    result = right(node, inputs)
    result[-1] = inputs[0][-1]
    return result
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    core_with_trial_types(folder / "site")
    (folder / "triple.yaml").write_text(SPEC)
    (folder / "mine.py").write_text(CODE)
    run(folder, "tvgen build triple.yaml --tier smoke -o suite -j1")
    return folder


def run(folder, command, status=0):
    program, *words = command.split()
    path = os.pathsep.join(filter(None, [str(folder / "site"), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def summary(folder, options, status):
    run(folder, f"tvcheck suite -j1 --json report.json {options}", status)
    return json.loads((folder / "report.json").read_text())["summary"]


def test_the_traits_are_those_of_the_formats_definitions():
    found = {
        name: (row.bits, row.lowest, row.highest, row.has_nan, row.has_infinity)
        for name, row in TRIED.items()
    }
    assert found == {
        "uint2": (2, 0, 3, False, False),
        "uint16": (16, 0, 65535, False, False),
        "float8_e3m4": (8, -15.5, 15.5, True, True),
        "float4_e2m1": (4, -6, 6, False, False),
        "float6_e3m2": (6, -28, 28, False, False),
        "float8_e8m0": (8, 2.0**-127, 2.0**127, True, False),
    }


def test_a_right_backend_passes(folder):
    assert summary(folder, "--mode plain --backend mine.py:right", 0)["pass"] == len(TRIED)


def test_a_wrong_backend_fails_in_every_type(folder):
    assert summary(folder, "--mode plain --backend mine.py:wrong", 1)["fail"] == len(TRIED)


def test_a_reproducer_tells_the_backends_apart(folder):
    summary(folder, "--mode plain --backend mine.py:wrong -k float4_e2m1 --repro bugs", 1)
    assert "wrong; at [69]" in run(folder, "python bugs/1-triple/repro.py", 1)
    run(folder, "python bugs/1-triple/repro.py mine.py:right")


def test_results_computed_from_an_npy_export_pass(folder):
    run(folder, "tvgen export suite --format npy -o npy")
    for test in json.loads((folder / "npy/export.json").read_text())["tests"]:
        data = folder / "npy" / test["path"]
        dtype = TRIED[test["id"].split("/")[1]].dtype
        with np.errstate(all="ignore"):
            result = 3 * np.load(data / "input_0.npy").view(dtype).astype(np.float64)
            np.save(data / "output_0.npy", result.astype(dtype))
    assert summary(folder, "--results npy", 0)["pass"] == len(TRIED)


def test_a_format_without_a_code_counts_what_it_leaves_out(folder):
    output = run(folder, "tvgen export suite --format c -o c")
    assert {name for name in TRIED if f"tvrunner.h has no type {name}" in output} == {*TRIAL_TYPES}
