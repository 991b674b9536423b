"""Sets a process up for making and dropping many arrays and small objects."""

import ctypes
import gc
from contextlib import suppress

# glibc's names for two settings of its allocator.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MOST_REUSED, _MOST_IDLE = 32 << 20, 256 << 20
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def tune() -> None:
    """Keep freed memory, and look for cycles less often."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    keep_freed_memory()


def keep_freed_memory() -> None:
    """Keep freed memory for the next array.

    By default an array's pages go back to the system, and to fault them in again takes longer
    than most work on them.
    """
    with suppress(AttributeError, OSError):  # Other C libraries lack the call.
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_MMAP_THRESHOLD, _MOST_REUSED)
        set_option(_M_TRIM_THRESHOLD, _MOST_IDLE)
