"""Builds and exports that are killed or interrupted, or meet another."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import count

import pytest

from building import DOUBLING, build, files_of, tvgen, write_spec
from hardship import run, signalled_at
from tiny_suites import ADD_ROW, GREATER, RECIPROCAL, write_suite
from tvcore.suite.reader import Suite

ONE_CASE = DOUBLING.replace("[2, 3]", "[2]")
ENDS = {signal.SIGKILL: -signal.SIGKILL, signal.SIGINT: 130}
# It says when it has been reached, and then takes for ever.
ENDLESS = """
import os, time

def reference(input1, input2):
    os.write(1, b"reached\\n")
    time.sleep(1000)
"""


def specs(folder, *ops):
    folder.mkdir()
    for op in ops:
        write_spec(folder, ONE_CASE.replace("add", op), f"{op}.yaml")
    return folder, "--tier=smoke"


def state_of(folder):
    """The whole suite that the folder holds, if it holds one."""
    if not (folder / "manifest.json").exists():
        return None
    suite = Suite.open(folder)
    suite.verify(suite.parts)
    return suite.parts


def stopped_at_each_step(how, start, folder, *words):
    """Run tvgen on a copy of `start`, stopped one step later each time, until it gets through."""
    for step in count():
        shutil.rmtree(folder, ignore_errors=True)
        if start:
            shutil.copytree(start, folder)
        done = run("tvgen", *words, "-o", folder, under=[(signalled_at, step, how, folder)])
        if done.status == 0:
            assert step > 10
            return
        assert done.status == ENDS[how], done.output
        yield step


@pytest.mark.slow
@pytest.mark.parametrize("how", ENDS)
@pytest.mark.parametrize("replaces", [False, True])
def test_a_build_that_is_stopped_at_any_step_leaves_one_whole_suite(tmp_path, replaces, how):
    # One operator stays, one goes and one comes.
    old = build(tmp_path / "old", *specs(tmp_path / "a", "add", "sub")) if replaces else None
    wanted = specs(tmp_path / "b", "add", "bitwise_or")
    new, folder, states = build(tmp_path / "new", *wanted), tmp_path / "out", []
    for _ in stopped_at_each_step(how, old and old.folder, folder, "build", *wanted, "-j1"):
        states.append(state_of(folder))
        build(folder, *wanted)
        assert files_of(folder) == files_of(new.folder)
    assert list(dict.fromkeys(states)) == [old and old.parts, new.parts]


@pytest.mark.slow
@pytest.mark.parametrize("how", ENDS)
def test_an_export_that_is_stopped_at_any_step_is_whole_or_has_no_index(tmp_path, how):
    suite = write_suite(tmp_path / "suite", [GREATER, RECIPROCAL])
    old, new, folder = tmp_path / "old", tmp_path / "new", tmp_path / "out"
    words = "export", suite, "--format=npy", "--op=reciprocal"
    assert tvgen("export", suite, "--format=npy", "--op=greater", "-o", old).exit_code == 0
    assert tvgen(*words, "-o", new).exit_code == 0
    for step in stopped_at_each_step(how, old, folder, *words):
        hidden = shutil.ignore_patterns(".*")
        shown = files_of(shutil.copytree(folder, tmp_path / f"shown{step}", ignore=hidden))
        assert shown in (files_of(old), files_of(new)) or not (folder / "export.json").exists()
        assert tvgen(*words, "-o", folder).exit_code == 0
        assert files_of(folder) == files_of(new)


@pytest.mark.parametrize("content", [b"", b"\xff"])
def test_a_suite_whose_manifest_is_ruined_can_be_rebuilt(tmp_path, content):
    (write_suite(tmp_path / "out", [ADD_ROW]) / "manifest.json").write_bytes(content)
    assert build(tmp_path / "out", *specs(tmp_path / "specs", "sub")).parts[0].op == "sub"


def test_a_folder_whose_files_only_look_like_parts_is_left_alone(tmp_path):
    (mine := tmp_path / "out" / "logs" / "0123456789abcdef.jsonl").parent.mkdir(parents=True)
    mine.write_text("mine")
    result = tvgen("build", *specs(tmp_path / "specs", "add"), "-o", tmp_path / "out")
    assert (result.exit_code, mine.read_text()) == (2, "mine")


@contextmanager
def endless_build(folder):
    """A build with two workers, in a process group of its own, as a shell would start it."""
    (folder / "endless.py").write_text(ENDLESS)
    for op in "abcde":
        text = ONE_CASE.replace("op: add", f"op: {op}\nref: endless.py:reference")
        write_spec(folder, text, f"{op}.yaml")
    start = "import signal, tvgen.cli; signal.signal(2, signal.default_int_handler)"
    words = "build", folder, "--tier=smoke", "-j2", "-o", folder / "out"
    with subprocess.Popen(
        [sys.executable, "-c", f"{start}; tvgen.cli.main()", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_a_second_build_is_turned_away_and_ctrl_c_ends_the_first_with_its_workers(tmp_path):
    before = files_of(write_suite(tmp_path / "out", [ADD_ROW]))
    with endless_build(tmp_path) as first:
        assert first.stdout.readline() == b"reached\n"
        second = tvgen("build", "--op=dim", "-o", tmp_path / "out")
        assert (second.exit_code, "another build is writing here" in second.stderr) == (2, True)
        os.killpg(first.pid, signal.SIGINT)
        # The pipes end only when every worker has let go of them.
        assert first.communicate(timeout=60)[1] == b"interrupted\n"
    assert (first.returncode, files_of(tmp_path / "out")) == (130, before)


def test_ctrl_c_as_each_worker_starts_prints_one_word(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\nif '--multiprocessing-fork' in sys.orig_argv: os.killpg(0, 2)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with endless_build(tmp_path) as process:
        assert process.communicate(timeout=60)[1] == b"interrupted\n"
    assert (process.returncode, (tmp_path / "out").exists()) == (130, False)


def test_no_worker_outlives_a_build_that_is_killed(tmp_path):
    with endless_build(tmp_path) as process:
        assert process.stdout.readline() == b"reached\n"
        process.kill()
        assert b"Traceback" not in process.communicate(timeout=60)[1]


def test_a_reference_that_exits_is_no_finished_build(tmp_path):
    (tmp_path / "mine.py").write_text("import sys\ndef reference(a, b): sys.exit(0)")
    spec = write_spec(tmp_path, ONE_CASE + "ref: mine.py:reference")
    result = tvgen("build", spec, "-j1", "-o", tmp_path / "out")
    assert (result.exit_code, "raised SystemExit" in result.stderr) == (2, True)
