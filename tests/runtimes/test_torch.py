"""The backend torch, on the pinned PyTorch."""

import runpy
import sys
from contextlib import contextmanager

import pytest
import torch
from numpy.lib.stride_tricks import as_strided

import runtime_runs
from checking import check, with_kernel
from tiny_suites import ADD, array, binary, binary_node
from tvcheck.backends.torch import Torch, settings
from tvcheck.backends.torch.operators.registry import OPERATORS
from tvcheck.backends.torch.tensors import mirrored, shared
from tvcore.errors import UserError
from tvcore.suite.selection import MODES
from worked_examples import example, f32, i32

pytestmark = pytest.mark.tools

WITHOUT_A_FORM = {
    *("assert_equal_shape", "clz", "rescale"),
    *(f"{op}_shape" for op in ("div_ceil", "exp2", "log2_ceil", "log2_floor")),
    *(f"quantized_{op}" for op in ("div", "maximum", "minimum", "sub")),
    # The adapter takes no low-bit operator.
    *("block_matmul", "gguf_matmul", "mx_quantize", "quantized_conv2d", "quantized_softmax"),
}
# oneDNN picks its kernels by the CPU.
DEPEND_ON_THE_CPU = {"bfloat16_conv_spreads_nan", "conv3d_of_one_plane", "strided_bfloat16_conv"}


def test_the_smoke_tier_has_no_failure_but_the_known_ones(tmp_path, smoke):
    counts, others = runtime_runs.passes(tmp_path, smoke, "torch", "--mode", "plain")
    assert others == WITHOUT_A_FORM and counts.total() >= 1500


def test_the_other_modes_hold_on_a_share_of_the_smoke_tier(tmp_path, smoke):
    counts, _ = runtime_runs.passes(tmp_path, smoke, "torch", "--shard", "1/12")
    assert counts.total() >= 450


def test_views_reach_pytorch_as_they_are():
    memory = array(range(12), "float32")
    for view in (memory.reshape(3, 4).T[1:], as_strided(memory, (2, 3), (0, 8))):
        tensor = shared(view)
        assert tensor.data_ptr() == view.ctypes.data
        assert tuple(4 * step for step in tensor.stride()) == view.strides


def test_a_missing_kernel_is_unsupported_and_any_other_error_is_not():
    with pytest.raises(NotImplementedError, match="not implemented for 'Float8_e5m2'"):
        Torch(compile="true").prepare(binary_node("pow", [2], "float8_e5m2"))
    case = binary("pow", "fp8", {"ones": ([1], [1], [1])}, "float8_e5m2")
    assert {check(Torch, case, mode).status for mode in MODES[:-1]} == {"unsupported"}
    with pytest.raises(RuntimeError, match="ZeroDivisionError") as raised:
        example("intdiv", [i32([1]), i32([0])], i32([0])).run(Torch())
    assert raised.type is RuntimeError


@pytest.mark.parametrize("result", [torch.zeros(1), torch.zeros(2, dtype=torch.float64)])
def test_a_result_is_neither_broadcast_nor_converted(monkeypatch, result):
    monkeypatch.setitem(OPERATORS, "identity", lambda x: result)
    with pytest.raises(ValueError, match="PyTorch returned"):
        example("identity", [f32([0, 0])], f32([0, 0])).run(Torch())


def test_every_node_is_compiled_however_many_there_are(monkeypatch):
    graphs, compile = [], torch.compile

    def record(graph, _):
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(torch, "compile", lambda f, **how: compile(f, backend=record, **how))
    backend = Torch(compile="true")
    with torch._dynamo.config.patch(recompile_limit=1, accumulated_recompile_limit=2):
        for size in range(1, 5):
            worked = example("add", [f32([1] * size), f32([2] * size)], f32([3] * size))
            worked.check(worked.run(backend))
    assert len(graphs) == 4 and "compiled" in backend.describe()

    monkeypatch.setitem(OPERATORS, "identity", lambda x: torch._dynamo.graph_break() or x)
    with pytest.raises(torch._dynamo.exc.Unsupported):
        example("identity", [f32([1])], f32([1])).run(backend)


@pytest.mark.parametrize("mode", ["plain", "strided", "views", "inplace"])
def test_a_device_gets_the_layout_and_the_guards(mode):
    def on_a_copy(overruns):
        def kernel(inputs, outputs):
            with mirrored([*inputs, *outputs], torch.device("cpu")) as (a, b, out):
                assert out.data_ptr() != outputs[0].ctypes.data
                assert (out.data_ptr() in (a.data_ptr(), b.data_ptr())) == (mode == "inplace")
                torch.add(a, b, out=out)
                out.as_strided([overruns], [1], out.storage_offset() - 1).add_(1)

        return check(with_kernel(kernel), ADD, mode)

    assert on_a_copy(overruns=0).status == "pass"
    assert "overrun" in on_a_copy(overruns=1).symptoms


@contextmanager
def switched(library, precision):
    before, library.fp32_precision = library.fp32_precision, precision
    try:
        yield
    finally:
        library.fp32_precision = before


def test_the_precision_follows_pytorchs_switches(monkeypatch):
    assert Torch().precision == []
    with switched(torch.backends.mkldnn.matmul, "bf16"):
        assert Torch().precision == ["matmul=bfloat16", "linear=bfloat16", "attention=bfloat16"]
    with switched(torch.backends, "tf32"):
        assert {"conv2d=tf32", "matmul=tf32"} < set(Torch().precision)

    monkeypatch.setattr(settings, "find_device", torch.device)
    declared = Torch("cuda").precision
    assert "conv2d=tf32" in declared and all("conv" in word for word in declared)
    with switched(torch.backends.cudnn.conv, "ieee"), switched(torch.backends.cuda.matmul, "tf32"):
        assert Torch("cuda").precision == ["matmul=tf32", "linear=tf32", "attention=tf32"]


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ({"device": "cuda:99"}, 'no device "cuda:99" here; choose from: cpu'),
        ({"threads": "0"}, "from 1 to 1024"),
        ({"compile": "maybe"}, "false, true"),
    ],
)
def test_a_bad_option_names_the_good_values(option, remedy):
    with pytest.raises(UserError, match=remedy):
        Torch(**option)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match=r'pip install "\.\[torch\]"'):
        Torch()


def test_the_expectations_name_the_scripts():
    assert runtime_runs.named_findings("torch") == runtime_runs.findings("torch")


@pytest.mark.parametrize("finding", runtime_runs.findings("torch"))
def test_each_finding_shows_its_fault(finding, capsys):
    # A process for each would spend seconds on importing PyTorch.
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(runtime_runs.ROOT / f"examples/findings/torch/{finding}.py")
    assert capsys.readouterr().out.startswith("right ")
    assert ended.value.code == 1 or finding in DEPEND_ON_THE_CPU
