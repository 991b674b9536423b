"""In the mode concurrent, threads meet at the first calls of a fresh process."""

import shlex
from pathlib import Path

import pytest

from checking import backend_file, reported, tvcheck
from sweeps import write_sweep
from tiny_suites import ADD, CLAMP_NARROW, CLAMP_WIDE, GREATER, write_suite
from tvcheck.session import batches
from tvcore.suite.reader import Suite
from tvcore.suite.selection import Filter, select

BACKENDS = """
    import os, threading, time
    from tvcheck.backends.cpu import Cpu

    class Logged(Cpu):
        modes = {"repeat", "concurrent"}

        def prepare(self, node):
            right = super().prepare(node)
            return lambda inputs, outputs: self.run(node, right, inputs, outputs)

        def run(self, node, right, inputs, outputs):
            with open("calls", "a") as file:
                alone = threading.current_thread() is threading.main_thread()
                print(os.getpid(), node.op, alone, file=file)
            right(inputs, outputs)

    class Lazy(Logged):
        offset = None

        def run(self, node, right, inputs, outputs):
            if node.op == "clamp" and self.offset is None:
                self.offset = 1
                time.sleep(0.3)
                self.offset = 0
            right(inputs, outputs)
            if node.op == "clamp":
                outputs[0][...] += self.offset
"""


@pytest.fixture
def suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_suite(tmp_path / "suite", [ADD, CLAMP_NARROW, CLAMP_WIDE, GREATER])


def calls_by_process():
    found = {}
    for line in Path("calls").read_text().splitlines():
        process, op, alone = line.split()
        found.setdefault(process, []).append((op, alone == "True"))
    return list(found.values())


def test_no_filter_or_shard_changes_which_cases_are_first_calls(tmp_path):
    suite = Suite.open(write_sweep(tmp_path, ("double", "twice")))

    def chosen(**filters):
        return {entry.id for entry in select(suite, Filter(**filters)) if entry.is_first_call}

    whole = chosen()
    assert 4 < len(whole) < 20
    assert whole == chosen(shard=(1, 2)) | chosen(shard=(2, 2))
    assert whole == chosen(ops=("double",)) | chosen(text="twice/")
    assert all(chosen(text=id) == {id} for id in whole)


def test_each_batch_of_first_calls_has_a_fresh_process(suite, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_CASES_A_FRESH_PROCESS", 2)
    result = tvcheck(suite, "--backend", backend_file(tmp_path, BACKENDS, "Logged"))
    assert "PASS: 12 pass" in result.stdout
    first, second = calls_by_process()
    assert set(first) == {("add", False), ("greater", False)}
    assert second[0] == ("clamp", False) and ("add", True) in second


@pytest.mark.slow
@pytest.mark.parametrize("option", ["-j2", "--fail-fast"])
def test_a_race_on_first_use_fails_one_case_and_its_rerun(suite, tmp_path, option):
    backend = backend_file(tmp_path, BACKENDS, "Lazy")
    _, report = reported(tmp_path, suite, "--backend", backend, option, "--repro", "out")
    [failure] = [result for result in report["results"] if result["status"] != "pass"]
    assert (failure["op"], failure["mode"]) == ("clamp", "concurrent")
    [group] = report["groups"]
    assert group["reproducer"]["confirmed"]
    assert tvcheck(*shlex.split(group["rerun"])[1:]).exit_code == 1
