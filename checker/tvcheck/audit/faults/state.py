"""State that outlives a call, or that threads share."""

import time

import numpy as np

from tvcheck.audit.fault import ARM, Result, fault
from tvcheck.audit.launch import Facts, Launch
from tvcore.model.types import Array


def _compute() -> None:
    """Let other threads run, as they would while native code computes."""
    time.sleep(0.002)


def _address(array: Array) -> int:
    return int(array.ctypes.data)


def _varies(n: Facts, index: int) -> bool:
    return n.node.inputs[index].value is None


@fault("add_shape mul_shape concat_shape slice_shape", modes="repeat", source=ARM)
def shape_value_appended(k: Launch, *_: Array) -> Result:
    """A shape operator appends to its value on each evaluation."""
    value = k.own.setdefault("value", [])
    value.extend(k.right())
    return np.array(value[: k.size])


@fault("matmul", lambda n: _varies(n, 1), "repeat", report="ooples/AiDotNet.Tensors/pull/583")
def packed_matrix_cached_by_address(k: Launch, a: Array, b: Array, *_: Array) -> Result:
    """The packed B is cached by its address, and goes stale when its contents change."""
    return k.right(a, k.own.setdefault(_address(k.inputs[1]), b))


@fault("conv2d depthwise_conv2d", lambda n: _varies(n, 1), "repeat")
def weights_packed_once(k: Launch, x: Array, weight: Array, *_: Array) -> Result:
    """Weights are packed in the first call, though they are not constant."""
    return k.right(x, k.own.setdefault("packed", weight))


@fault("gemmlowp", lambda n: _varies(n, 1) and n.nonzero(3), "repeat")
def column_sums_cached(
    k: Launch, a: Array, b: Array, bias: Array, a_zp: Array, *_: Array
) -> Result:
    """The column sums of B are found in the first call only."""
    sums = b.sum(axis=1, keepdims=True, dtype=np.int64)
    return k.right(a, b, bias + (sums - k.own.setdefault("sums", sums)) * int(a_zp[0]))


@fault("max_pool2d avg_pool2d", modes="repeat")
def input_pointer_cached(k: Launch, x: Array, *_: Array) -> Result:
    """The table of pointers into the input is built in the first call only."""
    return k.right(k.own.setdefault("input", k.inputs[0]).astype(x.dtype))


@fault("transpose", modes="repeat")
def output_pointer_cached(k: Launch, x: Array) -> None:
    """Every call writes to the output of the first."""
    k.own.setdefault("output", k.outputs[0])[...] = k.right()


@fault("reduce_max reduce_any", modes="repeat")
def running_value_not_reset(k: Launch, x: Array) -> Result:
    """The running value is set when the kernel is prepared, and not in each call."""
    k.own["last"] = k.right(np.concatenate([x, k.own.get("last", x)], k.axis))
    return k.own["last"]


@fault("table", lambda n: n.type == "int8", "repeat")
def one_table_for_all_nodes(k: Launch, x: Array, entries: Array) -> Result:
    """A kernel's first call loads its table into a buffer that all nodes share."""
    if not k.own or _varies(k, 1):
        k.own["loaded"] = k.shared["table"] = entries
    return k.right(x, k.shared["table"])


@fault("clamp", modes="repeat")
def bounds_in_static_storage(k: Launch, x: Array) -> Result:
    """A kernel's first call puts its bounds in storage that all nodes of the type share."""
    if not k.own:
        k.own["bounds"] = k.shared[k.type] = {"min_val": k.min_val, "max_val": k.max_val}
    return k.right(**k.shared[k.type])


@fault("rescale", modes="repeat")
def program_cached_without_attributes(k: Launch, *_: Array) -> Result:
    """Compiled programs are cached by types alone, so the first rounding mode stays."""
    key = k.type, k.out_type, k.scale32
    return k.right(rounding_mode=k.shared.setdefault(key, k.rounding_mode))


@fault("gather", lambda n: _varies(n, 1), "repeat")
def offsets_computed_once(k: Launch, values: Array, indices: Array) -> Result:
    """Indices are turned into offsets in the first call only."""
    return k.right(values, k.own.setdefault("offsets", indices))


@fault("stack", modes="concurrent", source=ARM)
def handles_on_the_workload(k: Launch, *inputs: Array) -> Result:
    """The tensor handles are stored on the workload, where another thread replaces them."""
    k.own["handles"] = inputs
    _compute()
    return k.right(*k.own["handles"])


@fault("conv2d", lambda n: n.taps != (1, 1), "concurrent")
def shared_patch_buffer(k: Launch, x: Array, *_: Array) -> Result:
    """All calls unfold their patches into one scratch buffer."""
    k.own["patches"] = x
    _compute()
    return k.right(k.own["patches"])


@fault("reduce_sum", lambda n: n.terms > 256, "concurrent")
def shared_partial_sums(k: Launch, x: Array) -> Result:
    """The partial sums of a long axis lie in one buffer for all calls."""
    k.own["sums"] = k.right()
    _compute()
    return k.own["sums"]


@fault("concat", modes="concurrent")
def shared_output_handle(k: Launch, *_: Array) -> None:
    """The output's handle is stored on the kernel, so a call writes to another's output."""
    k.own["output"] = k.outputs[0]
    _compute()
    k.own["output"][...] = k.right()


@fault("quantized_add quantized_mul", modes="concurrent")
def shared_decoded_operand(k: Launch, a: Array, b: Array) -> Result:
    """The second operand is decoded into one scratch buffer for all calls."""
    k.own["decoded"] = b
    _compute()
    return k.right(a, k.own["decoded"])


@fault("fft2d rfft2d", modes="concurrent")
def ready_before_built(k: Launch, *_: Array) -> Result:
    """The flag for the twiddle table is set before the first call has filled it."""
    if "table" not in k.own:
        k.own["table"] = 0
        _compute()
        k.own["table"] = 1
    return tuple(each * k.own["table"] for each in k.right())
