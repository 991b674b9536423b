"""What a build records and says about its specs, and about the suite that it replaces."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tvcore.userfiles.spec_sources
from building import build, tvgen, write_spec
from tvcore.suite.reader import Suite
from tvcore.userfiles.spec_sources import changed_specs, own_specs

BASE = "op: twice\nref: twice.py:twice\ntypes: {T: float32}\naccuracy: {ulp: 0.5}\n"
SPEC = 'extends: _base\ninputs: {x: "T[3]"}\noutputs: {y: "T[3]"}\ndata: [random]\n'
STATED = "extends: abs\ncases:\n  - {T: int32, shape: [4]}\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    specs = tmp_path / "project" / "specs"
    specs.mkdir(parents=True)
    monkeypatch.chdir(specs.parent)
    write_spec(specs, BASE, "_base.yaml")
    write_spec(specs, SPEC, "twice.yaml")
    write_spec(specs, STATED, "abs.yaml")
    write_spec(specs, "def twice(x):\n    return 2 * x\n", "twice.py")
    return build(Path("vectors"), "specs")


@pytest.mark.parametrize("name", ["twice.yaml", "_base.yaml", "twice.py", "new.yaml"])
def test_an_edited_or_added_file_is_named(project, name):
    assert changed_specs(project) == ()
    with Path("specs", name).open("a") as file:
        file.write("summary: 1\n")
    assert changed_specs(project) == (f"specs/{name}",)


def test_a_removed_spec_and_a_ruined_one_are_named(project):
    Path("specs/abs.yaml").unlink()
    Path("specs/twice.yaml").write_text("a: [")
    assert changed_specs(project) == ("specs/abs.yaml", "specs/twice.yaml")


def test_comments_and_line_ends_are_no_change(project):
    Path("specs/abs.yaml").write_text(f"# Mine.\n{STATED}", newline="\r\n")
    assert changed_specs(project) == ()


def test_a_rebuild_records_the_specs_as_they_are_now(project):
    Path("specs/abs.yaml").write_text(STATED.replace("4", "5"))
    assert changed_specs(build(Path("vectors"), "specs")) == ()


def test_a_project_takes_its_record_along(project, tmp_path, monkeypatch):
    assert str(tmp_path) not in Path("vectors/sources.json").read_text()
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "other" / "checkout"))
    assert build(Path("again"), Path("specs").resolve()).digest == project.digest
    Path("specs/abs.yaml").write_text(STATED.replace("4", "5"))
    assert changed_specs(Suite.open(Path("vectors"))) == ("specs/abs.yaml",)


def test_a_suite_away_from_its_specs_has_no_changes(project, tmp_path):
    assert changed_specs(Suite.open(shutil.copytree("vectors", tmp_path / "board"))) == ()


def test_a_built_in_spec_that_is_extended_counts(project, monkeypatch):
    copy = shutil.copytree(
        tvcore.userfiles.spec_sources.built_in_folder(), Path("upgrade").resolve()
    )
    monkeypatch.setattr(tvcore.userfiles.spec_sources, "built_in_folder", lambda: copy)
    for name in ("abs", "exp"):
        (copy / "unary" / f"{name}.yaml").write_text("op: other\n")
    assert changed_specs(project) == ("upgrade/unary/abs.yaml",)


@pytest.mark.parametrize("text", [None, "", "[]", '{"suite": "another"}', '{"suite": "DIGEST"}'])
def test_a_missing_or_foreign_record_says_nothing(project, text):
    Path("specs/abs.yaml").unlink()
    Path("vectors/sources.json").unlink()
    if text is not None:
        Path("vectors/sources.json").write_text(text.replace("DIGEST", project.digest))
    assert changed_specs(project) == ()


def test_a_build_names_the_operators_that_it_removes(project):
    assert "removed" not in tvgen("build", "specs", "-j1").stdout
    removed = "removed: the earlier suite's twice, specs/twice.yaml;"
    assert removed in tvgen("build", "specs/abs.yaml", "-j1").stdout


LOOSE = """\
op: abs
types: {T: float32}
vary: {N: [1000]}
inputs: {input1: "T[N]"}
outputs: {output: "T[N]"}
data: [random]
accuracy: {bound: "where(N > 100, 1e9, 0)"}
"""
LONG = "extends: loose\ncases:\n  - {N: 400}\n"


def test_a_dropped_stated_case_is_named_by_every_build(tmp_path):
    write_spec(tmp_path, LOOSE, "loose.yaml")
    alone = tvgen("build", write_spec(tmp_path, LONG), "-o", tmp_path / "out", "-j1")
    assert alone.exit_code == 2
    spec = write_spec(tmp_path, LONG + "  - {N: 4}\n")
    first, again = (tvgen("build", spec, "-o", tmp_path / "out", "-j1") for _ in range(2))
    assert "unchanged" in again.stdout
    for result in (alone, first, again):
        assert "dropped: abs/float32/N=400 (its bound" in result.output


def test_a_case_that_two_specs_state_with_other_data_is_named(tmp_path):
    specs = [write_spec(tmp_path, STATED, name) for name in ("a.yaml", "b.yaml")]
    assert "dropped" not in tvgen("build", *specs, "-o", tmp_path / "out", "-j1").stdout
    write_spec(tmp_path, STATED + "data: [edges, halves]\n", "b.yaml")
    result = tvgen("build", *specs, "-o", tmp_path / "out", "-j1")
    assert "dropped: abs/int32/shape=4 (a.yaml states it with other data)" in result.stdout


@pytest.mark.parametrize(
    ("words", "status"), [("--help", 141), ("list --op dim -j1", 141), ("lint nowhere", 2)]
)
def test_a_closed_pipe_is_no_failed_kernel(words, status):
    reading, writing = os.pipe()
    os.close(reading)
    command = [Path(sys.executable).parent / "tvgen", *words.split()]
    with os.fdopen(writing, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=pipe, check=False).returncode == status


def test_the_first_find_outdates_a_suite_that_would_hold_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suite = build(Path("vectors"), "--op=logical_not", "--tier=smoke")
    assert changed_specs(suite) == () and own_specs(suite, ["logical_not"]) == ([], set())
    Path("tvgen-found").mkdir()
    for op in ("abs", "logical_not"):
        write_spec(Path("tvgen-found"), f"extends: {op}\n", f"{op}_1.yaml")
    assert changed_specs(suite) == ("tvgen-found/logical_not_1.yaml",)


def test_a_new_spec_counts_only_if_the_build_would_have_chosen_it(project):
    chosen = build(Path("chosen"), "specs", "--op=abs")
    for name, text in {"a": "op: abs", "b": "extends: twice", "c": "graph: c", "d": "["}.items():
        write_spec(Path("specs"), text, f"{name}.yaml")
    assert changed_specs(chosen) == ("specs/a.yaml", "specs/d.yaml")
    assert len(changed_specs(project)) == 4
