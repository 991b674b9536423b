"""Right backends pass, however they order, fuse or flush their arithmetic."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import right_backends
from operator_table import required_results
from right_backends import FORMULAS, SUMMING, Forward
from right_sums import Arithmetic, forward
from tvgen.build.job import Job
from tvgen.plan.choices import Settings
from tvgen.plan.planner import plan
from tvgen.spec.catalog import Catalog

pytestmark = pytest.mark.slow

SUMMERS = ["Forward", "Backward", "Pairwise", "InBlocks", "Fused"]
FLUSHERS = ["FlushInputs", "FlushOutputs", "FlushAll"]
PROGRAMS = Path(sys.executable).parent


def build(folder, *options):
    command = [PROGRAMS / "tvgen", "build", "-o", folder, "-j", "1", *options]
    subprocess.run(command, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def dot_product_cases():
    """The standard tier's cases that have TOSA's data sets, with those sets alone."""
    ops = "matmul,depthwise_conv2d,reduce_sum,fft2d,rfft2d"
    job = Job(Catalog.open([]), tuple(ops.split(",")), Settings(hints=False))
    cases = []
    for spec in job.specs:
        # Only explicit cases get those sets.
        for _, case in job.cases(spec, (p for p in plan(spec, job.settings) if p.stated)):
            if case and (data := [d for d in case.data if d.name.startswith("dot_product")]):
                cases.append(replace(case, data=tuple(data)))
    assert {case.op for case in cases} == set(ops.split(","))
    return cases


def outputs(backend, node, inputs):
    arrays = [np.empty(each.shape, each.dtype) for each in node.outputs]
    backend.prepare(node)(inputs, arrays)
    return arrays


def failures(backend, cases):
    return [
        (case.id, data.name)
        for case in cases
        for data in case.data
        for expected, actual in zip(
            data.outputs, outputs(backend, case.subject, data.inputs), strict=True
        )
        if not expected.accepts(actual).all() or expected.spread(actual)
    ]


@pytest.mark.parametrize("name", [*SUMMERS, "Formulas", *FLUSHERS])
def test_a_right_backend_passes_the_smoke_tier(name, smoke, tmp_path):
    ops = [] if name in FLUSHERS else [*(SUMMING if name in SUMMERS else FORMULAS), "graph"]
    command = [PROGRAMS / "tvcheck", smoke.folder, f"--backend={right_backends.__file__}:{name}"]
    command += ["-j", "1", "--json", tmp_path / "report.json", *(f"--op={op}" for op in ops)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    results = required_results(smoke, json.loads((tmp_path / "report.json").read_text())["results"])
    assert {each["status"] for each in results} == {"pass"}
    assert {each["op"] for each in results} >= {*ops, "graph"}


@pytest.mark.parametrize("name", [*SUMMERS, "Formulas", "FlushAll"])
def test_a_right_backend_meets_the_limits_on_variance_and_bias(name, dot_product_cases):
    assert failures(getattr(right_backends, name)(), dot_product_cases) == []


def test_each_way_of_summing_gives_other_bits(dot_product_cases):
    case = next(case for case in dot_product_cases if case.id.startswith("matmul/float32"))
    backends = (getattr(right_backends, name)() for name in SUMMERS)
    results = {outputs(each, case.subject, case.data[-1].inputs)[0].tobytes() for each in backends}
    assert len(results) == len(SUMMERS)


def test_a_sum_that_drops_its_last_term_fails(dot_product_cases):
    backend = Forward()
    backend.arithmetic = Arithmetic(lambda add, term, count: forward(add, term, count - 1))
    cases = [case for case in dot_product_cases if case.op == "matmul"]
    assert {id for id, _ in failures(backend, cases)} == {case.id for case in cases}
