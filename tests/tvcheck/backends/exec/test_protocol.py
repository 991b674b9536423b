"""The checker's side of the protocol, against bytes that are laid out by hand."""

import random
import re
import shlex
import struct
import sys
import textwrap
import tracemalloc
import zlib
from contextlib import suppress

import pytest

from checking import check, tvcheck
from tiny_suites import ADD, CLAMP_NARROW, write_suite
from tvcheck.backends.exec import connection, messages
from tvcheck.backends.exec.backend import Exec
from tvcheck.backends.exec.frames import FrameReader, ProtocolError
from tvcheck.backends.exec.sanitizer_reports import Findings, Scanner
from tvcheck.harness.adapter import Backend
from tvcore.errors import UserError
from tvcore.formats import C_HEADER
from tvcore.model.types import TYPES


def header(kind, number, length):
    start = b"\x89TVX\r\n\x1a\n" + struct.pack("<IIQ", kind, number, length)
    return start + struct.pack("<I", zlib.crc32(start))


def framed(kind, number, payload=b""):
    return header(kind, number, len(payload)) + payload + struct.pack("<I", zlib.crc32(payload))


def hello(version=1, text=b"mock"):
    return framed(128, 0, struct.pack("<4I", version, 3, 1, len(text)) + text)


def mock(greeting, then="listen()"):
    """A runner that writes `greeting`, reads the start of a request, and runs `then`."""
    script = f"""
        import os, sys, time
        say = lambda data: (sys.stdout.buffer.write(data), sys.stdout.flush())
        listen = sys.stdin.buffer.read
        say({greeting!r})
        request = os.read(0, 65536)
        {then}
    """
    return shlex.join([sys.executable, "-IS", "-c", textwrap.dedent(script)])


def saying(data):
    return f"say({data!r}); listen()"


def test_a_runner_declares_its_precision_in_its_description():
    greeting = hello(text=b"board [precision tf32, add=half] [build 1f]")
    assert Backend(Exec(mock(greeting))).precision == ("add=half", "tf32")


def test_a_node_is_laid_out_as_the_manual_says():
    def text(word):
        return struct.pack("<I", len(word)) + word

    tensor = struct.pack("<3IqI", 3, 1, 1, 4, 0)
    expected = [
        text(b"clamp") + struct.pack("<I", 3),
        text(b"min_val") + struct.pack("<2Iq", 1, 1, -2),
        text(b"max_val") + struct.pack("<2Iq", 1, 1, 3),
        text(b"nan_mode") + struct.pack("<I", 3) + text(b"PROPAGATE"),
        struct.pack("<I", 1) + text(b"input") + tensor,
        struct.pack("<I", 1) + text(b"output") + tensor,
    ]
    assert b"".join(messages.describe(CLAMP_NARROW.subject)) == b"".join(expected)


def test_each_type_in_the_header_has_the_same_code_in_the_protocol():
    header = re.findall(r"TV_(\w+) = (\d+)", C_HEADER.read_text().partition("} tv_type;")[0])
    codes = {name: row.codes.c for name, row in TYPES.items() if row.codes.c}
    assert codes == {name.lower(): int(code) for name, code in header}
    assert len(set(codes.values())) == len(codes)


@pytest.mark.parametrize(
    ("then", "words"),
    [
        (saying(header(129, 1, 2**62)), "announces 4,611,686,018,427,387,904 bytes"),
        (saying(framed(129, 1)[:20] + b"\xff" * 12), "header was damaged"),
        (saying(header(129, 1, 4) + b"debug: 12345"), "printed in the middle"),
        (saying(framed(129, 7)), "answers request 7, not 1"),
        (saying(framed(200, 1)), "unknown kind 200"),
        (saying(framed(130, 1, b"\xff\xff\xff\x7f")), "in the middle of a field"),
        (saying(framed(131, 1, b"\2\0\0\0no")), "refuses a valid node: no"),
        (saying(hello()), "greets again"),
        (f"say({framed(129, 1)!r}); os.read(0, 65536); {saying(framed(129, 2))}", "back 0 of"),
        ("say(request); listen()", "echoes"),
        (f"say({framed(129, 1)[:30]!r})", "exited with status 0 in the middle of a frame"),
        ("os.close(1); listen()", "the connection was cut"),
        ("say(b'lost the board'); os._exit(255)", "status 255\nstray output: lost the board"),
        ("[say(b'spam ' * 100_000) for _ in iter(int, 1)]", "floods"),
    ],
)
def test_a_broken_reply_is_a_crash_with_its_cause(then, words, capfd):
    outcome = check(Exec(mock(hello(), then)), ADD)
    assert outcome.status == "crash" and words in outcome.message
    assert len(outcome.message) < 2000 and len(capfd.readouterr().err) < 70_000


