"""The backend ggml, on the pinned build that scripts/test-tools.sh fetches."""

import ctypes
import subprocess
from math import inf, nan

import numpy as np
import pytest

import runtime_runs
from building import build
from checking import check, reported
from tiny_suites import ADD_FLOAT, exact
from tvcheck.backends.ggml import Ggml, library
from tvcheck.backends.ggml.device import Device
from tvcheck.backends.ggml.operators.registry import OPERATORS
from tvcheck.compare.differences import covering
from tvcore.errors import UserError
from worked_examples import ROW, constant, example, f16, f32, i32, tensor, u8

pytestmark = pytest.mark.tools

BUILD = runtime_runs.ROOT / "build/ggml"
LIB = "--option", f"lib={BUILD}"
# The smoke tier lacks the bounds that the backend declares for these.
DECLARED = {"attention", "block_matmul", "gguf_matmul"}
# ggml has so few of their forms that the smoke tier may hold none.
SELDOM = {"avg_pool2d", "pad", "resize"}


@pytest.fixture(scope="module")
def ggml():
    return Ggml(str(BUILD))


@pytest.fixture(scope="module")
def declared(ggml, tmp_path_factory):
    words = "--op", ",".join(DECLARED), "--precision", ",".join(ggml.precision)
    return build(tmp_path_factory.mktemp("ggml") / "suite", "--tier", "smoke", *words)


def test_the_smoke_tier_has_no_failure_but_the_known_ones(tmp_path, smoke):
    ops, known = OPERATORS.keys() - DECLARED, runtime_runs.ROOT / "expectations/ggml.yaml"
    options = "--mode", "plain", "--op", ",".join(ops), "--expect", known
    result, report = reported(tmp_path, smoke.folder, "--backend", "ggml", *LIB, *options)
    assert result.exit_code == 0, result.output
    passed = [row["op"] for row in report["results"] if row["status"] == "pass"]
    assert set(passed) >= ops - SELDOM and len(passed) >= 300


def test_attention_and_the_low_bit_products_hold_as_declared(tmp_path, declared):
    counts, _ = runtime_runs.passes(tmp_path, declared, "ggml", *LIB, "--mode", "plain")
    assert counts.keys() == DECLARED and counts.total() >= 30


def test_the_other_modes_hold_on_threads_and_without_flash(tmp_path, declared):
    options = "--option", "threads=2", "--option", "flash=false", "--shard", "1/8"
    counts, _ = runtime_runs.passes(tmp_path, declared, "ggml", *LIB, *options)
    assert counts["attention"] >= 10


def resized(mode, scale, offset, border, values):
    operands = [
        constant("shape", 1, 1, *scale),
        *(constant("shape", 0, n) for n in (offset, border)),
    ]
    return example("resize", [f32([0, 4], ROW), *operands], f32(values, ROW), mode=mode)


def block_product(weight, scales, block, total):
    """The row of activations is 127 at the first and the last place of the first block."""
    row = np.zeros(weight.shape)
    row[0, [0, block - 1]] = 127
    return example("block_matmul", [f16(row), weight, scales], f16([[total]]), block=block)


def ends(type, first, last, block, depth=32):
    return tensor(type, [[first, *[0] * (block - 2), last, *[0] * (depth - block)]])


WORKED = {
    "pad": example(
        "pad", [f32([1, 2]), constant("shape", 2, 1), constant("float32", 0)], f32([0, 0, 1, 2, 0])
    ),
    "mean": example(
        "avg_pool2d",
        [f32([1, 2, 6], ROW)],
        f32([1.5, 4], ROW),
        kernel=[1, 2],
        stride=[1, 1],
        pad=[0] * 4,
    ),
    "nearest": resized("NEAREST_NEIGHBOR", (4, 2), -1, 1, [0, 0, 4, 4]),
    "between centres": resized("BILINEAR", (4, 2), -1, 1, [0, 1, 3, 4]),
    "between corners": resized("BILINEAR", (2, 1), 0, 0, [0, 2, 4]),
    "Q4_0": block_product(ends("uint4", 15, 3, 32), f16([[0.5]]), 32, 127 * (7 - 5) / 2),
    "Q8_0": block_product(ends("uint8", 255, 3, 32), f16([[-2]]), 32, 127 * (127 - 125) * -2),
    "MXFP4": block_product(
        ends("float4_e2m1", 6, -1.5, 32), tensor("float8_e8m0", [[2]]), 32, 127 * 9
    ),
    "NVFP4": block_product(
        ends("float4_e2m1", 6, -2, 16, 64), tensor("float8_e4m3", [[-1.5, 1, 1, 1]]), 16, 127 * -6
    ),
}


@pytest.mark.parametrize("name", WORKED)
def test_the_rarer_forms_give_results_worked_by_hand(ggml, name):
    WORKED[name].check(WORKED[name].run(ggml))


def test_what_the_device_does_not_support_is_declined(ggml, monkeypatch):
    monkeypatch.setattr(Device, "supports", lambda self, operation: False)
    with pytest.raises(NotImplementedError, match=r"CPU does not support EXP\(f32\)"):
        ggml.prepare(example("exp", [f32([0])], f32([1])).node)


def test_an_abort_on_what_it_supports_is_an_error_in_its_own_words(ggml):
    with pytest.raises(
        RuntimeError, match=r"supports SOFT_MAX\(f16\): ops.cpp:\d+: fatal"
    ) as raised:
        ggml.prepare(example("softmax", [f16([0])], f16([1]), axis=0).node)
    assert raised.type is RuntimeError


