"""Backends that leave, flood or leak, and a run that is interrupted."""

import json
import os
import re
import resource
import select
import shlex
import subprocess
import sys

import pytest

from checking import backend_file, reported, tvcheck
from hardship import capped, run
from tiny_suites import ADD, ADD_ROW, binary, write_suite

LEAVES = """
    import ctypes, os, sys

    class Mine:
        def __init__(self):
            {constructor}

        def prepare(self, node):
            guilty = node.inputs[0].shape == (2,)
            if guilty:
                {prepare}

            def kernel(inputs, outputs):
                outputs[0][...] = inputs[0] + inputs[1]
                if guilty:
                    {kernel}

            return kernel
"""
EXITS = ["exit(0)", "os._exit(0)", "ctypes.CDLL(None).exit(0)"]
ADDS = """
    import os, resource, time
    kept = []
    {}

    def run(node, inputs):
        {}
        return inputs[0] + inputs[1]
"""
MIB = 1 << 20
ROWS = [
    binary("add", size, {"ones": ([1] * size, [2] * size, [3] * size)}) for size in range(1, 13)
]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("pair"), [ADD_ROW, ADD])


def leaving(folder, place, how):
    lines = dict.fromkeys(("constructor", "prepare", "kernel"), "pass") | {place: how}
    return "--backend", backend_file(folder, LEAVES.format(**lines), "Mine"), "--mode=plain"


@pytest.mark.parametrize("how", EXITS)
def test_an_exit_in_the_constructor_is_a_backend_that_does_not_load(pair, tmp_path, how):
    result = tvcheck(pair, *leaving(tmp_path, "constructor", how))
    assert (result.exit_code, "cannot be loaded" in result.stderr) == (2, True)


@pytest.mark.parametrize("how", EXITS)
@pytest.mark.parametrize(("place", "phase"), [("prepare", "prepare"), ("kernel", "run")])
def test_an_exit_in_a_call_is_that_cases_crash(pair, tmp_path, place, phase, how):
    result, report = reported(tmp_path, pair, *leaving(tmp_path, place, how))
    found = [(each["status"], each.get("phase")) for each in report["results"]]
    assert (result.exit_code, found) == (1, [("crash", phase), ("pass", None)])


def test_a_flood_is_cut_short_and_costs_no_result(pair, tmp_path):
    flood = "os.write(1, b'x' * 10**7); print('y' * 10**7)"
    done = run("tvcheck", pair, "-j1", "--backend", backend_file(tmp_path, ADDS.format("", flood)))
    assert done.status == 0 and "printed 8 MiB; the rest is not shown" in done.output
    assert 8 * MIB < len(done.output) < 9 * MIB


def test_an_endless_flood_is_a_timeout(tmp_path):
    flood = "while True: os.write(2, b'x' * 10**6); time.sleep(0.02)"
    suite, backend = write_suite(tmp_path / "s", [ADD]), ADDS.format("", flood)
    words = "-j1", "--mode=plain", "--timeout=0.5", "--backend", backend_file(tmp_path, backend)
    done = run("tvcheck", suite, *words)
    assert (done.status, "no answer within 0.5 s" in done.output) == (1, True)


def test_a_backend_runs_on_while_nobody_reads_what_it_prints(pair, tmp_path):
    os.mkfifo(signal := tmp_path / "signal")
    chatty = f"print('x' * 10**6); node.inputs[0].shape == (2, 3) and open('{signal}', 'w').close()"
    backend = backend_file(tmp_path, ADDS.format("", chatty))
    command = [sys.executable, "-m", "tvcheck", pair, "-j1", "--mode=plain", "--backend", backend]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        listener = subprocess.run(["cat", signal], timeout=50, check=True)
        with signal.open("r+b", buffering=0):
            process.communicate()
    assert (listener.returncode, process.returncode) == (0, 0)


