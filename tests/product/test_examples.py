import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from building import build, build_text, cases_of

ROOT = Path(__file__).parents[2]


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
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "specs.md").read_text(), re.DOTALL)
    whole = [block for block in blocks if block.startswith(("op:", "extends:", "graph:"))]
    assert len(whole) == 3
    for block in whole:
        assert build_text(tmp_path, block, "--tier", "smoke")
