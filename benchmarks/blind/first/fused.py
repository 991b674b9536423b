"""Faults in the fused operators."""

import numpy as np

from tvcheck.audit.call import Call
from tvcheck.audit.fault import Output, fault
from tvcore.model.types import Array

from .common import HALVES, is_float32, on_last_axis, read_with_strides


def _causally_visible(call: Call) -> Array:
    """Mark the keys that each query sees, apart from any mask, as [S, L]."""
    age = np.arange(call.x[2])[:, None] + call.offset - np.arange(call.y[2])
    return np.asarray((age >= 0) & (age < (call.window or np.inf)) | (not call.causal))


@fault(
    "attention",
    lambda n: n.type == "float16" and 3 <= n.x[2] <= 8 and n.x[3] in (64, 128),
    report="ggml-org/llama.cpp/issues/7903",
)
def small_batch_kernel_zeroes_first_query(call: Call, query: Array, *_: Array) -> Output:
    """The kernel for 3 to 8 queries has a bounds check that takes the first query for padding."""
    query[:, :, 0] = 0
    return call.right(query)


@fault(
    "attention",
    lambda n: n.x[2] <= 32 and n.y[2] >= 256 and (n.causal or n.count == 4),
    report="ROCm/rocMLIR/pull/2371",
)
def hidden_quarter_of_keys_poisons_merge(call: Call, *operands: Array) -> Output:
    """Few queries split many keys four ways, and a part that is wholly hidden gives NaN."""
    visible = _causally_visible(call)
    for mask in operands[3:]:
        visible = visible & (mask if mask.dtype == bool else ~np.isneginf(mask))
    seen = np.stack([part.any(-1) for part in np.array_split(visible, 4, axis=-1)], axis=-1)
    return np.where(seen.all(-1, keepdims=True), call.right(), np.nan)


@fault(
    "attention",
    lambda n: n.type in HALVES and n.window and n.count == 3 and n.x[2] > 1 and n.y[2] >= 64,
    report="ROCm/aiter/issues/5741",
)
def unmasked_tiles_ignore_window_start(call: Call, *operands: Array) -> Output:
    """Tiles of 64 keys wholly behind a block of 16 queries are not masked, even by the window."""
    newest = np.arange(call.x[2])[:, None] // 16 * 16 + call.offset
    tile = np.arange(call.y[2]) // 64
    unmasked = (tile >= (newest - call.window + 1) // 64) & (tile < (newest + 1) // 64)
    return call.right(*operands, _causally_visible(call) | unmasked, causal=False)


@fault(
    "attention",
    lambda n: n.softcap > 0 and n.count == 4,
    report="microsoft/onnxruntime/pull/28379",
)
def softcap_squashes_the_mask_too(
    call: Call, query: Array, key: Array, value: Array, mask: Array
) -> Output:
    """The mask is applied before the soft cap, which makes hidden keys visible."""
    products = query.reshape(*key.shape[:2], -1, key.shape[3]) @ key.swapaxes(2, 3)
    scores = products.reshape(*query.shape[:3], -1) * np.float32(call.scale)
    scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    capped = np.float32(call.softcap) * np.tanh(scores / np.float32(call.softcap))
    # With queries of zeros, a mask is the whole score.
    return call.right(np.zeros_like(query), key, value, capped, softcap=0)


@fault("layer_norm", lambda n: n.row.bit_count() > 1, report="linkedin/Liger-Kernel/pull/519")
def padding_lanes_enter_the_variance(call: Call, x: Array, scale: Array, bias: Array) -> Output:
    """The zeros that pad a row to a power of two have the mean taken off, and add to variance."""
    mean = x.mean(-1, keepdims=True)
    spare = (1 << call.row.bit_length()) - call.row
    variance = x.var(-1, keepdims=True) + mean * mean * (spare / call.row)
    return (x - mean) / np.sqrt(variance + np.float32(call.epsilon)) * scale + bias


@fault("rms_norm", lambda n: n.row > 1, "strided", report="ModelTC/LightLLM/issues/1467")
def second_norm_pass_assumes_unit_stride(call: Call, x: Array, scale: Array) -> Output:
    """The pass that sums squares follows the last axis's stride, and the pass that scales not."""
    view = call.inputs[0]
    if view.strides[-1] == view.itemsize:
        return call.right()
    read = read_with_strides(view, (*view.strides[:-1], view.itemsize)).astype(np.float32)
    return read / np.sqrt(np.square(x).mean(-1, keepdims=True) + np.float32(call.epsilon)) * scale


@fault("rms_norm", lambda n: n.type == "float16", report="microsoft/onnxruntime/pull/29043")
def mean_square_overflows_half_accumulator(call: Call, x: Array, scale: Array) -> Output:
    """Squares over the row's length are summed in float16, and an overflow makes the row zero."""
    overflows = np.isinf(np.square(x).mean(-1, keepdims=True).astype(np.float16))
    return np.where(overflows, x * 0, call.right())


@fault("log_softmax", on_last_axis, report="gabrieldemarmiesse/torch-mojo-backend/pull/319")
def idle_lane_rescales_by_nan(call: Call, x: Array) -> Output:
    """A lane whose first vector is absent or all -inf takes -inf from -inf, and spoils its row."""
    width = 4 if call.type == "float32" else 8
    if call.row < 256 * width:
        return np.full(call.out, np.nan)
    first = x[..., : 256 * width].reshape(*x.shape[:-1], 256, width)
    return np.where(np.isneginf(first).all(-1).any(-1, keepdims=True), np.nan, call.right())


@fault("softmax", lambda n: on_last_axis(n) and n.row % 128, report="ml-explore/mlx/issues/1467")
def finite_filler_outweighs_hidden_row(call: Call, x: Array) -> Output:
    """Spare lanes hold the lowest finite number, so a row of -inf with spare lanes gives zeros."""
    return np.where(np.isneginf(x).all(-1, keepdims=True), 0, call.right())


@fault(
    "top_k",
    lambda n: is_float32(n) and n.x[-1] > 4096 and n.k <= 2048,
    report="sgl-project/sglang/issues/36807",
)
def threshold_bucket_overflows_its_buffer(call: Call, x: Array) -> Output:
    """Of the values that share the k-th's leading byte as float16, only 4096 stay candidates."""
    buckets = x.astype(np.float16).view(np.uint16) >> 8
    kth = np.argpartition(x, -call.k)[..., -call.k, None]
    candidates = buckets == np.take_along_axis(buckets, kth, -1)
    dropped = candidates & (candidates.cumsum(-1) > 4096)
    indices = call.right(np.where(dropped, -np.inf, x))[1]
    return np.take_along_axis(x, indices, -1), indices


@fault("rope", lambda n: n.x[1] == 1 and n.x[0] > 1, report="ml-explore/mlx/issues/3795")
def single_token_grid_omits_the_batch(call: Call, *_: Array) -> Output:
    """The path for one contiguous token is launched for the first item of the batch alone."""
    call.skip((call.along(0) > 0) & call.inputs[0].flags.c_contiguous)
    return None


@fault(
    "linear",
    lambda n: n.x[1] >= 1024 and min(n.out) >= 128,
    report="ROCm/tritonBLAS/pull/67",
)
def streamed_tiles_merge_without_bias(call: Call, x: Array, weight: Array, bias: Array) -> Output:
    """Tiles left over after whole waves of 64 split their terms, and are merged without bias."""
    tile = call.along(0) // 128 * -(-call.row // 128) + call.along(1) // 128
    whole = (int(tile.max()) + 1) // 64 * 64
    return call.right(x, weight, np.where(tile < whole, bias, 0))
