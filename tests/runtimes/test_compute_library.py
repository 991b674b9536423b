"""examples/compute_library, on Debian's Compute Library 20.08 under qemu."""

import shlex
import subprocess
from dataclasses import replace

import pytest

from arm_examples import ROOT, Example, passes
from checking import reported

pytestmark = pytest.mark.tools

OPS = """
    add sub mul maximum minimum equal greater greater_equal abs negate floor avg_pool2d
    max_pool2d transpose stack gemmlowp quantized_add quantized_sub quantized_mul
    quantized_maximum quantized_minimum quantized_equal quantized_greater
""".split()  # noqa: SIM905

# A function that asks for padding, and then wrongly adds it to its result.
LEAKY = """
struct Leaky : IFunction {
    static Status validate(const ITensorInfo *, const ITensorInfo *) { return {}; }
    void configure(ITensor *input, ITensor *output) {
        from = input, to = output;
        input->info()->extend_padding(PaddingSize(0, 1, 0, 0));
    }
    void run() override { *to->buffer() = from->buffer()[0] + from->buffer()[1]; }
    ITensor *from, *to;
};

int main() {
    uint8_t given = 100, sum = 0;
    tv_tensor in{"in", TV_UINT8, 1, 1, {1}, {1}, &given}, out = in;
    out.data = &sum;
    tv_node node{"leaky", 0, 1, 1, nullptr, &in, &out, nullptr};
    Layer layer(&node);
    layer.add<Leaky>(layer.input(0, DataType::U8), layer.output(DataType::U8));
    for (int poison : {1, 20}) {
        layer.run(&in, &out, poison);
        printf("%d ", sum);
    }
}
"""


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # For any core file.
    return Example("compute_library", tmp_path, ("qemu-aarch64", "-cpu", "cortex-a76"))


def test_the_smoke_tier_has_no_failure_but_the_known_ones(example, smoke):
    result, results = example.check(smoke, OPS, "--mode=plain,repeat,strided,validate")
    assert result.exit_code == 0, result.output
    ran = [each for each in results if each["mode"] == "plain"]
    assert set(passes(ran, "op")) == set(OPS)
    modes = passes(results, "mode")
    assert set(modes) == {"plain", "repeat", "strided", "validate"} and min(modes.values()) >= 220
    invalid = [each for each in results if "/breaks=" in each["id"]]
    assert {"transpose", "stack", "gemmlowp"} <= set(passes(invalid, "op"))


def test_gemmlowp_follows_a_b_that_changes_from_run_to_run(example, smoke, tmp_path):
    runner = [*example.build(ROOT / "examples/compute_library/runner.cpp"), "--variable-b"]
    options = "--backend", f"exec:{shlex.join(runner)}", "--op", "gemmlowp", "--mode", "plain"
    known = ROOT / "expectations/compute-library.yaml"
    result, report = reported(tmp_path, smoke.folder, *options, "--expect", known)
    assert result.exit_code == 0, result.output
    assert report["backend"]["description"].endswith("variable B")
    assert report["summary"]["pass"] >= 10


def test_poison_fills_the_padding_that_a_function_asks_for(example, tmp_path):
    source = tmp_path / "leaky.cpp"
    source.write_text(f'#include "{ROOT}/examples/compute_library/layer.hpp"\n{LEAKY}')
    assert subprocess.check_output(example.build(source), text=True) == "101 120 "


def test_each_finding_shows_its_fault(example):
    found = replace(example, emulator=("qemu-aarch64", "-cpu", "cortex-a53")).findings()
    # These two read memory that is not theirs, so their actual values may vary.
    assert [found.pop(name)[0] for name in ("pool_one_pixel", "gemmlowp_batch_offsets")] == [1, 1]
    assert found == {
        "add_tail_overflows": (1, "right 255, actual 0"),
        "avg_pool_negative": (1, "right -5, actual -4"),
        "floor_large": (1, "right 3000000000, actual 2147483648"),
        "gemmlowp_batches": (1, "right 21, actual 0"),
        "gemmlowp_mixed_signs": (1, "right -1, actual 255"),
        "gemmlowp_overflow": (1, "right 147456, actual 81920"),
        "max_pool_infinity": (1, "right -inf, actual -3.402823466e+38"),
        "quantized_maximum": (1, "right 1, actual 0"),
        "subtract_swapped": (1, "right 2, actual -2"),
        "subtract_truncated": (1, "right 1, actual 0"),
        "unary_output_shape": (1, "right 0, actual 1"),
    }
