"""What backends print. It goes to standard error, but cannot fill a disk or hold a worker up."""

import os
import subprocess
import threading
from contextlib import suppress
from queue import SimpleQueue

MOST_SHOWN = 8 << 20

_ERRORS = 2
_CHUNK = 1 << 16
_GRACE = 2.0
_CUT = f"\nthe backend has printed {MOST_SHOWN >> 20} MiB; the rest is not shown\n".encode()


class Output:
    """Relays to standard error what the workers write to `descriptor`.

    A terminal is left to them: it cannot fill up, and C would hold lines back from a pipe.
    """

    def __init__(self, is_quiet: bool = False) -> None:
        source, self._sink = os.pipe()
        self.descriptor = _ERRORS if os.isatty(_ERRORS) else self._sink
        if is_quiet:
            self.descriptor = subprocess.DEVNULL
        self._waiting: SimpleQueue[bytes] = SimpleQueue()
        # They are two, so that a slow reader of our output does not become a backend's timeout.
        self._reader = threading.Thread(target=self._read, args=(source,), daemon=True)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._reader.start()
        self._writer.start()

    def note(self, line: str) -> None:
        self._waiting.put(f"{line}\n".encode())

    def close(self) -> None:
        os.close(self._sink)
        self._reader.join(_GRACE)  # A daemon that the backend started may keep the pipe.
        self._waiting.put(b"")
        self._writer.join()

    def _read(self, source: int) -> None:
        room = MOST_SHOWN
        while chunk := os.read(source, _CHUNK):
            if room >= 0:
                self._waiting.put(chunk if len(chunk) <= room else chunk[:room] + _CUT)
                room -= len(chunk)
        os.close(source)

    def _write(self) -> None:
        with suppress(OSError):
            while chunk := self._waiting.get():
                while chunk:
                    chunk = chunk[os.write(_ERRORS, chunk) :]
