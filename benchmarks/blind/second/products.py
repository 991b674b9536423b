"""Faults in matrix products."""

import numpy as np

from tvcheck.audit.call import Call, NodeView
from tvcheck.audit.fault import Output, fault
from tvcore.model.types import Array

from .common import HALVES, ceil_div


@fault(
    "matmul",
    lambda n: n.is_float and n.x[1] % 16 == n.row % 16 == n.terms % 32 == 0 and n.terms > 32,
    report="hw-native-sys/PTOAS/issues/30",
)
def k_slice_loaded_with_own_row_pitch(call: Call, a: Array, *_: Array) -> Output:
    """On whole tiles, each K slice of A is read with a row pitch of 32, so only row 0 is right."""
    batch, rows, depth = a.shape
    return call.right(a.reshape(batch, -1)[:, 32 * np.arange(rows)[:, None] + np.arange(depth)])


def _splits_k(n: NodeView) -> bool:
    """Whether K is long, and the output's tiles would leave over half of the cores idle."""
    return n.x[1] >= 512 and ceil_div(n.out[0], 128) * ceil_div(n.out[1], 128) <= 64


@fault(
    "linear",
    lambda n: n.activation != "NONE" and _splits_k(n),
    report="triton-lang/triton/pull/8252",
)
def split_k_merge_lacks_activation(call: Call, *_: Array) -> Output:
    """With a long K and few output tiles K is split, and the merge omits the activation."""
    return call.right(activation="NONE")


def _quarter_of_k(n: NodeView) -> int:
    return 64 * ceil_div(n.terms, 4 * 64)


@fault(
    "matmul",
    lambda n: (
        n.type in HALVES
        and n.x[0] > 1
        and n.x[1] <= 16
        and 1 < ceil_div(n.terms, _quarter_of_k(n)) < 4
    ),
    report="ROCm/aiter/pull/3766",
)
def surplus_k_split_merged_from_scratch(call: Call, a: Array, b: Array, *_: Array) -> Output:
    """For batches of few rows, rounding leaves one of four K splits empty, yet it is summed."""
    part = _quarter_of_k(call)
    # An earlier partial sum stands for what the unwritten slot holds.
    return call.right() + call.right(a[..., :part], b[:, :part])


@fault(
    "gemmlowp",
    lambda n: n.type == "uint8" and n.node.inputs[1].type == "int8" and n.terms > 1,
    report="pytorch/pytorch/issues/76390",
)
def u8_s8_neighbour_products_clip_at_16_bits(
    call: Call, a: Array, b: Array, bias: Array, *_: Array
) -> Output:
    """Neighbouring uint8 by int8 products are added in pairs that saturate at 16 bits."""
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)  # Exact for these pairs.
    lost = np.zeros(call.out, np.int64)
    step = 2 * max(1, 2**20 // call.size)
    even = call.terms - call.terms % 2
    for start in range(0, even, step):
        stop = min(start + step, even)
        left = wide_a[..., start:stop].reshape(*a.shape[:2], -1, 2).swapaxes(1, 2)
        pairs = left @ wide_b[:, start:stop].reshape(len(b), -1, 2, call.row)
        lost += (pairs.clip(-32768, 32767) - pairs).sum(axis=1, dtype=np.int64)
    return call.right(a, b, bias + lost)


@fault("matmul", lambda n: n.is_float, "strided", report="pytorch/pytorch/issues/104832")
def product_lost_in_copy_of_sliced_output(call: Call, *_: Array) -> Output:
    """If the output is not contiguous, the product goes to a temporary and is never copied back."""
    return call.right() if call.outputs[0].flags.c_contiguous else None
