"""Results that a runtime's own specification may allow in place of TOSA's.

Stated differences are made of these. Inputs come as float64 or int64, and NumPy's warnings are the
caller's to silence.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from tvcore.model.interpreter import ENUM_TYPES
from tvcore.model.node import Node
from tvcore.model.types import TYPES, Array

EPSILON = 2.0**-23
WINDOW_SUMS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d", "avg_pool2d")


def reads_a_nan(node: Node, inputs: Sequence[Array]) -> Array:
    """Mark the results of a maximum, a minimum, a clamp or an argmax that compare a NaN."""
    return np.asarray(np.isnan(_compared(node, inputs)).any(0))


def unordered_results(node: Node, inputs: Sequence[Array]) -> list[Array]:
    """List what a maximum, minimum, clamp or argmax can give if a NaN has no place in the order.

    A NaN can displace the best value so far and then lose to the next, so any value may win.
    """
    compared, output = _compared(node, inputs), TYPES[node.outputs[0].type]
    if node.op == "argmax":
        return list(np.arange(len(compared)))
    results = list(compared)
    if node.op == "clamp":
        results += [np.asarray(node.attrs[end]) for end in ("min_val", "max_val")]
    elif node.op not in ("maximum", "minimum"):
        # The value that the search starts from, and pads with, is compared too.
        sign = 1 if node.op == "reduce_min" else -1
        results += [np.asarray(sign * end) for end in (np.inf, output.highest)]
    may_flush = (np.abs(compared) < output.smallest_normal).any(0) & output.may_flush
    return [*results, np.where(may_flush, 0, np.nan)]


def _compared(node: Node, inputs: Sequence[Array]) -> Array:
    """Stack the values that each result is chosen from along a new first axis."""
    if "axis" in node.attrs:
        return np.moveaxis(inputs[0], node.attrs["axis"], 0).reshape(-1, *node.outputs[0].shape)
    if "kernel" in node.attrs:
        # Padding repeats the edge, which each window that holds the padding holds too.
        padded = np.pad(inputs[0], _widths(node), "edge")
        return np.stack([padded[place] for _, place in _taps(node, node.attrs["kernel"])])
    return np.stack(np.broadcast_arrays(*inputs))


def may_round_twice(node: Node) -> bool:
    """Say whether a cast can give another result if it goes by way of float32."""
    source, target = TYPES[node.inputs[0].type], TYPES[node.outputs[0].type]
    is_coarser = target.is_float and target.dtype != np.float32
    return is_coarser and not source.is_float and min(source.highest, target.highest) > 2**24


def by_way_of_float32(node: Node, input: Array) -> Array:
    """Cast an integer with two roundings: to float32, and then to the output's type."""
    return input.astype(np.float32).astype(node.outputs[0].dtype)


def accumulates_wider(node: Node) -> bool:
    """Say whether one of `WINDOW_SUMS` asks for a float accumulator wider than its result."""
    output = TYPES[node.outputs[0].type]
    return output.is_float and TYPES[ENUM_TYPES[node.attrs["acc_type"]]].bits > output.bits


def narrow_sum_error(node: Node, inputs: Sequence[Array]) -> Array:
    """Bound the error of summing in the result's type. It is infinite where a sum can overflow."""
    output = TYPES[node.outputs[0].type]
    # An infinity or a NaN does the same to a sum of any width.
    sizes = [np.where(np.isfinite(array), np.abs(array), 0) for array in inputs]
    total, terms = window_sums(node, sizes), window_sums(node, [np.sign(size) for size in sizes])
    # Each term is rounded when it is added, and once before; a subnormal one may be flushed.
    growth = np.expm1((terms + 1) * 2.0 ** -(output.fraction_bits + 1))
    error = total * growth + terms * output.smallest_normal
    overflows = total + error > output.highest
    if node.op == "avg_pool2d":
        error = error / _window_sizes(node)
    return np.where(overflows, np.inf, error)


def window_sums(node: Node, inputs: Sequence[Array]) -> Array:
    """Sum each window of a convolution or a mean, with any weights and bias. Padding is zero."""
    if node.op == "transpose_conv2d":
        return np.asarray(_spread(node, *inputs[:2]) + inputs[2])
    padded, sums = np.pad(inputs[0], _widths(node)), np.zeros(node.outputs[0].shape)
    if node.op == "avg_pool2d":
        return sum((padded[place] for _, place in _taps(node, node.attrs["kernel"])), sums)
    weight, bias = inputs[1:3]
    if node.op == "depthwise_conv2d":
        for tap, place in _taps(node, weight.shape[:2]):
            sums += (padded[place][..., None] * weight[tap]).reshape(sums.shape)
    else:
        groups, run = node.attrs.get("groups", 1), weight.shape[-1]
        for tap, place in _taps(node, weight.shape[1:-1]):
            pixels = padded[place].reshape(-1, groups, run)
            filters = weight[:, *tap].reshape(groups, -1, run)
            sums += np.einsum("pgi,goi->pgo", pixels, filters).reshape(sums.shape)
    return np.asarray(sums + bias)


