"""State that outlives a call, or that threads share."""

import time

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import ARM, Output, fault
from tvcore.model.types import Array


def _yield_to_threads() -> None:
    """Let other threads run, as they would while native code computes."""
    time.sleep(0.002)


def _set_up_slowly() -> None:
    """Take as long as a process may take to build a table or to probe the CPU."""
    time.sleep(0.02)


def _address(array: Array) -> int:
    return int(array.ctypes.data)


def _varies(n: NodeView, index: int) -> bool:
    return n.node.inputs[index].value is None


@fault("add_shape mul_shape concat_shape slice_shape", modes="repeat", source=ARM)
def shape_value_appended(call: Call, *_: Array) -> Output:
    """A shape operator appends to its value on each evaluation."""
    value = call.own.setdefault("value", [])
    value.extend(call.right())
    return np.array(value[: call.size])


@fault("matmul", lambda n: _varies(n, 1), "repeat", report="ooples/AiDotNet.Tensors/pull/583")
def packed_matrix_cached_by_address(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """The packed B is cached by its address, and goes stale when its contents change."""
    return call.right(a, call.own.setdefault(_address(call.inputs[1]), b))


@fault("conv2d depthwise_conv2d", lambda n: _varies(n, 1), "repeat")
def weights_packed_once(call: Call, x: Array, weight: Array, *_: Array) -> Output:
    """Weights are packed in the first call, though they are not constant."""
    return call.right(x, call.own.setdefault("packed", weight))


@fault("gemmlowp", lambda n: _varies(n, 1) and n.nonzero(3), "repeat")
def column_sums_cached(
    call: Call, a: Array, b: Array, bias: Array, a_zp: Array, *_: Array
) -> Output:
    """The column sums of B are found in the first call only."""
    sums = b.sum(axis=1, keepdims=True, dtype=np.int64)
    return call.right(a, b, bias + (sums - call.own.setdefault("sums", sums)) * int(a_zp[0]))


@fault("max_pool2d avg_pool2d", modes="repeat")
def input_pointer_cached(call: Call, x: Array, *_: Array) -> Output:
    """The table of pointers into the input is built in the first call only."""
    return call.right(call.own.setdefault("input", call.inputs[0]).astype(x.dtype))


@fault("transpose", modes="repeat")
def output_pointer_cached(call: Call, x: Array) -> None:
    """Every call writes to the output of the first."""
    call.own.setdefault("output", call.outputs[0])[...] = call.right()


@fault("reduce_max reduce_any", modes="repeat")
def running_value_not_reset(call: Call, x: Array) -> Output:
    """The running value is set when the kernel is prepared, and not in each call."""
    call.own["last"] = call.right(np.concatenate([x, call.own.get("last", x)], call.axis))
    return call.own["last"]


@fault("table", lambda n: n.type == "int8", "repeat")
def one_table_for_all_nodes(call: Call, x: Array, entries: Array) -> Output:
    """A kernel's first call loads its table into a buffer that all nodes share."""
    if not call.own or _varies(call, 1):
        call.own["loaded"] = call.shared["table"] = entries
    return call.right(x, call.shared["table"])


@fault("clamp", modes="repeat")
def bounds_in_static_storage(call: Call, x: Array) -> Output:
    """A kernel's first call puts its bounds in storage that all nodes of the type share."""
    if not call.own:
        call.own["bounds"] = call.shared[call.type] = {
            "min_val": call.min_val,
            "max_val": call.max_val,
        }
    return call.right(**call.shared[call.type])


@fault("rescale", modes="repeat")
def program_cached_without_attributes(call: Call, *_: Array) -> Output:
    """Compiled programs are cached by types alone, so the first rounding mode stays."""
    key = call.type, call.out_type, call.scale32
    return call.right(rounding_mode=call.shared.setdefault(key, call.rounding_mode))


@fault("gather", lambda n: _varies(n, 1), "repeat")
def offsets_computed_once(call: Call, values: Array, indices: Array) -> Output:
    """Indices are turned into offsets in the first call only."""
    return call.right(values, call.own.setdefault("offsets", indices))


@fault("stack", modes="concurrent", source=ARM)
def handles_on_the_workload(call: Call, *inputs: Array) -> Output:
    """The tensor handles are stored on the workload, where another thread replaces them."""
    call.own["handles"] = inputs
    _yield_to_threads()
    return call.right(*call.own["handles"])


@fault("conv2d", lambda n: n.taps != (1, 1), "concurrent")
def shared_patch_buffer(call: Call, x: Array, *_: Array) -> Output:
    """All calls unfold their patches into one scratch buffer."""
    call.own["patches"] = x
    _yield_to_threads()
    return call.right(call.own["patches"])


@fault("reduce_sum", lambda n: n.terms > 256, "concurrent")
def shared_partial_sums(call: Call, x: Array) -> Output:
    """The partial sums of a long axis lie in one buffer for all calls."""
    call.own["sums"] = call.right()
    _yield_to_threads()
    return call.own["sums"]


@fault("concat", modes="concurrent")
def shared_output_handle(call: Call, *_: Array) -> None:
    """The output's handle is stored on the kernel, so a call writes to another's output."""
    call.own["output"] = call.outputs[0]
    _yield_to_threads()
    call.own["output"][...] = call.right()


@fault("quantized_add quantized_mul", modes="concurrent")
def shared_decoded_operand(call: Call, a: Array, b: Array) -> Output:
    """The second operand is decoded into one scratch buffer for all calls."""
    call.own["decoded"] = b
    _yield_to_threads()
    return call.right(a, call.own["decoded"])


@fault("fft2d rfft2d", modes="concurrent")
def ready_before_built(call: Call, *_: Array) -> Output:
    """The flag for the twiddle table is set before the first call has filled it."""
    if "table" not in call.own:
        call.own["table"] = 0
        _yield_to_threads()
        call.own["table"] = 1
    return tuple(output * call.own["table"] for output in call.right())


@fault("tanh sigmoid", lambda n: n.type == "float16", "concurrent")
def table_published_before_filled(call: Call, x: Array) -> Output:
    """The process's first call publishes the pointer to a table of results, and then fills it."""
    if call.op not in call.shared:
        call.shared[call.op] = False
        _set_up_slowly()
        call.shared[call.op] = True
    return call.right() if call.shared[call.op] else np.zeros_like(x)


@fault(
    "exp log sin cos",
    lambda n: n.type == "float32",
    "concurrent",
    report="pytorch/pytorch/issues/188792",
)
def coarse_kernel_until_chosen(call: Call, x: Array) -> Output:
    """While the first call of the process chooses a kernel, other threads get a less exact one."""
    if call.op not in call.shared:
        call.shared[call.op] = np.float16
        _set_up_slowly()
        call.shared[call.op] = np.float32
    return call.right(x.astype(call.shared[call.op]).astype(np.float32))


@fault("gelu", modes="concurrent")
def constants_scaled_by_each_thread(call: Call, x: Array) -> Output:
    """Each thread that finds the process's constants not ready scales them again, in place."""
    if call.type not in call.shared:
        _set_up_slowly()
        call.shared[call.type] = 2 * call.shared.get(call.type, 0.5)
    return call.right() * call.shared[call.type]
