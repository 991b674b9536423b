"""Faults in operators that move data."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcore.model.types import TYPES, Array


def _joins_whole_texels(n: NodeView) -> bool:
    return len(n.x) == 3 and n.axis == 0 and all(n.shape(i)[0] % 4 == 0 for i in range(n.count))


@fault(
    "concat",
    lambda n: n.is_float and n.count > 1 and _joins_whole_texels(n),
    report="pytorch/pytorch/pull/103718",
)
def rank_three_texel_concat_advances_by_height(call: Call, *inputs: Array) -> Output:
    """Joining rank-3 inputs of 4n channels, the offset advances by axis 1, as at rank 4."""
    for index, x in enumerate(inputs):
        target = call.outputs[0][index * x.shape[1] :][: len(x)]
        np.copyto(target, x[: len(target)], casting="unsafe")
    return None


def _pads_depth_of_large_frames(n: NodeView) -> bool:
    return len(n.x) == 5 and n.out[2] > n.x[2] and n.out[3] * n.out[4] >= 65536


@fault("pad", _pads_depth_of_large_frames, report="pytorch/pytorch/issues/194922")
def padded_depth_of_large_frames_loses_data(
    call: Call, x: Array, _padding: Array, fill: Array
) -> Output:
    """Padding axis 2 of rank 5, with frames of 65536 elements or more, fills over the data too."""
    return call.right(np.full_like(x, fill[0]))


@fault("gather", lambda n: n.x[0] > 1 and n.x[1] != n.y[1], report="chelsea0x3b/dfdx/pull/588")
def gather_batch_found_from_table_length(call: Call, values: Array, indices: Array) -> Output:
    """An output row's batch is its number over the table's length, not over the index count."""
    batch = np.arange(indices.size).reshape(indices.shape) // values.shape[1]
    return values[batch % len(values), indices]


@fault("gather", lambda n: n.row == 1 and n.y[1] > 1920, report="tenstorrent/tt-metal/issues/55450")
def wide_index_row_split_at_wrong_offsets(call: Call, values: Array, indices: Array) -> Output:
    """A row of over 1920 scalar lookups is shared out, and every other core rereads a slice."""
    at = np.arange(indices.shape[1])
    return call.right(values, indices[:, at & ~32])


@fault(
    "scatter",
    lambda n: TYPES[n.type].bits == 16 and n.row % 16 == 0 and n.x[1] > 1,
    report="hw-native-sys/pto-isa/issues/146",
)
def two_byte_scatter_halves_row_offset(
    call: Call, values: Array, indices: Array, *_: Array
) -> Output:
    """For 2-byte rows of whole blocks, the row offset is counted in 4-byte elements."""
    return call.right(values, indices // 2)


@fault(
    "scatter",
    lambda n: n.is_float and n.y[1] == 1 and n.node.inputs[1].value is None,
    "repeat",
    report="tenstorrent/tt-metal/pull/44404",
)
def single_row_update_position_frozen(
    call: Call, values: Array, indices: Array, *_: Array
) -> Output:
    """The position of a one-row update is built into the cached program at the first call."""
    return call.right(values, call.own.setdefault("position", indices))
