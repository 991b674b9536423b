"""Float sums and products as hardware does them: in some order, and rounded at every step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tvcore.model.interpreter import ENUM_TYPES
from tvcore.model.types import TYPES

_BLOCK = 8


def forward(combine, term, count):
    return reduce(combine, map(term, range(count)))


def backward(combine, term, count):
    return reduce(combine, map(term, reversed(range(count))))


def pairwise(combine, term, count, start=0):
    if count == 1:
        return term(start)
    half = count // 2
    return combine(
        pairwise(combine, term, half, start), pairwise(combine, term, count - half, start + half)
    )


def in_blocks(combine, term, count):
    blocks = (range(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK))
    return reduce(combine, (reduce(combine, map(term, block)) for block in blocks))


def flush(values):
    """Subnormals as zeros of the same sign, in the types where TOSA allows that."""
    for kind in (TYPES["float32"], TYPES["float16"], TYPES["bfloat16"]):
        if values.dtype == kind.dtype:
            with np.errstate(invalid="ignore"):
                tiny = np.abs(values.astype(np.float32)) < kind.smallest_normal
                return np.where(tiny, values * kind.dtype.type(0), values)
    return values


@dataclass(frozen=True)
class Arithmetic:
    """Its public methods are operators. They take the node, and the inputs as float64."""

    order: Callable = forward
    fused: bool = False
    multiplies_padding: bool = False
    flushes: bool = False

    def matmul(self, node, a, b, *_):
        left, right = np.moveaxis(a, 2, 0)[..., None], np.moveaxis(b, 1, 0)[:, :, None]
        return self._sum(lambda k: left[k] * right[k], len(left), node.outputs[0].dtype)

    def conv2d(self, node, input, weight, bias, *_):
        windows, inside = _windows(node, input, weight.shape[1:-1])
        filters = weight.reshape(len(weight), len(windows), -1)

        def product(k):
            tap, channel = divmod(k, input.shape[-1])
            terms = windows[tap, ..., channel, None] * filters[:, tap, channel]
            return self._padded(terms, inside[tap])

        return self._biased(node, self._sum(product, filters[0].size, _accumulator(node)), bias)

    conv3d = transpose_conv2d = conv2d

    def depthwise_conv2d(self, node, input, weight, bias, *_):
        windows, inside = _windows(node, input, weight.shape[:2])
        filters = weight.reshape(len(windows), *weight.shape[2:])

        def product(tap):
            terms = windows[tap, ..., None] * filters[tap]
            return self._padded(terms.reshape(node.outputs[0].shape), inside[tap])

        return self._biased(node, self._sum(product, len(windows), _accumulator(node)), bias)

    def avg_pool2d(self, node, input, *_):
        windows, inside = _windows(node, input, node.attrs["kernel"])
        accumulator, count = _accumulator(node), inside.sum(axis=0)
        if self.fused:
            share = self._round(1 / count, accumulator)
            return self._sum(lambda tap: windows[tap] * share, len(windows), accumulator)
        total = self._sum(windows.__getitem__, len(windows), accumulator)
        return self._round(total / count, accumulator)

    def reduce_sum(self, node, input):
        terms = np.moveaxis(input, node.attrs["axis"], 0)
        accumulator = np.float16 if node.inputs[0].type == "float16" else np.float32
        return self._sum(terms.__getitem__, len(terms), accumulator)

    def reduce_product(self, node, input):
        terms, dtype = np.moveaxis(input, node.attrs["axis"], 0), node.inputs[0].dtype
        return self.order(lambda a, b: self._round(a * b, dtype), terms.__getitem__, len(terms))

    def _round(self, values, dtype):
        rounded = np.asarray(values).astype(dtype)
        return (flush(rounded) if self.flushes else rounded).astype(np.float64)

    def _sum(self, product, count, dtype):
        """A product is exact in float64, so to leave it unrounded is to fuse it."""
        term = product if self.fused else lambda k: self._round(product(k), dtype)
        return self._round(self.order(lambda a, b: self._round(a + b, dtype), term, count), dtype)

    def _padded(self, terms, inside):
        return terms if self.multiplies_padding else np.where(inside, terms, 0.0)

    def _biased(self, node, sums, bias):
        return self._round(sums, node.outputs[0].dtype) + bias


def _accumulator(node):
    return TYPES[ENUM_TYPES[node.attrs["acc_type"]]].dtype


def _windows(node, input, kernel):
    """What each tap reads, as [taps, N, *outputs, C], and whether that lies inside the input."""
    attrs, rank = node.attrs, len(kernel)
    grid = np.indices((*kernel, *node.outputs[0].shape[1:-1]), sparse=True)
    inside, places = True, []
    for axis, size in enumerate(input.shape[1:-1]):
        tap, out, stride = grid[axis], grid[rank + axis], attrs["stride"][axis]
        if "out_pad" in attrs:
            at, between = np.divmod(out - attrs["out_pad"][2 * axis] - tap, stride)
            inside = inside & (between == 0)
        else:
            dilation = attrs["dilation"][axis] if "dilation" in attrs else 1
            at = out * stride + tap * dilation - attrs["pad"][2 * axis]
        inside = inside & (at >= 0) & (at < size)
        places.append(np.clip(at, 0, size - 1))
    inside = inside.reshape(-1, 1, *inside.shape[rank:], 1)
    read = input[:, *places].reshape(len(input), -1, *inside.shape[2:-1], input.shape[-1])
    return np.where(inside, read.swapaxes(0, 1), 0.0), inside
