"""Runs a command in a process of its own, under limits that the system really enforces.

The processes are forks of one that has both commands loaded, so each costs little.
"""

import ctypes
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "tvgen.cli", "tvcheck.cli"])
_CHANGES = {"os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.link", "os.truncate"}


class Done(NamedTuple):
    status: int
    output: str


def run(command, *words, under=()):
    """`under` are calls that are made first, each a function with its arguments."""
    with tempfile.NamedTemporaryFile() as log:
        words = [str(word) for word in words]
        process = _FORKS.Process(target=_main, args=(command, words, under, log.name))
        process.start()
        process.join()
        output = log.read().decode(errors="replace")
    assert "Traceback" not in output, output
    return Done(process.exitcode, output)


def _main(command, words, under, log):
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    # A test run in the background inherits a deaf ear for Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for function, *arguments in under:
        function(*arguments)
    sys.modules[f"{command}.cli"].main(words, command)


def capped(kind, most):
    resource.setrlimit(kind, (most, most))


def room_for(size):
    """Let the address space grow by no more than this."""
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    capped(resource.RLIMIT_AS, pages * resource.getpagesize() + size)


def temporary_in(folder):
    os.environ["TMPDIR"], tempfile.tempdir = str(folder), None


def signalled_at(step, how, folder):
    """Send this process a signal just before a change to a file or folder, counted from 0."""
    steps = count()

    def watch(event, arguments):
        opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        # A tree is removed by names that are relative to an open folder.
        path = Path(folder, str(arguments[0])) if opens or event in _CHANGES else None
        if path and path.is_relative_to(folder) and next(steps) == step:
            os.kill(os.getpid(), how)

    sys.addaudithook(watch)


class Disk(NamedTuple):
    """A command that runs `under` it sees it at `inside`; this process sees it at `outside`."""

    inside: Path
    outside: Path
    under: list

    def leave(self, pages):
        """Fill all but so many pages."""
        ballast = self.outside / "ballast"
        ballast.write_bytes(b"")
        free = shutil.disk_usage(self.outside).free
        ballast.write_bytes(bytes(max(free - pages * resource.getpagesize(), 0)))

    def free(self):
        (self.outside / "ballast").unlink()


@contextmanager
def small_disk(folder):
    """A file system of 2 MiB, in a namespace of its own so that it needs no rights."""
    script = 'mount -t tmpfs -o size=2m disk "$0" && echo mounted && read _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as holder:
        assert holder.stdout.readline(), "cannot mount a file system; allow user namespaces"
        yield Disk(folder, Path(f"/proc/{holder.pid}/root{folder}"), [(_join, holder.pid)])


def _join(pid):
    for kind in ("user", "mnt"):
        assert ctypes.CDLL(None).setns(os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY), 0) == 0
