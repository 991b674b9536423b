import os
import select
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from xml.etree import ElementTree

import pytest

from checking import backend_file, reported, tvcheck
from tiny_suites import ADD, ADD_ROW, EVERYTHING, write_suite
from tvcore.suite import selection
from tvcore.suite.reader import Suite

COMMAND = [sys.executable, "-c", "from tvcheck.cli import main; main()"]
ADDS = """
    import ctypes, os, sys, time

    def run(node, inputs):
        if node.op != "add":
            raise NotImplementedError
        if inputs[0].shape == (2,) and inputs[0][0] < 0:
            {}
        return inputs[0] + inputs[1]
"""


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("it's a suite"))


def failures(report):
    return [each for each in report["results"] if each["status"] not in ("pass", "unsupported")]


def test_cpu_passes_each_mode_that_applies_in_suite_order(suite, tmp_path):
    result, report = reported(tmp_path, suite, "--backend", "cpu", "-j3")
    assert result.exit_code == 0 and "PASS: 59 pass; 12 cases" in result.stdout
    # Four nodes run in 7 modes and four in 6, three graphs in 2, and the invalid node in 1.
    assert report["summary"] == {"pass": 59, "fail": 0, "crash": 0, "timeout": 0, "unsupported": 0}
    ids = [each["id"] for each in report["results"]]
    assert list(dict.fromkeys(ids)) == [case.id for case in EVERYTHING]
    assert report["results"][0] == {"id": ADD.id, "op": "add", "mode": "plain", "status": "pass"}
    assert report["results"][-1]["op"] == "graph" and "add" in report["results"][-1]["ops"]
    assert report["suite"]["digest"] == Suite.open(suite).digest and not report["partial"]


def test_a_mismatch_is_explained_and_its_command_reruns_it(suite, tmp_path):
    backend = backend_file(tmp_path, ADDS.format("return inputs[0]"))
    result, report = reported(tmp_path, suite, "--backend", backend, "--op", "add,clamp")
    assert result.exit_code == 1
    for line in (
        "FAIL add: 1 of 4 cases",
        "smallest  add/int32/2, mode plain",
        'data set "signs"',
        "first output[0]: expected 2, got -1",
        "worst output[1]: expected -2, got 2",
        "concurrent, strided, views, inplace, validate (not promised by the backend)",
        "unsupported 2 cases: clamp 2",
    ):
        assert line in result.stdout
    first = failures(report)[0]
    assert (first["expected"], first["actual"], first["wrong"]) == ("2", "-1", 2)
    assert first["rerun"] in result.stdout
    assert reported(tmp_path, *shlex.split(first["rerun"])[1:])[1]["results"] == [first]


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("ctypes.string_at(0)", "crash", "died of SIGSEGV (at {}:7)"),
        ("os._exit(0)", "crash", "exited with status 0"),
        ("sys.exit(0)", "crash", "SystemExit: 0 (at {}:7)"),
        ("time.sleep(1000)", "timeout", "no answer within 1 s (at {}:7)"),
    ],
)
def test_a_death_costs_one_case_and_is_named(fault, status, message, suite, tmp_path):
    backend = backend_file(tmp_path, ADDS.format(fault))
    options = "--op", "add", "--timeout", 1 if status == "timeout" else 60
    result, report = reported(tmp_path, suite, "--backend", backend, *options)
    assert (result.exit_code, report["summary"]["pass"]) == (1, 6)
    found = [(each["id"], each["mode"], each["status"], each["data"]) for each in failures(report)]
    assert found == [(ADD_ROW.id, mode, status, "signs") for mode in ("plain", "repeat")]
    assert failures(report)[0]["message"].endswith(message.format(tmp_path / "mine.py"))


def test_a_backend_that_supports_nothing_exits_1(suite, tmp_path):
    backend = backend_file(tmp_path, "def run(node, inputs): raise NotImplementedError")
    result = tvcheck(suite, "--backend", backend)
    assert result.exit_code == 1 and "nothing passed, 22 unsupported" in result.stdout


def test_fail_fast_stops_and_marks_the_report(suite, tmp_path):
    backend = backend_file(tmp_path, "def run(node, inputs): return inputs[0]")
    result, report = reported(tmp_path, suite, "--backend", backend, "--fail-fast")
    assert (result.exit_code, len(report["results"]), report["partial"]) == (1, 1, True)


def test_junit_holds_any_message_and_the_terminal_gets_no_control_code(suite, tmp_path):
    backend = backend_file(tmp_path, ADDS.format(r'raise OSError("<a>&]]>\0\x1b[2J\udcff é")'))
    result = tvcheck(suite, "--backend", backend, "--op=add,clamp", "--junit", tmp_path / "j.xml")
    root = ElementTree.parse(tmp_path / "j.xml").getroot()
    # The thirteenth says that nothing ran under --op clamp.
    assert (root.get("tests"), root.get("errors"), root.get("failures")) == ("13", "2", "1")
    assert len(root.findall("testsuite/testcase/skipped")) == 4
    for text in (root.find(".//error").get("message"), result.stdout):
        assert r"OSError: <a>&]]>\x00\x1b[2J\udcff é" in text


