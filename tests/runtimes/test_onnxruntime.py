"""The backend onnxruntime, on the pinned ONNX Runtime."""

import sys

import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

import runtime_runs
from checking import backend_file, check, tvcheck
from tiny_suites import ADD, CHAIN, LOOP, binary_node
from tvcheck.backends.onnxruntime import OnnxRuntime
from tvcore.errors import UserError
from worked_examples import f32, node_of

pytestmark = pytest.mark.tools

WITHOUT_A_FORM = {
    "arithmetic_right_shift",
    "assert_equal_shape",
    "clz",
    "log2_ceil_shape",
    "log2_floor_shape",
}


def test_the_smoke_tier_has_no_failure_but_the_known_ones(tmp_path, smoke):
    modes = "--mode=plain,repeat,concurrent"
    counts, others = runtime_runs.passes(tmp_path, smoke, "onnxruntime", modes)
    assert others - {"gguf_matmul", "mx_quantize"} == WITHOUT_A_FORM and counts.total() >= 3700
    assert set(counts) >= {"block_matmul", "quantized_conv2d", "quantized_softmax"}


@pytest.mark.parametrize("level", ["none", "basic", "extended", "all"])
def test_nodes_and_whole_graphs_pass_at_each_level(level):
    backend = OnnxRuntime("CPUExecutionProvider", "2", level)
    assert backend.describe().endswith(f"CPUExecutionProvider, threads=2, optimize={level}")
    assert all(callable(backend.prepare_graph(case.subject)) for case in (CHAIN, LOOP))
    assert {check(backend, case).status for case in (ADD, CHAIN, LOOP)} == {"pass"}


def test_the_cpu_does_not_step_in_for_another_provider(monkeypatch):
    def session(model, options, providers, **_):
        assert options.get_session_config_entry("session.disable_cpu_ep_fallback") == "1"
        raise Fail("but fallback to CPU EP has been explicitly disabled by the user.")

    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["NpuExecutionProvider"])
    monkeypatch.setattr("onnxruntime.InferenceSession", session)
    with pytest.raises(NotImplementedError, match="NpuExecutionProvider has no kernel"):
        OnnxRuntime("Npu").prepare(ADD.subject)


def test_a_missing_kernel_is_unsupported_and_any_other_error_is_not():
    with pytest.raises(NotImplementedError, match="Could not find an implementation for Add"):
        OnnxRuntime().prepare(binary_node("add", [2], "bfloat16"))
    with pytest.raises(Exception, match="Incompatible dimensions") as raised:
        OnnxRuntime().prepare(node_of("add", [f32([1, 2]), f32([1, 2, 3])], [f32([1, 2])]))
    assert raised.type is not NotImplementedError


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ("provider=Abacus", "CPU"),
        ("threads=0", "from 1 to 1024"),
        ("accuracy_level=int8", "from 0 to 4"),
        ("optimize=3", "all, basic, extended, none"),
    ],
)
def test_a_bad_option_names_the_good_values(smoke, option, remedy):
    result = tvcheck(smoke.folder, "--backend", "onnxruntime", "--option", option)
    assert result.exit_code == 2 and remedy in result.output


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UserError, match=r'pip install "\.\[onnxruntime\]"'):
        OnnxRuntime()


BESIDE_A_FAULT = """
    from tvcheck.backends.onnxruntime import OnnxRuntime

    class Spoilt(OnnxRuntime):
        def prepare(self, node):
            kernel = OnnxRuntime.prepare(self, node)

            def spoilt(inputs, outputs):
                kernel(inputs, outputs)
                outputs[0][outputs[0] == float("inf")] = 0

            return spoilt
"""


def test_a_known_failure_does_not_cover_another_in_its_data_set(tmp_path, smoke):
    known = runtime_runs.ROOT / "expectations/onnxruntime.yaml"
    options = "-k", "select/float32", "--mode", "plain", "--expect", known
    backend = backend_file(tmp_path, BESIDE_A_FAULT, "Spoilt")
    assert tvcheck(smoke.folder, "--backend", "onnxruntime", *options).exit_code == 0
    result = tvcheck(smoke.folder, "--backend", backend, *options)
    assert result.exit_code == 1 and 'data set "specials"' in result.output


def test_the_expectations_name_the_scripts():
    assert runtime_runs.named_findings("onnxruntime") == runtime_runs.findings("onnxruntime")


@pytest.mark.parametrize("finding", runtime_runs.findings("onnxruntime"))
def test_each_finding_shows_its_fault(finding):
    assert runtime_runs.shows_its_fault("onnxruntime", finding)
