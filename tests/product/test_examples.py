import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from building import build, build_text, cases_of
from checking import tvcheck

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_an_operator_of_ones_own_works_outside_the_tree(tmp_path):
    folder = shutil.copytree(ROOT / "examples" / "own_operator", tmp_path / "mine")
    lines = re.findall(r"^    (tv.*)", (folder / "README.md").read_text(), re.MULTILINE)
    runs = [
        subprocess.run(
            [Path(sys.executable).parent / program, *words],
            cwd=folder,
            capture_output=True,
            text=True,
        )
        for program, *words in map(shlex.split, lines)
    ]
    assert [each.returncode for each in runs] == [0, 0, 1]
    assert "expected nan" in runs[2].stdout


def test_own_shapes_give_just_that_case(tmp_path):
    (case,) = cases_of(build(tmp_path, ROOT / "examples" / "own_shapes"))
    assert case.subject.inputs[0].shape == (1, 96, 96, 3)
    assert case.subject.outputs[0].shape == (1, 48, 48, 16)


def test_the_specs_in_the_manual_build(tmp_path):
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("specs.md", "models.md"))
    blocks = re.findall(r"```yaml\n(.*?)```", pages, re.DOTALL)
    whole = [block for block in blocks if block.startswith(("op:", "extends:", "graph:"))]
    assert len(whole) == 4
    for block in whole:
        assert build_text(tmp_path, block, "--tier", "smoke")


ABS = """
kernel void abs4(global const float *x, global float *y, int n)
{
    int i = get_global_id(0) * 4;
    if (i + 4 <= n) vstore4(fabs(vload4(0, x + i)), 0, y + i);
    else for (; i < n - 1; i++) y[i] = fabs(x[i]);
}
"""
CALL = """
entry: abs4
op: abs
types: float32
args: [input1, output, output.size]
global: round_up(ceil_div(output.size, 4), 16)
local: 16
"""


def test_a_planted_tail_fault_leads_from_the_smoke_tier_to_its_cause(tmp_path, smoke):
    (kernels := tmp_path / "mine").mkdir()
    (kernels / "abs.cl").write_text(ABS)
    (kernels / "abs.yaml").write_text(CALL)
    first = tvcheck(smoke.folder, "--kernels", kernels, "--op", "abs")
    assert first.exit_code == 1 and "more cases may show a condition" in first.output
    second = tvcheck(build(tmp_path / "all", "--op", "abs").folder, "--kernels", kernels)
    assert "input.size is not a multiple of 4\n" in second.output
    assert "after its last full tile of 4" in second.output and "hint" not in second.output
