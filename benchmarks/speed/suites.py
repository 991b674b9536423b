"""Whole suites with expected results, beside Arm's generator and reference model."""

import json
import math
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks.speed.rows import Row, run
from tvcore.parallel.processes import CORES
from tvcore.suite.reader import Suite
from tvref.registry import references

_EXTENSIONS = (
    *("bf16", "doubleround", "dynamic", "fft", "fp8e4m3"),
    *("fp8e5m2", "inexactround", "int16", "int4"),
)
# The command of this name would start Python for each test.
_MODEL = files("tosa_tools") / "bin" / "tosa_reference_model"
_ONE_THREAD = {"NUMBA_NUM_THREADS": 1, "OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}


@dataclass(frozen=True)
class _Yield:
    """Elements are those of inputs and outputs. One of Arm's tests is one case and one data set."""

    cpu_seconds: float
    cases: int
    data_sets: int
    elements: int


def suites(folder: Path) -> Iterator[Row]:
    config = json.loads((files("tosa_tools.conformance") / "cts-config_v1.0.json").read_text())
    ops = sorted(op for op in config.keys() & references() if "from_version" not in config[op])
    arm, peer = _arm(folder / "arm", ops), "Arm's generator and model"
    for tier in ("smoke", "standard"):
        ours = _ours(folder / tier, tier, ops)
        name = f"the {tier} tier for {len(ops)} operators"
        target = 30 if tier == "standard" else None
        yield Row(name, ours.cpu_seconds, peer, arm.cpu_seconds, target, "CPU-s")
    for name, field in (("case", "cases"), ("data set", "data_sets"), ("element", "elements")):
        counts = getattr(ours, field), getattr(arm, field)
        rates = counts[0] / ours.cpu_seconds, counts[1] / arm.cpu_seconds
        name = f"each {name}: {rates[0]:,.0f} a second, of {counts[0]:,}"
        peer = f"Arm: {rates[1]:,.0f} a second, of {counts[1]:,}"
        yield Row(name, 1e6 / rates[0], peer, 1e6 / rates[1], unit="µs")


def _ours(folder: Path, tier: str, ops: list[str]) -> _Yield:
    shutil.rmtree(folder, ignore_errors=True)
    words = "--tier", tier, "--op", ",".join(ops), "-j", 1, "-o", folder
    cost, suite = run("tvgen", "build", *words, environment=_ONE_THREAD), Suite.open(folder)
    data_sets = elements = 0
    for part in suite.parts:
        for record in map(suite.read(part).record, range(part.cases)):
            operands = record["node"]["inputs"] + record["node"]["outputs"]
            data_sets += len(record["data"])
            elements += len(record["data"]) * sum(math.prod(each["shape"]) for each in operands)
    return _Yield(cost.cpu_seconds, sum(part.cases for part in suite.parts), data_sets, elements)


def _arm(folder: Path, ops: list[str]) -> _Yield:
    """One operator at a time, since all the tests together fill 11 GB."""
    parts = []
    for op in ops:
        part = _arm_operator(folder, op)
        print(f"Arm's {op}: {part.cpu_seconds:.1f} CPU-s, {part.cases} tests", file=sys.stderr)
        parts.append(astuple(part))
    return _Yield(*map(sum, zip(*parts, strict=True)))


def _arm_operator(folder: Path, op: str) -> _Yield:
    cost = run(
        *("tosa_verif_conformance_generator", "--tosa-version", "1.0.2", "--operators", op),
        *("--extension", *(f"tosa-ext-{name}" for name in _EXTENSIONS), "--output-type", "binary"),
        *("--output-directory", folder / "tests", "--build-directory", folder / "work", "-j", 1),
        environment=_ONE_THREAD,
    )
    tests = sorted((folder / "tests").rglob("desc.json"))
    with ThreadPoolExecutor(CORES) as pool:
        valid = [each for each in pool.map(_expect, tests) if each]
    shutil.rmtree(folder)
    seconds, elements = sum(each[0] for each in valid), sum(each[1] for each in valid)
    return _Yield(cost.cpu_seconds + seconds, len(tests), len(valid), elements)


def _expect(path: Path) -> tuple[float, int] | None:
    """Run the model once on a valid test, as Arm's runner does for its expected results."""
    test = json.loads(path.read_text())
    if test["expected_failure"]:
        return None
    modes = {each["mode"] for each in test["meta"]["compliance"]["tensors"].values()}
    words = "--test_desc", path, "--precise_mode", int(modes != {"EXACT"})
    try:
        cost = run(_MODEL, *words, environment=_ONE_THREAD)
    except subprocess.CalledProcessError:  # Its time is not counted, which favours the peer.
        return None
    arrays = (path.parent / name for name in test["ifm_file"] + test["ofm_file"])
    return cost.cpu_seconds, sum(np.load(each, "r").size for each in arrays if each.exists())
