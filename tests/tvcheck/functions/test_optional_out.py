"""A function with `out=None` has two ways to be called, and a result that it returns."""

import subprocess
import sys

import pytest

from checking import reported
from decorated import load, outcomes, statuses, write
from tiny_suites import ADD, ADD_ROW, write_suite

BOTH_WAYS = """
    @tvcheck.kernel(modes=["views", "concurrent", "inplace"])
    def add(x, y, {}out=None):
        if out is None:
            return {}
        return np.add(x, {}, out=out)
"""


@pytest.mark.parametrize("star", ["", "*, "])
@pytest.mark.parametrize("mode", ["plain", "repeat", "concurrent", "views"])
def test_each_way_is_judged(tmp_path, mode, star):
    def phase_of_failure(returned, added):
        backend = load(tmp_path, BOTH_WAYS.format(star, returned, added))
        [outcome] = outcomes(backend, [ADD], mode)
        return outcome.phase if outcome.failed else None

    assert phase_of_failure("x + y", "y") is None
    assert phase_of_failure("x - y", "y").endswith(", without out")
    assert "without" not in phase_of_failure("x + y", "-y")


def test_the_way_without_out_meets_strides(tmp_path):
    dense = "np.lib.stride_tricks.as_strided(x, strides=np.empty_like(y, order='C').strides) + y"
    backend = load(tmp_path, BOTH_WAYS.format("", dense, "y"))
    assert [outcomes(backend, [ADD], mode)[0].failed for mode in ("plain", "views")] == [0, 1]


def test_a_function_that_learns_its_type_from_out_keeps_it(tmp_path, smoke):
    source = """
        @tvcheck.kernel(types={"a": "int8"}, batched=True)
        def matmul(a, b, out=None):
            return np.matmul(a, b, out=out, dtype=None if out is None else out.dtype)
    """
    assert statuses(load(tmp_path, source), smoke).keys() == {"pass"}


@pytest.mark.parametrize(
    ("returned", "is_wrong"),
    [("x", True), ("x + y", False), ("out[:]", False), ("0", False), ("out, x", False)],
)
def test_a_returned_tensor_like_out_must_hold_the_result(tmp_path, returned, is_wrong):
    source = f"@tvcheck.kernel\ndef add(x, y, out):\n    out[:] = x + y\n    return {returned}"
    [outcome] = outcomes(load(tmp_path, source), [ADD])
    assert outcome.failed == is_wrong == ("returned other values" in outcome.message)


def test_the_reproducer_calls_it_without_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(tmp_path / "vectors", [ADD, ADD_ROW])
    write(tmp_path, BOTH_WAYS.format("", "x - y", "y"))
    reported(tmp_path, "mine.py", "--mode=plain", "--repro=repro", "--experiments=0")
    script = [sys.executable, "repro/1-add/repro.py"]
    assert subprocess.run(script, capture_output=True).returncode == 1
    write(tmp_path, BOTH_WAYS.format("", "x + y", "y"))
    assert subprocess.run(script, capture_output=True).returncode == 0
