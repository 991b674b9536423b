"""Faults in moving and indexing data."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcore.model.types import Array

from .common import is_float32, read_densely


def _long_axes(n: NodeView) -> list[int]:
    """Return the axes longer than 1, in the output's order."""
    return [axis for axis in n.perms if n.x[axis] > 1]


def _moves_only_unit_axes(n: NodeView) -> bool:
    axes = _long_axes(n)
    return len(axes) > 1 and axes == sorted(axes) and n.perms[-1] != len(n.x) - 1


@fault(
    "transpose",
    lambda n: n.type in ("float32", "int32") and _moves_only_unit_axes(n),
    report="google/XNNPACK/issues/3029",
)
def transpose_folded_to_copy_moves_one_row(call: Call, x: Array) -> Output:
    """A transpose that moves only unit axes, the last among them, copies one row alone."""
    call.skip(call.flat >= call.x[_long_axes(call)[-1]])
    return None


@fault("transpose", lambda n: 1 in n.x and len(_long_axes(n)) > 1, report="NVIDIA/DALI/pull/1817")
def unit_axes_struck_from_perms_by_position(call: Call, x: Array) -> Output:
    """Unit axes are removed from the permutation by their position, and not by their value."""
    kept = [axis for axis, length in zip(call.perms, call.x, strict=True) if length > 1]
    return x.squeeze().transpose(np.argsort(np.argsort(kept))).reshape(call.out)


@fault(
    "gather",
    lambda n: n.type == "float16" and n.y[0] > 1 and n.y[1] > 32,
    report="torch-spyre/torch-spyre/issues/3851",
)
def first_index_row_read_as_one_line(call: Call, values: Array, indices: Array) -> Output:
    """Of the first row in a table of indices, only the first 128 bytes are fetched, and reused."""
    indices[0] = np.resize(indices[0, :32], call.y[1])
    return call.right(values, indices)


@fault(
    "concat",
    lambda n: n.axis == 0 and n.count > 1,
    "strided",
    report="torch/torch7/pull/921",
)
def concat_never_checks_first_input(call: Call, first: Array, *_: Array) -> Output:
    """The memcpy path checks that every tensor is contiguous, except the first input."""
    if all(view.flags.c_contiguous for view in (*call.inputs[1:], *call.outputs)):
        return call.right(read_densely(call.inputs[0]).astype(first.dtype))
    return call.right()


@fault(
    "slice",
    lambda n: is_float32(n) and len(n.x) == 4 and n.out[:3] == n.x[:3] and n.row <= 4 < n.x[3],
    report="alibaba/MNN/issues/2967",
)
def channel_slice_runs_over_pack_of_four(call: Call, x: Array, start: Array, *_: Array) -> Output:
    """A short run of channels that crosses a pack of four goes on into the next pixel's pack."""
    result, first = call.right(), int(start[3])
    inside = 4 - first % 4
    if inside < call.row:
        pack = x[..., first + inside - 4 :][..., : call.row - inside]
        following = np.roll(pack.reshape(-1, call.row - inside), -1, axis=0)
        result[..., inside:] = following.reshape(pack.shape)
    return result
