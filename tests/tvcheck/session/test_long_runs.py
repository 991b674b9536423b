"""Going on with an interrupted run, and merging shards."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from checking import started, tvcheck
from shaky_backend import shaky_project
from tiny_suites import ADD, write_suite

# It notes each operator that it meets, and can kill the command at the last, which has two cases.
WATCHED = """
import os
shaky = run

def run(node, inputs):
    with open("met", "a") as file:
        print(node.op, file=file)
    if node.op == "clamp" and os.path.exists("deadly"):
        os.remove("deadly")
        while open("r.json.journal").read().count('"task"') < 6:
            pass
        os.kill(os.getppid(), 9)
    return shaky(node, inputs)
"""
BACKEND = "--backend", "mine.py:run", "--mode", "plain"


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A whole run, a killed one, and two shards."""
    folder = tmp_path_factory.mktemp("long")
    shaky_project(folder)
    write_suite(folder / "other", [ADD])
    with (folder / "mine.py").open("a") as file:
        file.write(WATCHED)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        tvcheck(*BACKEND, "--json=whole.json", "--html=whole.html")
        for index in (1, 2):
            tvcheck(*BACKEND, f"--shard={index}/2", f"--json={index}.json")
        Path("deadly").touch()
        command = [sys.executable, "-m", "tvcheck", *BACKEND, "-j1", "--json=r.json", "--html=r"]
        assert started(command).returncode == -9
        Path("met").unlink()
    return folder


@pytest.fixture(autouse=True)
def copy(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "copy"))


def test_a_killed_run_goes_on_from_a_torn_journal_to_the_same_reports():
    with Path("r.json.journal").open("a") as file:
        file.write('{"task": [[3, 0], "pla')
    assert tvcheck(*BACKEND, "--json=r.json", "--html=r.html", "--resume").exit_code == 1
    assert set(Path("met").read_text().split()) == {"clamp"}
    assert Path("r.json").read_text() == Path("whole.json").read_text()
    pages = [Path(name).read_text().partition("<main>")[2] for name in ("r.html", "whole.html")]
    assert pages[0] == pages[1] != ""
    assert not list(Path().glob("*.journal"))


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ("other", "suite"),
        ("--backend=cpu", "backend"),
        ("--op=add", "selection"),
        ("--mode=repeat", "set of modes"),
        ("--timeout=5", "--timeout"),
        ("--require=PRO-FP", "--require"),
    ],
)
def test_another_setting_starts_afresh(other, words):
    result = tvcheck(*BACKEND[2 * (words == "backend") :], other, "--json=r.json", "--resume")
    assert f"starting afresh, since that run had another {words}" in result.stderr
    assert not json.loads(Path("r.json").read_text())["partial"]


def test_a_run_that_cannot_start_keeps_the_journal():
    before = Path("r.json.journal").read_bytes()
    assert tvcheck("--backend=mine.py:gone", "--json=r.json", "--resume").exit_code == 2
    assert Path("r.json.journal").read_bytes() == before


def test_a_damaged_line_is_named():
    journal = Path("r.json.journal")
    journal.write_text(journal.read_text().replace('"fail"', '"fine"'))
    line = journal.read_text().partition('"fine"')[0].count("\n") + 1
    assert f"journal:{line}:1: damaged" in tvcheck(*BACKEND, "--json=r.json", "--resume").stderr


def test_resuming_needs_a_report():
    assert "add --json FILE" in tvcheck(*BACKEND, "--resume").stderr


def test_the_merge_applies_known_failures_and_finds_stale_ones():
    Path("k").write_text(
        "- {reason: a, op: [add, greater], status: [fail, crash]}\n- {reason: b, op: sub}"
    )
    result = tvcheck("--merge=2.json", "--merge=1.json", "--expect=k")
    assert (result.exit_code, "k:2: it matches no failure" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--merge=1.json", "no report is of shard 2/2"),
        ("--merge=1.json --merge=2.json --merge=1.json", "shard 1/2 is in 1.json too"),
        ("--merge=1.json --merge=whole.json", "another number of shards"),
        ("other --merge=1.json --merge=2.json", "another suite"),
        ("--merge=mine.py", "not a report"),
        ("--merge=1.json --op=add", "leave out --op"),
    ],
)
def test_a_wrong_set_of_shards_is_refused(arguments, words):
    result = tvcheck(*arguments.split())
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"partial": True}, "cut short"),
        ({"results": []}, "it lacks add/"),
        ({"backend": {"name": "cpu", "options": {}, "description": ""}}, "another backend"),
        ({"require": ["PRO-FP"]}, "another --require"),
        ({"modes": ["repeat"]}, "another set of modes"),
        ({"selection": None}, "--rerun-failed"),
    ],
)
def test_a_shard_that_does_not_fit_is_refused(change, words):
    Path("2.json").write_text(json.dumps(json.loads(Path("2.json").read_text()) | change))
    result = tvcheck("--merge=1.json", "--merge=2.json")
    assert (result.exit_code, words in result.stderr) == (2, True), result.stderr
