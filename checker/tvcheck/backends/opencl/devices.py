"""Finds an OpenCL device that works."""

import os
import platform
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyopencl as cl

from tvcheck.backends.opencl import compiler, probe
from tvcore.errors import UserError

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


class Choice(NamedTuple):
    number: int
    name: str
    is_gpu: bool


# The device that this process has chosen. The run's other workers must get the same one.
chosen: Choice | None = None
# What the probe has found wrong with devices that work, by name.
_faults: dict[str, str] = {}


def choose() -> cl.Context:
    """Open the first device that works, GPUs first, of those that TVCHECK_DEVICE allows."""
    global chosen
    found = all_devices()
    wanted = os.environ.get("TVCHECK_DEVICE", "").strip()
    candidates = _matching(wanted, found) if wanted else list(range(len(found)))
    failures = []
    candidates.sort(key=lambda index: _device_class(found[index]) != "GPU")
    for index in candidates:
        try:
            context = _open(index, found[index], must_survive=index != candidates[-1])
            chosen = Choice(index, describe(found[index]), _device_class(found[index]) == "GPU")
            return context
        except probe.BrokenDeviceError as error:
            failures.append(f"{_line(index, found[index])}: {error}")
    raise _no_device(f'no OpenCL device "{wanted}" works' if wanted else _NONE_WORKS, failures)


def listing() -> list[str]:
    """Return a line for each device that says whether it works. Raise UserError if none does."""
    lines, any_works = [], False
    for index, device in enumerate(all_devices()):
        try:
            _open(index, device, must_survive=True)
            verdict, any_works = "works" + _fault_clause(device, "but"), True
        except probe.BrokenDeviceError as error:
            verdict = str(error)
        lines.append(f"{_line(index, device)}: {verdict}")
    if not any_works:
        raise _no_device(_NONE_WORKS, lines)
    return lines


def describe(device: cl.Device) -> str:
    """Name a device, with any fault that the probe has found in its driver."""
    return _name(device) + _fault_clause(device, "which")


def all_devices() -> list[cl.Device]:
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


def _open(index: int, device: cl.Device, must_survive: bool) -> cl.Context:
    if must_survive:
        probe.rule_out_crash(index)
    context, _faults[_name(device)] = probe.run(device)
    return context


def _name(device: cl.Device) -> str:
    return f"{device.name.strip()} ({device.platform.name}, driver {device.driver_version})"


def _fault_clause(device: cl.Device, joint: str) -> str:
    fault = _faults.get(_name(device))
    return f", {joint} {fault}" if fault else ""


def _has_subgroups(device: cl.Device) -> bool:
    if {"cl_khr_subgroups", "cl_intel_subgroups"} & set(device.extensions.split()):
        return True
    with suppress(cl.Error, AttributeError):  # Since OpenCL 2.1 they need no extension.
        return bool(device.max_num_sub_groups)
    return False


def _device_class(device: cl.Device) -> str:
    return next((name for bit, name in _DEVICE_CLASSES.items() if device.type & bit), "other")


def _line(index: int, device: cl.Device) -> str:
    version = " ".join(device.version.split()[:2])
    features = (
        "half" if "cl_khr_fp16" in device.extensions.split() else "no half",
        "subgroups" if _has_subgroups(device) else "no subgroups",
        *(["flushes subnormals"] if compiler.may_flush(device) else []),
    )
    return ", ".join((f"{index}  {_name(device)}", _device_class(device), version, *features))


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
