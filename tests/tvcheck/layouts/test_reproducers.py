"""The whole command on a backend that states layouts, and the script that it leaves."""

import shutil
import subprocess
import sys

import pytest

import layout_kernels
from checking import reported
from layout_cases import CONV, INT4_NEGATE, POINTWISE
from tiny_suites import write_suite
from tvcheck.config import RunConfig
from tvcheck.harness.adapter import Backend
from tvcheck.repro.folders import write_case
from tvcheck.results.outcome import Outcome, Result
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, select

MORE = """
import sys
if __name__ == "alone":
    sys.modules.update(tvcheck=None, tvcore=None)

def logical(node, inputs):
    return Planar().compute(*(each.transpose(0, 3, 1, 2) for each in inputs)).transpose(0, 2, 3, 1)

class Spills(Blocked):
    layouts = Blocked.layouts | {"output": Masked.layouts["output"]}

class LowOnly:
    layouts = dict.fromkeys(["input1", "output"], "N K -> N K/2 low_first(K%2)")

    def prepare(self, node):
        return lambda x, out: np.copyto(out[0], (x[0] & 0xF0) | (-x[0] & 15))
"""


@pytest.fixture
def kernels(tmp_path):
    path = shutil.copy(layout_kernels.__file__, tmp_path / "mine.py")
    path.write_text(path.read_text() + MORE)
    shutil.copy(path, tmp_path / "alone.py")
    return path


def replay(folder, backend):
    command = [sys.executable, folder / "repro.py", backend]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout


def test_a_report_and_its_reproducer_show_stored_indices(tmp_path, kernels):
    suite = write_suite(tmp_path / "suite", [CONV])
    options = "--backend", f"{kernels}:SkipsLastColumn", "--mode", "strided"
    result, report = reported(tmp_path, suite, *options, "--repro", tmp_path / "out")
    place = "[0, 0, 0, 1] (logical [0, 0, 1, 0])"
    assert f"output{place}: expected 32.0" in result.output
    assert report["results"][0]["first"]["stored_index"] == [0, 0, 0, 1]
    assert report["groups"][0]["reproducer"]["confirmed"]
    folder, alone = tmp_path / "out" / "1-conv2d", tmp_path / "alone.py"
    assert f"4 of 8 wrong; at {place} expected 32" in replay(folder, f"{alone}:SkipsLastColumn")[1]
    assert replay(folder, f"{alone}:Planar")[0] == replay(folder, f"{alone}:logical")[0] == 0
    status, words = replay(folder, f"{alone}:Blocked")
    assert status == 2 and "it states the layouts" in words


@pytest.mark.parametrize(
    ("name", "case", "mode", "words"),
    [
        ("StoresPastTheEnd", POINTWISE, "plain", "stray write in or around output: bytes 32 to 47"),
        ("Spills", POINTWISE, "views", "not as the layout states, first at output[0, 0, 0, 0, 2]"),
        (
            "LowOnly",
            INT4_NEGATE,
            "inplace",
            "[0, 0], high nibble (logical [0, 1]) expected 7, got -7",
        ),
    ],
)
def test_a_script_sees_padding_and_nibbles(tmp_path, kernels, name, case, mode, words):
    suite = Suite.open(write_suite(tmp_path / "suite", [case]))
    config, [entry] = RunConfig(suite, f"{kernels}:{name}"), select(suite, Filter())
    storing = Backend.load(config.backend).layouts.resolve
    write_case(tmp_path, config, Result(entry, mode, Outcome("fail", phase="run")), storing)
    status, output = replay(tmp_path, config.backend)
    assert status == 1 and words in output
