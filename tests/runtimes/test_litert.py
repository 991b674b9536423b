"""The backend litert, on the pinned ai-edge-litert."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from checking import check, tvcheck
from runtime_runs import ROOT, passes
from tiny_suites import array, binary, binary_node, operand
from tvcheck.backends.litert import LiteRT
from tvcore import Node, Operand
from worked_examples import b, constant, example, i8, i16, i32

pytestmark = pytest.mark.tools

FINDINGS = sorted((ROOT / "examples/findings/litert").glob("*_*_*.py"))
XNNPACK_OPS = """
    abs add avg_pool2d ceil clamp concat conv2d cos depthwise_conv2d exp floor gemmlowp graph
    identity log matmul max_pool2d maximum minimum mul negate pad quantized_add quantized_mul
    quantized_sub reciprocal reduce_max reduce_min reduce_sum reshape resize rsqrt sigmoid sin
    slice sub tanh transpose transpose_conv2d
    attention gelu grouped_conv2d linear quantized_conv2d reduce_mean softmax
""".split()  # noqa: SIM905
FUSED_WITHOUT_A_KERNEL = {
    "attention",
    "group_norm",
    "layer_norm",
    "rms_norm",
    "rope",
    "silu",
    "swiglu",
}
ONE = constant("int8", 1)
SCALES = {"input1_scale": 0.5, "input1_zp": 0, "input2_scale": 0.25, "input2_zp": 0}


def passes_of(target, folder, suite):
    options = "--option", f"target={target}", "--mode=plain,repeat"
    return passes(folder, suite, f"litert-{target}", *options)


def test_xnnpack_has_no_failure_on_the_smoke_tier_but_the_known_ones(tmp_path, smoke):
    counts, others = passes_of("xnnpack", tmp_path, smoke)
    assert set(counts) >= set(XNNPACK_OPS) and counts.total() >= 450
    assert others >= {"conv3d", "select", "cast"}  # The delegate does not take these.


def test_the_built_in_kernels_have_no_failure_but_the_known_ones(tmp_path, smoke):
    counts, others = passes_of("builtin", tmp_path, smoke)
    assert set(counts) >= {"quantized_conv2d", "quantized_softmax"}
    others -= {"block_matmul", "gguf_matmul", "mx_quantize"}
    assert others - FUSED_WITHOUT_A_KERNEL == {"assert_equal_shape", "clz", "erf", "fft2d"}
    assert counts.total() >= 1900 and not FUSED_WITHOUT_A_KERNEL & set(counts)


def test_a_node_that_the_delegate_leaves_is_unsupported_only_under_xnnpack():
    case = binary("add", "pair", {"a": ([1, 2], [3, 4], [4, 6]), "b": ([0, 5], [0, 5], [0, 10])})
    outcome = check(LiteRT(), case)
    assert outcome.status == "unsupported"
    assert outcome.message == "the XNNPACK delegate does not take ADD"
    assert check(LiteRT("builtin"), case).status == "pass"


@pytest.mark.parametrize(("target", "right"), [("xnnpack", True), ("builtin", False)])
def test_the_target_chooses_the_kernels(target, right):
    rows = {"overflow": ([3e38], [3e38], [np.inf])}  # The built-in kernels clamp it.
    outcome = check(LiteRT(target), binary("add", "one", rows, "float32"))
    assert outcome.status == ("pass" if right else "fail")


@pytest.mark.parametrize(
    ("target", "name"),
    [("xnnpack", "XNNPACK"), ("builtin", "built-in kernels"), ("reference", "reference kernels")],
)
def test_each_target_follows_new_weights_with_several_threads(target, name):
    zero = Operand("zp", (1,), "float32", array([0], "float32"))
    shapes = {"input": (1, 1, 2, 1), "weight": (1, 1, 2, 1), "bias": (1,)}
    inputs = (*(operand(*each, "float32") for each in shapes.items()), zero, zero)
    attrs = {"pad": [0, 0, 1, 0], "stride": [1, 1], "dilation": [1, 1]}
    node = Node("conv2d", attrs, inputs, (operand("output", (1, 1, 2, 1), "float32"),))
    backend = LiteRT(target, threads="2")
    kernel, output = backend.prepare(node), np.empty((1, 1, 2, 1), np.float32)
    for weight, right in ([10, 100], [100.5, 210.5]), ([-1, 1], [1.5, 1.5]):
        x, w = np.float32([[1, 2], weight]).reshape(2, 1, 1, 2, 1)
        kernel([x, w, np.float32([0.5]), zero.value, zero.value], [output])
        assert output.ravel().tolist() == right
    assert backend.describe() == f"LiteRT 2.4.1, {name}, 2 threads"


def test_a_missing_kernel_is_unsupported_and_any_other_error_is_not():
    with pytest.raises(NotImplementedError, match="Type BFLOAT16 is unsupported by op Add"):
        LiteRT("builtin").prepare(binary_node("add", [2], "bfloat16"))
    wrong_size = Node("reshape", {}, (operand("input1", [4]),), (operand("output", [3]),))
    with pytest.raises(RuntimeError, match="RESHAPE") as raised:
        LiteRT("builtin").prepare(wrong_size)
    assert raised.type is RuntimeError


@pytest.mark.parametrize(
    ("option", "remedy"),
    [("target=gpu", "use xnnpack, builtin, reference"), ("threads=0", "give 1 to 256")],
)
def test_a_bad_option_names_the_good_values(smoke, option, remedy):
    result = tvcheck(smoke.folder, "--backend", "litert", "--option", option)
    assert result.exit_code == 2 and remedy in result.output


def test_the_missing_extra_is_named():
    code = (
        "import sys; sys.modules['ai_edge_litert'] = None\n"
        "from tvcheck.backends.litert import LiteRT; LiteRT()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "UserError" in result.stderr and 'pip install ".[litert]"' in result.stderr


@pytest.mark.parametrize(
    ("worked", "wrong"),
    [
        (example("matmul", [i8([[[3]]]), i8([[[5]]]), ONE, ONE], i32([[[8]]])), 15),
        (example("negate", [i8([3]), ONE, ONE], i8([-1])), -3),
        # 2 * 0.5 is more than 3 * 0.25.
        (example("quantized_greater", [i16([2]), i16([3])], b([True]), **SCALES), False),
    ],
    ids=["matmul", "negate", "quantized_greater"],
)
def test_the_adapter_does_not_work_round_a_kernel_that_ignores_quantisation(worked, wrong):
    assert worked.run(LiteRT("builtin"))[0].item() == wrong


def test_each_kernel_decides_whether_int16_may_have_a_zero_point():
    attrs = SCALES | {"input1_zp": 3, "output_scale": 1, "output_zp": 0}
    add, divide = (
        example(f"quantized_{op}", [i16([11]), i16([4])], i16([right]), **attrs)
        for op, right in {"add": 5, "div": 4}.items()
    )
    divide.check(divide.run(LiteRT("builtin")))
    with pytest.raises(NotImplementedError, match="zero_point != 0"):
        add.run(LiteRT("builtin"))


def test_the_expectations_name_the_scripts():
    text = "".join(path.read_text() for path in ROOT.glob("expectations/litert-*.yaml"))
    named = set(re.findall(r"(?:builtin|xnnpack)_\w+", text))
    assert named == {script.stem for script in FINDINGS}


def is_certain(finding):
    """XNNPACK picks its kernels by the CPU, and some faults are in those for plain AVX-512."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    depends = re.search("float16|matmul|sigmoid", finding)
    return not depends or ("avx512f" in flags and "avx512_fp16" not in flags)


@pytest.mark.parametrize("script", FINDINGS, ids=lambda script: script.stem)
def test_each_finding_shows_its_fault(script, tmp_path):
    command = [sys.executable, "-B", script]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert re.fullmatch(r"right .*\nactual .*\n", result.stdout), result.stderr
    assert result.returncode == 1 or (result.returncode == 0 and not is_certain(script.stem))
