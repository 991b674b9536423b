"""The backend iree, on the pinned IREE."""

import platform
import sys

import pytest

import runtime_runs
from checking import check, tvcheck
from operator_table import FUSED
from tiny_suites import ADD, COUNTER, binary_node
from tvcheck.backends.iree import Iree
from tvcheck.backends.iree.compiler import CompileError
from tvcore.errors import UserError
from worked_examples import RESCALE, constant, f32, i8, node_of, ones

pytestmark = pytest.mark.tools

# With AVX2 and no more, every x86 machine tests the same code.
CPU = "x86-64-v3" if platform.machine() == "x86_64" else "host"


def test_the_smoke_tier_has_no_failure_but_the_known_ones(tmp_path, smoke):
    """IREE compiles each node, so this takes a third of them, which has every operator."""
    options = "--option", f"cpu={CPU}", "--shard", "1/3", "--mode", "plain"
    counts, others = runtime_runs.passes(tmp_path, smoke, "iree", *options)
    rest = {op for op in others if not op.startswith("quantized_") and not op.endswith("_shape")}
    fused = {op for op in FUSED if not op.startswith("quantized_")}
    # The tier has at least 1,133 cases that IREE takes.
    assert rest == {"dim", "gemmlowp", *fused} and counts.total() >= 1133 // 3


def test_the_other_modes_hold_on_a_share_of_the_smoke_tier(tmp_path, smoke):
    options = "--option", f"cpu={CPU}", "--shard", "2/90", "--mode=plain,repeat,concurrent"
    counts, _ = runtime_runs.passes(tmp_path, smoke, "iree", *options)
    assert counts.total() >= 3 * 10  # Ten cases, in three modes.


@pytest.fixture(scope="module")
def iree():
    return Iree()


def test_a_graph_is_taken_whole_and_keeps_its_variables(iree):
    class OnlyGraphs:
        prepare, prepare_graph = None, iree.prepare_graph

    assert check(OnlyGraphs(), COUNTER).status == "pass"


def test_the_options_reach_the_compiler_and_the_runtime():
    backend = Iree(target="vmvx", driver="local-task", flags="--iree-opt-level=O2")
    assert backend.describe().startswith("IREE 3.14.0 on local-task")
    assert backend.describe().endswith("backends=vmvx --iree-opt-level=O2")
    assert check(backend, ADD, "concurrent").status == "pass"


FP8 = ones("float8_e5m2", 1, 2, 2, 1)
WINDOW = {"kernel": [2, 2], "stride": [1, 1], "pad": [1, 0, 1, 0]}
INEXACT = RESCALE | {"rounding_mode": "INEXACT_ROUND"}
QUARTER = [constant("int32", 2**30), constant("int8", 32), *[constant("int8", 0)] * 2]


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        (binary_node("my_own", [2]), "unregistered operation 'tosa.my_own'"),
        (binary_node("add_shape", [2], "shape"), "a TOSA shape is a constant"),
        (node_of("mine", [i8([1])], [i8([1])], scale=0.5), "TOSA does not define mine"),
        (node_of("rescale", [i8([1]), *QUARTER], [i8([0])], **INEXACT), "requires extension"),
        (node_of("max_pool2d", [FP8], [FP8], **WINDOW), "legalize operation 'tosa.max_pool2d'"),
    ],
)
def test_what_iree_says_it_lacks_is_unsupported(iree, node, reason):
    with pytest.raises(NotImplementedError, match=reason):
        iree.prepare(node)


def test_any_other_error_of_the_compiler_is_a_failure(iree):
    with pytest.raises(CompileError, match="broadcast"):
        iree.prepare(node_of("add", [f32([1, 2]), f32([1, 2, 3])], [f32([1, 2])]))


@pytest.mark.parametrize(
    ("option", "remedy"),
    [
        ("target=abacus", "llvm-cpu"),
        ("driver=abacus", "local-sync"),
        ("flags=--iree-input-type=none", "fit together"),
        ("flags=--abacus", "iree-compile --help"),
    ],
)
def test_a_bad_option_names_the_good_values(smoke, option, remedy):
    result = tvcheck(smoke.folder, "--backend", "iree", "--option", option)
    assert result.exit_code == 2 and remedy in result.output


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "iree.runtime", None)
    with pytest.raises(UserError, match=r'pip install "\.\[iree\]"'):
        Iree()


def test_the_expectations_name_the_scripts():
    assert runtime_runs.named_findings("iree") == runtime_runs.findings("iree")


@pytest.mark.parametrize("finding", runtime_runs.findings("iree"))
def test_each_finding_shows_its_fault(finding):
    assert runtime_runs.shows_its_fault("iree", finding)
