"""Functions on PyTorch's tensors, and on those of other libraries by way of DLPack."""

from contextlib import nullcontext

import pytest
import torch

from decorated import load, outcomes, statuses, write
from tiny_suites import ADD, ADD_FLOAT
from tvcheck.backends.torch.tensors import mirrored
from tvcheck.functions import pytorch
from tvcore.errors import UserError

pytestmark = pytest.mark.tools

CAST = """
    import torch

    @tvcheck.kernel("identity", types=[torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2])
    def copy(x):
        assert x.device.type == DEVICE and x.dtype.is_floating_point and x.itemsize <= 2
        return x.clone()
"""
# It writes through a raw address, as a kernel does, and so may miss the tensor's end.
LAUNCHER = """
    import ctypes, torch

    @tvcheck.kernel
    def add(a, b):
        y, right = {}, torch.cat([a + b, a])
        ctypes.memmove(y.data_ptr(), right.data_ptr(), a.nbytes + {})
        return y
"""
FOREIGN = """
    class Array:
        def __init__(self, held): self.held = held
        def __dlpack__(self, **keywords): return self.held.__dlpack__(**keywords)
        def __dlpack_device__(self): return self.held.__dlpack_device__()

    def from_dlpack(tensor):
        return Array(__import__("torch").from_dlpack(tensor))
"""


@pytest.fixture(autouse=True)
def the_process_is_left_as_it_is(monkeypatch):
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)


@pytest.fixture(params=["shared", "mirrored", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    """With `mirrored`, the CPU gets copies, as a device does."""
    if request.param == "mirrored":
        monkeypatch.setattr(pytorch, "lent", mirrored)
    return "cuda" if request.param == "cuda" else "cpu"


def test_bfloat16_and_fp8_arrive_and_return(device, tmp_path, smoke):
    backend = load(tmp_path, CAST.replace("DEVICE", repr(device)), device=device)
    assert set(statuses(backend, smoke)) == {"pass"} and not backend.unused_kernels(smoke)


@pytest.mark.parametrize(
    ("parameters", "keywords", "body", "symptom"),
    [
        ("a, b, out", "", "torch.add(a, b, out=out)", None),
        ("a, b, out", "", "torch.add(a[1:], b[1:], out=out[1:])", "unwritten"),
        ("a, b", "", "a.add_(b)", "overrun"),
        ("a, b", "overwrites='a'", "a.add_(b)", None),
        ("a, b", "", "(a + b).long()", "shape"),
    ],
)
def test_guards_and_poison_go_along(parameters, keywords, body, symptom, device, tmp_path):
    source = f"import torch\n@tvcheck.kernel({keywords})\ndef add({parameters}): return {body}"
    [outcome] = outcomes(load(tmp_path, source, device=device), [ADD])
    assert outcome.symptoms == ((symptom,) if symptom else ()) and outcome.status != "crash"


@pytest.mark.parametrize(
    ("allocation", "extra", "symptoms", "words"),
    [
        ("torch.empty_like(a)", 0, (), ""),
        ("torch.empty_like(a)", -4, ("unwritten",), ""),
        ("a.new_empty(a.numel()).view(a.shape)", -4, ("unwritten",), ""),
        ("torch.zeros(a.shape, dtype=a.dtype)", -4, ("values",), ""),
        ("torch.empty_like(a)", 8, ("overrun",), "8 past the end of the tensor from empty_like"),
    ],
)
def test_a_tensor_that_the_function_allocates_has_them_too(
    allocation, extra, symptoms, words, tmp_path
):
    source = LAUNCHER.format(allocation, extra)
    [outcome] = outcomes(load(tmp_path, source, device="cpu"), [ADD])
    assert outcome.symptoms == symptoms and outcome.status != "crash" and words in outcome.message


def test_a_compiled_function_may_allocate(tmp_path):
    source = """
        import torch

        @tvcheck.kernel
        @torch.compile(backend="eager", fullgraph=True)
        def add(a, b):
            return torch.zeros_like(a) + a + b
    """
    [outcome] = outcomes(load(tmp_path, source, device="cpu"), [ADD_FLOAT])
    assert outcome.status == "pass", outcome.message


@pytest.mark.parametrize(
    ("keywords", "definition", "library"),
    [
        ("", "(a, b): return a + b", "PyTorch"),
        ("", "(a, b): return np.add(a, b)", "NumPy"),
        ("", "(a: np.ndarray, b): return a + b", "NumPy"),
        ("", "(a: 'torch.Tensor', b): return a + b * int(np.ones(()))", "PyTorch"),
        ("arrays=np", "(a, b): return torch.tensor(a + b)", "NumPy"),
        ("", "(a: foreign.Array, b): return foreign.Array(a.held + b.held)", "foreign"),
        ("arrays=foreign", "(a, b, out): torch.add(a.held, b.held, out=out.held)", "foreign"),
    ],
)
def test_the_library_follows_from_the_function(keywords, definition, library, tmp_path):
    write(tmp_path, FOREIGN, "foreign.py")
    imports = "import torch" + ", foreign" * (library == "foreign")
    backend = load(tmp_path, f"{imports}\n@tvcheck.kernel({keywords})\ndef add{definition}")
    assert backend.description.startswith(f"add on {library}")
    assert [each.status for each in outcomes(backend, [ADD])] == ["pass"]


@pytest.mark.parametrize("option", [{}, {"device": "cpu"}])
def test_the_option_comes_before_the_functions_own_device(option, tmp_path):
    source = "import torch\n@tvcheck.kernel(device='cuda:99')\ndef add(a, b): return a + b"
    refusal = pytest.raises(UserError, match=r"mine\.py:3: add: device: .* no device")
    with nullcontext() if option else refusal:
        assert ", cpu" in load(tmp_path, source, **option).description
