"""Where a worker is, in memory that the command can read after the worker dies."""

import mmap
import struct
import time
from typing import NamedTuple

from tvcore.suite.selection import Address

_FORMAT = struct.Struct("dii128p128p128p")
SIZE = _FORMAT.size
_NOBODY = -1, -1


class Sighting(NamedTuple):
    since: float
    # Empty while the checker's own code runs.
    phase: str
    data: str
    node: str
    # The case that was running as a partner, if one was.
    partner: Address | None


class Heartbeat:
    def __init__(self, memory: mmap.mmap | None = None) -> None:
        self._memory = bytearray(SIZE) if memory is None else memory

    def show(
        self, phase: str = "", data: str = "", node: str = "", partner: Address = _NOBODY
    ) -> None:
        texts = phase.encode(), data.encode(), node.encode()
        # Packing in place would clear the time first, and a reader could take that for a hang.
        self._memory[:] = _FORMAT.pack(time.monotonic(), *partner, *texts)

    def read(self) -> Sighting:
        since, part, index, *texts = _FORMAT.unpack(self._memory[:])
        phase, data, node = (text.decode(errors="replace") for text in texts)
        return Sighting(since, phase, data, node, None if part < 0 else (part, index))