def test_stray_text_is_named_and_the_next_frame_found(capfd):
    declined = b"loading \x89TV\n" + framed(130, 1, b"\2\0\0\0no")
    outcome = check(Exec(mock(b"Last login: never\r\n" + hello(), saying(declined))), ADD)
    assert (outcome.status, outcome.message) == ("unsupported", "no")
    assert capfd.readouterr().err.splitlines() == [
        "runner's stray output: Last login: never",
        "runner's stray output: loading \ufffdTV",
    ]


def test_a_flood_on_standard_error_blocks_nothing_and_is_cut_short(capfd):
    declined = framed(130, 1, bytes(4))
    then = f"sys.stderr.write('noise\\n' * 10**6); {saying(declined)}"
    assert check(Exec(mock(hello(), then)), ADD).status == "unsupported"
    assert capfd.readouterr().err.endswith("too much; the rest is not shown\n")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (mock(hello(3)), "version 3 of the protocol, and this tvcheck speaks 1 and 2; upgrade"),
        (mock(hello().replace(b"\n", b"\r\n")), "ssh -T"),
        (mock(framed(129, 0)), "not HELLO"),
        ("sh -c 'echo no such board >&2; exit 255'", "standard error: no such board"),
        ("echo usage", "stray output: usage"),
        ("./absent", "build the runner first"),
        ("runner", "write ./runner"),
        ("./runner", "must be executable"),
        ("A=1 ./runner", "start it with env"),
        ("'./runner", "no closing quotation"),
        (" ", "needs a command"),
    ],
    ids=lambda each: each[:20],
)
def test_a_runner_that_cannot_start_is_named(command, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runner").touch()
    with pytest.raises(UserError) as raised:
        Exec(command)
    assert words in str(raised.value)


def test_the_command_stops_with_status_2_if_there_is_no_greeting(tmp_path):
    result = tvcheck(write_suite(tmp_path / "suite"), "--backend", "exec:true")
    assert result.exit_code == 2 and "the runner exited with status 0" in result.output


OVERFLOW = b"k.c:3:9: runtime error: signed integer overflow\n"
OVERFLOW_FOUND = "UndefinedBehaviorSanitizer: k.c:3:9: runtime error: signed integer overflow"
RACE = b"WARNING: ThreadSanitizer: data race (pid=7)\n  Write of size 4 at 0x7b04\n"
RACE_SUMMARY = b"SUMMARY: ThreadSanitizer: data race k.c:5 in add\n"
OK = framed(129, 1)


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (OVERFLOW * 2, [OVERFLOW_FOUND]),
        (OVERFLOW + b"SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior", [OVERFLOW_FOUND]),
        (b"\x1b[1m" + OVERFLOW.replace(b": r", b":\x1b[31m r"), [OVERFLOW_FOUND]),
        (RACE + RACE_SUMMARY, ["ThreadSanitizer: data race k.c:5 in add"]),
        (
            b"==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60 at pc 0x55\n"
            b"==7==WARNING: MemorySanitizer: use-of-uninitialized-value",
            [
                "AddressSanitizer: heap-use-after-free",
                "MemorySanitizer: use-of-uninitialized-value",
            ],
        ),
        (
            b"==7== Invalid read of size 4\n==7==    at 0x48: memcpy (vg_replace_strmem.c:1)\n"
            b"==7==    by 0x10: add (k.c:5)\n==7==    by 0x20: main (k.c:9)\n",
            ["Valgrind: Invalid read of size 4, at add (k.c:5)"],
        ),
        (
            b"driver: runtime error: no cache, compiling\nbuilt with AddressSanitizer: yes\n"
            b"==7==WARNING: ASan doesn't fully support makecontext/swapcontext functions\n"
            b"==7== ERROR SUMMARY: 0 errors from 0 contexts\n==7==    definitely lost: 0 bytes\n",
            [],
        ),
    ],
)
def test_a_report_is_recognised_however_it_is_cut(printed, expected):
    for size in (1, 7, len(printed)):
        scanner = Scanner(findings := Findings())
        for start in range(0, len(printed), size):
            scanner.feed(printed[start : start + size])
        scanner.finish()
        assert findings.all() == expected


@pytest.mark.parametrize(
    "then",
    [
        saying(OVERFLOW + OK),
        f"os.write(2, {OVERFLOW!r}); {saying(framed(130, 1, bytes(4)))}",
        f"print('noise\\n' * 10**5, file=sys.stderr); os.write(2, {OVERFLOW!r}); {saying(OK)}",
        f"os.write(2, {OVERFLOW[:30]!r}); say({OK!r}); time.sleep(0.1); "
        f"os.write(2, {OVERFLOW[30:]!r}); listen()",
    ],
    ids=["stray output", "declined", "past the display limit", "ends after the reply"],
)
def test_a_finding_fails_its_request_and_is_repeated_at_the_end(then):
    backend = Exec(mock(hello(), then))
    outcome = check(backend, ADD)
    assert (outcome.status, outcome.symptoms) == ("fail", ("sanitizer",))
    assert backend.close_runner() == [outcome.message] == [OVERFLOW_FOUND]


