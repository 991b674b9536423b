"""An operator that is given by a NumPy function beside its kernel."""

import re

import numpy as np
import pytest
import yaml

from checking import tvcheck
from decorated import load, write
from tvcheck.functions.source import ENTRY
from tvcore.errors import UserError

SCALED = """
    import this_stands_for_a_gpu_library as gpu
    from helpers_of_scaled import doubled
    OFFSETS = np.array([1.0, 2.0])

    def make(power):
        def scaled(x: gpu.Tensor, w, gain=0.5, *, name="a", eps) -> gpu.Tensor:
            assert name == "a"
            return doubled(x) ** power * w * gain + OFFSETS[1] + eps
        return scaled

    @tvcheck.kernel(reference=make(2), shapes="[..., C], [C] -> [..., C]", attrs={"eps": [0, 0.5]})
    def mine(x, w, eps):
        return gpu.launch(x)
"""


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, "Tensor = 0", "this_stands_for_a_gpu_library.py")
    write(
        tmp_path, "TWO = 2\ndoubled, other = lambda x: x * TWO, lambda x: x", "helpers_of_scaled.py"
    )
    return tmp_path


def test_the_copy_computes_the_reference_without_the_kernels_imports(folder):
    files = load(folder, SCALED).specs
    assert "gpu" not in files["mine_reference.py"]
    exec(files["mine_reference.py"], copy := {})
    # (2 * 3) ** 2 * 10 * 0.5 + 2 + 0.25
    assert copy[ENTRY](np.array([3.0]), 10, eps=0.25) == [182.25]
    spec = yaml.safe_load(files["mine.yaml"])
    assert (spec["vary"]["eps"], spec["vary"]["gain"]) == ([0.0, 0.5], [0.5])
    assert spec["inputs"] == {"x": "T[*leading_axes, C]", "w": "T[C]"}


def test_only_an_edit_of_the_reference_changes_the_spec(folder):
    before = load(folder, SCALED).specs
    edited = SCALED.replace("gpu.launch(x)", "x").replace(
        "    def make", "    # Why.\n    def make"
    )
    assert load(folder, edited).specs == before
    for old, new in (("make(2)", "make(3)"), ("2.0]", "3.0]"), ("+ eps", "- eps")):
        assert load(folder, SCALED.replace(old, new)).specs != before
    write(folder, "TWO = 3\ndoubled = lambda x: x * TWO", "helpers_of_scaled.py")
    assert load(folder, SCALED).specs != before


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ("'softmax', reference=lambda x: x", "softmax is built in"),
        ("reference=np.tanh", "must be a def or a lambda"),
        ("reference=lambda x, y: x", "give their shapes"),
        ("reference=lambda x: x, shapes='N C'", "cannot read shapes"),
        ("reference=lambda x: x, shapes='[N], [N] -> [N]'", "give one for each"),
        ("reference=lambda x: x, attrs={'k': [1]}", "the reference has no parameter k"),
        ("reference=lambda x, k: x, attrs={'k': [1, 2]}", "it does not take k"),
        ("reference=lambda x, k: x, attrs={'k': ['a']}", "give a list of numbers"),
        ("reference=lambda x: helpers.doubled(x)", "write: from helpers_of_scaled import"),
        ("reference=lambda x: Own.apply(x)", "uses Own, a type that cannot be copied"),
        ("reference=eval('lambda x: x')", "whose source cannot be found"),
    ],
)
def test_a_mistake_is_refused(keywords, words, folder):
    head = "import helpers_of_scaled as helpers\nclass Own: pass\n"
    with pytest.raises(UserError, match=rf"mine\.py:4: mine: .*{re.escape(words)}"):
        load(folder, f"{head}@tvcheck.kernel({keywords})\ndef mine(x): return x")


def test_an_import_of_an_own_module_inside_the_reference_is_refused(folder):
    inside = SCALED.replace('assert name == "a"', "from HOME import pi")
    assert load(folder, inside.replace("HOME", "math")).specs
    with pytest.raises(UserError, match="move it to the top of the file"):
        load(folder, inside.replace("HOME", "helpers_of_scaled"))


@pytest.mark.slow
def test_the_command_builds_for_a_reference_and_not_again_for_an_edited_kernel(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    source = """
        def reference(x, w, eps=1e-6):
            return x / np.sqrt((x * x).sum(-1, keepdims=True) + eps) * w

        @tvcheck.kernel(reference=reference, shapes="[..., C], [C] -> [..., C]", types="float32")
        def l2_norm(x, w, eps):
            return w * x / np.sqrt(np.square(x[..., :None]).sum(-1, keepdims=True) + eps)
    """
    write(tmp_path, source)
    right = tvcheck("mine.py", "--tier=smoke")
    assert right.exit_code == 0 and "building" in right.output, right.output
    write(tmp_path, source.replace(":None", ":8"))
    wrong = tvcheck("mine.py", "--tier=smoke")
    assert wrong.exit_code == 1 and "FAIL l2_norm" in wrong.output
    assert "building" not in wrong.output


def test_a_flag_that_the_kernel_takes_gets_both_values_and_a_number_is_named(folder):
    source = """
        @tvcheck.kernel(reference=lambda x, negate=False, other=True, gain=2.0: x)
        def twice(x, negate, gain): ...
    """
    backend = load(folder, source)
    varied = yaml.safe_load(backend.specs["twice.yaml"])["vary"]
    assert (varied["negate"], varied["other"]) == ([False, True], [True])
    assert backend.target.unchecked_parts() == ["twice with another gain"]


@pytest.mark.parametrize("reference", ["fast", "lambda x: fast(x)"])
def test_a_kernel_is_not_compared_with_itself(folder, reference):
    source = f"def fast(x): return x\ntvcheck.kernel(reference={reference})(fast)"
    with pytest.raises(UserError, match="its reference uses fast, the kernel itself"):
        load(folder, source)


def test_a_kernel_that_calls_its_reference_is_named(folder):
    source = """
        def formula(x): return x
        def helper(x): return helper(x) if x is None else formula(x)
        @tvcheck.kernel(reference=formula)
        def mine(x): return helper(x)
    """
    [gap] = load(folder, source).target.unchecked_parts()
    assert gap == "formula, which mine shares with its reference"
    wrapped = source.replace("reference=formula", "reference=lambda x: formula(x)")
    assert load(folder, wrapped).target.unchecked_parts() == [gap]
