"""The backends opencl and torch on a GPU.

As a control, the same steps run on a few cases on the CPU. With no GPU, give `-m gpu -k control`.
"""

import pyopencl as cl
import pytest

from checking import reported
from operator_table import required_results
from runtime_runs import ROOT
from tvcheck.backends.opencl import devices

pytestmark = pytest.mark.tools


def results_of(smoke, folder, *arguments):
    result, report = reported(folder, smoke.folder, *arguments)
    assert result.exit_code == 0, result.output
    return report["backend"]["description"], required_results(smoke, report["results"])


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("kind", "selection", "least"),
    [
        pytest.param("GPU", ["-j2"], 8000, id="gpu"),
        pytest.param("CPU", ["--op=reverse"], 50, id="control"),
    ],
)
def test_opencl_passes_smoke_in_every_mode(kind, selection, least, smoke, tmp_path):
    listed, wanted = devices.all_devices(), getattr(cl.device_type, kind)
    indices = [index for index, device in enumerate(listed) if device.type & wanted]
    assert indices, f"OpenCL has no {kind}; see: tvcheck --list-devices"
    arguments = "--backend=opencl", f"--device={indices[0]}", *selection
    description, results = results_of(smoke, tmp_path, *arguments)
    assert description.startswith(listed[indices[0]].name.strip()) and len(results) >= least
    assert [each for each in results if each["status"] != "pass"] == []


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("device", "selection", "least"),
    [
        pytest.param("cuda", ["-j2", "--mode=plain"], 1000, id="cuda-plain"),
        pytest.param("cuda", ["-j2", "--shard=1/12"], 300, id="cuda-every_mode"),
        pytest.param("cpu", ["--op=reverse"], 30, id="control"),
    ],
)
def test_torch_has_no_failure_but_the_known_ones(device, selection, least, smoke, tmp_path):
    arguments = "--backend=torch", f"--device={device}", f"--expect={ROOT}/expectations/torch.yaml"
    description, results = results_of(smoke, tmp_path, *arguments, *selection)
    assert f", {device}" in description
    assert sum(each["status"] == "pass" for each in results) >= least