@pytest.mark.parametrize(
    ("greeting", "then"),
    [
        (OVERFLOW + hello(), saying(OK)),
        (hello(), f"{saying(OK)}; os.write(2, {OVERFLOW.strip()!r})"),
        (hello(), f"os.close(2); {saying(OK)}; time.sleep(0.1); say({OVERFLOW!r})"),
    ],
    ids=["at the start", "at the end", "as stray output at the end"],
)
def test_a_finding_outside_any_request_blames_no_case_and_is_not_lost(greeting, then):
    backend = Exec(mock(greeting, then))
    backend.prepare(ADD.subject)
    assert backend.close_runner() == [OVERFLOW_FOUND]


def test_a_finding_in_release_does_not_blame_the_next_node():
    steps = OK, OVERFLOW + framed(129, 2), framed(129, 3)
    then = "; os.read(0, 65536); ".join(f"say({step!r})" for step in steps)
    backend = Exec(mock(hello(), f"{then}; listen()"))
    for _ in range(2):
        backend.prepare(ADD.subject)
    assert backend.close_runner() == [OVERFLOW_FOUND]


def test_a_link_that_does_not_exit_is_no_failure(monkeypatch):
    monkeypatch.setattr(connection, "_LAST_GRACE", 0.1)
    assert Exec(mock(hello(), "time.sleep(60)")).close_runner() == []


@pytest.mark.parametrize(
    ("text", "description", "build"),
    [(b"mock [build 0aF3]", "mock", "0aF3"), (b"[build 12] mock", "[build 12] mock", "")],
)
def test_a_build_is_taken_from_the_end_of_the_description(text, description, build):
    backend = Exec(mock(hello(text=text)))
    assert (backend.describe(), backend.runner_build) == (description, build)


def conversation(rng):
    """Frames, the stray bytes before each, and the stream that they make."""
    pieces = [b"\x89", b"\x89TV", b"\r\n", b"text", b"\0"]
    frames = [
        (129, number, rng.choice([b"", hello(), rng.randbytes(rng.randrange(99))]))
        for number in range(rng.randrange(1, 5))
    ]
    strays = [b"".join(rng.choices(pieces, k=rng.randrange(4))) for _ in frames]
    stream = b"".join(stray + framed(*each) for stray, each in zip(strays, frames, strict=True))
    return frames, b"".join(strays), stream


def read_in_pieces(rng, stream):
    frames, strays = [], []
    reader = FrameReader(strays.append)
    with suppress(ProtocolError):
        while stream:
            cut = rng.choice([1, 3, 29, 500])
            reader.feed(stream[:cut])
            stream = stream[cut:]
            while found := reader.take(2**63):
                frames.append((found.kind, found.number, bytes(found.payload)))
    return frames, b"".join(strays)


def test_frames_and_stray_bytes_come_apart_however_the_stream_is_cut():
    rng = random.Random(1)
    for _ in range(500):
        frames, strays, stream = conversation(rng)
        assert read_in_pieces(rng, stream) == (frames, strays)


def test_a_damaged_stream_never_gives_a_frame_that_was_not_sent():
    rng, lost = random.Random(2), 0
    inner = 128, 0, hello()[28:-4]
    for _ in range(3000):
        frames, _, stream = conversation(rng)
        at = rng.randrange(len(stream))
        stream = stream[:at] + rng.randbytes(rng.randrange(4)) + stream[at + rng.randrange(4) :]
        found, _ = read_in_pieces(rng, stream)
        assert set(found) <= {*frames, inner}
        lost += found != frames
    assert lost > 2000


def test_a_claimed_length_allocates_nothing():
    reader = FrameReader(print)
    tracemalloc.start()
    reader.feed(header(129, 1, 1 << 30) + b"some")
    found, (_, peak) = reader.take(1 << 30), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found is None and peak < 1 << 20


@pytest.mark.parametrize("read", [messages.read_hello, messages.read_reason, messages.read_shapes])
def test_any_payload_is_read_or_refused(read):
    rng, refused = random.Random(3), 0
    for _ in range(1000):
        fields = rng.choices([0, 1, 1, 2, 2**31, 2**32 - 1], k=rng.randrange(9))
        try:
            read(memoryview(struct.pack(f"<{len(fields)}I", *fields) + rng.randbytes(2)))
        except ProtocolError:
            refused += 1
    assert 0 < refused < 1000