def test_ctrl_c_ends_both_workers_and_what_they_started_and_marks_each_report(tmp_path):
    start = f"""
    import subprocess
    os.dup2(os.open("{tmp_path}/alive", os.O_WRONLY), 99)
    helper = subprocess.Popen(["sleep", "1000"], pass_fds=[99])
    """
    stop = "inputs[0].size == 12 and (os.kill(os.getppid(), 2), time.sleep(1000))"
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    reports = [f"--{kind}={tmp_path}/r.{kind}" for kind in ("json", "junit", "html")]
    backend = "--backend", backend_file(tmp_path, ADDS.format(start, stop)), "--mode=plain"
    done = run("tvcheck", write_suite(tmp_path / "s", ROWS), "-j2", *backend, *reports)
    # It ends when no process holds it any more.
    assert select.select([alive], [], [], 60)[0] and os.read(alive, 1) == b""
    os.close(alive)
    assert done.status == 130 and json.loads((tmp_path / "r.json").read_text())["partial"]
    assert re.search(r'name="not_run" value="[1-9]', (tmp_path / "r.junit").read_text())
    for text in (done.output, (tmp_path / "r.html").read_text()):
        assert "not run (interrupted)" in text


def within(mebibytes, folder, backend, cases=ROWS, jobs=1):
    """The command's end and its results, as under `ulimit -m`."""
    suite, report = write_suite(folder / "suite", cases), folder / "report.json"
    words = suite, "-j", jobs, "--mode=plain", "--backend", backend, "--json", report
    done = run("tvcheck", *words, under=[(capped, resource.RLIMIT_RSS, mebibytes * MIB)])
    return done, json.loads(report.read_text())["results"] if report.exists() else []


def test_a_steady_leak_is_held_within_the_allowance_and_blames_no_case(tmp_path):
    # Past the allowance it waits, so it harms no machine if it is not stopped.
    leak = "kept.append(b'x' * 2**23); len(kept) > 16 and time.sleep(1000)"
    done, results = within(128, tmp_path, backend_file(tmp_path, ADDS.format("", leak)))
    assert (done.status, [each["status"] for each in results]) == (0, ["pass"] * len(ROWS))
    assert done.output.count("the backend may have a leak") == 1


@pytest.mark.parametrize("leak", ["kept.append(bytes(2**25))", "kept.append(strict(2**25))"])
def test_a_leak_that_meets_the_systems_limit_blames_no_case(tmp_path, leak):
    start = """
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + 2**29,) * 2)

    def strict(size):
        try:
            return bytes(size)
        except MemoryError:
            os.kill(os.getpid(), 9)
    """
    done, results = within(10**6, tmp_path, backend_file(tmp_path, ADDS.format(start, leak)))
    assert (done.status, [each["status"] for each in results]) == (0, ["pass"] * len(ROWS))
    assert "may have a leak" in done.output


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_call_that_takes_too_much_by_itself_is_the_only_crash(tmp_path, jobs):
    hog = "inputs[0].size == 2 and (kept.append(b'x' * 2**27), time.sleep(1000))"
    backend = backend_file(tmp_path, ADDS.format("", hog))
    done, results = within(128, tmp_path, backend, ROWS[:3], jobs)
    assert (done.status, [each["status"] for each in results]) == (1, ["pass", "crash", "pass"])
    assert results[1]["message"] == "out of memory: it took over 128 MiB"


def test_memory_that_a_runner_takes_counts_too(tmp_path):
    hog = [sys.executable, "-IS", "-c", "kept = b'x' * 2**27; input()"]
    done, _ = within(128, tmp_path, f"exec:{shlex.join(hog)}")
    assert (done.status, "cannot be loaded: out of memory" in done.output) == (2, True)


def test_a_case_that_is_too_large_for_the_machine_is_not_the_backends_fault(tmp_path):
    ones = memoryview(bytes([1]) * 2**22)
    large = binary("maximum", "large", {"ones": (ones, ones, ones)}, "int8")
    backend = backend_file(tmp_path, ADDS.format("", "kept.append(b'x' * 2**27); time.sleep(1000)"))
    done, results = within(128, tmp_path, backend, [large])
    assert (done.status, results) == (2, [])
    assert f"not enough memory for the case {large.id}" in done.output
