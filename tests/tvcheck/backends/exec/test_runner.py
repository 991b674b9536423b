"""The C runner, built natively under AddressSanitizer and for aarch64 under qemu."""

import os
import select
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from checking import check, reported
from tiny_suites import (
    ADD,
    ADD_INVALID,
    ADD_ROW,
    CLAMP_NARROW,
    GREATER,
    array,
    operand,
    write_suite,
)
from tvcheck.backends.exec import messages
from tvcheck.backends.exec.backend import Exec
from tvcheck.backends.exec.frames import frame
from tvcheck.cli import starters
from tvcheck.results.outcome import OutcomeError
from tvcore import Node, Operand
from tvcore.formats import C_HEADER
from tvcore.suite.selection import MODES

pytestmark = pytest.mark.tools

RUNNER = Path(starters.__file__).with_name("c")
STRICT = "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread"
# Stands for ssh: it passes bytes and no signals, and the runner has a session of its own.
REMOTE = "sh -c 'setsid -w \"$@\"; exit 255' ssh"


def build(folder, compiler, *options):
    program = folder / "the runner"
    sources = Path(__file__).with_name("planted.c"), RUNNER / "tvrunner.c"
    subprocess.run(
        [compiler, *STRICT, *options, "-I", C_HEADER.parent, *sources, "-o", program], check=True
    )
    return shlex.quote(str(program))


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    options = "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover"
    return build(tmp_path_factory.mktemp("native"), "gcc", *options)


@pytest.fixture(scope="module")
def recovering(tmp_path_factory):
    options = "-g", "-fsanitize=address,undefined", "-fsanitize-recover=all"
    program = build(tmp_path_factory.mktemp("recovering"), "gcc", *options)
    return f"env ASAN_OPTIONS=halt_on_error=0 {program}"