def test_every_report_names_the_tolerances(suite, tmp_path):
    own, junit = tmp_path / "own.yaml", tmp_path / "junit.xml"
    own.write_text("add: {int32: {absolute: 1}}\nclamb: {ulp: 1}")
    backend = backend_file(tmp_path, ADDS.format("return inputs[0] + inputs[1] + 1"))
    options = "--op", "add", "--tolerances", own, "--junit", junit
    result, report = reported(tmp_path, suite, "--backend", backend, *options)
    assert result.exit_code == 0 and "2 results passed only thanks to them" in result.stdout
    assert 'own.yaml:2:1: not used here: unknown operator "clamb"; did you' in result.output
    assert report["tolerances"]["rules"][0] == {"op": "add", "type": "int32", "absolute": 1}
    assert {each["id"] for each in report["results"] if each.get("tolerated")} == {ADD_ROW.id}
    root = ElementTree.parse(junit).getroot()
    assert "add int32: absolute 1" in root.find(".//property[@name='tolerances']").get("value")
    assert len(root.findall(".//system-out")) == 2


def test_shape_values_are_printed_with_a_dump(suite, tmp_path):
    result = tvcheck(suite, "--backend", "cpu", "-k", "chain", "--dump-intermediates", tmp_path)
    assert result.stdout.count("small: length = [2]") == 1


def test_a_module_is_found_in_the_current_folder_and_may_print(suite, tmp_path):
    backend_file(tmp_path, ADDS.format("print('noise' * 100_000); os.write(1, b'\\xff')"))
    command = [*COMMAND, suite, "--backend", "mine:run", "--op", "add", "-j1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"noise" in done.stderr and b"noise" not in done.stdout


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        ({"text": "int32/2x"}, ["add/int32/2x3"]),
        ({"text": "add/int32/2"}, ["add/int32/2"]),
        ({"ops": ("graph",)}, ["graph/chain", "graph/loop", "graph/counter"]),
        ({"ops": ("greater", "while_loop")}, ["greater/int32/2", "graph/loop"]),
        ({"profiles": ("PRO-FP",)}, ["add/float32/3", "reciprocal/float32/2"]),
        ({"ops": ("add",), "shard": (2, 2)}, ["add/int32/2", "add/float32/3"]),
    ],
)
def test_options_select_cases(wanted, ids, suite):
    entries = selection.select(Suite.open(suite), selection.Filter(**wanted))
    assert [entry.id for entry in entries] == ids


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--op cond_if", "no such cases"),
        ("--mode plian", 'unknown mode "plian"; did you mean "plain"?'),
        ("--mode inplace --op clamp", "give --mode of plain, repeat"),
        ("-k nothing", 'no id holds "nothing"'),
        ("--shard 0/2", "expected I/N"),
        ("--shard 13/13", "use at most 12 shards"),
        ("--timeout 0", "above 0"),
        ("--json {}/missing/report.json", "cannot write here"),
        ("--junit {}", "this is a folder"),
        ("--json {0}/same --junit {0}/same", "the same file"),
        ("--tolerances {}/missing.yaml", "missing.yaml: No such file"),
        ("--sanitize --device 0", "leave out --device"),
        ("--backend cpus", 'unknown backend "cpus"; did you mean "cpu"?'),
        ("--html {0}/same --json {0}/same", "the same file"),
        ("--backend {}/missing.py:run", "missing.py: no such file"),
        ("--backend no_such_module:run", "No module named 'no_such_module'"),
    ],
)
def test_bad_options_exit_2_with_the_cause(options, message, suite, tmp_path):
    backend = [] if "--backend" in options else ["--backend", "cpu"]
    result = tvcheck(suite, *backend, *options.format(tmp_path).split())
    assert result.exit_code == 2 and message in result.output


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def ran(): ...", 'unknown function or class "run"; did you mean "ran"?'),
        ("def run(:", "mine.py:1)"),
        ("class run:\n def __init__(self): 1 // 0", "ZeroDivisionError"),
        ("class run: ...", "no method prepare"),
        ("class run: prepare = modes = ['plan']", 'unknown mode "plan"'),
        ("import os; os.abort()", "died of SIGABRT"),
    ],
)
def test_a_backend_that_cannot_be_loaded_exits_2(source, message, suite, tmp_path):
    result = tvcheck(suite, "--backend", backend_file(tmp_path, source))
    assert result.exit_code == 2 and message in result.output


def test_a_damaged_part_exits_2_if_it_is_selected(tmp_path):
    [path] = write_suite(tmp_path).glob("clamp/*.safetensors")
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    result = tvcheck(tmp_path, "--backend", "cpu")
    assert result.exit_code == 2 and f"{path}: damaged suite" in result.output
    assert tvcheck(tmp_path, "--backend", "cpu", "--op", "add").exit_code == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(ending, suite, tmp_path):
    # This sleep holds the interpreter's lock.
    hang = "print(os.getpid(), flush=True); ctypes.PyDLL(None).sleep(1000)"
    report = tmp_path / "report.json"
    options = "--backend", backend_file(tmp_path, ADDS.format(hang)), "-j1", "--json", report
    # A test run in the background inherits an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    words = [*COMMAND, suite, *options]
    with subprocess.Popen(words, stderr=subprocess.PIPE, preexec_fn=heed) as command:
        worker = int(command.stderr.readline())
        command.send_signal(ending)
        # The pipe ends when the worker has let go of it too.
        ended = select.select([command.stderr], [], [], 60)[0]
        if not ended:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)
        assert ended and command.stderr.read() == b""
    if ending == signal.SIGINT:
        assert command.returncode == 130 and '"partial": true' in report.read_text()


def test_help_imports_no_runtime():
    code = "import sys, tvcheck.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    runtimes = {"pyopencl", "tosa_tools", "numba", "torch", "onnx", "ai_edge_litert", "iree"}
    assert not runtimes & set(loaded)
    # The diagnosis computes with these, which need only NumPy.
    backends = {name.split(".")[2] for name in loaded if name.startswith("tvcheck.backends.")}
    assert backends.isdisjoint({"opencl", "exec", "ggml", "torch", "litert", "onnxruntime", "iree"})