def overrunning(g, a, b):
    """Add, with a kernel that writes one byte past its result."""
    result, compute = g.op("add", g.view(a), g.view(b)), g.device.compute

    def compute_and_overrun(graph):
        del g.device.compute
        compute(graph)
        ctypes.memset(result.data + g.api.nbytes(result), 0x5A, 1)

    if a.any():  # Not while the node is prepared.
        g.device.compute = compute_and_overrun
    return result


def test_the_guards_of_an_output_reach_the_kernel(ggml, monkeypatch):
    monkeypatch.setitem(OPERATORS, "add", overrunning)
    assert "overrun" in check(ggml, ADD_FLOAT).symptoms


def test_an_intermediate_result_has_guards_too(ggml, monkeypatch):
    monkeypatch.setitem(OPERATORS, "add", lambda g, a, b: g.op("dup", overrunning(g, a, b)))
    assert "wrote outside the result of ADD(f32, f32)" in check(ggml, ADD_FLOAT).message


def test_a_weight_goes_to_the_extra_buffer_type_that_takes_it(ggml, monkeypatch):
    # This build has no repacking kernels, so the usual buffer type stands in.
    asked, allocate = [], Device.allocate
    monkeypatch.setattr(ggml._device, "_extra_types", [ggml._device.buffer_type])
    monkeypatch.setattr(
        Device, "allocate", lambda self, *words: asked.append(words[1]) or allocate(self, *words)
    )
    block = u8([[0, 0x3C, *[1] * 32]])
    worked = example("gguf_matmul", [f32([[127] * 32]), block], f32([[4064]]), format="Q8_0")
    worked.check(worked.run(ggml))
    assert asked[-1] == 34
    assert "CPU_REPACK" in Ggml(str(BUILD)).describe()
    assert "CPU_REPACK" not in Ggml(str(BUILD), repack="false").describe()


def blind_query(*values):
    operands = [
        f32([0, 0], (1, 1, 2, 1)),
        *[f32([3], (1, 1, 1, 1))] * 2,
        f32([-inf, 0], (1, 1, 2, 1)),
    ]
    return example("attention", operands, f32([0, 3], (1, 1, 2, 1)), causal=False), *values


NANS = {"nan_mode": "PROPAGATE"}
# A node, values that a stated difference covers, and faults beside them.
STATED = {
    "a NaN": (
        example("clamp", [f32([nan, 9])], f32([nan, 2]), min_val=1.0, max_val=2.0, **NANS),
        [2, 2], [3, 2], [2, 1],
    ),
    "equal maxima": (example("argmax", [f32([[5, 1, 5]])], i32([0]), axis=1, **NANS), [2], [1]),
    "a half": (example("cast", [f32([2.5, 2.4])], i32([2, 2])), [3, 2], [1, 2], [3, 3]),
    "the table": (
        example("gelu", [f32([1, 11])], f32([0.841192, 11]), approximate="TANH"),
        [0.8413, 11], [0.843, 11], [0.841192, 11.001],
    ),
    "no key": blind_query([nan, 3], [3, 3], [nan, nan]),
}  # fmt: skip


@pytest.mark.parametrize("name", STATED)
def test_a_difference_does_not_cover_a_fault_beside_it(ggml, name):
    worked, allowed, *faulty = STATED[name]
    (right,), (output,) = worked.expected, worked.node.outputs

    def is_stated(values):
        wrong = exact(right, output.type), np.array(values, right.dtype).reshape(right.shape)
        return covering(ggml.differences(worked.node, worked.inputs), {0: wrong}) is not None

    assert is_stated(allowed) and not any(map(is_stated, faulty))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"lib": ""}, "needs --option lib=DIR"),
        ({"lib": str(BUILD / "include")}, "found no libggml-base"),
        ({"device": "Abacus0"}, 'no device "Abacus0" here; choose from: .*CPU'),
        ({"threads": "0"}, "from 1 to"),
        ({"flash": "maybe"}, "--option flash"),
    ],
)
def test_a_bad_option_is_refused(options, words):
    with pytest.raises(UserError, match=words):
        Ggml(**{"lib": str(BUILD)} | options)


def test_a_build_that_cannot_be_driven_is_refused(tmp_path, monkeypatch):
    (tmp_path / "libggml-base.so").write_text("no library")
    with pytest.raises(UserError, match="cannot load"):
        Ggml(str(tmp_path))
    command = ["gcc", "-shared", "-xc", "-", "-o", tmp_path / "libggml-base.so"]
    subprocess.run(command, input=b"int nothing;", check=True)
    with pytest.raises(UserError, match="has no function ggml_version; the backend needs ggml 0"):
        Ggml(str(tmp_path))
    monkeypatch.setattr(library, "_OLDEST", (0, 13))
    with pytest.raises(UserError, match=r"is ggml 0\.12\.0; the backend needs ggml 0\.13 or later"):
        Ggml(str(BUILD))


FINDINGS = [name for name in runtime_runs.findings("ggml") if name != "one_op"]


def test_the_expectations_name_the_scripts():
    assert sorted(runtime_runs.named_findings("ggml")) == FINDINGS


@pytest.mark.parametrize("finding", FINDINGS)
def test_each_finding_shows_its_fault(finding):
    assert runtime_runs.shows_its_fault("ggml", finding)
