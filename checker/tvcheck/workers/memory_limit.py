"""How much memory the workers may have, and how to tell that one has run out."""

import math
import re
import resource
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_SHARE = 0.75
_LOOK_SECONDS = 0.05
# To find what the workers have started, every process on the machine must be read.
_CENSUS_SECONDS = 1.0
_PROCESSES = Path("/proc")
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# As Python, C, C++, OpenCL and CUDA say it. The system says it with SIGKILL.
_EXHAUSTED = re.compile(
    r"MemoryError|bad_alloc|out.of.(host.)?memory|allocate memory|ALLOCATION_FAILURE|SIGKILL",
    re.IGNORECASE,
)


def tells_of_exhaustion(message: str) -> bool:
    return bool(_EXHAUSTED.search(message))


class MemoryLimit:
    """The bytes that the workers, and all that they start, may hold between them."""

    def __init__(self) -> None:
        self.bytes = min(_limits(), default=math.inf)
        self._workers: set[int] = set()
        self._members: list[Path] = []
        self._looked = self._counted = 0.0

    def overdrawn_by(self, workers: Collection[int]) -> int | None:
        """The process id of the largest worker, if together they are past the limit."""
        if (now := time.monotonic()) - self._looked < _LOOK_SECONDS:
            return None
        if now - self._counted > _CENSUS_SECONDS or self._workers != set(workers):
            self._members = list(_PROCESSES.glob("[0-9]*"))
            self._workers, self._counted = set(workers), now
        found = [member for member in _resident(self._members) if member[1] in workers]
        self._members, self._looked = [process for process, _, _ in found], now
        held = Counter[int]()
        for _, worker, size in found:
            held[worker] += size
        return held.most_common(1)[0][0] if held.total() > self.bytes else None


def _limits() -> Iterator[float]:
    with suppress(OSError):
        for kilobytes in re.findall(r"MemAvailable: *(\d+)", (_PROCESSES / "meminfo").read_text()):
            yield int(kilobytes) * 1024 * _SHARE
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            yield int(Path(path).read_text()) * _SHARE
    if (asked := resource.getrlimit(resource.RLIMIT_RSS)[0]) != resource.RLIM_INFINITY:
        yield asked


def _resident(processes: Iterable[Path]) -> Iterator[tuple[Path, int, int]]:
    """Yield each process that still runs, with its session and its resident bytes."""
    for process in processes:
        with suppress(OSError, IndexError):
            fields = (process / "stat").read_bytes().rpartition(b")")[2].split()
            yield process, int(fields[3]), int(fields[21]) * resource.getpagesize()