def _spread(node: Node, input: Array, weight: Array) -> Array:
    """Compute a transposed convolution without its bias."""
    sides = np.reshape([0, 0, *node.attrs["out_pad"], 0, 0], (4, 2))
    whole, (down, across) = np.zeros(node.outputs[0].shape - sides.sum(1)), node.attrs["stride"]
    for row, column in np.ndindex(weight.shape[1:3]):
        reached = whole[:, row::down, column::across][:, : input.shape[1], : input.shape[2]]
        reached += np.einsum("...i,oi->...o", input, weight[:, row, column])
    ends = zip((-sides[:, 0]).clip(min=0), node.outputs[0].shape, strict=True)
    kept = tuple(slice(start, start + size) for start, size in ends)
    return np.asarray(np.pad(whole, sides.clip(min=0))[kept])


def _widths(node: Node) -> Array:
    return np.reshape([0, 0, *node.attrs["pad"], 0, 0], (-1, 2))


def _taps(node: Node, kernel: Sequence[int]) -> Iterator[tuple[tuple[int, ...], tuple[slice, ...]]]:
    """Yield each place in the kernel, and the part of the padded input that it meets."""
    gaps, counts = node.attrs.get("dilation", [1] * len(kernel)), node.outputs[0].shape[1:-1]
    for tap in np.ndindex(*kernel):
        axes = zip(tap, gaps, node.attrs["stride"], counts, strict=True)
        parts = (slice(at * gap, at * gap + step * count, step) for at, gap, step, count in axes)
        yield tap, (slice(None), *parts)


def _window_sizes(node: Node) -> Array:
    return window_sums(node, [np.ones(node.inputs[0].shape)])


def causal_mask(node: Node) -> Array:
    """Mark the keys that each query of a causal `attention` sees, if its mask hides none."""
    queries, keys = (np.arange(operand.shape[2]) for operand in node.inputs[:2])
    behind = queries[:, None] + node.attrs["offset"] - keys
    return np.asarray((behind >= 0) & (behind < (node.attrs["window"] or np.inf)))


def is_requantised(node: Node) -> bool:
    """Say whether the node scales integer sums or values to a narrow integer type."""
    if node.op in ("gemmlowp", "avg_pool2d"):
        return node.outputs[0].type != "int32" and not TYPES[node.outputs[0].type].is_float
    return node.op in ("rescale", "quantized_conv2d")


def requantised(
    node: Node, inputs: Sequence[Array], slack: Array | float = 0.0, drift: Array | float = 0.0
) -> list[Array]:
    """List the results of requantising with a float32 scale, from the lowest to the highest.

    The value may be `slack` steps off before it is rounded to nearest, and a tie may go either way.
    `drift` is added to the sums of `gemmlowp` or `quantized_conv2d`.
    """
    attrs, output = node.attrs, TYPES[node.outputs[0].type]
    low, high = attrs.get("min_val", output.lowest), attrs.get("max_val", output.highest)
    zero = inputs[-1]
    if node.op == "avg_pool2d":
        centred, sizes = inputs[0] - inputs[1], _window_sizes(node)
        real, total = window_sums(node, [centred]) / sizes, window_sums(node, [np.abs(centred)])
        # float32 holds a sum exactly up to 2**24.
        slack = slack + np.where(total > 2**24, total * EPSILON, 0)
    elif node.op in ("gemmlowp", "quantized_conv2d"):
        real = (integer_sums(node, inputs) + drift) * (inputs[-3] / 2.0 ** inputs[-2])
    else:
        input, multiplier, shift, input_zp = inputs[:4]
        if attrs["input_unsigned"]:
            span = 2 ** TYPES[node.inputs[0].type].bits
            input, input_zp = input % span, input_zp % span
        if attrs["output_unsigned"]:
            low, high, zero = 0, 2**output.bits - 1, zero % 2**output.bits
        real = ((input - input_zp) * (multiplier / 2.0**shift)).reshape(input.shape)
    real = real + zero.item()
    margin = slack + 2 * EPSILON * (np.abs(real) + abs(zero.item()))
    first = np.ceil(real - margin - 0.5).clip(low, high).astype(np.int64)
    last = np.floor(real + margin + 0.5).clip(low, high).astype(np.int64)
    steps = range(np.max(last - first) + 1)
    # An unsigned result is stored as the signed one with the same bits.
    return [np.minimum(first + step, last).astype(output.dtype) for step in steps]


def integer_sums(node: Node, inputs: Sequence[Array]) -> Array:
    """Compute the sums of `gemmlowp` or `quantized_conv2d`, with the bias, exactly in float64."""
    left, right, bias, left_zp = (array.astype(np.float64) for array in inputs[:4])
    if node.op == "quantized_conv2d":
        return window_sums(node, [left - left_zp, right, bias])
    return np.asarray((left - left_zp) @ (right - inputs[4]) + bias)


def as_matrices(node: Node, inputs: Sequence[Array]) -> tuple[Array, Array]:
    """Give each group of a `quantized_conv2d` as two matrices: pixels by terms, terms by filters.

    Terms run in the weight's order, and padding holds the input's zero point.
    """
    input, weight, _, zero_point = inputs[:4]
    groups, depth = node.attrs["groups"], weight[0].size
    padded = np.pad(input, _widths(node), constant_values=zero_point.item())
    places = (place for _, place in _taps(node, weight.shape[1:3]))
    taps = [padded[place].reshape(-1, groups, weight.shape[-1]) for place in places]
    filters = weight.reshape(groups, -1, depth)
    return np.concatenate(taps, axis=2).swapaxes(0, 1), filters.swapaxes(1, 2)
