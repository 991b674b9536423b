import os
import subprocess
import sys

import pytest

from building import DOUBLING, build, cases_of, files_of, tvgen, write_spec
from tvcore.suite.writer import staging

SOME = ("--tier", "smoke", "--op", "add,matmul,dim")
COMMAND = [sys.executable, "-c", "from tvgen.cli import main; main()", "build"]


def test_builds_are_the_same_bytes_at_any_number_of_workers(tmp_path):
    build(tmp_path / "one", *SOME)
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    subprocess.run([*COMMAND, *SOME, "-j2", "-o", tmp_path / "two"], check=True, env=environment)
    assert files_of(tmp_path / "one") == files_of(tmp_path / "two")


def test_other_specs_change_no_case(tmp_path):
    alone = build(tmp_path / "alone", "--tier", "smoke", "--op", "matmul")
    assert set(alone.parts) < set(build(tmp_path / "among", *SOME).parts)


def test_the_seed_changes_values_and_no_ids(tmp_path):
    spec = write_spec(tmp_path, DOUBLING)
    first, second = (cases_of(build(tmp_path / seed, spec, "--seed", seed)) for seed in "12")
    assert [case.id for case in first] == [case.id for case in second]
    values = [
        [d.inputs[0].tolist() for case in each for d in case.data] for each in (first, second)
    ]
    assert values[0] != values[1]


def test_a_rebuild_leaves_nothing_of_the_old_suite_but_the_users_files(tmp_path):
    build(tmp_path, *SOME)
    (tmp_path / "notes.txt").write_text("mine")
    build(tmp_path, "--tier", "smoke", "--op", "dim")
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"dim", "manifest.json", "sources.json", "notes.txt"}


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_a_folder_that_is_no_suite_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    result = tvgen("build", *SOME, "-o", tmp_path)
    assert (result.exit_code, "is not a suite" in result.stderr) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


def test_a_failed_build_leaves_the_old_suite_whole(tmp_path):
    build(tmp_path / "out", *SOME)
    before = files_of(tmp_path / "out")
    spec = write_spec(tmp_path, DOUBLING.replace("-100..100", "2**30..2**30"))
    assert tvgen("build", spec, "-o", tmp_path / "out").exit_code == 2
    assert files_of(tmp_path / "out") == before


def test_two_builds_cannot_share_a_folder(tmp_path):
    with staging(tmp_path):
        result = tvgen("build", *SOME, "-o", tmp_path)
    assert (result.exit_code, "another build is writing here" in result.stderr) == (2, True)


def test_list_and_show_agree_with_the_build(tmp_path):
    spec = write_spec(tmp_path, DOUBLING)
    cases = cases_of(build(tmp_path / "out", spec))
    assert tvgen("list", spec).stdout.split() == [case.id for case in cases]
    first, second = cases[-1].data[0].inputs
    shown = "".join(tvgen("show", cases[-1].id, spec).stdout.split())
    assert "".join(f"expected output = {(first + second).tolist()}".split()) in shown
