"""Finds an OpenCL device that works."""

import os
import platform
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from tvcheck.backends.opencl.compiler import build
from tvcheck.backends.opencl.program import GROUP_SIZE
from tvcore.errors import UserError

# It needs what the real kernels need: a whole work group, local memory and 64-bit integers.
_PROBE = f"""
kernel void probe(global long *values)
{{
    local long shared[{GROUP_SIZE}];
    int i = get_local_id(0);
    shared[i] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[i] = (shared[{GROUP_SIZE - 1} - i] << 32) + 1;
}}
"""
_DEVICE_CLASSES = {
    cl.device_type.GPU: "GPU",
    cl.device_type.CPU: "CPU",
    cl.device_type.ACCELERATOR: "accelerator",
}
_INSTALL = {
    "debian": "sudo apt-get install pocl-opencl-icd",
    "ubuntu": "sudo apt-get install pocl-opencl-icd",
    "fedora": "sudo dnf install pocl",
    "arch": "sudo pacman -S pocl",
    "suse": "sudo zypper install pocl",
}
# pyopencl comes along, since only conda's build looks for drivers inside the environment.
_CONDA_INSTALL = "conda install -c conda-forge pocl pyopencl"
_NONE_WORKS = "no OpenCL device works"


class _BrokenDeviceError(Exception):
    """The device is listed, but fails the probe."""


class Choice(NamedTuple):
    number: int
    name: str
    is_gpu: bool


# The device that this process has chosen. The run's other workers must get the same one.
chosen: Choice | None = None


def choose() -> cl.Context:
    """Open the first device that works, GPUs first, of those that TVCHECK_DEVICE allows."""
    global chosen
    found = _all_devices()
    wanted = os.environ.get("TVCHECK_DEVICE", "").strip()
    candidates = _matching(wanted, found) if wanted else list(range(len(found)))
    failures = []
    for index in sorted(candidates, key=lambda index: _device_class(found[index]) != "GPU"):
        try:
            context = _open(found[index])
            chosen = Choice(index, describe(found[index]), _device_class(found[index]) == "GPU")
            return context
        except _BrokenDeviceError as error:
            failures.append(f"{_line(index, found[index])}: {error}")
    raise _no_device(f'no OpenCL device "{wanted}" works' if wanted else _NONE_WORKS, failures)


def listing() -> list[str]:
    """Return a line for each device that says whether it works. Raise UserError if none does."""
    lines, any_works = [], False
    for index, device in enumerate(_all_devices()):
        try:
            _open(device)
            verdict, any_works = "works", True
        except _BrokenDeviceError as error:
            verdict = str(error)
        lines.append(f"{_line(index, device)}: {verdict}")
    if not any_works:
        raise _no_device(_NONE_WORKS, lines)
    return lines


def describe(device: cl.Device) -> str:
    return f"{device.name.strip()} ({device.platform.name}, driver {device.driver_version})"


def _all_devices() -> list[cl.Device]:
    try:
        platforms = cl.get_platforms()
    except cl.Error as error:
        raise _no_device("no OpenCL driver is installed", [str(error)]) from None
    found: list[cl.Device] = []
    for driver in platforms:
        with suppress(cl.Error):  # A driver without its hardware must not hide the others.
            found += driver.get_devices()
    if not found:
        raise _no_device("no OpenCL driver has a device", [driver.name for driver in platforms])
    return found


def _matching(wanted: str, found: list[cl.Device]) -> list[int]:
    # A longer number is part of a name, as in "4090".
    is_index = wanted.isdecimal() and len(wanted) <= 2
    matches = [
        index
        for index, device in enumerate(found)
        if (index == int(wanted) if is_index else _is_named(device, wanted))
    ]
    if not matches:
        cause = f'no OpenCL device matches "{wanted}"; give an index or a part of a name from'
        raise _no_device(cause, [_line(index, device) for index, device in enumerate(found)])
    return matches


def _is_named(device: cl.Device, part: str) -> bool:
    names = device.name, device.platform.name, device.platform.version
    return any(part.lower() in name.lower() for name in names)


def _open(device: cl.Device) -> cl.Context:
    """Build, run and verify a kernel: some drivers list a device and then fail every build."""
    if device.max_work_group_size < GROUP_SIZE:
        limit = device.max_work_group_size
        raise _BrokenDeviceError(f"its work groups hold {limit} items, and {GROUP_SIZE} are needed")
    values = np.arange(GROUP_SIZE, dtype=np.int64)
    expected = (values[::-1] << 32) + 1
    try:
        context = cl.Context([device])
        queue = cl.CommandQueue(context)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        kernel = cl.Kernel(build(context, _PROBE), "probe")
        kernel(queue, (GROUP_SIZE,), (GROUP_SIZE,), buffer).wait()
        cl.enqueue_copy(queue, values, buffer)
    except cl.Error as error:
        raise _BrokenDeviceError(f"a test kernel fails: {' '.join(str(error).split())}") from None
    if not np.array_equal(values, expected):
        raise _BrokenDeviceError("a test kernel gives wrong values")
    return context


def _device_class(device: cl.Device) -> str:
    return next((name for bit, name in _DEVICE_CLASSES.items() if device.type & bit), "other")


def _line(index: int, device: cl.Device) -> str:
    version = " ".join(device.version.split()[:2])
    return f"{index}  {describe(device)}, {_device_class(device)}, {version}"


def _no_device(cause: str, details: list[str]) -> UserError:
    remedy = f"To run OpenCL on the CPU, install PoCL: {_install_command()}"
    return UserError("\n".join([f"{cause}:", *(f"  {line}" for line in details), remedy]))


def _install_command() -> str:
    if not Path(sys.prefix, "conda-meta").is_dir():
        with suppress(OSError):  # Only Linux has the file.
            release = platform.freedesktop_os_release()
            for name in (release["ID"], *release.get("ID_LIKE", "").split()):
                if name in _INSTALL:
                    return _INSTALL[name]
    return _CONDA_INSTALL
