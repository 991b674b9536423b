"""A build into an earlier suite."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tvgen.build.batches
import tvref
from building import DOUBLING, build, files_of, write_spec

EXAMPLES = Path(__file__).parents[3] / "examples"
GRAPH = """\
graph: twice
types:
  - {T: int32}
inputs: {x: "T[3]"}
steps:
  - y = add(x, x) -> T[3]
outputs: [y]
limits: {x: -9..9}
"""


@pytest.fixture
def specs(tmp_path):
    (folder := tmp_path / "specs").mkdir()
    write_spec(folder, DOUBLING, "add.yaml")
    write_spec(folder, DOUBLING.replace("op: add\n", ""), "_pair.yaml")
    write_spec(folder, "op: sub\nextends: _pair\n", "sub.yaml")
    write_spec(folder, GRAPH, "twice.yaml")
    build(tmp_path / "suite", folder)
    return folder


@pytest.fixture
def rebuilt(specs, tmp_path, monkeypatch):
    """Builds again, checks the result against a fresh build, and says what was planned."""

    def rebuilt(*words):
        build(tmp_path / "fresh", specs, *words)
        planned, plan = [], tvgen.build.batches.plan
        monkeypatch.setattr(
            "tvgen.build.batches.plan", lambda s, t: planned.append(s.name) or plan(s, t)
        )
        build(tmp_path / "suite", specs, *words)
        assert files_of(tmp_path / "suite") == files_of(tmp_path / "fresh")
        return sorted(planned)

    return rebuilt


@pytest.mark.parametrize(
    ("file", "old", "new", "made"),
    [
        ("add.yaml", "vary:", "# A comment.\nvary:", []),
        ("_pair.yaml", "[2, 3]", "[2, 5]", ["sub"]),
        ("twice.yaml", "-9..9", "-8..8", ["twice"]),
        ("add.yaml", "[2, 3]", "[2, 5]", ["add", "twice"]),
    ],
)
def test_only_what_rests_on_a_changed_spec_is_made_again(specs, rebuilt, file, old, new, made):
    (specs / file).write_text((specs / file).read_text().replace(old, new))
    assert rebuilt() == made


@pytest.mark.parametrize("words", [("--seed", 1), ("--tile", 32), ("--tier", "smoke")])
def test_other_options_make_everything_again(rebuilt, words):
    assert rebuilt(*words) == ["add", "sub", "twice"]


def test_a_damaged_file_is_made_again(rebuilt, tmp_path):
    next((tmp_path / "suite" / "sub").glob("*.safetensors")).write_bytes(b"lost")
    assert rebuilt() == ["sub"]


def test_a_spec_with_its_own_reference_is_always_made_again(specs, rebuilt, tmp_path):
    for name in ("leaky_relu.yaml", "leaky_relu.py"):
        shutil.copy(EXAMPLES / "own_operator" / name, specs)
    build(tmp_path / "suite", specs)
    assert rebuilt() == ["leaky_relu"]


def test_a_change_to_the_reference_makes_everything_again(specs, tmp_path):
    copy = shutil.copytree(Path(tvref.__file__).parent, tmp_path / "tvref")

    def output():
        words = ["-c", "from tvgen.cli import main; main()", "build", specs, "-j1", "-o", "suite"]
        return subprocess.check_output([sys.executable, *words], cwd=tmp_path, text=True)

    assert "unchanged" in output()
    before, binary = files_of(tmp_path / "suite" / "sub"), copy / "operators" / "binary.py"
    binary.write_text(binary.read_text().replace("input1 - input2", "input2 - input1"))
    assert "unchanged" not in output()
    assert files_of(tmp_path / "suite" / "sub") != before
