"""Runs one of ggml's operators on the CPU, through its C API alone.

The script's argument is the folder of the libraries; by default, those that the tests use.
Shapes are in ggml's order, from the last axis.
"""

import ctypes
import os
import resource
import signal
import sys
from ctypes import c_bool, c_float, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

F32, F16, BF16 = 0, 1, 30

_folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[3] / "build/ggml/lib")
_libraries = [ctypes.CDLL(str(_folder / f"libggml-{name}.so")) for name in ("base", "cpu")]
os.environ["GGML_NO_BACKTRACE"] = "1"


class _Parameters(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


def call(name, *arguments, returns=c_void_p):
    function = next(filter(None, (getattr(each, f"ggml_{name}", None) for each in _libraries)))
    function.restype = returns
    result = function(*(c_float(each) if type(each) is float else each for each in arguments))
    return c_void_p(result) if returns is c_void_p else result


_cpu, _context = call("backend_cpu_init"), call("init", _Parameters(64 << 20, None, False))
call("backend_cpu_set_n_threads", _cpu, 1)


def op(name, *arguments):
    return call(name, _context, *arguments)


def tensor(type, values, *ne):
    data = np.array(values, np.float16 if type == F16 else np.float32)
    if type == BF16:
        data = (data.view(np.uint32) >> 16).astype(np.uint16)
    result = op("new_tensor_4d", type, *map(c_int64, (*ne, 1, 1, 1)[:4]))
    ctypes.memmove(call("get_data", result), data.tobytes(), data.nbytes)
    return result


def compute(result):
    """Return the elements of a float32 result, as they lie in memory."""
    assert call("backend_supports_op", _cpu, result, returns=c_bool)
    graph = op("new_graph")
    call("build_forward_expand", graph, result)
    call("backend_graph_compute", _cpu, graph)
    size = call("nbytes", result, returns=c_size_t)
    return np.frombuffer(ctypes.string_at(call("get_data", result), size), np.float32).tolist()


def report(right, actual):
    print(f"right {right}, actual {actual}")
    sys.exit(int(right != actual))


def report_abort(result):
    """Compute in a child process. To say that it is not supported would be right too."""
    if not call("backend_supports_op", _cpu, result, returns=c_bool):
        report("no abort", "no abort")
    if not os.fork():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        compute(result)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    report("no abort", signal.Signals(-status).name if status < 0 else "no abort")
