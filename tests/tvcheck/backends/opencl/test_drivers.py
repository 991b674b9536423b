"""The smoke tier on a second driver, and with subnormals flushed."""

import math
from pathlib import Path

import pytest

from building import cases_of
from checking import reported
from operator_table import required_results

pytestmark = pytest.mark.tools

RUSTICL = Path(__file__).parents[4] / "build" / "rusticl" / "vendors"


def others(smoke, folder):
    """The backend's description, and the results that are no pass."""
    _, report = reported(folder, smoke.folder, "--backend=opencl", "--mode=plain")
    assert report["summary"]["pass"] > 2000 and not report["partial"]
    results = required_results(smoke, report["results"])
    return report["backend"]["description"], [each for each in results if each["status"] != "pass"]


def test_smoke_passes_with_subnormals_flushed(smoke, tmp_path, monkeypatch):
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-cl-denorms-are-zero")
    description, found = others(smoke, tmp_path)
    assert description.endswith("with subnormals flushed") and found == []


def test_on_rusticl_only_its_own_limit_on_loops_fails_smoke(smoke, tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(RUSTICL))
    monkeypatch.setenv("RUSTICL_ENABLE", "llvmpipe")
    monkeypatch.setenv("TVCHECK_DEVICE", "rusticl")
    description, found = others(smoke, tmp_path)
    assert "which wrongly ends a loop after 65,5" in description
    assert found and all(each["symptoms"] == ["values"] for each in found)
    for each in found:
        (case,) = (case for case in cases_of(smoke, each["op"]) if case.id == each["id"])
        # The limit counts the turns of all loops, of which a few are not over elements.
        assert math.prod(case.subject.inputs[0].shape) > 65_000, each