@pytest.fixture(scope="module")
def aarch64(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aarch64")
    return f"qemu-aarch64 {build(folder, 'aarch64-linux-gnu-gcc', '-static', '-O1')}"


@pytest.fixture(params=["native", "aarch64"])
def runner(request):
    return request.getfixturevalue(request.param)


def reason(backend, node):
    with pytest.raises(OutcomeError) as raised:
        backend.prepare(node)
    return str(raised.value)


def test_a_right_runner_passes_in_every_mode_and_leaks_nothing(runner, tmp_path, capfd):
    suite = write_suite(tmp_path / "suite")
    backend = f"exec:{runner} right 'my $board; `x`'"
    result, report = reported(tmp_path, suite, "--backend", backend, "--op", "add,clamp")
    assert result.exit_code == 0 and report["backend"]["description"] == "my $board; `x`"
    passed = [each["mode"] for each in report["results"] if each["status"] == "pass"]
    # Three adds in seven modes, two clamps in six, and validate on the float and the invalid add.
    assert set(passed) == set(MODES) and len(passed) == 3 * 7 + 2 * 6 + 2
    assert capfd.readouterr().err == "runner's stray output: Welcome to the board\n"


@pytest.mark.parametrize(
    ("fault", "mode", "status", "words"),
    [
        ("unwritten", "plain", "fail", "1 of 6 elements"),
        ("overrun", "plain", "fail", "overrun: 4 bytes"),
        ("damaged_input", "plain", "fail", "input changed"),
        ("stale", "repeat", "fail", "wrong"),
        ("shared_scratch", "concurrent", "fail", "wrong"),
        ("dense", "strided", "fail", "padding overwritten"),
        ("dense", "views", "fail", "wrong"),
        ("early_write", "inplace", "fail", "wrong"),
        ("lazy_infer", "validate", "crash", "infer leaves output with the rank -1"),
        ("error", "concurrent", "crash", "reports an error: the driver says -5"),
    ],
)
def test_a_planted_fault_is_caught(runner, fault, mode, status, words):
    outcome = check(Exec(f"{runner} {fault}"), ADD, mode)
    assert outcome.status == status and words in outcome.message
    assert fault != "stale" or "same addresses" in outcome.phase


def test_three_calls_are_inside_the_kernel_at_once(runner):
    assert check(Exec(f"{runner} own_scratch"), ADD, "concurrent").status == "pass"


def test_an_invalid_node_must_be_refused(native):
    assert check(Exec(native), ADD_INVALID, "validate").status == "pass"
    assert check(Exec(f"{native} lazy_infer"), ADD_INVALID, "validate").status == "fail"


def test_the_sanitizers_finding_is_quoted(native):
    outcome = check(Exec(f"{native} far_overrun"), ADD)
    assert outcome.status == "crash"
    assert "heap-buffer-overflow" in outcome.message and "planted.c" in outcome.message


@pytest.mark.parametrize(
    ("fault", "words"),
    [("overflow", "runtime error: signed integer overflow"), ("far_read", "heap-buffer-overflow")],
)
def test_a_sanitizer_that_lets_the_runner_go_on_fails_the_case(recovering, fault, words):
    backend = Exec(f"{recovering} {fault}")
    outcome = check(backend, ADD)
    assert (outcome.status, outcome.symptoms) == ("fail", ("sanitizer",))
    assert words in outcome.message and "planted.c" in outcome.message
    assert check(backend, ADD_ROW).status == "pass"
    assert backend.close_runner() == [outcome.message]


def test_a_fatal_finding_is_worded_at_the_end_as_its_crash_was(native):
    backend = Exec(f"{native} overflow")
    outcome = check(backend, ADD)
    assert outcome.status == "crash" and outcome.message.count("runtime error") == 1
    assert backend.close_runner() == [outcome.message]


def test_a_leak_is_reported_at_the_end(native):
    backend = Exec(f"{native} leak")
    assert check(backend, ADD).status == "pass"
    ending, finding = backend.close_runner()
    assert "exited with status 1 at the end of the run" in ending and "leaked" in finding


def test_a_death_at_the_end_is_reported_with_its_last_words(runner):
    right, wrong = Exec(runner), Exec(f"{runner} bad_end")
    assert check(right, ADD).status == check(wrong, ADD).status == "pass"
    assert right.close_runner() == []
    assert wrong.close_runner() == [
        "the runner died of SIGTERM at the end of the run\n"
        "standard error: the device will not close"
    ]


def test_each_program_has_a_build_of_its_own(native, aarch64):
    builds = [Exec(command).runner_build for command in (native, native, aarch64, aarch64)]
    assert all(builds) and builds[0] == builds[1] != builds[2] == builds[3]
    assert Exec(f"{native} right ''").describe() == ""


def test_the_build_covers_shared_libraries(recovering, tmp_path):
    def build_with(source):
        library = tmp_path / "libvendor.so"
        command = ["gcc", "-shared", "-xc", "-", "-o", library]
        subprocess.run(command, input=source, text=True, check=True)
        options = "ASAN_OPTIONS=verify_asan_link_order=0"
        return Exec(
            f"env {options} LD_PRELOAD={library} {shlex.split(recovering)[-1]!r}"
        ).runner_build

    first = "int vendor(void) { return 1; }"
    assert build_with(first) == build_with(first) != build_with(first.replace("1", "2"))


def test_without_a_sanitizer_a_write_beyond_the_guards_kills_at_once(
    aarch64, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # For any core file.
    outcome = check(Exec(f"{aarch64} far_overrun"), ADD)
    assert outcome.status == "crash" and "died of SIGSEGV" in outcome.message


def test_the_header_is_strict_cpp_and_reads_any_integer(tmp_path):
    source = """
    #include "tvrunner.h"
    int main() {
        int16_t values[] = {-2, -300};
        tv_tensor tensor{"t", TV_INT16, 2, 1, {2}, {1}, values};
        bool is_right = tv_int_at(&tensor, 1) == -300;
        tensor.element_size = 1, tensor.type = TV_INT8;
        is_right &= tv_int_at(&tensor, 0) == -2;
        tensor.type = TV_UINT8;
        return !(is_right && tv_int_at(&tensor, 0) == 254);
    }"""
    command = [
        "g++",
        "-std=c++11",
        *STRICT[1:],
        "-I",
        C_HEADER.parent,
        "-xc++",
        "-",
        "-o",
        tmp_path / "a",
    ]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.run([tmp_path / "a"]).returncode == 0


@pytest.mark.parametrize(
    ("prefix", "fault", "words"),
    [
        ("", "exit", "the runner exited with status 0\nstandard error: no such device"),
        ("", "segfault", "the runner died of SIGSEGV"),
        (REMOTE, "segfault", "standard error: tvrunner: died of SIGSEGV"),
    ],
)
def test_a_dead_runner_is_named_and_restarted(aarch64, prefix, fault, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # For any core file.
    backend = Exec(f"{prefix} {aarch64} {fault}")
    earlier = backend.prepare(ADD_ROW.subject)
    outcome = check(backend, ADD)
    assert outcome.status == "crash" and words in outcome.message
    output = array([0, 0])
    earlier([array([1, 2]), array([30, 40])], [output])
    assert output.tolist() == [31, 42]


def test_a_kernels_print_is_shown_as_text_and_harms_nothing(native, capfd):
    assert check(Exec(f"{native} print"), ADD).status == "pass"
    assert "runner's standard error: adding \\x1b[31m6\n" in capfd.readouterr().err


def test_a_missing_attribute_is_named(native):
    outcome = check(Exec(f"{native} typo"), CLAMP_NARROW)
    assert outcome.status == "crash" and "clamp has no integer attribute min[0]" in outcome.message


def test_attributes_and_constants_arrive(runner):
    attrs = {"grid": [[1, 2], [-3, 4]], "scale": 0.375, "mode": "IGNORE", "round": True}
    constant = Operand("table", (2, 2), "int16", array([[5, 6], [-700, 8]], "int16"))
    found = reason(Exec(runner), Node("echo", attrs, (constant,), ()))
    assert found == "4 -3 0.375 IGNORE 1 table[2] -700"


def test_what_the_runner_cannot_take_is_unsupported(native):
    backend = Exec(native)
    outcome = check(backend, GREATER)
    assert (outcome.status, outcome.message) == ("unsupported", "no greater")
    assert "TV_MAX_RANK" in reason(backend, replace(ADD.subject, inputs=(operand("a", [1] * 9),)))


def test_nodes_stay_on_the_board_until_their_kernels_go(native):
    backend, census = Exec(native), Node("census", {}, (), ())
    kernels = [backend.prepare(ADD.subject) for _ in range(3)]
    assert reason(backend, census) == "3 live nodes"
    del kernels[1:]
    assert reason(backend, census) == "1 live nodes"


def test_a_death_in_release_says_so(native):
    backend = Exec(f"{native} bad_release")
    backend.prepare(CLAMP_NARROW.subject)
    assert "while it released earlier nodes (clamp)" in check(backend, ADD).message
    assert check(backend, ADD).status == "pass"


def test_tensors_larger_than_a_pipe_travel_both_ways(native):
    size = 300_000
    tensor = (operand("tensor", [size], "int8"),)
    kernel = Exec(native).prepare(replace(CLAMP_NARROW.subject, inputs=tensor, outputs=tensor))
    output = array([0] * size, "int8")
    kernel([array([-9, 1, 9] * (size // 3), "int8")], [output])
    assert output.tolist() == [-2, 1, 3] * (size // 3)


def test_with_only_the_c_library_concurrent_is_not_promised(tmp_path):
    backend = Exec(f"{build(tmp_path, 'gcc', '-DTV_NO_POSIX')} print")
    assert backend.modes == set(MODES) - {"concurrent"} and backend.runner_build == ""
    assert check(backend, ADD).status == "pass"
    assert check(backend, ADD, "concurrent").status == "unsupported"


@pytest.mark.parametrize("prefix", ["", REMOTE])
def test_a_hung_runner_times_out_and_does_not_outlive_its_worker(native, prefix, tmp_path):
    suite = write_suite(tmp_path / "suite", [ADD, ADD_ROW])
    # Each runner holds this pipe open for as long as it lives.
    os.mkfifo(lifeline := tmp_path / "lifeline")
    reader = os.open(lifeline, os.O_RDONLY | os.O_NONBLOCK)
    command = f'{prefix} sh -c \'exec "$@" 9>"$0"\' {shlex.quote(str(lifeline))} {native} hang'
    options = "--mode", "plain", "--timeout", "2"
    _, report = reported(tmp_path, suite, "--backend", f"exec:{command}", *options)
    assert [each["status"] for each in report["results"]] == ["timeout", "pass"]
    assert select.select([reader], [], [], 60)[0] and os.read(reader, 1) == b""
    os.close(reader)


def test_the_runner_refuses_a_damaged_request_without_a_memory_error(native):
    request = frame(messages.Request.PREPARE, 1, messages.prepare(1, CLAMP_NARROW.subject))
    flipped = [
        request[:at] + bytes([request[at] ^ 0x80]) + request[at + 1 :]
        for at in range(3, len(request), 12)
    ]
    for damaged in [*flipped, request[:40]]:
        ended = subprocess.run(shlex.split(native), input=damaged, capture_output=True)
        assert ended.returncode == 70 and ended.stderr.startswith(b"tvrunner: ")
