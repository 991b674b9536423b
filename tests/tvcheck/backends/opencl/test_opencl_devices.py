import platform
import sys
from types import SimpleNamespace

import pyopencl as cl
import pytest

from tvcheck.backends.opencl import OpenCL, devices, probe
from tvcheck.backends.opencl.source import render
from tvcore.errors import UserError


@pytest.fixture(autouse=True)
def no_choice(monkeypatch):
    monkeypatch.delenv("TVCHECK_DEVICE", raising=False)


@pytest.fixture
def machine(monkeypatch):
    """A CPU, a GPU that fails its probe, and a GPU that works."""
    vendor = SimpleNamespace(name="Acme Compute", version="OpenCL 3.0")
    common = {"platform": vendor, "version": "OpenCL 1.2 x", "driver_version": "7"}
    plain = {"extensions": "cl_khr_fp64", "single_fp_config": cl.device_fp_config.DENORM, **common}
    rich = {"extensions": "cl_khr_fp16 cl_khr_subgroups", "single_fp_config": 0, **common}
    vendor.get_devices = lambda: [
        SimpleNamespace(name="Core 2", type=cl.device_type.CPU, **plain),
        SimpleNamespace(name="Broken 3", type=cl.device_type.GPU, max_num_sub_groups=4, **plain),
        SimpleNamespace(name="Turbo 4090", type=cl.device_type.GPU, **rich),
    ]

    def run(device):
        if device.name.startswith("Broken"):
            raise probe.BrokenDeviceError("no compiler")
        return device.name, "rounds wrongly" * device.name.startswith("Turbo")

    monkeypatch.setattr(cl, "get_platforms", lambda: [vendor])
    monkeypatch.setattr(probe, "run", run)
    monkeypatch.setattr(probe, "rule_out_crash", lambda index: None)


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [("", "Turbo"), ("0", "Core"), ("core", "Core"), ("ACME", "Turbo"), ("4090", "Turbo")],
)
def test_takes_the_first_match_that_works_gpus_first(machine, monkeypatch, wanted, chosen):
    monkeypatch.setenv("TVCHECK_DEVICE", wanted)
    assert devices.choose().startswith(chosen)


@pytest.mark.parametrize(
    ("wanted", "message"),
    [("3", 'matches "3"'), ("other", "2  Turbo 4090"), ("1", "Broken 3.*no compiler")],
)
def test_never_swaps_the_chosen_device_for_another(machine, monkeypatch, wanted, message):
    monkeypatch.setenv("TVCHECK_DEVICE", wanted)
    with pytest.raises(UserError, match=message):
        OpenCL()


def test_the_listing_says_what_devices_have_and_which_work(machine):
    assert devices.listing() == [
        "0  Core 2 (Acme Compute, driver 7), CPU, OpenCL 1.2, no half, no subgroups: works",
        "1  Broken 3 (Acme Compute, driver 7), GPU, OpenCL 1.2, no half, subgroups: no compiler",
        "2  Turbo 4090 (Acme Compute, driver 7), GPU, OpenCL 1.2, half, subgroups, "
        "flushes subnormals: works, but rounds wrongly",
    ]


def test_a_device_that_would_crash_the_process_gives_way_to_the_next(machine, monkeypatch):
    def crash(index):
        raise probe.BrokenDeviceError("crashes")

    monkeypatch.setattr(probe, "rule_out_crash", crash)
    assert devices.choose() == "Core 2"


@pytest.mark.slow
def test_the_listing_outlives_a_driver_that_crashes(monkeypatch):
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-Dwhile(x)=__builtin_trap();")
    with pytest.raises(UserError, match="a test kernel crashes the driver"):
        devices.listing()


def test_the_real_device_is_listed_as_the_backend_describes_it():
    described = OpenCL().describe().removesuffix(", with subnormals flushed")
    assert any(described in line and line.endswith("works") for line in devices.listing())


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("32) + 1", "32) + 2", "wrong values"), ("32) + 1", "32) + misspelt", "misspelt")],
)
def test_a_device_that_fails_the_probe_is_refused(monkeypatch, old, new, reason):
    monkeypatch.setattr(probe, "render", lambda name: render(name).replace(old, new))
    monkeypatch.setattr(probe, "rule_out_crash", lambda index: None)
    for entry in (OpenCL, devices.listing):
        with pytest.raises(UserError, match=f"no OpenCL device works:\n.*{reason}"):
            entry()


@pytest.mark.parametrize(
    ("release", "conda", "command"),
    [
        ({"ID": "pop", "ID_LIKE": "ubuntu debian"}, False, "apt-get install pocl-opencl-icd"),
        ({"ID": "fedora"}, False, "dnf install pocl"),
        ({"ID": "arch"}, False, "pacman -S pocl"),
        ({"ID": "debian"}, True, "conda install"),
        (None, False, "conda install"),
    ],
)
def test_no_device_gets_this_systems_command(monkeypatch, tmp_path, release, conda, command):
    def os_release():
        if release is None:
            raise OSError
        return release

    if conda:
        (tmp_path / "conda-meta").mkdir()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(platform, "freedesktop_os_release", os_release)
    monkeypatch.setattr(cl, "get_platforms", list)
    with pytest.raises(UserError, match=command):
        OpenCL()
