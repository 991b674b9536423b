"""Tries a small kernel on a device: some drivers list one and then fail every build."""

import signal
import subprocess
import sys

import numpy as np
import pyopencl as cl

from tvcheck.backends.opencl.compiler import build
from tvcheck.backends.opencl.families.arguments import axes
from tvcheck.backends.opencl.program import GROUP_SIZE, TILE
from tvcheck.backends.opencl.source import render

# More than a counter of 16 bits holds.
_TURNS = 2**16 + 1
_SECONDS = 30
_APART = """
import sys
from tvcheck.backends.opencl import devices, probe
probe.run(devices.all_devices()[int(sys.argv[1])])
"""


class BrokenDeviceError(Exception):
    """The device is listed, but fails the probe."""


def run(device: cl.Device) -> tuple[cl.Context, str]:
    """Return a context that works, and the driver's fault if it has one that few cases meet."""
    if device.max_work_group_size < GROUP_SIZE:
        limit = device.max_work_group_size
        raise BrokenDeviceError(f"its work groups hold {limit} items, and {GROUP_SIZE} are needed")
    values = np.arange(GROUP_SIZE, dtype=np.int64).reshape(TILE, TILE)
    expected = (values.T << 32) + 1
    turns = np.array([_TURNS, 1, 1], np.int32)
    rows, shape, steps = (
        np.array(fields, np.int32).tobytes()
        for fields in ((0, TILE, TILE), axes(values.shape), axes((1, TILE)))
    )
    try:
        context = cl.Context([device])
        queue = cl.CommandQueue(context)
        buffer, counter = (
            cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)
            for array in (values, turns)
        )
        kernel = cl.Kernel(build(context, render("probe")), "probe_kernel")
        kernel(queue, (GROUP_SIZE,), (GROUP_SIZE,), buffer, rows, shape, steps, counter).wait()
        cl.enqueue_copy(queue, values, buffer)
        cl.enqueue_copy(queue, turns, counter)
    except cl.Error as error:
        raise BrokenDeviceError(f"a test kernel fails: {' '.join(str(error).split())}") from None
    if not np.array_equal(values, expected):
        raise BrokenDeviceError("a test kernel gives wrong values")
    made = int(turns[0])
    return context, "" if made == _TURNS else f"wrongly ends a loop after {made:,} turns"


def rule_out_crash(index: int) -> None:
    """Run the probe in a process of its own, and raise if the driver kills that or hangs."""
    command = sys.executable, "-P", "-c", _APART, str(index)
    try:
        status = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=False
        ).returncode
    except subprocess.TimeoutExpired:
        raise BrokenDeviceError(f"a test kernel does not end within {_SECONDS} s") from None
    if status < 0:
        raise BrokenDeviceError(f"a test kernel crashes the driver ({signal.strsignal(-status)})")
